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

    /// Whether the answer, or an item of it, is an object that is to have `key`.
    pub(crate) fn declares(&self, key: &[u8]) -> bool {
        let root = self.0.cursor();
        root.declares(key) || root.item(0).declares(key)
    }
}
