//! Works out, from a pattern alone, which bytes its matches may begin with.

use crate::pattern::{Pattern, Step};

/// How many bytes are described. Four tell most tags apart, and reach a fence's label.
pub const DEPTH: usize = 4;

/// A set of offsets from the start of a match, with a bit for each of the first [`DEPTH`].
type Offsets = u8;
const ALL: Offsets = (1 << DEPTH) - 1;

/// Whether text that begins with `first` is a tag. Tags are described apart from other matches, or a
/// choice of `<seed:eos>` and `[INST]` would seem to allow `[see`.
#[inline(always)]
pub const fn is_tag(first: u8) -> bool {
    first == b'<'
}

/// The bytes that a match may have at each of its first offsets. Where that is hard to tell, it
/// may have any.
pub struct Start {
    /// The matches that are described are the [tags](is_tag), and not the others.
    of_tags: bool,
    /// For each byte, where it may stand.
    offsets: [Offsets; 256],
    /// Where any byte may stand.
    open: Offsets,
    /// It may also be a tag with a [vendor's name](Step::Vendor), whose bytes are not described.
    pub has_vendor: bool,
}

impl Start {
    pub const fn of(pattern: Pattern, of_tags: bool) -> Self {
        let mut start = Self { of_tags, offsets: [0; 256], open: 0, has_vendor: false };
        let end = start.steps(pattern, 1);
        start.anything(end);
        start
    }

    /// Whether a match of `pattern` may begin with `byte`.
    pub const fn allows(pattern: Pattern, byte: u8) -> bool {
        Self::of(pattern, is_tag(byte)).may_have(0, byte)
    }

    pub const fn may_have(&self, offset: usize, byte: u8) -> bool {
        (self.offsets[byte as usize] | self.open) & 1 << offset != 0
    }

    /// Each of these notes what may stand at the offsets `at`, and gives the offsets that follow it.
    const fn steps(&mut self, mut pattern: Pattern, mut at: Offsets) -> Offsets {
        while let ([step, rest @ ..], 1..) = (pattern, at) {
            (at, pattern) = (self.step(step, at), rest);
        }
        at
    }

    const fn step(&mut self, step: &Step, mut at: Offsets) -> Offsets {
        match *step {
            Step::Is(text) | Step::Caseless(text) => {
                let mut text = text.as_bytes();
                while let ([byte, rest @ ..], 1..) = (text, at) {
                    let is_caseless = matches!(step, Step::Caseless(_));
                    let other = if is_caseless { byte.to_ascii_uppercase() } else { *byte };
                    (at, text) = (self.one_of(&[*byte, other], at), rest);
                }
                at
            }
            Step::Gap => self.any_number_of(b" \t\r\n", at),
            Step::Blank => self.any_number_of(b" \t\r", at),
            Step::Ticks(mut least) => {
                while least > 0 {
                    (at, least) = (self.one_of(b"`", at), least - 1);
                }
                self.any_number_of(b"`", at)
            }
            Step::Vendor => {
                self.has_vendor = true;
                0
            }
            Step::All(inner) | Step::Prefix(inner) => self.steps(inner, at),
            Step::Maybe(inner) => at | self.steps(inner, at),
            Step::OneOf(mut choices) => {
                let mut ends = 0;
                while let [choice, rest @ ..] = choices {
                    (ends, choices) = (ends | self.steps(choice, at), rest);
                }
                ends
            }
            Step::Before(inner) => {
                let end = self.steps(inner, at);
                self.anything(end)
            }
            Step::BeforeByte(bytes) => {
                let end = self.one_of(bytes, at);
                self.anything(end)
            }
            Step::Not(_) => at,
            // A learned format says for itself where it may begin.
            Step::Learned(_) => 0,
            _ => self.anything(at),
        }
    }

    const fn one_of(&mut self, mut bytes: &[u8], at: Offsets) -> Offsets {
        let mut taken = 0;
        while let [byte, rest @ ..] = bytes {
            let at = if is_tag(*byte) == self.of_tags { at } else { at & !1 };
            self.offsets[*byte as usize] |= at;
            (taken, bytes) = (taken | at, rest);
        }
        taken << 1 & ALL
    }

    const fn any_number_of(&mut self, bytes: &[u8], at: Offsets) -> Offsets {
        at | self.one_of(bytes, onward(at))
    }

    const fn anything(&mut self, at: Offsets) -> Offsets {
        self.open |= onward(at);
        0
    }
}

/// The first of `offsets` and all after it.
const fn onward(offsets: Offsets) -> Offsets {
    (offsets | offsets.wrapping_neg()) & ALL
}
