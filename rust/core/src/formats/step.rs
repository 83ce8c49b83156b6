//! Step 3: special tokens round the invoke element. The bars are U+FF5C. Later versions write
//! Qwen's XML.
//!
//! ```text
//! <｜tool_calls_begin｜><｜tool_call_begin｜>function<｜tool_sep｜><steptml:invoke name="NAME">
//! <steptml:parameter name="KEY">VALUE</steptml:parameter>
//! </steptml:invoke><｜tool_call_end｜><｜tool_calls_end｜>
//! ```

use super::invoke::VENDOR_INVOKE;
use super::{Body, Effect, Family, Format, Marker};
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    formats: &[&SECTION, &CALL],
    markers: &[
        &Marker::new(SECTION.close, Effect::ClosesCall),
        &Marker::new(CALL.close, Effect::ClosesCall),
    ],
    ..Family::EMPTY
};

static SECTION: Format = Format {
    name: "step",
    open: &[Is("<｜tool_calls_begin｜>")],
    body: Body::Calls(&[&CALL, &VENDOR_INVOKE]),
    close: &[Is("<｜tool_calls_end｜>")],
    section: true,
    ..Format::MARKED
};

static CALL: Format = Format {
    name: "step",
    open: &[Is("<｜tool_call_begin｜>"), Maybe(&[Gap, Is("function<｜tool_sep｜>")])],
    body: Body::Calls(&[&VENDOR_INVOKE]),
    close: &[Is("<｜tool_call_end｜>")],
    ..Format::MARKED
};
