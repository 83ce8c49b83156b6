//! Fences and code spans that hold calls and nothing else. Any other is a quotation.
//!
//! ````text
//! ```json
//! {"name": "NAME", "arguments": {…}}
//! ```
//! ````

use super::envelope::{ARRAY, JSON, KEYED, OBJECT};
use super::{Body, Evidence, Family, Format, MissingClose, Place, pythonic};
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    formats: &[&TOOL_FENCE, &JSON_FENCE, &BARE_FENCE, &TILDE_FENCE, &CODE_SPAN],
    ..Family::EMPTY
};

/// A fence's line that has no label.
pub const CLOSING_FENCE: Pattern = &[Ticks(3), Blank, OneOf(&[&[Is("\n")], &[End]])];

/// What may come first after the backticks of these formats, whitespace aside: the start of a
/// label, of JSON, or of a marked call.
pub const AFTER_TICKS: &[u8] = b"jJtTfF{[<]";

const FENCE: Format = Format {
    name: "fence",
    body: Body::CallsOrMarked(JSON),
    close: &[Ticks(3)],
    missing_close: MissingClose::RepairedAtEnd,
    evidence: Evidence::Quotation,
    ..Format::UNMARKED
};

static TOOL_FENCE: Format = Format {
    open: &[
        Ticks(3),
        Blank,
        OneOf(&[&[Caseless("tool")], &[Caseless("function")]]),
        Maybe(&[
            OneOf(&[&[Is("_")], &[Is("-")]]),
            OneOf(&[&[Is("calls")], &[Is("call")], &[Is("code")], &[Is("use")]]),
        ]),
        Blank,
        Is("\n"),
    ],
    body: Body::CallsOrMarked(&[
        &KEYED,
        &OBJECT,
        &ARRAY,
        &pythonic::LIST,
        &pythonic::PRINT,
        &pythonic::CALL,
    ]),
    place: Place::Anywhere,
    evidence: Evidence::Suggestion,
    ..FENCE
};

pub static JSON_FENCE: Format = Format {
    open: &[Ticks(3), Blank, Caseless("json"), Blank, Is("\n")],
    place: Place::Anywhere,
    ..FENCE
};

/// With no label, or on one line.
pub static BARE_FENCE: Format = Format {
    open: &[Ticks(3), Maybe(&[Caseless("json")])],
    place: Place::OwnLineOrAfterColon,
    ..FENCE
};

/// A longer run is more often the underline of a heading.
const TILDES: Step = All(&[Is("~~~"), Maybe(&[Is("~")])]);

static TILDE_FENCE: Format = Format { open: &[TILDES, Blank, Is("\n")], close: &[TILDES], ..FENCE };

static CODE_SPAN: Format = Format {
    name: "code_span",
    open: &[Ticks(1), Blank, BeforeByte(b"{[<")],
    close: &[Ticks(1)],
    missing_close: MissingClose::Fatal,
    ..FENCE
};
