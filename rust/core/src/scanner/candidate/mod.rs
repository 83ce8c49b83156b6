//! The one piece of markup that is being read: a stack of formats, and the calls found in them.
//!
//! Offsets count from the first byte that is still held. Calls in marked wrappers are handed over
//! one by one; anything unmarked is held until its line has ended, since it may yet be a quotation.

mod failure;

pub use failure::Overflow;

use super::findings::{Findings, Item};
use super::openers::{self, first_of, marked_opens};
use super::wreck::Wreck;
use crate::bodies::{BodyReader, Outcome, Setting, Verdict};
use crate::formats::{Body, Effect, Format, MissingClose, Place};
use crate::input::{Wait, is_blank, is_space};
use crate::pattern::Step::{Gap, Is, OneOf};
use crate::pattern::{Captures, Match, Pattern, View};
use crate::repair::Repair;

/// Wrappers may hold one another, but no model goes deeper than this.
const MAX_FRAMES: usize = 6;

/// More members after an object's end show that it was closed too soon.
const SPILL: Pattern = &[Gap, OneOf(&[&[Is("}")], &[Is(","), Gap, Is("\"")]])];

pub enum Progress {
    /// This much text is decided, and the markup goes on.
    Part(usize),
    /// This much text is decided, and the markup is over.
    Whole(usize),
    /// It was text after all. Nothing in the first `plain` bytes is markup.
    Refused { plain: usize },
}

/// A step either ends a stretch of reading or leads to the next step.
type Stepped = Wait<Option<Progress>>;

/// Where the opener stood.
#[derive(Clone, Copy)]
pub struct Surroundings {
    pub mid_sentence: bool,
    /// Calls count only if nothing else follows them in the reply.
    pub in_thought: bool,
    /// What would close that thought.
    pub thought_close: Pattern,
    /// See [`BodyReader::read_to_end_in_vain`].
    pub impatient: bool,
}

struct Frame {
    format: &'static Format,
    start: usize,
    captures: Captures,
    has_items: bool,
    /// Its opener has been handed over, so `start` is not where it began.
    is_continued: bool,
}

enum State {
    /// In the top frame, before a nested format or the closer.
    Between,
    Body(BodyReader),
    /// Every frame is closed; what follows decides whether the calls count.
    Closed,
    Wreck(Wreck),
}

pub struct Candidate {
    outermost: &'static Format,
    opener_end: usize,
    pub surroundings: Surroundings,
    frames: Vec<Frame>,
    state: State,
    pos: usize,
    /// The end of the last call or closer, and what has come since.
    markup_end: usize,
    new_line: bool,
    comma: bool,
    pub findings: Findings,
}

impl Candidate {
    pub fn new(format: &'static Format, opener: Match, surroundings: Surroundings) -> Self {
        let mut candidate = Self {
            outermost: format,
            opener_end: opener.end,
            surroundings,
            frames: Vec::new(),
            state: State::Between,
            pos: 0,
            markup_end: 0,
            new_line: false,
            comma: false,
            findings: Findings::default(),
        };
        candidate.enter(format, opener);
        candidate
    }

    /// How far it has read.
    pub fn reached(&self) -> usize {
        match &self.state {
            State::Body(body) => body.pos(),
            State::Wreck(wreck) => wreck.pos,
            _ => self.pos,
        }
    }

    pub fn advance(&mut self, view: &View<'_>) -> Wait<Progress> {
        loop {
            let before = self.reached();
            let stepped = match self.state {
                State::Between => self.between(view),
                State::Body(_) => self.body(view),
                State::Closed => self.closed(view),
                State::Wreck(_) => self.wreck(view),
            };
            view.charge(self.reached().saturating_sub(before));
            if let Some(progress) = stepped? {
                return Ok(progress);
            }
        }
    }

    /// Forgets the first `length` bytes, which have been handed over.
    pub fn shift(&mut self, length: usize) {
        (self.pos, self.markup_end) = (self.pos - length, 0);
        self.frames.iter_mut().for_each(|frame| (frame.start, frame.is_continued) = (0, true));
        self.findings = Findings { continues: true, ..Findings::default() };
    }

    fn top(&self) -> &Frame {
        self.frames.last().expect("a frame is open")
    }

