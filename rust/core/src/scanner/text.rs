//! The scanner between calls: releases text, and finds what opens in it.

use super::candidate::{Candidate, ENCLOSED, Surroundings};
use super::mention::{block_closer, is_in_sentence, is_significant_marker, span_closes};
use super::prose::Prose;
use super::state::{End, Mode, Scanner};
use super::trigger::FEW;
use super::unknown_format::Suspect;
use crate::event::NoticeKind;
use crate::formats::index::{self, first_of, marked_opens};
use crate::formats::{Channel, Effect, FIRST_IN_REPLY, Format, Marker, ResultSign};
use crate::input::{More, Wait};
use crate::pattern::Step::{BeforeByte, Gap, Is, OneOf};
use crate::pattern::{Match, Pattern, View};

enum Opening {
    Call(&'static Format, Match),
    /// These give the length of the marker or opener.
    Marker(&'static Marker, usize),
    BlockEnd(usize),
    /// A call inside a value of one that was not read.
    EnclosedCall(usize),
    /// Call markup in a fence that holds other text, or has another language's label.
    FencedCall,
    /// The reply stops in the middle of a call's opener.
    Unfinished,
}

impl Scanner {
    #[inline]
    pub(super) fn text(&mut self, view: &View<'_>) -> Wait<usize> {
        let bytes = view.input.bytes;
        if bytes.is_empty() {
            return Err(More);
        } else if !self.output.options.reads_calls && self.is_past_reasoning(view)? {
            self.output.text(bytes);
            return Ok(bytes.len());
        } else if self.offset == 0
            && let Some(opening) = self.first_opening(view)?
        {
            return Ok(self.act(opening, view));
        }
        // A delta is mostly a few ordinary bytes, which the general search would be slow to set up for.
        let initial = self.block.and_then(|block| block.closer_initial);
        let is_passed = bytes.len() <= FEW && initial.is_none() && self.pass_if_ordinary(bytes);
        let mut pos = if is_passed { bytes.len() } else { self.next_stop(view, 0, initial) };
        let mut call = None;
        while pos < bytes.len() {
            match self.opening(&view.from(pos), self.offset + pos) {
                Ok(None) => {
                    if self.may_begin_unknown_format(&view.from(pos), self.offset + pos) {
                        self.recent.suspect(pos, Suspect::UnknownFormat);
                    }
                    self.prose.pass(bytes[pos]);
                }
                Ok(Some(opening)) if pos == 0 => return Ok(self.act(opening, view)),
                Err(More) if pos == 0 => return Err(More),
                // The text before it goes out first. That may change what a marker means.
                found => {
                    call = found.ok().flatten().filter(|found| matches!(found, Opening::Call(..)));
                    break;
                }
            }
            pos = self.next_stop(view, pos + 1, initial);
        }
        view.charge(pos);
        self.release(&bytes[..pos]);
        Ok(pos + call.map_or(0, |call| self.act(call, &view.from(pos))))
    }

    /// Moves over `text` if all of it is the plain middle of a line.
    #[inline]
    pub(super) fn pass_if_ordinary(&mut self, text: &[u8]) -> bool {
        let learned = self.output.options.learned.as_ref();
        learned.is_none_or(|learned| learned.unusual_openers.next(text) == text.len())
            && self.prose.pass_if_ordinary(text)
    }

    /// Moves from `pos` to the next byte at which markup could begin, or to the end.
    #[inline]
    fn next_stop(&mut self, view: &View<'_>, mut pos: usize, initial: Option<u8>) -> usize {
        let bytes = view.input.bytes;
        let Some(learned) = view.learned.filter(|it| !it.unusual_openers.is_empty()) else {
            return self.prose.next_stop(bytes, pos, initial);
        };
        loop {
            if !(learned.opens_with_name() && self.prose.begins_line()) {
                let from = pos.max(self.surveyed_until.saturating_sub(self.offset));
                let opener = from + learned.unusual_openers.next(&bytes[from..]);
                self.surveyed_until = self.offset + opener;
                pos = self.prose.next_stop(&bytes[..opener], pos, initial);
                if pos < opener {
                    return pos;
                }
            }
            match bytes.get(pos) {
                Some(&byte) if !self.prose.may_stop_at(byte) => self.prose.pass(byte),
                _ => return pos,
            }
            pos += 1;
        }
    }

    /// Whether the answer has begun, and nothing can show it to be reasoning. JSON is an answer.
    fn is_past_reasoning(&mut self, view: &View<'_>) -> Wait<bool> {
        const JSON: Pattern = &[Gap, OneOf(&[&[Is("{")], &[Is("["), Gap, BeforeByte(b"\"{")]])];
        let has_started = self.output.content.has_started();
        if self.block.is_some() {
            return Ok(false);
        } else if self.offset == 0 && view.with_end(self.end != End::NotYet).has(JSON, 0)? {
            self.start.settle(Some(false));
        }
        Ok(has_started && !self.start.is_open_question)
    }

    /// Whether the start of `view`, where nothing known opens, is a bracket outside code and data.
    /// JSON that opens the reply is data if such an answer was asked for.
    #[inline]
    fn may_begin_unknown_format(&self, view: &View<'_>, offset: usize) -> bool {
        matches!(view.input.bytes[0], b'[' | b'<' | b'{')
            && self.block.is_none()
            && !(self.output.options.answer.is_some() && self.prose.follows_markup())
            && !self.prose.is_in_data()
            && (self.may_hold_call(offset)
                || self.prose.may_be_past_fence() && self.output.options.reads_calls)
    }

    #[inline]
    pub(super) fn release(&mut self, text: &[u8]) {
        if self.block.is_none() {
            self.recent.push(text);
        }
        match self.channel() {
            Channel::Content | Channel::Answer => self.output.text(text),
            Channel::Reasoning => self.output.thought(text),
            Channel::Undeliverable | Channel::Aside => self.hide(text),
        }
    }

    /// Releases text that `prose` has not passed over yet, and gives its length.
    pub(super) fn release_unread(&mut self, text: &[u8]) -> usize {
        self.prose.pass_all(text);
        self.release(text);
        text.len()
    }

    /// The call that the reply begins in the middle of, where the prompt has written its start.
    #[cold]
    fn first_opening(&self, view: &View<'_>) -> Wait<Option<Opening>> {
        if self.block.is_some()
            || !self.output.options.reads_calls
            || self.refused_at == Some(0)
            || self.quiet_until > 0
            || !view.input.bytes[0].is_ascii_alphanumeric()
        {
            return Ok(None);
        }
        let view = view.with_end(self.end != End::NotYet);
        let call = first_of(FIRST_IN_REPLY.iter().copied(), &view, 0)?;
        Ok(call.map(|(format, opener)| Opening::Call(format, opener)))
    }

    /// What opens at the start of `view`, which is at `offset` in the reply.
    fn opening(&mut self, view: &View<'_>, offset: usize) -> Wait<Option<Opening>> {
        if self.end == End::NotYet {
            return self.find_opening(view, offset);
        }
        if let Ok(found) = self.find_opening(&view.with_end(false), offset) {
            return Ok(found);
        }
        let is_begun = |format: &Format| format.is_marked() && view.stops_inside(format.open);
        let is_unfinished = self.block.is_none()
            && self.refused_at != Some(offset)
            && self.looks_for_calls(view, offset)
            && !self.enclosure.is_sure()
            && (self.end == End::Cut || !self.prose.is_mid_sentence())
            && index::formats(view, 0).any(is_begun);
        let found = self.find_opening(&view.with_end(true), offset)?;
        Ok(found.or(is_unfinished.then_some(Opening::Unfinished)))
    }

    fn looks_for_calls(&self, view: &View<'_>, offset: usize) -> bool {
        self.may_hold_call(offset) && !view.toolset().is_empty()
    }

    fn may_hold_call(&self, offset: usize) -> bool {
        self.output.options.reads_calls
            && offset >= self.quiet_until.max(self.thought_quiet_until)
            && !self.prose.is_quoted()
            && !self.prose.is_cited()
            && self.block.is_none_or(|block| block.may_end_in_calls)
    }

    fn find_opening(&mut self, view: &View<'_>, offset: usize) -> Wait<Option<Opening>> {
        if let Some(block) = self.block {
            // A thought may leave a fence or a backtick open, and must still end.
            let quoted = self.prose.begins_span()
                || block.channel == Channel::Answer && self.prose.in_fence();
            if !quoted && let Some(end) = block_closer(block, view, 0)? {
                // If the closer is only mentioned, the calls after it are still drafts.
                if block.channel == Channel::Reasoning && is_in_sentence(&self.prose, view, end)? {
                    self.blocks.outer_enclosure.follows_broken_call = true;
                }
                return Ok(Some(Opening::BlockEnd(end)));
            }
        }
        if self.prose.is_in_doubtful_span() && is_significant_marker(view)? {
            let is_code = span_closes(view, self.end == End::Cut)?;
            self.prose.settle_span(is_code);
        }
        if self.prose.in_fence() && self.block.is_none() {
            self.note_fenced_closer(view, offset)?;
            if self.output.options.reads_calls
                && (self.prose.begins_line() || self.prose.may_be_past_fence())
                && self.refused_at != Some(offset)
                && marked_opens(view, 0)?
            {
                return Ok(Some(Opening::FencedCall));
            }
        }
        if self.prose.is_quoted() && !self.prose.in_fence() {
            return Ok(None);
        }
        if !self.prose.in_fence()
            && self.refused_at != Some(offset)
            && let Some(opening) = self.find_markup(view, offset)?
        {
            return Ok(Some(opening));
        }
        let may_hold_calls = self.output.options.reads_calls
            && self.block.is_none_or(|block| block.may_end_in_calls);
        if may_hold_calls
            && (view.input.bytes[0] == b'<'
                || view.has_learned_lead(0)?
                || self.enclosure.is_sure())
        {
            self.enclosure.pass(&self.prose, view)?;
        }
        Ok(None)
    }

    fn find_markup(&mut self, view: &View<'_>, offset: usize) -> Wait<Option<Opening>> {
        let formats = index::formats(view, 0).suiting(self.prose.place());
        let call = first_of(formats, view, 0);
        // Asked last, because it compiles the toolset.
        let counts = !matches!(call, Ok(None)) && self.looks_for_calls(view, offset);
        let call = if counts { call? } else { None };
        // `<think>` is a marker even where a tool has that name.
        let is_marked = call.as_ref().is_some_and(|(format, _)| format.is_marked());
        for marker in index::markers(view, 0).take_while(|_| !is_marked) {
            let is_plain_tag = match marker.effect {
                Effect::InventsResult(ResultSign::Label) => view.input.bytes[0] == b'<',
                ref effect => matches!(effect, Effect::WrapsAnswer(_)),
            };
            let yields_to_tool = call.is_some() && is_plain_tag;
            if self.could_act(&marker.effect)
                && !yields_to_tool
                && let Some(found) = view.find(marker.open, 0)?
                && self.is_meant(marker, view, found.end, offset)?
            {
                return Ok(Some(Opening::Marker(marker, found.end)));
            }
        }
        let Some((format, opener)) = call else { return Ok(None) };
        if !self.enclosure.is_sure() {
            return Ok(Some(Opening::Call(format, opener)));
        }
        let needs_notice = is_marked && self.block.is_none() && !self.enclosure.has_reported;
        Ok(needs_notice.then_some(Opening::EnclosedCall(opener.end)))
    }

    /// Gives the length of text that it has dealt with.
    fn act(&mut self, opening: Opening, view: &View<'_>) -> usize {
        match opening {
            Opening::Call(format, opener) => {
                let follows_prose = !self.prose.follows_markup();
                let surroundings = Surroundings {
                    begins_line: self.prose.begins_line(),
                    mid_sentence: self.prose.is_mid_sentence(),
                    follows_prose,
                    follows_call: !follows_prose && self.output.has_called,
                    follows_fence: self.prose.follows_fence(),
                    may_be_enclosed: self.enclosure.is_possible() || self.prose.may_be_quoted(),
                    follows_colon: self.prose.follows_colon(),
                    follows_example: self.enclosure.follows_example,
                    follows_doubted_step: self.enclosure.follows_doubted_step,
                    is_indented_as_code: self.recent.is_indented_as_code(),
                    begins_paragraph: self.recent.ends_in_blank_line(),
                    continues_block_quote: self.prose.continues_block_quote(),
                    follows_invention: self.blocks.has_reported_result
                        || self.blocks.has_shown_turns
                        || self.recent.speakers().has_invented_turn(),
                    quotes: self.recent.open_quotes(),
                    thought: self.block,
                    has_searched_to_end: self.has_searched_to_end,
                };
                self.candidates += 1;
                let answer = self.output.options.answer.clone();
                let candidate = Candidate::new(view, format, opener, surroundings, answer);
                self.mode = Mode::Candidate(candidate);
                0
            }
            Opening::Marker(marker, length) => self.marker(marker, view, length),
            Opening::BlockEnd(length) => self.end_block(view, length),
            Opening::EnclosedCall(length) => {
                self.enclosure.has_reported = true;
                self.output.notice(NoticeKind::Rejected, ENCLOSED, view.text(0..length));
                0
            }
            Opening::FencedCall => {
                self.recent.suspect(0, Suspect::Fenced);
                self.refused_at = Some(self.offset);
                0
            }
            Opening::Unfinished => {
                self.output.unfinished(view.input.bytes, self.end == End::Cut);
                view.input.bytes.len()
            }
        }
    }

    /// Begins afresh after markup. A string that was lost track of may still be open.
    pub(super) fn restart_prose(&mut self) {
        self.enclosure.follows_broken_call |= self.prose.has_lost_track();
        self.prose = Prose::default();
        self.recent.interrupt();
    }

    pub(super) fn discard(&mut self, view: &View<'_>) -> Wait<usize> {
        let length = self.find_thought_end_in_discarded(view)?;
        self.hide(view.text(0..length));
        Ok(length)
    }

    /// Keeps `text` for a notice, as far as the limit allows.
    pub(super) fn hide(&mut self, text: &[u8]) {
        // One byte beyond the limit shows whether the cut falls inside a character.
        let room = (self.output.options.max_buffer_bytes + 1).saturating_sub(self.hidden.len());
        self.hidden.extend_from_slice(&text[..text.len().min(room)]);
    }

    pub(super) fn report_hidden(&mut self, kind: NoticeKind, message: &str) {
        let hidden = std::mem::take(&mut self.hidden);
        self.output.notice_within_limit(kind, message, &hidden);
    }
}
