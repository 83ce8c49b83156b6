//! The vocabulary of the tables.

use crate::json::Dialect;
use crate::pattern::{Pattern, Step};

/// All the markup that one file describes.
pub struct Family {
    /// The formats that count when nothing wraps them. Of two that match, the first wins.
    pub formats: &'static [&'static Format],
    pub markers: &'static [&'static Marker],
    pub value_tags: &'static [&'static ValueTag],
}

impl Family {
    pub const EMPTY: Self = Self { formats: &[], markers: &[], value_tags: &[] };
}

/// An opener, a body and a closer. A body may be other formats, which makes this one a wrapper.
#[derive(Debug, Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    pub open: Pattern,
    pub body: Body,
    /// Empty if there is none. Whitespace may come before it.
    pub close: Pattern,
    pub missing_close: MissingClose,
    /// Where it counts when nothing wraps it.
    pub place: Place,
    pub evidence: Evidence,
    /// It is a list of calls, and its closer says that there are no more.
    pub section: bool,
}

impl Format {
    /// The defaults for markup that announces a call.
    pub const MARKED: Self = Self {
        name: "",
        open: &[],
        body: Body::Empty,
        close: &[],
        missing_close: MissingClose::Repaired,
        place: Place::Anywhere,
        evidence: Evidence::Marker,
        section: false,
    };

    /// The defaults for markup that could as well be data, code or prose.
    pub const UNMARKED: Self =
        Self { place: Place::OwnLine, evidence: Evidence::Suggestion, ..Self::MARKED };

    #[inline]
    pub fn is_marked(&self) -> bool {
        self.evidence == Evidence::Marker
    }
}

/// What a format's opener says of whether a call was meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// It is written for nothing but calls, so whatever follows was meant as one.
    Marker,
    /// It suggests a call, and the body must bear that out.
    Suggestion,
    /// It says nothing, since any JSON begins so.
    None,
    /// It is how examples are quoted, though models also put real calls in it.
    Quotation,
}

#[derive(Debug, Clone, Copy)]
pub enum Body {
    /// Any number of these formats.
    Calls(&'static [&'static Format]),
    /// Any number of these formats and of the marked ones.
    CallsOrMarked(&'static [&'static Format]),
    /// An object that holds the name as well as the arguments.
    Envelope(Dialect),
    /// The arguments, as one literal. The opener gave the name.
    Literal(Dialect),
    /// The arguments, each between tags, or else as one JSON object. The opener gave the name.
    Tagged(&'static Tags),
    /// Any number of a learned format's calls, of JSON envelopes and of marked formats.
    LearnedCalls,
    /// The arguments, as the learned format writes them. The opener gave the name.
    LearnedArguments,
    /// No arguments. The opener gave the name.
    Empty,
    /// No call: the opener is stray text within a section, and is discarded.
    Noise,
}

impl Body {
    pub fn is_wrapper(&self) -> bool {
        matches!(self, Self::Calls(_) | Self::CallsOrMarked(_) | Self::LearnedCalls)
    }
}

/// What becomes of complete calls when the closer does not come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MissingClose {
    /// They count, with a notice.
    Repaired,
    /// They count only if the reply or the enclosing wrapper ends there.
    RepairedAtEnd,
    /// They do not count.
    Fatal,
}

/// Each is narrower than the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Anywhere,
    /// As `OwnLine`, or after a lead-in that ends in a colon.
    OwnLineOrAfterColon,
    /// It begins a line, and nothing but another call follows it on its last line.
    OwnLine,
}

/// How a [`Body::Tagged`] writes one argument.
#[derive(Debug)]
pub struct Tags {
    /// Captures the key.
    pub open: Pattern,
    /// The start of any opener that `close` would close, however the opener goes on. Empty where
    /// the key is the tag.
    pub start: Pattern,
    pub close: Pattern,
    /// The start of a call that has such tags, by which one quoted inside a value is known.
    pub quoted_call: Pattern,
    /// The dialects that a model may slip into for one parameter.
    pub siblings: &'static [&'static Tags],
    pub padding: Padding,
    pub cdata: bool,
    /// Keys are attributes, with `&amp;` and `&quot;`.
    pub escaped_keys: bool,
    /// The text before every tag, if there is any. A tag without it is data.
    pub tag_prefix: &'static str,
}

