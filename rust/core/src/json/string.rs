//! Strict JSON strings: finding their special bytes, writing them and reading them.

use crate::block::{BLOCK, Block};

/// How many bytes of a block come before a `quote`, backslash or control character.
#[inline(always)]
fn plain_bytes_of_block(block: &[u8; BLOCK], quote: u8) -> Option<usize> {
    let block = Block::new(block);
    (block.equal_to(quote) | block.equal_to(b'\\') | block.at_most(0x1F)).offsets().next()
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

#[inline(always)]
fn first_block(text: &[u8]) -> u64 {
    match text.first_chunk() {
        Some(block) => u64::from_le_bytes(*block),
        None => padded(text),
    }
}

/// The first `quote`, backslash or control character at or after `pos`, or else the length.
#[inline(always)]
pub fn next_special(bytes: &[u8], mut pos: usize, quote: u8) -> usize {
    while let Some(block) = bytes[pos..].first_chunk() {
        match plain_bytes_of_block(block, quote) {
            None => pos += BLOCK,
            Some(plain) => return pos + plain,
        }
    }
    if let Some(block) = bytes[pos..].first_chunk() {
        match plain_bytes(u64::from_le_bytes(*block), quote) {
            8 => pos += 8,
            plain => return pos + plain,
        }
    }
    pos + plain_bytes(padded(&bytes[pos..]), quote)
}

/// Appends the bytes that come before a quote, backslash or control character, and gives the rest.
#[inline(always)]
fn copy_plain<'a>(mut text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    // Copying a whole block and taking some back is quicker than a copy of unknown length.
    while let Some((block, rest)) = text.split_first_chunk() {
        let start = out.len();
        out.extend_from_slice(block);
        if let Some(plain) = plain_bytes_of_block(block, b'"') {
            out.truncate(start + plain);
            return &text[plain..];
        }
        text = rest;
    }
    loop {
        let word = first_block(text);
        let plain = plain_bytes(word, b'"');
        out.extend_from_slice(&word.to_le_bytes());
        text = &text[plain..];
        if plain < 8 {
            out.truncate(out.len() - 8 + plain);
            return text;
        }
    }
}

/// Appends `text` as a JSON string, and says whether that took an escape.
#[inline]
pub fn write(mut text: &[u8], out: &mut Vec<u8>) -> bool {
    let mut escaped = false;
    out.push(b'"');
    while let [special, rest @ ..] = copy_plain(text, out) {
        write_byte(*special, out);
        (text, escaped) = (rest, true);
    }
    out.push(b'"');
    escaped
}

/// Appends one byte of a string's contents.
#[inline(always)]
pub fn write_byte(byte: u8, out: &mut Vec<u8>) {
    match byte {
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
        b'\n' => out.extend_from_slice(b"\\n"),
        b'\r' => out.extend_from_slice(b"\\r"),
        b'\t' => out.extend_from_slice(b"\\t"),
        ..b' ' => {
            let last = b"0123456789abcdef"[usize::from(byte & 15)];
            out.extend_from_slice(&[b'\\', b'u', b'0', b'0', b'0' + (byte >> 4), last]);
        }
        _ => out.push(byte),
    }
}

/// The number that the first `digits` bytes of `text` spell in hexadecimal.
pub fn hex(text: &[u8], digits: usize) -> Option<u32> {
    let add = |sum: u32, &digit: &u8| Some(sum << 4 | char::from(digit).to_digit(16)?);
    text.get(..digits)?.iter().try_fold(0, add)
}

/// Appends a string's contents up to its closing quote or a control character, and gives the rest.
/// None means an escape that JSON does not have.
pub fn read_contents<'a>(mut json: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    loop {
        json = match copy_plain(json, out) {
            [b'\\', b'u', rest @ ..] => unescape_code(rest, out)?,
            [b'\\', letter, rest @ ..] => {
                out.push(Some(UNESCAPED[usize::from(*letter)]).filter(|&byte| byte != 0)?);
                rest
            }
            rest => return Some(rest),
        }
    }
}

/// What each letter stands for after a backslash, or else zero.
const UNESCAPED: [u8; 256] = {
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
