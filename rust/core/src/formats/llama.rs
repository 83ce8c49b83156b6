//! Llama 3: one special token, then JSON or Python. Its built-in tools have a method `call`.
//!
//! ```text
//! <|python_tag|>{"name": "NAME", "parameters": {…}}
//! <|python_tag|>NAME.call(KEY="VALUE")
//! ```

use super::envelope::{ARRAY, KEYED, OBJECT};
use super::{Body, Family, Format, pythonic};
use crate::json::Dialect;
use crate::pattern::Step::*;

pub static FAMILY: Family = Family { formats: &[&PYTHON_TAG], ..Family::EMPTY };

static PYTHON_TAG: Format = Format {
    name: "python_tag",
    open: &[Is("<|python_tag|>")],
    body: Body::Calls(&[&KEYED, &OBJECT, &ARRAY, &pythonic::LIST, &BUILT_IN, &pythonic::CALL]),
    ..Format::MARKED
};

static BUILT_IN: Format = Format {
    name: "llama_built_in",
    open: &[NameEndingIn(".call"), BeforeByte(b"(")],
    body: Body::Literal(Dialect::Python),
    ..Format::UNMARKED
};
