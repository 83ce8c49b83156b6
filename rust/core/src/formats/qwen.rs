//! `<function=N>`, with tagged values (Qwen) or JSON (Llama 3.1, Functionary).

use super::{Body, Format, Tags};
use crate::json::Dialect;
use crate::pattern::Step::*;

pub static FUNCTION: Format = Format {
    name: "function",
    open: &[Is("<function="), Name, Is(">")],
    body: Body::Tagged(&Tags {
        open: &[Is("<parameter="), Key(b"<>"), Is(">")],
        close: &[Is("</parameter>")],
        quoted_call: &[Is("<function="), Name, Is(">")],
        padded: true,
        ..Tags::PLAIN
    }),
    close: &[Is("</function>")],
    ..Format::MARKED
};

pub static FUNCTION_JSON: Format = Format {
    name: "function_json",
    open: &[Is("<function="), Name, Is(">"), Gap, Before(&[Is("{")])],
    body: Body::Literal(Dialect::Json),
    close: &[Is("</function>")],
    ..Format::MARKED
};
