//! The scanner's handling of markup that is not a call: blocks of reasoning or content, the
//! wrappers round an answer, stray closers and invented results.

use std::ops::Range;

use super::constraints::Seen;
use super::mention::{
    Closer, closes_thought, is_in_sentence, opens_mid_line, opens_thought, reads_on,
};
use super::start::{LATE_REASONING, LoneCloser};
use super::state::{End, Mode, Scanner};
use crate::event::{Event, NoticeKind};
use crate::formats::index::{find_marker, marked_opens};
use crate::formats::{
    Channel, ChannelBlock, Effect, Marker, PREOPENED_THOUGHT, ResultSign, SYMBOL, is_special_token,
};
use crate::input::{More, Wait};
use crate::pattern::View;

/// The first offset from `pos` on at which a thought's opener or closer may begin.
fn possible_marker(view: &View<'_>, pos: usize) -> Option<usize> {
    let text = view.input.bytes.get(pos..)?;
    let is_usual = |byte: &u8| matches!(byte, b'<' | b'[') || *byte == SYMBOL[0];
    let found = match view.learned {
        Some(learned) => (0..text.len())
            .find(|&at| is_usual(&text[at]) || learned.unusual_openers.agreeing(&text[at..]) != 0),
        None => memchr::memchr3(b'<', b'[', SYMBOL[0], text),
    };
    Some(pos + found?)
}

/// The closers of a thought in `view`, which is whole, up to the first opener of one.
fn lone_thought_closers<'v>(view: &'v View<'_>) -> impl Iterator<Item = Range<usize>> + 'v {
    std::iter::successors(possible_marker(view, 0), |&at| possible_marker(view, at + 1))
        .take_while(|&at| find_marker(view, at, opens_thought) == Ok(None))
        .filter_map(move |at| Some(at..find_marker(view, at, closes_thought).ok()??))
}

impl Scanner {
    pub(super) fn channel(&self) -> Channel {
        self.block.map_or(Channel::Content, |block| block.channel)
    }

    fn is_in_preopened_thought(&self) -> bool {
        self.block.is_some_and(|block| std::ptr::eq(block, &PREOPENED_THOUGHT))
    }

    /// Whether a marker with this effect may show where the reasoning ends and the answer begins.
    fn bears_on_reasoning(&self, effect: &Effect) -> bool {
        let (is_first, is_unsure) =
            (!self.output.content.has_started(), self.start.is_open_question);
        match effect {
            Effect::Opens(block) if block.channel == Channel::Reasoning => is_first || is_unsure,
            Effect::Opens(block) => block.channel == Channel::Content && is_first,
            Effect::BeginsAnswer => is_first,
            Effect::ClosesThought => is_first || is_unsure,
            Effect::ClosesPromptedThought => is_unsure,
            _ => false,
        }
    }

    /// Whether a marker with this effect would mean anything here.
    pub(super) fn could_act(&self, effect: &Effect) -> bool {
        let (prose, has_called) = (&self.prose, self.output.has_called);
        if self.block.is_some() {
            // Some models open a thought that their template has already opened.
            return self.is_in_preopened_thought()
                && match effect {
                    Effect::Opens(block) => {
                        block.channel == Channel::Reasoning
                            && (block.is_prompted || prose.follows_markup())
                    }
                    effect => matches!(effect, Effect::ClosesPromptedThought),
                };
        } else if !self.output.options.reads_calls && !self.bears_on_reasoning(effect) {
            return false;
        }
        match effect {
            Effect::Opens(_) | Effect::Nothing | Effect::BeginsAnswer | Effect::EndsTurn => true,
            Effect::ShowsTurns => !prose.is_cited(),
            Effect::InventsTurn => has_called || !self.enclosure.is_in_nested_element(),
            Effect::ClosesThought | Effect::ClosesPromptedThought => !self.blocks.has_thought,
            Effect::WrapsAnswer(_) => {
                self.blocks.has_thought
                    && !self.blocks.is_in_wrapper()
                    && prose.follows_markup()
                    && !has_called
                    && !self.output.content.has_started()
            }
            Effect::ClosesWrapper => self.blocks.is_in_wrapper(),
            Effect::ClosesNothing => prose.begins_line() || prose.follows_tag(),
            Effect::ClosesCall | Effect::EndsCall => has_called && prose.follows_markup(),
            Effect::PrecedesCall => !prose.is_mid_sentence() && !self.enclosure.is_possible(),
            Effect::InventsResult(ResultSign::Certain) => {
                has_called || !self.blocks.has_reported_result
            }
            Effect::InventsResult(ResultSign::AfterCall) => has_called,
            Effect::InventsResult(ResultSign::Label) => has_called && prose.begins_line(),
        }
    }

