//! Finds where a value between tags ends.
//!
//! A value may hold any tag, so each is judged by what follows it: a closer ends the value only if
//! another parameter or the call's end comes next, and a whole call quoted inside is data. Where
//! the markup is damaged, the best end so far is kept as a fallback, for use if no true end comes.
//! Once the end is known, [`edges`] checks it and [`text`] gives what lies before it.

mod edges;
mod text;

use std::ops::Range;

use super::call::OpenCall;
use super::raw;
use crate::formats::index::{find_marker, marked_opens};
use crate::formats::{CDATA_CLOSE, CDATA_OPEN, Effect, Start, Tags};
use crate::input::{Wait, is_blank, trim_end, trim_start};
use crate::pattern::Step::{Is, SameKey};
use crate::pattern::{Captures, Match, Pattern, View};

/// An element that has the value's own name and attributes, and so the value's own closer.
const NAMESAKE: Pattern = &[Is("<"), SameKey, Is(" ")];

pub struct OpenValue {
    pub tags: &'static Tags,
    pub opener: Captures,
    pub start: usize,
    pub pos: usize,
    /// Where the value ends if no better end comes.
    fallback: Option<End>,
    /// The fallback is a closer that the call's own closer follows.
    has_passed_call_end: bool,
    /// The value holds a call's opener, so the parameters in it are that call's.
    quotes_call: bool,
    /// How many parameters are open inside the value that must be closed before it can end.
    nested: usize,
    /// How many are open that may only be text, and the key of the last.
    unclosed: usize,
    unclosed_key: Option<Range<usize>>,
    /// How many elements are open that have a parameter's tag and no key, as `<parameter>` has.
    keyless: usize,
    /// The end of the last closer that closed something inside the value.
    data_until: usize,
    /// The last unbroken run of the value's own closers that closed nothing.
    closer_run: Option<Range<usize>>,
    /// The first of those closers that stands where markup would.
    stray_closer: Option<usize>,
    /// The first awaited key whose tag came after one of them.
    swallowed: Option<Range<usize>>,
    /// What looked like a damaged closer was an element's, so the value is not searched again.
    has_lookalike_element: bool,
    /// It holds something that may begin a tag. Most values do not, and so end in no closer.
    has_tag: bool,
    in_cdata: bool,
    /// Nothing but CDATA sections has been read, up to here.
    cdata_until: Option<usize>,
}

/// Where a value ends, and where reading goes on.
#[derive(Clone, Copy)]
pub struct End {
    pub value: usize,
    pub next: usize,
    has_closer: bool,
    /// No tag before this offset is a damaged closer.
    data_until: usize,
}

impl End {
    pub fn closed(value: usize, next: usize) -> Self {
        Self { value, next, has_closer: true, data_until: value }
    }
}

impl OpenValue {
    pub fn new(tags: &'static Tags, opener: Match) -> Self {
        Self {
            tags,
            opener: opener.captures,
            start: opener.end,
            pos: opener.end,
            fallback: None,
            has_passed_call_end: false,
            quotes_call: false,
            nested: 0,
            unclosed: 0,
            unclosed_key: None,
            keyless: 0,
            data_until: opener.end,
            closer_run: None,
            stray_closer: None,
            swallowed: None,
            has_lookalike_element: false,
            has_tag: false,
            in_cdata: false,
            cdata_until: tags.cdata.then_some(opener.end),
        }
    }

    /// `None` if the reply ends first. Sets `has_searched_to_end` if only a fallback was found by then.
    pub fn find_end(
        &mut self,
        call: &OpenCall<'_, '_>,
        has_searched_to_end: &mut bool,
    ) -> Wait<Option<End>> {
        let (view, bytes) = (call.view, call.view.input.bytes);
        let tag_start = self.tags.tag_prefix.bytes().next().unwrap_or(b'<');
        loop {
            let wanted = if self.in_cdata { CDATA_CLOSE.as_bytes()[0] } else { tag_start };
            let Some(offset) = memchr::memchr(wanted, &bytes[self.pos..]) else {
                self.pos = bytes.len();
                let end = view.input.at_end(self.fallback)?;
                *has_searched_to_end |= end.is_some();
                return Ok(end);
            };
            self.pos += offset;
            // In source code, most are comparisons.
            let may_be_tag = bytes.get(self.pos + 1) != Some(&b' ');
            if !self.cdata(view)?
                && may_be_tag
                && let Some(end) = self.tag(call, *has_searched_to_end)?
            {
                return Ok(Some(end));
            }
            (self.pos, self.has_tag) = (self.pos + 1, true);
        }
    }

