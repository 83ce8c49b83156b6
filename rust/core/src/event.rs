//! What the scanner reports. Text is bytes: UTF-8, or UTF-8 with the lone surrogates that a Python
//! string can hold. No event ends inside a character.

use std::ops::Range;
use std::sync::Arc;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    Text(Vec<u8>),
    Reasoning(Vec<u8>),
    /// A call to this tool has begun. Only with [`stream_arguments`](crate::Options).
    CallStart(Vec<u8>),
    /// More of its arguments. The next `Call` ends it, and begins with all that was given here.
    CallDelta(Vec<u8>),
    /// The call that had begun will not be finished.
    CallAbort,
    /// Shared with the scanner, which compares the next call with it.
    Call(Arc<Call>),
    Notice(Notice),
    /// The array or section that held the calls so far has closed.
    SectionEnd,
    /// The model began to invent a result; the rest of the reply will be discarded.
    TurnEnd,
    /// The reply broke one of the caller's [`Demands`](crate::Demands).
    Violation(Violation),
}

impl Event {
    /// Whether this reports a call that is still being written.
    pub(crate) fn is_part_of_live_call(&self) -> bool {
        matches!(self, Self::CallStart(_) | Self::CallDelta(_))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub name: Vec<u8>,
    /// Strict JSON text of an object.
    pub arguments: Vec<u8>,
    pub layout: Layout,
    /// Where it is in the reply, with the markup that is its alone. See
    /// [`spans_in_characters`](crate::Options). It is empty for a call that was not read from text.
    pub span: Range<usize>,
}

/// The names of the outermost and the innermost format round a call.
pub type Layout = (&'static str, &'static str);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    pub kind: NoticeKind,
    /// Holds names and paths at most, never values or prose, so it is safe to log.
    pub message: String,
    pub raw: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoticeKind {
    Repaired,
    Rejected,
    InvalidArguments,
    Truncated,
    Duplicate,
    Discarded,
    Limit,
    LateReasoning,
    Unsupported,
    /// A template token in a prompt was escaped. The scanner never gives this kind.
    Escaped,
}

impl NoticeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Repaired => "repaired",
            Self::Rejected => "rejected",
            Self::InvalidArguments => "invalid_arguments",
            Self::Truncated => "truncated",
            Self::Duplicate => "duplicate",
            Self::Discarded => "discarded",
            Self::Limit => "limit",
            Self::LateReasoning => "late_reasoning",
            Self::Unsupported => "unsupported",
            Self::Escaped => "escaped",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    pub broken: Demand,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    /// A call went to a tool that `tool_choice` rules out.
    AllowedTools,
    /// `tool_choice` asks for a call and there was none.
    RequiredCall,
    StrictSchema,
    StrictFormat,
}

/// The most bytes of a name or key that a message has.
const LONGEST_NAME: usize = 64;

/// A name or key for a message: short, quoted, and on one line.
pub(crate) fn quoted(name: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&name[..name.len().min(LONGEST_NAME)]))
}

/// `key`, if a message may name it. Any other may be prose, and messages are logged.
pub(crate) fn plain_name(key: &[u8]) -> Option<String> {
    let is_name = (1..=LONGEST_NAME).contains(&key.len())
        && key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-.$".contains(byte));
    is_name.then(|| String::from_utf8_lossy(key).into_owned())
}
