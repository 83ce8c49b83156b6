//! DeepSeek V3, R1 and V3.1: special tokens round JSON. The bars are U+FF5C and the low lines U+2581.
//!
//! ```text
//! <｜tool▁calls▁begin｜><｜tool▁call▁begin｜>NAME<｜tool▁sep｜>{…}<｜tool▁call▁end｜><｜tool▁calls▁end｜>
//! ```
//!
//! Later versions write DSML, which is the invoke element with a prefix.

use super::{Body, Effect, Family, Format, Marker, MissingClose};
use crate::json::Dialect;
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    formats: &[&SECTION, &FENCED_CALL, &CALL],
    markers: &[
        &Marker::new(SECTION.close, Effect::ClosesCall),
        &Marker::new(CALL.close, Effect::ClosesCall),
    ],
    ..Family::EMPTY
};

static SECTION: Format = Format {
    name: "deepseek",
    open: &[Is("<｜tool▁calls▁begin｜>")],
    body: Body::Calls(&[&FENCED_CALL, &CALL]),
    close: &[Is("<｜tool▁calls▁end｜>")],
    section: true,
    ..Format::MARKED
};

static FENCED_CALL: Format = Format {
    name: "deepseek",
    open: &[Is("<｜tool▁call▁begin｜>function<｜tool▁sep｜>"), Name, Gap, Maybe(&[Is("```json")])],
    body: Body::Literal(Dialect::Json),
    close: &[Maybe(&[Is("```"), Gap]), Is("<｜tool▁call▁end｜>")],
    missing_close: MissingClose::Fatal,
    ..Format::MARKED
};

static CALL: Format = Format {
    name: "deepseek",
    open: &[Is("<｜tool▁call▁begin｜>"), DelimitedName, Is("<｜tool▁sep｜>")],
    body: Body::Literal(Dialect::Json),
    close: &[Is("<｜tool▁call▁end｜>")],
    missing_close: MissingClose::Fatal,
    ..Format::MARKED
};
