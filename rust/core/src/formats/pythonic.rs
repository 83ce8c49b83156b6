//! Python's call syntax, with keyword arguments that are literals (Llama 3.2 and 4, LFM2, Olmo 3).
//!
//! ```text
//! <|python_start|>[NAME(KEY="VALUE"), NAME()]<|python_end|>
//! ```

use super::envelope::{ARRAY, OBJECT};
use super::{Body, Effect, Family, Format, Marker, MissingClose};
use crate::json::Dialect;
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    formats: &[&PYTHON_START, &TOOL_CALL_START, &LIST],
    markers: &[
        &Marker::new(PYTHON_START.close, Effect::ClosesCall),
        &Marker::new(TOOL_CALL_START.close, Effect::ClosesCall),
    ],
    ..Family::EMPTY
};

/// Outside a list or a wrapper this is just code.
pub static CALL: Format = Format {
    name: "pythonic",
    open: &[Name, BeforeByte(b"(")],
    body: Body::Literal(Dialect::Python),
    ..Format::UNMARKED
};

pub static LIST: Format = Format {
    name: "list",
    open: &[Is("["), Gap, Before(CALL.open)],
    body: Body::Calls(&[&CALL]),
    close: &[Is("]")],
    missing_close: MissingClose::Fatal,
    section: true,
    ..Format::UNMARKED
};

/// Gemma prints its call in a `tool_code` fence.
pub static PRINT: Format = Format {
    name: "print",
    open: &[Is("print("), Gap, Before(CALL.open)],
    body: Body::Calls(&[&CALL]),
    close: &[Is(")")],
    missing_close: MissingClose::Fatal,
    ..Format::UNMARKED
};

static PYTHON_START: Format = Format {
    name: "python_start",
    open: &[Is("<|python_start|>")],
    body: Body::Calls(&[&LIST, &CALL]),
    close: &[Is("<|python_end|>")],
    ..Format::MARKED
};

static TOOL_CALL_START: Format = Format {
    name: "tool_call_start",
    open: &[Is("<|tool_call_start|>")],
    body: Body::Calls(&[&LIST, &CALL, &ARRAY, &OBJECT]),
    close: &[Is("<|tool_call_end|>")],
    ..Format::MARKED
};