    fn is_marked(&self) -> bool {
        self.frames.iter().any(|frame| frame.format.marked)
    }

    /// The closer of the nearest frame below `index` that has one.
    fn closer_below(&self, index: usize) -> Pattern {
        let mut closers = self.frames[..index].iter().rev().map(|frame| frame.format.close);
        closers.find(|close| !close.is_empty()).unwrap_or_default()
    }

    fn enter(&mut self, format: &'static Format, opener: Match) {
        let start = std::mem::replace(&mut self.pos, opener.end);
        let captures = opener.captures;
        if captures.is_slip {
            self.findings.repairs.add(Repair::Opener);
        }
        self.frames.push(Frame { format, start, captures, has_items: false, is_continued: false });
        let body = BodyReader::new(&format.body, self.pos, self.surroundings.impatient);
        self.state = body.map_or(State::Between, State::Body);
        if matches!(format.body, Body::Noise) {
            self.add_item(Verdict::Noise);
        }
    }

    /// Records the top frame's text so far as an item.
    fn add_item(&mut self, verdict: Verdict) {
        let (span, layout) =
            (self.top().start..self.pos, (self.outermost.name, self.top().format.name));
        self.findings.push(Item { span, verdict, layout });
        self.frames.iter_mut().for_each(|frame| frame.has_items = true);
        self.state = State::Between;
        self.end_markup();
    }

    fn end_markup(&mut self) {
        (self.markup_end, self.new_line, self.comma) = (self.pos, false, false);
    }

    fn body(&mut self, view: &View<'_>) -> Stepped {
        let closers = [self.top().format.close, self.closer_below(self.frames.len() - 1)];
        let marked = self.is_marked();
        let (State::Body(body), Some(top)) = (&mut self.state, self.frames.last()) else {
            unreachable!("a body has a frame")
        };
        let outcome = body.read(view, &Setting { captures: &top.captures, closers, marked });
        self.surroundings.impatient |= body.read_to_end_in_vain();
        self.pos = body.pos();
        match outcome? {
            Outcome::Broken => return self.broken(view),
            Outcome::Read(Verdict::Data) if !marked => return Ok(Some(self.refuse())),
            Outcome::Read(verdict) => self.add_item(verdict),
        }
        Ok(None)
    }

    fn between(&mut self, view: &View<'_>) -> Stepped {
        let Frame { format, has_items, .. } = *self.top();
        let nested = if let Body::Calls(nested) = format.body { nested } else { &[] };
        if nested.is_empty() && format.close.is_empty() && !format.marked {
            return Ok(self.leave());
        }
        loop {
            match view.input.get(self.pos)? {
                Some(b'\n') => self.new_line = true,
                Some(byte) if is_blank(byte) => {}
                Some(b',' | b';') if has_items && !nested.is_empty() && !self.comma => {
                    self.comma = true
                }
                _ => break,
            }
            self.pos += 1;
        }
        if let Some(closer) = view.find_with(format.close, self.pos, &self.top().captures)? {
            return Ok(self.close(closer.end));
        }
        let room = self.frames.len() < MAX_FRAMES;
        match first_of(nested.iter().copied().filter(|_| room), view, self.pos)? {
            Some(_) if self.can_hand_over() => return Ok(Some(Progress::Part(self.pos))),
            Some((format, opener)) => self.enter(format, opener),
            None if has_items && self.can_do_without_closer(view)? => {
                if !format.close.is_empty() {
                    self.findings.repairs.add(Repair::Closer);
                }
                if view.input.get(self.pos)?.is_some() {
                    self.pos = self.markup_end;
                }
                self.end_markup();
                return Ok(self.leave());
            }
            None => return self.broken(view),
        }
        Ok(None)
    }

