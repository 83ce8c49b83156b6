//! The last of the content that has been released, for the rules that look back.
//!
//! It is examined only where a call or other markup may begin, so prose pays for one short copy.

use std::collections::VecDeque;

use super::quotes::OpenQuotes;
use super::speakers::Speakers;
use super::unknown_format::{AFTER, BREAK, Suspect};
use crate::input::is_space;
use crate::pattern::View;

/// How far back the rules look.
const REACH: usize = 1024;

#[derive(Default)]
pub struct RecentText {
    text: Vec<u8>,
    /// The quotations that were open `unseen_by_quotes` bytes ago.
    quotes: OpenQuotes,
    unseen_by_quotes: usize,
    /// It has been shown all but the last `unseen_by_speakers` bytes.
    speakers: Speakers,
    unseen_by_speakers: usize,
    /// Where a call may begin that is not read. Each waits for enough text to follow it.
    suspects: VecDeque<(usize, Suspect)>,
    /// The first of them that holds a call.
    pub unread_call: Option<(Suspect, Vec<u8>)>,
}

impl RecentText {
    #[inline]
    pub fn push(&mut self, mut text: &[u8]) {
        self.unseen_by_quotes += text.len();
        if self.suspects.is_empty() && self.text.len() + text.len() > 2 * REACH {
            text = self.make_room(text);
        }
        self.unseen_by_speakers += text.len();
        self.text.extend_from_slice(text);
    }

    /// Forgets what `text` puts out of reach, and gives the end of it that is to be kept.
    #[cold]
    fn make_room<'a>(&mut self, text: &'a [u8]) -> &'a [u8] {
        let (skipped, kept) = text.split_at(text.len().saturating_sub(REACH));
        self.speakers().pass(skipped);
        self.text.drain(..self.text.len().saturating_sub(REACH - kept.len()));
        kept
    }

    /// Adds a call that stays text. The quotes of its strings neither open nor close a quotation.
    pub fn push_call(&mut self, call: &[u8]) {
        self.open_quotes();
        self.push(call);
        self.unseen_by_quotes = 0;
    }

    #[inline]
    pub fn speakers(&mut self) -> &mut Speakers {
        let unseen = std::mem::take(&mut self.unseen_by_speakers);
        if unseen > 0 {
            self.speakers.pass(&self.text[self.text.len() - unseen..]);
        }
        &mut self.speakers
    }

    /// Takes note that markup has been removed here.
    #[inline]
    pub fn interrupt(&mut self) {
        self.speakers();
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

    /// Whether what follows would begin a paragraph.
    pub fn ends_in_blank_line(&self) -> bool {
        let gap = self.text.iter().rev().take(8).take_while(|&&byte| is_space(byte));
        gap.filter(|&&byte| byte == b'\n').count() > 1
    }

    /// Takes note of a bracket that is `ahead` bytes past what has been pushed.
    pub fn suspect(&mut self, ahead: usize, suspect: Suspect) {
        if self.unread_call.is_none() {
            self.suspects.push_back((self.text.len() + ahead, suspect));
        }
    }

    #[inline]
    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// Judges each suspect that enough text follows, or all of them if the reply `has_ended`.
    pub fn judge_suspects(&mut self, view: &View<'_>, has_ended: bool) {
        while let Some(&(at, suspect)) = self.suspects.front()
            && (has_ended || at + AFTER <= self.text.len())
        {
            self.suspects.pop_front();
            if let Some(call) = suspect.call_at(&view.over(&self.text), at) {
                self.unread_call = Some((suspect, call.to_vec()));
                self.suspects.clear();
            }
        }
        if self.text.len() > 2 * REACH {
            self.speakers();
            let surplus = self.text.len() - REACH;
            self.text.drain(..surplus);
            self.suspects.iter_mut().for_each(|(at, _)| *at -= surplus);
        }
    }
}
