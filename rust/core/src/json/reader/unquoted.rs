//! What a reader finds outside quotes: numbers, words, bare keys, and Gemma's bare strings.

use super::state::{Dialect, Expect, GoesOn, Reader, Token};
use crate::input::{Input, Wait, is_space, trim_end};
use crate::json::number::{is_number, python_number};
use crate::json::string;
use crate::json::value::Kind;
use crate::repair::Repair;

/// Bounds a bare key, so that prose after a brace is not held for long.
const MAX_BARE_KEY: usize = 256;

impl Reader {
    pub(super) fn word(&mut self, input: Input<'_>, start: usize) -> GoesOn {
        self.token = Some(Token::Word { start });
        if self.expect == Expect::Key {
            return self.bare_key(input, start);
        } else if let Dialect::Gemma { quote } = self.dialect {
            return self.gemma_value(input, start, quote.as_bytes());
        }
        let next = input.skip(&mut self.pos, is_word_byte)?;
        let is_raw_string = self.dialect == Dialect::Python
            && input.bytes[start..self.pos] == *b"r"
            && matches!(next, Some(b'"' | b'\''));
        if is_raw_string {
            return self.begin_quoted(input, self.pos, true);
        }
        Ok(self.literal(input, start) || self.fail_at(start))
    }

    /// Records the word from `start` to here, if it is a number, a boolean or null.
    #[inline]
    fn literal(&mut self, input: Input<'_>, start: usize) -> bool {
        let number;
        let (kind, json): (_, Option<&[u8]>) = match &input.bytes[start..self.pos] {
            b"true" | b"false" => (Kind::Bool, None),
            b"null" => (Kind::Null, None),
            b"True" => (Kind::Bool, Some(b"true")),
            b"False" => (Kind::Bool, Some(b"false")),
            b"None" => (Kind::Null, Some(b"null")),
            word if is_number(word) => (Kind::Number, None),
            word if self.dialect == Dialect::Python => {
                number = python_number(word);
                if !is_number(&number) {
                    return false;
                }
                (Kind::Number, Some(&number[..]))
            }
            _ => return false,
        };
        match json {
            None => self.scalar(kind, start, false, false),
            Some(_) if !self.mend(Repair::PythonWord) => return false,
            Some(json) => {
                let start = self.tape.respelled.len();
                self.tape.respelled.extend_from_slice(json);
                self.scalar(kind, start, true, false);
            }
        }
        true
    }

    /// Reads a value of Gemma's that does not open with `quote`, though it may close with it.
    fn gemma_value(&mut self, input: Input<'_>, start: usize, quote: &[u8]) -> GoesOn {
        if self.depth == 0 {
            return Ok(self.fail_at(start));
        }
        self.skip_bare_text(input, start)?;
        let text = &input.bytes[start..self.pos];
        if input.has(self.pos, quote)? {
            let end = self.pos + quote.len();
            let next = input.get(input.run(end, MAX_BARE_KEY, is_space)?)?;
            // Else the quote may be the next value's, or the text may begin with the rest of one,
            // or with an indent that has been skipped.
            let is_closer = matches!(next, Some(b',' | b'}' | b']' | b')'))
                && !matches!(trim_end(text), [] | [.., b':' | b'='])
                && !matches!(input.bytes[..start], [.., b'\t' | b'\n'] | [.., b' ' | b'\n', b' '])
                && !text.iter().take(quote.len()).any(|&byte| byte == b'>');
            if !is_closer {
                return Ok(self.fail_at(start));
            }
            self.pos = end;
            self.repairs.add(Repair::OpeningQuote);
            self.has_inferred_key = true;
            self.unquoted_string(input, text);
            return Ok(true);
        }
        let text = trim_end(text);
        self.pos = start + text.len();
        if self.literal(input, start) {
            return Ok(true);
        } else if !is_bare_string(text) {
            return Ok(self.fail_at(start));
        }
        self.repairs.add(Repair::BareWord);
        self.has_inferred_key = true;
        self.unquoted_string(input, text);
        Ok(true)
    }

