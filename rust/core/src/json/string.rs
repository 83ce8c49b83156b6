//! Strict JSON strings: finding their special bytes, writing them and reading them.

use crate::block::{BLOCK, Block};

/// A bit for each `quote`, backslash or control character of a block.
#[inline(always)]
fn specials(block: &[u8; BLOCK], quote: u8) -> u32 {
    let block = Block::new(block);
    (block.equal_to(quote) | block.equal_to(b'\\') | block.at_most(0x1F)).bits()
}

/// How many of these eight bytes come before a `quote`, backslash or control character.
#[inline(always)]
fn plain_bytes(word: u64, quote: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // All eight at once. A borrow can only flag bytes above the first true one.
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let found = (equal(word, quote) | equal(word, b'\\') | below(word, b' ')) & (ONES << 7);
    found.trailing_zeros() as usize / 8
}

/// Fewer than eight bytes, followed by zeros, which are control characters.
#[inline(always)]
fn padded(text: &[u8]) -> u64 {
    match (text.first_chunk(), text.last_chunk()) {
        (Some(&first), Some(&last)) => {
            let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(half)));
            first | last << (8 * (text.len() - 4))
        }
        _ => text.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// The first `quote`, backslash or control character at or after `pos`, or else the length.
#[inline(always)]
pub fn next_special(bytes: &[u8], mut pos: usize, quote: u8) -> usize {
    while let Some(block) = bytes[pos..].first_chunk() {
        match specials(block, quote) {
            0 => pos += BLOCK,
            bits => return pos + bits.trailing_zeros() as usize,
        }
    }
    if let Some(last) = bytes.last_chunk() {
        let left = bytes.len() - pos;
        return pos
            + ((specials(last, quote) | 1 << BLOCK) >> (BLOCK - left)).trailing_zeros() as usize;
    }
    if let Some(block) = bytes[pos..].first_chunk() {
        match plain_bytes(u64::from_le_bytes(*block), quote) {
            8 => pos += 8,
            plain => return pos + plain,
        }
    }
    pos + plain_bytes(padded(&bytes[pos..]), quote)
}

/// Output on its way to a vector, for text with many escapes.
///
/// It takes a whole block and counts only part of it, which is quicker than a copy of unknown
/// length. Its offsets are too small to need their bounds checked.
struct Staged {
    bytes: [u8; 256 + BLOCK],
    length: u8,
}

impl Staged {
    /// What one block of input can add.
    const MOST_FOR_BLOCK: u8 = 6 * BLOCK as u8;

    #[inline(always)]
    fn new() -> Self {
        Self { bytes: [0; 256 + BLOCK], length: 0 }
    }

    #[inline(always)]
    fn push(&mut self, bytes: &[u8], count: usize) {
        self.bytes[usize::from(self.length)..][..bytes.len()].copy_from_slice(bytes);
        self.length += count as u8;
    }

    #[inline(always)]
    fn make_room(&mut self, out: &mut Vec<u8>) {
        if self.length > u8::MAX - Self::MOST_FOR_BLOCK {
            self.flush(out);
        }
    }

    #[inline(always)]
    fn flush(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.bytes[..usize::from(self.length)]);
        self.length = 0;
    }
}

/// A block, and enough after it for a block to be copied from anywhere in it.
type Window = [u8; 2 * BLOCK + 1];

#[inline(always)]
fn first_block(window: &Window) -> &[u8; BLOCK] {
    window.first_chunk().expect("a window is longer than a block")
}

/// Appends `text` as a JSON string, and says whether that took an escape.
#[inline]
pub fn write(text: &[u8], out: &mut Vec<u8>) -> bool {
    out.push(b'"');
    let escaped = write_contents(text, out);
    out.push(b'"');
    escaped
}

/// As [`write`], without the quotes.
#[inline]
pub fn write_contents(text: &[u8], out: &mut Vec<u8>) -> bool {
    let (plain, rest) = text.split_at(next_special(text, 0, b'"'));
    out.extend_from_slice(plain);
    if !rest.is_empty() {
        write_escaped(rest, out);
    }
    !rest.is_empty()
}

fn write_escaped(mut text: &[u8], out: &mut Vec<u8>) {
    let mut staged = Staged::new();
    while let Some(window) = text.first_chunk() {
        let (mut bits, mut from) = (specials(first_block(window), b'"'), 0);
        while bits != 0 {
            let at = bits.trailing_zeros() as usize % BLOCK;
            let escape = &ESCAPES[usize::from(window[at])];
            staged.push(&window[from..from + BLOCK], at - from);
            staged.push(escape, escape[7].into());
            (bits, from) = (bits & (bits - 1), at + 1);
        }
        staged.push(&window[from..from + BLOCK], BLOCK - from);
        staged.make_room(out);
        text = &text[BLOCK..];
    }
    staged.flush(out);
    loop {
        let (plain, rest) = text.split_at(next_special(text, 0, b'"'));
        out.extend_from_slice(plain);
        let [special, rest @ ..] = rest else { return };
        write_byte(*special, out);
        text = rest;
    }
}

/// How each byte is written in a string. The last of the eight is the length.
static ESCAPES: [[u8; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        let digits = b"0123456789abcdef";
        table[byte] = match byte as u8 {
            b'\n' => [b'\\', b'n', 0, 0, 0, 0, 0, 2],
            b'\r' => [b'\\', b'r', 0, 0, 0, 0, 0, 2],
            b'\t' => [b'\\', b't', 0, 0, 0, 0, 0, 2],
            quoted @ (b'"' | b'\\') => [b'\\', quoted, 0, 0, 0, 0, 0, 2],
            ..b' ' => [b'\\', b'u', b'0', b'0', digits[byte >> 4], digits[byte & 15], 0, 6],
            plain => [plain, 0, 0, 0, 0, 0, 0, 1],
        };
        byte += 1;
    }
    table
};

