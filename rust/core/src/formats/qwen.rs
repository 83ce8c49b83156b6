//! `<function=N>`, with tagged values (Qwen) or JSON (Llama 3.1, Functionary).

use super::envelope::QUOTE;
use super::{Body, Format, Tags};
use crate::json::Dialect;
use crate::pattern::Step::{self, *};

const NAME: Step = OneOf(&[&[Name, Is(">")], &[QUOTE, Name, QUOTE, Is(">"), Slip]]);
const KEY: Step = OneOf(&[&[Is("\""), Key(b"<>\""), Is("\">"), Slip], &[Key(b"<>"), Is(">")]]);

pub static FUNCTION: Format = Format {
    name: "function",
    open: &[Is("<function="), NAME],
    body: Body::Tagged(&Tags {
        open: &[Is("<parameter="), KEY],
        close: &[Is("</parameter>")],
        quoted_call: &[Is("<function="), NAME],
        padded: true,
        ..Tags::PLAIN
    }),
    close: &[Is("</function>")],
    ..Format::MARKED
};

pub static FUNCTION_JSON: Format = Format {
    name: "function_json",
    open: &[Is("<function="), NAME, Gap, Before(&[Is("{")])],
    body: Body::Literal(Dialect::Json),
    close: &[Is("</function>")],
    ..Format::MARKED
};
