//! A parsed value is a flat list of spans over the text that it was read from.
//!
//! Nothing is converted: numbers stay text, and clean input is written back by copying its span.

use std::borrow::Cow;
use std::ops::Range;

use super::string;
use crate::input::same;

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
    /// The id of each respelled scalar of JSON, and where it ends in the source.
    pub respelled_ends: Vec<(u32, u32)>,
    /// The source is not JSON, so its spacing is not kept.
    pub is_respaced: bool,
    /// The id and contents of each key that holds an escape. Keys are read again and again, so
    /// these few are decoded once and the rest are borrowed.
    pub escaped_keys: Vec<(u32, Vec<u8>)>,
}

impl Tape {
    pub fn with_capacity(nodes: usize) -> Self {
        Self { nodes: Vec::with_capacity(nodes), ..Self::default() }
    }

    /// Records the contents of the key that was added last.
    #[cold]
    pub fn add_escaped_key(&mut self, contents: Vec<u8>) {
        self.escaped_keys.push((self.nodes.len() as u32 - 1, contents));
    }

    #[cold]
    fn escaped_key(&self, id: u32) -> &[u8] {
        &self.escaped_keys[self.escaped_keys.partition_point(|key| key.0 < id)].1
    }
}

/// A change to make to a value as it is written.
#[derive(Debug, PartialEq, Eq)]
pub enum Edit {
    /// Write this strict JSON in place of a scalar.
    Replace(Vec<u8>),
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
    #[inline]
    pub fn token(self) -> &'a [u8] {
        let node = self.node();
        let text = if node.loose { &self.tape.respelled } else { self.source };
        &text[node.start as usize..node.end as usize]
    }

    /// Where a value that needed no repair is in its source.
    pub fn span(self) -> Range<usize> {
        self.node().start as usize..self.node().end as usize
    }

    /// A string's contents.
    #[inline(always)]
    pub fn text(self) -> Option<Cow<'a, [u8]>> {
        (self.kind() == Kind::String).then(|| {
            let token = self.token();
            let body = &token[1..token.len() - 1];
            if self.node().escaped { Cow::Owned(string::unescape(body)) } else { body.into() }
        })
    }

    /// The contents of a string that is a key.
    #[inline(always)]
    pub fn key(self) -> &'a [u8] {
        let node = self.node();
        let text = if node.loose { &self.tape.respelled } else { self.source };
        match node.escaped {
            false => &text[node.start as usize + 1..node.end as usize - 1],
            true => self.tape.escaped_key(self.index),
        }
    }

    #[inline]
    pub fn is_text(self, wanted: &str) -> bool {
        self.text().is_some_and(|text| *text == *wanted.as_bytes())
    }

    pub fn is_true(self) -> bool {
        self.kind() == Kind::Bool && self.token() == b"true"
    }

    /// The ids of what this value holds, if it is of this kind.
    #[inline]
    fn contents_if(self, kind: Kind) -> Range<u32> {
        self.index + 1..if self.kind() == kind { self.node().next } else { 0 }
    }

    /// An array's items; none for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let mut ids = self.contents_if(Kind::Array);
        std::iter::from_fn(move || {
            let item = self.with_id(ids.next()?);
            ids.start = item.node().next;
            Some(item)
        })
    }

    /// An object's keys and values; none for any other value.
    #[inline]
    pub fn members(self) -> Members<'a> {
        Members { object: self, ids: self.contents_if(Kind::Object) }
    }

    /// How many `descendants` there are.
    pub fn size(self) -> usize {
        (self.node().next - self.index) as usize
    }

    /// This value and everything in it.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.node().next).map(move |index| self.with_id(index))
    }

    #[inline]
    pub fn get(self, key: impl AsRef<[u8]>) -> Option<Self> {
        self.members().find(|(found, _)| same(found, key.as_ref())).map(|(_, value)| value)
    }

    /// A key that some object in this value has twice, which parsers resolve in different ways.
    pub fn repeated_key(self) -> Option<&'a [u8]> {
        // Up to this size, comparing every pair is quicker than sorting.
        const FEW: usize = 8;
        self.descendants().filter(|value| value.kind() == Kind::Object).find_map(|object| {
            let mut earlier: [&[u8]; FEW] = [&[]; FEW];
            for (count, (key, _)) in object.members().enumerate() {
                if count == FEW {
                    let mut keys: Vec<_> = object.members().map(|(key, _)| key).collect();
                    keys.sort_unstable();
                    return keys.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]);
                } else if earlier[..count].iter().any(|other| same(other, key)) {
                    return Some(key);
                }
                earlier[count] = key;
            }
            None
        })
    }

    pub fn repeats_a_key(self) -> bool {
        self.repeated_key().is_some()
    }

    /// Equality up to spacing, key order and escapes. Numbers are compared as text.
    pub fn same_as(self, other: Value<'_>) -> bool {
        fn sorted(object: Value<'_>) -> Vec<(&[u8], Value<'_>)> {
            let mut members: Vec<_> = object.members().collect();
            members.sort_unstable_by_key(|member| member.0);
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
        if node.loose && matches!(node.kind, Kind::Array | Kind::Object) {
            // Quotes and spaces are added.
            out.reserve(2 * (node.end - node.start).min(256) as usize);
        }
        let edits = &edits[edits.partition_point(|edit| edit.0 < self.index)..];
        let edited = edits.first().is_some_and(|edit| edit.0 < node.next);
        match node.kind {
            Kind::Array if node.loose || edited => {
                out.push(b'[');
                let mut previous = None;
                for item in self.items() {
                    out.extend_from_slice(self.separator(previous.replace(item)));
                    item.write(edits, out);
                }
                out.extend_from_slice(self.closing_space(previous));
                out.push(b']');
            }
            Kind::Object if node.loose || edited => self.write_members(edits, out),
            _ => out.extend_from_slice(match edits.first() {
                Some((_, Edit::Replace(json))) if edited => json,
                _ => self.token(),
            }),
        }
    }

    fn write_members(self, edits: &[(u32, Edit)], out: &mut Vec<u8>) {
        let (mut previous, mut has_member) = (None, false);
        out.push(b'{');
        for (_, value) in self.members() {
            let before = previous.replace(value).filter(|_| has_member);
            let found = edits.binary_search_by_key(&value.index, |edit| edit.0);
            if !found.is_ok_and(|at| edits[at].1 == Edit::Drop) {
                let key = value.with_id(value.index - 1);
                for piece in [self.separator(before), key.token(), key.colon()] {
                    out.extend_from_slice(piece);
                }
                value.write(edits, out);
                has_member = true;
            }
        }
        if has_member || previous.is_none() {
            out.extend_from_slice(self.closing_space(previous));
        }
        out.push(b'}');
    }
}

#[derive(Clone)]
pub struct Members<'a> {
    object: Value<'a>,
    ids: Range<u32>,
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a [u8], Value<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let key = self.object.with_id(self.ids.next()?);
        let value = key.with_id(key.index + 1);
        self.ids.start = value.node().next;
        Some((key.key(), value))
    }
}