/// Appends one byte of a string's contents.
#[inline(always)]
pub fn write_byte(byte: u8, out: &mut Vec<u8>) {
    let escape = &ESCAPES[usize::from(byte)];
    out.extend_from_slice(escape);
    out.truncate(out.len() - escape.len() + usize::from(escape[7]));
}

/// The number that the first `digits` bytes of `text` spell in hexadecimal.
pub fn hex(text: &[u8], digits: usize) -> Option<u32> {
    let add = |sum: u32, &digit: &u8| Some(sum << 4 | char::from(digit).to_digit(16)?);
    text.get(..digits)?.iter().try_fold(0, add)
}

/// The length of the valid JSON escape that `text` starts with.
#[inline(always)]
pub fn json_escape(text: &[u8]) -> Option<usize> {
    match text.get(1)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(2),
        b'u' => hex(&text[2..], 4).map(|_| 6),
        _ => None,
    }
}

/// Appends a string's contents up to its closing quote or a control character, and gives the rest.
/// None means an escape that JSON does not have.
pub fn read_contents<'a>(mut json: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    loop {
        if !json.starts_with(b"\\u") {
            json = read_blocks(json, out);
        }
        let (plain, rest) = json.split_at(next_special(json, 0, b'"'));
        out.extend_from_slice(plain);
        json = match rest {
            [b'\\', b'u', rest @ ..] => unescape_code(rest, out)?,
            [b'\\', letter, rest @ ..] => {
                out.push(Some(UNESCAPED[usize::from(*letter)]).filter(|&byte| byte != 0)?);
                rest
            }
            rest => return Some(rest),
        }
    }
}

/// Appends plain bytes and escapes of one letter, for as long as a whole window is left.
#[inline(always)]
fn read_blocks<'a>(mut json: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    let mut staged = Staged::new();
    'blocks: while let Some(window) = json.first_chunk() {
        let (mut bits, mut from) = (specials(first_block(window), b'"'), 0);
        while bits != 0 {
            let at = bits.trailing_zeros() as usize % BLOCK;
            let byte = UNESCAPED[usize::from(window[at + 1])];
            staged.push(&window[from..from + BLOCK], at - from);
            if window[at] != b'\\' || byte == 0 {
                json = &json[at..];
                break 'blocks;
            }
            staged.push(&[byte], 1);
            (bits, from) = (bits & !(3 << at), at + 2);
        }
        // An escape may have ended in the next block.
        let end = from.max(BLOCK);
        staged.push(&window[from..from + BLOCK], end - from);
        staged.make_room(out);
        json = &json[end..];
    }
    staged.flush(out);
    json
}

/// What each letter stands for after a backslash, or else zero.
static UNESCAPED: [u8; 256] = {
    let (letters, bytes) = (b"\"\\/bfnrt", b"\"\\/\x08\x0C\n\r\t");
    let (mut table, mut at) = ([0; 256], 0);
    while at < letters.len() {
        table[letters[at] as usize] = bytes[at];
        at += 1;
    }
    table
};

/// The contents of a string that a reader has accepted, given without its quotes.
pub fn unescape(mut body: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(body.len() + BLOCK);
    while let [byte, rest @ ..] = read_contents(body, &mut out).expect("the escapes were checked") {
        out.push(*byte);
        body = rest;
    }
    out
}

/// Strict JSON without the escapes that it does not need, or None if it has no `\u` and no `\/`.
///
/// Those of control characters, backslashes and lone surrogates stay, and a quote gets its short one.
pub fn with_fewest_escapes(json: &[u8]) -> Option<Vec<u8>> {
    let (mut out, mut copied, mut pos) = (Vec::new(), 0, 0);
    while let Some(at) = memchr::memchr(b'\\', &json[pos..]).map(|offset| pos + offset) {
        pos = at + 2;
        if !matches!(json[at + 1], b'u' | b'/') {
            continue;
        }
        out.extend_from_slice(&json[copied..at]);
        let start = out.len();
        match json[at + 1] {
            b'u' => pos = json.len() - unescape_code(&json[pos..], &mut out)?.len(),
            slash => out.push(slash),
        }
        match out[start..] {
            [b'"'] => out.insert(start, b'\\'),
            [..b' ' | b'\\' | 0x7F] | [0xED, 0xA0..=0xBF, _] => {
                out.truncate(start);
                out.extend_from_slice(&json[at..pos]);
            }
            _ => {}
        }
        copied = pos;
    }
    (copied > 0).then(|| [&out, &json[copied..]].concat())
}

/// Reads the digits of a `\u` escape, and the second half of a surrogate pair; gives the rest.
fn unescape_code<'a>(text: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    let first = hex(text, 4)?;
    let second = text[4..].strip_prefix(b"\\u").and_then(|digits| hex(digits, 4));
    let (code, length) = match (first, second) {
        (0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) => {
            (0x10000 + ((first - 0xD800) << 10) + (low - 0xDC00), 10)
        }
        _ => (first, 4),
    };
    match char::from_u32(code) {
        Some(character) => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        // A lone surrogate, in the three bytes that Python's `surrogatepass` reads.
        None => out.extend([0xED, 0x80 | (code >> 6 & 0x3F) as u8, 0x80 | (code & 0x3F) as u8]),
    }
    Some(&text[length..])
}
