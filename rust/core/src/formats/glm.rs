//! GLM: inside `<tool_call>`, a bare name and then keys and values in tags of their own.

use super::{Body, Format, Tags};
use crate::pattern::Step::{self, *};

/// No blank may precede the closer, or "<tool_call> and </tool_call>" would call `and`.
const AFTER_NAME: Step =
    OneOf(&[&[Gap, Is("<arg_key>")], &[Maybe(&[Is("\n"), Gap]), Is("</tool_call>")]]);

pub static CALL: Format = Format {
    name: "glm",
    open: &[Name, Before(&[AFTER_NAME])],
    body: Body::Tagged(&Tags {
        open: &[Is("<arg_key>"), Key(b"<"), Is("</arg_key>"), Gap, Is("<arg_value>")],
        close: &[Is("</arg_value>")],
        quoted_call: &[Is("<tool_call>"), Gap, Name, AFTER_NAME],
        ..Tags::PLAIN
    }),
    ..Format::UNMARKED
};
