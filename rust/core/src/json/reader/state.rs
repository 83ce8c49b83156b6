//! What a reader has found so far, and how a value is added to that.

use crate::input::{Input, Wait, is_space, trim_end};
use crate::json::backslash::Escapes;
use crate::json::value::{Kind, Node, Tape, Value};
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
    Gemma { quote: Quote },
    /// JSON's values, under keys that are written `--key` or `key =>`.
    Flags,
}

/// A token that stands on both sides of a string. It is held inline, since it may have been learned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quote {
    bytes: [u8; 22],
    length: u8,
}

impl Quote {
    /// `None` if `token` is empty or too long.
    pub const fn new(token: &str) -> Option<Self> {
        let mut quote = Self { bytes: [0; 22], length: token.len() as u8 };
        if token.is_empty() || token.len() > quote.bytes.len() {
            return None;
        }
        quote.bytes.split_at_mut(token.len()).0.copy_from_slice(token.as_bytes());
        Some(quote)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.length)]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Expect {
    Value,
    Key,
    Colon,
    Comma,
    Nothing,
}

/// A scalar that has begun.
#[derive(Debug, Clone, Copy)]
pub(super) enum Token {
    Word { start: usize },
    Quoted(Quoted),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Quoted {
    pub start: usize,
    /// The length of the quote at `start`.
    pub quote: usize,
    pub escapes: Escapes,
    pub escaped: bool,
    pub raw_control: bool,
    pub invalid_escape: bool,
}

#[derive(Debug)]
pub struct Reader {
    pub(super) dialect: Dialect,
    pub(super) tape: Tape,
    pub(super) pos: usize,
    pub(super) expect: Expect,
    pub(super) token: Option<Token>,
    /// The innermost open container, if `depth` is not zero.
    pub(super) container: u32,
    pub(super) depth: usize,
    pub(super) after_comma: bool,
    /// The start and end of the last string that was closed.
    pub(super) last_string: (usize, usize),
    /// The id of the last key that had its colon.
    pub(super) last_key: Option<u32>,
    /// What gave more than one reading to the string at which reading failed.
    pub(super) string_problem: Option<&'static str>,
    /// Reading has failed, and will say so again if asked.
    pub(super) has_failed: bool,
    /// Where a value ends and a key begins was inferred, so the key may really be part of the value.
    pub has_inferred_key: bool,
    pub repairs: Repairs,
}

/// Whether reading goes on after a step, which otherwise failed.
pub(super) type GoesOn = Wait<bool>;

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
            string_problem: None,
            has_failed: false,
            has_inferred_key: false,
            repairs: Repairs::default(),
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn pos(&self) -> usize {
        self.pos
    }

    /// How many arrays and objects are open.
    pub fn depth(&self) -> usize {
        self.depth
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

    pub(in crate::json) fn into_tape(self) -> Tape {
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

    pub(super) fn is_gemma(&self) -> bool {
        matches!(self.dialect, Dialect::Gemma { .. })
    }

    pub(super) fn current(&mut self) -> &mut Node {
        &mut self.tape.nodes[self.container as usize]
    }

    pub(super) fn opener(&self, input: Input<'_>) -> u8 {
        input.bytes[self.tape.nodes[self.container as usize].start as usize]
    }

    pub(super) fn first_expect(&self) -> Expect {
        if self.tape.nodes[self.container as usize].kind == Kind::Object {
            Expect::Key
        } else {
            Expect::Value
        }
    }

    /// Notes that the source is not JSON here, which in the other dialects is no fault.
    pub(super) fn mend(&mut self, repair: Repair) -> bool {
        if self.dialect == Dialect::Json {
            self.repairs.add(repair);
        }
        if self.depth > 0 {
            self.current().loose = true;
        }
        self.dialect != Dialect::Strict
    }

    pub(super) fn open(&mut self, kind: Kind) -> bool {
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

    pub(super) fn close(&mut self) {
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
    pub(super) fn scalar(&mut self, kind: Kind, start: usize, loose: bool, escaped: bool) {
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
    pub(super) fn string(&mut self, input: Input<'_>, start: usize, loose: bool, escaped: bool) {
        self.scalar(Kind::String, start, loose, escaped);
        if escaped && self.expect == Expect::Colon {
            let contents = self.last(input.bytes).text().unwrap_or_default().into_owned();
            self.tape.add_escaped_key(contents);
        }
    }

    pub(super) fn fail_at(&mut self, pos: usize) -> bool {
        (self.pos, self.token) = (pos, None);
        false
    }
}
