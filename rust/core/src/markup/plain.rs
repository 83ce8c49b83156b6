//! The plain form of a text: with JSON's escapes decoded, and without marks or backslashes.
//!
//! A text has the same plain form however often it is encoded as JSON. So a token that is escaped
//! in a JSON result is recognised again whether the model copies it as it stands or decodes it.

use std::ops::Range;

use super::MARK;
use crate::json::string::hex;

const MARK_CHARACTER: char = '¤';

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    /// Characters that stand for themselves.
    Text(&'a [u8]),
    /// The character that an escape stands for.
    Decoded(char),
    /// A mark, as itself or as an escape.
    Mark,
    Backslash,
}

impl Piece<'_> {
    pub fn plain_length(self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Decoded(character) => character.len_utf8(),
            Self::Mark | Self::Backslash => 0,
        }
    }
}

pub fn plain(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for (_, piece) in pieces(text) {
        match piece {
            Piece::Text(text) => out.extend_from_slice(text),
            Piece::Decoded(character) => out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            Piece::Mark | Piece::Backslash => {}
        }
    }
    out
}

/// The pieces of `text` in order, each with its place.
pub fn pieces(text: &[u8]) -> impl Iterator<Item = (Range<usize>, Piece<'_>)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (length, piece) = first_piece(&text[start..])?;
        start += length;
        Some((start - length..start, piece))
    })
}

/// Whether `text` starts with a mark, encoded as JSON any number of times.
pub fn starts_with_mark(text: &[u8]) -> bool {
    let backslashes = text.iter().take_while(|&&byte| byte == b'\\').count();
    text.starts_with(MARK)
        || backslashes > 0 && matches!(escape(&text[backslashes..]), (_, Piece::Mark))
}

/// The length of `text` without an escape at its end that is not complete.
pub fn complete_length(text: &[u8]) -> usize {
    let is_incomplete = |at: &usize| match &text[*at..] {
        [b'\\'] => true,
        [b'\\', b'u', digits @ ..] => digits.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    };
    (text.len().saturating_sub(5)..text.len()).find(is_incomplete).unwrap_or(text.len())
}

fn first_piece(text: &[u8]) -> Option<(usize, Piece<'_>)> {
    Some(match text {
        [] => return None,
        [b'\\', rest @ ..] => escape(rest),
        _ if text.starts_with(MARK) => (MARK.len(), Piece::Mark),
        _ => {
            let end = memchr::memchr2_iter(b'\\', MARK[0], text)
                .find(|&at| text[at] == b'\\' || text[at..].starts_with(MARK))
                .unwrap_or(text.len());
            (end, Piece::Text(&text[..end]))
        }
    })
}

/// The piece that a backslash begins, and its length, given the text after the backslash.
fn escape(rest: &[u8]) -> (usize, Piece<'static>) {
    let control = |character| (2, Piece::Decoded(character));
    match rest {
        [b'b', ..] => control('\x08'),
        [b'f', ..] => control('\x0C'),
        [b'n', ..] => control('\n'),
        [b'r', ..] => control('\r'),
        [b't', ..] => control('\t'),
        [b'u', digits @ ..] => match hex(digits, 4).map(char::from_u32) {
            Some(Some(MARK_CHARACTER)) => (6, Piece::Mark),
            Some(Some('\\')) => (6, Piece::Backslash),
            Some(character) => {
                (6, Piece::Decoded(character.unwrap_or(char::REPLACEMENT_CHARACTER)))
            }
            None => (1, Piece::Backslash),
        },
        _ => (1, Piece::Backslash),
    }
}
