//! Reads the events that are a piece of text and no more. Most are, and need not become objects.

use std::borrow::Cow;
use std::ops::Range;

use super::data_lines;
use crate::json::{Dialect, Kind, Reader, Value, string};
use crate::only;

/// A chat chunk that has text for one choice, and nothing else to act on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TextDelta<'a> {
    pub choice: usize,
    /// Valid UTF-8.
    pub text: Cow<'a, [u8]>,
    /// The choice has more to deliver, such as `logprobs`.
    pub has_extras: bool,
    /// What is before and after the text's string in the event.
    round: [&'a [u8]; 2],
}

impl TextDelta<'_> {
    /// The event with other text.
    pub fn with_text(&self, text: &[u8]) -> Vec<u8> {
        let [before, after] = self.round;
        let mut event = Vec::with_capacity(before.len() + text.len() + after.len() + 16);
        event.extend_from_slice(before);
        string::write(text, &mut event);
        event.extend_from_slice(after);
        event
    }
}

/// A stream's events seldom differ but in their text, so one that matches the last is not parsed.
#[derive(Default)]
pub struct DeltaReader {
    last: Option<Shape>,
}

struct Shape {
    round: [Vec<u8>; 2],
    choice: usize,
    has_extras: bool,
}

impl DeltaReader {
    #[inline]
    pub fn read<'a>(&mut self, event: &'a [u8]) -> Option<TextDelta<'a>> {
        let delta = self.like_the_last(event).or_else(|| {
            let delta = parse(event)?;
            let (round, TextDelta { choice, has_extras, .. }) =
                (delta.round.map(Vec::from), &delta);
            self.last = Some(Shape { round, choice: *choice, has_extras: *has_extras });
            Some(delta)
        })?;
        str::from_utf8(&delta.text).is_ok().then_some(delta)
    }

    #[inline]
    fn like_the_last<'a>(&self, event: &'a [u8]) -> Option<TextDelta<'a>> {
        let Shape { round: [before, after], choice, has_extras } = self.last.as_ref()?;
        let token = event.strip_prefix(&before[..])?.strip_suffix(&after[..])?;
        let [b'"', text @ .., b'"'] = token else { return None };
        let round = [&event[..before.len()], &event[before.len() + token.len()..]];
        let delta =
            TextDelta { choice: *choice, text: text.into(), has_extras: *has_extras, round };
        (string::next_special(text, 0, b'"') == text.len()).then_some(delta)
    }
}

fn parse(event: &[u8]) -> Option<TextDelta<'_>> {
    let line = only(data_lines(event))?;
    let data = &event[line.clone()];
    let reader = Reader::read_all(Dialect::Strict, data)?;
    let chunk = Some(reader.value(data)).filter(|chunk| !chunk.repeats_a_key())?;
    let (mut choices, mut index, mut delta, mut has_extras) = (None, None, None, false);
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
            b"finish_reason" => return None,
            _ => has_extras = true,
        }
    }
    let (b"content", content) = only(set_members(delta?))? else { return None };
    let Range { start, end } = content.span();
    let (before, after) = (&event[..line.start + start], &event[line.start + end..]);
    let text = content.text()?.into_owned().into();
    Some(TextDelta { choice: index?, text, has_extras, round: [before, after] })
}

fn set_members(object: Value<'_>) -> impl Iterator<Item = (&[u8], Value<'_>)> {
    object.members().filter(|(_, value)| value.kind() != Kind::Null)
}
