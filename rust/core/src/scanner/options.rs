//! How a reply is read, and what the caller demands of it.

use std::sync::Arc;

use crate::event::Layout;
use crate::formats::Learned;
use crate::schema::AnswerSchema;
use crate::tools::Choice;

#[derive(Debug, Clone)]
pub struct Options {
    /// Whether the template has opened the thinking block. If unknown, a `</think>` with no
    /// `<think>` shows that it has, and a stream's calls wait for that or for the end.
    pub starts_in_reasoning: Option<bool>,
    /// Where that is unknown, it is likely. All text then waits for a closer. If the reply is cut
    /// off with none, its text is content, and calls that prose leads up to are taken for drafts.
    pub expects_reasoning: bool,
    /// Where it is unknown, a call that opens a stream is taken to show that it is not so.
    pub trusts_opening_call: bool,
    /// If not, only the reasoning that begins the reply is split off, and the rest is text.
    pub reads_calls: bool,
    pub blocked_tools: Vec<Vec<u8>>,
    pub drop_rejected: bool,
    /// Drop a call that is the same as the one before it.
    pub dedupe_calls: bool,
    /// Taken as [`MAX_HELD`](crate::MAX_HELD) if it is more.
    pub max_buffer_bytes: usize,
    /// Report a call's name and arguments as they arrive, where that is safe.
    pub stream_arguments: bool,
    /// Count a call's span in characters. If not, it is in bytes, which costs nothing.
    pub spans_in_characters: bool,
    /// A format to read besides the built-in ones.
    pub learned: Option<Arc<Learned>>,
    /// The caller has asked for an answer in JSON.
    pub answer: Option<Arc<AnswerSchema>>,
    pub demands: Option<Box<Demands>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            starts_in_reasoning: None,
            expects_reasoning: false,
            trusts_opening_call: false,
            reads_calls: true,
            blocked_tools: Vec::new(),
            drop_rejected: false,
            dedupe_calls: false,
            max_buffer_bytes: 10 << 20,
            stream_arguments: false,
            spans_in_characters: false,
            learned: None,
            answer: None,
            demands: None,
        }
    }
}

/// A reply that breaks one of these yields a [`Violation`](crate::Violation).
#[derive(Debug, Default, Clone)]
pub struct Demands {
    pub choice: Choice,
    /// A call that breaks a strict tool's schema is a violation. If not, it is only rejected.
    pub strict_schemas: bool,
    pub strict_format: Option<StrictFormat>,
}

impl Demands {
    pub(super) fn allows(&self, name: &[u8]) -> bool {
        self.choice.allowed_tools.as_ref().is_none_or(|names| names.iter().any(|it| it == name))
    }
}

/// Optional thinking, then one block of calls or one answer, with no repair needed.
#[derive(Debug, Clone)]
pub struct StrictFormat {
    /// How calls must be written, if it matters.
    pub layout: Option<Layout>,
    /// An answer must be in `<final_answer>`.
    pub wraps_answer: bool,
}
