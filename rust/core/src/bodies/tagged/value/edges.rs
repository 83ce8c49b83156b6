//! Tells the markup at a value's edges from data that looks like it, once the end has been found.

use std::ops::Range;

use super::{End, OpenValue};
use crate::bodies::tagged::call::OpenCall;
use crate::bodies::tagged::raw;
use crate::input::{trim_end, trim_start};
use crate::pattern::View;

const MOST_EXTRA_CLOSERS: usize = 3;
const MAY_BE_DATA: &str = "a closing tag that may be data";

impl OpenValue {
    /// Takes repeated and damaged closers off the end of the value, and gives its new end.
    pub(super) fn without_extra_closers(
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
        let view = call.view;
        let (before, closers) = (view.text(self.start..run.start), view.text(run));
        let (first, is_padded) = (raw::first_tag(closers), self.is_padded(call, before));
        let begins_line = raw::ends_in_line_break(before);
        let is_word_of_sentence = is_padded && !begins_line && before.ends_with(b" ");
        let last_indent = raw::indent_at_end(view.text(self.start..end.value));
        let is_better_end = is_padded && begins_line && last_indent.is_none();
        // A single blank may be a slip.
        let is_indented_as_data = is_padded
            && first == closers
            && last_indent == Some(0)
            && raw::indent_at_end(before).is_some_and(|indent| indent > 1);
        view.charge(before.len());
        match raw::open_elements(before, first) {
            _ if is_word_of_sentence || is_indented_as_data => Ok(true),
            Some(1..) if first == closers && !is_better_end => Ok(true),
            // A value that holds such elements, or ends in any, may be a fragment of a document.
            Some(_) => Err(MAY_BE_DATA),
            None if raw::ends_in_element(before) => Err(MAY_BE_DATA),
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

    /// Says what is wrong, if a tag that was taken for the value's own may be data, or the reverse.
    pub(super) fn check_edges(
        &self,
        call: &OpenCall<'_, '_>,
        end: End,
    ) -> Result<(), &'static str> {
        let (before, written) = call.view.text(0..end.value).split_at(self.start);
        let is_unbalanced = !end.has_closer || self.unclosed + self.keyless > 0;
        if self.may_be_inner_closer(call, end) {
            Err(MAY_BE_DATA)
        } else if is_unbalanced && self.repeats_its_opener(call, written)
            || self.has_tag && raw::reopens_last_tag(before, written)
        {
            Err("an opening tag that is doubled")
        } else if self.may_hold_next_parameter(call, end) {
            Err("a parameter inside another's value")
        } else {
            Ok(())
        }
    }

    /// Whether the closer at `end` may be an inner element's, with the value's own missing or
    /// damaged. That is so if such an element is open, and something is amiss with this closer.
    fn may_be_inner_closer(&self, call: &OpenCall<'_, '_>, end: End) -> bool {
        let view = call.view;
        let (written, closer) = (view.text(self.start..end.value), view.text(end.value..end.next));
        let is_misplaced = || self.is_padded(call, written) && !raw::ends_in_line_break(written);
        let precedes_damage = || {
            view.input.has(end.next, b"</") == Ok(true)
                && call.context.has_closer(view, end.next) == Ok(false)
        };
        self.has_tag
            && (is_misplaced() || precedes_damage())
            && raw::closes_an_element(written, raw::first_tag(closer))
    }

    /// Whether a parameter of the value's own dialect opens in it and never closes, and stands as
    /// the next would. Whatever its key, the closer before it may have been lost or damaged.
    fn may_hold_next_parameter(&self, call: &OpenCall<'_, '_>, end: End) -> bool {
        let view = call.view;
        let Some(key) = self.unclosed_key_before(end) else { return false };
        let tag_start = |key: usize| memchr::memrchr(b'<', view.text(0..key)).unwrap_or(key);
        let (own, inner) = (tag_start(self.opener.key.start), tag_start(key.start));
        let indent = |tag: usize| raw::indent_at_end(view.text(0..tag));
        let follows_closer = || {
            raw::closer_lookalike(trim_end(view.text(0..inner)), call.key(&self.opener)).is_some()
        };
        matches!(view.find_with(self.tags.open, inner, &self.opener), Ok(Some(_)))
            && (indent(own).is_none() || indent(own) == indent(inner) || follows_closer())
    }

    pub(super) fn unclosed_key_before(&self, end: End) -> Option<Range<usize>> {
        self.unclosed_key.clone().filter(|key| self.unclosed > 0 && key.end < end.value)
    }

    /// Whether `written`, the start of this value, is padded. Its closer should then begin a line.
    fn is_padded(&self, call: &OpenCall<'_, '_>, written: &[u8]) -> bool {
        self.may_be_padded(call.tags) && raw::line_break(written).is_some()
    }

    fn repeats_its_opener(&self, call: &OpenCall<'_, '_>, written: &[u8]) -> bool {
        let start = self.start + written.len() - trim_start(written).len();
        let view = call.view.over(call.view.text(0..self.start + written.len()));
        let opener = view.find_with(self.tags.open, start, &self.opener).ok().flatten();
        opener.is_some_and(|opener| call.key(&opener.captures) == call.key(&self.opener))
    }
}
