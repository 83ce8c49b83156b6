//! Reads a language model's text, whole or streamed, into text, reasoning and tool calls.
//!
//! ```
//! use tooladapter_core::{Document, Event, Options, Scanner, Toolset};
//!
//! let tools = Toolset::new(Document::parse(br#"["ping"]"#).unwrap()).unwrap();
//! let (mut scanner, mut events) = (Scanner::new(Options::default()), Vec::new());
//! scanner.feed(br#"<tool_call>{"name": "pi"#, &tools, &mut events);
//! scanner.finish(br#"ng", "arguments": {}}</tool_call>"#, false, &tools, &mut events);
//! assert!(matches!(&events[..], [Event::Call(call)] if call.name == b"ping"));
//! ```

mod block;
mod bodies;
mod check;
mod event;
mod filters;
mod formats;
mod id;
mod input;
mod json;
mod markup;
mod pattern;
mod repair;
mod replay;
mod scanner;
mod schema;
mod sse;
mod tools;

pub use check::CallChecker;
pub use event::{Call, Demand, Event, Layout, Notice, NoticeKind, Violation};
pub use filters::{JsonAnswer, ParagraphFilter, Piece, TagSplitter, Unfenced, Unfencer};
pub use formats::{Description, Learned, Syntax};
pub use id::{CallId, IdSource};
pub use json::string::{with_fewest_escapes, write as write_json_string};
pub use json::{Document, MAX_DEPTH, extract as extract_json, is_object as is_json_object};
pub use markup::{Markup, Scope, Unescaper};
pub use scanner::{Demands, Options, Scanner, StrictFormat};
pub use schema::{AnswerSchema, Validity};
pub use sse::{DeltaField, DeltaReader, EventTooLong, Framer, TextDelta, replace_delta, sse_data};
pub use tools::{BadTool, Choice, Offered, Style, Tools, Toolset, estimate_tokens, validate_name};

/// The most text that is ever held at once. Offsets into a value are 32 bits wide, and escaping
/// can make a string six times as long.
pub const MAX_HELD: usize = 512 << 20;

/// The item, if there is exactly one.
fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
