//! Watches a reply for the first thing in it that breaks the caller's [`Demands`].

use super::options::Demands;
use crate::bodies::Accepted;
use crate::event::{Demand, Layout, NoticeKind, Violation, quoted};

/// What the reply has held so far, for the strict format.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum Stage {
    #[default]
    Start,
    Text,
    Calls,
    AfterCalls,
    Answer,
    AfterAnswer,
}

#[derive(Debug, Clone, Copy)]
pub enum Seen {
    Reasoning,
    /// Other than whitespace.
    Text,
    Call(Layout),
    SectionEnd,
    AnswerStart,
    AnswerEnd,
    Notice(NoticeKind),
    /// The reply ended normally.
    End,
}

#[derive(Debug, Default)]
pub struct ConstraintChecker {
    stage: Stage,
    called: bool,
    format_broken: bool,
}

fn violation(broken: Demand, message: String) -> Option<Violation> {
    Some(Violation { broken, message })
}

/// How `call` breaks its tool's schema, if it does and the tool is strict.
#[inline]
pub fn strict_schema_problem(call: &Accepted) -> Option<String> {
    (call.is_strict && !call.arguments.problems.is_empty()).then(|| {
        let (name, problems) = (quoted(&call.name), call.arguments.problems.join("; "));
        format!("the call to the strict tool {name} breaks its schema: {problems}")
    })
}

impl ConstraintChecker {
    /// A call that this objects to is not delivered.
    pub fn call(&mut self, demands: &Demands, call: &Accepted) -> Option<Violation> {
        let name = || quoted(&call.name);
        if !demands.allows(&call.name) {
            let message = format!("tool_choice does not allow the call to {}", name());
            return violation(Demand::AllowedTools, message);
        }
        if demands.strict_schemas
            && let Some(message) = strict_schema_problem(call)
        {
            return violation(Demand::StrictSchema, message);
        }
        self.called = true;
        None
    }

    pub fn end(&self, demands: &Demands) -> Option<Violation> {
        (demands.choice.call_required && !self.called).then_some(())?;
        violation(
            Demand::RequiredCall,
            "tool_choice requires a call, and the reply has none".into(),
        )
    }

    pub fn see(&mut self, demands: &Demands, seen: Seen) -> Option<Violation> {
        let format = demands.strict_format.as_ref().filter(|_| !self.format_broken)?;
        let next = match (self.stage, seen) {
            (_, Seen::Notice(NoticeKind::Repaired)) => Err("its markup needed a repair"),
            (_, Seen::Notice(NoticeKind::Rejected)) => Err("it holds a call that was rejected"),
            (_, Seen::Notice(NoticeKind::Discarded)) => Err("it holds stray text"),
            (Stage::Start, Seen::End) if format.wraps_answer => {
                Err("it has neither calls nor a final answer in its tags")
            }
            (Stage::Start, Seen::Reasoning) | (Stage::Answer, Seen::Text) => Ok(self.stage),
            (_, Seen::Reasoning) => Err("its thinking does not come first"),
            (Stage::Start | Stage::Text, Seen::Text) if !format.wraps_answer => Ok(Stage::Text),
            (_, Seen::Text) | (Stage::Text, Seen::Call(_)) => Err("it holds stray text"),
            (_, Seen::Call(layout)) if format.layout.is_some_and(|taught| taught != layout) => {
                Err("a call is not in the format that was taught")
            }
            (Stage::Start | Stage::Calls, Seen::Call(_)) => Ok(Stage::Calls),
            (Stage::Start, Seen::AnswerStart) => Ok(Stage::Answer),
            (_, Seen::Call(_) | Seen::AnswerStart) => {
                Err("it has more than one block of calls or answer")
            }
            (Stage::Calls, Seen::SectionEnd) => Ok(Stage::AfterCalls),
            (_, Seen::AnswerEnd) => Ok(Stage::AfterAnswer),
            (stage, Seen::SectionEnd | Seen::Notice(_) | Seen::End) => Ok(stage),
        };
        self.format_broken = next.is_err();
        let problem = next.map(|stage| self.stage = stage).err()?;
        violation(Demand::StrictFormat, format!("the reply breaks the strict format: {problem}"))
    }
}
