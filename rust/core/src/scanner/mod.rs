//! The scanner: one pass over a reply, in pieces of any size.
//!
//! It skips text up to the next byte that can open something ([`text`]), reads one piece of markup
//! at a time ([`candidate`]), and reports what it has decided ([`output`]). The caller's chunk is
//! scanned in place, and only the undecided tail is kept.
//!
//! While it skips text, it follows what would make a call there a quotation: Markdown and data
//! ([`prose`]), reasoning ([`blocks`]), and the tags of a call that was not read ([`enclosure`]).
//! Events that the rest of the reply may undo wait in [`start`] and [`repeats`].

mod blocks;
mod brackets;
mod candidate;
mod constraints;
mod enclosure;
mod findings;
mod mention;
mod options;
mod output;
mod prose;
mod quotes;
mod recent;
mod repeats;
mod skipper;
mod start;
mod streaming;
mod strings;
mod survey;
mod text;
mod trigger;
mod trim;
mod unknown_format;

use std::cell::Cell;

pub use options::{Demands, Options, StrictFormat};

use self::blocks::Blocks;
use self::candidate::{Candidate, Overflow, Progress};
use self::enclosure::Enclosure;
use self::findings::Findings;
pub(crate) use self::output::Output;
use self::prose::Prose;
use self::recent::RecentText;
use self::repeats::LoopFilter;
use self::skipper::BrokenCallSkipper;
use self::start::Start;
pub(crate) use self::streaming::Streaming;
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

enum Mode {
    Text,
    /// A candidate is larger than all the rest of a scanner, which is idle for most of its life.
    Candidate(Box<Candidate>),
    /// Passing on, as text, the rest of a call that was too long to hold.
    Overflow(Box<BrokenCallSkipper>),
    /// After an invented result or turn.
    Discard,
}

