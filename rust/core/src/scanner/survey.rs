//! A quick look over a whole reply, or all that follows its thought, to see if it needs scanning.
//!
//! Most of the cost of scanning Markdown is following its fences, spans and brackets. Those only
//! ever make markup count for less, so if nothing would open even without them, all is text.

use memchr::memchr3;

use super::candidate::{Candidate, Progress, Surroundings};
use super::trigger::{SPECIAL_BYTES, is_special};
use super::unknown_format;
use crate::block::{Block, any_selected};
use crate::formats::index::{self, can_open, first_within};
use crate::formats::{AFTER_TICKS, Effect, Format, LEAD_INS, Marker, Place, ResultSign, SYMBOL};
use crate::input::{Input, Wait, is_blank, is_space};
use crate::pattern::View;

/// How far a possible call is read. Brackets nest, so time would not be linear without a bound.
const REACH: usize = 256;

/// Whether `view`, which has ended, surely holds no markup.
pub fn is_plain(view: &View<'_>) -> bool {
    let bytes = view.input.bytes;
    let has_lead_in = |at: usize, lead_in: &str| {
        bytes[..=at].last_chunk::<2>() == lead_in.as_bytes().last_chunk()
            && bytes[..=at].ends_with(lead_in.as_bytes())
    };
    let opens_near = |at: usize| match bytes[..=at] {
        [.., b'\n'] => opens_line(view, at + 1),
        // Nothing opens inside a run of backticks.
        [.., before, b'`', b'`'] if before != b'\\' => false,
        [.., b'`'] => may_hold_call(&bytes[at..]) && may_open(view, at, place_after(&bytes[..at])),
        _ => {
            may_open(view, at, place_after(&bytes[..at]))
                || unknown_format::call_at(view, at).is_some()
                || LEAD_INS.iter().any(|lead_in| has_lead_in(at, lead_in))
        }
    };
    let specials = |block: Block, next: Block| {
        let [a, b, c, d, e, symbol] = SPECIAL_BYTES.map(|byte| block.equal_to(byte));
        // Dashes, curly quotes and box drawing share the symbol's first byte.
        a | b | c | d | e | symbol & next.equal_to(SYMBOL[1])
    };
    // `memchr` is quicker over plain prose, where it never stops.
    let [a, b, c, d, e, f] = SPECIAL_BYTES;
    let first = memchr3(a, b, c, bytes).unwrap_or(bytes.len());
    let first = memchr3(d, e, f, &bytes[..first]).unwrap_or(first);
    view.charge(bytes.len());
    if view
        .learned
        .is_some_and(|it| it.opens_with_name() || it.unusual_openers.next(bytes) < bytes.len())
    {
        return false;
    }
    !(opens_line(view, 0) || any_selected(&bytes[first..], specials, |at| opens_near(first + at)))
}

/// Whether the line at `start` may open with markup that does not begin with a special byte.
#[inline(always)]
fn opens_line(view: &View<'_>, start: usize) -> bool {
    let line = &view.input.bytes[start..];
    let Some(indent) = line.iter().position(|&byte| !is_blank(byte)) else { return false };
    can_open(line[indent])
        && !is_special(line[indent])
        && may_open(view, start + indent, Place::OwnLine)
}

/// Whether the backticks that `text` begins with may have a call in them. Most fences and spans are
/// ruled out here, for a twentieth of the cost of trying their formats.
#[inline(always)]
fn may_hold_call(text: &[u8]) -> bool {
    let mut after_ticks = text.iter().skip_while(|&&byte| byte == b'`');
    after_ticks.find(|&&byte| !is_space(byte)).is_some_and(|byte| AFTER_TICKS.contains(byte))
}

/// The narrowest place that may follow `text`.
#[inline(always)]
fn place_after(text: &[u8]) -> Place {
    match text.iter().rfind(|&&byte| !is_blank(byte)) {
        None | Some(b'\n') => Place::OwnLine,
        // A colon of any script, or what may come between one and the markup.
        Some(b':' | b'*' | ..b' ' | 0x80..) => Place::OwnLineOrAfterColon,
        Some(_) => Place::Anywhere,
    }
}

#[inline(always)]
fn may_open(view: &View<'_>, at: usize, place: Place) -> bool {
    index::has_entries(view, at, place) && some_entry_opens(&view.from(at), place)
}

#[inline(never)]
fn some_entry_opens(view: &View<'_>, place: Place) -> bool {
    index::formats(view, 0).suiting(place).any(|format| may_begin(format, view))
        || index::markers(view, 0)
            .any(|marker| acts_alone(marker) && view.has(marker.open, 0) != Ok(false))
}

/// Whether `marker` can have an effect where no call has been made and no wrapper is open.
fn acts_alone(marker: &Marker) -> bool {
    !matches!(
        marker.effect,
        Effect::ClosesWrapper
            | Effect::ClosesCall
            | Effect::EndsCall
            | Effect::ShowsTurns
            | Effect::InventsResult(ResultSign::AfterCall | ResultSign::Label)
    )
}

/// A fence or a bracket is markup only if something like a call is found in it.
fn may_begin(format: &'static Format, view: &View<'_>) -> bool {
    if format.is_marked() {
        // The start of its opener, at the end of the reply, gets a notice.
        return view.with_end(false).has(format.open, 0) != Ok(false);
    }
    let length = view.input.bytes.len();
    let input = Input { bytes: view.text(0..length.min(REACH)), ended: length <= REACH };
    is_refused(format, &View { input, ..*view }) != Ok(true)
}

/// Whether the scanner would find nothing in a `format` that began `view`, wherever that stood.
fn is_refused(format: &'static Format, view: &View<'_>) -> Wait<bool> {
    let Some(opener) = view.find(format.open, 0)? else { return Ok(true) };
    if format.body.is_wrapper()
        && first_within(&format.body, view, view.after_gap(opener.end)?)?.is_none()
    {
        return Ok(true);
    }
    let progress =
        Candidate::new(view, format, opener, Surroundings::default(), None).advance(view)?;
    Ok(matches!(progress, Progress::Refused { plain: 0, .. }))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::tools::Toolset;

    #[test]
    fn backticks_that_are_ruled_out_open_nothing_whatever_follows() {
        let (tools, work) = (&Toolset::any(), &Cell::new(0));
        for ticks in ["`", "` ", "```", "``` ", "```\n", "````\r\n "] {
            for byte in (0..=255).filter(|&byte| byte != b'`' && !is_space(byte)) {
                let bytes = &[ticks.as_bytes(), &[byte]].concat();
                let view =
                    View { input: Input { bytes, ended: false }, tools, learned: None, work };
                let is_text = index::formats(&view, 0).all(|it| is_refused(it, &view) == Ok(true));
                assert!(is_text || may_hold_call(bytes), "{ticks:?} {:?}", char::from(byte));
                assert!(!index::markers(&view, 0).any(acts_alone));
            }
        }
    }
}
