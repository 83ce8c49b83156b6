//! Gives the text of a value between tags, without the markup at its edges, and says what is
//! doubtful about it.

use std::ops::Range;

use super::{End, OpenValue};
use crate::bodies::fault::Fault;
use crate::bodies::tagged::call::OpenCall;
use crate::bodies::tagged::doubts::Doubts;
use crate::bodies::tagged::{padding, raw};
use crate::formats::{Padding, Tags, index};
use crate::input::trim_end;
use crate::pattern::View;
use crate::repair::{Repair, Repairs};

impl OpenValue {
    /// `own` is the call's dialect, which may be a sibling of the value's.
    pub fn may_be_padded(&self, own: &Tags) -> bool {
        self.tags.padding != Padding::None || own.padding != Padding::None
    }

    /// The value's text without any markup, or else what is doubtful about it.
    pub fn text<'a>(
        &self,
        call: &OpenCall<'_, 'a>,
        found: End,
        may_be_string: bool,
        doubts: &mut Doubts,
        repairs: &mut Repairs,
    ) -> Result<&'a [u8], &'static str> {
        let (view, end) = (call.view, self.without_extra_closers(call, found)?);
        let written = view.text(self.start..end.value);
        self.record_doubts(call, found, end, doubts);
        if end.value < found.value {
            repairs.add(Repair::DamagedCloser);
        }
        self.check_edges(call, end)?;
        let is_bare_string = may_be_string && !(self.tags.cdata && raw::opens_cdata(written));
        if is_bare_string && end.has_closer && self.may_be_padded(call.tags) {
            doubts.padding.note_layout(written);
        }
        let text = if !end.has_closer {
            repairs.add(Repair::ValueCloser);
            self.unclosed_text(call, written).ok_or("a closing tag that is missing or damaged")?
        } else if self.tags.padding == Padding::Usual {
            doubts.padding.strip(written, may_be_string)
        } else if self.may_be_padded(call.tags) {
            padding::without_padding(written)
        } else if self.opener.is_slip && view.text(0..self.start).ends_with(b"\n") {
            // With its opening tag missing, the value has a line break on both sides.
            written.strip_suffix(b"\n").unwrap_or(written)
        } else {
            written
        };
        if self.tags.cdata && raw::runs_into_next_section(view, text, self.tags) {
            return Err("a CDATA section that is not closed");
        }
        if self.tags.cdata && may_be_string {
            doubts.note_quoting(text);
        }
        let attributes = view.text(self.opener.key.end..self.start);
        let value = raw::value_of(attributes, text).ok_or("a value that may be in an attribute")?;
        if value.len() > text.len() {
            repairs.add(Repair::Opener);
        }
        Ok(value)
    }

    /// The text of a value that has no closer, unless anything else about it is amiss too.
    fn unclosed_text<'a>(&self, call: &OpenCall<'_, 'a>, written: &'a [u8]) -> Option<&'a [u8]> {
        let is_doubtful = self.opener.is_slip
            || call.listing().is_some_and(|schema| !schema.declares(call.key(&self.opener)))
            || raw::may_end_in_markup(written)
            || call.awaited_key_in_tags(self.start..self.start + written.len()).is_some()
            || holds_a_call(call.view, written);
        padding::without_layout(written, self.may_be_padded(call.tags)).filter(|_| !is_doubtful)
    }

    /// Only what lies before `end` counts, since reading may have gone past a fallback.
    fn record_doubts(&self, call: &OpenCall<'_, '_>, found: End, end: End, doubts: &mut Doubts) {
        let fault =
            |at| Fault::new("a closing tag that closes nothing", at).in_key(call.key(&self.opener));
        let unclosed = self.unclosed_key_before(end);
        doubts.is_unbalanced |= !end.has_closer || self.opener.is_slip || unclosed.is_some();
        let swallowed = self.swallowed.clone().filter(|key| key.end < end.value).or(unclosed);
        let is_awaited = |key: &Range<usize>| call.awaits(call.view.text(key.clone()));
        doubts.swallowed = doubts.swallowed.take().filter(is_awaited).or(swallowed);

        // Where the key is the tag, no other parameter has this closer.
        let stray = self.stray_closer.filter(|&at| at < end.value && !self.tags.key_is_tag());
        let ends_value = |at: usize| {
            let visible_end = self.start + trim_end(call.view.text(self.start..end.value)).len();
            self.closer_run == Some(at..visible_end)
        };
        let repeat = (found.has_closer && end.value < found.value).then_some(end.value);
        if let Some(at) = stray.filter(|&at| !ends_value(at)) {
            doubts.stray_closer.get_or_insert_with(|| fault(at));
        }
        if let Some(at) = stray.or(repeat) {
            doubts.surplus_closer.get_or_insert_with(|| fault(at));
        }
    }
}

/// Whether a call of any marked format opens in `text`. Its closer may be the one that was seen.
fn holds_a_call(view: &View<'_>, text: &[u8]) -> bool {
    let view = view.over(text);
    memchr::memchr2_iter(b'<', b'[', text).any(|at| index::marked_opens(&view, at) == Ok(true))
}
