//! Server-sent events: cuts bytes into events without changing them, and looks inside one.

use std::borrow::Cow;
use std::ops::Range;

use crate::input::Held;
use crate::json::{Dialect, Kind, Reader, Value};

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

/// Where the value of each `data` line of `event` is.
fn data_lines(event: &[u8]) -> impl Iterator<Item = Range<usize>> {
    const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
    let mut next = if event.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let ends = memchr::memchr2_iter(b'\n', b'\r', event).chain([event.len()]);
    ends.filter_map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        let value = event[start..end].strip_prefix(b"data:")?;
        Some(end - value.strip_prefix(b" ").unwrap_or(value).len()..end)
    })
}

/// An event's data lines, joined. A comment has none.
pub fn sse_data(event: &[u8]) -> Option<Cow<'_, [u8]>> {
    data_lines(event).map(|line| Cow::Borrowed(&event[line])).reduce(|mut joined, line| {
        joined.to_mut().push(b'\n');
        joined.to_mut().extend_from_slice(&line);
        joined
    })
}

/// A chat chunk that has text for one choice, and nothing else to act on.
#[derive(Debug, PartialEq, Eq)]
pub struct TextDelta {
    pub choice: usize,
    pub text: Vec<u8>,
}

/// Most events are like this, and need not become Python objects.
pub fn text_delta(event: &[u8]) -> Option<TextDelta> {
    fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
        items.next().filter(|_| items.next().is_none())
    }
    let is_set = |value: &Value<'_>| value.kind() != Kind::Null;
    let data = &event[only(data_lines(event))?];
    let reader = Reader::read_all(Dialect::Strict, data)?;
    let chunk = reader.value(data);
    let mut choices = None;
    for (key, value) in chunk.members().filter(|(_, value)| is_set(value)) {
        match &*key {
            b"choices" => choices = Some(value),
            b"usage" | b"error" => return None,
            _ => {}
        }
    }
    let choice = only(choices?.items())?;
    let (key, content) = only(choice.get("delta")?.members().filter(|(_, value)| is_set(value)))?;
    if *key != *b"content" || choice.get("finish_reason").as_ref().is_some_and(is_set) {
        return None;
    }
    let index = std::str::from_utf8(choice.get("index")?.token()).ok()?.parse().ok()?;
    let text = content.text()?.into_owned();
    std::str::from_utf8(&text).is_ok().then_some(TextDelta { choice: index, text })
}
