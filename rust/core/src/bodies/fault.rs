//! What is wrong with a call that cannot be read, and where.

use crate::event::plain_name;
use crate::input::is_continuation;
use crate::json::Reader;

#[derive(Debug, Clone)]
pub struct Fault {
    /// A noun phrase, such as "an unescaped quote".
    problem: &'static str,
    /// The parameter that was being read.
    key: Option<String>,
    /// The offset in the text that the call was read from.
    at: usize,
}

impl Fault {
    pub fn new(problem: &'static str, at: usize) -> Self {
        Self { problem, key: None, at }
    }

    /// The fault at which `reader` failed in `source`.
    pub fn of_literal(reader: &Reader, source: &[u8]) -> Self {
        let (problem, at) = reader.diagnosis(source);
        Self::new(problem, at).in_key(reader.failed_key(source).unwrap_or_default())
    }

    /// Names the parameter.
    pub fn in_key(self, key: &[u8]) -> Self {
        Self { key: plain_name(key), ..self }
    }

    /// The message for a call that begins at `start` in `text`. Characters count from 1.
    pub fn message(&self, text: &[u8], start: usize) -> String {
        let before = text.get(start..self.at.min(text.len())).unwrap_or_default();
        let character = 1 + before.iter().filter(|&&byte| !is_continuation(byte)).count();
        let place = self.key.as_ref().map(|key| format!(" in `{key}`")).unwrap_or_default();
        format!("a call has {}{place}, at character {character} of the call", self.problem)
    }
}
