//! Finds where a broken call ends, so that a real call behind it is read and one quoted inside it
//! is not. With the grammar lost, it goes by quotes, by the tags round values and by the format's
//! own markers. Its answer is a guess, so later calls must also pass a [proviso](super::candidate).

use super::enclosure::OpenElement;
use super::strings::StringTracker;
use crate::formats::index::marked_opens;
use crate::formats::{Format, is_bracket};
use crate::input::{Wait, is_blank, is_space};
use crate::pattern::{Captures, Pattern, Step, View};

pub struct BrokenCallSkipper {
    format: &'static Format,
    /// These are empty where there is no closer, or only a bracket.
    close: Pattern,
    outer_close: Pattern,
    pub pos: usize,
    strings: StringTracker,
    value: Option<OpenElement>,
    previous: u8,
    /// The last byte that is not whitespace, or zero before the first.
    last_visible: u8,
    /// The last `<` began a closing tag.
    in_closing_tag: bool,
    /// How many calls of the same format have opened inside this one and not yet closed.
    nested: usize,
    /// The call was not broken, only too long, so a closer inside a string is surely data.
    pub quotes_are_sound: bool,
}

impl BrokenCallSkipper {
    pub fn new(format: &'static Format, outer_close: Pattern, pos: usize) -> Self {
        let telling = |close: Pattern| if is_bracket(close) { &[] } else { close };
        Self {
            format,
            close: telling(format.close),
            outer_close: telling(outer_close),
            pos,
            strings: StringTracker::default(),
            value: None,
            previous: 0,
            last_visible: 0,
            in_closing_tag: false,
            nested: 0,
            quotes_are_sound: false,
        }
    }

    /// Moves `pos` to the end of the broken call.
    pub fn skip(&mut self, view: &View<'_>, captures: &Captures) -> Wait<()> {
        while let Some(byte) = view.input.get(self.pos)? {
            view.charge(1);
            let may_be_markup = matches!(byte, b'<' | b'[' | b']' | b'`' | b'~')
                || view.has_learned_lead(self.pos)?;
            let begins_closing_tag = byte == b'<' && view.input.has(self.pos, b"</")?;
            if may_be_markup && let Some(end) = self.value_tag(view)? {
                (self.pos, self.previous, self.last_visible) = (end, b'>', b'>');
                self.in_closing_tag = self.value.is_none();
                continue;
            } else if self.value.is_none() {
                let is_line_end = byte == b'\n' && !self.strings.is_open();
                if may_be_markup && self.ends_at_marker(view, captures)?
                    || is_line_end && self.ends_with_line(view)?
                {
                    break;
                }
                self.pass_quotes(byte);
            }
            if byte == b'<' {
                self.in_closing_tag = begins_closing_tag;
            }
            self.last_visible = if is_space(byte) { self.last_visible } else { byte };
            (self.pos, self.previous) = (self.pos + 1, byte);
        }
        Ok(())
    }

    /// Counts a tag here that opens or closes a raw value, and gives its end.
    fn value_tag(&mut self, view: &View<'_>) -> Wait<Option<usize>> {
        if self.strings.is_open() {
            return Ok(None);
        }
        let Some(value) = &mut self.value else {
            let (value, end) = OpenElement::value_at(view, self.pos)?.unzip();
            self.value = value;
            return Ok(end);
        };
        let end = value.pass_tag(view, self.pos)?;
        self.value.take_if(|value| value.is_closed());
        Ok(end)
    }

    fn pass_quotes(&mut self, byte: u8) {
        // Anywhere else it is an apostrophe or a code span.
        let begins_value = b"\0:,=[{(".contains(&self.last_visible);
        if !self.strings.pass(byte)
            && (byte == b'"' || matches!(byte, b'\'' | b'`') && begins_value)
        {
            self.strings.open(byte);
        }
    }

    fn ends_with_line(&self, view: &View<'_>) -> Wait<bool> {
        let next = self.pos + 1;
        Ok(match self.close {
            // A fence that was left open here would hide every later call.
            [Step::Ticks(_)] => false,
            [] => !view.input.get(next)?.is_some_and(|byte| b" \t\"'}])".contains(&byte)),
            _ => view.input.get(view.input.run(next, 64, is_blank)?)? == Some(b'\n'),
        })
    }

    fn ends_at_marker(&mut self, view: &View<'_>, captures: &Captures) -> Wait<bool> {
        let in_string = self.strings.is_open();
        if let Some(closer) = view.find_with(self.close, self.pos, captures)? {
            let is_data = in_string
                && (self.quotes_are_sound || !self.format.is_marked() && self.previous != b'\n');
            if self.nested > 0 {
                self.nested -= 1;
            } else if !is_data {
                self.pos = closer.end;
                return Ok(true);
            }
            return Ok(false);
        } else if !in_string && self.nested == 0 && view.has(self.outer_close, self.pos)? {
            return Ok(true);
        }
        // Another call is the next one only where this one looks finished.
        let looks_finished = match self.last_visible {
            b'>' => self.in_closing_tag,
            last => b"\0}])".contains(&last),
        };
        if !in_string && self.nested == 0 && looks_finished && marked_opens(view, self.pos)? {
            return Ok(true);
        }
        let counts = self.format.is_marked() && !self.close.is_empty() && !self.quotes_are_sound;
        self.nested += usize::from(counts && view.has(self.format.open, self.pos)?);
        Ok(false)
    }
}
