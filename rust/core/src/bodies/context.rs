//! What every reader of a body is given, and what it gives back.

use super::verdict::{Verdict, judge};
use crate::input::Wait;
use crate::json::{Dialect, Reader};
use crate::pattern::{Captures, Pattern, View};
use crate::repair::Repairs;
use crate::schema::AnswerSchema;

/// What stands round a body.
pub struct BodyContext<'s> {
    pub captures: &'s Captures,
    /// The closers that may end it: its format's own, then the enclosing wrapper's.
    pub closers: [Pattern; 2],
    /// Some format round it is [marked](crate::formats::Format::is_marked).
    pub marked: bool,
    /// Some format round it [suggests](crate::formats::Evidence::Suggestion) a call.
    pub is_suggested: bool,
    /// Nothing round it suggests a call, and JSON here may be the answer that was asked for.
    pub answer: Option<&'s AnswerSchema>,
}

impl BodyContext<'_> {
    pub(super) fn has_closer(&self, view: &View<'_>, pos: usize) -> Wait<bool> {
        for closer in self.closers {
            if view.find_with(closer, pos, self.captures)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn name<'a>(&self, view: &View<'a>) -> &'a [u8] {
        view.text(self.captures.name.clone())
    }

    /// Judges arguments that were put together as JSON text rather than read as it.
    pub(super) fn judge_written(&self, view: &View<'_>, json: &[u8], repairs: Repairs) -> Verdict {
        let Some(reader) = Reader::read_all(Dialect::Strict, json) else {
            return Verdict::Rejected {
                name: None,
                reason: "a call has values that are nested too deeply".into(),
            };
        };
        match judge(view.tools, self.name(view), reader.value(json), repairs) {
            // An empty element that merely shares its name with a tool that needs arguments.
            Verdict::Call(call) if !self.marked && json == b"{}" && !call.fits() => Verdict::Data,
            verdict => verdict,
        }
    }
}

pub enum Outcome {
    /// The body ends at the reader's position.
    Read(Verdict),
    /// The text at the reader's position cannot come next.
    Broken,
}
