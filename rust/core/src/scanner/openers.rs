//! Finds the format or marker that begins at a byte, from tables worked out at compile time.

use crate::formats::{FORMATS, Format, MARKERS, Marker};
use crate::input::Wait;
use crate::pattern::{Match, View, may_have};

/// For each first byte, and for each second, a bit for each entry of a list that may have it.
struct Index<T: 'static> {
    list: &'static [&'static T],
    bits: [[u64; 256]; 2],
}

macro_rules! index {
    ($list:expr) => {{
        let mut bits = [[0u64; 256]; 2];
        let mut cell = 0;
        while cell < 512 * $list.len() {
            let (entry, skip, byte) = (cell / 512, cell / 256 % 2, cell % 256);
            bits[skip][byte] |= (may_have($list[entry].open, skip, byte as u8) as u64) << entry;
            cell += 1;
        }
        Index { list: $list, bits }
    }};
}

static FORMAT_INDEX: Index<Format> = index!(FORMATS);
static MARKER_INDEX: Index<Marker> = index!(MARKERS);

impl<T> Index<T> {
    #[inline]
    fn at(&'static self, text: &[u8]) -> impl Iterator<Item = &'static T> + use<T> {
        let having = |skip: usize| text.get(skip).map(|&byte| self.bits[skip][usize::from(byte)]);
        let mut bits = having(0).unwrap_or(0) & having(1).unwrap_or(u64::MAX);
        std::iter::from_fn(move || {
            let entry = *self.list.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(entry)
        })
    }
}

#[inline]
pub fn can_open(byte: u8) -> bool {
    FORMAT_INDEX.bits[0][usize::from(byte)] | MARKER_INDEX.bits[0][usize::from(byte)] != 0
}

/// The formats that `text` may begin with.
#[inline]
pub fn formats(text: &[u8]) -> impl Iterator<Item = &'static Format> + use<> {
    FORMAT_INDEX.at(text)
}

/// The markers that `text` may begin with.
#[inline]
pub fn markers(text: &[u8]) -> impl Iterator<Item = &'static Marker> + use<> {
    MARKER_INDEX.at(text)
}

/// The first of `formats` that opens at `pos`.
#[inline]
pub fn first_of(
    formats: impl Iterator<Item = &'static Format>,
    view: &View<'_>,
    pos: usize,
) -> Wait<Option<(&'static Format, Match)>> {
    for format in formats.filter(|format| !view.cannot_start(format.open, pos)) {
        if let Some(found) = view.find(format.open, pos)? {
            return Ok(Some((format, found)));
        }
    }
    Ok(None)
}

/// Whether a marked format opens at `pos`.
pub fn marked_opens(view: &View<'_>, pos: usize) -> Wait<bool> {
    let marked = formats(&view.input.bytes[pos..]).filter(|format| format.marked);
    Ok(view.input.get(pos)?.is_some() && first_of(marked, view, pos)?.is_some())
}

#[cfg(test)]
mod tests {
    use super::super::trigger::is_special;
    use super::*;
    use crate::formats::Place;

    #[test]
    fn a_format_that_counts_mid_line_begins_with_a_byte_that_prose_stops_at() {
        for byte in (0..=255).filter(|&byte| !is_special(byte)) {
            // Harmony's `to=` follows a role that the template wrote, so it begins the reply.
            let mid_line =
                |format: &Format| format.place != Place::OwnLine && format.name != "harmony";
            assert!(!formats(&[byte]).any(mid_line), "{:?}", char::from(byte));
        }
    }
}
