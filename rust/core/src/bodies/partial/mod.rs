//! The arguments of a call that is still being written, as far as nothing can change them.
//!
//! The text that comes out is the start of what the call's arguments will be if it is delivered.
//! It never includes their last brace. [`json`] follows a reader's values. Tagged values are first
//! written as JSON, as they are for a whole call, and then take the same way.

mod json;

use self::json::SettledJson;
use super::reader::BodyReader;
use super::tagged::{SettledArguments, SettledText};
use crate::event::Call;
use crate::input::Input;
use crate::json::{Dialect, Document, Reader};
use crate::pattern::View;
use crate::tools::Offered;

pub struct PartialArguments {
    json: SettledJson,
    /// Tagged values as JSON, in a built-in format or a learned one, and the reader of that.
    tagged: SettledText,
    learned: SettledArguments,
    reader: Option<Reader>,
}

impl PartialArguments {
    /// Nothing comes out while the arguments may turn out to equal those of `earlier`.
    pub fn new(body: &BodyReader, earlier: Option<&Call>) -> Self {
        let root =
            if let BodyReader::Envelope(envelope) = body { envelope.arguments_id() } else { 0 };
        let earlier = earlier.and_then(|call| Document::parse(&call.arguments));
        let (tagged, learned, reader) = Default::default();
        Self { json: SettledJson::new(root, earlier), tagged, learned, reader }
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
                self.tagged.advance(tagged, view, tool);
                read_on(&mut self.reader, self.tagged.json())
            }
            BodyReader::Learned(arguments) => {
                self.learned.advance(arguments, view, tool);
                read_on(&mut self.reader, self.learned.json())
            }
        };
        self.json.advance(reader, source, tool, out);
    }
}

/// Lets `reader` catch up with `json`, which is unfinished, and gives both.
fn read_on<'a>(reader: &'a mut Option<Reader>, json: &'a [u8]) -> (&'a Reader, &'a [u8]) {
    let reader = reader.get_or_insert_with(|| Reader::new(Dialect::Strict, 0));
    // The only outcome is that it waits for more.
    _ = reader.read(Input { bytes: json, ended: false }, false);
    (reader, json)
}
