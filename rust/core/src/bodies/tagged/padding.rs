//! The line breaks that set a value off from its tags.
//!
//! Qwen writes one on each side of every value. MiMo and Seed-OSS write the same tags with none, so
//! there a line break is the value's own. Only the other values of a call show which is meant.

use super::raw::{ends_in_line_break, line_break, without_last_line};
use crate::input::trim_start;

/// How the values of one call stand between their tags, where padding is usual.
#[derive(Default)]
pub struct PaddingSeen {
    /// A value has a line break on neither side.
    has_bare: bool,
    /// A value that may be a string begins with a line break.
    has_leading: bool,
    /// A value ends with a line break and does not begin with one.
    has_only_trailing: bool,
    /// The call is being read again, since its values have turned out to be padded.
    is_padded: bool,
    /// How much indent the last padded string has lost as layout.
    layout: Option<usize>,
    /// The strings have not all lost the same, or blanks stand before a value's first line break.
    has_uneven_layout: bool,
}

impl PaddingSeen {
    /// The value that `text` holds.
    pub fn strip<'a>(&mut self, text: &'a [u8], may_be_string: bool) -> &'a [u8] {
        match (line_break(text), ends_in_line_break(text)) {
            (Some(leading), has_trailing) => {
                self.has_leading |= may_be_string;
                if has_trailing { without_padding(text) } else { &text[leading.len()..] }
            }
            (None, true) if self.is_padded => without_last_line(text, b"\r\n").unwrap_or(text),
            (None, has_trailing) => {
                self.has_only_trailing |= has_trailing;
                self.has_bare |= !has_trailing && !text.is_empty();
                text
            }
        }
    }

    /// Takes note of the whitespace at the start of `text`. An indent can be taken for layout only
    /// if all the strings of a call have it, since code has indents of its own.
    pub fn note_layout(&mut self, text: &[u8]) {
        if !ends_in_line_break(text) || trim_start(text).is_empty() {
            return;
        }
        let blanks = |text: &[u8]| text.iter().take_while(|byte| b" \t".contains(byte)).count();
        if let Some(line_break) = line_break(text) {
            let lost = blanks(&text[line_break.len()..]) - blanks(without_padding(text));
            self.has_uneven_layout |= self.layout.replace(lost).is_some_and(|last| last != lost);
        } else {
            self.has_uneven_layout |= line_break(&text[blanks(text)..]).is_some();
        }
    }

    /// Why whitespace at the start of a string may as well be its own, if it may.
    pub fn problem(&self) -> Option<&'static str> {
        if self.has_bare && self.has_leading {
            Some("line breaks round only some of its values, where all need them")
        } else {
            self.has_uneven_layout.then_some("spaces beside its tags that may belong to a value")
        }
    }

    /// What to read the call again with, if a value kept a line break that was padding after all.
    pub fn for_second_reading(&self) -> Option<Self> {
        (self.has_leading && self.has_only_trailing)
            .then(|| Self { is_padded: true, ..Self::default() })
    }
}

/// `text` without the line breaks that set it off from its tags, if it has one on both sides.
pub fn without_padding(text: &[u8]) -> &[u8] {
    let Some(line_break) = line_break(text) else { return text };
    let Some(rest) = without_last_line(text, line_break) else { return text };
    let value = rest.get(line_break.len()..).unwrap_or_default();
    // An indented closer shows that the XML is laid out, and that one line's indent is layout too.
    let is_laid_out = !text.ends_with(b"\n") && !value.contains(&b'\n');
    if is_laid_out { trim_start(value) } else { value }
}

/// `text`, which has no closer, without the line break before the next tag or any padding. `None`
/// if it ends in an empty line, which may be the value's or the place of the closer.
pub fn without_layout(text: &[u8], is_padded: bool) -> Option<&[u8]> {
    let padding = line_break(text).filter(|_| is_padded);
    let rest = &text[padding.map_or(0, <[u8]>::len)..];
    let value = without_last_line(rest, padding.unwrap_or(b"\n")).unwrap_or(rest);
    (padding.is_none() || !ends_in_line_break(value)).then_some(value)
}
