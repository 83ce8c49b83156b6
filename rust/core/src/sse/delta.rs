//! Reads the events that hold one piece of text or reasoning and nothing else. Nearly all do, and
//! they need not become objects.

use std::borrow::Cow;
use std::ops::Range;

use super::data_lines;
use crate::json::{Dialect, Kind, Reader, Value, string};
use crate::only;

/// The field of a delta that holds its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeltaField {
    Content,
    ReasoningContent,
    Reasoning,
}

impl DeltaField {
    pub fn named(name: &[u8]) -> Option<Self> {
        let fields = [Self::Content, Self::ReasoningContent, Self::Reasoning];
        fields.into_iter().find(|field| field.name().as_bytes() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Content => "content",
            Self::ReasoningContent => "reasoning_content",
            Self::Reasoning => "reasoning",
        }
    }
}

/// A chat chunk that has text for one choice, and nothing else to act on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TextDelta<'a> {
    pub choice: usize,
    pub field: DeltaField,
    /// Valid UTF-8, and not empty.
    pub text: Cow<'a, [u8]>,
    /// Where the `delta` object is in the event.
    pub span: Range<usize>,
}

/// `event` with a delta that holds only `text` in place of the one at `span`.
pub fn replace_delta(event: &[u8], span: Range<usize>, field: DeltaField, text: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(event.len() + text.len() + 32);
    for part in [&event[..span.start], b"{\"", field.name().as_bytes(), b"\":"] {
        replaced.extend_from_slice(part);
    }
    string::write(text, &mut replaced);
    replaced.push(b'}');
    replaced.extend_from_slice(&event[span.end..]);
    replaced
}

/// A stream's events seldom differ but in their text, so one that matches the last is not parsed.
#[derive(Default)]
pub struct DeltaReader {
    last: Option<Shape>,
}

/// An event, less its text.
struct Shape {
    before: Vec<u8>,
    after: Vec<u8>,
    choice: usize,
    field: DeltaField,
    delta_start: usize,
    /// How many bytes follow the `delta` object.
    delta_tail: usize,
}

impl DeltaReader {
    #[inline]
    pub fn read<'a>(&mut self, event: &'a [u8]) -> Option<TextDelta<'a>> {
        if let Some(shape) = &self.last
            && let Some(text) = shape.text_in(event)
        {
            return shape.delta(event, text.into());
        }
        let (shape, text) = parse(event)?;
        self.last.insert(shape).delta(event, text.into())
    }
}

impl Shape {
    /// The text of an event of this shape, if it has no escapes.
    #[inline]
    fn text_in<'a>(&self, event: &'a [u8]) -> Option<&'a [u8]> {
        let token = event.strip_prefix(&self.before[..])?.strip_suffix(&self.after[..])?;
        let [b'"', text @ .., b'"'] = token else { return None };
        (string::next_special(text, 0, b'"') == text.len()).then_some(text)
    }

    #[inline]
    fn delta<'a>(&self, event: &[u8], text: Cow<'a, [u8]>) -> Option<TextDelta<'a>> {
        let (choice, field) = (self.choice, self.field);
        let span = self.delta_start..event.len() - self.delta_tail;
        let is_text = !text.is_empty() && str::from_utf8(&text).is_ok();
        is_text.then_some(TextDelta { choice, field, text, span })
    }
}

fn parse(event: &[u8]) -> Option<(Shape, Vec<u8>)> {
    let line = only(data_lines(event))?;
    let data = &event[line.clone()];
    let reader = Reader::read_all(Dialect::Strict, data)?;
    let chunk = Some(reader.value(data)).filter(|chunk| !chunk.repeats_a_key())?;
    let (mut choices, mut index, mut delta) = (None, None, None);
    for (key, value) in set_members(chunk) {
        match key {
            b"choices" => choices = Some(value),
            b"usage" | b"error" => return None,
            _ => {}
        }
    }
    for (key, value) in set_members(only(choices?.items())?) {
        match key {
            b"index" => index = str::from_utf8(value.token()).ok()?.parse().ok(),
            b"delta" => delta = Some(value),
            _ => return None,
        }
    }
    let (key, text) = only(set_members(delta?))?;
    let shape = Shape {
        before: event[..line.start + text.span().start].to_vec(),
        after: event[line.start + text.span().end..].to_vec(),
        choice: index?,
        field: DeltaField::named(key)?,
        delta_start: line.start + delta?.span().start,
        delta_tail: event.len() - line.start - delta?.span().end,
    };
    Some((shape, text.text()?.into_owned()))
}

/// The members that are neither null nor empty.
fn set_members(object: Value<'_>) -> impl Iterator<Item = (&[u8], Value<'_>)> {
    object.members().filter(|(_, value)| {
        value.kind() != Kind::Null && !matches!(value.token(), b"\"\"" | b"[]" | b"{}")
    })
}
