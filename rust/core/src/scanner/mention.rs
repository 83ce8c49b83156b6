//! Tells a marker that is used from one that is only talked about.

use super::prose::Prose;
use crate::formats::Effect;
use crate::formats::index::{find_marker, marked_opens};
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

/// Whether a marker begins here that would matter if it were not in a code span.
pub fn is_telling(view: &View<'_>) -> Wait<bool> {
    Ok(marked_opens(view, 0)?
        || find_marker(view, 0, |marker| matches!(marker.effect, Effect::ClosesThought))?.is_some())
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
    if prose.begins_line() || prose.follows_full_stop() && view.input.get(end)? == Some(b' ') {
        return Ok(!view.has(AS_SUBJECT, end)?);
    }
    let starts_word = view.input.get(end)?.is_some_and(|b| b.is_ascii_alphanumeric() || b >= 0x80);
    Ok(!reads_on(view, end)?
        && (!prose.is_mid_sentence()
            || prose.follows_full_stop()
            || prose.follows_colon()
            || starts_word))
}
