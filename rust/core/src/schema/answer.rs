//! What a caller has said of an answer in JSON, which may look like a call.

use super::Schema;
use crate::json::Document;

#[derive(Debug)]
pub struct AnswerSchema(Schema);

impl AnswerSchema {
    /// Text that is no schema stands for one that declares nothing.
    pub fn new(json: &[u8]) -> Self {
        Self(Schema::compile(Document::parse(json).as_ref().map(Document::root), false))
    }

    /// Whether any object in the answer is to have `key`. Depth plays no part, since a model may
    /// leave out the objects round the one that looks like a call.
    pub(crate) fn declares(&self, key: &[u8]) -> bool {
        self.0.names_key(key)
    }
}
