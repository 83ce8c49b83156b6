//! Finds where a broken call ends, so that a real call behind it is read and one quoted inside it
//! is not. With the grammar lost, it goes by quotes and by the format's own markers.

use super::openers::marked_opens;
use crate::formats::Format;
use crate::input::{Wait, is_blank, is_space};
use crate::pattern::{Captures, Pattern, Step, View, may_have};

pub struct Wreck {
    format: &'static Format,
    outer_close: Pattern,
    pub pos: usize,
    /// The quote of the open string, or zero.
    quote: u8,
    /// The last byte outside a string that is not whitespace.
    solid: u8,
    /// Calls opened inside a string and not yet closed.
    nested: usize,
    /// The call was not broken, only too long, so a closer inside a string is surely data.
    pub quotes_are_sound: bool,
}

impl Wreck {
    pub fn new(format: &'static Format, outer_close: Pattern, pos: usize) -> Self {
        Self { format, outer_close, pos, quote: 0, solid: b':', nested: 0, quotes_are_sound: false }
    }

    /// Moves `pos` to the end of the wreck.
    pub fn skip(&mut self, view: &View<'_>, captures: &Captures) -> Wait<()> {
        while let Some(byte) = view.input.get(self.pos)? {
            view.charge(1);
            let in_string = self.quote != 0;
            match byte {
                b'\\' if in_string => {
                    self.pos += usize::from(view.input.get(self.pos + 1)?.is_some())
                }
                b'"' | b'\'' if byte == self.quote => self.quote = 0,
                b'"' if !in_string => self.quote = byte,
                // Anywhere else it is an apostrophe.
                b'\'' if !in_string && b":,=[{(".contains(&self.solid) => self.quote = byte,
                b'\n' if !in_string && self.ends_with_line(view)? => break,
                b'<' | b'[' | b'`' if self.ends_at_marker(view, captures)? => break,
                _ => {}
            }
            if !is_space(byte) {
                self.solid = byte;
            }
            self.pos += 1;
        }
        Ok(())
    }

    fn ends_with_line(&self, view: &View<'_>) -> Wait<bool> {
        let next = self.pos + 1;
        Ok(match self.format.close {
            // A fence that was left open here would hide every later call.
            [Step::Ticks(_)] => false,
            _ if !self.has_closing_marker() => {
                !view.input.get(next)?.is_some_and(|byte| b" \t\"'}])".contains(&byte))
            }
            _ => view.input.get(view.input.run(next, 64, is_blank)?)? == Some(b'\n'),
        })
    }

    /// A bracket is too common to show where a call ends.
    fn has_closing_marker(&self) -> bool {
        let close = self.format.close;
        !close.is_empty() && b"<`".iter().any(|&byte| may_have(close, 0, byte))
    }

    fn ends_at_marker(&mut self, view: &View<'_>, captures: &Captures) -> Wait<bool> {
        let in_string = self.quote != 0;
        if let Some(closer) = view.find_with(self.format.close, self.pos, captures)? {
            let begins_line = self.pos > 0 && view.input.bytes[self.pos - 1] == b'\n';
            let is_data =
                in_string && (self.quotes_are_sound || !self.format.marked && !begins_line);
            if self.nested > 0 {
                self.nested -= 1;
            } else if !is_data {
                self.pos = closer.end;
                return Ok(true);
            }
            Ok(false)
        } else if in_string {
            let counts = self.format.marked && !self.quotes_are_sound;
            self.nested += usize::from(counts && view.has(self.format.open, self.pos)?);
            Ok(false)
        } else {
            Ok(view.has(self.outer_close, self.pos)? || marked_opens(view, self.pos)?)
        }
    }
}
