//! Matches the patterns of a learned format.

use super::compiled::Learned;
use super::parts::{Part, Slot};
use crate::input::{Input, Wait};
use crate::pattern::Step::{Name, OfferedName};
use crate::pattern::{Captures, View};
use crate::tools::is_name_byte;

const LONGEST_WORD: usize = 128;

impl Learned {
    /// The end of the first pattern of `slot` that matches at `pos`. Only that one changes
    /// `captures`, and adds the length of its literals to `literal_bytes`.
    pub fn find(
        &self,
        slot: Slot,
        view: &View<'_>,
        pos: usize,
        captures: &mut Captures,
        literal_bytes: &mut usize,
    ) -> Wait<Option<usize>> {
        for parts in self.choices(slot) {
            if matches!(&parts[0], Part::Text(lead) if view.input.has(pos, lead.as_bytes()) == Ok(false))
            {
                continue;
            }
            let before = (captures.clone(), *literal_bytes);
            let mut end = Some(pos);
            for part in parts {
                let Some(pos) = end else { break };
                end = self.part(part, view, pos, captures, literal_bytes)?;
            }
            if end.is_some() {
                return Ok(end);
            }
            (*captures, *literal_bytes) = before;
        }
        Ok(None)
    }

    #[inline]
    fn part(
        &self,
        part: &Part,
        view: &View<'_>,
        pos: usize,
        captures: &mut Captures,
        literal_bytes: &mut usize,
    ) -> Wait<Option<usize>> {
        let literal = |text: &[u8]| Ok(view.input.has(pos, text)?.then_some(pos + text.len()));
        match part {
            Part::Text(text) => {
                *literal_bytes += text.len().min(view.input.bytes.len() - pos);
                literal(text.as_bytes())
            }
            Part::Gap => view.after_gap(pos).map(Some),
            Part::Name { ending, is_offered } => {
                let name = if *is_offered { &[OfferedName] } else { &[Name] };
                let Some(found) = view.find(name, pos)? else { return Ok(None) };
                let word = view.text(pos..found.end);
                let name = word.strip_suffix(ending.as_bytes()).filter(|name| !name.is_empty());
                captures.name = pos..pos + name.unwrap_or(word).len();
                Ok(Some(captures.name.end))
            }
            Part::SameName => literal(view.text(captures.name.clone())),
            Part::Word { until, is_key, has_spaces } => {
                let end = word_end(view.input, pos, until.as_bytes(), *has_spaces)?;
                view.charge(end - pos);
                if *is_key {
                    captures.key = pos..end;
                }
                // A template may leave an id out.
                Ok((end > pos || !is_key).then_some(end))
            }
            Part::SameKey => literal(view.text(captures.key.clone())),
            Part::Steps(steps) => Ok(view.find_with(steps, pos, captures)?.map(|found| {
                *captures = found.captures;
                found.end
            })),
            Part::Slot(slot) => self.find(*slot, view, pos, captures, literal_bytes),
            Part::At(slot) | Part::Before(slot) => {
                let next = if matches!(part, Part::At(_)) { pos } else { view.after_gap(pos)? };
                let captures = &mut captures.clone();
                Ok(self.find(*slot, view, next, captures, literal_bytes)?.map(|_| pos))
            }
        }
    }
}

/// The end of the key or label at `start`, which is before `until` at the latest.
fn word_end(input: Input<'_>, start: usize, until: &[u8], has_spaces: bool) -> Wait<usize> {
    let mut end = start;
    while let Some(byte) = input.get(end)?.filter(|_| end < start + LONGEST_WORD) {
        let is_part = is_name_byte(byte)
            || matches!(byte, b'$' | b'@' | b':' | 0x80..)
            || byte == b' ' && has_spaces && end > start;
        if !is_part || until.first() == Some(&byte) && input.has(end, until)? {
            break;
        }
        end += 1;
    }
    Ok(end)
}
