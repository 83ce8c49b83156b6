//! All that the scanner knows of a reply so far.

use super::candidate::Candidate;
use super::enclosure::Enclosure;
use super::mention::CloserSearch;
use super::output::Output;
use super::prose::Prose;
use super::recent::RecentText;
use super::repeats::LoopFilter;
use super::skipper::BrokenCallSkipper;
use super::start::Start;
use crate::formats::ChannelBlock;
use crate::input::Held;
use crate::pattern::Pattern;
use crate::replay::Replay;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    NotYet,
    Normal,
    Cut,
}

pub enum Mode {
    Text,
    /// A candidate is larger than all the rest of a scanner, which is idle for most of its life.
    Candidate(Box<Candidate>),
    /// Passing on, as text, the rest of a call that was too long to hold.
    Overflow(Box<BrokenCallSkipper>),
    /// After an invented result or turn.
    Discard,
}

/// Time is linear in the reply, and the text held is bounded by [`max_buffer_bytes`](crate::Options).
pub struct Scanner {
    pub(super) held: Held,
    /// Where in the reply the undecided text begins.
    pub(super) offset: usize,
    pub(super) end: End,
    /// A caller's stop string may be what ends the reply.
    pub(super) may_be_stopped: bool,
    pub(super) start: Start,
    pub(super) mode: Mode,
    pub(super) prose: Prose,
    pub(super) recent: RecentText,
    pub(super) enclosure: Enclosure,
    pub(super) block: Option<&'static ChannelBlock>,
    pub(super) blocks: Blocks,
    /// Text that will be reported in a notice and nowhere else.
    pub(super) hidden: Vec<u8>,
    pub(super) replay: Replay,
    /// No call begins before this offset; the second limit ends with the current thought.
    pub(super) quiet_until: usize,
    pub(super) thought_quiet_until: usize,
    /// No opener of the learned format that prose would miss begins before this offset.
    pub(super) surveyed_until: usize,
    /// The offset of the last opener that turned out to be text.
    pub(super) refused_at: Option<usize>,
    /// A value's closer has been searched for to the end of the reply, in vain.
    pub(super) has_searched_to_end: bool,
    /// How much of the held text the candidate has been shown, while it may yet go live.
    pub(super) shown: usize,
    pub(super) output: Output,
    pub(super) loops: LoopFilter,
    pub(super) candidates: usize,
    pub(super) work: usize,
}

/// What the scanner remembers of the blocks and markers so far.
#[derive(Default)]
pub struct Blocks {
    /// What was known of unread calls when the open block began.
    pub outer_enclosure: Enclosure,
    /// The reply has opened a thought, so a later closer shows nothing about how it began.
    pub has_thought: bool,
    /// The reply has used the marker that opens a thought as a word of a sentence.
    pub has_mentioned_thought: bool,
    /// The closer of the last [prompted](ChannelBlock::is_prompted) tag that the reply used or mentioned.
    pub prompted_close: Pattern,
    /// The closer of the wrapper that is open round the answer.
    pub wrapper_close: Pattern,
    pub closer_search: CloserSearch,
    pub has_reported_result: bool,
    /// The reply has had the tags of two speakers in a row.
    pub has_shown_turns: bool,
    pub has_ended_block: bool,
}

impl Blocks {
    pub fn is_in_wrapper(&self) -> bool {
        !self.wrapper_close.is_empty()
    }
}
