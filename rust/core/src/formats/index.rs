//! Finds the format, marker or value tag that begins at a byte, from tables that are worked out at
//! compile time. The entries of a learned format come first in each, and it says which may begin.

use std::array::from_fn;
use std::cell::Cell;

use super::start::{DEPTH, Start, is_tag};
use super::{Body, FAMILIES, Format, Marker, Place, ValueTag, envelope};
use crate::input::{Input, Wait};
use crate::pattern::{Match, Pattern, View, vendor_end};
use crate::tools::Toolset;

/// A list, and sets of its entries that have a bit for each.
struct Index<T: 'static, const ENTRIES: usize, const WORDS: usize> {
    list: [Option<&'static T>; ENTRIES],
    /// For each of the first offsets and each byte, the entries that may have it there. The second
    /// table is for [tags](is_tag), and the first for any other text.
    having: [[[[u64; WORDS]; 256]; DEPTH]; 2],
    /// The entries that may be a tag with a vendor's name, which may have any bytes.
    with_vendor: [u64; WORDS],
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
            const EMPTY: [u64; $count.div_ceil(64)] = [0; $count.div_ceil(64)];
            let having = [[[EMPTY; 256]; DEPTH]; 2];
            let mut index = Index { list: [None; $count], having, with_vendor: EMPTY };
            let (mut family, mut member, mut entry) = (0, 0, 0);
            while entry < $count {
                if member == FAMILIES[family].$field.len() {
                    (family, member) = (family + 1, 0);
                    continue;
                }
                let item = FAMILIES[family].$field[member];
                index.add(entry, item, item.open, false);
                index.add(entry, item, item.open, true);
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
    const fn add(&mut self, entry: usize, item: &'static T, open: Pattern, of_tags: bool) {
        let (word, bit) = (entry / 64, entry % 64);
        let (start, having) = (Start::of(open, of_tags), &mut self.having[of_tags as usize]);
        self.list[entry] = Some(item);
        self.with_vendor[word] |= (start.has_vendor as u64) << bit;
        let mut cell = 0;
        while cell < DEPTH * 256 {
            let (offset, byte) = (cell / 256, cell % 256);
            having[offset][byte][word] |= (start.may_have(offset, byte as u8) as u64) << bit;
            cell += 1;
        }
    }

    /// The entries whose first bytes agree with those of `text`.
    #[inline(always)]
    fn agreeing(&'static self, text: &[u8]) -> Entries<T, WORDS> {
        let narrow = |bits: [u64; WORDS], (having, &byte): (&[[u64; WORDS]; 256], &u8)| {
            from_fn(|word| bits[word] & having[usize::from(byte)][word])
        };
        let having = |first: u8| self.having[usize::from(is_tag(first))].iter();
        // With a known length, the loop is unrolled.
        let bits = match text.first_chunk::<DEPTH>() {
            Some(first) => having(first[0]).zip(first).fold([!0; WORDS], narrow),
            None if text.is_empty() => [0; WORDS],
            None => having(text[0]).zip(text).fold([!0; WORDS], narrow),
        };
        Entries { list: &self.list, bits }
    }

    /// The entries that `text` may begin with. `learned` has the bits of a learned format's.
    #[inline]
    fn at(&'static self, text: &[u8], learned: u64) -> Entries<T, WORDS> {
        let mut entries = self.agreeing(text);
        entries.bits[0] |= learned;
        if may_name_vendor(text) {
            entries.bits = from_fn(|word| entries.bits[word] | self.with_vendor[word]);
        }
        entries
    }

    const fn may_begin_with(&self, byte: usize) -> bool {
        let (entries, mut word) = (&self.having[is_tag(byte as u8) as usize][0][byte], 0);
        while word < WORDS && entries[word] == 0 {
            word += 1;
        }
        word < WORDS
    }
}

/// Some entries of an index, in its order.
pub struct Entries<T: 'static, const WORDS: usize> {
    list: &'static [Option<&'static T>],
    bits: [u64; WORDS],
}

impl<T, const WORDS: usize> Entries<T, WORDS> {
    #[inline(always)]
    fn is_empty(&self) -> bool {
        self.bits == [0; WORDS]
    }
}

impl<T, const WORDS: usize> Iterator for Entries<T, WORDS> {
    type Item = &'static T;

    #[inline]
    fn next(&mut self) -> Option<&'static T> {
        let word = self.bits.iter().position(|&word| word != 0)?;
        let entry = 64 * word + self.bits[word].trailing_zeros() as usize;
        self.bits[word] &= self.bits[word] - 1;
        self.list[entry]
    }
}

