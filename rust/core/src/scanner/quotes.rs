//! Quotation marks in any language, and the Markdown and HTML that quote as they do.
//!
//! An opening mark may be a stray one. So a call after it is a quotation only if the closing mark
//! follows the call, which is one of the [provisos](super::candidate).

use crate::block::{Block, any_selected};
use crate::input::{Input, Wait, is_space, trim_end, trim_start};

struct Marks {
    /// These open a quotation wherever they stand.
    open: &'static [&'static str],
    /// These open one only at the start of a word, since they have other uses.
    may_open: &'static [&'static str],
    close: &'static [&'static str],
}

const fn pair(open: &'static [&'static str], close: &'static [&'static str]) -> Marks {
    Marks { open, may_open: &[], close }
}

const fn alike(marks: &'static [&'static str]) -> Marks {
    Marks { open: &[], may_open: marks, close: marks }
}

/// The first kind is also the apostrophe, and ends with its paragraph. The second is a table's row.
const KINDS: &[Marks] = &[
    Marks { open: &["‘", "‚"], may_open: &["'", "’"], close: &["'", "’", "‘"] },
    pair(&[], &["|"]),
    Marks {
        open: &["“", "„", "＂"], may_open: &["\"", "”"], close: &["\"", "”", "“", "＂"]
    },
    Marks { open: &["«"], may_open: &["»"], close: &["»", "«"] },
    Marks { open: &["‹"], may_open: &["›"], close: &["›", "‹"] },
    pair(&["「", "｢"], &["」", "｣"]),
    pair(&["『"], &["』"]),
    pair(&["《"], &["》"]),
    pair(&["〝"], &["〞", "〟"]),
    alike(&["\"\"\""]),
    alike(&["'''"]),
    alike(&["`"]),
    alike(&["~~"]),
    pair(&["<!--"], &["-->"]),
    pair(&["<code>", "<code "], &["</code>"]),
    pair(&["<pre>", "<pre "], &["</pre>"]),
    pair(&["<blockquote>", "<blockquote "], &["</blockquote>"]),
    pair(&["<q>", "<q ", "<quote>", "<cite>"], &["</q>", "</quote>", "</cite>"]),
    pair(&["<kbd>", "<samp>", "<tt>", "<var>"], &["</kbd>", "</samp>", "</tt>", "</var>"]),
    pair(&["<textarea", "<xmp>"], &["</textarea>", "</xmp>"]),
];
const APOSTROPHE: usize = 0;
const TABLE_ROW: usize = 1;

/// For each byte, the kinds that have a mark which begins with it, with a bit for each. Then the
/// same for a mark's second byte, which may be any if the mark has only one.
static KINDS_BY_BYTE: [[u32; 256]; 2] = {
    let (mut table, mut list) = ([[0; 256]; 2], 0);
    while list < 3 * KINDS.len() {
        let Marks { open, may_open, close } = KINDS[list / 3];
        let mut marks = [open, may_open, close][list % 3];
        while let [mark, rest @ ..] = marks {
            let (mark, mut byte) = (mark.as_bytes(), 0);
            table[0][mark[0] as usize] |= 1 << (list / 3);
            while byte < 256 {
                let may_follow = mark.len() == 1 || mark[1] as usize == byte;
                table[1][byte] |= (may_follow as u32) << (list / 3);
                byte += 1;
            }
            marks = rest;
        }
        list += 1;
    }
    table
};

/// The kinds of quotation that are open, with a bit for each.
#[derive(Debug, Default, Clone, Copy)]
pub struct OpenQuotes(u32);

impl OpenQuotes {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn has(self, kind: usize) -> bool {
        self.0 >> kind & 1 == 1
    }