    /// Whether the byte here belongs to a CDATA section that the value is made of.
    fn cdata(&mut self, view: &View<'_>) -> Wait<bool> {
        if self.in_cdata {
            if view.input.has(self.pos, CDATA_CLOSE.as_bytes())? {
                (self.in_cdata, self.cdata_until) = (false, Some(self.pos + CDATA_CLOSE.len()));
            }
            return Ok(true);
        }
        if let Some(from) = self.cdata_until {
            self.in_cdata = view.input.has(self.pos, CDATA_OPEN.as_bytes())?
                && trim_start(view.text(from..self.pos)).is_empty();
            self.cdata_until = None;
        }
        Ok(self.in_cdata)
    }

    /// Judges the tag here. Nothing is changed until every question about it has its answer.
    fn tag(&mut self, call: &OpenCall<'_, '_>, has_searched_to_end: bool) -> Wait<Option<End>> {
        let (view, here) = (call.view, self.pos);
        let is_sibling = !std::ptr::eq(self.tags, call.tags);
        if let Some(closer) = view.find_with(self.tags.close, here, &self.opener)? {
            self.closer(call, closer.end)
        } else if call.opens_call(self.tags, here)?
            || is_sibling && call.opens_call(call.tags, here)?
        {
            self.quotes_call = true;
            Ok(self.fallback.filter(|_| has_searched_to_end || self.has_passed_call_end))
        } else if let Some(start) = view.find_with(self.tags.start, here, &self.opener)? {
            self.parameter_tag(call, start.end, has_searched_to_end)
        } else if call.context.has_closer(view, here)? {
            self.call_closer(call)
        } else if self.tags.key_is_tag() {
            self.element(call)
        } else {
            Ok(None)
        }
    }

    /// The value's own closing tag is here, up to `after`.
    fn closer(&mut self, call: &OpenCall<'_, '_>, after: usize) -> Wait<Option<End>> {
        let (view, here) = (call.view, self.pos);
        if self.nested > 0 {
            (self.nested, self.data_until) = (self.nested - 1, after);
            return Ok(None);
        }
        let end = End::closed(here, view.after_gap(after)?);
        let ends_call = call.context.has_closer(view, end.next)?;
        if ends_call && !self.goes_on(call, end.next)?
            || !ends_call && self.is_next_parameter(call, end.next)?
        {
            return Ok(Some(end));
        }
        if self.unclosed > 0 && !ends_call || self.has_open_element(call) {
            if ends_call {
                self.fallback = self.fallback.filter(|end| end.has_closer).or(Some(end));
            }
            *if self.unclosed > 0 { &mut self.unclosed } else { &mut self.keyless } -= 1;
            self.data_until = after;
            return Ok(None);
        }
        let is_mention = is_mention(view, self.start, here..after)?;
        let may_end_call = ends_call || view.input.has(end.next, b"</")?;
        if ends_call && !self.has_passed_call_end {
            (self.fallback, self.has_passed_call_end) = (Some(end), true);
        } else {
            let earlier = self.fallback.filter(|end| end.has_closer);
            self.fallback = earlier.or(may_end_call.then_some(end));
        }
        let run = self.closer_run.take().filter(|run| view.after_gap(run.end) == Ok(here));
        self.closer_run = Some(run.map_or(here, |run| run.start)..after);
        if !is_mention {
            self.stray_closer.get_or_insert(here);
        }
        Ok(None)
    }

    /// Whether the value has opened an element that its own closer would close, and that cannot be
    /// one of the call's parameters.
    fn has_open_element(&self, call: &OpenCall<'_, '_>) -> bool {
        match self.unclosed_key.clone().filter(|_| self.unclosed > 0) {
            Some(key) => call.listing().is_some() && !call.awaits(call.view.text(key)),
            None => self.keyless > 0,
        }
    }

