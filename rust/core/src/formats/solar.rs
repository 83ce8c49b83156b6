//! Solar Open, and Sarashina, which has the same token before a Python list.
//!
//! ```text
//! <|think|>…<|end|><|begin|>assistant<|tool_calls|>
//! <|tool_call:begin|>ID<|tool_call:name|>NAME<|tool_call:args|>{…}<|tool_call:end|><|calls|>
//!
//! <|tool_calls|>[{'name': 'NAME', 'arguments': {…}}]
//! ```

use super::envelope::{LIST, OBJECT};
use super::{Body, Channel, Effect, Family, Format, Marker};
use crate::json::Dialect;
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    formats: &[&TOOL_CALLS, &CALL],
    markers: &[
        &Marker::block(Channel::Reasoning, &[Is("<|think|>")], END),
        &Marker::block(Channel::Content, &[Is("<|content|>")], END),
        &Marker::new(&[ROLE], Effect::Nothing),
        &Marker::new(CALL.close, Effect::ClosesCall),
    ],
    ..Family::EMPTY
};

const ROLE: Step = Is("<|begin|>assistant");
const END: Pattern = &[OneOf(&[&[Is("<|end|>")], &[Is("<|flush|>")], &[Before(&[ROLE])]])];

static TOOL_CALLS: Format = Format {
    name: "solar",
    open: &[Is("<|tool_calls|>")],
    body: Body::Calls(&[&CALL, &Format { body: Body::Calls(&[&DICT, &OBJECT]), ..LIST }, &OBJECT]),
    ..Format::MARKED
};

static CALL: Format = Format {
    name: "solar",
    open: &[
        Is("<|tool_call:begin|>"),
        Until(b"<\n"),
        Is("<|tool_call:name|>"),
        DelimitedName,
        Is("<|tool_call:args|>"),
    ],
    body: Body::Literal(Dialect::Json),
    close: &[Is("<|tool_call:end|>")],
    ..Format::MARKED
};

static DICT: Format = Format {
    name: "dict",
    open: &[Before(&[Is("{"), Gap, Is("'")])],
    body: Body::Envelope(Dialect::Python),
    ..Format::UNMARKED
};
