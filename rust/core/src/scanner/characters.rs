//! Turns offsets in bytes into offsets in characters, for the spans of calls.

use std::ops::Range;

use crate::input::is_continuation;

/// One place in a reply, counted both ways. Moving it costs the distance moved.
#[derive(Debug, Default, Clone, Copy)]
pub struct Position {
    bytes: usize,
    characters: usize,
}

impl Position {
    /// Moves to the byte `offset` of the reply. `text` begins at `base`, and reaches both places.
    #[inline]
    pub fn seek(&mut self, offset: usize, text: &[u8], base: usize) {
        let (from, to) = (self.bytes - base, offset - base);
        if from <= to {
            self.characters += count(&text[from..to]);
        } else {
            self.characters -= count(&text[to..from]);
        }
        self.bytes = offset;
    }

    /// The characters of the reply that are `span` of `text`, which begins at `base`.
    pub fn span(&mut self, span: Range<usize>, text: &[u8], base: usize) -> Range<usize> {
        let [start, end] = [span.start, span.end].map(|offset| {
            self.seek(base + offset, text, base);
            self.characters
        });
        start..end
    }
}

#[inline]
fn count(text: &[u8]) -> usize {
    // Sums that fit in a byte are worked out with vector instructions.
    let starts =
        |part: &[u8]| part.iter().map(|&byte| u8::from(!is_continuation(byte))).sum::<u8>();
    text.chunks(128).map(|part| usize::from(starts(part))).sum()
}
