//! Follows data and argument lists that have been released as text, so that nothing nested in them
//! is a call.
//!
//! It holds nothing back and gives up at the first byte that data would not have. If that is at a
//! string's edge, the string may go on, and it remembers that it has lost track.

use super::strings::StringTracker;

#[derive(Debug, Default)]
pub struct Brackets {
    depth: usize,
    strings: StringTracker,
    after_value: bool,
    after_string: bool,
    in_word: bool,
    /// How much of ` //` has been seen. The whole of it begins a comment.
    comment: u8,
    /// The data has keys or is a function's arguments, so it may be a call that was not read.
    has_arguments: bool,
    /// There is no bracket, only a `=` that a string may follow.
    is_assignment: bool,
    is_data: bool,
    has_lost_track: bool,
}

impl Brackets {
    pub fn is_open(&self) -> bool {
        self.depth > 0
    }

    /// Whether what is open is a list or an object, and not a function's arguments.
    pub fn is_in_data(&self) -> bool {
        self.is_open() && self.is_data
    }

    pub fn in_string(&self) -> bool {
        self.strings.is_open()
    }

    /// Whether a value that began here would be part of the data.
    pub fn expects_value(&self) -> bool {
        self.is_open() && !self.after_value
    }

    pub fn has_lost_track(&self) -> bool {
        self.has_lost_track
    }

    pub fn may_be_in_argument(&self) -> bool {
        self.has_lost_track || self.is_open() && self.has_arguments && !self.is_assignment
    }

    /// Moves over `byte`, which follows the byte `previous`.
    #[inline]
    pub fn pass(&mut self, byte: u8, previous: u8) {
        let opens_call = byte == b'(' && (previous.is_ascii_alphanumeric() || previous == b'_');
        if self.is_open() {
            self.pass_inside(byte);
        } else if opens_call || matches!(byte, b'{' | b'[' | b'=') {
            let (is_assignment, has_lost_track) = (byte == b'=', self.has_lost_track);
            let has_arguments = opens_call || is_assignment;
            *self =
                Self { depth: 1, has_arguments, is_assignment, has_lost_track, ..Self::default() };
            self.is_data = !opens_call;
        }
    }

    #[inline]
    fn pass_inside(&mut self, byte: u8) {
        if self.in_string() && byte == b'\n' && !self.strings.is_triple() {
            return self.give_up(true);
        } else if self.strings.pass(byte) {
            (self.after_value, self.after_string) = (true, true);
            return;
        }
        let may_begin_string = matches!(byte, b' ' | b'"' | b'\'') && !self.after_string;
        if self.is_assignment && !may_begin_string {
            self.give_up(self.after_string && byte.is_ascii_alphanumeric());
            return self.pass(byte, 0);
        }
        self.comment = match (self.comment, byte) {
            (3, _) if byte != b'\n' => return,
            (_, b' ' | b'\t' | b'\n') => 1,
            (1 | 2, b'/') => self.comment + 1,
            (2, _) => return self.give_up(self.after_string),
            _ => 0,
        };
        let in_word = std::mem::take(&mut self.in_word);
        match byte {
            _ if self.comment > 1 => return,
            b' ' | b'\t' | b'\r' | b'\n' => return,
            b'{' | b'[' if self.after_value => (self.depth, self.after_value) = (1, false),
            b'{' | b'[' => self.depth += 1,
            b'(' => {
                (self.depth, self.after_value) = (self.depth + 1, false);
                self.has_arguments |= in_word;
            }
            b',' => self.after_value = false,
            b':' | b'=' => (self.after_value, self.has_arguments) = (false, true),
            b'}' | b']' | b')' => (self.depth, self.after_value) = (self.depth - 1, true),
            b'"' | b'\'' if !self.after_value => self.strings.open(byte),
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'+' | b'-' | b'.'
                if in_word || !self.after_value =>
            {
                (self.in_word, self.after_value) = (true, true);
            }
            _ => self.give_up(self.after_string || matches!(byte, b'"' | b'\'' | b'`')),
        }
        self.after_string = false;
    }

    fn give_up(&mut self, is_at_string: bool) {
        let has_lost_track = self.has_lost_track || is_at_string && self.has_arguments;
        *self = Self { has_lost_track, ..Self::default() };
    }
}
