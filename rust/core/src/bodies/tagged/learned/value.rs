//! Finds where a raw value of a learned format ends.
//!
//! As between built-in tags, a closer ends the value only if another argument or the call's end
//! comes next, and a whole call or argument that is quoted inside is data.

use std::ops::Range;

use memchr::memmem;

use crate::bodies::tagged::call::OpenCall;
use crate::formats::{Arguments, CDATA_CLOSE, CDATA_OPEN, Slot, Syntax};
use crate::input::{Wait, is_blank, trim_end};
use crate::pattern::{Captures, Match, Step};
use crate::tools::{MAX_NAME, is_name_byte};

/// What ends a value.
pub struct End {
    /// Where reading goes on.
    pub next: usize,
    pub is_last: bool,
}

/// The markup at `pos` that ends the value which `opener` began.
pub fn end_at(call: &OpenCall<'_, '_>, pos: usize, opener: &Captures) -> Wait<Option<End>> {
    let view = call.view;
    if let Some(found) = view.find_with(&[Step::Learned(Slot::LastValueEnd)], pos, opener)? {
        return Ok(Some(End { next: found.end, is_last: true }));
    }
    let found = view.find_with(&[Step::Learned(Slot::ValueEnd)], pos, opener)?;
    Ok(found.map(|found| End { next: found.end, is_last: false }))
}

#[derive(Default)]
pub struct RawText {
    pub start: usize,
    pub pos: usize,
    /// How many calls, and how many arguments outside those, have opened in it and not closed.
    open_calls: usize,
    open_arguments: usize,
    /// What the opener of the outermost of those calls said.
    quoted_call: Captures,
    /// The first and the last of its own closers that closed nothing.
    stray_closers: Option<(usize, Range<usize>)>,
    /// The keys that the call awaits and that have an opener in it, as if a closer had been lost.
    pub swallowed: Vec<Range<usize>>,
    in_cdata: bool,
    /// Nothing but CDATA sections has been read.
    is_all_cdata: bool,
}

impl RawText {
    pub fn new(start: usize, arguments: &Arguments) -> Self {
        let is_all_cdata = arguments.syntax == Syntax::Cdata;
        Self { start, pos: start, is_all_cdata, ..Self::default() }
    }

    /// Moves to the value's end. `None` if the reply ends first.
    pub fn find_end(
        &mut self,
        call: &OpenCall<'_, '_>,
        arguments: &Arguments,
        opener: &Captures,
    ) -> Wait<Option<End>> {
        let input = call.view.input;
        while self.is_all_cdata {
            self.pass_cdata(call)?;
        }
        loop {
            self.pos += arguments.leads.next(&input.bytes[self.pos..]);
            let is_at_end = input.get(self.pos)?.is_none();
            let end = end_at(call, self.pos, opener)?
                .filter(|end| self.open_calls == 0 && (end.is_last || self.open_arguments == 0));
            if end.is_some() || is_at_end {
                return Ok(end);
            }
            self.pos = self.pass_markup(call, arguments, opener)?.max(self.pos + 1);
        }
    }

    fn pass_cdata(&mut self, call: &OpenCall<'_, '_>) -> Wait<()> {
        let input = call.view.input;
        if !self.in_cdata {
            let next = call.view.after_gap(self.pos)?;
            self.in_cdata = input.has(next, CDATA_OPEN.as_bytes())?;
            self.is_all_cdata = self.in_cdata;
            self.pos = if self.in_cdata { next + CDATA_OPEN.len() } else { self.pos };
        } else if let Some(at) = memmem::find(&input.bytes[self.pos..], CDATA_CLOSE.as_bytes()) {
            (self.pos, self.in_cdata) = (self.pos + at + CDATA_CLOSE.len(), false);
        } else {
            self.pos = self.pos.max(input.bytes.len().saturating_sub(CDATA_CLOSE.len()));
            (self.pos, self.is_all_cdata) = input.at_end((input.bytes.len(), false))?;
        }
        Ok(())
    }

    /// Takes note of any markup here, which does not end the value, and gives the end of it.
    fn pass_markup(
        &mut self,
        call: &OpenCall<'_, '_>,
        arguments: &Arguments,
        own: &Captures,
    ) -> Wait<usize> {
        let (view, here) = (call.view, self.pos);
        if let Some(opener) = view.find(&[Step::Learned(Slot::QuotedOpener)], here)? {
            if self.open_calls == 0 {
                self.quoted_call = opener.captures.clone();
            }
            let is_namesake =
                view.text(opener.captures.name) == view.text(self.quoted_call.name.clone());
            self.open_calls += usize::from(is_namesake || !arguments.call_closer_has_name);
        } else if self.open_calls > 0 {
            let closer =
                view.find_with(&[Step::Learned(Slot::QuotedCloser)], here, &self.quoted_call)?;
            self.open_calls -= usize::from(closer.is_some());
        } else if let Some(closer) =
            view.find_with(&[Step::Learned(Slot::ArgumentCloser)], here, own)?
        {
            match (self.open_arguments, &mut self.stray_closers) {
                (1.., _) => self.open_arguments -= 1,
                (0, Some((_, last))) => *last = here..closer.end,
                (0, None) => self.stray_closers = Some((here, here..closer.end)),
            }
            return Ok(closer.end);
        } else if let Some(Match { end, captures }) = self.opener_here(call, arguments, own)? {
            let (key, own_key) = (call.key(&captures), call.key(own));
            self.open_arguments += usize::from(!arguments.closer_has_key || key == own_key);
            if key != own_key {
                self.suspect(call, captures.key);
            }
            return Ok(end);
        }
        Ok(here)
    }

    fn opener_here(
        &self,
        call: &OpenCall<'_, '_>,
        arguments: &Arguments,
        own: &Captures,
    ) -> Wait<Option<Match>> {
        let mut start = self.pos;
        if arguments.opens_with_key {
            let before = call.view.text(self.start.max(start.saturating_sub(MAX_NAME))..start);
            let blanks = before.iter().rev().take_while(|&&byte| is_blank(byte)).count();
            let key = before.iter().rev().skip(blanks).take_while(|&&byte| is_name_byte(byte));
            start -= blanks + key.count();
        }
        call.view.find_with(&[Step::Learned(Slot::ArgumentOpener)], start, own)
    }

    fn suspect(&mut self, call: &OpenCall<'_, '_>, key: Range<usize>) {
        let text = |key: &Range<usize>| call.view.text(key.clone());
        if call.awaits(text(&key)) && self.swallowed.iter().all(|it| text(it) != text(&key)) {
            self.swallowed.push(key);
        }
    }

    /// What keeps the value, which has ended, from being trusted. After a closer that closed
    /// nothing, the next argument may have lost its opener, so a key there is swallowed too.
    pub fn weigh(
        &mut self,
        call: &OpenCall<'_, '_>,
        arguments: &Arguments,
    ) -> Result<(), &'static str> {
        let knows_keys = call.listing().is_some();
        if self.open_arguments > 0 && !knows_keys {
            return Err("a parameter inside another's value");
        }
        let Some((mut at, last)) = self.stray_closers.take() else { return Ok(()) };
        let is_repeat = trim_end(call.view.text(last.end.min(self.pos)..self.pos)).is_empty();
        if arguments.closer_is_tag && (is_repeat || !knows_keys) {
            return Err("a closing tag that may be data");
        }
        for word in call.view.text(at..self.pos).split(|&byte| !is_name_byte(byte)) {
            self.suspect(call, at..at + word.len());
            at += word.len() + 1;
        }
        Ok(())
    }
}