impl Tags {
    pub const PLAIN: Self = Self {
        open: &[],
        start: &[],
        close: &[],
        quoted_call: &[],
        siblings: &[],
        padding: Padding::None,
        cdata: false,
        escaped_keys: false,
        tag_prefix: "",
    };

    /// Whether a parameter is written `<KEY>VALUE</KEY>`.
    #[inline]
    pub fn key_is_tag(&self) -> bool {
        self.start.is_empty()
    }
}

/// Whether the line breaks that set a value off from its tags are markup.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Padding {
    None,
    /// They are, if the value has one on both sides.
    Optional,
    /// Most models write them, so one that begins a value is markup even without the other.
    Usual,
}

/// The markup round a raw value. It shows where a value lies when its call cannot be read.
#[derive(Debug)]
pub struct ValueTag {
    pub open: Pattern,
    pub close: Pattern,
}

/// Markup that is not a call.
#[derive(Debug)]
pub struct Marker {
    pub open: Pattern,
    pub effect: Effect,
}

impl Marker {
    pub const fn new(open: Pattern, effect: Effect) -> Self {
        Self { open, effect }
    }

    /// The opener of a block.
    pub const fn block(channel: Channel, open: Pattern, close: Pattern) -> Self {
        Self::new(open, Effect::Opens(ChannelBlock::new(channel, close)))
    }
}

#[derive(Debug)]
pub enum Effect {
    Opens(ChannelBlock),
    /// The end of reasoning that the template opened.
    ClosesThought,
    /// As `ClosesThought`, for a tag that reasoning itself may use. See [`ChannelBlock::is_prompted`].
    ClosesPromptedThought,
    /// The start of the answer. It also ends reasoning that the template opened.
    BeginsAnswer,
    /// Directly after reasoning: a wrapper round prose and calls alike, which has this closer.
    WrapsAnswer(Pattern),
    /// The closer of such a wrapper.
    ClosesWrapper,
    /// It frames the reply and means nothing.
    Nothing,
    /// Directly after a call: a closer that is repeated, or whose opener was never written.
    ClosesCall,
    /// Directly before a call: a closer that closes nothing.
    PrecedesCall,
    /// The closer of a call that could not be found. It stays text.
    ClosesNothing,
    /// Directly after a call: a stop token that the server left in.
    EndsCall,
    /// The end of the model's turn, which a server left at the end of the reply.
    EndsTurn,
    /// The model has begun to invent another speaker's turn.
    InventsTurn,
    /// Two speakers' elements in a row, which may be an invented turn or some XML. They stay text.
    ShowsTurns,
    /// The model has begun to invent a tool's result.
    InventsResult(ResultSign),
}

/// How surely a marker shows an invented result.
#[derive(Debug, PartialEq, Eq)]
pub enum ResultSign {
    /// It is written for nothing else, so it counts even with no call before it.
    Certain,
    /// It counts anywhere after a call.
    AfterCall,
    /// It counts after a call, at the start of a line.
    Label,
}

/// A stretch of the reply in which only its closer is markup.
#[derive(Debug)]
pub struct ChannelBlock {
    pub channel: Channel,
    pub close: Pattern,
    /// Prompts ask for this tag, so a model may use it within reasoning of its own.
    pub is_prompted: bool,
    /// If the block is never closed, the calls at its very end count.
    pub may_end_in_calls: bool,
    /// The letter that its closer may begin with, at which ordinary prose would not stop.
    pub closer_initial: Option<u8>,
}

impl ChannelBlock {
    pub const fn new(channel: Channel, close: Pattern) -> Self {
        let may_end_in_calls = matches!(channel, Channel::Reasoning);
        Self { channel, close, is_prompted: false, closer_initial: None, may_end_in_calls }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Reasoning,
    Content,
    /// Content that the model marked as its final answer.
    Answer,
    /// A message to a tool, whose arguments are in no form that is read.
    Undeliverable,
    /// A message to someone other than the user or a tool.
    Aside,
}

/// Whether `close` is a lone bracket, which is too common to show where a broken call ends.
pub fn is_bracket(close: Pattern) -> bool {
    matches!(close, [Step::Is(text)] if text.len() == 1)
}

/// Whether `markup` is one of a tokenizer's special tokens, which all have a bar in them.
pub fn is_special_token(markup: &[u8]) -> bool {
    markup.contains(&b'|') || memchr::memmem::find(markup, "｜".as_bytes()).is_some()
}
