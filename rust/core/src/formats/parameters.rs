//! The XML dialects in which one argument is written. Models mix them, so they are siblings.
//!
//! ```text
//! <parameter name="KEY">VALUE</parameter>
//! <atem:parameter name="KEY">VALUE</atem:parameter>
//! <parameter=KEY>VALUE</parameter>
//! <param name="KEY">VALUE</param>
//! <arg_key>KEY</arg_key><arg_value>VALUE</arg_value>
//! <KEY>VALUE</KEY>
//! ```

use super::syntax::{NAME_ATTRIBUTE, NAME_IS, NAMED_CALL_WORD, NAMESPACE, QUOTE, VENDOR_PREFIX};
use super::{Effect, Family, Marker, Padding, Tags, ValueTag};
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};
use crate::schema::Hint;

pub static FAMILY: Family = Family {
    markers: &[
        &Marker::new(ANY_CLOSER, Effect::ClosesCall),
        &Marker::new(SIBLING_CALL_CLOSER, Effect::ClosesCall),
        &Marker::new(SIBLING_CALL_CLOSER, Effect::PrecedesCall),
    ],
    value_tags: &[
        &ValueTag {
            open: &[
                Is("<"),
                ANY_WORD,
                OneOf(&[&[Is("=")], &[NAME_IS]]),
                Until(b"<>/\n"),
                Not(&[Is("/>")]),
                Maybe(&[Is(">")]),
            ],
            close: ANY_CLOSER,
        },
        &ValueTag { open: &[Is(CDATA_OPEN)], close: &[Is(CDATA_CLOSE)] },
    ],
    ..Family::EMPTY
};

pub const CDATA_OPEN: &str = "<![CDATA[";
pub const CDATA_CLOSE: &str = "]]>";

/// The words in the tags that close a value, in any dialect. A damaged closer resembles one.
pub const CLOSING_WORDS: &[&str] =
    &["parameter", "param", "arg_value", "param_value", "arg_key", "param_key"];

const ANY_WORD: Step = All(&[Maybe(&[NAMESPACE]), Is("param"), Maybe(&[Is("eter")])]);
const ANY_CLOSER: Pattern = &[Is("</"), ANY_WORD, Is(">")];

/// The closer of a call in any of the dialects.
pub const SIBLING_CALL_CLOSER: Pattern =
    &[Is("</"), OneOf(&[&[Is("function>")], &[Maybe(&[NAMESPACE]), Is("invoke>")]])];

const CALL_OPENER: Pattern = &[
    Is("<"),
    OneOf(&[&[NAMED_CALL_WORD], &[Is("function")], &[Is("invoke")], &[NAMESPACE, Is("invoke")]]),
    NAME_ATTRIBUTE,
    Is(">"),
];

const QUOTED_KEY: Step =
    OneOf(&[&[Is("\""), Key(b"\""), Is("\"")], &[Is("'"), Key(b"'"), Is("'")]]);

/// The rest of a tag that has its key as the attribute `name`.
pub const KEY_ATTRIBUTES: Step = All(&[
    NAME_IS,
    OneOf(&[&[QUOTED_KEY], &[Key(b"<>/\"' "), Slip]]),
    Maybe(&[Blank, Is("string=\"true\""), Says(Hint::String)]),
    Maybe(&[Blank, Is("string=\"false\""), Says(Hint::NotString)]),
    Blank,
    Maybe(&[Word, Blank, Is("="), Until(b"<>/\n")]),
    Maybe(&[Is("/"), SelfClosing]),
    Is(">"),
]);

static XML: Tags = Tags {
    start: &[Is("<parameter")],
    close: &[Is("</parameter>")],
    quoted_call: CALL_OPENER,
    siblings: &[&ATTRIBUTE, &EQUALS, &PARAM, &ANY_VENDOR, &DAMAGED, &ARGUMENT, &PAIR, &KEY_TAG],
    ..Tags::PLAIN
};

pub static ATTRIBUTE: Tags = Tags { open: &[Is("<parameter"), KEY_ATTRIBUTES], cdata: true, ..XML };

/// The prefix is that of the call's own tag.
pub static VENDOR: Tags = Tags {
    open: &[Is("<"), SamePrefix, Is("parameter"), KEY_ATTRIBUTES],
    start: &[Is("<"), SamePrefix, Is("parameter")],
    close: &[Is("</"), SamePrefix, Is("parameter>")],
    ..XML
};

static ANY_VENDOR: Tags = Tags {
    open: &[Is("<"), Prefix(&[VENDOR_PREFIX]), Is("parameter"), KEY_ATTRIBUTES],
    start: &[Is("<"), SamePrefix, Is("parameter")],
    close: &[Is("</"), SamePrefix, Is("parameter>")],
    ..XML
};

pub static EQUALS: Tags = Tags {
    open: &[
        Is("<parameter="),
        OneOf(&[
            &[Key(b"<>\"'"), OneOf(&[&[Is(">")], &[QUOTE, Is(">"), Slip]])],
            &[QUOTE, Key(b"<>\"'"), Maybe(&[QUOTE]), Is(">"), Slip],
            &[Key(b"<>"), OneOf(&[&[Is(">")], &[BeforeByte(b"\n"), Slip]])],
        ]),
    ],
    padding: Padding::Usual,
    ..XML
};

/// It takes no other attribute, since `<param name="KEY" type="…">` is how APIs are documented.
pub static PARAM: Tags = Tags {
    open: &[Is("<param"), NAME_IS, QUOTED_KEY, Blank, Is(">")],
    start: &[Is("<param ")],
    close: &[Is("</param>")],
    padding: Padding::Optional,
    cdata: true,
    ..XML
};

/// Either usual spelling with a slip in its punctuation, such as `<parameter:KEY>`.
static DAMAGED: Tags = Tags {
    open: &[
        Maybe(&[Is("<")]),
        Is("parameter"),
        Blank,
        Maybe(&[OneOf(&[&[Is("name")], &[Is("key")]]), Blank, BeforeByte(b"=")]),
        Maybe(&[OneOf(&[&[Is("=")], &[Is(":")]]), Blank]),
        Maybe(&[QUOTE]),
        Key(b"<>/=\"' "),
        Maybe(&[QUOTE]),
        Blank,
        Is(">"),
        Slip,
    ],
    cdata: true,
    ..XML
};

const ARGUMENT_WORD: Step = All(&[Is("arg"), Maybe(&[Is("ument")])]);

static ARGUMENT: Tags = Tags {
    open: &[Is("<"), ARGUMENT_WORD, NAME_IS, QUOTED_KEY, Blank, Is(">"), Slip],
    start: &[Is("<"), ARGUMENT_WORD, Is(" ")],
    close: &[Is("</"), ARGUMENT_WORD, Is(">")],
    cdata: true,
    ..XML
};

/// GLM's tags as they appear in another family's call.
static PAIR: Tags = Tags {
    open: &[Is("<arg_key>"), Key(b"<"), Is("</arg_key>"), Gap, Is("<arg_value>"), Slip],
    start: &[Is("<arg_key>")],
    close: &[Is("</arg_value>")],
    ..XML
};

/// Only the tool's schema tells such a parameter from data.
pub static KEY_TAG: Tags = Tags {
    open: &[Is("<"), Key(b"<>/!?= "), Maybe(&[Blank, Is("/"), SelfClosing]), Is(">")],
    start: &[],
    close: &[Is("</"), SameKey, Is(">")],
    quoted_call: &[Is("<"), SameName, Is(">")],
    padding: Padding::Optional,
    cdata: true,
    ..XML
};
