//! Says what was wrong where a reader failed, in words that a model can act on.

use super::state::{Dialect, Expect, MAX_DEPTH, Reader, Token};
use crate::input::is_space;

impl Reader {
    /// What the problem is and at which offset of `source`. The words are made to be followed by
    /// [`Reader::failed_key`], as in "an unescaped quote in `content`".
    pub fn diagnosis(&self, source: &[u8]) -> (&'static str, usize) {
        let (string_start, string_end) = self.last_string;
        if let Some(problem) = self.string_problem {
            return (problem, string_start);
        }
        let follows_string = self.last_sure_pos(source) < self.pos;
        let next = source.get(self.pos).copied();
        let is_in_call = self.dialect == Dialect::Python && self.depth == 1;
        match (self.token, self.expect, next) {
            (Some(Token::Quoted(open)), ..) => ("a string that is never closed", open.start),
            (_, Expect::Nothing, _) => {
                ("arguments that are not an object", self.last_sure_pos(source))
            }
            (_, _, None) => ("a missing closing bracket", self.pos),
            _ if self.depth == MAX_DEPTH => ("values that are nested too deeply", self.pos),
            (_, Expect::Comma, Some(b'"' | b'\'')) if is_space(source[self.pos - 1]) => {
                ("a missing comma after the value", self.pos)
            }
            (_, _, Some(b'/' | b'#'))
                if source[..self.pos].last().is_some_and(|&b| is_space(b)) =>
            {
                ("a comment or an unquoted value", self.pos)
            }
            (_, Expect::Comma, Some(next)) if follows_string && !b"<`}])".contains(&next) => {
                ("an unescaped quote", string_end - 1)
            }
            (_, Expect::Comma, _) => ("a missing comma or closing bracket", self.pos),
            (_, Expect::Value, Some(b'`')) => ("backticks in place of quotes", self.pos),
            (_, Expect::Value, _) => ("a value that is neither quoted nor a literal", self.pos),
            _ if is_in_call => ("an argument with no keyword", self.last_sure_pos(source)),
            (_, Expect::Colon, _) => ("a missing colon or an unescaped quote", self.pos),
            _ => ("a missing key", self.pos),
        }
    }

    /// The key in or after whose value reading failed.
    pub fn failed_key<'a>(&'a self, source: &'a [u8]) -> Option<&'a [u8]> {
        let is_keyless =
            self.dialect == Dialect::Python && matches!(self.expect, Expect::Key | Expect::Colon);
        self.last_key.filter(|_| !is_keyless).map(|id| self.value(source).with_id(id).key())
    }
}
