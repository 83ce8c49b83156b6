//! Reads from one token to the next: brackets, colons and commas.

use super::state::{Dialect, Expect, GoesOn, Reader, Token};
use crate::input::{Input, Wait, is_space, trim_end, trim_start};
use crate::json::value::{Kind, Value};
use crate::repair::Repair;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Read {
    Done,
    /// The byte at [`Reader::pos`] cannot come next.
    Failed,
    /// A key of the outermost object was read, and the caller asked to hear of it.
    Key,
}

impl Reader {
    /// Reads `text` if it is exactly one value, give or take whitespace.
    pub fn read_all(dialect: Dialect, text: &[u8]) -> Option<Self> {
        let mut reader = Self::new(dialect, 0);
        let done = reader.read(Input::whole(text), false) == Ok(Read::Done);
        (done && text[reader.pos..].iter().all(|&byte| is_space(byte))).then_some(reader)
    }

    pub fn read(&mut self, input: Input<'_>, report_keys: bool) -> Wait<Read> {
        while self.expect != Expect::Nothing {
            let goes_on = match self.token {
                _ if self.has_failed => false,
                Some(Token::Quoted(quoted)) => self.quoted(input, quoted)?,
                Some(Token::Word { start }) => self.word(input, start)?,
                None => match input.skip(&mut self.pos, is_space)? {
                    Some(byte) => self.step(input, byte)?,
                    None => false,
                },
            };
            if !goes_on {
                self.has_failed = true;
                return Ok(Read::Failed);
            }
            if report_keys && self.expect == Expect::Colon && self.depth == 1 {
                return Ok(Read::Key);
            }
        }
        Ok(Read::Done)
    }

    #[inline]
    fn step(&mut self, input: Input<'_>, byte: u8) -> GoesOn {
        match (self.expect, byte) {
            (Expect::Colon, _) => {
                let Some(length) = self.colon(input, byte)? else { return Ok(false) };
                self.last_key = Some(self.tape.nodes.len() as u32 - 1);
                (self.expect, self.after_comma) = (Expect::Value, false);
                self.pos += length;
                return Ok(true);
            }
            (Expect::Comma, b',') => (self.expect, self.after_comma) = (self.first_expect(), true),
            (_, b'}' | b']' | b')') => return Ok(self.closer(input, byte)),
            (Expect::Comma, _) => return self.supply_comma(input, byte),
            (Expect::Value, b'{') => return Ok(self.open(Kind::Object)),
            (Expect::Value, b'[') if !self.has_gemma_quote(input)? => {
                return Ok(self.open(Kind::Array));
            }
            (Expect::Value, b'(')
                if self.dialect == Dialect::Python || self.is_gemma() && self.depth == 0 =>
            {
                let kind = if self.depth == 0 { Kind::Object } else { Kind::Array };
                return Ok(self.open(kind));
            }
            (_, b'"') if self.plain_string(input) => return Ok(true),
            (_, b'"' | b'\'' | b'<') => return self.begin_quoted(input, self.pos, false),
            (Expect::Value, b'`') if self.is_gemma() => {
                return self.begin_quoted(input, self.pos, false);
            }
            _ if self.has_gemma_quote(input)? => return self.begin_quoted(input, self.pos, false),
            _ => return self.word(input, self.pos),
        }
        self.pos += 1;
        Ok(true)
    }

    /// Whether the dialect's own quote is here. One that was learned may begin with any byte.
    #[inline]
    fn has_gemma_quote(&self, input: Input<'_>) -> Wait<bool> {
        match &self.dialect {
            Dialect::Gemma { quote } => input.has(self.pos, quote.as_bytes()),
            _ => Ok(false),
        }
    }

    /// The length of what parts a key from its value, if `byte` begins that.
    #[inline]
    fn colon(&self, input: Input<'_>, byte: u8) -> Wait<Option<usize>> {
        let fits = match self.dialect {
            Dialect::Json | Dialect::Strict => byte == b':',
            Dialect::Flags if input.has(self.pos, b"=>")? => return Ok(Some(2)),
            Dialect::Flags => return Ok(Some(usize::from(matches!(byte, b':' | b'=')))),
            _ if self.opener(input) != b'(' => byte == b':',
            Dialect::Python => byte == b'=',
            Dialect::Gemma { .. } => matches!(byte, b':' | b'='),
        };
        Ok(fits.then_some(1))
    }

    /// Goes on to the key that `byte` begins, if the dialect shows one even with no comma before it.
    #[cold]
    fn supply_comma(&mut self, input: Input<'_>, byte: u8) -> GoesOn {
        let begins_key = match self.dialect {
            Dialect::Flags => input.has(self.pos, b"--")?,
            // An ordinary quote may as well be one that should have been escaped.
            Dialect::Gemma { .. } => {
                let follows_quote =
                    matches!(trim_end(&input.bytes[..self.pos]), [.., b'"' | b'\'' | b'`']);
                (byte.is_ascii_alphabetic() || byte == b'_') && !follows_quote
            }
            _ => false,
        };
        if !begins_key || self.first_expect() != Expect::Key {
            return Ok(false);
        } else if self.is_gemma() {
            self.repairs.add(Repair::MissingComma);
        }
        (self.expect, self.has_inferred_key) = (Expect::Key, true);
        Ok(true)
    }

    fn closer(&mut self, input: Input<'_>, byte: u8) -> bool {
        if self.depth == 0
            || !matches!((self.opener(input), byte), (b'{', b'}') | (b'[', b']') | (b'(', b')'))
        {
            return false;
        }
        if self.expect == Expect::Comma {
            // `(1)` is a number in Python, and probably a list to the model.
            let (array, first) = (self.current().kind == Kind::Array, self.container as usize + 1);
            if byte == b')' && array && self.tape.nodes[first].next == self.tape.nodes.len() as u32
            {
                return false;
            }
        } else if self.expect != self.first_expect()
            || (self.after_comma && !self.mend(Repair::TrailingComma))
        {
            return false;
        }
        self.pos += 1;
        self.close();
        true
    }
}

impl Value<'_> {
    /// Gives `visit` the array or object that this string spells, if it spells one.
    pub fn decoded<T>(self, visit: impl FnOnce(Value<'_>) -> T) -> Option<T> {
        let text = self.text().filter(|text| matches!(trim_start(text), [b'[' | b'{', ..]))?;
        Some(visit(Reader::read_all(Dialect::Json, &text)?.value(&text)))
    }
}
