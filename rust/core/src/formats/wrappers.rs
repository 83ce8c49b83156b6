//! The XML tags that many families put round calls. What comes next tells the families apart.
//!
//! ```text
//! <tool_call>{"name": "NAME", "arguments": {…}}</tool_call>
//! <tool_call id="ID" name="NAME">{…}</tool_call>
//! <minimax:tool_call><invoke name="NAME">…</invoke></minimax:tool_call>
//! <tool_calls:opensource><tool_call:opensource>NAME…</tool_call:opensource></tool_calls:opensource>
//! ```

use super::envelope::{ARRAY, DOUBLED, JSON, KEYED, NAME_IN_KEY, NAME_JSON, OBJECT};
use super::syntax::{
    ANY_CALL_TAG, CALL_WORD, DSML, LABELS, MAYBE_EMPTY_TAG_END, NAME_ATTRIBUTE, NAMED_CALL_WORD,
    TAG_END, VENDOR_PREFIX, VENDOR_SUFFIX,
};
use super::{Body, Effect, Family, Format, Marker, Place};
use super::{glm, invoke, markdown, minicpm, name_tag, parameters, pythonic, qwen};
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    formats: &[
        &TOOL_CALL,
        &NAMED_TOOL_CALL,
        &TOOL_CALLS,
        &FUNCTION_CALLS,
        &TOOLS,
        &OTHER_TAGS,
        &VENDOR_SECTION,
        &VENDOR_CALL,
    ],
    markers: &[
        &Marker::new(&[Is("</"), ANY_CALL_TAG, Is(">")], Effect::ClosesCall),
        &Marker::new(VENDOR_SECTION.close, Effect::ClosesCall),
        &Marker::new(TOOLS.close, Effect::ClosesCall),
        &Marker::new(OTHER_TAGS.close, Effect::ClosesCall),
        &Marker::new(&[Is("</"), ANY_CALL_TAG, Is(">")], Effect::PrecedesCall),
        &Marker::new(&[Is("</tool_call>")], Effect::ClosesNothing),
    ],
    ..Family::EMPTY
};

/// Hermes, Qwen and GLM share this tag.
static TOOL_CALL: Format = Format {
    name: "tool_call",
    open: &[
        Is("<tool_call"),
        OneOf(&[&[TAG_END], &[LABELS, Is(">")]]),
        Maybe(&[Gap, Is("<tool_call>"), Slip]),
    ],
    body: Body::Calls(IN_CALL_TAGS),
    close: &[Is("</tool_call>")],
    ..Format::MARKED
};

/// The name is an attribute, so the body is only the arguments.
static NAMED_TOOL_CALL: Format = Format {
    name: "named_tool_call",
    open: &[Is("<"), NAMED_CALL_WORD, NAME_ATTRIBUTE, MAYBE_EMPTY_TAG_END],
    body: Body::Tagged(&parameters::ATTRIBUTE),
    close: &[Is("</"), NAMED_CALL_WORD, Is(">")],
    ..Format::MARKED
};

static TOOL_CALLS: Format = Format {
    name: "tool_calls",
    open: &[Is("<tool_calls"), TAG_END],
    close: &[Is("</tool_calls>")],
    body: Body::Calls(IN_SECTIONS),
    section: true,
    ..Format::MARKED
};

static FUNCTION_CALLS: Format = Format {
    name: "function_calls",
    open: &[Is("<function_calls"), TAG_END],
    close: &[Is("</function_calls>")],
    body: Body::Calls(IN_SECTIONS),
    section: true,
    ..Format::MARKED
};

/// The plural with any affix, the singular after a colon, and the word of DeepSeek V4.1.
const VENDOR_SECTION_TAG: Step = OneOf(&[
    &[Vendor, Is(":"), CALL_WORD, Maybe(&[Is("s")])],
    &[VENDOR_PREFIX, CALL_WORD, Is("s")],
    &[CALL_WORD, Is("s"), VENDOR_SUFFIX],
    &[DSML, Is("calls")],
]);

pub static VENDOR_SECTION: Format = Format {
    name: "vendor",
    open: &[Is("<"), VENDOR_SECTION_TAG, TAG_END],
    close: &[Is("</"), VENDOR_SECTION_TAG, Is(">")],
    body: Body::Calls(IN_SECTIONS),
    section: true,
    ..Format::MARKED
};

const VENDOR_CALL_TAG: Step = OneOf(&[&[CALL_WORD, VENDOR_SUFFIX], &[VENDOR_PREFIX, CALL_WORD]]);

static VENDOR_CALL: Format = Format {
    name: "vendor_call",
    open: &[Is("<"), VENDOR_CALL_TAG, TAG_END],
    body: Body::Calls(IN_CALL_TAGS),
    close: &[Is("</"), VENDOR_CALL_TAG, Is(">")],
    ..Format::MARKED
};

/// Prompts list the tools in this tag, and some models answer in it.
static TOOLS: Format = Format {
    name: "tools",
    open: &[Is("<tools>")],
    body: Body::Calls(JSON),
    close: &[Is("</tools>")],
    place: Place::Anywhere,
    ..Format::UNMARKED
};

const OTHER_WORD: Step =
    OneOf(&[&[Is("function_call")], &[Is("tool_use")], &[Is("TOOLCALL")], &[Is("toolcall")]]);

/// Tags that fine-tunes and other prompts teach. Only the calls inside show what they are.
static OTHER_TAGS: Format = Format {
    name: "other_tags",
    open: &[Is("<"), OTHER_WORD, LABELS, Is(">")],
    body: Body::Calls(IN_SECTIONS),
    close: &[Is("</"), OTHER_WORD, Is(">")],
    place: Place::Anywhere,
    ..Format::UNMARKED
};

static IN_CALL_TAGS: &[&Format] = &[
    &KEYED,
    &DOUBLED,
    &NAME_IN_KEY,
    &OBJECT,
    &qwen::FUNCTION,
    &ARRAY,
    &glm::CALL,
    &qwen::DAMAGED_FUNCTION,
    &invoke::INVOKE,
    &invoke::VENDOR_INVOKE,
    &minicpm::FUNCTION,
    &NAME_JSON,
    &name_tag::WITH_JSON,
    &name_tag::WITH_TAGS,
    &pythonic::LIST,
    &pythonic::CALL,
    &markdown::JSON_FENCE,
    &markdown::BARE_FENCE,
];

static IN_SECTIONS: &[&Format] = &[
    &ARRAY,
    &OBJECT,
    &invoke::INVOKE,
    &TOOL_CALL,
    &NAMED_TOOL_CALL,
    &qwen::FUNCTION,
    &invoke::VENDOR_INVOKE,
    &VENDOR_CALL,
    &minicpm::FUNCTION,
    &name_tag::WITH_JSON,
    &name_tag::WITH_TAGS,
    &pythonic::LIST,
    &pythonic::CALL,
    &markdown::JSON_FENCE,
    &markdown::BARE_FENCE,
];
