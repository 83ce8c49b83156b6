//! The one piece of markup that is being read: a stack of formats, and the calls found in them.
//!
//! Offsets count from the first byte that is still held. Calls in marked wrappers are handed over
//! one by one. Any other is held until what follows shows that it is no quotation ([`proviso`]).
//! Markup that breaks, is cut off or grows too long is dealt with in [`failure`].

mod failure;
mod proviso;

pub use failure::Overflow;
pub use proviso::ENCLOSED;

use std::sync::Arc;

use self::proviso::Provisos;
use super::findings::{Findings, Item};
use super::output::Output;
use super::quotes::OpenQuotes;
use super::skipper::BrokenCallSkipper;
use super::streaming::Streaming;
use crate::bodies::{BodyContext, BodyReader, Fault, Outcome, Verdict};
use crate::formats::index::{self, find_marker, first_of, first_within, marked_opens};
use crate::formats::{
    Body, ChannelBlock, Effect, Evidence, Format, KEYED, MissingClose, Place, Slot, is_bracket,
    is_special_token,
};
use crate::input::{Wait, is_blank};
use crate::pattern::Step::{Gap, Is, Learned, Maybe, OneOf};
use crate::pattern::{Captures, Match, Pattern, View};
use crate::repair::Repair;
use crate::schema::AnswerSchema;

/// Wrappers may hold one another, but no model goes deeper than this.
const MAX_FRAMES: usize = 6;

/// More members after an object's end show that it was closed too soon.
const MORE_MEMBERS: Pattern = &[Gap, OneOf(&[&[Is("}")], &[Is(","), Gap, Is("\"")]])];
const EXTRA_BRACES: Pattern = &[Is("}"), Maybe(&[Gap, Is("}")])];
const EXTRA_BRACKETS: Pattern = &[OneOf(&[EXTRA_BRACES, &[Is("]")]])];
const NEXT_ITEM: Pattern = &[Is(","), Gap, Is("{")];

pub enum Progress {
    /// This much text is decided, and the markup goes on.
    Part(usize),
    /// This much text is decided, and the markup is over.
    Whole(usize),
    /// As `Whole`, but its calls may be quoted, so the fence or string round them is still open.
    Doubted(usize),
    /// It was text after all. Nothing in the first `plain` bytes is markup.
    Refused {
        plain: usize,
        /// It may yet have been a call that failed, which may hold what follows.
        is_suspect: bool,
    },
}

/// A step either ends a stretch of reading or leads to the next step.
type Stepped = Wait<Option<Progress>>;

/// Where the opener stood.
#[derive(Default, Clone, Copy)]
pub struct Surroundings {
    pub begins_line: bool,
    pub mid_sentence: bool,
    pub follows_prose: bool,
    pub follows_call: bool,
    pub follows_fence: bool,
    pub follows_colon: bool,
    pub follows_example: bool,
    pub follows_doubted_step: bool,
    pub is_indented_as_code: bool,
    pub begins_paragraph: bool,
    pub continues_block_quote: bool,
    /// The reply has made up a tool's result or another speaker's turn.
    pub follows_invention: bool,
    pub quotes: OpenQuotes,
    /// It may be inside a value of a call that was not read.
    pub may_be_enclosed: bool,
    /// The thinking block that it is in.
    pub thought: Option<&'static ChannelBlock>,
    /// See [`BodyReader::has_searched_to_end`].
    pub has_searched_to_end: bool,
}

struct Frame {
    format: &'static Format,
    /// The format's closer, unless the opener closed itself.
    close: Pattern,
    start: usize,
    captures: Captures,
    has_items: bool,
    /// Its opener has been handed over, so `start` is not where it began.
    is_continued: bool,
}

#[expect(clippy::large_enum_variant, reason = "a box would cost every call an allocation")]
enum State {
    /// In the top frame, before a nested format or the closer.
    Between,
    Body(BodyReader),
    /// Every frame is closed; what follows decides whether the calls count.
    Closed,
    /// Words follow calls that may be enclosed; the calls count if nothing but words follows.
    Trailing,
    /// Words follow calls in an open quotation, which has not closed before this offset.
    Quoted(usize),
    Skipping(BrokenCallSkipper, Fault),
}

