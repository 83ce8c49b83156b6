//! The scanner's public methods, and the loop that takes one step after another.

use std::cell::Cell;

use super::enclosure::Enclosure;
use super::options::{Options, StrictFormat};
use super::output::Output;
use super::prose::Prose;
use super::recent::RecentText;
use super::repeats::LoopFilter;
use super::start::Start;
use super::state::{Blocks, End, Mode, Scanner};
use super::survey;
use crate::event::Event;
use crate::formats::PREOPENED_THOUGHT;
use crate::input::{Held, Input, trim_start};
use crate::pattern::View;
use crate::replay::Replay;
use crate::tools::{Tools, Toolset};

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
            surveyed_until: 0,
            refused_at: None,
            has_searched_to_end: false,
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
            && self.pass_if_ordinary(chunk);
        if passes {
            self.output.count_to(self.offset + chunk.len(), chunk, self.offset);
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
            let learned = self.output.options.learned.as_deref();
            let reply = View { input: Input::whole(last), tools, learned, work };
            let is_plain = is_whole && self.is_plain(&reply);
            self.work = work.get();
            if is_plain { self.output.text(last) } else { self.scan(last, tools) }
        }
        self.end_start(tools);
        self.end_text(&View {
            input: Input::whole(b""),
            tools,
            learned: None,
            work: &Cell::new(0),
        });
        self.output.finish();
        self.hand_over(events);
        self.loops.finish(truncated, events);
    }

    /// Whether `rest`, which begins the reply or follows a block, is surely text to the end.
    pub(super) fn is_plain(&self, rest: &View<'_>) -> bool {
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

    /// Whether all the rest of the reply will be dropped, whatever it is. While the reply may have
    /// begun inside reasoning, a closer could still show an invented result to be part of a draft.
    pub fn drops_the_rest(&self) -> bool {
        matches!(self.mode, Mode::Discard) && !self.start.is_open_question
    }

    /// Whether text is being held because it may be a call.
    pub fn is_in_call(&self) -> bool {
        !trim_start(self.held.bytes()).is_empty()
            || self.output.has_called && self.has_waiting_events()
    }

    /// Whether the text so far stops inside the arguments of a call, or in a string under a key.
    pub(crate) fn is_in_value(&self) -> bool {
        match &self.mode {
            Mode::Candidate(candidate) => candidate.is_in_body(),
            Mode::Overflow(_) => true,
            _ => self.prose.in_string() && self.prose.may_be_quoted(),
        }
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
    pub(super) fn scan(&mut self, chunk: &[u8], tools: &dyn Tools) {
        let mut held = std::mem::take(&mut self.held);
        held.scan(chunk, |text| self.decide(text, tools));
        self.held = held;
    }

    /// Decides as much of `text` as it can, and says how much that was.
    #[inline]
    fn decide(&mut self, text: &[u8], tools: &dyn Tools) -> usize {
        let (work, base) = (Cell::new(self.work), self.offset);
        let learned = self.output.options.learned.clone();
        loop {
            let before = self.before_step();
            let input =
                Input { bytes: &text[self.offset - base..], ended: self.end == End::Normal };
            let view = View { input, tools, learned: learned.as_deref(), work: &work };
            let step = match self.mode {
                Mode::Text => self.text(&view),
                Mode::Candidate(_) => {
                    self.output.count_to(self.offset, text, base);
                    self.candidate(&view)
                }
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
            self.output.count_to(self.offset, text, base);
        }
        used
    }
}

impl StrictFormat {
    /// Calls must be written as the one in `example` is. `None` if there is no call in it.
    pub fn from_example(example: &[u8], wraps_answer: bool, reading: &Options) -> Option<Self> {
        let (tools, mut events) = (Toolset::any(), Vec::new());
        Scanner::new(Options { learned: reading.learned.clone(), ..Options::default() }).finish(
            example,
            false,
            &tools,
            &mut events,
        );
        events.into_iter().find_map(|event| match event {
            Event::Call(call) => Some(Self { layout: Some(call.layout), wraps_answer }),
            _ => None,
        })
    }
}
