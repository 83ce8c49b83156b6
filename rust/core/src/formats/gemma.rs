//! Gemma 4: `call:N{…}` with bare keys and its own string token, and a thought channel.

use super::{Block, Body, Channel, Effect, Format, Marker, MissingClose};
use crate::json::Dialect;
use crate::pattern::Step::*;

pub static TOOL_CALL: Format = Format {
    name: "gemma",
    open: &[Is("<|tool_call>")],
    body: Body::Calls(&[&CALL]),
    close: &[Is("<tool_call|>")],
    ..Format::MARKED
};

static CALL: Format = Format {
    name: "gemma",
    open: &[Is("call:"), Name, Before(&[Is("{")])],
    body: Body::Literal(Dialect::Gemma),
    ..Format::UNMARKED
};

/// Only its closer shows that this is a call.
pub static UNOPENED_CALL: Format = Format {
    name: "gemma",
    open: &[Is("call:"), OfferedName, Before(&[Is("{")]), Slip],
    body: Body::Literal(Dialect::Gemma),
    close: TOOL_CALL.close,
    missing_close: MissingClose::Fatal,
    ..Format::UNMARKED
};

pub static THOUGHT: Marker = Marker {
    open: &[Is("<|channel>thought")],
    effect: Effect::Opens(Block { channel: Channel::Reasoning, close: &[Is("<channel|>")] }),
};
