//! `<invoke name="N"><parameter name="K">V</parameter></invoke>`, and its wrappers.

use super::envelope::{IN_SECTIONS, QUOTE};
use super::{Body, Format, Tags};
use crate::pattern::Step::{self, *};
use crate::schema::Hint;

pub const NAME_ATTRIBUTE: Step = OneOf(&[&[NAME_IS, QUOTE, Name, QUOTE, Blank, ID]]);
const NAME_IS: Step = OneOf(&[&[Gap, Is("name"), Blank, Is("="), Blank]]);
/// Any other attribute might be an argument.
const ID: Step = Maybe(&[Is("id="), QUOTE, Word, QUOTE, Blank]);

/// The rest of a parameter's tag.
pub const KEY_ATTRIBUTES: Step = OneOf(&[&[
    NAME_IS,
    OneOf(&[&[Is("\""), Key(b"\""), Is("\"")], &[Is("'"), Key(b"'"), Is("'")]]),
    Maybe(&[Blank, Is("string=\"true\""), Says(Hint::String)]),
    Maybe(&[Blank, Is("string=\"false\""), Says(Hint::NotString)]),
    Until(b"<>/\n"),
    Maybe(&[Is("/")]),
    Is(">"),
]]);

pub static INVOKE: Format = Format {
    name: "invoke",
    open: &[Is("<invoke"), NAME_ATTRIBUTE, Is(">")],
    body: Body::Tagged(&Tags {
        open: &[Is("<parameter"), KEY_ATTRIBUTES],
        close: &[Is("</parameter>")],
        quoted_call: &[Is("<invoke"), NAME_ATTRIBUTE, Is(">")],
        cdata: true,
        ..Tags::PLAIN
    }),
    close: &[Is("</invoke>")],
    ..Format::MARKED
};

pub static EMPTY_INVOKE: Format =
    Format { name: "invoke", open: &[Is("<invoke"), NAME_ATTRIBUTE, Is("/>")], ..Format::MARKED };

pub static FUNCTION_CALLS: Format = Format {
    name: "function_calls",
    open: &[Is("<function_calls>")],
    body: Body::Calls(IN_SECTIONS),
    close: &[Is("</function_calls>")],
    section: true,
    ..Format::MARKED
};

/// What follows the `<` or `</` of `<minimax:tool_call>` and its like.
pub const VENDOR_TAG: Step = OneOf(&[&[
    Word,
    OneOf(&[&[Is(":tool_call")], &[Is(":function_call")]]),
    Maybe(&[Is("s")]),
    Is(">"),
]]);

pub static VENDOR: Format = Format {
    name: "vendor",
    open: &[Is("<"), VENDOR_TAG],
    body: Body::Calls(IN_SECTIONS),
    close: &[Is("</"), VENDOR_TAG],
    section: true,
    ..Format::MARKED
};