    /// Moves to the bracket, token or next member that ends the bare value from `start`.
    fn skip_bare_text(&mut self, input: Input<'_>, start: usize) -> Wait<()> {
        let (opener, is_item) = (self.opener(input), self.first_expect() == Expect::Value);
        if self.pos == start && !is_item {
            // A number or a boolean may run straight into the next key.
            let mut end = input.run(start, MAX_BARE_KEY, |byte| b"-.0123456789".contains(&byte))?;
            let mut is_literal = is_number(&input.bytes[start..end]);
            for word in [&b"true"[..], b"false"] {
                if input.has(start, word)? {
                    (end, is_literal) = (start + word.len(), true);
                }
            }
            if is_literal && begins_key(input, end)? {
                self.pos = end;
                return Ok(());
            }
        }
        let is_inside = |byte| !b",{}[]<".contains(&byte) && (byte != b')' || opener != b'(');
        while input.skip(&mut self.pos, is_inside)? == Some(b',') && !is_item {
            // After a comma, a key or the lack of any text shows that the value has ended.
            let end = input.run(self.pos + 1, MAX_BARE_KEY, |b| !b":=,{}[])<".contains(&b))?;
            let has_text = !trim_end(&input.bytes[self.pos + 1..end]).is_empty();
            if !has_text || matches!(input.get(end)?, Some(b':' | b'=')) {
                break;
            }
            self.pos += 1;
        }
        Ok(())
    }

    fn bare_key(&mut self, input: Input<'_>, start: usize) -> GoesOn {
        let gemma = self.is_gemma();
        let is_keyword = gemma && self.opener(input) == b'(';
        let end = input.run(start, MAX_BARE_KEY, |byte| match byte {
            b':' | b',' | b'{' | b'}' | b'<' | b'\n' => false,
            b'=' | b')' if is_keyword => false,
            b'_' | b'-' | b'$' | 0x80.. => true,
            _ => gemma || byte.is_ascii_alphanumeric(),
        })?;
        let key = trim_end(&input.bytes[start..end]);
        let key = key.strip_prefix(b"--").filter(|_| self.dialect == Dialect::Flags).unwrap_or(key);
        // In a Python dict a bare key is a variable.
        let variable = self.dialect == Dialect::Python && self.depth > 1;
        if key.is_empty() || variable || !self.mend(Repair::BareKey) {
            return Ok(self.fail_at(start));
        }
        self.pos = end;
        self.unquoted_string(input, key);
        Ok(true)
    }

    /// Records `text`, which ends here and was written without quotes, as a string.
    fn unquoted_string(&mut self, input: Input<'_>, text: &[u8]) {
        let start = self.tape.respelled.len();
        let escaped = string::write(text, &mut self.tape.respelled);
        self.string(input, start, true, escaped);
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'+' | b'-')
}

/// Whether a word and a colon come next, after any whitespace at `pos`.
fn begins_key(input: Input<'_>, pos: usize) -> Wait<bool> {
    let start = input.run(pos, MAX_BARE_KEY, is_space)?;
    let end = input.run(start, MAX_BARE_KEY, is_word_byte)?;
    Ok(input.get(end)? == Some(b':') && input.bytes[start].is_ascii_alphabetic())
}

/// Whether `text`, a value with no quotes, can only be one string. A colon outside a URL or a time
/// may be that of the next key, a comma with no space may part two values, and a lone quotation
/// mark may have lost its partner.
fn is_bare_string(text: &[u8]) -> bool {
    let is_prose = |at: usize| match (text[..at].last(), text[at], text.get(at + 1)) {
        (_, b',', next) => next == Some(&b' '),
        (Some(before), _, Some(after)) => {
            *after == b'/' || before.is_ascii_digit() && after.is_ascii_digit()
        }
        _ => false,
    };
    text.iter().any(|&byte| byte.is_ascii_alphanumeric() || byte >= 0x80)
        && memchr::memchr3_iter(b':', b'=', b',', text).all(is_prose)
        && memchr::memchr_iter(b'"', text).count().is_multiple_of(2)
}
