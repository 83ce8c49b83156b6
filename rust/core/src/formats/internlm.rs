//! InternLM 2 and Intern-S1.
//!
//! ```text
//! <|action_start|><|plugin|>{"name": "NAME", "parameters": {…}}<|action_end|>
//! ```

use super::envelope::JSON;
use super::{Body, Effect, Family, Format, Marker};
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    formats: &[&ACTION],
    markers: &[&Marker::new(ACTION.close, Effect::ClosesCall)],
    ..Family::EMPTY
};

static ACTION: Format = Format {
    name: "internlm",
    open: &[Is("<|action_start|>"), Gap, Is("<|plugin|>")],
    body: Body::Calls(JSON),
    close: &[Is("<|action_end|>")],
    ..Format::MARKED
};
