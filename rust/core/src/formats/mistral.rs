//! Mistral: `[TOOL_CALLS]`, then a name and JSON or, from older models, a JSON array.

use super::envelope::JSON;
use super::{Block, Body, Channel, Effect, Format, Marker};
use crate::json::Dialect;
use crate::pattern::Step::*;

pub static NAMED: Format = Format {
    name: "mistral",
    open: &[
        Is("[TOOL_CALLS]"),
        Blank,
        Name,
        Maybe(&[Is("[CALL_ID]"), Word]),
        // Servers that skip special tokens drop `[ARGS]`.
        OneOf(&[&[Is("[ARGS]")], &[Before(&[Is("{")])]]),
    ],
    body: Body::Literal(Dialect::Json),
    ..Format::MARKED
};

pub static LISTED: Format = Format {
    name: "mistral",
    open: &[Is("[TOOL_CALLS]")],
    body: Body::Calls(JSON),
    ..Format::MARKED
};

pub static THINK: Marker = Marker {
    open: &[Is("[THINK]")],
    effect: Effect::Opens(Block { channel: Channel::Reasoning, close: &[Is("[/THINK]")] }),
};
