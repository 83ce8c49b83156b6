//! Text that may not have arrived in full.
//!
//! Every reader works on an [`Input`], and stops with [`More`] wherever its answer would depend on
//! a byte that is not there yet. That one habit makes a stream agree with the whole text.

/// The answer depends on text that has not arrived.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct More;

pub type Wait<T> = Result<T, More>;

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub bytes: &'a [u8],
    /// Nothing follows `bytes`.
    pub ended: bool,
}

impl<'a> Input<'a> {
    pub fn whole(bytes: &'a [u8]) -> Self {
        Self { bytes, ended: true }
    }

    /// `value` if the text has ended, for a reader that has run out of bytes.
    #[inline]
    pub fn at_end<T>(self, value: T) -> Wait<T> {
        if self.ended { Ok(value) } else { Err(More) }
    }

    #[inline]
    pub fn get(self, pos: usize) -> Wait<Option<u8>> {
        match self.bytes.get(pos) {
            Some(&byte) => Ok(Some(byte)),
            None => self.at_end(None),
        }
    }

    #[inline]
    pub fn has(self, pos: usize, literal: &[u8]) -> Wait<bool> {
        let rest = &self.bytes[pos..];
        // Byte by byte: markers are short, and most differ within two bytes.
        if literal.iter().zip(rest).any(|(wanted, found)| wanted != found) {
            Ok(false)
        } else if rest.len() >= literal.len() {
            Ok(true)
        } else {
            self.at_end(false)
        }
    }

    /// The end of the run of up to `most` accepted bytes at `pos`.
    #[inline]
    pub fn run(self, pos: usize, most: usize, accept: impl Fn(u8) -> bool) -> Wait<usize> {
        let length = self.bytes[pos..].iter().take(most).take_while(|&&byte| accept(byte)).count();
        let end = pos + length;
        if end < self.bytes.len() || length == most { Ok(end) } else { self.at_end(end) }
    }

    /// Moves `pos` over accepted bytes, however many, and gives the byte that stopped it.
    #[inline]
    pub fn skip(self, pos: &mut usize, accept: impl Fn(u8) -> bool) -> Wait<Option<u8>> {
        while self.bytes.get(*pos).is_some_and(|&byte| accept(byte)) {
            *pos += 1;
        }
        self.get(*pos)
    }
}

/// The undecided tail of a stream. While there is none, the caller's chunk is scanned in place.
#[derive(Debug, Default)]
pub struct Held(Vec<u8>);

impl Held {
    /// A buffer that has grown beyond this is given back once it is no longer needed.
    const KEPT_CAPACITY: usize = 4096;

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Shows `decide` the tail and `chunk` together, and keeps all but the length that it gives.
    #[inline]
    pub fn scan(&mut self, chunk: &[u8], decide: impl FnOnce(&[u8]) -> usize) {
        let in_place = self.0.is_empty();
        if !in_place {
            self.0.extend_from_slice(chunk);
        }
        let used = decide(if in_place { chunk } else { &self.0 });
        if in_place {
            self.0.extend_from_slice(&chunk[used..]);
        } else if used > 0 {
            self.0.drain(..used);
            self.0.shrink_to(Self::KEPT_CAPACITY.max(2 * self.0.len()));
        }
    }
}

#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

/// Whitespace that stays on its line.
#[inline]
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

/// `text` without the whitespace at its start.
pub fn trim_start(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| is_space(byte)).count()..]
}

/// `text` without the whitespace at its end.
pub fn trim_end(text: &[u8]) -> &[u8] {
    &text[..text.len() - text.iter().rev().take_while(|&&byte| is_space(byte)).count()]
}
