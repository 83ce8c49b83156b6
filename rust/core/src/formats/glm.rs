//! GLM: inside a call's wrapper, a bare name and then keys and values in tags of their own.
//!
//! ```text
//! <tool_call>NAME<arg_key>KEY</arg_key><arg_value>VALUE</arg_value></tool_call>
//! ```
//!
//! K2 Horizon and LongCat put a prefix on each tag, and Hunyuan a suffix. K2 Horizon may give an
//! `<arg_type>`, Hy3 writes `<tool_sep>` after the name, and Xing writes `param_` for `arg_`.

use super::syntax::{ANY_CALL_TAG, VENDOR_PREFIX, VENDOR_SUFFIX};
use super::{Body, Effect, Family, Format, Marker, Tags, ValueTag, parameters};
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};
use crate::schema::Hint;

pub static FAMILY: Family = Family {
    markers: &[&Marker::new(ANY_VALUE_CLOSER, Effect::ClosesCall)],
    value_tags: &[&ValueTag { open: &[Is("<"), ANY_VALUE_TAG], close: ANY_VALUE_CLOSER }],
    ..Family::EMPTY
};

const KEY: Step = OneOf(&[&[Is("arg_key")], &[Is("param_key")]]);
const VALUE: Step = OneOf(&[&[Is("arg_value")], &[Is("param_value")]]);
const SUFFIX: Step = Maybe(&[Suffix(&[VENDOR_SUFFIX])]);

const ANY_VALUE_TAG: Step = All(&[OneOf(&[&[VALUE, SUFFIX], &[VENDOR_PREFIX, VALUE]]), Is(">")]);
const ANY_VALUE_CLOSER: Pattern = &[Is("</"), ANY_VALUE_TAG];
/// The first key's tag shows which affix all the others have.
const ANY_KEY_TAG: Step =
    All(&[OneOf(&[&[KEY, SUFFIX], &[Prefix(&[VENDOR_PREFIX]), KEY]]), Is(">")]);

const KEY_OPEN: Pattern = &[Is("<"), SamePrefix, KEY, SameSuffix, Is(">")];
const KEY_CLOSE: Pattern = &[Is("</"), SamePrefix, KEY, SameSuffix, Is(">")];
const VALUE_OPEN: Pattern = &[Is("<"), SamePrefix, VALUE, SameSuffix, Is(">")];
const VALUE_CLOSE: Pattern = &[Is("</"), SamePrefix, VALUE, SameSuffix, Is(">")];

const TYPE: Pattern = &[
    Is("<"),
    SamePrefix,
    Is("arg_type>"),
    OneOf(&[&[Is("string"), BeforeByte(b"<"), Says(Hint::String)], &[Until(b"<\n")]]),
    Is("</"),
    SamePrefix,
    Is("arg_type>"),
];

/// A key that has lost its opening tag.
const BARE_KEY: Step = Key(b"<> \"");

/// With no opening tag, a value must not begin with whitespace or with what is left of that tag.
const BARE_VALUE: Pattern = &[
    Maybe(&[Is("\n")]),
    Not(&[OneOf(&[&[Is("<")], &[Is(" ")], &[Is("\n")], &[Until(b"<> \n"), Is(">")]])]),
    Slip,
];

const AFTER_KEY: Step = OneOf(&[
    &[
        All(KEY_CLOSE),
        Maybe(&[Gap, All(KEY_CLOSE), Slip]),
        Maybe(&[Gap, All(TYPE)]),
        OneOf(&[&[Gap, All(VALUE_OPEN)], BARE_VALUE]),
    ],
    &[Maybe(&[All(VALUE_CLOSE), Gap]), All(VALUE_OPEN), Slip],
]);

/// No blank may precede the closer, or "<tool_call> and </tool_call>" would call `and`.
const AFTER_NAME: Step = OneOf(&[
    &[Before(&[Gap, Is("<"), ANY_KEY_TAG])],
    &[Before(&[Maybe(&[Is("\n"), Gap]), Is("</"), ANY_CALL_TAG, Is(">")])],
    &[Gap, Is("<tool_sep"), SUFFIX, Is(">")],
    &[
        Is("</"),
        OneOf(&[&[ANY_VALUE_TAG], &[ANY_KEY_TAG]]),
        Before(&[Gap, Is("<"), ANY_KEY_TAG]),
        Slip,
    ],
    &[Before(&[Gap, BARE_KEY, Is("</"), ANY_KEY_TAG])],
]);

pub static CALL: Format = Format {
    name: "glm",
    open: &[DelimitedName, AFTER_NAME],
    body: Body::Tagged(&Tags {
        open: &[OneOf(&[
            &[All(KEY_OPEN), Maybe(&[All(KEY_OPEN), Slip]), Gap, Key(b"<"), Gap, AFTER_KEY],
            &[Maybe(VALUE_OPEN), BARE_KEY, All(KEY_CLOSE), Gap, All(VALUE_OPEN), Slip],
        ])],
        start: KEY_OPEN,
        close: VALUE_CLOSE,
        quoted_call: &[Is("<"), ANY_CALL_TAG, Is(">")],
        siblings: &[&parameters::EQUALS, &parameters::ATTRIBUTE],
        ..Tags::PLAIN
    }),
    ..Format::UNMARKED
};
