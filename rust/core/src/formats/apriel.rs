//! Apriel 1.5 and 1.6: the template opens the reasoning, and a line in brackets ends it.
//!
//! ```text
//! …[BEGIN FINAL RESPONSE]…[END FINAL RESPONSE]
//! ```

use super::{Effect, Family, Marker};
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    markers: &[
        &Marker::new(&[Is("[BEGIN FINAL RESPONSE]")], Effect::ClosesThought),
        &Marker::new(&[Is("[END FINAL RESPONSE]"), Maybe(&[Gap, Is("<|end|>")])], Effect::Nothing),
    ],
    ..Family::EMPTY
};
