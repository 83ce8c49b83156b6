//! `{"name": …, "arguments": …}`, and the wrappers that many families share.

use super::{Body, Format, MissingClose, Place, glm, invoke, markdown, plain, pythonic, qwen};
use crate::pattern::Step::{self, *};

pub const QUOTE: Step = OneOf(&[&[Is("\"")], &[Is("'")]]);

const CALLS_KEY: Step = OneOf(&[&[Is("tool_call"), Maybe(&[Is("s")])]]);

pub static OBJECT: Format = Format {
    name: "envelope",
    open: &[Before(&[Is("{")])],
    body: Body::Envelope,
    place: Place::OwnLineOrAfterColon,
    ..Format::UNMARKED
};

pub static ARRAY: Format = Format {
    name: "array",
    open: &[Is("["), Gap, Before(&[OneOf(&[&[Is("{")], &[Is("]")]])])],
    body: Body::Calls(&[&OBJECT]),
    close: &[Is("]")],
    missing_close: MissingClose::RepairedAtEnd,
    place: Place::OwnLineOrAfterColon,
    section: true,
    ..Format::UNMARKED
};

/// `{"tool_calls": […]}` and `{"tool_call": {…}}`.
pub static KEYED: Format = Format {
    name: "keyed",
    open: &[
        Is("{"),
        Gap,
        OneOf(&[
            &[Is("\""), CALLS_KEY, Is("\"")],
            &[Maybe(&[Is("'")]), CALLS_KEY, Maybe(&[Is("'")]), Slip],
        ]),
        Gap,
        Is(":"),
    ],
    body: Body::Calls(&[&ARRAY, &OBJECT]),
    close: &[Is("}")],
    missing_close: MissingClose::RepairedAtEnd,
    place: Place::OwnLineOrAfterColon,
    ..Format::UNMARKED
};

pub static JSON: &[&Format] = &[&KEYED, &OBJECT, &ARRAY];

/// Hermes, Qwen and GLM share this tag; what comes next tells them apart.
pub static TOOL_CALL: Format = Format {
    name: "tool_call",
    open: &[Is("<tool_call>")],
    body: Body::Calls(IN_TAGS),
    close: &[Is("</tool_call>")],
    ..Format::MARKED
};

pub static TOOL_CALLS: Format = Format {
    name: "tool_calls",
    open: &[Is("<tool_calls>")],
    body: Body::Calls(IN_SECTIONS),
    close: &[Is("</tool_calls>")],
    section: true,
    ..Format::MARKED
};

/// Prompts list the tools in this tag, and some models answer in it.
pub static TOOLS: Format = Format {
    name: "tools",
    open: &[Is("<tools>")],
    body: Body::Calls(JSON),
    close: &[Is("</tools>")],
    place: Place::Anywhere,
    ..Format::UNMARKED
};

const OTHER_TAG: Step =
    OneOf(&[&[Is("function_call>")], &[Is("tool_use>")], &[Is("TOOLCALL>")], &[Is("toolcall>")]]);

/// Tags that fine-tunes and other prompts teach. Only the calls inside show what they are.
pub static OTHER_TAGS: Format = Format {
    name: "other_tags",
    open: &[Is("<"), OTHER_TAG],
    body: Body::Calls(IN_SECTIONS),
    close: &[Is("</"), OTHER_TAG],
    place: Place::Anywhere,
    ..Format::UNMARKED
};

pub static PYTHON_TAG: Format = Format {
    name: "python_tag",
    open: &[Is("<|python_tag|>")],
    body: Body::Calls(&[&KEYED, &OBJECT, &ARRAY, &pythonic::LIST, &pythonic::CALL]),
    ..Format::MARKED
};

pub static IN_TAGS: &[&Format] = &[
    &KEYED,
    &OBJECT,
    &qwen::FUNCTION_JSON,
    &qwen::FUNCTION,
    &ARRAY,
    &glm::CALL,
    &invoke::EMPTY_INVOKE,
    &invoke::INVOKE,
    &plain::NAME_JSON,
    &plain::NAME_TAG_JSON,
    &plain::NAME_TAG,
    &pythonic::LIST,
    &pythonic::CALL,
    &markdown::JSON_FENCE,
    &markdown::BARE_FENCE,
];

pub static IN_SECTIONS: &[&Format] = &[
    &ARRAY,
    &OBJECT,
    &invoke::EMPTY_INVOKE,
    &invoke::INVOKE,
    &TOOL_CALL,
    &qwen::FUNCTION_JSON,
    &qwen::FUNCTION,
    &plain::NAME_TAG_JSON,
    &plain::NAME_TAG,
    &pythonic::LIST,
    &pythonic::CALL,
    &markdown::JSON_FENCE,
    &markdown::BARE_FENCE,
];
