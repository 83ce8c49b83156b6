//! MiniCPM5.
//!
//! ```text
//! <function name="NAME"><param name="KEY">VALUE</param></function>
//! ```

use super::syntax::NAME_ATTRIBUTE;
use super::{Body, Family, Format, parameters};
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family { formats: &[&FUNCTION], ..Family::EMPTY };

/// XML that documents an API has this tag too, so arguments or the call's end must follow it.
const BODY: Step = OneOf(&[&[Is("<param")], &[Is("</function>")], &[Is("{")]]);

pub static FUNCTION: Format = Format {
    name: "minicpm",
    open: &[Is("<function "), NAME_ATTRIBUTE, Is(">"), Before(&[Gap, BODY])],
    body: Body::Tagged(&parameters::PARAM),
    close: &[Is("</function>")],
    ..Format::MARKED
};
