//! Phi-4-mini and FireFunction v2: a word, then a JSON array.
//!
//! ```text
//! functools[{"name": "NAME", "arguments": {…}}]
//! ```

use super::envelope::ARRAY;
use super::{Body, Family, Format, Place};
use crate::pattern::Step::*;

pub static FAMILY: Family = Family { formats: &[&CALLS], ..Family::EMPTY };

pub const LEAD_IN: &str = "functools[";

/// The word is also a Python module's name, so only the calls after it show what it is.
static CALLS: Format = Format {
    name: "functools",
    open: &[Is("functools"), BeforeByte(b"[")],
    body: Body::Calls(&[&ARRAY]),
    place: Place::Anywhere,
    ..Format::UNMARKED
};
