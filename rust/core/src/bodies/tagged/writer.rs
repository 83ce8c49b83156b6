//! Writes raw values as JSON, with the types that the tool's schema gives them.
//!
//! An object may be written as child elements that are named for its keys. An array may be written
//! as child elements that share a name or are numbered, or as its own tag repeated.

use super::padding::without_padding;
use super::raw::cdata_contents;
use crate::formats::{CDATA_CLOSE, CDATA_OPEN, Tags};
use crate::input::{is_space, trim_end, trim_start};
use crate::json::string;
use crate::repair::{Repair, Repairs};
use crate::schema::{Cursor, Hint, write_raw};

/// Each level of elements searches its text once, so this also bounds the work.
const MAX_DEPTH: usize = 32;
const MALFORMED: &str = "nested elements that are malformed";

/// Nothing, or what is wrong with the value.
type Written = Result<(), &'static str>;

/// The text between a value's tags.
#[derive(Clone, Copy)]
pub struct RawValue<'a> {
    pub text: &'a [u8],
    pub hint: Hint,
    pub tags: &'static Tags,
    pub depth: usize,
}

#[derive(Default)]
pub struct ObjectWriter {
    json: Vec<u8>,
    list: Option<RepeatedTag>,
}

/// An array that is being written from a tag that may be repeated.
struct RepeatedTag {
    key: Vec<u8>,
    /// The offset of its value.
    start: usize,
    items: usize,
    /// Its first item may be a whole list written as one text.
    is_doubtful: bool,
}

impl ObjectWriter {
    pub fn is_empty(&self) -> bool {
        self.json.is_empty()
    }

    /// The JSON so far that no later member can change.
    pub fn settled(&self) -> &[u8] {
        &self.json[..self.list.as_ref().map_or(self.json.len(), |list| list.start)]
    }

    pub fn has_open_list(&self) -> bool {
        self.list.is_some()
    }

    pub fn member(
        &mut self,
        key: &[u8],
        raw: RawValue<'_>,
        schema: Cursor<'_>,
        repairs: &mut Repairs,
    ) -> Written {
        if raw.is_blank() && !schema.may_be_string() && !raw.is_empty_container(schema) {
            repairs.add(Repair::EmptyValue);
            return Ok(());
        }
        let is_item = raw.is_one_item(schema);
        if let Some(list) = self.list.as_mut().filter(|list| is_item && list.key == key) {
            self.json.extend_from_slice(b", ");
            list.items += 1;
            return raw.write(schema.item(list.items - 1), repairs, &mut self.json);
        }
        self.end_list();
        // Enough for the usual call, and for a long value's escapes.
        let length = raw.text.len();
        self.json.reserve(length + length / 8 + if self.json.is_empty() { 128 } else { 0 });
        write_key(key, &mut self.json);
        if !is_item {
            return raw.write(schema, repairs, &mut self.json);
        }
        let is_doubtful = !schema.item(0).is_only_container()
            && raw.text.iter().any(|byte| b",\n".contains(byte));
        self.list =
            Some(RepeatedTag { key: key.to_vec(), start: self.json.len(), items: 1, is_doubtful });
        self.json.push(b'[');
        raw.write(schema.item(0), repairs, &mut self.json)
    }

    fn end_list(&mut self) {
        match self.list.take() {
            // "a, b" is left as it is, and the schema check reports it.
            Some(RepeatedTag { items: 1, is_doubtful: true, start, .. }) => {
                self.json.remove(start);
            }
            Some(_) => self.json.push(b']'),
            None => {}
        }
    }

    pub fn finish(&mut self) -> &[u8] {
        self.end_list();
        self.json.extend_from_slice(if self.json.is_empty() { b"{}" } else { b"}" });
        &self.json
    }
}

/// Appends what comes before the value of `key` to an object that is unfinished, or not yet begun.
pub fn write_key(key: &[u8], json: &mut Vec<u8>) {
    json.extend_from_slice(if json.is_empty() { b"{" } else { b", " });
    string::write(key, json);
    json.extend_from_slice(b": ");
}

impl<'a> RawValue<'a> {
    fn is_blank(self) -> bool {
        trim_start(self.text).is_empty()
    }

    /// Whether this is an element with no children, where the schema asks for some.
    fn is_empty_container(self, schema: Cursor<'_>) -> bool {
        (self.tags.key_is_tag() || self.depth > 0) && self.is_blank() && schema.is_only_container()
    }

    /// Whether the text is elements rather than a value that happens to be XML.
    fn has_elements(self, schema: Cursor<'_>) -> bool {
        let text = trim_start(self.text);
        match self.tags.tag_prefix.as_bytes() {
            [] => {
                text.starts_with(b"<")
                    && !text.starts_with(CDATA_OPEN.as_bytes())
                    && schema.is_only_container()
            }
            prefix => memchr::memmem::find(text, prefix).is_some(),
        }
    }

