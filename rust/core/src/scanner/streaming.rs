//! Reports a call while it is being written, for [`Options::stream_arguments`](super::Options).
//!
//! This only looks at what the candidate has read, and decides nothing. The call is judged at its
//! end like any other, and [`StartedCall`] checks that it is the call that was announced.

use super::output::{Output, StartedCall};
use crate::bodies::{BodyReader, PartialArguments};
use crate::event::Event;
use crate::markup::Unescaper;
use crate::pattern::View;

/// What is known of the body that the candidate is reading.
#[derive(Default)]
pub enum Streaming {
    #[default]
    Undecided,
    /// It is reported only when it is whole.
    Whole,
    Live(Box<LiveCall>),
}

pub struct LiveCall {
    name: Vec<u8>,
    arguments: PartialArguments,
    /// Text that has not been reported yet, since the call may be a repeat.
    unsent: Vec<u8>,
    unescaper: Unescaper,
}

impl Streaming {
    /// Reports the news of `body`, which is no quotation or draft. `name` is its opener's.
    pub fn advance(
        &mut self,
        body: &BodyReader,
        name: &[u8],
        view: &View<'_>,
        output: &mut Output,
    ) {
        if let Self::Undecided = self
            && let Some(name) = body.certain_name(view, name)
        {
            *self = Self::decide(body, &name, view, output);
        }
        let Self::Live(call) = self else { return };
        let Some(tool) = view.toolset().find(&call.name) else { return };
        call.arguments.advance(body, view, tool, &mut call.unsent);
        if call.arguments.may_repeat_earlier_call() {
            return;
        }
        let started = output.started_call.get_or_insert_with(|| {
            output.events.push(Event::CallStart(call.name.clone()));
            StartedCall { name: call.name.clone(), sent: Vec::new() }
        });
        let mut delta = std::mem::take(&mut call.unsent);
        if let Some(markup) = view.tools.markup()
            && !call.unescaper.pass(&delta)
        {
            delta = call.unescaper.feed(markup, &delta, false);
        }
        if !delta.is_empty() {
            started.sent.extend_from_slice(&delta);
            output.events.push(Event::CallDelta(delta));
        }
    }

    fn decide(body: &BodyReader, name: &[u8], view: &View<'_>, output: &Output) -> Self {
        // Nothing in a custom tool's free text would show a client that it is unfinished.
        let tool = view.toolset().find(name).filter(|tool| !tool.is_strict() && !tool.is_custom());
        let Some(tool) = tool.filter(|tool| output.may_deliver(tool.name)) else {
            return Self::Whole;
        };
        let earlier = output.last_call().filter(|last| last.name == tool.name);
        let arguments = PartialArguments::new(body, earlier);
        let (unsent, unescaper) = Default::default();
        Self::Live(Box::new(LiveCall { name: tool.name.to_vec(), arguments, unsent, unescaper }))
    }
}
