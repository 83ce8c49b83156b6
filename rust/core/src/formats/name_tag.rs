//! The tool's own name as a tag, which the prompts of many coding agents teach.
//!
//! ```text
//! <NAME><KEY>VALUE</KEY><LIST><item>VALUE</item></LIST></NAME>
//! <NAME>{…}</NAME>
//! ```

use super::{Body, Effect, Family, Format, Marker, MissingClose, parameters};
use crate::json::Dialect;
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    formats: &[&WITH_JSON, &WITH_TAGS],
    markers: &[&Marker::new(&[Is("</"), OfferedName, Is(">")], Effect::ClosesCall)],
    ..Family::EMPTY
};

pub static WITH_JSON: Format = Format {
    name: "name_tag",
    open: &[Is("<"), OfferedName, Is(">"), Gap, BeforeByte(b"{")],
    body: Body::Literal(Dialect::Json),
    close: &[Is("</"), SameName, Is(">")],
    missing_close: MissingClose::RepairedAtEnd,
    ..Format::UNMARKED
};

pub static WITH_TAGS: Format = Format {
    name: "name_tag",
    open: &[Is("<"), OfferedName, OneOf(&[&[Is(">")], &[Blank, Is("/>"), SelfClosing]])],
    body: Body::Tagged(&parameters::KEY_TAG),
    close: &[Is("</"), SameName, Is(">")],
    ..Format::UNMARKED
};
