//! Follows quoted strings through text whose grammar is unknown or lost.

/// Knows backslash escapes, and Python's triple quotes.
#[derive(Debug, Default, Clone, Copy)]
pub struct StringTracker {
    /// The quote of the open string, or zero.
    quote: u8,
    is_triple: bool,
    is_escaped: bool,
    /// How many quotes in a row have just been seen, the opening one included.
    run: u8,
    /// The quote of an empty string that has just closed, or zero. A third makes it a triple quote.
    pair: u8,
}

impl StringTracker {
    #[inline]
    pub fn is_open(&self) -> bool {
        self.quote != 0
    }

    pub fn is_triple(&self) -> bool {
        self.is_triple
    }

    pub fn open(&mut self, quote: u8) {
        *self = Self { quote, run: 1, ..Self::default() };
    }

    /// Moves over `byte`, and says whether it was part of a string.
    #[inline]
    pub fn pass(&mut self, byte: u8) -> bool {
        if !self.is_open() {
            let is_third = self.pair != 0 && std::mem::take(&mut self.pair) == byte;
            if is_third {
                *self = Self { quote: byte, is_triple: true, ..Self::default() };
            }
            return is_third;
        }
        let is_quote = byte == self.quote && !self.is_escaped;
        self.is_escaped = byte == b'\\' && !self.is_escaped;
        self.run = if is_quote { self.run + 1 } else { 0 };
        if is_quote && (!self.is_triple || self.run == 3) {
            let pair = if self.run == 2 { byte } else { 0 };
            *self = Self { pair, ..Self::default() };
        }
        true
    }
}
