//! PLaMo 3. Here `B(x)` stands for `<|plamo:begin_x:plamo|>` and `E(x)` for `<|plamo:end_x:plamo|>`.
//!
//! ```text
//! B(think)…E(think)B(tool_requests)B(tool_request)B(tool_name)NAME E(tool_name)
//! B(tool_arguments)<|plamo:constrain|>json<|plamo:msg|>{…}E(tool_arguments)E(tool_request)…
//! ```

use super::{Body, Channel, Effect, Family, Format, Marker};
use crate::json::Dialect;
use crate::pattern::Step::*;

macro_rules! token {
    ($word:literal) => {
        Is(concat!("<|plamo:", $word, ":plamo|>"))
    };
}

pub static FAMILY: Family = Family {
    formats: &[&SECTION, &CALL],
    markers: &[
        &Marker::block(Channel::Reasoning, &[token!("begin_think")], &[token!("end_think")]),
        &Marker::new(&[token!("end_think")], Effect::ClosesThought),
        &Marker::new(SECTION.close, Effect::ClosesCall),
        &Marker::new(CALL.close, Effect::ClosesCall),
    ],
    ..Family::EMPTY
};

static SECTION: Format = Format {
    name: "plamo",
    open: &[token!("begin_tool_requests")],
    body: Body::Calls(&[&CALL]),
    close: &[token!("end_tool_requests")],
    section: true,
    ..Format::MARKED
};

static CALL: Format = Format {
    name: "plamo",
    open: &[
        token!("begin_tool_request"),
        Gap,
        token!("begin_tool_name"),
        DelimitedName,
        token!("end_tool_name"),
        Gap,
        token!("begin_tool_arguments"),
        Maybe(&[Is("<|plamo:constrain|>json")]),
        Maybe(&[Is("<|plamo:msg|>")]),
    ],
    body: Body::Literal(Dialect::Json),
    close: &[Maybe(&[token!("end_tool_arguments"), Gap]), token!("end_tool_request")],
    ..Format::MARKED
};
