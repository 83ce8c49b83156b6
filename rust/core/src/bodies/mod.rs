//! The readers of a call's body, and the judgement of what they read.

mod context;
mod envelope;
mod fault;
mod partial;
mod reader;
mod tagged;
mod unwrap;
mod verdict;

pub use context::{BodyContext, Outcome};
pub use fault::Fault;
pub use partial::PartialArguments;
pub use reader::BodyReader;
pub use verdict::{Accepted, Verdict, judge};
