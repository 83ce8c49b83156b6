//! Small filters for text that holds no calls. Like the scanner, each releases text as soon as it
//! is decided, and gives the same answer however the text is split.

mod answer;
mod fence;
mod paragraphs;
mod tag;

pub use answer::JsonAnswer;
pub use fence::{Unfenced, Unfencer};
pub use paragraphs::ParagraphFilter;
pub use tag::{Piece, TagSplitter};

use crate::event::{Event, Notice, NoticeKind};

/// Appends `text` to `events`, joined to any text that they end with.
fn release(text: &[u8], events: &mut Vec<Event>) {
    match events.last_mut() {
        Some(Event::Text(last)) => last.extend_from_slice(text),
        _ if text.is_empty() => {}
        _ => events.push(Event::Text(text.to_vec())),
    }
}

fn notice(kind: NoticeKind, message: &str, raw: Vec<u8>) -> Event {
    Event::Notice(Notice { kind, message: message.to_owned(), raw })
}
