//! What becomes of a candidate that breaks, is cut off, or is too long to hold.

use super::{Candidate, Frame, Progress, State, Stepped};
use crate::bodies::{Fault, Verdict};
use crate::event::Layout;
use crate::formats::{Body, MissingClose, Place};
use crate::input::trim_start;
use crate::pattern::View;
use crate::scanner::findings::Item;
use crate::scanner::mention::reads_on;
use crate::scanner::skipper::BrokenCallSkipper;

impl Candidate {
    /// Whether the body that is being read has shown itself to be a call to an offered tool.
    fn body_names_a_tool(&self, view: &View<'_>) -> bool {
        let State::Body(body) = &self.state else { return false };
        body.names_a_tool(view, view.text(self.top().captures.name.clone()))
    }

    fn body_has_begun(&self) -> bool {
        matches!(&self.state, State::Body(body) if body.has_begun())
    }

    /// Whether an offered tool was given text in place of JSON, with no closer to end that text.
    fn has_free_text(&self, view: &View<'_>) -> bool {
        matches!(&self.state, State::Body(body) if body.is_free_text())
            && self.frames.iter().all(|frame| frame.close.is_empty())
            && self.body_names_a_tool(view)
    }

    /// The text here cannot come next. Was it meant as a call?
    pub(super) fn broken(&mut self, view: &View<'_>) -> Stepped {
        let is_free_text = !self.in_thought() && self.has_free_text(view);
        let (may_be_meant, is_meant) = if is_free_text && !self.surroundings.mid_sentence {
            self.findings.is_endless = true;
            (true, true)
        } else if !self.is_marked() {
            let is_meant = self.body_has_begun() && self.body_names_a_tool(view);
            // A tag that names a tool has a closer, so the scanner's enclosure follows it instead.
            let is_literal =
                matches!(self.top().format.body, Body::Literal(_) | Body::LearnedArguments);
            (is_meant || is_literal && self.body_names_a_tool(view), is_meant)
        } else if self.body_has_begun() || self.frames.iter().any(|frame| frame.has_items) {
            (true, true)
        } else {
            let is_used = self.outermost.is_marked() && !reads_on(view, self.opener_end)?;
            (is_used, is_used && (!self.surroundings.mid_sentence || self.body_names_a_tool(view)))
        };
        if !is_meant || self.in_thought() {
            return Ok(Some(self.refuse(may_be_meant)));
        }
        // In a list that simply stops, the finished calls stay.
        let stops =
            view.input.ended && self.pos == view.input.bytes.len() && self.findings.has_call();
        let only_the_last = stops && self.body_has_begun() && self.first_fatal().is_none();
        let fault = match &self.state {
            State::Body(body) => body.fault(view),
            _ if self.pos == view.input.bytes.len() => Fault::new("no closing marker", self.pos),
            _ if self.top().has_items => {
                Fault::new("text in place of its closing marker", self.pos)
            }
            _ => Fault::new("no name and arguments in a known form", self.pos),
        };
        self.state = State::Skipping(self.skipper(view, only_the_last), fault);
        Ok(None)
    }

    fn first_fatal(&self) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.format.missing_close == MissingClose::Fatal)
    }

    /// Gives up the innermost marked frame and all within it, and makes the skipper for that frame.
    fn skipper(&mut self, view: &View<'_>, only_the_last: bool) -> BrokenCallSkipper {
        let fallback = if only_the_last { self.frames.len() - 1 } else { 0 };
        let index =
            self.frames.iter().rposition(|frame| frame.format.is_marked()).unwrap_or(fallback);
        let from =
            if let State::Body(body) = &self.state { body.last_sure_pos(view) } else { self.pos };
        self.frames.truncate(index + 1);
        self.findings.drop_from(self.frames[index].start);
        BrokenCallSkipper::new(self.frames[index].format, self.closer_below(index), from)
    }

    pub(super) fn skip(&mut self, view: &View<'_>) -> Stepped {
        let (State::Skipping(skipper, fault), Some(top)) = (&mut self.state, self.frames.last())
        else {
            unreachable!("a broken call has a frame")
        };
        skipper.skip(view, &top.captures)?;
        self.pos = skipper.pos;
        let verdict = Verdict::Broken(fault.clone());
        self.add_item(verdict);
        self.frames.pop();
        if !self.frames.is_empty() {
            return Ok(None);
        }
        self.doubt_unproven();
        Ok(Some(Progress::Whole(self.pos)))
    }

    /// Whether this is call markup rather than text that so far looks like some.
    fn is_surely_markup(&self, view: &View<'_>) -> bool {
        !self.in_thought()
            && (self.is_marked()
                || matches!(self.state, State::Skipping(..))
                || self.findings.has_call()
                || self.body_names_a_tool(view))
    }

    /// Whether a sentence goes on after the opener, in text that has been cut off.
    fn is_mention(&self, view: &View<'_>) -> bool {
        self.surroundings.mid_sentence
            && matches!((&self.state, &self.frames[..]), (State::Between, [only]) if !only.has_items)
            && reads_on(&view.with_end(true), self.opener_end) == Ok(true)
    }

    /// Decides what becomes of it when the reply is cut off here.
    pub fn cut(&mut self, view: &View<'_>) -> Progress {
        let is_closed = matches!(self.state, State::Closed | State::Trailing | State::Quoted(_));
        if !self.in_thought() && self.doubt_unproven() && is_closed {
            return Progress::Doubted(self.markup_end);
        } else if is_closed
            && !self.in_thought()
            && !self.comma
            && let Ok(Some(progress)) = self.closed(&view.with_end(true))
        {
            return progress;
        } else if !self.is_surely_markup(view) || self.is_mention(view) {
            return self.refuse(false);
        }
        let mut start = self.markup_end;
        if let Some(frame) = self.first_fatal() {
            start = frame.start;
            self.findings.drop_from(start);
        }
        if self.findings.items.is_empty() {
            start = 0;
        }
        let span = start..view.input.bytes.len();
        if !trim_start(view.text(span.clone())).is_empty() {
            self.findings.push(Item::new(span, Verdict::Cut, Layout::default()));
        }
        Progress::Whole(view.input.bytes.len())
    }

    /// Gives up on markup that is too long to hold, and says how its end can still be found.
    pub fn overflow(mut self, view: &View<'_>) -> Overflow {
        if self.frames.is_empty() || !self.is_surely_markup(view) {
            return Overflow::Text;
        }
        let format = self.top().format;
        let mut skipper = match self.state {
            State::Skipping(skipper, _) => skipper,
            State::Body(body) if !body.is_json() => return Overflow::Endless,
            _ if format.place == Place::OwnLine && !format.close.is_empty() => {
                return Overflow::Endless;
            }
            _ => self.skipper(view, false),
        };
        // An opener may take no text, and the call must not end at its own start.
        (skipper.quotes_are_sound, skipper.pos) = (true, skipper.pos.max(1));
        Overflow::Until(skipper)
    }
}

pub enum Overflow {
    /// It may not have been a call at all.
    Text,
    Until(BrokenCallSkipper),
    /// Its values are not quoted, so without them no later marker can be told from data.
    Endless,
}
