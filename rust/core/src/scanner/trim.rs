//! Removes the whitespace that markup leaves at either end of a text, and no other.

use crate::input::{is_space, trim_end, trim_start};

#[derive(Debug, Default)]
pub struct Trimmer {
    /// Trailing whitespace, which goes if only markup follows.
    held: Vec<u8>,
    started: bool,
    /// Markup has come since the last text other than whitespace.
    after_markup: bool,
    /// A new block has begun, and its leading whitespace goes.
    at_block_start: bool,
    /// This run of whitespace was too long to hold.
    spilled: bool,
}

impl Trimmer {
    pub fn markup(&mut self) {
        self.after_markup = true;
    }

    /// Whether any text has come out.
    pub fn has_started(&self) -> bool {
        self.started
    }

    /// Whether `text` would come out as it is, and change nothing here.
    #[inline]
    pub fn passes(&self, text: &[u8]) -> bool {
        let is_settled =
            self.started && !self.after_markup && self.held.is_empty() && !self.spilled;
        is_settled && text.last().is_some_and(|&last| !is_space(last))
    }

    /// Joins what follows to what came before with one newline.
    pub fn new_block(&mut self) {
        self.held = if self.started { b"\n".to_vec() } else { Vec::new() };
        (self.after_markup, self.at_block_start) = (true, true);
    }

    #[inline]
    pub fn text(&mut self, mut text: &[u8], limit: usize, mut emit: impl FnMut(&[u8])) {
        if self.at_block_start || self.after_markup && !self.started {
            text = trim_start(text);
            if !self.started {
                self.held.clear();
            }
        }
        let (body, tail) = text.split_at(trim_end(text).len());
        if !body.is_empty() {
            self.release(body, &mut emit);
            (self.after_markup, self.at_block_start, self.spilled) = (false, false, false);
        }
        if !tail.is_empty() {
            self.spilled |= self.held.len() + tail.len() > limit;
            if self.spilled {
                self.release(tail, &mut emit);
            } else {
                self.held.extend_from_slice(tail);
            }
        }
    }

    #[inline]
    fn release(&mut self, text: &[u8], emit: &mut impl FnMut(&[u8])) {
        if !self.held.is_empty() {
            emit(&self.held);
            self.held.clear();
        }
        emit(text);
        self.started = true;
    }

    pub fn finish(&mut self, mut emit: impl FnMut(&[u8])) {
        if !self.after_markup && !self.held.is_empty() {
            emit(&std::mem::take(&mut self.held));
        }
    }
}
