//! Checks the calls that an endpoint has read by itself, by the rules for calls read from text.

use std::cell::Cell;

use crate::bodies::{BodyReader, Verdict, judge};
use crate::event::{Demand, Event, Layout, NoticeKind, Violation};
use crate::input::Input;
use crate::json::{Dialect, Read, Reader};
use crate::pattern::View;
use crate::repair::{Repair, Repairs};
use crate::scanner::{Options, Output, Streaming};
use crate::tools::{Tools, meant_name};

/// Checks the native calls of one choice, in order.
pub struct CallChecker {
    output: Output,
    /// The next call to be checked, while its arguments are streamed.
    arriving: Option<Arriving>,
}

struct Arriving {
    text: Vec<u8>,
    body: BodyReader,
    streaming: Streaming,
}

impl CallChecker {
    pub fn new(mut options: Options) -> Self {
        options.drop_rejected = true; // A native call has no text to fall back to.
        if let Some(demands) = &mut options.demands {
            demands.strict_format = None; // A native call has no markup to judge.
        }
        Self { output: Output::new(options), arriving: None }
    }

    /// Reads the next `piece` of the arguments of the call that will be checked next, and gives the
    /// start and the deltas that are then certain.
    pub fn stream_call(&mut self, name: &[u8], piece: &[u8], tools: &dyn Tools) -> Vec<Event> {
        let Arriving { text, body, streaming } = self.arriving.get_or_insert_with(|| Arriving {
            text: Vec::new(),
            body: BodyReader::Literal(Reader::new(Dialect::Json, 0)),
            streaming: Streaming::Undecided,
        });
        if text.len() + piece.len() > self.output.options.max_buffer_bytes.min(crate::MAX_HELD) {
            *streaming = Streaming::Whole;
        } else if let BodyReader::Literal(reader) = body {
            text.extend_from_slice(piece);
            let view = View {
                input: Input { bytes: text, ended: false },
                tools,
                learned: None,
                work: &Cell::new(0),
            };
            if reader.read(view.input, false) != Ok(Read::Failed) {
                streaming.advance(body, name, &view, &mut self.output);
            }
        }
        std::mem::take(&mut self.output.events)
    }

    /// The events of one call: its notices, and then the call or a violation, unless it is dropped.
    pub fn check_call(&mut self, name: &[u8], arguments: &[u8], tools: &dyn Tools) -> Vec<Event> {
        let (blocked, mut repairs) = (&self.output.options.blocked_tools, Repairs::default());
        let offered = tools.toolset();
        let meant = offered.find(name).is_none().then(|| meant_name(name, offered, blocked));
        let meant = meant.flatten().map(<[u8]>::to_vec);
        let name = meant.as_deref().inspect(|_| repairs.add(Repair::Name)).unwrap_or(name);
        let is_blocked = blocked.iter().any(|blocked| blocked == name);
        let mut json = arguments;
        if json.trim_ascii() == b"null" {
            json = b"{}";
            repairs.add(Repair::NullArguments);
        }
        let verdict = match Reader::read_all(Dialect::Json, json) {
            Some(reader) => {
                repairs.merge(reader.repairs);
                judge(tools, name, reader.value(json), repairs)
            }
            None => Verdict::Rejected {
                name: Some(name.to_vec()),
                reason: format!(
                    "{} was given arguments that are not JSON",
                    offered.name_in_message(name)
                ),
            },
        };
        match verdict {
            Verdict::Rejected { name: Some(ref known), reason }
                if !(is_blocked || self.output.options.blocked_tools.contains(known)) =>
            {
                self.unreadable(name, arguments, reason, tools);
            }
            verdict => self.output.verdict(verdict, Layout::default(), 0..0, arguments),
        }
        self.arriving = None;
        self.output.abort_call();
        std::mem::take(&mut self.output.events)
    }

    fn unreadable(&mut self, name: &[u8], arguments: &[u8], reason: String, tools: &dyn Tools) {
        let demands = self.output.options.demands.as_deref();
        let allowed = demands.and_then(|demands| demands.choice.allowed_tools.as_ref());
        let broken = if allowed.is_some_and(|names| names.iter().all(|known| known != name)) {
            Demand::AllowedTools
        } else if tools.toolset().find(name).is_some_and(|tool| tool.is_strict()) {
            Demand::StrictSchema
        } else {
            return self.output.notice(NoticeKind::Rejected, reason, arguments);
        };
        self.output.events.push(Event::Violation(Violation { broken, message: reason }));
    }
}