    /// Moves over `text[from..]`.
    pub fn pass(&mut self, text: &[u8], from: usize) {
        let first_bytes = |block: Block, next: Block| {
            let [a, b, c, d, e, f, g, h, i, j, k] =
                b"\"'`~|<\n\xC2\xE2\xE3\xEF".map(|byte| block.equal_to(byte));
            a | b | c | d | e | f | g | h | i | j | k | block.equal_to(b'-') & next.equal_to(b'-')
        };
        any_selected(&text[from..], first_bytes, |at| {
            self.pass_mark(text, from + at);
            false
        });
    }

    fn pass_mark(&mut self, text: &[u8], at: usize) {
        let previous = at.checked_sub(1).map_or(b'\n', |before| text[before]);
        match (previous, text[at]) {
            (b'\n', b'\n') => return self.0 &= !(1 << APOSTROPHE),
            (_, b'\n') => return self.0 &= !(1 << TABLE_ROW),
            (b'\n', b'|') => return self.0 |= 1 << TABLE_ROW,
            (_, b'|') | (b'\\', _) => return,
            _ => {}
        }
        let starts_here = |mark: &&&str| {
            mark.as_bytes()[0] == text[at]
                && Input::whole(text).has(at, mark.as_bytes()) == Ok(true)
        };
        let (first, second) = (text[at], text.get(at + 1).copied().unwrap_or_default());
        let mut kinds =
            KINDS_BY_BYTE[0][usize::from(first)] & KINDS_BY_BYTE[1][usize::from(second)];
        while kinds != 0 {
            let kind = kinds.trailing_zeros() as usize;
            let marks = &KINDS[kind];
            kinds &= kinds - 1;
            let starts_word = |mark: &&str| {
                let follows_gap = is_space(previous)
                    || b"([:*_".contains(&previous)
                    || previous >= 0x80 && kind != APOSTROPHE;
                let rest = &text[at + mark.len()..];
                let is_decade = matches!(rest, [b'0'..=b'9', b'0', b's', ..]);
                follows_gap && !is_decade && rest.first().is_none_or(|it| !b" ,.;:)]}".contains(it))
            };
            let toggles = if self.has(kind) {
                closes(kind, Input::whole(text), at) == Ok(true)
            } else {
                marks.open.iter().any(|mark| starts_here(&mark))
                    || marks.may_open.iter().find(starts_here).is_some_and(starts_word)
            };
            self.0 ^= u32::from(toggles) << kind;
        }
    }

    /// Whether one of them closes at `pos`.
    pub fn close_at(self, input: Input<'_>, pos: usize) -> Wait<bool> {
        for kind in (0..KINDS.len()).filter(|&kind| self.has(kind)) {
            if closes(kind, input, pos)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether the mark at `pos` surely closes a quotation round the call that ends at `call_end`. After a
/// new line or sentence, or where it could be an apostrophe, an inch mark or an opening mark, it may
/// have nothing to do with the first.
pub fn surely_closes(input: Input<'_>, call_end: usize, pos: usize) -> Wait<bool> {
    let words = &input.bytes[call_end..pos];
    let begins_word = input.get(pos + 1)?.is_some_and(|byte| byte.is_ascii_alphanumeric());
    let has_other_use = match (words.last(), input.bytes[pos]) {
        (Some(b's'), b'\'' | 0xE2) | (Some(b'0'..=b'9'), b'\'' | b'"' | 0xE2) => true,
        (Some(&before), b'\'' | b'"' | b'`') => is_space(before) && begins_word,
        _ => false,
    };
    let is_same_sentence = trim_start(words)
        .first()
        .is_none_or(|first| !first.is_ascii_uppercase() && !trim_end(words).contains(&b'\n'));
    Ok(is_same_sentence && !has_other_use)
}

fn closes(kind: usize, input: Input<'_>, pos: usize) -> Wait<bool> {
    for mark in KINDS[kind].close {
        if input.has(pos, mark.as_bytes())? {
            return Ok(kind != APOSTROPHE
                || !input.get(pos + mark.len())?.is_some_and(|it| it.is_ascii_alphanumeric()));
        }
    }
    Ok(false)
}
