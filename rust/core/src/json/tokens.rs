//! Reads strict JSON a token at a time, for a caller who builds values of its own.

use super::{is_number, string};

/// A position in a JSON text. A method that gives None has found that the text is not JSON.
pub struct Tokens<'a> {
    rest: &'a [u8],
    /// Room for the contents of a string that has escapes.
    scratch: Vec<u8>,
}

impl<'a> Tokens<'a> {
    pub fn new(json: &'a [u8]) -> Self {
        Self { rest: json, scratch: Vec::new() }
    }

    /// The next byte that is not whitespace, or None at the end.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        while let [b' ' | b'\n' | b'\r' | b'\t', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest.first().copied()
    }

    /// Takes `literal` if it comes next.
    #[inline(always)]
    pub fn take(&mut self, literal: &str) -> Option<()> {
        self.peek();
        self.rest = self.rest.strip_prefix(literal.as_bytes())?;
        Some(())
    }

    /// The text of a number.
    #[inline]
    pub fn number(&mut self) -> Option<&'a [u8]> {
        let is_part = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let (number, rest) = self.rest.split_at(self.rest.iter().take_while(is_part).count());
        self.rest = rest;
        is_number(number).then_some(number)
    }

    /// The contents of a string. They have not been checked to be UTF-8.
    #[inline(always)]
    pub fn string(&mut self) -> Option<&[u8]> {
        self.take("\"")?;
        let (plain, rest) = self.rest.split_at(string::next_special(self.rest, 0, b'"'));
        if let [b'"', rest @ ..] = rest {
            self.rest = rest;
            return Some(plain);
        }
        self.scratch.clear();
        self.scratch.extend_from_slice(plain);
        self.rest = string::read_contents(rest, &mut self.scratch)?.strip_prefix(b"\"")?;
        Some(&self.scratch)
    }
}
