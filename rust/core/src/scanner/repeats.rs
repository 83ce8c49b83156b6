//! Notices calls that repeat earlier ones, and tells a deliberate repeat from a loop.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::event::{Call, Event, Notice, NoticeKind, quoted};
use crate::input::is_space;
use crate::json::{Dialect, Reader};

/// The most calls in one round of a loop that is recognised.
const LONGEST_CYCLE: usize = 8;

/// Holds back repeated calls, and what follows them, until a new call or the reply's end shows that
/// they were meant. A model that is stuck in a loop is still repeating itself at its token limit.
#[derive(Default)]
pub struct LoopFilter {
    last: Option<Arc<Call>>,
    earlier: VecDeque<Arc<Call>>,
    /// The events since the repeats began, if they have.
    held: Option<Vec<Event>>,
    held_bytes: usize,
    /// The repeats were too long to hold, so the rest of them are dropped as they come.
    is_looping: bool,
}

impl LoopFilter {
    pub fn is_holding(&self) -> bool {
        self.held.is_some()
    }

    /// The last call, once `events` have been filtered too.
    pub fn last_call_after(&self, events: &[Event]) -> Option<Arc<Call>> {
        events.iter().rev().find_map(as_call).or(self.last.as_ref()).cloned()
    }

    /// Filters `events[from..]`, holding at most about `limit` bytes.
    #[inline]
    pub fn filter(&mut self, events: &mut Vec<Event>, from: usize, limit: usize) {
        let mut calls = events[from..].iter().filter_map(as_call);
        match (&self.last, self.is_holding(), calls.next(), calls.next()) {
            (_, false, None, _) => {}
            (None, _, first, None) => self.last = first.cloned(),
            _ => events.split_off(from).into_iter().for_each(|it| self.pass(it, events, limit)),
        }
    }

    fn pass(&mut self, event: Event, out: &mut Vec<Event>, limit: usize) {
        if let Event::Call(call) = &event {
            let follows_itself = self.follows_itself(call);
            if !self.record(call) {
                self.release(false, out);
                self.is_looping = false;
            } else if self.held.is_none() {
                self.held = Some(Vec::new());
                // A repeat of any other call may have been streamed already, so it is kept.
                if !follows_itself {
                    return out.push(event);
                }
            }
        }
        let Some(held) = &mut self.held else { return out.push(event) };
        self.held_bytes += match &event {
            Event::Text(text) | Event::Reasoning(text) => text.len(),
            Event::Call(call) => call.name.len() + call.arguments.len(),
            Event::Notice(notice) => notice.raw.len(),
            // A call that may be dropped goes out whole.
            Event::CallStart(_) | Event::CallDelta(_) | Event::CallAbort => return,
            _ => 0,
        };
        held.push(event);
        self.is_looping |= self.held_bytes > limit;
        if self.is_looping {
            self.release(true, out);
            self.held = Some(Vec::new());
        }
    }

    fn follows_itself(&self, call: &Call) -> bool {
        self.last.as_ref().is_some_and(|last| repeats(last, &call.name, &call.arguments))
    }

    /// Remembers `call`, and says whether it repeats a recent one.
    fn record(&mut self, call: &Arc<Call>) -> bool {
        let is_same = |it: &Arc<Call>| it.name == call.name && it.arguments == call.arguments;
        let is_repeat = self.follows_itself(call) || self.earlier.iter().any(is_same);
        if let Some(last) = self.last.replace(call.clone()) {
            self.earlier.truncate(LONGEST_CYCLE - 2);
            self.earlier.push_front(last);
        }
        is_repeat
    }

    /// Gives up all that is held, at the end of a reply that may have been `truncated`.
    #[inline]
    pub fn finish(&mut self, truncated: bool, out: &mut Vec<Event>) {
        self.release(truncated && !self.held.as_deref().is_some_and(has_moved_on), out);
    }

    /// Gives up all that is held. If it `is_loop`, each repeat becomes a notice.
    #[inline]
    fn release(&mut self, is_loop: bool, out: &mut Vec<Event>) {
        let Some(held) = self.held.take() else { return };
        self.held_bytes = 0;
        out.extend(held.into_iter().map(|event| match event {
            Event::Call(call) if is_loop => Event::Notice(Notice {
                kind: NoticeKind::Duplicate,
                message: format!(
                    "dropped a call to {} that repeats without end",
                    quoted(&call.name)
                ),
                raw: call.arguments.clone(),
            }),
            event => event,
        }));
    }
}

#[inline]
fn as_call(event: &Event) -> Option<&Arc<Call>> {
    match event {
        Event::Call(call) => Some(call),
        _ => None,
    }
}

/// Whether more words follow the last call in `events` than stand between any two. One word may be
/// the start of another call.
fn has_moved_on(events: &[Event]) -> bool {
    let mut gaps = events.rsplit(|event| matches!(event, Event::Call(_))).map(|gap| {
        // The two are kept apart, since a thought opens a new line only if an earlier one went out.
        let (mut text, mut thought) = (Vec::new(), vec![b' ']);
        for event in gap {
            match event {
                Event::Text(piece) => text.extend_from_slice(piece),
                Event::Reasoning(piece) => thought.extend_from_slice(piece),
                _ => {}
            }
        }
        [text, thought].concat()
    });
    let tail = gaps.next().unwrap_or_default();
    let before_markup = tail.split(|byte| b"<[{`".contains(byte)).next().unwrap_or_default();
    count_words(before_markup) > gaps.map(|gap| count_words(&gap)).fold(1, usize::max)
}

/// Scripts with characters of three bytes have no spaces, so there each character counts.
fn count_words(text: &[u8]) -> usize {
    let words = text.split(|&byte| is_space(byte)).filter(|word| !word.is_empty());
    words.map(|word| word.iter().filter(|&&byte| byte >= 0xE0).count().max(1)).sum()
}

/// Whether these equal `last`'s, up to spacing, key order and escapes.
pub fn repeats(last: &Call, name: &[u8], arguments: &[u8]) -> bool {
    name == last.name && are_equal(arguments, &last.arguments)
}

fn are_equal(left: &[u8], right: &[u8]) -> bool {
    // Without escapes, equal values have the same bytes in some order, whitespace aside. That
    // spares parsing nearly every pair that differs.
    let weight = |json: &[u8]| {
        let sum = json.iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte.saturating_sub(b' ')));
        memchr::memchr(b'\\', json).is_none().then_some(sum)
    };
    if left == right {
        return true;
    } else if weight(left).zip(weight(right)).is_some_and(|(left, right)| left != right) {
        return false;
    }
    let readers =
        Reader::read_all(Dialect::Strict, left).zip(Reader::read_all(Dialect::Strict, right));
    readers.is_some_and(|(ours, theirs)| ours.value(left).same_as(theirs.value(right)))
}
