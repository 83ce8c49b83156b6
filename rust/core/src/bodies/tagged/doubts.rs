//! The signs that a value may hold markup, which are weighed when the whole call has been read.

use std::ops::Range;

use super::call::OpenCall;
use super::padding::PaddingSeen;
use super::raw;
use crate::bodies::fault::Fault;
use crate::input::trim_start;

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
    /// One string is a CDATA section. Another has a `<` outside any, so CDATA may be data here.
    has_cdata: bool,
    has_bare_markup: bool,
}

impl Doubts {
    /// Takes note of how a string is written, in a dialect that has CDATA.
    pub fn note_quoting(&mut self, text: &[u8]) {
        let is_cdata = raw::opens_cdata(text);
        self.has_cdata |= is_cdata;
        let may_be_json = matches!(trim_start(text), [b'[' | b'{', ..]);
        self.has_bare_markup |= !is_cdata && !may_be_json && memchr::memchr(b'<', text).is_some();
    }

    /// Why `call`, whose arguments begin at `start`, cannot be trusted, if it cannot.
    pub fn weigh(self, call: &OpenCall<'_, '_>, start: usize) -> Option<Fault> {
        let mixed_quoting = (self.has_cdata && self.has_bare_markup)
            .then_some("CDATA round only some of the values that hold markup");
        let Doubts { fault, swallowed, stray_closer, surplus_closer, is_unbalanced, .. } = self;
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
            .or(self.padding.problem().or(mixed_quoting).map(|it| Fault::new(it, start)))
    }
}
