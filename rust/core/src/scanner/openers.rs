//! Finds the format or marker that begins at a byte, from tables worked out at compile time.

use crate::formats::{FORMATS, Format, MARKERS, Marker};
use crate::input::Wait;
use crate::pattern::{Match, View, can_start};

/// For each byte, a bit for each entry of the list that can begin with it.
macro_rules! by_first_byte {
    ($list:expr) => {{
        let mut table = [0u64; 256];
        let mut entry = 0;
        while entry < 256 * $list.len() {
            let (index, byte) = (entry / 256, entry % 256);
            table[byte] |= (can_start($list[index].open, byte as u8) as u64) << index;
            entry += 1;
        }
        table
    }};
}

static FORMAT_BITS: [u64; 256] = by_first_byte!(FORMATS);
static MARKER_BITS: [u64; 256] = by_first_byte!(MARKERS);

#[inline]
pub fn can_open(byte: u8) -> bool {
    FORMAT_BITS[usize::from(byte)] | MARKER_BITS[usize::from(byte)] != 0
}

fn listed<T>(list: &'static [&'static T], mut bits: u64) -> impl Iterator<Item = &'static T> {
    std::iter::from_fn(move || {
        let entry = *list.get(bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(entry)
    })
}

pub fn formats(first: u8) -> impl Iterator<Item = &'static Format> {
    listed(FORMATS, FORMAT_BITS[usize::from(first)])
}

pub fn markers(first: u8) -> impl Iterator<Item = &'static Marker> {
    listed(MARKERS, MARKER_BITS[usize::from(first)])
}

/// The first of `formats` that opens at `pos`.
#[inline]
pub fn first_of(
    formats: impl Iterator<Item = &'static Format>,
    view: &View<'_>,
    pos: usize,
) -> Wait<Option<(&'static Format, Match)>> {
    for format in formats {
        if let Some(found) = view.find(format.open, pos)? {
            return Ok(Some((format, found)));
        }
    }
    Ok(None)
}

/// Whether a marked format opens at `pos`.
pub fn marked_opens(view: &View<'_>, pos: usize) -> Wait<bool> {
    let Some(first) = view.input.get(pos)? else { return Ok(false) };
    Ok(first_of(formats(first).filter(|format| format.marked), view, pos)?.is_some())
}

#[cfg(test)]
mod tests {
    use super::super::prose::is_special;
    use super::*;
    use crate::formats::Place;

    #[test]
    fn a_format_that_counts_mid_line_begins_with_a_byte_that_prose_stops_at() {
        for byte in (0..=255).filter(|&byte| !is_special(byte)) {
            // Harmony's `to=` follows a role that the template wrote, so it begins the reply.
            let mid_line =
                |format: &Format| format.place != Place::OwnLine && format.name != "harmony";
            assert!(!formats(byte).any(mid_line), "{:?}", char::from(byte));
        }
    }
}
