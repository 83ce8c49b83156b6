//! The last of the content that has been released, for the rules that look back.
//!
//! It is examined only where a call or other markup may begin, so prose pays for one short copy.

use std::collections::VecDeque;

use super::quotes::OpenQuotes;
use super::unknown_format::{self, AFTER, BREAK};
use crate::pattern::View;

/// How far back the rules look.
const REACH: usize = 1024;

#[derive(Default)]
pub struct RecentText {
    text: Vec<u8>,
    /// The quotations that were open `unseen_by_quotes` bytes ago.
    quotes: OpenQuotes,
    unseen_by_quotes: usize,
    /// Where markup of an unknown format may begin. Each waits for enough text to follow it.
    suspects: VecDeque<usize>,
    /// The first such markup that holds a call.
    pub unknown_call: Option<Vec<u8>>,
}

impl RecentText {
    #[inline]
    pub fn push(&mut self, mut text: &[u8]) {
        self.unseen_by_quotes += text.len();
        if self.suspects.is_empty() && self.text.len() + text.len() > 2 * REACH {
            text = &text[text.len().saturating_sub(REACH)..];
            self.text.drain(..self.text.len().saturating_sub(REACH - text.len()));
        }
        self.text.extend_from_slice(text);
    }

    /// Takes note that markup has been removed here.
    #[inline]
    pub fn interrupt(&mut self) {
        if self.suspects.is_empty() {
            self.text.clear()
        } else {
            self.text.push(BREAK)
        }
        (self.quotes, self.unseen_by_quotes) = (OpenQuotes::default(), 0);
    }

    /// The text since the last markup, as far as the rules look.
    pub fn text(&self) -> &[u8] {
        let text = &self.text[self.text.len().saturating_sub(REACH)..];
        &text[memchr::memrchr(BREAK, text).map_or(0, |at| at + 1)..]
    }

    #[inline]
    pub fn open_quotes(&mut self) -> OpenQuotes {
        let unseen = std::mem::take(&mut self.unseen_by_quotes);
        if unseen > 0 {
            let mut quotes = if unseen > REACH { OpenQuotes::default() } else { self.quotes };
            let text = self.text();
            quotes.pass(text, text.len().saturating_sub(unseen));
            self.quotes = quotes;
        }
        self.quotes
    }

    /// Whether what follows would be in one of Markdown's indented code blocks.
    pub fn is_indented_as_code(&self) -> bool {
        self.text.ends_with(b"\n    ") || self.text.ends_with(b"\n\t")
    }

    /// Takes note of a bracket that opens nothing known, `ahead` bytes past what has been pushed.
    pub fn suspect(&mut self, ahead: usize) {
        if self.unknown_call.is_none() {
            self.suspects.push_back(self.text.len() + ahead);
        }
    }

    #[inline]
    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// Judges each suspect that enough text follows, or all of them if the reply `has_ended`.
    pub fn judge_suspects(&mut self, view: &View<'_>, has_ended: bool) {
        while let Some(&at) = self.suspects.front()
            && (has_ended || at + AFTER <= self.text.len())
        {
            self.suspects.pop_front();
            if let Some(call) = unknown_format::call_at(&view.over(&self.text), at) {
                self.unknown_call = Some(call.to_vec());
                self.suspects.clear();
            }
        }
        if self.text.len() > 2 * REACH {
            let surplus = self.text.len() - REACH;
            self.text.drain(..surplus);
            self.suspects.iter_mut().for_each(|at| *at -= surplus);
        }
    }
}