    /// Whether the value may go on past the call's closer at `pos`, by what follows that closer.
    fn goes_on(&self, call: &OpenCall<'_, '_>, pos: usize) -> Wait<bool> {
        let (view, [own, outer]) = (call.view, call.context.closers);
        let Some(closer) = view.find_with(own, pos, call.context.captures)? else {
            return Ok(false);
        };
        let has_open_element = self.has_open_element(call);
        if outer.is_empty() && !has_open_element {
            return Ok(false);
        }
        let next = view.after_gap(closer.end)?;
        Ok(match view.input.get(next)? {
            None => false,
            Some(b'<') => {
                let is_no_closer =
                    |it: &Effect| !matches!(it, Effect::ClosesCall | Effect::PrecedesCall);
                !(view.find_with(outer, next, call.context.captures)?.is_some()
                    || !has_open_element && marked_opens(view, next)?
                    || find_marker(view, next, |marker| is_no_closer(&marker.effect))?.is_some())
            }
            Some(byte) => outer.is_empty() || byte != b'`' && !Start::allows(outer, byte),
        })
    }

    /// Whether the call's next parameter begins at `pos`, directly after a closer.
    fn is_next_parameter(&self, call: &OpenCall<'_, '_>, pos: usize) -> Wait<bool> {
        // Even a malformed opener counts, and then breaks the call.
        if self.unclosed + self.keyless == 0
            && call.view.find_with(self.tags.start, pos, &self.opener)?.is_some()
        {
            return Ok(true);
        }
        let Some((tags, opener)) = call.parameter(pos)? else { return Ok(false) };
        let is_usual = self.unclosed + self.keyless == 0 && std::ptr::eq(tags, call.tags);
        Ok(is_usual || call.listing().is_none() || call.awaits(call.key(&opener.captures)))
    }

    /// A tag begins here that the value's own closer would close. Its word ends at `word_end`.
    fn parameter_tag(
        &mut self,
        call: &OpenCall<'_, '_>,
        word_end: usize,
        has_searched_to_end: bool,
    ) -> Wait<Option<End>> {
        let (view, here) = (call.view, self.pos);
        let found = call.parameter(here)?.filter(|(tags, _)| !tags.key_is_tag());
        let is_mention = match &found {
            Some((_, opener)) => is_mention(view, self.start, here..opener.end)?,
            None => false,
        };
        let damaged = match found {
            None => here..view.input.run(here, raw::MAX_TAG, |byte| !b">\n".contains(&byte))?,
            Some(_) => here..here,
        };
        let is_keyless = found.is_none()
            && view.input.get(damaged.end)? == Some(b'>')
            && matches!(view.input.bytes[word_end - 1..], [b'a'..=b'z', b'>' | b' ', ..])
            && view.input.bytes[damaged.end - 1] != b'/'
            && !self::is_mention(view, self.start, here..damaged.end + 1)?;
        if self.has_passed_call_end || has_searched_to_end && self.fallback.is_some() {
            return Ok(self.fallback);
        }
        self.keyless += usize::from(is_keyless);
        let could_be_next = found.as_ref().is_none_or(|(_, opener)| {
            call.listing().is_none() || call.awaits(call.key(&opener.captures))
        });
        if could_be_next && !self.quotes_call && self.ends_in_damaged_closer(call) {
            if found.is_some() {
                return Ok(Some(self.end_without_closer()));
            }
            self.fallback.get_or_insert(self.end_without_closer());
        }
        if !self.quotes_call && self.swallowed.is_none() {
            self.swallowed = call.awaited_key_in_tags(damaged);
        }
        let Some((tags, opener)) = found.filter(|(_, opener)| !opener.captures.is_self_closing)
        else {
            return Ok(None);
        };
        let key = call.key(&opener.captures);
        if self.closer_run.is_some() && self.swallowed.is_none() && call.awaits(key) {
            self.swallowed = Some(opener.captures.key.clone());
        }
        if is_mention {
            // It opens nothing, and does not show that this value has ended.
        } else if self.quotes_call {
            self.nested += 1;
        } else if std::ptr::eq(tags, call.tags) && self.could_follow(call, key) {
            return Ok(Some(self.end_without_closer()));
        } else {
            (self.unclosed, self.unclosed_key) = (self.unclosed + 1, Some(opener.captures.key));
        }
        Ok(None)
    }

