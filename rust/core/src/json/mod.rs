//! JSON and its relatives: one tolerant, resumable reader, and the values that it finds.

mod backslash;
mod document;
mod extract;
mod layout;
mod number;
mod reader;
mod respell;
pub(crate) mod string;
mod value;

pub use document::{Document, is_object};
pub use extract::extract;
pub(crate) use number::{is_number, is_spelt_as_integer};
pub use reader::MAX_DEPTH;
pub(crate) use reader::{Dialect, Quote, Read, Reader, StringProgress};
pub(crate) use value::{Edit, Kind, Value};
