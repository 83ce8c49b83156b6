//! The tolerant literal reader: finds a value's end, checks it and repairs it in one pass.
//!
//! It keeps an explicit stack and resumes at any byte, so time is linear however the text arrives,
//! and it alone decides where a value ends: a closing tag inside a string is data.

mod diagnosis;
mod open_string;
mod quoted;
mod state;
mod structure;
mod unquoted;

pub use open_string::StringProgress;
pub use state::{Dialect, MAX_DEPTH, Quote, Reader};
pub use structure::Read;