    /// Some tag begins here, in a value whose own tag is its key.
    fn element(&mut self, call: &OpenCall<'_, '_>) -> Wait<Option<End>> {
        let (view, here) = (call.view, self.pos);
        let Some(opener) = view.find(self.tags.open, here)? else {
            if self.tags.tag_prefix.is_empty()
                && let Some(start) = view.find_with(NAMESAKE, here, &self.opener)?
            {
                let end = view.input.run(start.end, 1024, |byte| !matches!(byte, b'<' | b'>'))?;
                let has_contents =
                    view.input.get(end)? == Some(b'>') && view.input.bytes[end - 1] != b'/';
                self.nested += usize::from(has_contents);
            }
            return Ok(None);
        };
        let key = call.key(&opener.captures);
        if opener.captures.is_self_closing {
            // It opens nothing, and does not show that this value has ended.
        } else if key == call.key(&self.opener) {
            self.nested += 1;
        } else if self.fallback.is_none()
            && (self.could_follow(call, key)
                || call.awaits(key) && self.ends_in_damaged_closer(call))
        {
            self.fallback = Some(self.end_without_closer());
        }
        Ok(None)
    }

    /// The closer of the call or of its wrapper is here, with no closer of the value's before it.
    fn call_closer(&mut self, call: &OpenCall<'_, '_>) -> Wait<Option<End>> {
        let (view, here) = (call.view, self.pos);
        let mut after = here;
        for closer in call.context.closers {
            let found = view.find_with(closer, here, call.context.captures)?;
            after = after.max(found.map_or(here, |found| found.end));
        }
        let next = view.input.get(view.input.run(after, 64, is_blank)?)?;
        let lacks_closer = !self.quotes_call
            && self.closer_run.is_none()
            && matches!(next, None | Some(b'\n' | b'<'));
        if self.fallback.is_none() && (lacks_closer || self.ends_in_damaged_closer(call)) {
            self.fallback = Some(self.end_without_closer());
        }
        Ok(None)
    }

    fn end_without_closer(&self) -> End {
        End { value: self.pos, next: self.pos, has_closer: false, data_until: self.data_until }
    }

    /// Whether the tag here is the next parameter, after a value that lacks its closer.
    fn could_follow(&self, call: &OpenCall<'_, '_>, key: &[u8]) -> bool {
        let so_far = call.view.text(self.start..self.pos);
        let begins_line = raw::ends_in_line_break(so_far);
        let is_plausible = match call.listing() {
            Some(schema) => schema.declares(key) && (begins_line || !so_far.starts_with(b"\n")),
            None => begins_line && !self.tags.key_is_tag(),
        };
        is_plausible
            && !self.quotes_call
            && self.closer_run.is_none()
            && key != call.key(&self.opener)
            && !call.was_given(key)
    }

    fn ends_in_damaged_closer(&mut self, call: &OpenCall<'_, '_>) -> bool {
        if self.nested + self.unclosed > 0 || self.has_lookalike_element {
            return false;
        }
        let Some(tag) = self.trailing_tag(call, self.end_without_closer()) else { return false };
        // The value's own closer was judged when it was met.
        if self.closer_run.as_ref().is_some_and(|run| run.end >= tag.end) {
            return false;
        }
        self.has_lookalike_element = self.closes_an_element(call, tag);
        !self.has_lookalike_element
    }

    /// The tag that the text before `end` ends in, if it resembles a value's closer.
    fn trailing_tag(&self, call: &OpenCall<'_, '_>, end: End) -> Option<Range<usize>> {
        let from = self.has_tag.then(|| end.data_until.min(end.value))?;
        let text = trim_end(call.view.text(from..end.value));
        let start = raw::closer_lookalike(text, call.key(&self.opener))?;
        self.tags.tag_prefix.is_empty().then_some(from + start..from + text.len())
    }

    fn closes_an_element(&self, call: &OpenCall<'_, '_>, tag: Range<usize>) -> bool {
        call.view.charge(tag.start - self.start);
        raw::closes_an_element(call.view.text(self.start..tag.start), call.view.text(tag))
    }
}

/// Whether the tag at `span` is quoted, or is a word of a sentence, in a value from `start`.
fn is_mention(view: &View<'_>, start: usize, span: Range<usize>) -> Wait<bool> {
    let (before, next) = (view.text(start..span.start), view.input.get(span.end)?.unwrap_or(b'\n'));
    Ok(match before.last() {
        Some(&quote @ (b'"' | b'\'' | b'`')) => next == quote || next == b'\\',
        Some(b' ' | b'(') => !raw::ends_in_line_break(before) && b" \n.,;:)".contains(&next),
        _ => false,
    })
}
