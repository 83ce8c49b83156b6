//! The arguments of a call that is still being written, as far as nothing can change them.
//!
//! The text that comes out is the start of what the call's arguments will be if it is delivered.
//! It never includes their last brace. [`json`] follows a reader's values. Tagged values are first
//! written as JSON, as they are for a whole call, and then take the same way.

mod json;

use self::json::SettledJson;
use super::reader::BodyReader;
use super::tagged::SettledText;
use crate::event::Call;
use crate::input::Input;
use crate::json::{Dialect, Document, Reader};
use crate::pattern::View;
use crate::tools::Offered;

pub struct PartialArguments {
    json: SettledJson,
    /// Tagged values as JSON, and the reader of that.
    tagged: Option<(SettledText, Reader)>,
}

impl PartialArguments {
    /// Nothing comes out while the arguments may turn out to equal those of `earlier`.
    pub fn new(body: &BodyReader, earlier: Option<&Call>) -> Self {
        let root =
            if let BodyReader::Envelope(envelope) = body { envelope.arguments_id() } else { 0 };
        let earlier = earlier.and_then(|call| Document::parse(&call.arguments));
        Self { json: SettledJson::new(root, earlier), tagged: None }
    }

    pub fn may_repeat_earlier_call(&self) -> bool {
        self.json.may_repeat_earlier_call()
    }

    /// Appends what `body` has settled since the last time.
    pub fn advance(
        &mut self,
        body: &BodyReader,
        view: &View<'_>,
        tool: Offered<'_>,
        out: &mut Vec<u8>,
    ) {
        let (reader, source) = match body {
            BodyReader::Envelope(envelope) => (&envelope.reader, view.input.bytes),
            BodyReader::Literal(reader) => (reader, view.input.bytes),
            BodyReader::Empty(_) => return,
            BodyReader::Tagged(tagged) => {
                let new = || (SettledText::default(), Reader::new(Dialect::Strict, 0));
                let (text, reader) = self.tagged.get_or_insert_with(new);
                text.advance(tagged, view, tool);
                // The text is unfinished, so the only outcome is that the reader waits for more.
                _ = reader.read(Input { bytes: text.json(), ended: false }, false);
                (&*reader, text.json())
            }
        };
        self.json.advance(reader, source, tool, out);
    }
}
