//! The scanner: one pass over a reply, in pieces of any size.
//!
//! It skips text up to the next byte that can open something ([`text`]), reads one piece of markup
//! at a time ([`candidate`]), and reports what it has decided ([`output`]). The caller's chunk is
//! scanned in place, and only the undecided tail is kept.

mod brackets;
mod candidate;
mod dedupe;
mod findings;
mod mention;
mod openers;
mod options;
mod output;
mod prose;
mod referee;
mod survey;
mod text;
mod trigger;
mod trim;
mod wreck;

use std::cell::Cell;

use memchr::memmem::find_iter;
pub use options::{Demands, Options, StrictFormat};

use self::candidate::{Candidate, Overflow, Progress};
use self::findings::{Findings, Item};
pub(crate) use self::output::Output;
use self::prose::Prose;
use self::wreck::Wreck;
use crate::bodies::Verdict;
use crate::event::{Event, NoticeKind};
use crate::formats::{Block, PREOPENED_THOUGHT};
use crate::input::{Held, Input, More, Wait, trim_start};
use crate::pattern::{Captures, View};
use crate::replay::Replay;
use crate::tools::Tools;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum End {
    NotYet,
    Normal,
    Cut,
}

#[expect(clippy::large_enum_variant, reason = "a box would cost every call an allocation")]
enum Mode {
    Text,
    Candidate(Candidate),
    /// Passing on, as text, the rest of a call that was too long to hold.
    Overflow(Wreck),
    /// After an invented result.
    Discard,
}

/// Time is linear in the reply, and the text held is bounded by [`Options::max_buffer_bytes`].
pub struct Scanner {
    held: Held,
    /// Where in the reply the undecided text begins.
    offset: usize,
    end: End,
    mode: Mode,
    prose: Prose,
    block: Option<&'static Block>,
    /// Text that will be reported in a notice and nowhere else.
    hidden: Vec<u8>,
    replay: Replay,
    /// No call begins before this offset; the second limit ends with the current thought.
    quiet_until: usize,
    thought_quiet_until: usize,
    /// The reply has opened a thought, or has spoken of the marker that does.
    has_thought: bool,
    has_lone_think_closer: bool,
    impatient: bool,
    output: Output,
    candidates: usize,
    work: usize,
}

impl Scanner {
    pub fn new(mut options: Options) -> Self {
        options.max_buffer_bytes = options.max_buffer_bytes.min(crate::MAX_HELD);
        let starts_in_reasoning = options.starts_in_reasoning == Some(true);
        let mut scanner = Self {
            held: Held::default(),
            offset: 0,
            end: End::NotYet,
            mode: Mode::Text,
            prose: Prose::default(),
            block: None,
            hidden: Vec::new(),
            replay: Replay::default(),
            quiet_until: 0,
            thought_quiet_until: 0,
            has_thought: false,
            has_lone_think_closer: false,
            impatient: false,
            output: Output::new(options),
            candidates: 0,
            work: 0,
        };
        if starts_in_reasoning {
            scanner.open_block(&PREOPENED_THOUGHT);
        }
        scanner
    }

    /// Reads the next piece of the reply, which must end between characters, and appends to
    /// `events`. Give the same `tools` every time.
    #[inline]
    pub fn feed(&mut self, chunk: &[u8], tools: &dyn Tools, events: &mut Vec<Event>) {
        assert!(!self.is_finished(), "the reply has ended");
        std::mem::swap(&mut self.output.events, events);
        self.scan(chunk, tools);
        std::mem::swap(&mut self.output.events, events);
    }

    /// Reads `chunk` if `feed` would only give it back as text, as it does most deltas. If not,
    /// nothing is read. This spares the caller an event and a copy.
    #[inline]
    pub fn pass(&mut self, chunk: &[u8]) -> bool {
        let passes = matches!((&self.mode, self.block, self.end), (Mode::Text, None, End::NotYet))
            && self.held.bytes().is_empty()
            && self.output.content.passes(chunk)
            && self.prose.pass_if_ordinary(chunk);
        self.offset += if passes { chunk.len() } else { 0 };
        passes
    }

