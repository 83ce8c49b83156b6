//! A quick look over a whole reply, to see whether it needs scanning at all.
//!
//! Most of the cost of scanning Markdown is following its fences, spans and brackets. Those only
//! ever make markup count for less, so if nothing would open even without them, all is text.

use memchr::{memchr2_iter, memchr3_iter};

use super::trigger::is_special;
use crate::formats::index::{self, can_open, first_within};
use crate::formats::{Effect, Format, LEAD_INS, Marker, Place, ResultSign};
use crate::input::{is_blank, is_space};
use crate::pattern::View;

/// Whether `view`, which has ended, surely holds no markup.
pub fn is_plain(view: &View<'_>) -> bool {
    let bytes = view.input.bytes;
    let opens_line = |from: usize| {
        let at = from + bytes[from..].iter().take_while(|&&byte| is_blank(byte)).count();
        bytes.get(at).is_some_and(|&byte| can_open(byte) && !is_special(byte)) && may_open(view, at)
    };
    let opens_near = |at: usize| match bytes[..=at] {
        [.., b'\n'] => opens_line(at + 1),
        // Nothing opens inside a run of backticks.
        [.., before, b'`', b'`'] if before != b'\\' => false,
        _ => may_open(view, at),
    };
    let opens_at_or_before = |at: usize| {
        let has_lead_in = |lead_in: &&str| {
            bytes[..=at].last_chunk::<2>() == lead_in.as_bytes().last_chunk()
                && bytes[..=at].ends_with(lead_in.as_bytes())
        };
        may_open(view, at) || LEAD_INS.iter().any(has_lead_in)
    };
    view.charge(bytes.len());
    !(opens_line(0)
        || memchr3_iter(b'<', b'[', b'{', bytes).any(opens_at_or_before)
        || memchr2_iter(b'`', b'\n', bytes).any(opens_near))
}

fn may_open(view: &View<'_>, at: usize) -> bool {
    let (before, rest) = view.input.bytes.split_at(at);
    let last = before.iter().rfind(|&&byte| !is_blank(byte));
    let may_suit = |place: &Place| match (place, last) {
        (Place::Anywhere, _) | (_, None | Some(b'\n')) => true,
        (Place::OwnLine, _) => false,
        // A colon of any script, or what may come between one and the markup.
        (Place::OwnLineOrAfterColon, Some(last)) => matches!(last, b':' | b'*' | ..b' ' | 0x80..),
    };
    index::formats(rest).any(|format| may_suit(&format.place) && may_begin(format, view, at))
        || index::markers(rest)
            .any(|marker| acts_alone(marker) && view.has(marker.open, at) != Ok(false))
}

/// Whether `marker` can have an effect in a reply that has no other markup.
fn acts_alone(marker: &Marker) -> bool {
    !matches!(
        marker.effect,
        Effect::WrapsAnswer(_)
            | Effect::ClosesWrapper
            | Effect::ClosesCall
            | Effect::PrecedesCall
            | Effect::EndsCall
            | Effect::InventsResult(ResultSign::AfterCall | ResultSign::Label)
    )
}

/// A fence or a bracket is markup only if a call begins in it.
fn may_begin(format: &Format, view: &View<'_>, at: usize) -> bool {
    // The start of a marked opener, at the end of the reply, gets a notice.
    match view.with_end(!format.is_marked()).find(format.open, at) {
        Ok(None) => false,
        Ok(Some(opener)) if !format.is_marked() && format.body.is_wrapper() => {
            let gap = view.input.bytes[opener.end..].iter().take_while(|&&b| is_space(b)).count();
            !matches!(first_within(&format.body, view, opener.end + gap), Ok(None))
        }
        _ => true,
    }
}
