//! What is known of whether a reply began inside reasoning.

use std::ops::Range;

use super::options::Options;

pub const LATE_REASONING: &str = "a thinking block was closed that had not been opened, so the \
    reasoning before it was taken for content; set starts_in_reasoning=True";

/// What is known of how the reply began.
#[derive(Default)]
pub struct Start {
    pub began_in_reasoning: Option<bool>,
    /// A closer with no opener would still show that it began in reasoning.
    pub is_open_question: bool,
    pub waiting: Option<Waiting>,
    /// Such a closer, which the last step found.
    pub closer: Option<LoneCloser>,
    /// The first such closer in the open fence. It counts if the fence is never closed.
    pub fenced_closer: Option<Range<usize>>,
    /// The start of a call has gone out, and its end has not.
    pub has_live_call: bool,
    /// Events have been let go, since they waited behind more text than may be held.
    pub has_overflowed: bool,
}

pub struct LoneCloser {
    /// Where it is in the reply.
    pub span: Range<usize>,
    /// It may be part of a value, and then so may the text after it.
    pub may_be_data: bool,
}

/// The stretch of the reply whose events are held back.
#[derive(Default)]
pub struct Waiting {
    /// Where it begins in the reply, and in the events that have not been handed over.
    pub offset: usize,
    pub first_event: usize,
    /// The part of it that earlier chunks held.
    pub text: Vec<u8>,
    pub follows_content: bool,
    /// The reply was given whole, so waiting costs no memory.
    pub is_unlimited: bool,
}

impl Start {
    pub fn new(options: &Options) -> Self {
        let is_open_question = options.starts_in_reasoning.is_none();
        Self {
            began_in_reasoning: options.starts_in_reasoning,
            is_open_question,
            waiting: (is_open_question && options.expects_reasoning).then(Waiting::default),
            ..Self::default()
        }
    }

    /// Takes note that the whole reply is about to be read in one piece.
    pub fn read_whole(&mut self) {
        if self.is_open_question {
            self.waiting.get_or_insert(Waiting { is_unlimited: true, ..Waiting::default() });
        }
    }

    /// Lets all events go, since no later closer can make them a draft.
    pub fn settle(&mut self, began_in_reasoning: Option<bool>) {
        if self.is_open_question {
            *self = Self { began_in_reasoning, ..Self::default() };
        }
    }
}
