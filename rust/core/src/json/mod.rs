//! JSON and its relatives: one tolerant, resumable reader, and the values that it finds.

mod document;
mod extract;
mod reader;
mod respell;
pub(crate) mod string;
mod value;

pub use document::Document;
pub use extract::extract;
pub use reader::MAX_DEPTH;
pub(crate) use reader::{Dialect, Read, Reader, is_number};
pub(crate) use value::{Edit, Kind, Value};
