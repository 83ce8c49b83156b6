//! Splits what is between `<tag>` and `</tag>` from the rest. In a call or a string of JSON, the
//! tag is data.

use crate::input::{Held, Input};
use crate::scanner::{Options, Scanner};
use crate::tools::Toolset;

#[derive(Debug, PartialEq, Eq)]
pub struct Piece {
    pub inside: bool,
    pub text: Vec<u8>,
}

/// Holds back less than one tag.
pub struct TagSplitter {
    /// These three are indexed by `inside`: the tag that leaves that side, whether the side has
    /// had text, and whether a tag has interrupted it since.
    exits: [Vec<u8>; 2],
    started: [bool; 2],
    interrupted: [bool; 2],
    separator: Vec<u8>,
    inside: bool,
    held: Held,
    /// It reads the text outside the tags, only to know where the values are.
    scanner: Scanner,
    any_tool: Toolset,
}

impl TagSplitter {
    /// `separator` goes between the stretches of one side.
    pub fn new(tag: &[u8], separator: &[u8], starts_inside: bool) -> Self {
        Self {
            exits: [[b"<", tag, b">"].concat(), [b"</", tag, b">"].concat()],
            started: [false; 2],
            interrupted: [false; 2],
            separator: separator.to_vec(),
            inside: starts_inside,
            held: Held::default(),
            scanner: Scanner::new(Options {
                starts_in_reasoning: Some(false),
                ..Options::default()
            }),
            any_tool: Toolset::any(),
        }
    }

    pub fn feed(&mut self, chunk: &[u8], ended: bool) -> Vec<Piece> {
        let (mut held, mut pieces) = (std::mem::take(&mut self.held), Vec::new());
        held.scan(chunk, |bytes| self.split(Input { bytes, ended }, &mut pieces));
        self.held = held;
        pieces
    }

    fn split(&mut self, input: Input<'_>, pieces: &mut Vec<Piece>) -> usize {
        let (mut start, mut pos) = (0, 0);
        while let Some(offset) = memchr::memchr(b'<', &input.bytes[pos..]) {
            pos += offset;
            // A model may open the block that its template has already opened.
            let is_first = pos == 0 && self.started == [false; 2] && self.interrupted == [false; 2];
            let reopens =
                if self.inside && is_first { input.has(pos, &self.exits[0]) } else { Ok(false) };
            let exit = &self.exits[usize::from(self.inside)];
            let (length, switches) = match (reopens, input.has(pos, exit)) {
                (_, Ok(true)) => (exit.len(), true),
                (Ok(true), _) => (self.exits[0].len(), false),
                (Ok(false), Ok(false)) => {
                    pos += 1;
                    continue;
                }
                _ => {
                    self.emit(&input.bytes[start..pos], pieces);
                    return pos;
                }
            };
            self.emit(&input.bytes[start..pos], pieces);
            if !self.inside && self.scanner.is_in_value() {
                (start, pos) = (pos, pos + 1);
                continue;
            }
            self.interrupted[usize::from(self.inside)] = true;
            self.inside ^= switches;
            pos += length;
            start = pos;
        }
        self.emit(&input.bytes[start..], pieces);
        input.bytes.len()
    }

    fn emit(&mut self, text: &[u8], pieces: &mut Vec<Piece>) {
        if text.is_empty() {
            return;
        }
        if !self.inside {
            self.scanner.feed(text, &self.any_tool, &mut Vec::new());
        }
        let side = usize::from(self.inside);
        let resumes = std::mem::take(&mut self.interrupted[side]) && self.started[side];
        let separator = if resumes { &self.separator[..] } else { &[] };
        pieces.push(Piece { inside: self.inside, text: [separator, text].concat() });
        self.started[side] = true;
    }
}
