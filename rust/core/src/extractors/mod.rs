//! Two small scanners for text that holds no calls. Like the main one, they release text as soon
//! as it is decided, and give the same answer however it is split.

mod fence;
mod tag;

pub use fence::{Unfenced, Unfencer};
pub use tag::{Piece, TagSplitter};
