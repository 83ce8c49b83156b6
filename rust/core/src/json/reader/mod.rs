//! The tolerant literal reader: finds a value's end, checks it and repairs it in one pass.
//!
//! It keeps an explicit stack and resumes at any byte, so time is linear however the text arrives,
//! and it alone decides where a value ends: a closing tag inside a string is data.

mod diagnosis;
mod open_string;
mod unquoted;

pub use self::open_string::StringProgress;
use super::respell::{Escapes, json_escape, respell};
use super::string;
use super::value::{Kind, Node, Tape, Value};
use crate::input::{Input, Wait, is_space, trim_end};
use crate::repair::{Repair, Repairs};

/// The deepest nesting that is read. Code that walks a value may recurse this far.
pub const MAX_DEPTH: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// RFC 8259 and nothing else.
    Strict,
    /// JSON, with the slips that have one reading repaired.
    Json,
    /// Keyword arguments in parentheses, with Python literals as values.
    Python,
    /// Bare keys, and strings with the token `quote` on both sides, or with no quotes at all.
    Gemma { quote: &'static &'static str },
    /// JSON's values, under keys that are written `--key` or `key =>`.
    Flags,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Read {
    Done,
    /// The byte at [`Reader::pos`] cannot come next.
    Failed,
    /// A key of the outermost object was read, and the caller asked to hear of it.
    Key,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Expect {
    Value,
    Key,
    Colon,
    Comma,
    Nothing,
}

/// A scalar that has begun.
#[derive(Debug, Clone, Copy)]
enum Token {
    Word { start: usize },
    Quoted(Quoted),
}

#[derive(Debug, Clone, Copy)]
struct Quoted {
    start: usize,
    quote: &'static [u8],
    escapes: Escapes,
    escaped: bool,
    raw_control: bool,
    invalid_escape: bool,
}

#[derive(Debug)]
pub struct Reader {
    dialect: Dialect,
    tape: Tape,
    pos: usize,
    expect: Expect,
    token: Option<Token>,
    /// The innermost open container, if `depth` is not zero.
    container: u32,
    depth: usize,
    after_comma: bool,
    /// The start and end of the last string that was closed.
    last_string: (usize, usize),
    /// The id of the last key that had its colon.
    last_key: Option<u32>,
    /// Reading failed at a string whose escapes have more than one reading.
    has_bad_escape: bool,
    /// Reading has failed, and will say so again if asked.
    has_failed: bool,
    /// Where a value ends and a key begins was inferred, so the key may really be part of the value.
    pub has_inferred_key: bool,
    pub repairs: Repairs,
}

/// A step either goes on or fails.
type Went = Wait<bool>;

impl Reader {
    pub fn new(dialect: Dialect, pos: usize) -> Self {
        Self {
            dialect,
            // Room for a call with five arguments.
            tape: Tape {
                is_respaced: !matches!(dialect, Dialect::Json | Dialect::Strict),
                ..Tape::with_capacity(16)
            },
            pos,
            expect: Expect::Value,
            token: None,
            container: 0,
            depth: 0,
            after_comma: false,
            last_string: (0, 0),
            last_key: None,
            has_bad_escape: false,
            has_failed: false,
            has_inferred_key: false,
            repairs: Repairs::default(),
        }
    }

    /// Reads `text` if it is exactly one value, give or take whitespace.
    pub fn read_all(dialect: Dialect, text: &[u8]) -> Option<Self> {
        let mut reader = Self::new(dialect, 0);
        let done = reader.read(Input::whole(text), false) == Ok(Read::Done);
        (done && text[reader.pos..].iter().all(|&byte| is_space(byte))).then_some(reader)
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn pos(&self) -> usize {
        self.pos
    }

    /// Whether an argument has begun, which prose is unlikely to imitate: a key and its colon, or
    /// in Python a string.
    pub fn has_member(&self) -> bool {
        let has_string = self.last_string.1 > 0 || matches!(self.token, Some(Token::Quoted(_)));
        self.last_key.is_some() || self.dialect == Dialect::Python && has_string
    }

    /// Whether no value has begun.
    pub fn is_empty(&self) -> bool {
        self.tape.nodes.is_empty() && self.token.is_none()
    }

    /// The value that was read from `source`. Until it is done, only its finished parts are valid.
    pub fn value<'a>(&'a self, source: &'a [u8]) -> Value<'a> {
        Value { source, tape: &self.tape, index: 0 }
    }

    /// The scalar that was read last.
    pub fn last<'a>(&'a self, source: &'a [u8]) -> Value<'a> {
        self.value(source).with_id(self.tape.nodes.len() as u32 - 1)
    }

    /// The value with this id, which may be a container that is still open.
    pub fn begun<'a>(&'a self, source: &'a [u8], id: u32) -> Option<Value<'a>> {
        ((id as usize) < self.tape.nodes.len()).then(|| self.value(source).with_id(id))
    }

    /// The finished value with this id.
    pub fn finished<'a>(&'a self, source: &'a [u8], id: u32) -> Option<Value<'a>> {
        let node = self.tape.nodes.get(id as usize)?;
        (node.next > id).then(|| self.value(source).with_id(id))
    }

    pub(super) fn into_tape(self) -> Tape {
        self.tape
    }

    /// Where trouble may have begun: a string that is still open, or that the failure directly
    /// follows, may have lost a quote.
    pub fn last_sure_pos(&self, source: &[u8]) -> usize {
        let (start, end) = self.last_string;
        match self.token {
            Some(Token::Quoted(open)) => open.start,
            _ if end > 0 && source[end..self.pos].iter().all(|&byte| is_space(byte)) => start,
            _ => self.pos,
        }
    }

    /// Closes the outermost object, if only its brace is missing after a nested object.
    pub fn supply_outer_brace(&mut self, source: &[u8]) -> bool {
        let possible = self.depth == 1
            && self.expect == Expect::Comma
            && trim_end(&source[..self.pos]).ends_with(b"}");
        if possible {
            self.mend(Repair::OuterBrace);
            self.close();
        }
        possible
    }

    pub fn read(&mut self, input: Input<'_>, report_keys: bool) -> Wait<Read> {
        while self.expect != Expect::Nothing {
            let went = match self.token {
                _ if self.has_failed => false,
                Some(Token::Quoted(quoted)) => self.quoted(input, quoted)?,
                Some(Token::Word { start }) => self.word(input, start)?,
                None => match input.skip(&mut self.pos, is_space)? {
                    Some(byte) => self.step(input, byte)?,
                    None => false,
                },
            };
            if !went {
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
    fn step(&mut self, input: Input<'_>, byte: u8) -> Went {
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
            (Expect::Value, b'[') => return Ok(self.open(Kind::Array)),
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
            _ => return self.word(input, self.pos),
        }
        self.pos += 1;
        Ok(true)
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
    fn supply_comma(&mut self, input: Input<'_>, byte: u8) -> Went {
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

    fn is_gemma(&self) -> bool {
        matches!(self.dialect, Dialect::Gemma { .. })
    }

    fn current(&mut self) -> &mut Node {
        &mut self.tape.nodes[self.container as usize]
    }

    fn opener(&self, input: Input<'_>) -> u8 {
        input.bytes[self.tape.nodes[self.container as usize].start as usize]
    }

    fn first_expect(&self) -> Expect {
        if self.tape.nodes[self.container as usize].kind == Kind::Object {
            Expect::Key
        } else {
            Expect::Value
        }
    }

    /// Notes that the source is not JSON here, which in the other dialects is no fault.
    fn mend(&mut self, repair: Repair) -> bool {
        if self.dialect == Dialect::Json {
            self.repairs.add(repair);
        }
        if self.depth > 0 {
            self.current().loose = true;
        }
        self.dialect != Dialect::Strict
    }

    fn open(&mut self, kind: Kind) -> bool {
        if self.depth == MAX_DEPTH {
            return false;
        }
        let (start, next, loose) = (self.pos as u32, self.container, self.tape.is_respaced);
        self.container = self.tape.nodes.len() as u32;
        self.tape.nodes.push(Node { start, end: start, next, kind, loose, escaped: false });
        self.depth += 1;
        self.pos += 1;
        (self.expect, self.after_comma) = (self.first_expect(), false);
        true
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

    fn close(&mut self) {
        let (end, next) = (self.pos as u32, self.tape.nodes.len() as u32);
        let node = self.current();
        let (parent, loose) = (node.next, node.loose);
        (node.end, node.next) = (end, next);
        self.container = parent;
        self.depth -= 1;
        self.current().loose |= loose;
        self.expect = if self.depth == 0 { Expect::Nothing } else { Expect::Comma };
    }

    /// Records the scalar that ends here. A `loose` one starts in `respelled` and ends with it.
    #[inline(always)]
    fn scalar(&mut self, kind: Kind, start: usize, loose: bool, escaped: bool) {
        let end = if loose { self.tape.respelled.len() } else { self.pos };
        let next = self.tape.nodes.len() as u32 + 1;
        let (start, end) = (start as u32, end as u32);
        self.tape.nodes.push(Node { start, end, next, kind, loose, escaped });
        if loose {
            self.current().loose = true;
            if !self.tape.is_respaced {
                self.tape.respelled_ends.push((next - 1, self.pos as u32));
            }
        }
        self.token = None;
        self.expect = match self.expect {
            Expect::Key => Expect::Colon,
            _ if self.depth == 0 => Expect::Nothing,
            _ => Expect::Comma,
        };
    }

    #[inline]
    fn string(&mut self, input: Input<'_>, start: usize, loose: bool, escaped: bool) {
        self.scalar(Kind::String, start, loose, escaped);
        if escaped && self.expect == Expect::Colon {
            let contents = self.last(input.bytes).text().unwrap_or_default().into_owned();
            self.tape.add_escaped_key(contents);
        }
    }

    fn fail_at(&mut self, pos: usize) -> bool {
        (self.pos, self.token) = (pos, None);
        false
    }

    /// Reads the usual string: all there, not empty and without an escape, so alike in every dialect.
    #[inline(always)]
    fn plain_string(&mut self, input: Input<'_>) -> bool {
        let (start, end) = (self.pos, string::next_special(input.bytes, self.pos + 1, b'"'));
        let is_plain = end > start + 1 && input.bytes.get(end) == Some(&b'"');
        if is_plain {
            (self.pos, self.last_string) = (end + 1, (start, end + 1));
            self.scalar(Kind::String, start, false, false);
        }
        is_plain
    }

    fn begin_quoted(&mut self, input: Input<'_>, start: usize, raw: bool) -> Went {
        let python = if raw { Escapes::Raw } else { Escapes::Python };
        let (quote, escapes): (&[u8], _) = match (self.dialect, input.bytes[start]) {
            (Dialect::Python, b'"') if input.has(start, b"\"\"\"")? => (b"\"\"\"", python),
            (Dialect::Python, b'\'') if input.has(start, b"'''")? => (b"'''", python),
            (Dialect::Python, b'"') => (b"\"", python),
            (_, b'"') => (b"\"", Escapes::Json),
            (_, b'\'') if self.mend(Repair::Quotes) => (b"'", python),
            (Dialect::Gemma { .. }, b'`') => {
                self.repairs.add(Repair::Backticks);
                (b"`", Escapes::None)
            }
            (Dialect::Gemma { quote }, _) if input.has(start, quote.as_bytes())? => {
                (quote.as_bytes(), Escapes::None)
            }
            _ => return Ok(false),
        };
        self.pos = start + quote.len();
        let (escaped, raw_control, invalid_escape) = (false, false, false);
        self.quoted(input, Quoted { start, quote, escapes, escaped, raw_control, invalid_escape })
    }

    #[inline]
    fn quoted(&mut self, input: Input<'_>, mut quoted: Quoted) -> Went {
        let closed = self.find_quote(input, &mut quoted);
        if closed != Ok(true) {
            self.token = Some(Token::Quoted(quoted));
            return closed;
        }
        let body = quoted.start + quoted.quote.len()..self.pos;
        self.pos += quoted.quote.len();
        self.last_string = (quoted.start, self.pos);
        // Python reads all of JSON's escapes alike, but for this one.
        let is_json = quoted.escapes == Escapes::Json
            || quoted.escapes == Escapes::Python
                && quoted.quote == b"\""
                && memchr::memmem::find(&input.bytes[body.clone()], b"\\/").is_none();
        if is_json && !quoted.raw_control && !quoted.invalid_escape {
            self.string(input, quoted.start, false, quoted.escaped);
            return Ok(true);
        }
        if quoted.raw_control {
            self.mend(Repair::RawControl);
        }
        let (start, out) = (self.tape.respelled.len(), &mut self.tape.respelled);
        // Between backticks, JavaScript has escapes and Markdown has none.
        let is_doubtful = quoted.quote == b"`" && input.bytes[body.clone()].contains(&b'\\');
        let respelled = self.dialect != Dialect::Strict
            && !is_doubtful
            && respell(&input.bytes[body], quoted.escapes, &mut self.repairs, out);
        if !respelled {
            self.has_bad_escape = true;
            return Ok(self.fail_at(self.pos));
        }
        let escaped = self.tape.respelled[start..].contains(&b'\\');
        self.string(input, start, true, escaped);
        Ok(true)
    }

    /// Moves to the string's closing quote.
    #[inline]
    fn find_quote(&mut self, input: Input<'_>, quoted: &mut Quoted) -> Went {
        loop {
            self.pos = string::next_special(input.bytes, self.pos, quoted.quote[0]);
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
                Some(b'\n') if self.expect == Expect::Key && quoted.quote.len() == 1 => {
                    return Ok(false);
                }
                Some(..b' ') => quoted.raw_control = true,
                Some(_) if input.has(self.pos, quoted.quote)? => return Ok(true),
                Some(_) => {}
            }
            self.pos += 1;
        }
    }
}
