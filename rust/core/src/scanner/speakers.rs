//! Notices a dialogue that the model writes by itself, with plain labels in place of a template's tokens.
//!
//! ```text
//! Shall I?
//! User: yes
//! Assistant: …
//! ```
//!
//! It may as well be a story or a record, so it stays in the content. A call after it is doubtful.

use crate::formats::{OTHER_LABELS, OWN_LABELS};
use crate::input::trim_end;

/// How much of a line's start is kept. It holds any label.
const HEAD: usize = 16;

#[derive(Default)]
pub struct Speakers {
    /// The start of the current line.
    head: [u8; HEAD],
    length: usize,
    /// The last byte that is not whitespace, and the same before this line.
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

    pub fn pass(&mut self, mut text: &[u8]) {
        while let Some(end) = memchr::memchr(b'\n', text) {
            self.extend_line(&text[..=end]);
            self.judge_line();
            self.in_fence ^= self.head[..self.length].starts_with(b"```");
            (self.length, self.before_line, text) = (0, self.last_visible, &text[end + 1..]);
        }
        self.extend_line(text);
    }

    fn extend_line(&mut self, text: &[u8]) {
        let kept = &text[..text.len().min(HEAD - self.length)];
        self.head[self.length..][..kept.len()].copy_from_slice(kept);
        self.length += kept.len();
        self.last_visible = trim_end(text).last().copied().unwrap_or(self.last_visible);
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
