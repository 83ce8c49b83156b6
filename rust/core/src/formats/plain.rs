//! Formats with no special token: ReAct, and the tool's own name as a tag.

use super::{Body, Format, MissingClose, Tags};
use crate::json::Dialect;
use crate::pattern::Step::{self, *};

const ACTION: Step =
    OneOf(&[&[Is("Action:"), Blank, Name, Blank, Is("\n"), Gap, Is("Action Input:"), Gap]]);

pub static REACT: Format = Format {
    name: "react",
    open: &[ACTION, Before(&[Is("{")])],
    body: Body::Literal(Dialect::Json),
    ..Format::UNMARKED
};

pub static FENCED_REACT: Format = Format {
    name: "react",
    open: &[ACTION, Ticks(3), Maybe(&[Is("json")]), Gap, Before(&[Is("{")])],
    body: Body::Literal(Dialect::Json),
    close: &[Ticks(3)],
    ..Format::UNMARKED
};

/// Only inside a wrapper.
pub static NAME_JSON: Format = Format {
    name: "name_json",
    open: &[Name, Gap, Before(&[Is("{")])],
    body: Body::Literal(Dialect::Json),
    ..Format::UNMARKED
};

pub static NAME_TAG_JSON: Format = Format {
    name: "name_tag",
    open: &[Is("<"), OfferedName, Is(">"), Gap, Before(&[Is("{")])],
    body: Body::Literal(Dialect::Json),
    close: &[Is("</"), SameName, Is(">")],
    missing_close: MissingClose::RepairedAtEnd,
    ..Format::UNMARKED
};

pub static NAME_TAG: Format = Format {
    name: "name_tag",
    open: &[Is("<"), OfferedName, Is(">")],
    body: Body::Tagged(&Tags {
        open: &[Is("<"), Key(b"<>/!? "), Maybe(&[Blank, Is("/")]), Is(">")],
        close: &[Is("</"), SameKey, Is(">")],
        quoted_call: &[Is("<"), SameName, Is(">")],
        cdata: true,
        key_is_tag: true,
        ..Tags::PLAIN
    }),
    close: &[Is("</"), SameName, Is(">")],
    ..Format::UNMARKED
};

pub static EMPTY_NAME_TAG: Format =
    Format { name: "name_tag", open: &[Is("<"), OfferedName, Blank, Is("/>")], ..Format::UNMARKED };
