//! A quick look over a whole reply, to see whether it needs scanning at all.
//!
//! Most of the cost of scanning Markdown is following its fences, spans and brackets. Those only
//! ever make markup count for less, so if nothing would open even without them, all is text.

use memchr::{memchr2, memchr3};

use super::trigger::{SPECIAL_BYTES, is_special};
use crate::block::{Block, any_selected};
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
    let has_lead_in = |at: usize, lead_in: &str| {
        bytes[..=at].last_chunk::<2>() == lead_in.as_bytes().last_chunk()
            && bytes[..=at].ends_with(lead_in.as_bytes())
    };
    let opens_near = |at: usize| match bytes[..=at] {
        [.., b'\n'] => opens_line(at + 1),
        // Nothing opens inside a run of backticks.
        [.., before, b'`', b'`'] if before != b'\\' => false,
        [.., b'`'] => may_open(view, at),
        _ => may_open(view, at) || LEAD_INS.iter().any(|lead_in| has_lead_in(at, lead_in)),
    };
    let specials = |block: Block, _| {
        let [a, b, c, d, e] = SPECIAL_BYTES.map(|byte| block.equal_to(byte));
        a | b | c | d | e
    };
    // `memchr` is quicker over plain prose, where it never stops.
    let first = memchr3(b'<', b'[', b'{', bytes).unwrap_or(bytes.len());
    let first = memchr2(b'`', b'\n', &bytes[..first]).unwrap_or(first);
    view.charge(bytes.len());
    !(opens_line(0) || any_selected(&bytes[first..], specials, |at| opens_near(first + at)))
}

#[inline(always)]
fn may_open(view: &View<'_>, at: usize) -> bool {
    index::has_entries(&view.input.bytes[at..]) && some_entry_opens(view, at)
}

fn some_entry_opens(view: &View<'_>, at: usize) -> bool {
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
