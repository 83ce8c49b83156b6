//! Apertus: an array in which the tool's name is the only key of each item.
//!
//! ```text
//! <|inner_prefix|>…<|inner_suffix|><|tools_prefix|>[{"NAME": {…}}]<|tools_suffix|>
//! ```

use super::envelope::LIST;
use super::{Body, Channel, Effect, Family, Format, Marker, MissingClose};
use crate::json::Dialect;
use crate::pattern::Pattern;
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    formats: &[&TOOLS],
    markers: &[
        &Marker::block(Channel::Reasoning, &[Is("<|inner_prefix|>")], THOUGHT_CLOSER),
        &Marker::new(THOUGHT_CLOSER, Effect::ClosesThought),
        &Marker::new(TOOLS.close, Effect::ClosesCall),
    ],
    ..Family::EMPTY
};

const THOUGHT_CLOSER: Pattern = &[Is("<|inner_suffix|>")];

static TOOLS: Format = Format {
    name: "apertus",
    open: &[Is("<|tools_prefix|>")],
    body: Body::Calls(&[&Format { body: Body::Calls(&[&CALL]), ..LIST }, &CALL]),
    close: &[Is("<|tools_suffix|>")],
    ..Format::MARKED
};

static CALL: Format = Format {
    name: "apertus",
    open: &[Is("{"), Gap, Is("\""), DelimitedName, Is("\""), Gap, Is(":")],
    body: Body::Literal(Dialect::Json),
    close: &[Is("}")],
    missing_close: MissingClose::Fatal,
    ..Format::UNMARKED
};
