//! Finds the next byte that can open markup, or change the context, in the middle of a line.

use memchr::{memchr2, memchr3};

const SPECIAL: [u8; 5] = *b"<`\n[{";

#[inline]
pub fn is_special(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut index) = ([false; 256], 0);
        while index < SPECIAL.len() {
            table[SPECIAL[index] as usize] = true;
            index += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// The number of bytes before the first special one, in time proportional to that number.
#[inline]
pub fn ordinary_run(text: &[u8]) -> usize {
    // A table is quickest for a token or a few words, and vector instructions beyond that.
    const FEW: usize = 16;
    match text.iter().take(FEW).take_while(|&&byte| !is_special(byte)).count() {
        FEW => long_run(text, FEW),
        length => length,
    }
}

/// `memchr` takes three bytes at most, so there are two searches. The first may overshoot what the
/// second finds, so it keeps to a window that grows with the run.
fn long_run(text: &[u8], mut pos: usize) -> usize {
    let [a, b, c, d, e] = SPECIAL;
    while pos < text.len() {
        let window = &text[pos..text.len().min(pos.saturating_mul(16))];
        let end = memchr3(a, b, c, window).unwrap_or(window.len());
        let end = memchr2(d, e, &window[..end]).unwrap_or(end);
        pos += end;
        if end < window.len() {
            break;
        }
    }
    pos
}