    /// Reads the last piece, which may be empty or the whole reply.
    pub fn finish(
        &mut self,
        last: &[u8],
        truncated: bool,
        tools: &dyn Tools,
        events: &mut Vec<Event>,
    ) {
        assert!(!self.is_finished(), "the reply has ended");
        let (is_whole, earlier) = (self.offset == 0 && self.held.bytes().is_empty(), events.len());
        std::mem::swap(&mut self.output.events, events);
        if truncated {
            self.scan(last, tools);
            (self.end, self.output.is_cut) = (End::Cut, true);
            self.scan(b"", tools);
        } else {
            self.end = End::Normal;
            if is_whole && self.block.is_none() && self.is_plain(last, tools) {
                self.release(last);
            } else {
                self.scan(last, tools);
            }
        }
        self.end_text();
        self.output.finish();
        std::mem::swap(&mut self.output.events, events);

        let options = &self.output.options;
        if is_whole && self.has_lone_think_closer && options.starts_in_reasoning.is_none() {
            events.truncate(earlier);
            *self = Self::new(Options { starts_in_reasoning: Some(true), ..options.clone() });
            self.finish(last, truncated, tools, events);
        }
    }

    fn is_plain(&mut self, reply: &[u8], tools: &dyn Tools) -> bool {
        // A reply that opens with a bracket is nearly always a call. With a small enough limit,
        // even a bracket that opens nothing would trip it.
        let is_worth_it = !matches!(reply, [b'<' | b'[' | b'{', ..])
            && reply.len() <= self.output.options.max_buffer_bytes;
        let work = Cell::from_mut(&mut self.work);
        is_worth_it && survey::is_plain(&View { input: Input::whole(reply), tools, work })
    }

    pub fn is_finished(&self) -> bool {
        self.end != End::NotYet
    }

    /// Whether text is being held because it may be a call.
    pub fn is_in_call(&self) -> bool {
        !trim_start(self.held.bytes()).is_empty()
    }

    /// How many pieces of markup were begun, whatever became of them.
    pub fn candidates(&self) -> usize {
        self.candidates
    }

    /// About how many bytes have been read, counting each reading.
    pub fn work(&self) -> usize {
        self.work
    }

    #[inline]
    fn scan(&mut self, chunk: &[u8], tools: &dyn Tools) {
        let mut held = std::mem::take(&mut self.held);
        held.scan(chunk, |text| self.decide(text, tools));
        self.held = held;
    }

    /// Decides as much of `text` as it can, and says how much that was.
    #[inline]
    fn decide(&mut self, text: &[u8], tools: &dyn Tools) -> usize {
        let (work, mut used) = (Cell::new(self.work), 0);
        loop {
            let input = Input { bytes: &text[used..], ended: self.end == End::Normal };
            let view = View { input, tools, work: &work };
            let step = match self.mode {
                Mode::Text => self.text(&view),
                Mode::Candidate(_) => self.candidate(&view),
                Mode::Overflow(_) => self.overflow(&view),
                Mode::Discard => self.discard(&view),
            };
            let Ok(length) = step else { break };
            used += length;
            self.offset += length;
        }
        self.work = work.get();
        used
    }

    fn candidate(&mut self, view: &View<'_>) -> Wait<usize> {
        let Mode::Candidate(candidate) = &mut self.mode else { unreachable!() };
        // The candidate sees no further than the limit, so it trips at one offset however the
        // text arrives.
        let limit = self.output.options.max_buffer_bytes;
        let overlong = view.input.bytes.len() > limit;
        let seen = if overlong {
            View { input: Input { bytes: view.text(0..limit), ended: false }, ..*view }
        } else {
            *view
        };
        let advanced =
            if candidate.reached() > limit { Err(More) } else { candidate.advance(&seen) };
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
        self.impatient = candidate.surroundings.impatient;
        let in_thought = candidate.surroundings.in_thought;
        Ok(match progress {
            Progress::Part(length) => {
                let findings = std::mem::take(&mut candidate.findings);
                candidate.shift(length);
                self.report(view.text(0..length), findings);
                length
            }
            Progress::Whole(length) => {
                let findings = std::mem::take(&mut candidate.findings);
                if in_thought {
                    self.close_block();
                    let message =
                        "read the calls at the end of a thinking block that was never closed";
                    self.output.notice(NoticeKind::Repaired, message, view.text(0..length));
                }
                self.report(view.text(0..length), findings);
                (self.mode, self.prose) = (Mode::Text, Prose::default());
                length
            }
            Progress::Refused { plain } => {
                let reached = self.offset + reached.max(plain);
                if !self.replay.allows(self.offset + plain, reached) {
                    self.quiet_until = self.quiet_until.max(reached);
                } else if in_thought {
                    self.thought_quiet_until = reached;
                }
                self.mode = Mode::Text;
                self.release_unread(view.text(0..plain))
            }
        })
    }

