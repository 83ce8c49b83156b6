//! ReAct, which many prompts teach.
//!
//! ```text
//! Action: NAME
//! Action Input: {…}
//! ```

use super::{Body, Family, Format};
use crate::json::Dialect;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family { formats: &[&FENCED_CALL, &CALL], ..Family::EMPTY };

const ACTION: Step =
    All(&[Is("Action:"), Blank, DelimitedName, Blank, Is("\n"), Gap, Is("Action Input:"), Gap]);

static CALL: Format = Format {
    name: "react",
    open: &[ACTION],
    body: Body::Literal(Dialect::Json),
    ..Format::UNMARKED
};

static FENCED_CALL: Format = Format {
    name: "react",
    open: &[ACTION, Ticks(3), Maybe(&[Is("json")]), Gap, BeforeByte(b"{")],
    body: Body::Literal(Dialect::Json),
    close: &[Ticks(3)],
    ..Format::UNMARKED
};
