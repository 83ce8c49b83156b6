//! The signs that a value may hold markup, which are weighed when the whole call has been read.

use std::ops::Range;

use super::call::OpenCall;
use super::padding::PaddingSeen;
use crate::bodies::fault::Fault;

const MIXED_PADDING: &str = "line breaks round only some of its values, where all need them";

#[derive(Default)]
pub struct Doubts {
    /// The first that is reason enough to reject the call.
    pub fault: Option<Fault>,
    /// A key whose tag was taken for part of a value, though it may have been the next parameter.
    pub swallowed: Option<Range<usize>>,
    /// A value holds its own closer where markup would stand, so a parameter may have followed.
    pub stray_closer: Option<Fault>,
    /// A closer was dropped as a repeat, or kept as data.
    pub surplus_closer: Option<Fault>,
    /// A tag was missing or had no partner. A surplus closer may then have been its partner.
    pub is_unbalanced: bool,
    pub padding: PaddingSeen,
}

impl Doubts {
    /// Why `call`, whose arguments begin at `start`, cannot be trusted, if it cannot.
    pub fn weigh(self, call: &OpenCall<'_, '_>, start: usize) -> Option<Fault> {
        let Doubts { fault, swallowed, stray_closer, surplus_closer, is_unbalanced, padding } =
            self;
        let lacks_a_parameter = || {
            call.listing().is_none_or(|schema| schema.parameters().any(|key| !call.was_given(key)))
        };
        let swallowed =
            swallowed.filter(|key| call.awaits(call.view.text(key.clone()))).map(|key| {
                Fault::new("a parameter inside another's value", key.start)
                    .in_key(call.view.text(key))
            });
        fault
            .or(swallowed)
            .or(stray_closer.filter(|_| lacks_a_parameter()))
            .or(surplus_closer.filter(|_| is_unbalanced))
            .or(padding.is_mixed().then(|| Fault::new(MIXED_PADDING, start)))
    }
}
