//! The pieces of tags that many families share: quotes, attributes and vendors' affixes.
//!
//! Vendors keep a known grammar and put their own mark on its tags, as in `<minimax:tool_call>`,
//! `<｜DSML｜invoke>`, `<ifm|arg_key>`, `<longcat_tool_call>` and `<think:opensource>`.

use crate::pattern::Step::{self, *};

pub const QUOTE: Step = OneOf(&[&[Is("\"")], &[Is("'")]]);

/// DeepSeek's bar is U+FF5C. Some servers double it, or turn it into the ASCII one.
const BAR: Step = OneOf(&[&[Is("｜"), Maybe(&[Is("｜")])], &[Is("|"), Maybe(&[Is("|")])]]);

/// The prefix of DeepSeek's DSML, and of GigaChat's copy of it.
pub const DSML: Step = All(&[BAR, OneOf(&[&[Is("DSML")], &[Is("GCML")]]), BAR, Blank]);

/// A prefix that its punctuation shows to be one, whoever the vendor is.
pub const NAMESPACE: Step = OneOf(&[&[Vendor, OneOf(&[&[Is(":")], &[Is("|")]])], &[DSML]]);

/// Prefixes that end in an underscore are listed, or `<max_tool_calls>` would open a call.
pub const LISTED_PREFIX: Step =
    OneOf(&[&[Is("longcat_")], &[Is("iquest_")], &[Is("zyphra_")], &[Is("dots_")]]);

pub const VENDOR_PREFIX: Step = OneOf(&[&[LISTED_PREFIX], &[NAMESPACE]]);
pub const VENDOR_SUFFIX: Step = All(&[Is(":"), Word]);

/// The word in the tag of a wrapper.
pub const CALL_WORD: Step = OneOf(&[&[Is("tool_call")], &[Is("function_call")]]);

/// The word in a call's tag that may have the tool's name as an attribute.
pub const NAMED_CALL_WORD: Step = OneOf(&[&[CALL_WORD], &[Is("tool_use")]]);

/// What follows the `<` or `</` of any such wrapper, up to its `>`.
pub const ANY_CALL_TAG: Step = OneOf(&[
    &[CALL_WORD, Maybe(&[Is("s")]), Maybe(&[VENDOR_SUFFIX])],
    &[VENDOR_PREFIX, CALL_WORD, Maybe(&[Is("s")])],
]);

/// The end of an opening tag. Its bracket may be missing if more markup begins the next line.
pub const TAG_END: Step = OneOf(&[
    &[Is(">")],
    &[Before(&[Blank, Is("\n"), Gap, OneOf(&[&[Is("<")], &[Is("{")]])]), Slip],
]);

/// The end of a tag that may close itself.
pub const MAYBE_EMPTY_TAG_END: Step = OneOf(&[&[TAG_END], &[Is("/>"), SelfClosing]]);

pub const NAME_IS: Step = All(&[Gap, Is("name"), Blank, Is("="), Blank]);

const LABEL: Step = Maybe(&[
    Gap,
    OneOf(&[
        &[Maybe(&[Maybe(&[Is("tool_")]), Is("call_")]), Is("id")],
        &[Is("index")],
        &[Is("type"), Before(&[Is("="), QUOTE, Is("function")])],
    ]),
    Is("="),
    OneOf(&[&[QUOTE, Until(b"\"'<>\n"), QUOTE], &[Word]]),
    Blank,
]);

/// The attributes that only label a call, if there are any. Any other might be an argument.
pub const LABELS: Step = Maybe(&[BeforeByte(b" \n"), LABEL, LABEL]);

/// The tool's name as the attribute `name`.
pub const NAME_ATTRIBUTE: Step = All(&[
    OneOf(&[&[NAME_IS], &[LABELS, NAME_IS], &[Is("="), Slip]]),
    OneOf(&[&[QUOTE, DelimitedName, QUOTE], &[DelimitedName, Slip]]),
    LABELS,
    Blank,
]);
