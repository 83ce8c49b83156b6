//! The readers of a call's body, and the judgement of what they read.

mod envelope;
mod fault;
mod partial;
mod reader;
mod setting;
mod tagged;
mod unwrap;
mod verdict;

pub use fault::Fault;
pub use partial::PartialArguments;
pub use reader::BodyReader;
pub use setting::{Outcome, Setting};
pub use verdict::{Accepted, Verdict, judge};
