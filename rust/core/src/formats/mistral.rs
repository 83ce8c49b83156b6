//! Mistral: `[TOOL_CALLS]`, then a name and JSON or, from older models, a JSON array.
//!
//! ```text
//! [THINK]…[/THINK][TOOL_CALLS]NAME[ARGS]{…}
//! ```

use super::envelope::JSON;
use super::{Body, Channel, Effect, Family, Format, Marker};
use crate::json::Dialect;
use crate::pattern::Pattern;
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    formats: &[&NAMED, &LISTED],
    markers: &[
        &Marker::block(Channel::Reasoning, &[Is("[THINK]")], THOUGHT_CLOSER),
        &Marker::new(THOUGHT_CLOSER, Effect::ClosesThought),
    ],
    ..Family::EMPTY
};

const THOUGHT_CLOSER: Pattern = &[Is("[/THINK]")];

static NAMED: Format = Format {
    name: "mistral",
    open: &[
        Is("[TOOL_CALLS]"),
        Blank,
        DelimitedName,
        Maybe(&[Is("[CALL_ID]"), Word]),
        // Servers that skip special tokens drop `[ARGS]`.
        OneOf(&[&[Is("[ARGS]")], &[BeforeByte(b"{")]]),
    ],
    body: Body::Literal(Dialect::Json),
    ..Format::MARKED
};

static LISTED: Format = Format {
    name: "mistral",
    open: &[Is("[TOOL_CALLS]")],
    body: Body::Calls(JSON),
    ..Format::MARKED
};
