//! Finds the JSON in a text.

use std::ops::Range;

use super::reader::{Dialect, Read, Reader};
use crate::input::Input;
use crate::replay::Replay;

/// The spans of the outermost strict JSON objects and arrays in `text`. Linear time.
pub fn extract(text: &[u8]) -> Vec<Range<usize>> {
    let (mut spans, mut replay, mut pos) = (Vec::new(), Replay::default(), 0);
    while let Some(offset) = memchr::memchr2(b'{', b'[', &text[pos..]) {
        let start = pos + offset;
        let rest = &text[start..];
        let mut reader = Reader::new(Dialect::Strict, 0);
        let read = reader.read(Input::whole(&rest[..rest.len().min(crate::MAX_HELD)]), false);
        pos = start + reader.pos();
        if read == Ok(Read::Done) {
            spans.push(start..pos);
        } else if replay.allows(start, pos) {
            pos = start + 1;
        }
    }
    spans
}
