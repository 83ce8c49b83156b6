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

    #[inline(always)]
    pub fn has(self, pos: usize, literal: &[u8]) -> Wait<bool> {
        let rest = &self.bytes[pos..];
        match rest.get(..literal.len()) {
            Some(found) => Ok(same(found, literal)),
            None if same(rest, &literal[..rest.len()]) => self.at_end(false),
            None => Ok(false),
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
        let mut at = *pos;
        while self.bytes.get(at).is_some_and(|&byte| accept(byte)) {
            at += 1;
        }
        *pos = at;
        self.get(at)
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
        if in_place && used < chunk.len() {
            self.0.extend_from_slice(&chunk[used..]);
        } else if !in_place && used > 0 {
            self.0.drain(..used);
            self.0.shrink_to(Self::KEPT_CAPACITY.max(2 * self.0.len()));
        }
    }
}

/// `left == right`, but quicker for markers and keys: they are short, so a call to `memcmp` costs
/// more than comparing their two ends as words.
#[inline(always)]
pub fn same(left: &[u8], right: &[u8]) -> bool {
    fn ends<const N: usize>(text: &[u8]) -> (Option<&[u8; N]>, Option<&[u8; N]>) {
        (text.first_chunk(), text.last_chunk())
    }
    left.len() == right.len()
        && match left.len() {
            0 => true,
            n @ 1..4 => {
                left[0] == right[0] && left[n / 2] == right[n / 2] && left[n - 1] == right[n - 1]
            }
            4..8 => ends::<4>(left) == ends(right),
            n => ends::<8>(left) == ends(right) && (n <= 16 || left == right),
        }
}

/// The first of `sorted` that has this `key`.
#[inline]
pub fn find_sorted<'s, T>(
    sorted: &'s [T],
    key_of: impl Fn(&'s T) -> &'s [u8],
    key: &[u8],
) -> Option<&'s T> {
    // Among a few, most are told apart by their length alone.
    const FEW: usize = 16;
    let mut rest = sorted;
    while rest.len() > FEW {
        let middle = rest.len() / 2;
        rest = if key_of(&rest[middle]) < key { &rest[middle + 1..] } else { &rest[..=middle] };
    }
    rest.iter().find(|entry| same(key_of(entry), key))
}

#[inline]
pub const fn is_space(byte: u8) -> bool {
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

/// Whether `byte` carries on a character of UTF-8 that an earlier byte began.
#[inline]
pub const fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// The last offset up to `pos` that is between characters, or the end of `text`.
pub fn floor_char_boundary(text: &[u8], pos: usize) -> usize {
    let is_boundary = |&at: &usize| text.get(at).is_none_or(|&byte| !is_continuation(byte));
    (0..=pos.min(text.len())).rfind(is_boundary).unwrap_or(0)
}

/// The first offset from `pos` on that is between characters, or the end of `text`.
pub fn ceil_char_boundary(text: &[u8], pos: usize) -> usize {
    pos + text[pos..].iter().take_while(|&&byte| is_continuation(byte)).count()
}
