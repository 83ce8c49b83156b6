//! DeepSeek: special tokens round JSON (V3, V3.1), and DSML, its XML (V3.2 and later).
//!
//! The bars are U+FF5C and the low lines U+2581.

use super::invoke::{KEY_ATTRIBUTES, NAME_ATTRIBUTE};
use super::{Body, Format, MissingClose, Tags};
use crate::json::Dialect;
use crate::pattern::Step::{self, *};

pub static SECTION: Format = Format {
    name: "deepseek",
    open: &[Is("<｜tool▁calls▁begin｜>")],
    body: Body::Calls(&[&FENCED_CALL, &CALL]),
    close: &[Is("<｜tool▁calls▁end｜>")],
    section: true,
    ..Format::MARKED
};

pub static FENCED_CALL: Format = Format {
    name: "deepseek",
    open: &[Is("<｜tool▁call▁begin｜>function<｜tool▁sep｜>"), Name, Gap, Maybe(&[Is("```json")])],
    body: Body::Literal(Dialect::Json),
    close: &[Maybe(&[Is("```"), Gap]), Is("<｜tool▁call▁end｜>")],
    missing_close: MissingClose::Fatal,
    ..Format::MARKED
};

pub static CALL: Format = Format {
    name: "deepseek",
    open: &[Is("<｜tool▁call▁begin｜>"), Name, Is("<｜tool▁sep｜>")],
    body: Body::Literal(Dialect::Json),
    close: &[Is("<｜tool▁call▁end｜>")],
    missing_close: MissingClose::Fatal,
    ..Format::MARKED
};

/// Each version has its own word for the section.
pub const DSML_CALLS: Step =
    OneOf(&[&[Is("function_calls>")], &[Is("tool_calls>")], &[Is(" calls>")]]);

pub static DSML_SECTION: Format = Format {
    name: "dsml",
    open: &[Is("<｜DSML｜"), DSML_CALLS],
    body: Body::Calls(&[&DSML_EMPTY_INVOKE, &DSML_INVOKE]),
    close: &[Is("</｜DSML｜"), DSML_CALLS],
    section: true,
    ..Format::MARKED
};

pub static DSML_INVOKE: Format = Format {
    name: "dsml",
    open: &[Is("<｜DSML｜"), Blank, Is("invoke"), NAME_ATTRIBUTE, Is(">")],
    body: Body::Tagged(&Tags {
        open: &[Is("<｜DSML｜"), Blank, Is("parameter"), KEY_ATTRIBUTES],
        close: &[Is("</｜DSML｜"), Blank, Is("parameter>")],
        quoted_call: &[Is("<｜DSML｜"), Blank, Is("invoke"), NAME_ATTRIBUTE, Is(">")],
        ..Tags::PLAIN
    }),
    close: &[Is("</｜DSML｜"), Blank, Is("invoke>")],
    ..Format::MARKED
};

pub static DSML_EMPTY_INVOKE: Format = Format {
    name: "dsml",
    open: &[Is("<｜DSML｜"), Blank, Is("invoke"), NAME_ATTRIBUTE, Is("/>")],
    ..Format::MARKED
};
