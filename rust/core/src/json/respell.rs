//! Rewrites a string that is not strict JSON as one that is, with the same contents.

use super::string::{self, hex, write_byte};
use crate::repair::{Repair, Repairs};

/// What a backslash means in a string.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    Json,
    Python,
    /// Python's `r"…"`: a backslash is itself, but still keeps a quote from ending the string.
    Raw,
    /// Gemma's strings: a backslash is an ordinary character.
    None,
}

/// Appends `body` as a JSON string. Fails on an escape that has more than one reading.
pub fn respell(body: &[u8], escapes: Escapes, repairs: &mut Repairs, out: &mut Vec<u8>) -> bool {
    if matches!(escapes, Escapes::Raw | Escapes::None) || !body.contains(&b'\\') {
        string::write(body, out);
        return true;
    } else if is_windows_path(body) && has_invalid_escape(body, escapes) {
        repairs.add(Repair::WindowsPath);
        string::write(body, out);
        return true;
    }
    out.push(b'"');
    let mut pos = 0;
    loop {
        let special = string::next_special(body, pos, b'"');
        out.extend_from_slice(&body[pos..special]);
        let rest = &body[special..];
        let length = match (rest.first(), escapes) {
            (None, _) => break,
            (Some(b'\\'), Escapes::Json) => {
                json_escape(rest).inspect(|&length| out.extend_from_slice(&rest[..length]))
            }
            (Some(b'\\'), _) => python_escape(rest, out),
            (Some(&byte), _) => {
                write_byte(byte, out);
                Some(1)
            }
        };
        let Some(length) = length else { return false };
        pos = special + length;
    }
    out.push(b'"');
    true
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

/// Appends the meaning of the Python escape that `text` starts with, and gives its length.
fn python_escape(text: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let (code, length) = match *text.get(1)? {
        b'\n' => return Some(2),
        b'\'' => (u32::from(b'\''), 2),
        b'a' => (7, 2),
        b'v' => (11, 2),
        b'x' => (hex(&text[2..], 2)?, 4),
        b'U' => (hex(&text[2..], 8)?, 10),
        b'N' => return None,
        b'0'..=b'7' => {
            let digits = text[1..].iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7'));
            digits.fold((0, 1), |(code, length), digit| {
                (code * 8 + u32::from(digit - b'0'), length + 1)
            })
        }
        b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't' | b'u' => {
            return json_escape(text).inspect(|&length| out.extend_from_slice(&text[..length]));
        }
        // Python keeps the backslash of an escape that it does not know.
        _ => (u32::from(b'\\'), 1),
    };
    for byte in char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes() {
        write_byte(byte, out);
    }
    Some(length)
}

/// Python's `\a`, `\v` and octal escapes count as invalid, since its `repr` never writes them.
fn has_invalid_escape(mut body: &[u8], escapes: Escapes) -> bool {
    while let Some(slash) = memchr::memchr(b'\\', body) {
        let escape = &body[slash..];
        let length = match (escape.get(1), escapes) {
            (Some(b'\''), _) => Some(2),
            (Some(b'x'), Escapes::Python) => hex(&escape[2..], 2).map(|_| 4),
            (Some(b'U'), Escapes::Python) => hex(&escape[2..], 8).map(|_| 10),
            _ => json_escape(escape),
        };
        match length {
            Some(length) => body = &escape[length..],
            None => return true,
        }
    }
    false
}

/// A drive, share, dot or variable, then a backslash, and nothing that a path cannot hold; or
/// plain names between backslashes, the last with an extension.
fn is_windows_path(body: &[u8]) -> bool {
    let rooted = match body {
        [drive, b':', b'\\', ..] => drive.is_ascii_alphabetic(),
        [b'\\', b'\\', host @ ..] => {
            // Two letters at least, or the pattern `\\d\w` would pass for a share.
            host.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count() > 1
        }
        [b'.', b'\\', next, ..] | [b'.', b'.', b'\\', next, ..] => {
            next.is_ascii_alphanumeric() && !body.iter().any(|byte| b"+*?[^$".contains(byte))
        }
        [b'%', rest @ ..] => rest.windows(2).any(|pair| pair == b"%\\"),
        _ => false,
    };
    let is_plain = |name: &[u8]| {
        name.first().is_some_and(u8::is_ascii_alphanumeric)
            && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte))
    };
    let mut names = body.rsplit(|&byte| byte == b'\\');
    let is_file = |name: &[u8]| name.contains(&b'.') && !name.ends_with(b".") && is_plain(name);
    let relative = names.next().is_some_and(is_file) && names.all(is_plain);
    (rooted || relative) && !body.iter().any(|&byte| byte < b' ' || b"\"<>|".contains(&byte))
}
