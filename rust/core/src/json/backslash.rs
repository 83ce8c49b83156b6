//! Decides what the backslashes of a string mean when some of them begin no valid escape.
//!
//! A model that writes `\d` has forgotten to escape, so its `\n` may as well be a backslash and a
//! letter. Such a string is read only if nothing in it depends on which was meant.

use super::string::{hex, json_escape};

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

pub enum Backslashes {
    /// Each begins an escape of the string's own language.
    Escapes,
    /// Some begin no escape of JSON's, and each has one reading.
    SomeInvalid,
    /// The string is a Windows path, in which each is itself.
    Path,
    /// The string has more than one reading.
    Doubtful,
}

/// The kinds of escape that a string holds.
#[derive(Default)]
struct Found {
    /// One such as `\d`, which can only be a backslash and a character.
    literal: bool,
    /// One such as `\x1b`, `\0` or `\_`, which JSON lacks and other languages have.
    foreign: bool,
    /// One such as `\n` or `\/`, which is valid, and is something else if nothing was escaped.
    valid: bool,
    apostrophe: bool,
}

/// `body` is a string without its quotes.
pub fn meaning_of_backslashes(body: &[u8], escapes: Escapes) -> Backslashes {
    let found = survey(body, escapes);
    let is_invalid = found.literal || found.foreign;
    if is_invalid && is_windows_path(body) {
        // These may as well begin a line or a column. No text has a backspace or a form feed.
        let has_two_readings =
            body.windows(2).any(|pair| matches!(pair, [b'\\', b'n' | b'r' | b't']));
        return if has_two_readings { Backslashes::Doubtful } else { Backslashes::Path };
    } else if escapes == Escapes::Python {
        // Python has a reading for every escape, but not the one meant in a list of paths.
        let is_doubtful = is_invalid && found.valid && is_rooted(body);
        return if is_doubtful { Backslashes::Doubtful } else { Backslashes::Escapes };
    }
    // Beside a bare apostrophe, an escaped one may belong to the code that the string holds.
    let has_bare_apostrophe =
        || memchr::memchr_iter(b'\'', body).any(|at| !body[..at].ends_with(b"\\"));
    if found.foreign
        || found.literal && (found.valid || found.apostrophe)
        || found.apostrophe && has_bare_apostrophe()
    {
        Backslashes::Doubtful
    } else if found.literal || found.apostrophe {
        Backslashes::SomeInvalid
    } else {
        Backslashes::Escapes
    }
}

/// Whether a string that holds raw whitespace has escapes which that puts in doubt. Between raw
/// line breaks, `\n` may be part of the code that the string holds.
pub fn mixes_raw_and_escaped(mut body: &[u8]) -> bool {
    let doubted: &[u8] = match (body.contains(&b'\n'), body.contains(&b'\t')) {
        (true, _) => b"nrt",
        (false, true) => b"t",
        (false, false) => return false,
    };
    // No code has an escape of its own in an indent, or as the end of a line.
    let mut is_in_indent = true;
    loop {
        body = match body {
            [] => return false,
            [b'\\', b't', rest @ ..] | [b' ' | b'\t', rest @ ..] if is_in_indent => rest,
            [b'\\', b'r', b'\n', rest @ ..] | [b'\n', rest @ ..] => {
                is_in_indent = true;
                rest
            }
            [b'\\', letter, ..] if doubted.contains(letter) => return true,
            [b'\\', _, rest @ ..] | [_, rest @ ..] => {
                is_in_indent = false;
                rest
            }
        }
    }
}

/// Python's `\a`, `\v` and octal escapes count as foreign, since its `repr` never writes them.
fn survey(body: &[u8], escapes: Escapes) -> Found {
    let (mut found, mut pos) = (Found::default(), 0);
    let has_escaped_drive = matches!(body, [_, b':', b'\\', b'\\', ..]);
    while let Some(offset) = body.get(pos..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        let (before, escape) = body.split_at(pos + offset);
        let is_hex = |digits: usize| hex(&escape[2..], digits).is_some();
        let is_code = match escape.get(1) {
            Some(b'x') => is_hex(2),
            Some(b'U') => is_hex(8),
            _ => false,
        };
        let is_share =
            || matches!(before, [] | [.., b' ' | b'"' | b'\'' | b'=']) && is_rooted(escape);
        match escape[1..] {
            [b'"', ..] | [b'\\'] | [b'\\', b'\\', b'"' | b'\\', ..] => {}
            [b'\\', ..] if has_escaped_drive => {}
            // Only a share's name has two backslashes of its own before a letter.
            [b'\\', next, ..] if next.is_ascii_alphanumeric() && !is_share() => {}
            [b'\'', ..] => found.apostrophe = true,
            _ if json_escape(escape).is_some() => found.valid = true,
            _ if is_code && escapes == Escapes::Python => found.valid = true,
            [b'0' | b'a' | b'e' | b'u' | b'v' | b'_' | b'`', ..] => found.foreign = true,
            _ if is_code => found.foreign = true,
            _ => found.literal = true,
        }
        pos += offset + 2;
    }
    found
}

/// Whether `body` begins with a drive, share, dot or variable, and then a backslash.
fn is_rooted(body: &[u8]) -> bool {
    match body {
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
    }
}

/// Whether a string that begins with `start` may turn out to be [rooted](is_rooted).
pub fn may_be_rooted(start: &[u8]) -> bool {
    matches!(start, [b'\\' | b'.' | b'%', ..] | [_, b':'] | [_, b':', b'\\', ..])
}

/// Whether a path may hold `byte`. More is asked of one that has no root to show what it is.
pub fn is_path_byte(byte: u8, is_rooted: bool) -> bool {
    match is_rooted {
        true => byte >= b' ' && !b"\"<>|".contains(&byte),
        false => byte.is_ascii_alphanumeric() || b"_-.\\".contains(&byte),
    }
}

/// Whether `body` has the shape of one path. It is rooted, or else it is plain names of
/// which the last has an extension.
fn is_windows_path(body: &[u8]) -> bool {
    let names = || body.strip_prefix(b"\\\\").unwrap_or(body).split(|&byte| byte == b'\\');
    let is_plain = |name: &[u8]| {
        name.first().is_some_and(u8::is_ascii_alphanumeric)
            && name.iter().all(|&byte| is_path_byte(byte, false))
    };
    let is_relative = names().all(is_plain) && names().next_back().is_some_and(has_extension);
    (is_rooted(body) || is_relative)
        && body.iter().all(|&byte| is_path_byte(byte, true))
        // A doubled backslash shows that the model was escaping.
        && names().skip(1).all(|name| !name.is_empty() && !name.contains(&b':'))
}

fn has_extension(name: &[u8]) -> bool {
    let dot = name.iter().rposition(|&byte| byte == b'.').filter(|&dot| dot > 0);
    dot.is_some_and(|dot| name.get(dot + 1).is_some_and(u8::is_ascii_alphabetic))
}
