//! Finds the next byte that can open markup, or change the context, in the middle of a line.
//!
//! Nearly all markup begins with one of a few special bytes. The rest has a short lead-in of
//! ordinary text before one, and is found by looking back from there.

use memchr::{memchr2, memchr3};

use crate::formats::{LEAD_INS, SYMBOL};

pub const SPECIAL_BYTES: [u8; 6] = [b'<', b'`', b'\n', b'[', b'{', SYMBOL[0]];
/// These open no markup. Outside code, the arguments of a call that was not read may follow them.
const ARGUMENT_BYTES: [u8; 2] = *b"(=";
/// A table is quickest for a token or a few words, and vector instructions beyond that.
pub const FEW: usize = 16;

const SPECIAL: u8 = 1;
const ARGUMENT: u8 = 2;
const LEAD_IN_START: u8 = 4;

static CLASSES: [u8; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < SPECIAL_BYTES.len() {
        table[SPECIAL_BYTES[index] as usize] = SPECIAL;
        index += 1;
    }
    table[ARGUMENT_BYTES[0] as usize] = ARGUMENT;
    table[ARGUMENT_BYTES[1] as usize] = ARGUMENT;
    index = 0;
    while index < LEAD_INS.len() {
        assert!(LEAD_INS[index].len() <= FEW);
        table[LEAD_INS[index].as_bytes()[0] as usize] = LEAD_IN_START;
        index += 1;
    }
    table
};

/// Where a run of text stands, which decides what ends it.
#[derive(Clone, Copy)]
pub struct Context {
    pub previous: u8,
    pub in_code: bool,
}

impl Context {
    #[inline]
    fn classes(self) -> u8 {
        if self.in_code { SPECIAL } else { SPECIAL | ARGUMENT | LEAD_IN_START }
    }
}

#[inline]
fn class(byte: u8) -> u8 {
    CLASSES[usize::from(byte)]
}

#[inline]
pub fn is_special(byte: u8) -> bool {
    class(byte) == SPECIAL
}

/// Whether `text`, which follows the byte `previous`, begins with a lead-in or stops inside one.
#[inline]
pub fn starts_lead_in(previous: u8, text: &[u8]) -> bool {
    let is_mid_word = previous.is_ascii_alphanumeric() && text[0].is_ascii_alphanumeric();
    let agrees = |lead_in: &&str| lead_in.bytes().zip(text).all(|(ours, &theirs)| ours == theirs);
    !is_mid_word && LEAD_INS.iter().any(agrees)
}

/// Whether all of `text` is an [`ordinary_run`].
#[inline]
pub fn is_ordinary(context: Context, text: &[u8]) -> bool {
    if text.len() > FEW {
        return ordinary_run(context, text) == text.len();
    }
    match text.iter().fold(0, |classes, &byte| classes | class(byte)) {
        0 => true,
        classes if classes & SPECIAL != 0 => false,
        classes if classes & context.classes() == 0 => true,
        LEAD_IN_START => !(0..text.len()).any(|at| is_lead_in_at(context, text, at)),
        _ => false,
    }
}

/// The number of bytes before the first that matters, in time proportional to that number.
#[inline]
pub fn ordinary_run(context: Context, text: &[u8]) -> usize {
    let classes = context.classes();
    let plain = text.iter().take(FEW).take_while(|&&byte| class(byte) & classes == 0).count();
    if plain < FEW && text.get(plain).is_none_or(|&byte| class(byte) != LEAD_IN_START) {
        return plain;
    }
    further_run(context, text, plain)
}

/// Goes on from `plain`, where a lead-in may start or the table has reached its limit.
fn further_run(context: Context, text: &[u8], plain: usize) -> usize {
    let classes = context.classes() & !LEAD_IN_START;
    let near = text[plain..].iter().take(FEW - plain).take_while(|&&b| class(b) & classes == 0);
    let end = match plain + near.count() {
        FEW => long_run(context, text, FEW),
        end => end,
    };
    let ends_lead_in = |byte: &u8| LEAD_INS.iter().any(|lead| lead.as_bytes().last() == Some(byte));
    if context.in_code || !text.get(end).is_none_or(ends_lead_in) {
        return end;
    }
    let mut near = plain.max(end.saturating_sub(FEW))..end;
    near.find(|&at| is_lead_in_at(context, text, at)).unwrap_or(end)
}

#[inline]
fn is_lead_in_at(context: Context, text: &[u8], at: usize) -> bool {
    let previous = || at.checked_sub(1).map_or(context.previous, |before| text[before]);
    class(text[at]) == LEAD_IN_START && starts_lead_in(previous(), &text[at..])
}

/// `memchr` takes three bytes at most, so there are several searches. One may overshoot what the
/// next finds, so they keep to a window that grows with the run.
fn long_run(context: Context, text: &[u8], mut pos: usize) -> usize {
    let ([a, b, c, d, e, f], [g, h]) = (SPECIAL_BYTES, ARGUMENT_BYTES);
    while pos < text.len() {
        let window = &text[pos..text.len().min(pos.saturating_mul(16))];
        let mut end = memchr3(a, b, c, window).unwrap_or(window.len());
        end = memchr3(d, e, f, &window[..end]).unwrap_or(end);
        if !context.in_code {
            end = memchr2(g, h, &window[..end]).unwrap_or(end);
        }
        pos += end;
        if end < window.len() {
            break;
        }
    }
    pos
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::index::{formats, with_built_ins};
    use crate::formats::{Format, Place};

    #[test]
    fn a_format_that_counts_mid_line_begins_with_a_byte_that_prose_stops_at() {
        // A header's `to=` follows a role that the template wrote, so it begins the reply.
        for byte in (0..=255).filter(|&byte| class(byte) == 0 && byte != b't') {
            let counts_mid_line = |format: &Format| format.place != Place::OwnLine;
            assert!(
                !with_built_ins(&[byte], |view| formats(view, 0)).any(counts_mid_line),
                "{:?}",
                char::from(byte)
            );
        }
    }
}
