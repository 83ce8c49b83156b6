//! Beam: Harmony's messages, with tagged values in place of JSON.
//!
//! ```text
//! <|start|>assistant to=NAME<|channel|>analysis <|constrain|>xml<|message|><rfl:parameter name="KEY">
//! VALUE
//! </rfl:parameter><|call|>
//! ```

use super::harmony::{ADDRESS, END, MESSAGE};
use super::parameters::KEY_ATTRIBUTES;
use super::{Body, Family, Format, Padding, Tags};
use crate::pattern::Step::*;

pub static FAMILY: Family = Family { formats: &[&CALL], ..Family::EMPTY };

static CALL: Format = Format {
    name: "beam",
    open: &[
        ADDRESS,
        OneOf(&[
            &[Blank, Is("<|constrain|>"), Blank, Is("xml<|message|>")],
            &[MESSAGE, Before(&[Gap, Is("<rfl:")])],
        ]),
    ],
    body: Body::Tagged(&Tags {
        open: &[Is("<rfl:parameter"), KEY_ATTRIBUTES],
        start: &[Is("<rfl:parameter")],
        close: &[Is("</rfl:parameter>")],
        quoted_call: &[Is("<|message|>")],
        padding: Padding::Usual,
        ..Tags::PLAIN
    }),
    close: &[OneOf(&[END, &[End]])],
    ..Format::MARKED
};
