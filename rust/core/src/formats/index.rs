//! Finds the format, marker or value tag that begins at a byte, from tables that are worked out at
//! compile time.

#![allow(long_running_const_eval, reason = "each entry is tried with each byte")]

use super::{Body, FAMILIES, Format, Marker, ValueTag};
use crate::input::Wait;
use crate::pattern::{Match, View, may_have};

/// For each first byte, and for each second, a bit for each entry of a list that may have it.
struct Index<T: 'static, const ENTRIES: usize, const WORDS: usize> {
    list: [Option<&'static T>; ENTRIES],
    bits: [[[u64; WORDS]; 256]; 2],
}

/// Defines `$name`, the index of one list of all families.
macro_rules! index {
    ($name:ident, $count:ident, $type:ty, $field:ident) => {
        const $count: usize = {
            let (mut count, mut family) = (0, 0);
            while family < FAMILIES.len() {
                count += FAMILIES[family].$field.len();
                family += 1;
            }
            count
        };

        static $name: Index<$type, $count, { $count.div_ceil(64) }> = {
            let mut index =
                Index { list: [None; $count], bits: [[[0; $count.div_ceil(64)]; 256]; 2] };
            let (mut family, mut member, mut entry) = (0, 0, 0);
            while entry < $count {
                if member == FAMILIES[family].$field.len() {
                    (family, member) = (family + 1, 0);
                    continue;
                }
                let item = FAMILIES[family].$field[member];
                index.list[entry] = Some(item);
                let mut cell = 0;
                while cell < 512 {
                    let (skip, byte) = (cell / 256, cell % 256);
                    let bit = may_have(item.open, skip, byte as u8) as u64;
                    index.bits[skip][byte][entry / 64] |= bit << (entry % 64);
                    cell += 1;
                }
                (member, entry) = (member + 1, entry + 1);
            }
            index
        };
    };
}

index!(FORMATS, FORMAT_COUNT, Format, formats);
index!(MARKERS, MARKER_COUNT, Marker, markers);
index!(VALUE_TAGS, VALUE_TAG_COUNT, ValueTag, value_tags);

impl<T, const ENTRIES: usize, const WORDS: usize> Index<T, ENTRIES, WORDS> {
    #[inline]
    fn at(&'static self, text: &[u8]) -> impl Iterator<Item = &'static T> + use<T, ENTRIES, WORDS> {
        let having = |skip: usize| text.get(skip).map(|&byte| self.bits[skip][usize::from(byte)]);
        let (first, second) = (having(0).unwrap_or([0; WORDS]), having(1).unwrap_or([!0; WORDS]));
        let mut bits: [u64; WORDS] = std::array::from_fn(|word| first[word] & second[word]);
        std::iter::from_fn(move || {
            let word = bits.iter().position(|&word| word != 0)?;
            let entry = 64 * word + bits[word].trailing_zeros() as usize;
            bits[word] &= bits[word] - 1;
            self.list[entry]
        })
    }

    #[inline(always)]
    fn has_entries(&self, first: u8, second: u8) -> bool {
        let (first, second) =
            (&self.bits[0][usize::from(first)], &self.bits[1][usize::from(second)]);
        first.iter().zip(second).fold(0, |any, (first, second)| any | first & second) != 0
    }

    const fn may_begin_with(&self, byte: usize) -> bool {
        let mut word = 0;
        while word < WORDS && self.bits[0][byte][word] == 0 {
            word += 1;
        }
        word < WORDS
    }
}

/// Whether some format or marker may begin with `byte`.
#[inline]
pub fn can_open(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < 256 {
            table[byte] = FORMATS.may_begin_with(byte) || MARKERS.may_begin_with(byte);
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// Whether [`formats`] or [`markers`] may give anything for `text`.
#[inline(always)]
pub fn has_entries(text: &[u8]) -> bool {
    let &[first, second, ..] = text else { return true };
    FORMATS.has_entries(first, second) || MARKERS.has_entries(first, second)
}

/// The formats that `text` may begin with.
#[inline]
pub fn formats(text: &[u8]) -> impl Iterator<Item = &'static Format> + use<> {
    FORMATS.at(text)
}

/// The markers that `text` may begin with.
#[inline]
pub fn markers(text: &[u8]) -> impl Iterator<Item = &'static Marker> + use<> {
    MARKERS.at(text)
}

/// A format and the match of its opener.
pub type Opened = Option<(&'static Format, Match)>;

/// The first of `formats` that opens at `pos`.
#[inline]
pub fn first_of(
    formats: impl Iterator<Item = &'static Format>,
    view: &View<'_>,
    pos: usize,
) -> Wait<Opened> {
    for format in formats.filter(|format| !view.cannot_start(format.open, pos)) {
        if let Some(found) = view.find(format.open, pos)? {
            return Ok(Some((format, found)));
        }
    }
    Ok(None)
}

/// The marked format that opens at `pos`.
pub fn first_marked(view: &View<'_>, pos: usize) -> Wait<Opened> {
    view.input.get(pos)?;
    first_of(formats(&view.input.bytes[pos..]).filter(|format| format.is_marked()), view, pos)
}

/// Whether a marked format opens at `pos`.
pub fn marked_opens(view: &View<'_>, pos: usize) -> Wait<bool> {
    Ok(first_marked(view, pos)?.is_some())
}

/// The format that opens at `pos`, of those that `body` may hold.
#[inline]
pub fn first_within(body: &Body, view: &View<'_>, pos: usize) -> Wait<Opened> {
    let (Body::Calls(nested) | Body::CallsOrMarked(nested)) = body else { return Ok(None) };
    match first_of(nested.iter().copied(), view, pos)? {
        None if matches!(body, Body::CallsOrMarked(_)) => first_marked(view, pos),
        found => Ok(found),
    }
}

/// The end of the first marker at `pos` that is `wanted`.
pub fn find_marker(
    view: &View<'_>,
    pos: usize,
    wanted: impl Fn(&Marker) -> bool,
) -> Wait<Option<usize>> {
    view.input.get(pos)?;
    for marker in markers(&view.input.bytes[pos..]).filter(|marker| wanted(marker)) {
        if let Some(found) = view.find(marker.open, pos)? {
            return Ok(Some(found.end));
        }
    }
    Ok(None)
}

/// The value tag that opens at `pos`, and the end of its opener.
pub fn find_value_tag(view: &View<'_>, pos: usize) -> Wait<Option<(&'static ValueTag, usize)>> {
    for tag in VALUE_TAGS.at(&view.input.bytes[pos..]) {
        if let Some(found) = view.find(tag.open, pos)? {
            return Ok(Some((tag, found.end)));
        }
    }
    Ok(None)
}
