//! What becomes of a candidate that breaks, is cut off, or is too long to hold.

use super::{Candidate, Frame, Progress, State, Stepped};
use crate::bodies::Verdict;
use crate::event::Layout;
use crate::formats::{Body, MissingClose, Place};
use crate::input::trim_start;
use crate::json::Dialect;
use crate::pattern::View;
use crate::scanner::findings::Item;
use crate::scanner::mention::reads_on;
use crate::scanner::wreck::Wreck;

impl Candidate {
    pub(super) fn refuse(&self) -> Progress {
        Progress::Refused { plain: self.findings.items.last().map_or(1, |item| item.span.end) }
    }

    /// Whether the body that is being read has shown itself to be a call to an offered tool.
    fn body_names_a_tool(&self, view: &View<'_>) -> bool {
        let State::Body(body) = &self.state else { return false };
        body.names_a_tool(view, view.text(self.top().captures.name.clone()))
    }

    fn body_has_begun(&self) -> bool {
        matches!(&self.state, State::Body(body) if body.has_begun())
    }

    /// The text here cannot come next. Was it meant as a call?
    pub(super) fn broken(&mut self, view: &View<'_>) -> Stepped {
        let meant = if self.surroundings.in_thought {
            false
        } else if !self.is_marked() {
            self.body_has_begun() && self.body_names_a_tool(view)
        } else if self.body_has_begun() || self.frames.iter().any(|frame| frame.has_items) {
            true
        } else {
            self.outermost.marked
                && !self.surroundings.mid_sentence
                && !reads_on(view, self.opener_end)?
        };
        if !meant {
            return Ok(Some(self.refuse()));
        }
        // In a list that simply stops, the finished calls stay.
        let stops =
            view.input.ended && self.pos == view.input.bytes.len() && self.findings.has_call();
        let only_the_last = stops && self.body_has_begun() && self.first_fatal().is_none();
        self.begin_wreck(view, only_the_last);
        Ok(None)
    }

    fn first_fatal(&self) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.format.missing_close == MissingClose::Fatal)
    }

    fn begin_wreck(&mut self, view: &View<'_>, only_the_last: bool) {
        let fallback = if only_the_last { self.frames.len() - 1 } else { 0 };
        let index = self.frames.iter().rposition(|frame| frame.format.marked).unwrap_or(fallback);
        let from =
            if let State::Body(body) = &self.state { body.last_sure_pos(view) } else { self.pos };
        self.state =
            State::Wreck(Wreck::new(self.frames[index].format, self.closer_below(index), from));
        self.frames.truncate(index + 1);
        self.findings.drop_from(self.frames[index].start);
    }

    pub(super) fn wreck(&mut self, view: &View<'_>) -> Stepped {
        let (State::Wreck(wreck), Some(top)) = (&mut self.state, self.frames.last()) else {
            unreachable!("a wreck has a frame")
        };
        wreck.skip(view, &top.captures)?;
        self.pos = wreck.pos;
        self.add_item(Verdict::malformed());
        self.frames.pop();
        Ok(self.frames.is_empty().then_some(Progress::Whole(self.pos)))
    }

    /// Whether this is call markup rather than text that so far looks like some.
    fn is_surely_markup(&self, view: &View<'_>) -> bool {
        let wrecked = matches!(self.state, State::Wreck(_));
        !self.surroundings.in_thought
            && (self.is_marked()
                || wrecked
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
        if matches!(self.state, State::Closed)
            && !self.surroundings.in_thought
            && !self.comma
            && let Ok(Some(progress)) = self.closed(&view.with_end(true))
        {
            return progress;
        } else if !self.is_surely_markup(view) || self.is_mention(view) {
            return self.refuse();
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
            self.findings.push(Item { span, verdict: Verdict::Cut, layout: Layout::default() });
        }
        Progress::Whole(view.input.bytes.len())
    }

    /// Gives up on markup that is too long to hold, and says how its end can still be found.
    pub fn overflow(mut self, view: &View<'_>) -> Overflow {
        if self.frames.is_empty() || !self.is_surely_markup(view) {
            return Overflow::Text;
        } else if !matches!(self.state, State::Wreck(_)) {
            let format = self.top().format;
            let is_json = matches!(
                format.body,
                Body::Calls(_) | Body::Envelope | Body::Literal(Dialect::Json)
            );
            if !is_json || format.place == Place::OwnLine && !format.close.is_empty() {
                return Overflow::Endless;
            }
            self.begin_wreck(view, false);
        }
        let State::Wreck(mut wreck) = self.state else { unreachable!("a wreck was begun") };
        wreck.quotes_are_sound = true;
        Overflow::Until(wreck)
    }
}

pub enum Overflow {
    /// It may not have been a call at all.
    Text,
    Until(Wreck),
    /// Its values are not quoted, so without them no later marker can be told from data.
    Endless,
}
