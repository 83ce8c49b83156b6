//! Arguments that each stand in a pattern which was [learned](crate::formats::Learned).
//!
//! Nothing is known of how models damage such markup, so nothing is repaired: a call is read as its
//! format says, or is rejected. [`reader`] goes from one argument to the next, [`value`] finds where
//! raw text ends, and [`settled`] follows them for a call whose arguments are streamed.

mod reader;
mod settled;
mod value;

pub use reader::LearnedArguments;
pub use settled::SettledArguments;
