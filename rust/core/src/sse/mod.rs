//! Server-sent events.

mod delta;
mod framer;

use std::borrow::Cow;
use std::ops::Range;

pub use delta::{DeltaField, DeltaReader, TextDelta, replace_delta};
pub use framer::{EventTooLong, Framer};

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