/// Time is linear in the reply, and the text held is bounded by [`Options::max_buffer_bytes`].
pub struct Scanner {
    held: Held,
    /// Where in the reply the undecided text begins.
    offset: usize,
    end: End,
    /// A caller's stop string may be what ends the reply.
    may_be_stopped: bool,
    start: Start,
    mode: Mode,
    prose: Prose,
    recent: RecentText,
    enclosure: Enclosure,
    block: Option<&'static Block>,
    blocks: Blocks,
    /// Text that will be reported in a notice and nowhere else.
    hidden: Vec<u8>,
    replay: Replay,
    /// No call begins before this offset; the second limit ends with the current thought.
    quiet_until: usize,
    thought_quiet_until: usize,
    /// The offset of the last opener that turned out to be text.
    refused_at: Option<usize>,
    impatient: bool,
    /// How much of the held text the candidate has been shown, while it may yet go live.
    shown: usize,
    output: Output,
    loops: LoopFilter,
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
            may_be_stopped: false,
            start: Start::new(&options),
            mode: Mode::Text,
            prose: Prose::default(),
            recent: RecentText::default(),
            enclosure: Enclosure::default(),
            block: None,
            blocks: Blocks::default(),
            hidden: Vec::new(),
            replay: Replay::default(),
            quiet_until: 0,
            thought_quiet_until: 0,
            refused_at: None,
            impatient: false,
            shown: 0,
            output: Output::new(options),
            loops: LoopFilter::default(),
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
        self.borrow_buffer(events);
        self.scan(chunk, tools);
        self.hand_over(events);
    }

    /// Writes into the caller's buffer where both are empty, which spares an allocation.
    #[inline]
    fn borrow_buffer(&mut self, events: &mut Vec<Event>) {
        if events.is_empty() && self.output.events.is_empty() {
            std::mem::swap(&mut self.output.events, events);
        }
    }

    /// Moves the events that need not wait to `events`.
    #[inline]
    fn hand_over(&mut self, events: &mut Vec<Event>) {
        let (ours, from) = (&mut self.output.events, events.len());
        match &mut self.start.waiting {
            Some(waiting) => events.extend(ours.drain(..std::mem::take(&mut waiting.first_event))),
            None if from == 0 => std::mem::swap(ours, events),
            None => events.append(ours),
        }
        self.loops.filter(events, from, self.output.options.max_buffer_bytes);
    }

    /// Reads `chunk` if `feed` would only give it back as text, as it does most deltas. If not,
    /// nothing is read. This spares the caller an event and a copy.
    #[inline]
    pub fn pass(&mut self, chunk: &[u8]) -> bool {
        let passes = matches!((&self.mode, self.block, self.end), (Mode::Text, None, End::NotYet))
            && self.held.bytes().is_empty()
            && !self.has_waiting_events()
            && !self.recent.has_suspects()
            && self.output.content.passes(chunk)
            && self.prose.pass_if_ordinary(chunk);
        if passes {
            self.offset += chunk.len();
            self.recent.push(chunk);
        }
        passes
    }

    /// Says, before `finish`, that a caller's stop string may have ended the reply. A call in a
    /// thought that is still open is then a draft.
    pub fn note_possible_stop(&mut self) {
        self.may_be_stopped = true;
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
        let is_whole = self.offset == 0 && self.held.bytes().is_empty();
        if is_whole {
            self.start.read_whole();
        }
        self.borrow_buffer(events);
        if truncated {
            self.scan(last, tools);
            (self.end, self.output.is_cut) = (End::Cut, true);
            self.scan(b"", tools);
        } else {
            self.end = End::Normal;
            let work = &Cell::new(self.work);
            let reply = View { input: Input::whole(last), tools, work };
            let is_plain = is_whole && self.is_plain(&reply);
            self.work = work.get();
            if is_plain { self.output.text(last) } else { self.scan(last, tools) }
        }
        self.end_start(tools);
        self.end_text(&View { input: Input::whole(b""), tools, work: &Cell::new(0) });
        self.output.finish();
        self.hand_over(events);
        self.loops.release(truncated, events);
    }

    /// Whether `rest`, which begins the reply or follows a block, is surely text to the end.
    fn is_plain(&self, rest: &View<'_>) -> bool {
        let text = rest.input.bytes;
        // A short text that opens with a bracket is nearly always a call.
        let is_worth_it =
            text.len() > 1024 || !matches!(trim_start(text), [b'<' | b'[' | b'{', ..]);
        is_worth_it
            && rest.input.ended
            && self.block.is_none()
            && !self.output.has_called
            && !self.blocks.is_in_wrapper()
            // With a small enough limit, even a bracket that opens nothing would trip it.
            && text.len() <= self.output.options.max_buffer_bytes
            && survey::is_plain(rest)
    }

    pub fn is_finished(&self) -> bool {
        self.end != End::NotYet
    }

    /// Whether text is being held because it may be a call.
    pub fn is_in_call(&self) -> bool {
        !trim_start(self.held.bytes()).is_empty()
            || self.output.has_called && self.has_waiting_events()
    }

    #[inline]
    fn has_waiting_events(&self) -> bool {
        self.start.waiting.is_some() || self.loops.is_holding()
    }

    /// Whether the reply began inside reasoning, as the caller said or the reply has shown.
    pub fn began_in_reasoning(&self) -> Option<bool> {
        self.start.began_in_reasoning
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
        let (work, base) = (Cell::new(self.work), self.offset);
        loop {
            let before = self.before_step();
            let input =
                Input { bytes: &text[self.offset - base..], ended: self.end == End::Normal };
            let view = View { input, tools, work: &work };
            let step = match self.mode {
                Mode::Text => self.text(&view),
                Mode::Candidate(_) => self.candidate(&view),
                Mode::Overflow(_) => self.overflow(&view),
                Mode::Discard => self.discard(&view),
            };
            let Ok(length) = step else { break };
            self.offset += length;
            if self.recent.has_suspects() {
                self.recent.judge_suspects(&view, false);
            }
            self.after_step(before, text, base);
        }
        self.work = work.get();
        let used = self.offset - base;
        if self.end != End::Normal || self.needs_text_at_end() {
            self.keep_waiting_text(&text[..used], base);
        }
        used
    }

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
                true => next_boundary(bytes, self.shown + 1),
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

    fn candidate(&mut self, view: &View<'_>) -> Wait<usize> {
        let Mode::Candidate(candidate) = &self.mode else { unreachable!() };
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
            if candidate.reached() > limit { Err(More) } else { self.advance_candidate(&seen) };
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
        self.impatient = candidate.surroundings.impatient;
        let in_thought = candidate.surroundings.thought.is_some();
        let findings = std::mem::take(&mut candidate.findings);
        self.enclosure.is_endless |= findings.is_endless;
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
                self.recent.push(view.text(0..length));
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
        self.output.findings(markup.input.bytes, findings);
    }

    /// Begins afresh after markup. A string that was lost track of may still be open.
    fn restart_prose(&mut self) {
        self.enclosure.follows_broken_call |= self.prose.has_lost_track();
        self.prose = Prose::default();
        self.recent.interrupt();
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
        self.output.notice(NoticeKind::Limit, message, whole_characters(view.input.bytes, limit));
        self.output.abort_call();
        0
    }

    fn overflow(&mut self, view: &View<'_>) -> Wait<usize> {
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

    fn discard(&mut self, view: &View<'_>) -> Wait<usize> {
        let length = self.find_thought_end_in_discarded(view)?;
        self.hide(view.text(0..length));
        Ok(length)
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

/// The first offset from `pos` on that is between characters, or the end of `text`.
fn next_boundary(text: &[u8], pos: usize) -> usize {
    pos + text[pos..].iter().take_while(|&&byte| byte & 0xC0 == 0x80).count()
}

/// At most the first `most` bytes of `text`, ending between characters.
fn whole_characters(text: &[u8], most: usize) -> &[u8] {
    let continues = |end: &usize| text.get(*end).is_some_and(|byte| byte & 0xC0 == 0x80);
    &text[..(0..=most.min(text.len())).rev().find(|end| !continues(end)).unwrap_or(0)]
}
