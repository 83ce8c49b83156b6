//! Qwen's XML (also Nemotron 3, Step 3.5, Seed-OSS and MiMo), and the same tag round JSON (Llama
//! 3.1, Functionary).
//!
//! ```text
//! <function=NAME>
//! <parameter=KEY>
//! VALUE
//! </parameter>
//! </function>
//! ```

use super::syntax::{MAYBE_EMPTY_TAG_END, QUOTE};
use super::{Body, Family, Format, parameters};
use crate::pattern::Step::*;

pub static FAMILY: Family = Family { formats: &[&FUNCTION], ..Family::EMPTY };

pub static FUNCTION: Format = Format {
    name: "function",
    open: &[
        Is("<function="),
        OneOf(&[&[DelimitedName], &[QUOTE, DelimitedName, QUOTE, Slip]]),
        OneOf(&[&[MAYBE_EMPTY_TAG_END], &[Is(" />"), SelfClosing], &[BeforeByte(b"{"), Slip]]),
    ],
    body: Body::Tagged(&parameters::EQUALS),
    close: &[Is("</function>")],
    ..Format::MARKED
};

/// Inside a call's wrapper, the function's tag may be damaged or have shrunk to the name.
pub static DAMAGED_FUNCTION: Format = Format {
    name: "function",
    open: &[
        Maybe(&[Maybe(&[Is("<")]), Is("function"), Blank, OneOf(&[&[Is("=")], &[Is(":")]]), Blank]),
        OfferedName,
        Maybe(&[Is(">")]),
        Before(&[Gap, Is("<parameter")]),
        Slip,
    ],
    body: Body::Tagged(&parameters::EQUALS),
    close: &[Is("</function>")],
    ..Format::UNMARKED
};
