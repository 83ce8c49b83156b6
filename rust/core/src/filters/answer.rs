//! Gives a caller who asked for JSON the JSON alone, since no server is enforcing the format.

use super::{Unfenced, Unfencer, notice, release};
use crate::event::{Event, NoticeKind};
use crate::input::{trim_end, trim_start};
use crate::{json, only};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    /// There has been nothing but whitespace.
    Undecided,
    /// The answer opened as JSON, so it streams. What follows its fence is dropped.
    Json,
    /// The answer opened as prose, so it is held in case one JSON value stands in it.
    Prose,
    /// The prose was too long to hold, and passes unchanged.
    Released,
}

/// Removes the fence and the prose round a JSON answer.
pub struct JsonAnswer {
    state: State,
    unfencer: Unfencer,
    held: Vec<u8>,
    limit: usize,
}

impl JsonAnswer {
    /// `limit` is the most bytes that are held.
    pub fn new(limit: usize) -> Self {
        Self { state: State::Undecided, unfencer: Unfencer::default(), held: Vec::new(), limit }
    }

    /// Appends text and notices to `events`.
    pub fn feed(&mut self, chunk: &[u8], ended: bool, events: &mut Vec<Event>) {
        let Unfenced { text, after } = self.unfencer.feed(chunk, ended);
        match (self.state, trim_start(&text)) {
            (State::Undecided, [b'{' | b'[', ..]) => {
                self.release_preface(events);
                self.state = State::Json;
            }
            (State::Undecided, [_, ..]) => self.state = State::Prose,
            _ => {}
        }
        match self.state {
            State::Released => return release(&[text, after].concat(), events),
            State::Json => release(&text, events),
            State::Undecided | State::Prose => self.held.extend(text),
        }
        self.held.extend(after);
        if ended || self.held.len() > self.limit {
            self.settle(ended, events);
        }
    }

    /// Releases the prose that is held, once a call has shown that it was no answer.
    pub fn release_preface(&mut self, events: &mut Vec<Event>) {
        if self.state != State::Json {
            release(&std::mem::take(&mut self.held), events);
        }
    }

    fn settle(&mut self, ended: bool, events: &mut Vec<Event>) {
        let held = std::mem::take(&mut self.held);
        let kept = if self.state == State::Json {
            &[]
        } else if ended && let Some(value) = lone_value(&held) {
            value
        } else {
            self.state = State::Released;
            return release(&held, events);
        };
        release(kept, events);
        if trim_end(trim_start(&held)) != kept {
            let message = "dropped the text round a JSON answer";
            events.push(notice(NoticeKind::Discarded, message, held));
        }
    }
}

/// The only JSON value in `prose`, if it ends its line, unlike the `[1]` in "see [1] for more".
fn lone_value(prose: &[u8]) -> Option<&[u8]> {
    let span = only(json::extract(prose).into_iter())?;
    let mut rest_of_line = prose[span.end..].iter().take_while(|&&byte| byte != b'\n');
    rest_of_line.all(|byte| b"` \r".contains(byte)).then(|| &prose[span])
}