    #[inline]
    fn report(&mut self, markup: &[u8], findings: Findings) {
        // A call that was left unfinished may have been a draft, in a thought that ends inside it.
        const CLOSER: &[u8] = b"</think>";
        let holds_closer = |item: &Item| {
            let (text, at) = (&markup[item.span.clone()], CLOSER.len());
            matches!(item.verdict, Verdict::Rejected { name: None, .. })
                && find_iter(text, CLOSER)
                    .any(|start| matches!(text[start + at..], [] | [b'\n', ..]))
        };
        if !self.has_thought && findings.items.iter().any(holds_closer) {
            self.lone_think_closer(CLOSER);
        }
        self.output.findings(markup, findings);
    }

    fn trip_limit(&mut self, view: &View<'_>) -> usize {
        let Mode::Candidate(candidate) = std::mem::replace(&mut self.mode, Mode::Text) else {
            unreachable!()
        };
        let limit = self.output.options.max_buffer_bytes;
        let mut message =
            format!("a possible call is over max_buffer_bytes ({limit}), so it is text");
        match candidate.overflow(view) {
            Overflow::Text => self.quiet_until = self.offset + limit,
            Overflow::Until(wreck) => self.mode = Mode::Overflow(wreck),
            Overflow::Endless => {
                self.quiet_until = usize::MAX;
                message.push_str(", and so is any later call");
            }
        }
        self.output.notice(NoticeKind::Limit, message, whole_characters(view.input.bytes, limit));
        0
    }

    fn overflow(&mut self, view: &View<'_>) -> Wait<usize> {
        let Mode::Overflow(wreck) = &mut self.mode else { unreachable!() };
        let skipped = wreck.skip(&view.with_end(self.end != End::NotYet), &Captures::default());
        let length = std::mem::take(&mut wreck.pos);
        self.release(view.text(0..length));
        match skipped {
            Ok(()) => (self.mode, self.prose) = (Mode::Text, Prose::default()),
            Err(More) if length == 0 => return Err(More),
            Err(More) => {}
        }
        Ok(length)
    }

    fn discard(&mut self, view: &View<'_>) -> Wait<usize> {
        self.hide(view.input.bytes);
        Some(view.input.bytes.len()).filter(|&length| length > 0).ok_or(More)
    }

    /// Keeps `text` for a notice, as far as the limit allows.
    fn hide(&mut self, text: &[u8]) {
        // One byte beyond the limit shows whether the cut falls inside a character.
        let room = (self.output.options.max_buffer_bytes + 1).saturating_sub(self.hidden.len());
        self.hidden.extend_from_slice(&text[..text.len().min(room)]);
    }

    fn report_hidden(&mut self, kind: NoticeKind, message: &str) {
        let hidden = std::mem::take(&mut self.hidden);
        self.output.notice(
            kind,
            message,
            whole_characters(&hidden, self.output.options.max_buffer_bytes),
        );
    }
}

/// At most the first `most` bytes of `text`, ending between characters.
fn whole_characters(text: &[u8], most: usize) -> &[u8] {
    let continues = |end: &usize| text.get(*end).is_some_and(|byte| byte & 0xC0 == 0x80);
    &text[..(0..=most.min(text.len())).rev().find(|end| !continues(end)).unwrap_or(0)]
}
