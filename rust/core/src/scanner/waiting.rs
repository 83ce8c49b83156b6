//! Finds out whether a reply began inside reasoning, where the caller does not know.
//!
//! Such a reply is read as an answer, but from its first call or notice on, the events wait.
//!
//! | What comes next | The text that waited |
//! |---|---|
//! | A thought's closer, with no opener | Was reasoning, and its events are dropped |
//! | The reply's own thinking block, or its end | Was the answer, and its events go out |
//!
//! Under [`Options::expects_reasoning`] the events wait from the first byte, as they do in effect
//! when the reply is given whole.

use super::options::Options;
use super::start::{LATE_REASONING, LoneCloser, Waiting};
use super::state::{End, Scanner};
use crate::event::{Event, NoticeKind};
use crate::input::trim_start;
use crate::tools::Tools;

/// The scanner's position before a step.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    offset: usize,
    events: usize,
    has_content: bool,
}

impl Scanner {
    /// Lets go of events that have waited behind more text than may be held.
    #[inline]
    pub(super) fn before_step(&mut self) -> Checkpoint {
        let (offset, limit) = (self.offset, self.output.options.max_buffer_bytes);
        let is_overlong = |it: &mut Waiting| !it.is_unlimited && offset - it.offset > limit;
        if self.start.waiting.take_if(is_overlong).is_some() {
            (self.start.has_live_call, self.start.fenced_closer) = (false, None);
            self.start.has_overflowed = true;
        }
        let (events, has_content) = (self.output.events.len(), self.output.content.has_started());
        Checkpoint { offset, events, has_content }
    }

    /// Acts on what a step has shown. `text` begins at `base` in the reply, and holds that step's.
    #[inline]
    pub(super) fn after_step(&mut self, before: Checkpoint, text: &[u8], base: usize) {
        if self.output.options.trusts_opening_call
            && self.start.waiting.is_none()
            && self.start.closer.is_none()
            && self.output.has_called
            && !before.has_content
        {
            self.start.settle(None);
        }
        let must_wait = |event: &Event| !matches!(event, Event::Text(_) | Event::Reasoning(_));
        if self.start.waiting.is_none()
            && self.start.is_open_question
            && (self.output.events[before.events..].iter())
                .any(|event| must_wait(event) && !event.is_part_of_live_call())
        {
            let live = self.output.events[before.events..].iter();
            self.start.waiting = Some(Waiting {
                offset: before.offset,
                first_event: before.events
                    + live.take_while(|it| it.is_part_of_live_call()).count(),
                follows_content: before.has_content,
                ..Waiting::default()
            });
        }
        if let Some(closer) = self.start.closer.take() {
            self.keep_waiting_text(&text[..closer.span.start - base], base);
            let written = &text[closer.span.start - base..closer.span.end - base];
            self.reread_as_thought(&closer, written);
        }
    }

    /// Keeps as much of `text`, which begins at `base` in the reply, as is waiting.
    #[inline]
    pub(super) fn keep_waiting_text(&mut self, text: &[u8], base: usize) {
        if let Some(waiting) = &mut self.start.waiting {
            waiting.text.extend_from_slice(&text[waiting.offset.saturating_sub(base)..]);
        }
    }

    /// Whether the text that waits may be needed once the reply has ended normally.
    pub(super) fn needs_text_at_end(&self) -> bool {
        self.may_be_stopped || self.start.fenced_closer.is_some()
    }

    /// Whether the call that is being read may be reported before its end.
    pub(super) fn may_go_live(&self) -> bool {
        let has_waited = || self.start.waiting.is_some() || self.start.has_overflowed;
        self.output.options.stream_arguments
            && !(self.start.is_open_question && (has_waited() || self.output.content.has_started()))
    }

    /// Turns what waited into reasoning, and goes back to `closer`, which then ends that thought.
    #[cold]
    fn reread_as_thought(&mut self, closer: &LoneCloser, written: &[u8]) {
        let has_leaked = (self.start.waiting.as_ref())
            .map_or(self.output.content.has_started(), |waiting| waiting.follows_content);
        let content =
            self.start.waiting.is_none().then(|| std::mem::take(&mut self.output.content));
        let thought = self.restart(true);
        (self.offset, self.start.began_in_reasoning) = (closer.span.start, Some(true));
        self.blocks.outer_enclosure.follows_broken_call = closer.may_be_data;
        self.output.thought(&thought);
        if has_leaked {
            // The closer stays in the content, to show where the answer begins.
            self.output.content = content.unwrap_or_default();
            self.output.notice(NoticeKind::LateReasoning, LATE_REASONING, written);
            self.output.unchecked_text(written);
        }
    }

    /// Drops the events that wait and all that is known of the reply, and gives their text.
    fn restart(&mut self, in_reasoning: bool) -> Vec<u8> {
        let options = self.output.options.clone();
        let fresh = Self::new(Options { starts_in_reasoning: Some(in_reasoning), ..options });
        let old = std::mem::replace(self, fresh);
        (self.end, self.may_be_stopped, self.output.is_cut) =
            (old.end, old.may_be_stopped, old.output.is_cut);
        (self.work, self.candidates, self.output.events) =
            (old.work, old.candidates, old.output.events);
        (self.start.began_in_reasoning, self.output.counted) = (None, old.output.counted);
        if let Some(waiting) = &old.start.waiting {
            self.output.events.truncate(waiting.first_event);
        }
        // Calls that were too long to wait have been let go, and a later one may repeat them.
        self.loops = old.loops;
        self.output.last_call = self.loops.last_call_after(&self.output.events);
        let Some(waiting) = old.start.waiting else { return Vec::new() };
        if old.start.has_live_call {
            let message = "a call that had begun may have been only a draft, so it was not made";
            self.output.notice(NoticeKind::Rejected, message, b"");
            self.output.events.push(Event::CallAbort);
        }
        waiting.text
    }

    /// Decides what becomes of the text that still waits when the reply ends.
    pub(super) fn end_start(&mut self, tools: &dyn Tools) {
        let is_finished = self.end == End::Normal && !self.may_be_stopped;
        let Some(waiting) = &mut self.start.waiting else {
            let began = &mut self.start.began_in_reasoning;
            return *began = began.or(is_finished.then_some(false));
        };
        let is_expected = self.output.options.expects_reasoning && waiting.offset == 0;
        if let Some(span) = self.start.fenced_closer.take()
            && self.prose.ends_in_fence_with_closer()
            && self.end == End::Normal
            && span.start >= waiting.offset
        {
            let rest = waiting.text.split_off(span.start - waiting.offset);
            let written = &rest[..span.len()];
            self.reread_as_thought(&LoneCloser { span, may_be_data: false }, written);
            self.scan(&rest, tools);
        } else if is_expected && !is_finished && prose_precedes_call(&self.output.events) {
            let text = self.restart(false);
            let message = "the reply may have been stopped inside its reasoning, where a call is \
                           only a draft, so it was not made";
            self.output.notice(NoticeKind::Rejected, message, &text);
            self.output.text(&text);
        }
        self.start.settle(is_finished.then_some(false));
    }
}

/// Whether `events` hold a call, and some text before the first.
fn prose_precedes_call(events: &[Event]) -> bool {
    let is_prose = |event: &Event| matches!(event, Event::Text(it) if !trim_start(it).is_empty());
    let first_call = events.iter().position(|event| matches!(event, Event::Call(_)));
    first_call.is_some_and(|call| events[..call].iter().any(is_prose))
}
