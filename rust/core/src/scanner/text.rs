//! The scanner between calls: releases text, and acts on whatever opens in it.

use memchr::memmem;

use super::candidate::{Candidate, Surroundings};
use super::mention::{is_in_sentence, is_telling, opens_block, reads_on, span_closes};
use super::openers::{self, first_of};
use super::prose::Prose;
use super::referee::Seen;
use super::{End, Mode, Scanner};
use crate::event::{Event, NoticeKind};
use crate::formats::{Block, Channel, Effect, Format, Marker, PREOPENED_THOUGHT};
use crate::input::{More, Wait};
use crate::pattern::{Match, View};

enum Opening {
    Call(&'static Format, Match),
    /// These give the marker's length.
    Marker(&'static Marker, usize),
    BlockEnd(usize),
    /// The reply stops in the middle of a call's opener.
    Unfinished,
}

impl Scanner {
    #[inline]
    pub(super) fn text(&mut self, view: &View<'_>) -> Wait<usize> {
        let bytes = view.input.bytes;
        if bytes.is_empty() {
            return Err(More);
        }
        let mut pos = self.prose.next_opening(bytes, 0);
        while pos < bytes.len() {
            match self.opening(&view.from(pos), self.offset + pos) {
                Ok(None) => self.prose.pass(bytes[pos]),
                // The text before it goes out first.
                _ if pos > 0 => break,
                Ok(Some(opening)) => return Ok(self.act(opening, view)),
                Err(More) => return Err(More),
            }
            pos = self.prose.next_opening(bytes, pos + 1);
        }
        view.charge(pos);
        self.release(&bytes[..pos]);
        Ok(pos)
    }

    fn channel(&self) -> Channel {
        self.block.map_or(Channel::Content, |block| block.channel)
    }

    #[inline]
    pub(super) fn release(&mut self, text: &[u8]) {
        match self.channel() {
            Channel::Content | Channel::Answer => self.output.text(text),
            Channel::Reasoning => self.output.thought(text),
            Channel::Undeliverable => self.hide(text),
        }
    }

    /// Releases text that `prose` has not passed over yet, and gives its length.
    pub(super) fn release_unread(&mut self, text: &[u8]) -> usize {
        self.prose.pass_all(text);
        self.release(text);
        text.len()
    }

    /// What opens at the start of `view`, which is at `offset` in the reply.
    fn opening(&mut self, view: &View<'_>, offset: usize) -> Wait<Option<Opening>> {
        if self.end == End::NotYet {
            return self.find_opening(view, offset);
        }
        if let Ok(found) = self.find_opening(&view.with_end(false), offset) {
            return Ok(found);
        }
        let found = self.find_opening(&view.with_end(true), offset)?;
        let is_begun = |format: &Format| format.marked && view.stops_inside(format.open);
        let unfinished = found.is_none()
            && self.block.is_none()
            && self.looks_for_calls(view, offset)
            && (self.end == End::Cut || !self.prose.is_mid_sentence())
            && openers::formats(view.input.bytes).any(is_begun);
        Ok(if unfinished { Some(Opening::Unfinished) } else { found })
    }

    fn looks_for_calls(&self, view: &View<'_>, offset: usize) -> bool {
        offset >= self.quiet_until.max(self.thought_quiet_until)
            && !self.prose.is_quoted()
            && !self.prose.is_cited()
            && (self.block.is_none() || self.channel() == Channel::Reasoning)
            && !view.toolset().is_empty()
    }

    fn find_opening(&mut self, view: &View<'_>, offset: usize) -> Wait<Option<Opening>> {
        if let Some(block) = self.block {
            // A thought may leave a fence or a backtick open, and must still end.
            let quoted = self.prose.begins_span()
                || block.channel == Channel::Answer && self.prose.in_fence();
            if !quoted && let Some(closer) = view.find(block.close, 0)? {
                return Ok(Some(Opening::BlockEnd(closer.end)));
            }
        }
        if self.prose.is_in_doubtful_span() && is_telling(view)? {
            let is_code = span_closes(view, self.end == End::Cut)?;
            self.prose.settle_span(is_code);
        }
        if self.prose.is_quoted() {
            return Ok(None);
        }
        let bytes = view.input.bytes;
        let formats = openers::formats(bytes).filter(|format| self.prose.suits(&format.place));
        let call = first_of(formats, view, 0);
        // Asked last, because it compiles the toolset.
        let counts = !matches!(call, Ok(None)) && self.looks_for_calls(view, offset);
        let call = if counts { call? } else { None };
        // `<think>` is a marker even where a tool has that name.
        let is_marked = call.as_ref().is_some_and(|(format, _)| format.marked);
        for marker in openers::markers(bytes).take_while(|_| !is_marked) {
            if self.could_act(&marker.effect)
                && let Some(found) = view.find(marker.open, 0)?
                && self.is_meant(&marker.effect, view, found.end)?
            {
                return Ok(Some(Opening::Marker(marker, found.end)));
            }
        }
        Ok(call.map(|(format, opener)| Opening::Call(format, opener)))
    }

    fn could_act(&self, effect: &Effect) -> bool {
        if let Some(current) = self.block {
            // Some models open a thought that their template has already opened.
            return std::ptr::eq(current, &PREOPENED_THOUGHT)
                && self.prose.follows_markup()
                && matches!(effect, Effect::Opens(block) if block.channel == Channel::Reasoning);
        }
        match *effect {
            Effect::Opens(_) | Effect::Nothing => true,
            Effect::ClosesThought => !self.has_thought,
            Effect::ClosesNothing => self.prose.begins_line() || self.prose.follows_tag(),
            Effect::ClosesCall | Effect::EndsCall => {
                self.output.has_called && self.prose.follows_markup()
            }
            Effect::InventsResult { own_line } => {
                self.output.has_called && (!own_line || self.prose.begins_line())
            }
        }
    }

    fn is_meant(&mut self, effect: &Effect, view: &View<'_>, end: usize) -> Wait<bool> {
        let block = match effect {
            Effect::Opens(block) => block,
            Effect::ClosesNothing => return Ok(!view.toolset().is_empty() && !reads_on(view, end)?),
            _ => return Ok(!is_in_sentence(&self.prose, view, end)?),
        };
        let opens = opens_block(&self.prose, view, end)?;
        self.has_thought |= block.channel == Channel::Reasoning;
        Ok(opens)
    }

    /// Gives the length of text that it has dealt with.
    fn act(&mut self, opening: Opening, view: &View<'_>) -> usize {
        match opening {
            Opening::Call(format, opener) => {
                let surroundings = Surroundings {
                    mid_sentence: self.prose.is_mid_sentence(),
                    in_thought: self.block.is_some(),
                    thought_close: self.block.map_or(&[], |block| block.close),
                    impatient: self.impatient,
                };
                self.candidates += 1;
                self.mode = Mode::Candidate(Candidate::new(format, opener, surroundings));
                0
            }
            Opening::Marker(marker, length) => self.marker(marker, view.text(0..length)),
            Opening::BlockEnd(length) => {
                self.close_block();
                length
            }
            Opening::Unfinished => {
                self.output.unfinished(view.input.bytes, self.end == End::Cut);
                view.input.bytes.len()
            }
        }
    }

    fn marker(&mut self, marker: &'static Marker, text: &[u8]) -> usize {
        match &marker.effect {
            Effect::ClosesThought => {
                self.lone_think_closer(text);
                self.release(text);
                self.prose = Prose::default();
                return text.len();
            }
            Effect::ClosesNothing => {
                let message = "a call's closing marker follows no call that can be read";
                self.output.notice(NoticeKind::Rejected, message, text);
                return self.release_unread(text);
            }
            Effect::Opens(block) => {
                self.open_block(block);
                if block.channel == Channel::Undeliverable {
                    self.hide(text);
                }
            }
            Effect::ClosesCall => {
                self.output.notice(
                    NoticeKind::Repaired,
                    "supplied a call's missing opening marker",
                    text,
                );
            }
            Effect::InventsResult { .. } => {
                self.hide(text);
                self.mode = Mode::Discard;
                self.output.events.push(Event::TurnEnd);
            }
            Effect::Nothing | Effect::EndsCall => {}
        }
        self.output.content.markup();
        self.prose = Prose::default();
        text.len()
    }

    pub(super) fn lone_think_closer(&mut self, closer: &[u8]) {
        (self.has_thought, self.has_lone_think_closer) = (true, true);
        let message = "a thinking block was closed that had not been opened, so the reasoning \
                       before it was taken for content; set starts_in_reasoning=True";
        self.output.notice(NoticeKind::LateReasoning, message, closer);
    }

    pub(super) fn open_block(&mut self, block: &'static Block) {
        self.block = Some(block);
        self.output.content.markup();
        match block.channel {
            Channel::Reasoning => {
                self.has_thought = true;
                self.output.reasoning.new_block();
                self.output.see(Seen::Reasoning);
            }
            Channel::Answer => self.output.see(Seen::AnswerStart),
            Channel::Content | Channel::Undeliverable => {}
        }
    }

    pub(super) fn close_block(&mut self) {
        match self.channel() {
            Channel::Reasoning => self.output.reasoning.markup(),
            Channel::Answer => self.output.see(Seen::AnswerEnd),
            Channel::Content => {}
            Channel::Undeliverable => {
                let message = "dropped a message to a tool that has no JSON arguments";
                self.report_hidden(NoticeKind::Rejected, message);
            }
        }
        self.output.content.markup();
        (self.block, self.prose, self.thought_quiet_until) = (None, Prose::default(), 0);
    }

    /// Deals with whatever is still open when the reply ends.
    pub(super) fn end_text(&mut self) {
        if matches!(self.mode, Mode::Discard) {
            // The call and its result may both have been a draft, in a thought that ends later.
            let first = |marker: &str| memmem::find(&self.hidden, marker.as_bytes());
            let is_lone = |closer| first("<think>").is_none_or(|opener| closer < opener);
            self.has_lone_think_closer |=
                !self.has_thought && first("</think>").is_some_and(is_lone);
            let message = "dropped a tool result that the model invented, and all after it";
            self.report_hidden(NoticeKind::Discarded, message);
        }
        match self.channel() {
            Channel::Undeliverable => self.close_block(),
            Channel::Answer if self.end == End::Normal => {
                self.output.notice(
                    NoticeKind::Repaired,
                    "supplied the missing </final_answer>",
                    b"",
                );
            }
            _ => {}
        }
    }
}