    /// Whether the marker that ends at `end` is used, and not only talked about. `view` begins
    /// with it, at `offset` in the reply.
    pub(super) fn is_meant(
        &mut self,
        marker: &'static Marker,
        view: &View<'_>,
        end: usize,
        offset: usize,
    ) -> Wait<bool> {
        let prose = &self.prose;
        let begins_sentence = (!prose.is_mid_sentence() || prose.follows_full_stop())
            && !prose.is_cited()
            && !self.enclosure.is_sure();
        let is_used = || Ok(!view.toolset().is_empty() && !reads_on(view, end)?);
        match &marker.effect {
            Effect::Opens(block) => self.opens(block, view, end, offset),
            Effect::ShowsTurns => {
                self.blocks.has_shown_turns = true;
                Ok(false)
            }
            Effect::EndsTurn => Ok(begins_sentence),
            Effect::InventsTurn => Ok(!view.toolset().is_empty()
                && (begins_sentence
                    || self.output.has_called && !is_in_sentence(prose, view, end)?)),
            Effect::ClosesNothing => is_used(),
            Effect::PrecedesCall => Ok(is_used()? && marked_opens(view, view.after_gap(end)?)?),
            Effect::InventsResult(_) if !self.output.has_called => {
                Ok(begins_sentence && is_used()?)
            }
            Effect::ClosesWrapper => view.has(self.blocks.wrapper_close, 0),
            Effect::ClosesPromptedThought if view.has(self.blocks.prompted_close, 0)? => Ok(false),
            Effect::ClosesThought if self.blocks.has_mentioned_thought => {
                Ok(!prose.is_mid_sentence() && !reads_on(view, end)?)
            }
            _ => Ok(!is_in_sentence(prose, view, end)?),
        }
    }

    /// Whether the opener of `block`, which `view` begins with, is used.
    fn is_opener_used(
        &mut self,
        block: &'static ChannelBlock,
        view: &View<'_>,
        end: usize,
        offset: usize,
    ) -> Wait<bool> {
        const FURTHEST_CLOSER: usize = 64 << 10;
        let (prose, has_space) = (&self.prose, view.input.get(end)? == Some(b' '));
        let follows_stop = prose.follows_full_stop() || prose.follows_colon();
        if !(prose.begins_line() || follows_stop && has_space) {
            return opens_mid_line(prose, view, end);
        } else if !has_space || is_special_token(view.text(0..end)) || !reads_on(view, end)? {
            return Ok(true);
        }
        // A sentence seems to go on, as it does after a mention. Only the closer can tell.
        let range = end..FURTHEST_CLOSER.min(self.output.options.max_buffer_bytes).max(end);
        Ok(match self.blocks.closer_search.find(block, view, range, offset)? {
            Closer::Used | Closer::OutOfReach => true,
            Closer::Mentioned => false,
            Closer::Absent => self.end == End::Cut || self.may_be_stopped,
        })
    }

    /// As `is_opener_used`, and it takes note of an opener that is only mentioned.
    fn opens(
        &mut self,
        block: &'static ChannelBlock,
        view: &View<'_>,
        end: usize,
        offset: usize,
    ) -> Wait<bool> {
        let is_nested = self.block.is_some() && !self.prose.follows_markup();
        let is_xml = block.channel == Channel::Reasoning
            && !is_special_token(view.text(0..end))
            && match (self.enclosure.is_in_element(), self.prose.follows_tag_and_gap()) {
                (true, true) => true,
                (in_element, _) => block.is_prompted && (in_element || self.prose.follows_tag()),
            };
        let opens = !is_nested && !is_xml && self.is_opener_used(block, view, end, offset)?;
        if block.is_prompted {
            self.blocks.prompted_close = block.close;
        } else if !opens && block.channel == Channel::Reasoning {
            // After `<think>...`, the closer is surely part of the same mention.
            let is_word = !is_xml && view.input.get(end)?.is_some_and(|it| b" \"',)".contains(&it));
            self.blocks.has_mentioned_thought |= is_word;
            if !is_word {
                self.note_thought(None);
            }
        }
        Ok(opens)
    }

