//! Arrows and flags, which MiniMax's models fall back on when an endpoint gives them no tools.
//!
//! ```text
//! [TOOL_CALL]{tool => "NAME", args => {--KEY "VALUE" --KEY 1}}[/TOOL_CALL]
//! ```

use super::envelope::{ARGUMENTS_KEY, ARRAY, OBJECT};
use super::syntax::QUOTE;
use super::{Body, Effect, Family, Format, Marker, MissingClose};
use crate::json::Dialect;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    formats: &[&TOOL_CALL],
    markers: &[&Marker::new(TOOL_CALL.close, Effect::ClosesCall)],
    ..Family::EMPTY
};

static TOOL_CALL: Format = Format {
    name: "arrow",
    open: &[Is("[TOOL_CALL]")],
    body: Body::Calls(&[&CALL, &OBJECT, &ARRAY]),
    close: &[Is("[/TOOL_CALL]")],
    ..Format::MARKED
};

const ARROW: Step = All(&[Gap, Is("=>"), Gap]);

static CALL: Format = Format {
    name: "arrow",
    open: &[
        Is("{"),
        Gap,
        Is("tool"),
        ARROW,
        QUOTE,
        DelimitedName,
        QUOTE,
        Maybe(&[Is(",")]),
        Gap,
        OneOf(&[&[BeforeByte(b"}")], &[ARGUMENTS_KEY, ARROW, BeforeByte(b"{")]]),
    ],
    body: Body::Literal(Dialect::Flags),
    close: &[Is("}")],
    missing_close: MissingClose::RepairedAtEnd,
    ..Format::UNMARKED
};
