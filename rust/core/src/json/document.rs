//! A JSON value that owns its text: parsed from it, or built piece by piece without parsing.

use std::borrow::Cow;

use super::reader::{Dialect, Reader};
use super::string;
use super::value::{Kind, Node, Tape, Value};

#[derive(Debug, Default, Clone)]
pub struct Document {
    text: Vec<u8>,
    tape: Tape,
}

/// A key, its value's JSON text, and the value's contents if it is a string.
pub type Member<'a> = (&'a [u8], &'a [u8], Option<Cow<'a, [u8]>>);

/// A container that has been opened and not yet closed.
pub struct Open(usize);

/// Whether `text` is one strict JSON object.
pub fn is_object(text: &[u8]) -> bool {
    let reader = Reader::read_all(Dialect::Strict, text);
    reader.is_some_and(|reader| reader.value(text).kind() == Kind::Object)
}

impl Document {
    /// Reads strict JSON.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let tape = Reader::read_all(Dialect::Strict, text)?.into_tape();
        Some(Self { text: text.to_vec(), tape })
    }

    /// An empty document with room for about `bytes` of text.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { text: Vec::with_capacity(bytes), tape: Tape::with_capacity(bytes / 10) }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn is_object(&self) -> bool {
        self.root().kind() == Kind::Object
    }

    pub fn members(&self) -> impl Iterator<Item = Member<'_>> {
        self.root().members().map(|(key, value)| (key, value.token(), value.text()))
    }

    pub(crate) fn root(&self) -> Value<'_> {
        Value { source: &self.text, tape: &self.tape, index: 0 }
    }

    #[inline]
    fn push(&mut self, kind: Kind, start: usize, escaped: bool) {
        let (start, end) = (start as u32, self.text.len() as u32);
        let next = self.tape.nodes.len() as u32 + 1;
        self.tape.nodes.push(Node { start, end, next, kind, loose: false, escaped });
    }

    /// Writes the comma that a new value may need, and gives the value's start.
    #[inline]
    fn begin(&mut self) -> usize {
        if !matches!(self.text.last(), None | Some(b'[' | b'{' | b' ')) {
            self.text.extend_from_slice(b", ");
        }
        self.text.len()
    }

    #[inline]
    fn token(&mut self, kind: Kind, token: &str) {
        let start = self.begin();
        self.text.extend_from_slice(token.as_bytes());
        self.push(kind, start, false);
    }

    pub fn null(&mut self) {
        self.token(Kind::Null, "null");
    }

    pub fn boolean(&mut self, value: bool) {
        self.token(Kind::Bool, if value { "true" } else { "false" });
    }

    /// Adds a number, unless `token` is not one in JSON.
    #[must_use]
    pub fn number(&mut self, token: &str) -> bool {
        let valid = super::is_number(token.as_bytes());
        if valid {
            self.token(Kind::Number, token);
        }
        valid
    }

    #[inline]
    pub fn string(&mut self, text: &[u8]) {
        self.quoted(text);
    }

    /// Adds a string, and says whether that took an escape.
    #[inline(always)]
    fn quoted(&mut self, text: &[u8]) -> bool {
        let start = self.begin();
        let escaped = string::write(text, &mut self.text);
        self.push(Kind::String, start, escaped);
        escaped
    }

    #[inline]
    pub fn key(&mut self, text: &[u8]) {
        if self.quoted(text) {
            self.tape.add_escaped_key(text.to_vec());
        }
        self.text.extend_from_slice(b": ");
    }

    pub fn open_array(&mut self) -> Open {
        self.token(Kind::Array, "[");
        Open(self.tape.nodes.len() - 1)
    }

    #[inline]
    pub fn open_object(&mut self) -> Open {
        self.token(Kind::Object, "{");
        Open(self.tape.nodes.len() - 1)
    }

    #[inline]
    pub fn close(&mut self, open: Open) {
        let next = self.tape.nodes.len() as u32;
        let node = &mut self.tape.nodes[open.0];
        self.text.push(if node.kind == Kind::Array { b']' } else { b'}' });
        (node.end, node.next) = (self.text.len() as u32, next);
    }
}
