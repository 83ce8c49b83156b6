//! Removes the marks that escaping added, from text that arrives in pieces.

use super::plain::{Piece, complete_length, pieces, plain};
use super::{MARK, Markup};
use crate::event::Event;
use crate::input::is_continuation;

/// The most bytes that spell one character: `\u003c`.
const LONGEST_CHARACTER: usize = 6;
/// Up to this much held text is read again with every piece. More is read when it has doubled.
const SHORT: usize = 1024;
/// Only a run of marks can keep this much text undecided. It is then read as if it had ended.
const MOST_HELD: usize = 1 << 20;

/// Holds text back from a mark until it is known whether the mark is in a token.
#[derive(Default)]
pub struct Unescaper {
    /// The last bytes that were given out, which may be the first character of a token.
    before: [u8; LONGEST_CHARACTER],
    held: Vec<u8>,
    read_again_at: usize,
}

impl Unescaper {
    /// Reads `chunk` if `feed` would only give it back. If not, nothing is read.
    #[inline]
    pub fn pass(&mut self, chunk: &[u8]) -> bool {
        let passes =
            self.held.is_empty() && chunk.iter().all(|&byte| byte != MARK[0] && byte != b'\\');
        if passes {
            self.remember(chunk);
        }
        passes
    }

    #[inline]
    fn remember(&mut self, given: &[u8]) {
        for &byte in &given[given.len().saturating_sub(LONGEST_CHARACTER)..] {
            let [_, a, b, c, d, e] = self.before;
            self.before = [a, b, c, d, e, byte];
        }
    }

    /// Reads the next piece, and gives the original of as much text as is decided.
    pub fn feed(&mut self, markup: &Markup, chunk: &[u8], ended: bool) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        let ended = ended || self.held.len() > MOST_HELD;
        if self.held.is_empty() || !ended && self.held.len() < self.read_again_at {
            return Vec::new();
        }
        let mut decided = if ended { self.held.len() } else { complete_length(&self.held) };
        let text = [&self.before, &self.held[..decided]].concat();
        let plain = plain(&text);
        let (mut out, mut copied) = (Vec::with_capacity(decided), 0);
        let (mut plain_end, mut follows_character) = (0, false);
        for (source, piece) in pieces(&text) {
            if let (Piece::Mark, true) = (piece, follows_character)
                && let Some(start) = source.start.checked_sub(LONGEST_CHARACTER)
                && let Some(first) = plain[..plain_end].iter().rposition(|&b| !is_continuation(b))
            {
                if markup.starts(&plain[first..]) {
                    out.extend_from_slice(&self.held[copied..start]);
                    copied = start + source.len();
                } else if !ended && markup.may_start(&plain[first..]) {
                    decided = start;
                    break;
                }
            }
            plain_end += piece.plain_length();
            follows_character = piece.plain_length() > 0;
        }
        out.extend_from_slice(&self.held[copied..decided]);
        self.remember(&text[LONGEST_CHARACTER..][..decided]);
        self.held.drain(..decided);
        self.read_again_at = if self.held.len() > SHORT { 2 * self.held.len() } else { 0 };
        out
    }

    /// Unescapes the text among a reply's next `events`. A call ends the text before it.
    pub fn feed_events(&mut self, markup: &Markup, events: &mut Vec<Event>, ended: bool) {
        let is_unchanged = |event: &Event| match event {
            Event::Text(text) => self.pass(text),
            _ => self.held.is_empty(),
        };
        let unchanged = events.iter().map(is_unchanged).take_while(|&it| it).count();
        let mut add_text = |events: &mut Vec<Event>, chunk: &[u8], ended| {
            let text = self.feed(markup, chunk, ended);
            events.extend((!text.is_empty()).then_some(Event::Text(text)));
        };
        if unchanged < events.len() {
            for event in events.split_off(unchanged) {
                match event {
                    Event::Text(text) => add_text(events, &text, false),
                    Event::Notice(_) => events.push(event),
                    _ => {
                        add_text(events, b"", true);
                        events.push(event);
                    }
                }
            }
        }
        if ended {
            add_text(events, b"", true);
        }
    }
}