pub struct Candidate {
    outermost: &'static Format,
    opener_end: usize,
    pub surroundings: Surroundings,
    answer: Option<Arc<AnswerSchema>>,
    provisos: Provisos,
    frames: Vec<Frame>,
    state: State,
    pos: usize,
    /// The end of the last call or closer, and what has come since.
    markup_end: usize,
    new_line: bool,
    comma: bool,
    pub findings: Findings,
    streaming: Streaming,
}

impl Candidate {
    /// It is built in its box, since it is large to move.
    pub fn new(
        view: &View<'_>,
        format: &'static Format,
        opener: Match,
        surroundings: Surroundings,
        answer: Option<Arc<AnswerSchema>>,
    ) -> Box<Self> {
        let mut candidate = Box::new(Self {
            outermost: format,
            opener_end: opener.end,
            surroundings,
            answer,
            provisos: Provisos::new(format, &surroundings),
            frames: Vec::with_capacity(3),
            state: State::Between,
            pos: 0,
            markup_end: 0,
            new_line: false,
            comma: false,
            findings: Findings::default(),
            streaming: Streaming::Undecided,
        });
        candidate.enter(view, format, opener);
        candidate
    }

    /// How far it has read.
    pub fn reached(&self) -> usize {
        match &self.state {
            State::Body(body) => body.pos(),
            State::Skipping(skipper, _) => skipper.pos,
            State::Quoted(pos) => *pos,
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
                State::Trailing => self.trailing(view),
                State::Quoted(_) => self.quoted(view),
                State::Skipping(..) => self.skip(view),
            };
            view.charge(self.reached().saturating_sub(before));
            if let Some(progress) = stepped? {
                return Ok(progress);
            }
        }
    }

    pub fn is_in_body(&self) -> bool {
        matches!(self.state, State::Body(_))
    }

    /// Whether more text could make `stream_call` begin to report a call.
    pub fn may_yet_go_live(&self) -> bool {
        let is_ruled_out =
            matches!((&self.state, &self.streaming), (State::Body(_), Streaming::Whole));
        self.outermost.is_marked() && !self.in_thought() && !is_ruled_out
    }

    /// Reports the call that is being read, if nothing after it can make it a quotation or a draft.
    pub fn stream_call(&mut self, view: &View<'_>, output: &mut Output) {
        if let (State::Body(body), Some(top)) = (&self.state, self.frames.last())
            && self.outermost.is_marked()
            && self.frames[0].format.is_marked()
            && self.findings.items.is_empty()
            && !self.has_likely_doubt()
            && !self.provisos.may_be_enclosed()
        {
            self.streaming.advance(body, view.text(top.captures.name.clone()), view, output);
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
        self.frames.iter().any(|frame| frame.format.is_marked())
    }

    fn in_thought(&self) -> bool {
        self.surroundings.thought.is_some()
    }

    /// The closer of the nearest frame below `index` that has one.
    fn closer_below(&self, index: usize) -> Pattern {
        let mut closers = self.frames[..index].iter().rev().map(|frame| frame.close);
        closers.find(|close| !close.is_empty()).unwrap_or_default()
    }

    fn enter(&mut self, view: &View<'_>, format: &'static Format, opener: Match) {
        let start = std::mem::replace(&mut self.pos, opener.end);
        let captures = opener.captures;
        if captures.is_slip {
            self.findings.repairs.add(Repair::Opener);
        }
        let (body, close): (_, Pattern) = match captures.is_self_closing {
            true => (&Body::Empty, &[]),
            false => (&format.body, format.close),
        };
        self.frames.push(Frame {
            format,
            close,
            start,
            captures,
            has_items: false,
            is_continued: false,
        });
        self.provisos.enter(format, self.frames[0].format);
        match BodyReader::new(view, body, self.pos, self.surroundings.has_searched_to_end) {
            Some(reader) => self.state = State::Body(reader),
            None => self.state = State::Between,
        }
        self.streaming = Streaming::Undecided;
        if matches!(body, Body::Noise) {
            self.add_item(Verdict::Noise);
        }
    }

    /// Records the top frame's text so far as an item.
    fn add_item(&mut self, verdict: Verdict) {
        let (span, layout) =
            (self.top().start..self.pos, (self.outermost.name, self.top().format.name));
        self.provisos.add(&verdict, span.start, &mut self.findings);
        self.findings.push(Item::new(span, verdict, layout));
        self.frames.iter_mut().for_each(|frame| frame.has_items = true);
        self.state = State::Between;
        self.end_markup();
    }

    fn end_markup(&mut self) {
        (self.markup_end, self.new_line, self.comma) = (self.pos, false, false);
    }

    /// Drops the markup up to `end`, which is a slip.
    fn drop_slip(&mut self, end: usize, repair: Repair) {
        self.findings.repairs.add(repair);
        self.pos = end;
        self.end_markup();
    }

    fn body(&mut self, view: &View<'_>) -> Stepped {
        let closers = [self.top().close, self.closer_below(self.frames.len() - 1)];
        let marked = self.is_marked();
        let is_suggested = self.frames.iter().any(|it| it.format.evidence == Evidence::Suggestion);
        let (State::Body(body), Some(top)) = (&mut self.state, self.frames.last()) else {
            unreachable!("a body has a frame")
        };
        let answer = self.answer.as_deref().filter(|_| !marked && !is_suggested);
        let is_keyed = self.frames.iter().any(|frame| std::ptr::eq(frame.format, &KEYED));
        if is_keyed && !marked && self.answer.as_deref().is_some_and(has_key_for_calls) {
            return Ok(Some(self.refuse(false)));
        }
        let context =
            BodyContext { captures: &top.captures, closers, marked, is_suggested, answer };
        let outcome = body.read(view, &context);
        self.surroundings.has_searched_to_end |= body.has_searched_to_end();
        self.pos = body.pos();
        match outcome? {
            Outcome::Broken => return self.broken(view),
            Outcome::Read(Verdict::Data) if !marked => return Ok(Some(self.refuse(false))),
            Outcome::Read(verdict) => self.add_item(verdict),
        }
        Ok(None)
    }

    fn between(&mut self, view: &View<'_>) -> Stepped {
        let Frame { format, close, has_items, .. } = *self.top();
        let is_wrapper = format.body.is_wrapper();
        if !is_wrapper && close.is_empty() && !format.is_marked() {
            return Ok(self.leave());
        }
        loop {
            if matches!(format.body, Body::LearnedCalls)
                && has_items
                && let Some(separator) = view.find(&[Learned(Slot::Separator)], self.pos)?
            {
                self.pos = separator.end;
            }
            match view.input.get(self.pos)? {
                Some(b'\n') => self.new_line = true,
                Some(byte) if is_blank(byte) => {}
                Some(b',' | b';') if has_items && is_wrapper && !self.comma => self.comma = true,
                _ => break,
            }
            self.pos += 1;
        }
        if let Some(closer) = view.find_with(close, self.pos, &self.top().captures)? {
            return Ok(self.close(view, closer.end));
        }
        let has_room = self.frames.len() < MAX_FRAMES;
        if has_room && let Some((format, opener)) = first_within(&format.body, view, self.pos)? {
            if self.can_hand_over() {
                return Ok(Some(Progress::Part(self.pos)));
            }
            self.enter(view, format, opener);
        } else if has_items && let Some((end, repair)) = self.surplus_closer(view)? {
            self.drop_slip(end, repair);
        } else if has_items && self.can_do_without_closer(view)? {
            if !close.is_empty() {
                self.findings.repairs.add(Repair::Closer);
            }
            if view.input.get(self.pos)?.is_some() {
                self.pos = self.markup_end;
            }
            self.end_markup();
            return Ok(self.leave());
        } else {
            return self.broken(view);
        }
        Ok(None)
    }

    /// Whether the closer of an open frame is at `pos`.
    fn closes_a_frame(&self, view: &View<'_>, pos: usize) -> Wait<bool> {
        for frame in &self.frames {
            if view.find_with(frame.close, pos, &Captures::default())?.is_some() {
                return Ok(true);
            }
        }
        Ok(view.find_with(self.top().close, pos, &self.top().captures)?.is_some())
    }

    /// The end of a brace or a closing marker here that closes nothing, after a sound call.
    fn surplus_closer(&self, view: &View<'_>) -> Wait<Option<(usize, Repair)>> {
        // After a call that may be enclosed, it is the end of what encloses it.
        if self.provisos.has_enclosed_calls()
            || self.comma
            || self.closes_a_frame(view, self.pos)?
        {
            return Ok(None);
        }
        let is_closer = |effect: &Effect| matches!(effect, Effect::ClosesCall);
        let Some(braces) =
            view.find(EXTRA_BRACKETS, self.pos)?.filter(|_| self.findings.ends_in_call())
        else {
            let closer = find_marker(view, self.pos, |marker| is_closer(&marker.effect))?;
            return Ok(closer.map(|end| (end, Repair::StrayCloser)));
        };
        let next = view.after_gap(braces.end)?;
        let ends_call = view.input.get(next)?.is_none()
            || self.closes_a_frame(view, next)?
            || view.has(NEXT_ITEM, next)?
            || marked_opens(view, next)?
            || find_marker(view, next, |marker| matches!(marker.effect, Effect::EndsCall))?
                .is_some();
        Ok(ends_call.then_some((braces.end, Repair::ExtraBrace)))
    }

    fn close(&mut self, view: &View<'_>, end: usize) -> Option<Progress> {
        let Frame { format, start, has_items, is_continued, .. } = *self.top();
        if self.comma && is_bracket(format.close) {
            self.findings.repairs.add(Repair::TrailingComma);
        }
        self.findings.seal();
        self.pos = end;
        self.end_markup();
        if !has_items && self.frames.len() == 1 {
            // Only special tokens, which prose does not mention in pairs, are dropped mid-sentence.
            let in_prose =
                self.surroundings.mid_sentence && !is_special_token(view.text(start..end));
            let is_needless = format.section || self.surroundings.follows_call;
            if !(format.is_marked() && is_needless) || in_prose {
                return Some(self.refuse(false));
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
        let Frame { format, start, is_continued, .. } = self.frames.pop().expect("a frame is open");
        if !format.section && !is_continued {
            self.findings.extend_last(start..self.markup_end);
        }
        if !self.frames.is_empty() {
            return None;
        }
        self.state = State::Closed;
        self.provisos.must_end_line = format.place != Place::Anywhere;
        let is_decided = !self.provisos.must_end_line && !self.looks_past_line();
        is_decided.then_some(Progress::Whole(self.markup_end))
    }

    /// Whether the calls so far count, whatever follows.
    fn can_hand_over(&self) -> bool {
        let Some(first) = self.frames.first().map(|frame| frame.format) else { return false };
        first.place == Place::Anywhere
            && first.missing_close == MissingClose::Repaired
            && !self.looks_past_line()
            && !self.provisos.may_be_enclosed()
            && !self.findings.ends_in_name()
            && self.frames.iter().all(|frame| frame.format.missing_close != MissingClose::Fatal)
            && match self.findings.items.last() {
                Some(item) => self.findings.continues || matches!(item.verdict, Verdict::Call(_)),
                None => self.findings.section_closed,
            }
    }

    fn can_do_without_closer(&self, view: &View<'_>) -> Wait<bool> {
        let Frame { format, close, .. } = *self.top();
        if format.missing_close == MissingClose::Fatal {
            return Ok(false);
        } else if view.input.get(self.pos)?.is_none() || self.closes_a_frame(view, self.pos)? {
            return Ok(true);
        } else if format.missing_close == MissingClose::RepairedAtEnd {
            return Ok(false);
        } else if !self.findings.ends_in_call() {
            return Ok(true);
        } else if self.findings.ends_in_name() && !close.is_empty() {
            return marked_opens(view, self.pos);
        }
        // A tag that begins nothing known may hold more of the call's arguments.
        let is_unknown_tag = view.input.has(self.pos, b"<")?
            && !close.is_empty()
            && !view.input.has(self.pos, b"</")?
            && first_of(index::formats(view, self.pos), view, self.pos)?.is_none()
            && find_marker(view, self.pos, |_| true)?.is_none();
        let stands_alone = self.new_line || close.is_empty() || !self.surroundings.mid_sentence;
        Ok(!is_unknown_tag
            && !view.has(MORE_MEMBERS, self.markup_end)?
            && (stands_alone || marked_opens(view, self.pos)?))
    }
}

/// Whether the answer is to have the key that [`KEYED`] opens with.
fn has_key_for_calls(answer: &AnswerSchema) -> bool {
    answer.declares(b"tool_calls") || answer.declares(b"tool_call")
}