    /// Acts on the marker that `view` begins with, and gives the length of text that it dealt with.
    pub(super) fn marker(
        &mut self,
        marker: &'static Marker,
        view: &View<'_>,
        length: usize,
    ) -> usize {
        let text = view.text(0..length);
        match &marker.effect {
            Effect::ClosesPromptedThought if self.block.is_some() => self.close_block(),
            Effect::ClosesThought | Effect::ClosesPromptedThought
                if self.start.is_open_question =>
            {
                let span = self.offset..self.offset + length;
                let may_be_data = self.enclosure.is_sure() || self.enclosure.is_in_nested_element();
                self.start.closer = Some(LoneCloser { span, may_be_data });
                return 0;
            }
            // The template opened a thought, and the model had nothing to put in it.
            Effect::ClosesThought
                if !self.output.has_called && !self.output.content.has_started() =>
            {
                self.blocks.has_thought = true;
            }
            Effect::ClosesThought | Effect::ClosesPromptedThought => {
                self.report_late_closer(text);
                self.release(text);
                self.restart_prose();
                return length;
            }
            Effect::ClosesNothing => {
                let message = "a call's closing marker follows no call that can be read";
                self.output.notice(NoticeKind::Rejected, message, text);
                return self.release_unread(text);
            }
            Effect::InventsResult(_) if !self.output.has_called => {
                let message = "the reply holds a tool's result, though no tool was called; write \
                               the call and wait for its result, or answer without one";
                self.output.notice(NoticeKind::Rejected, message, text);
                self.blocks.has_reported_result = true;
                return self.release_unread(text);
            }
            Effect::EndsTurn | Effect::InventsTurn | Effect::PrecedesCall
                if self.closes_element(text) =>
            {
                return self.release_unread(text);
            }
            Effect::InventsResult(_) | Effect::InventsTurn => {
                self.hide(text);
                self.mode = Mode::Discard;
                self.output.events.push(Event::TurnEnd);
            }
            Effect::Opens(_)
                if !self.output.options.reads_calls && self.output.content.has_started() =>
            {
                self.note_thought(Some(false));
                return self.release_unread(text);
            }
            Effect::Opens(block) => {
                self.open_block(block);
                if matches!(block.channel, Channel::Undeliverable | Channel::Aside) {
                    self.hide(text);
                    self.start.settle(Some(false));
                }
            }
            Effect::ClosesCall | Effect::PrecedesCall => {
                self.output.notice(
                    NoticeKind::Repaired,
                    "dropped a closing marker that closes nothing",
                    text,
                );
            }
            Effect::WrapsAnswer(close) => self.blocks.wrapper_close = close,
            Effect::ClosesWrapper => self.blocks.wrapper_close = &[],
            Effect::ShowsTurns => unreachable!("it is never meant as markup"),
            Effect::Nothing | Effect::BeginsAnswer | Effect::EndsCall | Effect::EndsTurn => {}
        }
        self.output.content.markup();
        self.restart_prose();
        length
    }

    /// Whether `marker`, such as `</s>`, begins with the closing tag of an element that the reply
    /// has opened.
    fn closes_element(&self, marker: &[u8]) -> bool {
        let name =
            marker.strip_prefix(b"</").and_then(|it| it.split_inclusive(|&b| b == b'>').next());
        name.is_some_and(|name| {
            self.enclosure.is_directly_in(&name[..name.len() - 1])
                || memchr::memmem::find(self.recent.text(), &[b"<", name].concat()).is_some()
        })
    }

    /// Takes note that a later closer shows nothing about how the reply began.
    fn note_thought(&mut self, began_in_reasoning: Option<bool>) {
        self.blocks.has_thought = true;
        self.start.settle(began_in_reasoning);
    }

    /// Reports a closer with no opener, in a reply that was said not to begin in reasoning.
    fn report_late_closer(&mut self, closer: &[u8]) {
        (self.blocks.has_thought, self.start.began_in_reasoning) = (true, Some(true));
        self.output.notice(NoticeKind::LateReasoning, LATE_REASONING, closer);
    }

    /// A call that was left unfinished may have been a draft, in a thought that ends inside it.
    /// `call` begins at `offset` in the reply.
    pub(super) fn find_thought_end_in_broken_call(&mut self, call: &View<'_>, offset: usize) {
        let ends_line =
            |closer: &Range<usize>| matches!(call.input.bytes[closer.end..], [] | [b'\n', ..]);
        if self.blocks.has_thought {
            return;
        }
        match lone_thought_closers(call).find(ends_line) {
            Some(closer) if self.start.is_open_question => {
                let span = offset + closer.start..offset + closer.end;
                self.start.closer.get_or_insert(LoneCloser { span, may_be_data: true });
            }
            Some(closer) => self.report_late_closer(call.text(closer)),
            None => {}
        }
    }

