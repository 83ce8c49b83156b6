//! Rewrites a string that is not strict JSON as one that is, with the same contents.

use super::backslash::{Backslashes, Escapes, meaning_of_backslashes};
use super::string::{self, hex, json_escape, write_byte};
use crate::repair::{Repair, Repairs};

/// Appends `body` as a JSON string. Fails if its escapes have more than one reading.
pub fn respell(body: &[u8], escapes: Escapes, repairs: &mut Repairs, out: &mut Vec<u8>) -> bool {
    if matches!(escapes, Escapes::Raw | Escapes::None) || !body.contains(&b'\\') {
        string::write(body, out);
        return true;
    }
    match meaning_of_backslashes(body, escapes) {
        Backslashes::Doubtful => return false,
        Backslashes::Path => {
            repairs.add(Repair::WindowsPath);
            string::write(body, out);
            return true;
        }
        Backslashes::SomeInvalid => repairs.add(Repair::InvalidEscape),
        Backslashes::Escapes => {}
    }
    out.push(b'"');
    let length = write_contents(body, escapes, 0, out);
    out.push(b'"');
    length == body.len()
}

/// Appends the contents that `body` spells, as JSON, and says how much of `body` that was. It stops
/// at an escape that has no meaning, or that is among the last `lookahead` bytes.
pub fn write_contents(body: &[u8], escapes: Escapes, lookahead: usize, out: &mut Vec<u8>) -> usize {
    if matches!(escapes, Escapes::Raw | Escapes::None) {
        string::write_contents(body, out);
        return body.len();
    }
    let mut pos = 0;
    loop {
        let special = string::next_special(body, pos, b'"');
        out.extend_from_slice(&body[pos..special]);
        let rest = &body[special..];
        let length = match (rest.first(), escapes) {
            (None, _) => None,
            (Some(b'\\'), _) if rest.len() < lookahead => None,
            (Some(b'\\'), Escapes::Json) => Some(lenient_json_escape(rest, out)),
            (Some(b'\\'), _) => python_escape(rest, out),
            (Some(&byte), _) => {
                write_byte(byte, out);
                Some(1)
            }
        };
        let Some(length) = length else { return special };
        pos = special + length;
    }
}

/// Appends the meaning of the escape that `text` starts with, and gives its length. `\'` is an
/// apostrophe, and the backslash of any other escape that JSON does not have is itself.
fn lenient_json_escape(text: &[u8], out: &mut Vec<u8>) -> usize {
    let (json, length): (&[u8], _) = match json_escape(text) {
        Some(length) => (&text[..length], length),
        None if text.get(1) == Some(&b'\'') => (b"'", 2),
        None => (b"\\\\", 1),
    };
    out.extend_from_slice(json);
    length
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
