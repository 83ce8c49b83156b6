//! Gives a caller who asked for JSON the JSON alone, since no server is enforcing the format.

use super::{Unfenced, Unfencer, notice, release};
use crate::event::{Event, NoticeKind};
use crate::input::{trim_end, trim_start};
use crate::scanner::StringTracker;
use crate::{json, only};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    /// There has been nothing but whitespace.
    Undecided,
    /// The answer opened as JSON, so it streams. What follows its fence is dropped.
    Json,
    /// That value has closed. What follows is held, in case it is only a closing remark.
    Closed,
    /// The answer opened as prose, so it is held in case one JSON value stands in it.
    Prose,
    /// The prose or the remark was too long to hold, and passes unchanged.
    Released,
}

/// Removes the fence and the prose round a JSON answer.
pub struct JsonAnswer {
    state: State,
    unfencer: Unfencer,
    nesting: Nesting,
    /// What has followed the value, within any fence.
    remark: Vec<u8>,
    held: Vec<u8>,
    limit: usize,
}

impl JsonAnswer {
    /// `limit` is the most bytes that are held.
    pub fn new(limit: usize) -> Self {
        let (unfencer, nesting, remark, held) = Default::default();
        Self { state: State::Undecided, unfencer, nesting, remark, held, limit }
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
            State::Json => {
                let end = self.nesting.end_in(&text);
                let (value, remark) = text.split_at(end.unwrap_or(text.len()));
                release(value, events);
                self.remark.extend(remark);
                self.state = if end.is_some() { State::Closed } else { State::Json };
            }
            State::Closed => self.remark.extend(text),
            State::Undecided | State::Prose => self.held.extend(text),
        }
        self.held.extend(after);
        if self.remark.len() > self.limit {
            self.settle_remark(false, events);
            self.state = State::Released;
            return release(&std::mem::take(&mut self.held), events);
        } else if ended {
            self.settle_remark(true, events);
        }
        if ended || self.held.len() > self.limit {
            self.settle(ended, events);
        }
    }

    /// Releases the prose that is held, once a call has shown that it was no answer.
    pub fn release_preface(&mut self, events: &mut Vec<Event>) {
        if self.opened_as_json() {
            self.settle_remark(false, events);
        } else {
            release(&std::mem::take(&mut self.held), events);
        }
    }

    fn opened_as_json(&self) -> bool {
        matches!(self.state, State::Json | State::Closed)
    }

    /// Drops what followed the value if it has `ended`, is on later lines, and holds no more JSON.
    fn settle_remark(&mut self, ended: bool, events: &mut Vec<Event>) {
        let remark = std::mem::take(&mut self.remark);
        let is_prose = !trim_start(&remark).is_empty()
            && begins_with_line_end(&remark)
            && !remark.iter().any(|byte| b"{}[]".contains(byte));
        if ended && is_prose {
            self.held.splice(..0, remark);
        } else {
            release(&remark, events);
        }
    }

    fn settle(&mut self, ended: bool, events: &mut Vec<Event>) {
        let held = std::mem::take(&mut self.held);
        let kept = if self.opened_as_json() {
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
    begins_with_line_end(&prose[span.end..]).then(|| &prose[span])
}

fn begins_with_line_end(text: &[u8]) -> bool {
    text.iter().take_while(|&&byte| byte != b'\n').all(|byte| b"` \r".contains(byte))
}

/// Follows the brackets of a JSON value that arrives in pieces.
#[derive(Default)]
struct Nesting {
    depth: usize,
    strings: StringTracker,
}

impl Nesting {
    /// The end of the value, if that is in `piece`.
    fn end_in(&mut self, piece: &[u8]) -> Option<usize> {
        let is_last = |&byte: &u8| {
            match byte {
                _ if self.strings.pass(byte) => {}
                b'"' => self.strings.open(byte),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => {
                    self.depth -= 1;
                    return self.depth == 0;
                }
                _ => {}
            }
            false
        };
        piece.iter().position(is_last).map(|last| last + 1)
    }
}
