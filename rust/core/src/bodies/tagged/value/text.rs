//! Gives the text of a value between tags, without the markup at its edges, and says what is
//! doubtful about it.

use std::ops::Range;

use super::{End, OpenValue};
use crate::bodies::fault::Fault;
use crate::bodies::tagged::call::OpenCall;
use crate::bodies::tagged::doubts::Doubts;
use crate::bodies::tagged::{padding, raw};
use crate::formats::{Padding, Tags, index};
use crate::input::{trim_end, trim_start};
use crate::pattern::View;
use crate::repair::{Repair, Repairs};

const MOST_EXTRA_CLOSERS: usize = 3;

impl OpenValue {
    /// Takes repeated and damaged closers off the end of the value, and gives its new end.
    fn without_extra_closers(
        &self,
        call: &OpenCall<'_, '_>,
        mut end: End,
    ) -> Result<End, &'static str> {
        let view = call.view;
        for _ in 0..MOST_EXTRA_CLOSERS {
            let visible_end = self.start + trim_end(view.text(self.start..end.value)).len();
            let repeat = self.closer_run.clone().filter(|run| run.end == visible_end);
            // Before a sound closer, a damaged one is data.
            let damaged = || self.trailing_tag(call, end).filter(|_| !end.has_closer);
            let Some(tag) = repeat.or_else(damaged) else { break };
            let is_data = match end.has_closer {
                true => self.is_data_before_closer(call, tag.clone(), end)?,
                false => self.closes_an_element(call, tag.clone()),
            };
            if is_data {
                break;
            }
            end = End::closed(tag.start, end.next);
        }
        Ok(end)
    }

    /// Whether `run`, of the value's own closers, is data and not a repeat of the one at `end`. An
    /// error if it may be either.
    fn is_data_before_closer(
        &self,
        call: &OpenCall<'_, '_>,
        run: Range<usize>,
        end: End,
    ) -> Result<bool, &'static str> {
        const MAY_BE_DATA: &str = "a closing tag that may be data";
        let view = call.view;
        let (before, closers) = (view.text(self.start..run.start), view.text(run));
        let first = closers.split_inclusive(|&byte| byte == b'>').next().unwrap_or_default();
        let begins_line = raw::ends_in_line_break(before);
        // A padded value's true closer begins a line.
        let is_padded = self.may_be_padded(call.tags) && raw::line_break(before).is_some();
        let is_word_of_sentence = is_padded && !begins_line && before.ends_with(b" ");
        let is_better_end =
            is_padded && begins_line && !raw::ends_in_line_break(view.text(self.start..end.value));
        view.charge(before.len());
        match raw::open_elements(before, first) {
            _ if is_word_of_sentence => Ok(true),
            Some(1..) if first == closers && !is_better_end => Ok(true),
            // A value that holds such elements may be a fragment of a document.
            Some(_) => Err(MAY_BE_DATA),
            None if trim_start(before).is_empty() => Err(MAY_BE_DATA),
            None if !begins_line && (is_padded || before.ends_with(b" ")) => Err(MAY_BE_DATA),
            None => Ok(false),
        }
    }

    /// The offset up to which the text so far belongs to the value, wherever that turns out to end.
    pub fn settled_end(&self, view: &View<'_>) -> usize {
        // This is asked for each delta, so it does not search to the start of very long whitespace.
        const LONGEST_SPACE: usize = 1024;
        let visible_end = |end: usize| {
            let from = self.start.max(end.saturating_sub(LONGEST_SPACE));
            match trim_end(view.text(from..end)) {
                [] => self.start,
                visible => from + visible.len(),
            }
        };
        let mut end = visible_end(self.fallback.map_or(self.pos, |end| end.value));
        for _ in 0..MOST_EXTRA_CLOSERS {
            let repeat = self.closer_run.as_ref().filter(|run| run.start < end && end <= run.end);
            let tag = || Some(self.start + raw::last_tag(view.text(self.start..end))?);
            let Some(start) = repeat.map(|run| run.start).or_else(tag) else { break };
            end = visible_end(start);
        }
        end
    }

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
        let is_unbalanced = !end.has_closer || self.unclosed > 0;
        if is_unbalanced && self.repeats_its_opener(call, written) {
            return Err("an opening tag that is doubled");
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
        let unclosed =
            self.unclosed_key.clone().filter(|key| self.unclosed > 0 && key.end < end.value);
        doubts.is_unbalanced |= !end.has_closer || self.opener.is_slip || unclosed.is_some();
        let swallowed = self.swallowed.clone().filter(|key| key.end < end.value).or(unclosed);
        let is_awaited = |key: &Range<usize>| call.awaits(call.view.text(key.clone()));
        doubts.swallowed = doubts.swallowed.take().filter(is_awaited).or(swallowed);

        // Where the key is the tag, no other parameter has this closer.
        let stray = self.stray_closer.filter(|&at| at < end.value && !self.tags.key_is_tag());
        let closes_last_element = |at: usize| {
            let run = self.closer_run.clone().filter(|run| run.start == at && run.end == end.value);
            run.is_some_and(|run| self.closes_an_element(call, run))
        };
        let stray = stray.filter(|&at| !closes_last_element(at));
        let repeat = (found.has_closer && end.value < found.value).then_some(end.value);
        if let Some(at) = stray {
            doubts.stray_closer.get_or_insert_with(|| fault(at));
        }
        if let Some(at) = stray.or(repeat) {
            doubts.surplus_closer.get_or_insert_with(|| fault(at));
        }
    }

    fn repeats_its_opener(&self, call: &OpenCall<'_, '_>, written: &[u8]) -> bool {
        let start = self.start + written.len() - trim_start(written).len();
        let view = call.view.over(call.view.text(0..self.start + written.len()));
        let opener = view.find_with(self.tags.open, start, &self.opener).ok().flatten();
        opener.is_some_and(|opener| call.key(&opener.captures) == call.key(&self.opener))
    }
}

/// Whether a call of any marked format opens in `text`. Its closer may be the one that was seen.
fn holds_a_call(view: &View<'_>, text: &[u8]) -> bool {
    let view = view.over(text);
    memchr::memchr2_iter(b'<', b'[', text).any(|at| index::marked_opens(&view, at) == Ok(true))
}
