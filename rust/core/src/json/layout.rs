//! What stands between the tokens of a container when it is written out again.
//!
//! JSON keeps the spacing of its source, and the other dialects get standard spacing. Either way, a
//! repair further on never changes what has been written so far, so arguments can be streamed.

use super::value::Value;
use crate::input::is_space;

impl<'a> Value<'a> {
    /// What goes before an item or a key of this container. `previous` is the value before it.
    pub fn separator(self, previous: Option<Self>) -> &'a [u8] {
        match previous {
            _ if self.tape.is_respaced => previous.map_or(b"", |_| b", "),
            Some(previous) => self.gap_at(previous.source_end()),
            None => self.gap_at(self.span().start + 1),
        }
    }

    /// What goes between this key and its value.
    pub fn colon(self) -> &'a [u8] {
        if self.tape.is_respaced { b": " } else { self.gap_at(self.source_end()) }
    }

    /// The whitespace before this container's closing bracket. `last` is its last value.
    pub fn closing_space(self, last: Option<Self>) -> &'a [u8] {
        let gap = if self.tape.is_respaced { b"" } else { self.separator(last) };
        gap.rsplit(|&byte| byte == b',').next().unwrap_or_default()
    }

    fn gap_at(self, pos: usize) -> &'a [u8] {
        let rest = &self.source[pos..];
        &rest[..rest.iter().take_while(|&&byte| is_space(byte) || b",:".contains(&byte)).count()]
    }

    fn source_end(self) -> usize {
        let ends = &self.tape.respelled_ends;
        let found = ends.binary_search_by_key(&self.id(), |entry| entry.0);
        found.map_or(self.span().end, |at| ends[at].1 as usize)
    }
}
