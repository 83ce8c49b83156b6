//! Reads a string, in any dialect's quotes.

use super::state::{Dialect, Expect, GoesOn, Quoted, Reader, Token};
use crate::input::Input;
use crate::json::backslash::{Escapes, mixes_raw_and_escaped};
use crate::json::respell::respell;
use crate::json::string::{self, json_escape};
use crate::json::value::Kind;
use crate::repair::Repair;

impl Reader {
    /// Reads the usual string: all there, not empty and without an escape, so alike in every dialect.
    #[inline(always)]
    pub(super) fn plain_string(&mut self, input: Input<'_>) -> bool {
        let (start, end) = (self.pos, string::next_special(input.bytes, self.pos + 1, b'"'));
        let is_plain = end > start + 1 && input.bytes.get(end) == Some(&b'"');
        if is_plain {
            (self.pos, self.last_string) = (end + 1, (start, end + 1));
            self.scalar(Kind::String, start, false, false);
        }
        is_plain
    }

    pub(super) fn begin_quoted(&mut self, input: Input<'_>, start: usize, raw: bool) -> GoesOn {
        let python = if raw { Escapes::Raw } else { Escapes::Python };
        let (quote, escapes) = match (self.dialect, input.bytes[start]) {
            (Dialect::Python, b'"') if input.has(start, b"\"\"\"")? => (3, python),
            (Dialect::Python, b'\'') if input.has(start, b"'''")? => (3, python),
            (Dialect::Python, b'"') => (1, python),
            (_, b'"') => (1, Escapes::Json),
            (_, b'\'') if self.mend(Repair::Quotes) => (1, python),
            (Dialect::Gemma { .. }, b'`') => {
                self.repairs.add(Repair::Backticks);
                (1, Escapes::None)
            }
            (Dialect::Gemma { quote }, _) if input.has(start, quote.as_bytes())? => {
                (quote.as_bytes().len(), Escapes::None)
            }
            _ => return Ok(false),
        };
        self.pos = start + quote;
        let (escaped, raw_control, invalid_escape) = (false, false, false);
        self.quoted(input, Quoted { start, quote, escapes, escaped, raw_control, invalid_escape })
    }

    #[inline]
    pub(super) fn quoted(&mut self, input: Input<'_>, mut quoted: Quoted) -> GoesOn {
        let closed = self.find_quote(input, &mut quoted);
        if closed != Ok(true) {
            self.token = Some(Token::Quoted(quoted));
            return closed;
        }
        let body = quoted.start + quoted.quote..self.pos;
        let quote = &input.bytes[quoted.start..body.start];
        self.pos += quote.len();
        self.last_string = (quoted.start, self.pos);
        // Python reads all of JSON's escapes alike, but for this one.
        let is_json = quoted.escapes == Escapes::Json
            || quoted.escapes == Escapes::Python
                && quote == b"\""
                && memchr::memmem::find(&input.bytes[body.clone()], b"\\/").is_none();
        if is_json && !quoted.raw_control && !quoted.invalid_escape {
            self.string(input, quoted.start, false, quoted.escaped);
            return Ok(true);
        }
        if quoted.raw_control {
            self.mend(Repair::RawControl);
            // Python's triple quotes allow both.
            if quote.len() == 1
                && matches!(quoted.escapes, Escapes::Json | Escapes::Python)
                && mixes_raw_and_escaped(&input.bytes[body.clone()])
            {
                self.string_problem = Some("line breaks or tabs that are not all escaped");
                return Ok(self.fail_at(self.pos));
            }
        }
        let (start, out) = (self.tape.respelled.len(), &mut self.tape.respelled);
        // Between backticks, JavaScript has escapes and Markdown has none.
        let is_doubtful = quote == b"`" && input.bytes[body.clone()].contains(&b'\\');
        let respelled = self.dialect != Dialect::Strict
            && !is_doubtful
            && respell(&input.bytes[body], quoted.escapes, &mut self.repairs, out);
        if !respelled {
            self.string_problem = Some("a backslash that must be doubled");
            return Ok(self.fail_at(self.pos));
        }
        let escaped = self.tape.respelled[start..].contains(&b'\\');
        self.string(input, start, true, escaped);
        Ok(true)
    }

    /// Moves to the string's closing quote.
    #[inline]
    fn find_quote(&mut self, input: Input<'_>, quoted: &mut Quoted) -> GoesOn {
        let quote = &input.bytes[quoted.start..][..quoted.quote];
        loop {
            self.pos = string::next_special(input.bytes, self.pos, quote[0]);
            match input.get(self.pos)? {
                None => return Ok(false),
                Some(b'\\') if quoted.escapes != Escapes::None => {
                    quoted.escaped = true;
                    if let Some(length) = json_escape(&input.bytes[self.pos..]) {
                        self.pos += length;
                        continue;
                    }
                    match input.get(self.pos + 1)? {
                        None => return Ok(false),
                        // Its digits may be yet to come.
                        Some(b'u') => drop(input.run(self.pos + 2, 4, |b| b.is_ascii_hexdigit())?),
                        Some(_) => {}
                    }
                    quoted.invalid_escape = true;
                    self.pos += 1;
                }
                Some(b'\n') if self.expect == Expect::Key && quote.len() == 1 => {
                    return Ok(false);
                }
                Some(..b' ') => quoted.raw_control = true,
                Some(_) if input.has(self.pos, quote)? => return Ok(true),
                Some(_) => {}
            }
            self.pos += 1;
        }
    }
}
