//! The scanner: one pass over a reply, in pieces of any size.
//!
//! It skips text up to the next byte that can open something ([`text`]), reads one piece of markup
//! at a time ([`candidate`]), and reports what it has decided ([`output`]). The caller's chunk is
//! scanned in place, and only the undecided tail is kept.
//!
//! While it skips text, it follows what would make a call there a quotation: Markdown and data
//! ([`prose`]), reasoning ([`blocks`]), and the tags of a call that was not read ([`enclosure`]).
//! Events that the rest of the reply may undo wait in [`waiting`] and [`repeats`].
//!
//! [`state`] holds the scanner's fields. Its methods are in [`driver`], which has the public ones,
//! and in [`text`], [`blocks`], [`calls`] and [`waiting`]. No other file knows the scanner.

mod blocks;
mod brackets;
mod calls;
mod candidate;
mod characters;
mod constraints;
mod driver;
mod enclosure;
mod findings;
mod mention;
mod options;
mod output;
mod prose;
mod quotes;
mod recent;
mod repeats;
mod skipper;
mod speakers;
mod start;
mod state;
mod streaming;
mod strings;
mod survey;
mod text;
mod trigger;
mod trim;
mod unknown_format;
mod waiting;

pub use options::{Demands, Options, StrictFormat};
pub(crate) use output::Output;
pub use state::Scanner;
pub(crate) use streaming::Streaming;
