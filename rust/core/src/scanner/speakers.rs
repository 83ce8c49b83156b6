//! Notices a dialogue that the model writes by itself, with plain labels in place of a template's tokens.
//!
//! ```text
//! Shall I?
//! User: yes
//! Assistant: …
//! ```
//!
//! It may as well be a story or a record, so it stays in the content. A call after it is doubtful.

use std::ops::Range;

use crate::block::{Block, any_selected};
use crate::formats::{OTHER_LABELS, OWN_LABELS};
use crate::input::trim_end;

/// How much of a line's start is kept. It holds any label.
const HEAD: usize = 16;

#[derive(Default)]
pub struct Speakers {
    /// The start of the current line.
    head: [u8; HEAD],
    length: usize,
    /// The last byte that is not whitespace: of the text that has been passed, and before this line.
    last_visible: u8,
    before_line: u8,
    in_fence: bool,
    has_other_spoken: bool,
    has_invented_turn: bool,
}

impl Speakers {
    /// Whether another speaker has answered the model's question, or the model has answered theirs.
    pub fn has_invented_turn(&mut self) -> bool {
        self.judge_line();
        self.has_invented_turn
    }

    pub fn pass(&mut self, text: &[u8]) {
        let mut start = 0;
        let line_breaks = |block: Block, _| block.equal_to(b'\n');
        any_selected(text, line_breaks, |end| {
            if self.length > 0 || may_matter(text[start]) {
                self.extend_line(text, start..end + 1);
                self.judge_line();
                self.in_fence ^= self.head[..self.length].starts_with(b"```");
            }
            (self.length, start) = (0, end + 1);
            false
        });
        self.extend_line(text, start..text.len());
        self.last_visible = trim_end(text).last().copied().unwrap_or(self.last_visible);
    }

    /// Adds the part of the current line that is `span` of `text`.
    fn extend_line(&mut self, text: &[u8], span: Range<usize>) {
        if self.length == 0 {
            let before = trim_end(&text[..span.start]);
            self.before_line = before.last().copied().unwrap_or(self.last_visible);
        }
        let kept = &text[span.start..span.end.min(span.start + HEAD - self.length)];
        self.head[self.length..][..kept.len()].copy_from_slice(kept);
        self.length += kept.len();
    }

    /// A line may be judged again when it has grown.
    fn judge_line(&mut self) {
        let head = &self.head[..self.length];
        if self.in_fence || head.starts_with(b" ") {
            return;
        }
        let line = &head[head.iter().take_while(|byte| b"#*[< ".contains(byte)).count()..];
        let is_label = |label: &&str| {
            line.split_at_checked(label.len()).is_some_and(|(word, rest)| {
                word.eq_ignore_ascii_case(label.as_bytes())
                    && rest.first().is_some_and(|byte| b":*]>\r\n".contains(byte))
            })
        };
        if OTHER_LABELS.iter().any(is_label) {
            self.has_other_spoken = true;
            self.has_invented_turn |= self.before_line == b'?';
        } else if self.has_other_spoken {
            self.has_invented_turn |= OWN_LABELS.iter().any(is_label);
        }
    }
}

/// Whether a line that begins with `byte` may be a label's or a fence's. Most are ruled out here.
#[inline]
fn may_matter(byte: u8) -> bool {
    let begins = |label: &&str| label.as_bytes()[0] == byte.to_ascii_lowercase();
    matches!(byte, b'#' | b'*' | b'[' | b'<' | b'`')
        || OTHER_LABELS.iter().any(begins)
        || OWN_LABELS.iter().any(begins)
}
