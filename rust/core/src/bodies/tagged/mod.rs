//! Arguments written between tags, where nothing is quoted or escaped.
//!
//! [`reader`] goes from one parameter to the next. [`value`] finds where a value ends, [`raw`] and
//! [`padding`] take the last of the markup off its text, and [`writer`] gives it a type. [`settled`]
//! follows them all for a call whose arguments are streamed. [`learned`] reads patterns of any other kind.

mod call;
mod doubts;
mod learned;
mod padding;
mod raw;
mod reader;
mod settled;
mod value;
mod writer;

pub use learned::{LearnedArguments, SettledArguments};
pub use reader::Tagged;
pub use settled::SettledText;
