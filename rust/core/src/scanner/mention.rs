//! Finds the markers of a thought, and tells a marker that is used from one that is only talked about.

use std::ops::Range;

use super::prose::Prose;
use crate::formats::index::{find_marker, marked_opens};
use crate::formats::{Channel, ChannelBlock, Effect, Marker, PREOPENED_THOUGHT};
use crate::input::Wait;
use crate::pattern::View;

/// Whether the text at `pos` carries on a sentence.
pub fn reads_on(view: &View<'_>, pos: usize) -> Wait<bool> {
    Ok(match view.input.get(pos)? {
        Some(b' ') => view.input.get(pos + 1)?.is_some_and(|b| b.is_ascii_lowercase() || b == b'.'),
        next => next.is_some_and(|byte| b".,;:!?)".contains(&byte)),
    })
}

/// Whether a marker begins here that would matter if it were not in a code span.
pub fn is_significant_marker(view: &View<'_>) -> Wait<bool> {
    Ok(marked_opens(view, 0)? || find_marker(view, 0, closes_thought)?.is_some())
}

/// Whether the code span that is open here closes on its line. Where that cannot be seen, because
/// the line is very long or `is_cut`, it is taken to.
pub fn span_closes(view: &View<'_>, is_cut: bool) -> Wait<bool> {
    const FURTHEST: usize = 1024;
    let end = view.input.run(0, FURTHEST, |byte| byte != b'`' && byte != b'\n')?;
    view.charge(end);
    Ok(end == FURTHEST || view.input.get(end)?.map_or(is_cut, |byte| byte == b'`'))
}

/// Whether a marker that ends at `end` is a word in the middle of a sentence.
pub fn is_in_sentence(prose: &Prose, view: &View<'_>, end: usize) -> Wait<bool> {
    Ok(prose.is_mid_sentence()
        && (reads_on(view, end)? || view.input.get(end)?.is_some_and(|b| prose.follows_quote(b))))
}

/// Decides whether the opener of a block is used, where a sentence seems to go on after it.
#[derive(Default)]
pub struct CloserSearch {
    /// How far into the reply each block's closer has been looked for.
    reached: Vec<(&'static ChannelBlock, usize)>,
}

/// What a search for a block's closer came to.
pub enum Closer {
    /// It was found, and is no word of a sentence.
    Used,
    Mentioned,
    /// The reply ended first.
    Absent,
    /// It is further off than the search may go.
    OutOfReach,
}

impl CloserSearch {
    /// Looks for the closer of `block` in `range` of `view`, which is at `offset` in the reply.
    pub fn find(
        &mut self,
        block: &'static ChannelBlock,
        view: &View<'_>,
        range: Range<usize>,
        offset: usize,
    ) -> Wait<Closer> {
        let is_ours = |it: &(&ChannelBlock, usize)| std::ptr::eq(it.0, block);
        let index = self.reached.iter().position(is_ours).unwrap_or_else(|| {
            self.reached.push((block, 0));
            self.reached.len() - 1
        });
        let reached = &mut self.reached[index].1;
        for pos in range.start.max(reached.saturating_sub(offset))..range.end {
            *reached = offset + pos;
            view.charge(1);
            if view.input.get(pos)?.is_none() {
                return Ok(Closer::Absent);
            } else if !view.cannot_start(block.close, pos)
                && let Some(closer) = view.find(block.close, pos)?
            {
                let is_word = match view.input.bytes[pos - 1] {
                    b'`' => view.input.has(closer.end, b"`")?,
                    b' ' => reads_on(view, closer.end)?,
                    _ => false,
                };
                return Ok(if is_word { Closer::Mentioned } else { Closer::Used });
            }
        }
        Ok(Closer::OutOfReach)
    }
}

/// Whether the marker that ends at `end`, in the middle of a line, opens its block by the look of
/// it. A mistake would take the rest of the reply for reasoning, so more is asked than of others.
pub fn opens_mid_line(prose: &Prose, view: &View<'_>, end: usize) -> Wait<bool> {
    let starts_word = view.input.get(end)?.is_some_and(|b| b.is_ascii_alphanumeric() || b >= 0x80);
    Ok(!reads_on(view, end)?
        && (!prose.is_mid_sentence()
            || prose.follows_full_stop()
            || prose.follows_colon()
            || starts_word))
}

/// The end of the closer of `block` at `pos`.
pub fn block_closer(block: &ChannelBlock, view: &View<'_>, pos: usize) -> Wait<Option<usize>> {
    if !std::ptr::eq(block, &PREOPENED_THOUGHT) {
        return Ok(view.find(block.close, pos)?.map(|closer| closer.end));
    }
    let closer = find_marker(view, pos, closes_thought)?;
    let answer = || find_marker(view, pos, |marker| matches!(marker.effect, Effect::BeginsAnswer));
    if closer.is_some() { Ok(closer) } else { answer() }
}

pub fn opens_thought(marker: &Marker) -> bool {
    matches!(&marker.effect, Effect::Opens(block) if block.channel == Channel::Reasoning)
}

pub fn closes_thought(marker: &Marker) -> bool {
    matches!(marker.effect, Effect::ClosesThought)
}
