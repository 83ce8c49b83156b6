//! GigaChat 3 and 3.1: a marker, then one JSON envelope. Later versions write DSML as GCML.
//!
//! ```text
//! <|message_sep|>
//!
//! function call<|role_sep|>
//! {"name": "NAME", "arguments": {…}}
//! ```

use super::envelope::JSON;
use super::{Body, Effect, Family, Format, Marker};
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    formats: &[&CALL, &CALL_WITHOUT_PROSE],
    markers: &[
        &Marker::new(&[SEPARATOR], Effect::EndsCall),
        &Marker::new(&[SEPARATOR, Gap, End], Effect::Nothing),
    ],
    ..Family::EMPTY
};

const SEPARATOR: Step = Is("<|message_sep|>");
const ROLE: Step = Is("function call<|role_sep|>");

static CALL: Format = Format {
    name: "gigachat",
    open: &[OneOf(&[&[SEPARATOR, Gap, ROLE], &[Is("<|function_call|>")]])],
    body: Body::Calls(JSON),
    ..Format::MARKED
};

static CALL_WITHOUT_PROSE: Format =
    Format { name: "gigachat", open: &[ROLE], body: Body::Calls(JSON), ..Format::UNMARKED };
