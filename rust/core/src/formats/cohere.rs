//! Cohere's Command models.
//!
//! ```text
//! <|START_THINKING|>…<|END_THINKING|>
//! <|START_ACTION|>[{"tool_call_id": "0", "tool_name": "NAME", "parameters": {…}}]<|END_ACTION|>
//! ```
//!
//! The older Command R+ writes `Action:` and then the same array in a fence.

use super::envelope::JSON;
use super::markdown::{BARE_FENCE, JSON_FENCE};
use super::{Body, Channel, Effect, Family, Format, Marker};
use crate::pattern::Pattern;
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    formats: &[&ACTION, &FENCED_ACTION],
    markers: &[
        &Marker::block(Channel::Reasoning, &[Is("<|START_THINKING|>")], THOUGHT_CLOSER),
        &Marker::new(THOUGHT_CLOSER, Effect::ClosesThought),
        &Marker::block(Channel::Content, &[Is("<|START_RESPONSE|>")], &[Is("<|END_RESPONSE|>")]),
        &Marker::block(Channel::Content, &[Is("<|START_TEXT|>")], &[Is("<|END_TEXT|>")]),
        &Marker::new(ACTION.close, Effect::ClosesCall),
        &Marker::new(&[Is("<|END_OF_TURN_TOKEN|>")], Effect::Nothing),
    ],
    ..Family::EMPTY
};

const THOUGHT_CLOSER: Pattern = &[Is("<|END_THINKING|>")];

static ACTION: Format = Format {
    name: "cohere",
    open: &[Is("<|START_ACTION|>")],
    body: Body::Calls(JSON),
    close: &[Is("<|END_ACTION|>")],
    ..Format::MARKED
};

static FENCED_ACTION: Format = Format {
    name: "command_r",
    open: &[Is("Action:"), Gap, Before(&[Ticks(3)])],
    body: Body::Calls(&[&JSON_FENCE, &BARE_FENCE]),
    ..Format::UNMARKED
};
