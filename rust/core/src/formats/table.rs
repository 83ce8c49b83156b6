//! The vocabulary of the tables.

use crate::json::Dialect;
use crate::pattern::Pattern;

/// An opener, a body and a closer. A body may be other formats, which makes this one a wrapper.
#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    pub open: Pattern,
    pub body: Body,
    /// Empty if there is none. Whitespace may come before it.
    pub close: Pattern,
    pub missing_close: MissingClose,
    /// Where it counts when nothing wraps it.
    pub place: Place,
    /// Its opener is written for nothing but calls, so whatever follows was meant as one.
    pub marked: bool,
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
        marked: true,
        section: false,
    };

    /// The defaults for markup that could as well be data, code or prose.
    pub const UNMARKED: Self = Self { place: Place::OwnLine, marked: false, ..Self::MARKED };
}

#[derive(Debug)]
pub enum Body {
    /// Any number of these formats.
    Calls(&'static [&'static Format]),
    /// A JSON object that holds the name as well as the arguments.
    Envelope,
    /// The arguments, as one literal. The opener gave the name.
    Literal(Dialect),
    /// The arguments, each between tags. The opener gave the name.
    Tagged(&'static Tags),
    /// No arguments. The opener gave the name.
    Empty,
    /// No call: the opener is stray text within a section, and is discarded.
    Noise,
}

/// What becomes of complete calls when the closer does not come.
#[derive(Debug, PartialEq, Eq)]
pub enum MissingClose {
    /// They count, with a notice.
    Repaired,
    /// They count only if the reply or the enclosing wrapper ends there.
    RepairedAtEnd,
    /// They do not count.
    Fatal,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Place {
    Anywhere,
    /// It begins a line, and nothing but another call follows it on its last line.
    OwnLine,
    /// As `OwnLine`, or after a lead-in that ends in a colon.
    OwnLineOrAfterColon,
}

/// How a [`Body::Tagged`] writes one argument.
#[derive(Debug)]
pub struct Tags {
    /// Captures the key.
    pub open: Pattern,
    pub close: Pattern,
    /// The start of a call in this format, by which one quoted inside a value is known.
    pub quoted_call: Pattern,
    /// One newline on each side of a value is markup.
    pub padded: bool,
    pub cdata: bool,
    /// Keys are attributes, with `&amp;` and `&quot;`.
    pub escaped_keys: bool,
    /// The key is the tag itself, so only the tool's schema tells a parameter from data.
    pub key_is_tag: bool,
}

impl Tags {
    pub const PLAIN: Self = Self {
        open: &[],
        close: &[],
        quoted_call: &[],
        padded: false,
        cdata: false,
        escaped_keys: false,
        key_is_tag: false,
    };
}

/// Markup that is not a call.
#[derive(Debug)]
pub struct Marker {
    pub open: Pattern,
    pub effect: Effect,
}

#[derive(Debug)]
pub enum Effect {
    Opens(Block),
    /// The end of reasoning that the reply did not open.
    ClosesThought,
    /// It frames the reply and means nothing.
    Nothing,
    /// Directly after a call: the closer of a wrapper that was never opened.
    ClosesCall,
    /// The closer of a call that could not be found. It stays text.
    ClosesNothing,
    /// Directly after a call: a stop token that the server left in.
    EndsCall,
    /// Anywhere after a call: the model has begun to invent the result.
    InventsResult {
        own_line: bool,
    },
}

/// A stretch of the reply in which only its closer is markup.
#[derive(Debug)]
pub struct Block {
    pub channel: Channel,
    pub close: Pattern,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Reasoning,
    Content,
    /// Content that the model marked as its final answer.
    Answer,
    /// A message to a tool that was not offered and has no JSON arguments.
    Undeliverable,
}
