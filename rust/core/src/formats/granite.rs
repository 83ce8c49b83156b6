//! Granite 3: one special token, then a JSON array.
//!
//! ```text
//! <|tool_call|>[{"name": "NAME", "arguments": {…}}]
//! ```

use super::envelope::JSON;
use super::{Body, Family, Format};
use crate::pattern::Step::*;

pub static FAMILY: Family = Family { formats: &[&TOOL_CALL], ..Family::EMPTY };

static TOOL_CALL: Format = Format {
    name: "granite",
    open: &[Is("<|tool_call|>")],
    body: Body::Calls(JSON),
    ..Format::MARKED
};