    fn close(&mut self, end: usize) -> Option<Progress> {
        let Frame { format, start, has_items, is_continued, .. } = *self.top();
        if self.comma && matches!(format.close, [Is("]" | "}")]) {
            self.findings.repairs.add(Repair::TrailingComma);
        }
        self.findings.seal();
        self.pos = end;
        self.end_markup();
        if !has_items && self.frames.len() == 1 {
            // Only special tokens, which prose does not mention in pairs, are dropped mid-sentence.
            let is_token = matches!(format.open, [Is(text), ..] if text.contains(['|', '｜']));
            let in_prose = self.surroundings.mid_sentence && !is_token;
            if !(format.marked && format.section) || in_prose {
                return Some(self.refuse());
            }
            self.add_item(Verdict::Noise);
        }
        if let Some(item) =
            self.findings.items.last_mut().filter(|item| item.span.start == start && !is_continued)
        {
            item.span.end = end;
        }
        self.findings.section_closed |= format.section;
        self.leave().or_else(|| self.can_hand_over().then_some(Progress::Part(end)))
    }

    /// Pops the top frame.
    fn leave(&mut self) -> Option<Progress> {
        let format = self.frames.pop().expect("a frame is open").format;
        if !self.frames.is_empty() {
            return None;
        }
        self.state = State::Closed;
        let decided = format.place == Place::Anywhere && !self.surroundings.in_thought;
        decided.then_some(Progress::Whole(self.markup_end))
    }

    /// Whether the calls so far count, whatever follows.
    fn can_hand_over(&self) -> bool {
        let Some(first) = self.frames.first().map(|frame| frame.format) else { return false };
        first.place == Place::Anywhere
            && first.missing_close == MissingClose::Repaired
            && !self.surroundings.in_thought
            && !self.findings.ends_in_name()
            && self.frames.iter().all(|frame| frame.format.missing_close != MissingClose::Fatal)
            && match self.findings.items.last() {
                Some(item) => self.findings.continues || matches!(item.verdict, Verdict::Call(_)),
                None => self.findings.section_closed,
            }
    }

    fn can_do_without_closer(&self, view: &View<'_>) -> Wait<bool> {
        let format = self.top().format;
        let outer = self.closer_below(self.frames.len() - 1);
        if format.missing_close == MissingClose::Fatal {
            return Ok(false);
        } else if view.input.get(self.pos)?.is_none() || view.has(outer, self.pos)? {
            return Ok(true);
        } else if format.missing_close == MissingClose::RepairedAtEnd {
            return Ok(false);
        } else if !self.findings.ends_in_call() {
            return Ok(true);
        } else if self.findings.ends_in_name() && !format.close.is_empty() {
            return marked_opens(view, self.pos);
        }
        let stands_alone =
            self.new_line || format.close.is_empty() || !self.surroundings.mid_sentence;
        Ok(!view.has(SPILL, self.markup_end)? && (stands_alone || marked_opens(view, self.pos)?))
    }

    /// After unmarked calls, or any in a thought, nothing may follow but more calls.
    fn closed(&mut self, view: &View<'_>) -> Stepped {
        let in_thought = self.surroundings.in_thought;
        let crosses_lines = in_thought || self.comma;
        let accept = Ok(Some(Progress::Whole(self.markup_end)));
        let next =
            view.input.skip(&mut self.pos, if crosses_lines { is_space } else { is_blank })?;
        let rest = &view.input.bytes[self.pos..];
        match next {
            None | Some(b'\n') if !self.comma && (!in_thought || self.findings.has_call()) => {
                return accept;
            }
            Some(b';' | b',') if !self.comma => {
                self.pos += 1;
                if next == Some(b';') {
                    self.end_markup();
                }
                self.comma = next == Some(b',');
                return Ok(None);
            }
            Some(_) if view.has(self.surroundings.thought_close, self.pos)? => {}
            Some(_) => match first_of(openers::formats(rest), view, self.pos)? {
                Some((format, _)) if format.place == Place::Anywhere && !in_thought => {
                    return accept;
                }
                Some((format, opener)) => {
                    self.enter(format, opener);
                    return Ok(None);
                }
                None => {
                    for marker in openers::markers(rest) {
                        let Some(found) = view.find(marker.open, self.pos)? else { continue };
                        match marker.effect {
                            Effect::ClosesCall | Effect::EndsCall if in_thought => {
                                self.pos = found.end;
                                self.end_markup();
                                return Ok(None);
                            }
                            Effect::Opens(_) | Effect::ClosesThought => {}
                            _ if !in_thought => return accept,
                            _ => {}
                        }
                    }
                }
            },
            None => {}
        }
        Ok(Some(self.refuse()))
    }
}