pub type Formats = Entries<Format, { FORMAT_COUNT.div_ceil(64) }>;
pub type Markers = Entries<Marker, { MARKER_COUNT.div_ceil(64) }>;

impl Formats {
    /// Those that count where `place` is the narrowest that holds.
    #[inline(always)]
    pub fn suiting(self, place: Place) -> Self {
        static SUITING: [[u64; FORMAT_COUNT.div_ceil(64)]; 3] = {
            let (mut sets, mut cell) = ([[0; FORMAT_COUNT.div_ceil(64)]; 3], 0);
            while cell < 3 * FORMAT_COUNT {
                let (entry, place) = (cell / 3, cell % 3);
                let suits = FORMATS.list[entry].unwrap().place as usize <= place;
                sets[place][entry / 64] |= (suits as u64) << (entry % 64);
                cell += 1;
            }
            sets
        };
        Self { bits: from_fn(|word| self.bits[word] & SUITING[place as usize][word]), ..self }
    }
}

/// Whether `text` may begin with a tag that has a vendor's name.
#[inline(always)]
fn may_name_vendor(text: &[u8]) -> bool {
    let ([b'<', b'/', name @ ..] | [b'<', name @ ..]) = text else { return false };
    vendor_end(Input { bytes: name, ended: false }, 0) != Ok(None)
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

/// Whether [`markers`], or the [`formats`] that suit `place`, give anything at `pos`.
#[inline(always)]
pub fn has_entries(view: &View<'_>, pos: usize, place: Place) -> bool {
    let text = &view.input.bytes[pos..];
    !(FORMATS.agreeing(text).suiting(place).is_empty() && MARKERS.agreeing(text).is_empty())
        || may_name_vendor(text)
        || learned_entries(view, text) != (0, 0)
}

#[inline(always)]
fn learned_entries(view: &View<'_>, text: &[u8]) -> (u64, u64) {
    view.learned.map_or((0, 0), |learned| learned.entries(text))
}

/// The formats that may begin at `pos`.
#[inline(always)]
pub fn formats(view: &View<'_>, pos: usize) -> Formats {
    let text = &view.input.bytes[pos..];
    FORMATS.at(text, learned_entries(view, text).0)
}

/// The markers that may begin at `pos`.
#[inline(always)]
pub fn markers(view: &View<'_>, pos: usize) -> Markers {
    let text = &view.input.bytes[pos..];
    MARKERS.at(text, learned_entries(view, text).1)
}

/// Shows `look` a view of `text` in which only the built-in tables count, and no tool has a name.
pub fn with_built_ins<T>(
    text: &(impl AsRef<[u8]> + ?Sized),
    look: impl FnOnce(&View<'_>) -> T,
) -> T {
    let (tools, work) = (&Toolset::any(), &Cell::new(0));
    look(&View { input: Input::whole(text.as_ref()), tools, learned: None, work })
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
    first_of(formats(view, pos).filter(|format| format.is_marked()), view, pos)
}

/// Whether a marked format opens at `pos`.
pub fn marked_opens(view: &View<'_>, pos: usize) -> Wait<bool> {
    Ok(first_marked(view, pos)?.is_some())
}

/// The format that opens at `pos`, of those that `body` may hold.
#[inline]
pub fn first_within(body: &Body, view: &View<'_>, pos: usize) -> Wait<Opened> {
    let found = match body {
        Body::Calls(nested) | Body::CallsOrMarked(nested) => {
            first_of(nested.iter().copied(), view, pos)?
        }
        Body::LearnedCalls => {
            let own = view.learned.and_then(|learned| learned.call);
            first_of(own.into_iter().chain(envelope::JSON.iter().copied()), view, pos)?
        }
        _ => return Ok(None),
    };
    match found {
        None if !matches!(body, Body::Calls(_)) => first_marked(view, pos),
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
    for marker in markers(view, pos).filter(|marker| wanted(marker)) {
        if let Some(found) = view.find(marker.open, pos)? {
            return Ok(Some(found.end));
        }
    }
    Ok(None)
}

/// The value tag that opens at `pos`, and the end of its opener.
pub fn find_value_tag(view: &View<'_>, pos: usize) -> Wait<Option<(&'static ValueTag, usize)>> {
    for tag in VALUE_TAGS.at(&view.input.bytes[pos..], u64::from(view.learned.is_some())) {
        if let Some(found) = view.find(tag.open, pos)? {
            return Ok(Some((tag, found.end)));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_not_tried_as_a_tag_with_the_same_letters() {
        let count = |text| with_built_ins(text, |view| markers(view, 0).count());
        assert_eq!([count("[see this]"), count("[the guide]")], [0, 0]);
        assert!(count("<seed:eos>") > 0 && count("[INST]") > 0);
    }
}
