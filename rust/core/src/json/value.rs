//! A parsed value is a flat list of spans over the text that it was read from.
//!
//! Nothing is converted: numbers stay text, and clean input is written back by copying its span.

use std::borrow::Cow;

use super::string;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// One value. A container's children follow it; an object's alternate between key and value.
#[derive(Debug, Clone, Copy)]
pub(super) struct Node {
    pub start: u32,
    pub end: u32,
    /// The index after this node's last descendant. While a container is open, its parent's index.
    pub next: u32,
    pub kind: Kind,
    /// The source is not strict JSON here. A scalar's span is then in [`Tape::respelled`].
    pub loose: bool,
    /// A string that may hold an escape.
    pub escaped: bool,
}

#[derive(Debug, Default, Clone)]
pub(super) struct Tape {
    pub nodes: Vec<Node>,
    pub respelled: Vec<u8>,
}

/// A change to make to a value as it is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    /// Write a string's contents as a number or boolean.
    Unquote,
    /// Leave out the member that has this value.
    Drop,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(super) source: &'a [u8],
    pub(super) tape: &'a Tape,
    pub(super) index: u32,
}

impl<'a> Value<'a> {
    fn node(self) -> &'a Node {
        &self.tape.nodes[self.index as usize]
    }

    pub fn kind(self) -> Kind {
        self.node().kind
    }

    /// Identifies this value among those read with it. Ids grow in reading order.
    pub fn id(self) -> u32 {
        self.index
    }

    /// The value with this id among those read with this one.
    pub fn with_id(self, index: u32) -> Self {
        Self { index, ..self }
    }

    /// The strict JSON text of a scalar, or of a container that needed no repair.
    pub fn token(self) -> &'a [u8] {
        let node = self.node();
        let text = if node.loose { &self.tape.respelled } else { self.source };
        &text[node.start as usize..node.end as usize]
    }

    /// A string's contents.
    #[inline]
    pub fn text(self) -> Option<Cow<'a, [u8]>> {
        (self.kind() == Kind::String).then(|| {
            let token = self.token();
            let body = &token[1..token.len() - 1];
            if self.node().escaped { Cow::Owned(string::unescape(body)) } else { body.into() }
        })
    }

    pub fn is_text(self, wanted: &str) -> bool {
        self.text().is_some_and(|text| *text == *wanted.as_bytes())
    }

    pub fn is_true(self) -> bool {
        self.kind() == Kind::Bool && self.token() == b"true"
    }

    fn children_if(self, kind: Kind) -> impl Iterator<Item = Self> + Clone {
        let end = if self.kind() == kind { self.node().next } else { 0 };
        let mut index = self.index + 1;
        std::iter::from_fn(move || {
            let child = (index < end).then(|| self.with_id(index))?;
            index = child.node().next;
            Some(child)
        })
    }

    /// An array's items; none for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.children_if(Kind::Array)
    }

    /// An object's keys and values; none for any other value.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, [u8]>, Self)> + Clone {
        let mut children = self.children_if(Kind::Object);
        std::iter::from_fn(move || Some((children.next()?.text()?, children.next()?)))
    }

    /// This value and everything in it.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.node().next).map(move |index| self.with_id(index))
    }

    pub fn get(self, key: impl AsRef<[u8]>) -> Option<Self> {
        self.members().find(|(found, _)| **found == *key.as_ref()).map(|(_, value)| value)
    }

    /// Whether any object in this value has a key twice, which parsers resolve in different ways.
    pub fn repeats_a_key(self) -> bool {
        // Up to this size, comparing every pair is quicker than sorting.
        const FEW: usize = 8;
        self.descendants().filter(|value| value.kind() == Kind::Object).any(|object| {
            let mut keys = object.members().map(|(key, _)| key);
            if keys.clone().nth(FEW).is_some() {
                let mut keys: Vec<_> = keys.collect();
                keys.sort_unstable();
                return keys.windows(2).any(|pair| pair[0] == pair[1]);
            }
            while let Some(key) = keys.next() {
                if keys.clone().any(|later| later == key) {
                    return true;
                }
            }
            false
        })
    }

    /// Equality up to spacing, key order and escapes. Numbers are compared as text.
    pub fn same_as(self, other: Value<'_>) -> bool {
        fn sorted(object: Value<'_>) -> Vec<(Cow<'_, [u8]>, Value<'_>)> {
            let mut members: Vec<_> = object.members().collect();
            members.sort_unstable_by(|left, right| left.0.cmp(&right.0));
            members
        }
        match self.kind() {
            kind if kind != other.kind() => false,
            Kind::String => self.text() == other.text(),
            Kind::Array => {
                self.items().count() == other.items().count()
                    && self.items().zip(other.items()).all(|(left, right)| left.same_as(right))
            }
            Kind::Object => {
                let (ours, theirs) = (sorted(self), sorted(other));
                ours.len() == theirs.len()
                    && ours.iter().zip(&theirs).all(|(a, b)| a.0 == b.0 && a.1.same_as(b.1))
            }
            _ => self.token() == other.token(),
        }
    }

    /// Appends strict JSON. `edits` are sorted by id.
    pub fn write(self, edits: &[(u32, Edit)], out: &mut Vec<u8>) {
        let node = self.node();
        let edits = &edits[edits.partition_point(|edit| edit.0 < self.index)..];
        let edited = edits.first().is_some_and(|edit| edit.0 < node.next);
        match node.kind {
            Kind::Array if node.loose || edited => {
                out.push(b'[');
                for (position, item) in self.items().enumerate() {
                    separate(position, out);
                    item.write(edits, out);
                }
                out.push(b']');
            }
            Kind::Object if node.loose || edited => {
                let dropped = |value: &Self| {
                    let found = edits.binary_search_by_key(&value.index, |edit| edit.0);
                    found.is_ok_and(|at| edits[at].1 == Edit::Drop)
                };
                let kept = self.members().map(|(_, value)| value).filter(|value| !dropped(value));
                out.push(b'{');
                for (position, value) in kept.enumerate() {
                    separate(position, out);
                    out.extend_from_slice(value.with_id(value.index - 1).token());
                    out.extend_from_slice(b": ");
                    value.write(edits, out);
                }
                out.push(b'}');
            }
            Kind::String if edited => {
                let token = self.token();
                out.extend_from_slice(&token[1..token.len() - 1]);
            }
            _ => out.extend_from_slice(self.token()),
        }
    }
}

fn separate(position: usize, out: &mut Vec<u8>) {
    if position > 0 {
        out.extend_from_slice(b", ");
    }
}
