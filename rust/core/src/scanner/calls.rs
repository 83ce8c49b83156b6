//! The scanner inside call markup: lets the candidate read, and acts on what it decides.

use super::candidate::{Overflow, Progress};
use super::findings::Findings;
use super::prose::Prose;
use super::state::{End, Mode, Scanner};
use crate::bodies::Verdict;
use crate::event::NoticeKind;
use crate::input::{Input, More, Wait, ceil_char_boundary, floor_char_boundary};
use crate::pattern::{Captures, View};

impl Scanner {
    /// Lets the candidate read on. Until it is known whether its call goes live, it is shown one
    /// more character at a time, so that this does not depend on how the text was split.
    fn advance_candidate(&mut self, view: &View<'_>) -> Wait<Progress> {
        let may_go_live = self.may_go_live();
        let Mode::Candidate(candidate) = &mut self.mode else { unreachable!() };
        if !may_go_live {
            return candidate.advance(view);
        }
        let bytes = view.input.bytes;
        while self.shown < bytes.len() {
            self.shown = match self.output.started_call.is_none() && candidate.may_yet_go_live() {
                true => ceil_char_boundary(bytes, self.shown + 1),
                false => bytes.len(),
            };
            if candidate.reached() > self.shown {
                continue;
            }
            let part = view.over(view.text(0..self.shown)).with_end(false);
            if let Ok(progress) = candidate.advance(&part) {
                return Ok(progress);
            }
            candidate.stream_call(&part, &mut self.output);
            self.start.has_live_call |= self.output.started_call.is_some();
        }
        if view.input.ended { candidate.advance(view) } else { Err(More) }
    }

    pub(super) fn candidate(&mut self, view: &View<'_>) -> Wait<usize> {
        let Mode::Candidate(candidate) = &self.mode else { unreachable!() };
        // The candidate sees no further than the limit, so it trips at one offset however the
        // text arrives. It sees whole characters, since a live call passes on what it has seen.
        let limit = self.output.options.max_buffer_bytes;
        let overlong = view.input.bytes.len() > limit;
        let seen = if overlong {
            let bytes = view.text(0..floor_char_boundary(view.input.bytes, limit));
            View { input: Input { bytes, ended: false }, ..*view }
        } else {
            *view
        };
        let is_past_limit = overlong && candidate.reached() > seen.input.bytes.len();
        let advanced = if is_past_limit { Err(More) } else { self.advance_candidate(&seen) };
        let Mode::Candidate(candidate) = &mut self.mode else { unreachable!() };
        let mut reached = candidate.reached();
        let progress = match advanced {
            Ok(progress) => progress,
            Err(More) if overlong => return Ok(self.trip_limit(view)),
            Err(More) if self.end == End::Cut => {
                // Nothing that was cut off may be read again as a call.
                (self.quiet_until, reached) = (usize::MAX, 0);
                candidate.cut(view)
            }
            Err(More) => return Err(More),
        };
        self.shown = 0;
        self.has_searched_to_end = candidate.surroundings.has_searched_to_end;
        let in_thought = candidate.surroundings.thought.is_some();
        let findings = std::mem::take(&mut candidate.findings);
        self.enclosure.is_endless |= findings.is_endless;
        self.enclosure.follows_doubted_step |= findings.may_be_step;
        let progress = match progress {
            Progress::Whole(plain) if in_thought && self.may_be_stopped => {
                Progress::Refused { plain, is_suspect: false }
            }
            progress => progress,
        };
        Ok(match progress {
            Progress::Part(length) => {
                candidate.shift(length);
                self.report(&view.over(view.text(0..length)), findings);
                length
            }
            Progress::Whole(length) => {
                if in_thought {
                    self.close_block();
                    let message =
                        "read the calls at the end of a thinking block that was never closed";
                    self.output.notice(NoticeKind::Repaired, message, view.text(0..length));
                }
                self.report(&view.over(view.text(0..length)), findings);
                self.mode = Mode::Text;
                self.restart_prose();
                length
            }
            Progress::Doubted(length) => {
                self.report(&view.over(view.text(0..length)), findings);
                self.mode = Mode::Text;
                self.prose.pass_all(view.text(0..length));
                self.recent.push_call(view.text(0..length));
                self.enclosure.follows_example = true;
                length
            }
            Progress::Refused { plain, is_suspect } => {
                let read_again_from = self.offset + plain.max(1);
                let reached = read_again_from.max(self.offset + reached);
                if !self.replay.allows(read_again_from, reached) {
                    self.quiet_until = self.quiet_until.max(reached);
                } else if in_thought {
                    self.thought_quiet_until = reached;
                }
                self.output.abort_call();
                self.enclosure.follows_broken_call |= is_suspect;
                (self.mode, self.refused_at) = (Mode::Text, Some(self.offset));
                self.release_unread(view.text(0..plain))
            }
        })
    }

    #[inline]
    fn report(&mut self, markup: &View<'_>, findings: Findings) {
        for item in &findings.items {
            match item.verdict {
                Verdict::Broken(_) => {
                    self.enclosure.follows_broken_call = true;
                    let call = markup.over(markup.text(item.span.clone()));
                    self.find_thought_end_in_broken_call(&call, self.offset + item.span.start);
                }
                Verdict::Doubtful(_) | Verdict::Data => self.enclosure.follows_broken_call = true,
                _ => {}
            }
        }
        self.output.findings(markup.input.bytes, self.offset, findings);
    }

    fn trip_limit(&mut self, view: &View<'_>) -> usize {
        let Mode::Candidate(candidate) = std::mem::replace(&mut self.mode, Mode::Text) else {
            unreachable!()
        };
        let limit = self.output.options.max_buffer_bytes;
        let mut message =
            format!("a possible call is over max_buffer_bytes ({limit}), so it is text");
        (self.enclosure.follows_broken_call, self.shown) = (true, 0);
        match candidate.overflow(view) {
            Overflow::Text => self.quiet_until = self.offset + limit,
            Overflow::Until(skipper) => self.mode = Mode::Overflow(Box::new(skipper)),
            Overflow::Endless => {
                self.quiet_until = usize::MAX;
                message.push_str(", and so is any later call");
            }
        }
        self.output.notice_within_limit(NoticeKind::Limit, message, view.input.bytes);
        self.output.abort_call();
        0
    }

    pub(super) fn overflow(&mut self, view: &View<'_>) -> Wait<usize> {
        let Mode::Overflow(skipper) = &mut self.mode else { unreachable!() };
        let skipped = skipper.skip(&view.with_end(self.end != End::NotYet), &Captures::default());
        let length = std::mem::take(&mut skipper.pos);
        self.release(view.text(0..length));
        match skipped {
            Ok(()) => (self.mode, self.prose) = (Mode::Text, Prose::default()),
            Err(More) if length == 0 => return Err(More),
            Err(More) => {}
        }
        Ok(length)
    }
}
