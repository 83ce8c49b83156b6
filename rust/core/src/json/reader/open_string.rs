//! The part of a string that has been read, while its closing quote is still to come.

use super::state::{Dialect, Expect, Reader, Token};
use crate::json::backslash::{Escapes, is_path_byte, may_be_rooted};
use crate::json::respell::write_contents;

/// The longest of Python's escapes, `\U0001F600`.
const LONGEST_ESCAPE: usize = 10;

/// How far an open string has been written out.
#[derive(Default)]
pub struct StringProgress {
    /// These count bytes of the string's source.
    written: usize,
    surveyed: usize,
    is_no_path: bool,
}

impl Reader {
    /// The source of the value that is being read so far, without its quote, if it is a string.
    pub fn open_string<'a>(&self, source: &'a [u8]) -> Option<&'a [u8]> {
        match (self.token, self.expect) {
            (Some(Token::Quoted(open)), Expect::Value) if !self.has_failed => {
                Some(&source[open.start + open.quote..self.pos])
            }
            _ => None,
        }
    }

    /// Appends, as JSON, the further contents of the open string that nothing can change.
    pub fn write_open_string(
        &self,
        source: &[u8],
        progress: &mut StringProgress,
        out: &mut Vec<u8>,
    ) {
        let (Some(Token::Quoted(open)), Some(body)) = (self.token, self.open_string(source)) else {
            return;
        };
        let has_escapes = matches!(open.escapes, Escapes::Json | Escapes::Python);
        let (mut rest, unseen) = (&body[progress.written..], &body[progress.surveyed..]);
        // In a Windows path, a later invalid escape makes every earlier backslash literal.
        let is_rooted = may_be_rooted(body);
        progress.is_no_path |= !has_escapes
            || self.dialect == Dialect::Strict
            || unseen.iter().any(|&byte| !is_path_byte(byte, is_rooted));
        progress.surveyed = body.len();
        if !progress.is_no_path {
            rest = &rest[..memchr::memchr(b'\\', rest).unwrap_or(rest.len())];
        }
        let lookahead = if open.escapes == Escapes::Python { LONGEST_ESCAPE } else { 0 };
        progress.written += write_contents(rest, open.escapes, lookahead, out);
    }
}
