//! Drops a paragraph that repeats an earlier one, holding text only while it still could.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

use super::{notice, release};
use crate::event::{Event, NoticeKind};
use crate::input::{is_space, trim_start};

const MOST_REMEMBERED: usize = 4096;
/// How much of a line is looked at to tell whether it is a fence.
const LONGEST_FENCE: usize = 256;

/// Removes repeated paragraphs of prose. Code is never removed.
pub struct ParagraphFilter {
    limit: usize,
    /// Earlier paragraphs. They are sorted, so those with one prefix are neighbours.
    earlier: BTreeSet<Arc<[u8]>>,
    earlier_bytes: usize,
    current: Paragraph,
    /// The whitespace since the last word.
    gap: Vec<u8>,
    /// The gap was too long to hold, so it is released as it comes.
    gap_overflowed: bool,
    fences: Fences,
}

struct Paragraph {
    /// The whitespace before it, which is dropped with it.
    lead: Vec<u8>,
    /// Its text, until that is over the limit.
    text: Vec<u8>,
    is_prose: bool,
    /// An earlier paragraph that starts as this one has. While there is one, this one is held.
    twin: Option<Arc<[u8]>>,
}

impl Paragraph {
    fn after(lead: Vec<u8>) -> Self {
        let indent = lead.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let is_prose = !(indent.starts_with(b"    ") || indent.starts_with(b"\t"));
        Self { lead, text: Vec::new(), is_prose, twin: Some(Arc::default()) }
    }

    fn release(&self, events: &mut Vec<Event>) {
        release(&self.lead, events);
        release(&self.text, events);
    }
}

impl ParagraphFilter {
    /// `limit` is the most bytes that are held, and the most that are remembered.
    pub fn new(limit: usize) -> Self {
        let (earlier, earlier_bytes, gap, gap_overflowed, fences) = Default::default();
        let current = Paragraph::after(Vec::new());
        Self { limit, earlier, earlier_bytes, current, gap, gap_overflowed, fences }
    }

    /// Appends text and notices to `events`.
    pub fn feed(&mut self, chunk: &[u8], ended: bool, events: &mut Vec<Event>) {
        for run in chunk.chunk_by(|&left, &right| is_space(left) == is_space(right)) {
            if is_space(run[0]) { self.space(run, events) } else { self.word(run, events) }
        }
        if ended {
            self.current.is_prose &= !self.fences.feed(b"\n");
            self.end_paragraph(Vec::new(), events);
            release(&std::mem::take(&mut self.gap), events);
        }
    }

    fn space(&mut self, space: &[u8], events: &mut Vec<Event>) {
        self.current.is_prose &= !self.fences.feed(space);
        self.gap.extend_from_slice(space);
        self.gap_overflowed |= self.gap.len() > self.limit;
        if self.gap_overflowed {
            // The paragraphs on either side of such a gap are both let through.
            self.current.is_prose = false;
            let gap = std::mem::take(&mut self.gap);
            self.extend(&gap, events);
        }
    }

    fn word(&mut self, word: &[u8], events: &mut Vec<Event>) {
        let gap = std::mem::take(&mut self.gap);
        let has_blank_line = memchr::memchr_iter(b'\n', &gap).nth(1).is_some();
        if self.current.text.is_empty() || (has_blank_line && !self.fences.is_open()) {
            self.end_paragraph(gap, events);
        } else {
            self.extend(&gap, events);
        }
        self.gap_overflowed = false;
        self.fences.feed(word);
        self.extend(word, events);
    }

    fn extend(&mut self, text: &[u8], events: &mut Vec<Event>) {
        let (start, current) = (self.current.text.len(), &mut self.current);
        if start <= self.limit {
            current.text.extend_from_slice(text);
        }
        let Some(twin) = &current.twin else { return release(text, events) };
        if !(current.is_prose && twin[start..].starts_with(text)) {
            let from = (Bound::Included(&current.text[..]), Bound::Unbounded);
            let next = self.earlier.range::<[u8], _>(from).next();
            current.twin =
                next.filter(|next| current.is_prose && next.starts_with(&current.text)).cloned();
            if current.twin.is_none() {
                current.release(events);
            }
        }
    }

    fn end_paragraph(&mut self, next_lead: Vec<u8>, events: &mut Vec<Event>) {
        let ended = std::mem::replace(&mut self.current, Paragraph::after(next_lead));
        if ended.twin.is_some() {
            if self.earlier.contains(&ended.text[..]) {
                let message = "dropped a repeated paragraph";
                return events.push(notice(NoticeKind::Duplicate, message, ended.text));
            }
            ended.release(events);
        }
        let has_room = self.earlier.len() < MOST_REMEMBERED
            && self.earlier_bytes + ended.text.len() <= self.limit;
        // A rule such as `---` is meant to repeat.
        let has_words = || String::from_utf8_lossy(&ended.text).contains(char::is_alphanumeric);
        if has_room && ended.is_prose && has_words() {
            self.earlier_bytes += ended.text.len();
            self.earlier.insert(ended.text.into());
        }
    }
}

/// Follows Markdown's code fences, line by line.
#[derive(Default)]
struct Fences {
    /// The backticks or tildes that opened the current code block.
    opener: Vec<u8>,
    line: Vec<u8>,
}

impl Fences {
    fn is_open(&self) -> bool {
        !self.opener.is_empty()
    }

    /// Says whether `text` ended a line that was a fence.
    fn feed(&mut self, text: &[u8]) -> bool {
        let mut had_fence = false;
        for &byte in text {
            if byte == b'\n' {
                had_fence |= self.end_line();
                self.line.clear();
            } else if self.line.len() < LONGEST_FENCE {
                self.line.push(byte);
            }
        }
        had_fence
    }

    fn end_line(&mut self) -> bool {
        // An opening fence may stand in a list item or a quotation.
        let is_indent = |byte: &u8| is_space(*byte) || *byte == b'>';
        let is_mark = |byte: &&u8| is_indent(byte) || b"*+-.)0123456789".contains(byte);
        let (marks, rest) = self.line.split_at(self.line.iter().take_while(is_mark).count());
        let Some(&symbol @ (b'`' | b'~')) = rest.first() else { return false };
        let (run, label) = rest.split_at(rest.iter().take_while(|&&byte| byte == symbol).count());
        if run.len() < 3 || (symbol == b'`' && label.contains(&b'`')) {
            return false;
        }
        let is_bare = trim_start(label).is_empty() && marks.iter().all(is_indent);
        if !self.is_open() {
            self.opener = run.to_vec();
        } else if is_bare && run.starts_with(&self.opener) {
            self.opener.clear();
        }
        true
    }
}
