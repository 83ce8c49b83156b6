//! Tells a marker that is used from one that is only talked about.

use super::prose::Prose;
use crate::input::Wait;
use crate::pattern::Pattern;
use crate::pattern::Step::{Is, OneOf};
use crate::pattern::View;

/// Whether the text at `pos` carries on a sentence.
pub fn reads_on(view: &View<'_>, pos: usize) -> Wait<bool> {
    Ok(match view.input.get(pos)? {
        Some(b' ') => view.input.get(pos + 1)?.is_some_and(|b| b.is_ascii_lowercase() || b == b'.'),
        next => next.is_some_and(|byte| b".,;:!?)".contains(&byte)),
    })
}

/// Whether a marker that ends at `end` is a word in the middle of a sentence.
pub fn is_in_sentence(prose: &Prose, view: &View<'_>, end: usize) -> Wait<bool> {
    Ok(prose.is_mid_sentence() && reads_on(view, end)?)
}

/// Whether the marker that ends at `end` really opens its block. A mistake here would take the
/// rest of the reply for reasoning, so more is asked than of other markers.
pub fn opens_block(prose: &Prose, view: &View<'_>, end: usize) -> Wait<bool> {
    const AS_SUBJECT: Pattern = &[
        Is(" "),
        OneOf(&[
            &[Is("is ")],
            &[Is("and ")],
            &[Is("tag")],
            &[Is("token")],
            &[Is("block")],
            &[Is("marks ")],
        ]),
    ];
    if prose.begins_line() {
        return Ok(!view.has(AS_SUBJECT, end)?);
    }
    let starts_word = view.input.get(end)?.is_some_and(|b| b.is_ascii_alphanumeric() || b >= 0x80);
    Ok(!reads_on(view, end)?
        && (!prose.is_mid_sentence() || prose.follows_sentence() || starts_word))
}