    /// A call and its invented result may both have been a draft, in a thought that ends later.
    /// Gives the length of the text that surely comes before that end.
    pub(super) fn find_thought_end_in_discarded(&mut self, view: &View<'_>) -> Wait<usize> {
        let (view, bytes) = (&view.with_end(self.end != End::NotYet), view.input.bytes);
        if bytes.is_empty() {
            return Err(More);
        } else if !self.start.is_open_question {
            return Ok(bytes.len());
        } else if let Some(end) = find_marker(view, 0, closes_thought)? {
            let span = self.offset..self.offset + end;
            self.start.closer = Some(LoneCloser { span, may_be_data: false });
            return Ok(0);
        } else if find_marker(view, 0, opens_thought)?.is_some() {
            self.note_thought(Some(false));
        }
        Ok(possible_marker(view, 1).unwrap_or(bytes.len()))
    }

    /// A thought may leave a fence open. That matters where its calls or all its text are waiting.
    pub(super) fn note_fenced_closer(&mut self, view: &View<'_>, offset: usize) -> Wait<()> {
        if self.start.waiting.is_some()
            && (self.output.has_called || self.output.options.expects_reasoning)
            && !self.prose.fence_holds_closer()
            && let Some(end) = find_marker(view, 0, closes_thought)?
        {
            self.start.fenced_closer = Some(offset..offset + end);
            self.prose.note_closer_in_fence();
        }
        Ok(())
    }

    pub(super) fn open_block(&mut self, block: &'static ChannelBlock) {
        if self.block.replace(block).is_none() {
            self.blocks.outer_enclosure = self.enclosure.clone();
        }
        self.output.content.markup();
        self.recent.interrupt();
        match block.channel {
            Channel::Reasoning => {
                if !block.is_prompted || self.prose.follows_markup() {
                    self.note_thought(Some(false));
                }
                self.output.reasoning.new_block();
                self.output.see(Seen::Reasoning);
            }
            Channel::Answer => self.output.see(Seen::AnswerStart),
            Channel::Content | Channel::Undeliverable | Channel::Aside => {}
        }
    }

    /// Acts on the closer that `view` begins with, and gives the length of text that it dealt with.
    pub(super) fn end_block(&mut self, view: &View<'_>, length: usize) -> usize {
        self.close_block();
        // What follows a thought is often the whole answer. A look after every block would make
        // time quadratic.
        let is_first = !std::mem::replace(&mut self.blocks.has_ended_block, true);
        let rest = view.from(length);
        if is_first && self.is_plain(&rest) {
            self.output.text(rest.input.bytes);
            return view.input.bytes.len();
        }
        length
    }

    pub(super) fn close_block(&mut self) {
        match self.channel() {
            Channel::Reasoning => self.output.reasoning.markup(),
            Channel::Answer => self.output.see(Seen::AnswerEnd),
            Channel::Content => {}
            Channel::Undeliverable => {
                let message = "dropped a message to a tool that has no JSON arguments";
                self.report_hidden(NoticeKind::Rejected, message);
            }
            Channel::Aside => {
                self.report_hidden(
                    NoticeKind::Discarded,
                    "dropped a message that was not for the user",
                );
            }
        }
        self.output.content.markup();
        // A closer inside a value may be data, and then so is what follows it.
        let is_in_value = match self.channel() {
            Channel::Reasoning => {
                self.enclosure.is_sure()
                    || self.prose.in_string()
                    || self.thought_quiet_until > self.offset
            }
            channel => channel == Channel::Undeliverable,
        };
        self.enclosure = std::mem::take(&mut self.blocks.outer_enclosure);
        self.enclosure.follows_broken_call |= is_in_value;
        (self.block, self.prose, self.thought_quiet_until) = (None, Default::default(), 0);
    }

    /// Deals with whatever is still open when the reply ends. `view` gives the tools.
    pub(super) fn end_text(&mut self, view: &View<'_>) {
        self.recent.judge_suspects(view, true);
        if let Some((suspect, call)) = self.recent.unread_call.take()
            && !self.output.has_rejected
        {
            self.output.notice(NoticeKind::Rejected, suspect.message(), &call);
        }
        if matches!(self.mode, Mode::Discard) {
            let message =
                "dropped a tool result or a turn that the model invented, and all after it";
            self.report_hidden(NoticeKind::Discarded, message);
        }
        match self.channel() {
            Channel::Undeliverable | Channel::Aside => self.close_block(),
            Channel::Answer if self.end == End::Normal => {
                self.output.notice(
                    NoticeKind::Repaired,
                    "supplied the final answer's missing closing tag",
                    b"",
                );
            }
            _ => {}
        }
    }
}
