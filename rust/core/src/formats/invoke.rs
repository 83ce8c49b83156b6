//! The invoke element (MiniMax M2, ERNIE 5.5, dots), and the same with a vendor's prefix on each
//! tag (DeepSeek's DSML, GigaChat's GCML, Muse, Step 3).
//!
//! ```text
//! <invoke name="NAME"><parameter name="KEY">VALUE</parameter></invoke>
//! <｜DSML｜invoke name="NAME">
//! <｜DSML｜parameter name="KEY" string="true">VALUE</｜DSML｜parameter>
//! </｜DSML｜invoke>
//! ```

use super::syntax::{MAYBE_EMPTY_TAG_END, NAME_ATTRIBUTE, NAMESPACE};
use super::{Body, Family, Format, parameters};
use crate::pattern::Step::*;

pub static FAMILY: Family = Family { formats: &[&INVOKE, &VENDOR_INVOKE], ..Family::EMPTY };

pub static INVOKE: Format = Format {
    name: "invoke",
    open: &[Is("<invoke"), NAME_ATTRIBUTE, MAYBE_EMPTY_TAG_END],
    body: Body::Tagged(&parameters::ATTRIBUTE),
    close: &[Is("</invoke>")],
    ..Format::MARKED
};

pub static VENDOR_INVOKE: Format = Format {
    name: "vendor_invoke",
    open: &[Is("<"), Prefix(&[NAMESPACE]), Is("invoke"), NAME_ATTRIBUTE, MAYBE_EMPTY_TAG_END],
    body: Body::Tagged(&parameters::VENDOR),
    close: &[Is("</"), SamePrefix, Is("invoke>")],
    ..Format::MARKED
};
