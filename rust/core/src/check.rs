//! Checks the calls that an endpoint has read by itself, by the rules for calls read from text.

use crate::bodies::{Verdict, judge};
use crate::event::{Demand, Event, Layout, NoticeKind, Violation, quoted};
use crate::json::{Dialect, Reader};
use crate::scanner::{Options, Output};
use crate::tools::Toolset;

/// Checks the native calls of one choice, in order.
pub struct CallChecker(Output);

impl CallChecker {
    /// With `rejects_unreadable`, a call that cannot be read is dropped rather than passed on.
    pub fn new(mut options: Options, rejects_unreadable: bool) -> Self {
        options.drop_rejected |= rejects_unreadable;
        if let Some(demands) = &mut options.demands {
            demands.strict_format = None; // A native call has no markup to judge.
        }
        Self(Output::new(options))
    }

    /// The events of one call: its notices, and then the call or a violation, unless it is dropped.
    ///
    /// A call that names no offered tool, or whose arguments cannot be read, has no text to fall
    /// back to. Unless it breaks a demand, it goes on as it came, for the caller to refuse.
    pub fn check_call(&mut self, name: &[u8], arguments: &[u8], tools: &Toolset) -> Vec<Event> {
        let is_blocked = self.0.options.blocked_tools.iter().any(|blocked| blocked == name);
        let verdict = match Reader::read_all(Dialect::Json, arguments) {
            Some(reader) => judge(tools, name, reader.value(arguments), reader.repairs),
            None => Verdict::Rejected {
                name: Some(name.to_vec()),
                reason: format!("{} was given arguments that are not JSON", quoted(name)),
            },
        };
        match verdict {
            Verdict::Rejected { name: Some(ref known), reason }
                if !(is_blocked || self.0.options.blocked_tools.contains(known)) =>
            {
                self.unreadable(name, arguments, reason, tools);
            }
            verdict => self.0.verdict(verdict, Layout::default(), arguments),
        }
        std::mem::take(&mut self.0.events)
    }

    fn unreadable(&mut self, name: &[u8], arguments: &[u8], reason: String, tools: &Toolset) {
        let demands = self.0.options.demands.as_deref();
        let allowed = demands.and_then(|demands| demands.choice.allowed_tools.as_ref());
        let broken = if allowed.is_some_and(|names| names.iter().all(|known| known != name)) {
            Demand::AllowedTools
        } else if tools.find(name).is_some_and(|tool| tool.is_strict()) {
            Demand::StrictSchema
        } else if self.0.options.drop_rejected {
            return self.0.notice(NoticeKind::Rejected, reason, arguments);
        } else {
            self.0.notice(NoticeKind::InvalidArguments, reason, arguments);
            let (name, arguments) = (name.to_vec(), arguments.to_vec());
            let call = crate::Call { name, arguments, layout: Layout::default() };
            return self.0.events.push(Event::Call(call.into()));
        };
        self.0.events.push(Event::Violation(Violation { broken, message: reason }));
    }
}
