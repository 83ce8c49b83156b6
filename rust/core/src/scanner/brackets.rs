//! Follows JSON-like data that has been released as text, so that nothing nested in it is a call.
//!
//! It holds nothing back and gives up at the first byte that data would not have.

#[derive(Debug, Default)]
pub struct Brackets {
    depth: usize,
    /// The quote of the open string, or zero.
    quote: u8,
    escaped: bool,
    after_value: bool,
    in_word: bool,
    /// How much of ` //` has been seen. The whole of it begins a comment.
    comment: u8,
}

impl Brackets {
    pub fn is_open(&self) -> bool {
        self.depth > 0
    }

    pub fn in_string(&self) -> bool {
        self.quote != 0
    }

    /// Whether a value that began here would be part of the data.
    pub fn expects_value(&self) -> bool {
        self.is_open() && !self.after_value
    }

    #[inline]
    pub fn pass(&mut self, byte: u8) {
        if self.in_string() {
            if byte == b'\n' {
                *self = Self::default();
            } else if !std::mem::take(&mut self.escaped) {
                self.escaped = byte == b'\\';
                if byte == self.quote {
                    (self.quote, self.after_value) = (0, true);
                }
            }
            return;
        }
        self.comment = match (self.comment, byte) {
            (3, _) if byte != b'\n' => return,
            (_, b' ' | b'\t' | b'\n') if self.is_open() => 1,
            (1 | 2, b'/') => self.comment + 1,
            (2, _) => return *self = Self::default(),
            _ => 0,
        };
        let in_word = std::mem::take(&mut self.in_word);
        match byte {
            _ if self.comment > 1 => {}
            b'{' | b'[' => {
                self.depth = if self.after_value { 1 } else { self.depth + 1 };
                self.after_value = false;
            }
            _ if !self.is_open() => {}
            b' ' | b'\t' | b'\r' | b'\n' => {}
            b',' | b':' => self.after_value = false,
            b'}' | b']' => (self.depth, self.after_value) = (self.depth - 1, true),
            b'"' | b'\'' if !self.after_value => self.quote = byte,
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'+' | b'-' | b'.'
                if in_word || !self.after_value =>
            {
                (self.in_word, self.after_value) = (true, true);
            }
            _ => *self = Self::default(),
        }
    }
}