    /// Whether the text is one item of the array that `schema` asks for, and not all of it.
    fn is_one_item(self, schema: Cursor<'_>) -> bool {
        let is_own_tag =
            (self.tags.key_is_tag() || self.depth > 0) && self.tags.tag_prefix.is_empty();
        if !is_own_tag || !schema.is_only_container() || schema.may_be_object() {
            return false;
        }
        let text = trim_start(trim_end(self.text));
        match text.strip_prefix(CDATA_OPEN.as_bytes()).unwrap_or(text) {
            [] | [b'[', ..] | b"null" | b"None" => false,
            _ if self.has_elements(schema) => {
                self.children().is_some_and(|all| !are_items(&all, schema))
            }
            _ => true,
        }
    }

    fn write(self, schema: Cursor<'_>, repairs: &mut Repairs, out: &mut Vec<u8>) -> Written {
        if !self.is_empty_container(schema) && !self.has_elements(schema) {
            let cdata = if self.tags.cdata { cdata_contents(self.text)? } else { None };
            let hint = if cdata.is_some() { Hint::String } else { self.hint };
            let is_nullable = hint != Hint::String && schema.may_be_null();
            let text = match cdata.as_deref().unwrap_or(self.text) {
                b"None" if is_nullable && schema.rules_out_string(b"None") => b"null",
                text => text,
            };
            return write_raw(text, hint, schema.types(), repairs, out);
        }
        let children = self.children().ok_or(MALFORMED)?;
        let is_array = schema.may_be_array()
            && (!schema.may_be_object() || children.iter().all(|child| child.0 == b"item"));
        if !is_array {
            let mut object = ObjectWriter::default();
            children
                .into_iter()
                .try_for_each(|(key, raw)| object.member(key, raw, schema.member(key), repairs))?;
            out.extend_from_slice(object.finish());
            return Ok(());
        } else if !are_items(&children, schema) {
            return Err(MALFORMED);
        }
        out.push(b'[');
        for (index, (_, item)) in children.into_iter().enumerate() {
            out.extend_from_slice(if index == 0 { b"" } else { b", " });
            item.write(schema.item(index), repairs, out)?;
        }
        out.push(b']');
        Ok(())
    }

    /// The name and contents of each element, if the text is elements and nothing else.
    fn children(self) -> Option<Vec<(&'a [u8], Self)>> {
        let prefix = self.tags.tag_prefix.as_bytes();
        let (mut rest, mut children) = (trim_start(self.text), Vec::new());
        while !rest.is_empty() {
            let tag =
                rest.strip_prefix(prefix)?.strip_prefix(b"<").filter(|_| self.depth < MAX_DEPTH)?;
            let (name, inside) = tag.split_at(tag.iter().position(|byte| b"<>/".contains(byte))?);
            let name = trim_end(name);
            if name.is_empty() || prefix.is_empty() && name.iter().any(|&byte| is_space(byte)) {
                return None;
            }
            let (text, after) = match inside {
                [b'/', b'>', after @ ..] => (&b""[..], after),
                [b'>', inside @ ..] => split_at_closer(inside, prefix, name)?,
                _ => return None,
            };
            let text = if prefix.is_empty() { without_padding(text) } else { text };
            children.push((name, Self { text, hint: Hint::None, depth: self.depth + 1, ..self }));
            rest = trim_start(after);
        }
        Some(children)
    }
}

/// Whether `children` are the items of an array, and not the members of one item.
fn are_items(children: &[(&[u8], RawValue<'_>)], array: Cursor<'_>) -> bool {
    let Some(&(first, _)) = children.first() else { return true };
    let is_numbered = |from: usize| {
        (from..).zip(children).all(|(number, child)| child.0 == number.to_string().as_bytes())
    };
    let shares_name = children.iter().all(|child| child.0 == first);
    shares_name && (first == b"item" || !array.item(0).declares(first))
        || is_numbered(0)
        || is_numbered(1)
}

/// The contents of the element `name`, which `text` begins inside, and what follows its closer.
fn split_at_closer<'a>(text: &'a [u8], prefix: &[u8], name: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let after_tag = |text: &'a [u8], start: &[u8]| {
        text.strip_prefix(prefix)?.strip_prefix(start)?.strip_prefix(name)?.strip_prefix(b">")
    };
    let (mut pos, mut depth) = (0, 0);
    loop {
        pos += memchr::memchr(prefix.first().copied().unwrap_or(b'<'), &text[pos..])?;
        let rest = &text[pos..];
        match after_tag(rest, b"</") {
            Some(after) if depth == 0 => return Some((&text[..pos], after)),
            Some(_) => depth -= 1,
            None if rest.starts_with(CDATA_OPEN.as_bytes()) => {
                pos += memchr::memmem::find(rest, CDATA_CLOSE.as_bytes())?
            }
            None => depth += usize::from(after_tag(rest, b"<").is_some()),
        }
        pos += 1;
    }
}
