//! `[f(a=1), g()]`: Python's call syntax, with keyword arguments that are literals.

use super::{Body, Format, MissingClose};
use crate::json::Dialect;
use crate::pattern::Step::*;

/// Outside a list or a wrapper this is just code.
pub static CALL: Format = Format {
    name: "pythonic",
    open: &[Name, Before(&[Is("(")])],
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

pub static PYTHON_START: Format = Format {
    name: "python_start",
    open: &[Is("<|python_start|>")],
    body: Body::Calls(&[&LIST, &CALL]),
    close: &[Is("<|python_end|>")],
    ..Format::MARKED
};

pub static TOOL_CALL_START: Format = Format {
    name: "tool_call_start",
    open: &[Is("<|tool_call_start|>")],
    body: Body::Calls(&[&LIST, &CALL, &super::envelope::ARRAY, &super::envelope::OBJECT]),
    close: &[Is("<|tool_call_end|>")],
    ..Format::MARKED
};
