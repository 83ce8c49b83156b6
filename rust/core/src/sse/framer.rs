//! Cuts bytes into events without changing them.

use crate::input::Held;

/// An event is longer than the framer's limit.
#[derive(Debug, PartialEq, Eq)]
pub struct EventTooLong;

/// Linear time, and memory for one event.
pub struct Framer {
    held: Held,
    /// How much of `held` is known to hold no event's end.
    scanned: usize,
    line_is_empty: bool,
    limit: usize,
    work: usize,
}

impl Framer {
    pub fn new(limit: usize) -> Self {
        Self { held: Held::default(), scanned: 0, line_is_empty: true, limit, work: 0 }
    }

    /// Gives each event that `chunk` completes, with its blank line.
    pub fn feed(&mut self, chunk: &[u8], mut emit: impl FnMut(&[u8])) -> Result<(), EventTooLong> {
        let (mut held, mut framed) = (std::mem::take(&mut self.held), Ok(()));
        held.scan(chunk, |text| {
            let used = self.frame(text, &mut emit);
            if text.len() - used <= self.limit {
                return used;
            }
            (*self, framed) = (Self::new(self.limit), Err(EventTooLong));
            text.len()
        });
        self.held = held;
        framed
    }

    fn frame(&mut self, text: &[u8], emit: &mut impl FnMut(&[u8])) -> usize {
        let (mut start, mut pos) = (0, self.scanned);
        while pos < text.len() {
            let line = memchr::memchr2(b'\n', b'\r', &text[pos..]).unwrap_or(text.len() - pos);
            self.line_is_empty &= line == 0;
            pos += line;
            pos += match text[pos..] {
                // A line feed may yet follow the carriage return.
                [] | [b'\r'] => break,
                [b'\r', b'\n', ..] => 2,
                _ => 1,
            };
            if std::mem::replace(&mut self.line_is_empty, true) {
                if pos - start > self.limit {
                    break;
                }
                emit(&text[start..pos]);
                start = pos;
            }
        }
        self.work = self.work.wrapping_add(pos - self.scanned);
        self.scanned = pos - start;
        start
    }

    /// The length of the event that has begun and not ended.
    pub fn held_len(&self) -> usize {
        self.held.bytes().len()
    }

    /// How many bytes have been read, counting each reading.
    pub fn work(&self) -> usize {
        self.work
    }

    /// The last event, if the stream ended before its blank line.
    pub fn finish(&mut self) -> Option<Vec<u8>> {
        Some(std::mem::replace(self, Self::new(self.limit)).held.bytes().to_vec())
            .filter(|held| !held.is_empty())
    }
}
