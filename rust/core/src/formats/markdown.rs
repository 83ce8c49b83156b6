//! Fences and code spans that hold calls and nothing else. Any other is a quotation.

use super::envelope::{ARRAY, KEYED, OBJECT, TOOL_CALL, TOOL_CALLS};
use super::{Body, Format, MissingClose, Place, invoke, pythonic, qwen};
use crate::pattern::Step::*;

static FENCED: &[&Format] = &[
    &KEYED,
    &OBJECT,
    &ARRAY,
    &TOOL_CALL,
    &TOOL_CALLS,
    &qwen::FUNCTION_JSON,
    &qwen::FUNCTION,
    &invoke::FUNCTION_CALLS,
    &invoke::INVOKE,
];

const FENCE: Format = Format {
    name: "fence",
    close: &[Ticks(3)],
    missing_close: MissingClose::RepairedAtEnd,
    ..Format::UNMARKED
};

pub static TOOL_FENCE: Format = Format {
    open: &[
        Ticks(3),
        Blank,
        OneOf(&[&[Caseless("tool")], &[Caseless("function")]]),
        Maybe(&[
            OneOf(&[&[Is("_")], &[Is("-")]]),
            OneOf(&[&[Is("calls")], &[Is("call")], &[Is("code")], &[Is("use")]]),
        ]),
        Blank,
        Is("\n"),
    ],
    body: Body::Calls(&[
        &KEYED,
        &OBJECT,
        &ARRAY,
        &TOOL_CALL,
        &pythonic::LIST,
        &pythonic::PRINT,
        &pythonic::CALL,
    ]),
    place: Place::Anywhere,
    ..FENCE
};

pub static JSON_FENCE: Format = Format {
    open: &[Ticks(3), Blank, Caseless("json"), Blank, Is("\n")],
    body: Body::Calls(FENCED),
    place: Place::Anywhere,
    ..FENCE
};

/// With no label, or on one line.
pub static BARE_FENCE: Format = Format {
    open: &[Ticks(3), Maybe(&[Caseless("json")])],
    body: Body::Calls(FENCED),
    place: Place::OwnLineOrAfterColon,
    ..FENCE
};

pub static CODE_SPAN: Format = Format {
    name: "code_span",
    open: &[Ticks(1), Blank, Before(&[OneOf(&[&[Is("{")], &[Is("[")], &[Is("<")]])])],
    body: Body::Calls(FENCED),
    close: &[Ticks(1)],
    missing_close: MissingClose::Fatal,
    ..Format::UNMARKED
};
