//! Granite 3: one special token, then a JSON array.

use super::envelope::JSON;
use super::{Body, Format};
use crate::pattern::Step::*;

pub static TOOL_CALL: Format = Format {
    name: "granite",
    open: &[Is("<|tool_call|>")],
    body: Body::Calls(JSON),
    ..Format::MARKED
};
