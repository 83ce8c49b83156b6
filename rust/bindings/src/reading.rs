//! A scanner with its tools, and its events on their way to Python.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use tooladapter_core::{Call, Event, Options, Scanner, Tools, Unescaper};

use crate::errors::ToolAdapterError;
use crate::events::{
    Notice, Reasoning, Text, ToolCall, ToolCallAbort, ToolCallDelta, ToolCallStart, Violation,
    next_id,
};
use crate::text::{LARGE, bytes_of, scan, string_of};
use crate::toolset::ToolsArgument;
use crate::update::Boundary;

pub struct Reading {
    pub scanner: Scanner,
    pub tools: ToolsArgument,
    pub events: Vec<Event>,
    pub calls: LiveCalls,
    unescaper: Unescaper,
}

impl Reading {
    pub fn new(options: Options, tools: ToolsArgument) -> Self {
        Self {
            scanner: Scanner::new(options),
            tools,
            // Most deltas make one event at most, and an idle parser keeps this room.
            events: Vec::with_capacity(1),
            calls: LiveCalls::default(),
            unescaper: Unescaper::default(),
        }
    }

    /// Reads `bytes`, as the last if `truncated` is given. Says whether they came straight out as text.
    #[inline]
    pub fn read(
        &mut self,
        py: Python<'_>,
        bytes: &[u8],
        truncated: Option<bool>,
    ) -> PyResult<bool> {
        if self.scanner.is_finished() {
            return Err(ToolAdapterError::new_err("the reply has already been finished"));
        }
        let markup = self.tools.markup();
        let is_text = truncated.is_none() && bytes.len() < LARGE && self.scanner.pass(bytes);
        if is_text && (markup.is_none() || self.unescaper.pass(bytes)) {
            return Ok(true);
        }
        let events = &mut self.events;
        scan(py, bytes.len(), || {
            match truncated {
                None if is_text => events.push(Event::Text(bytes.to_vec())),
                None => self.scanner.feed(bytes, &self.tools, events),
                Some(truncated) => self.scanner.finish(bytes, truncated, &self.tools, events),
            }
            if let Some(markup) = markup {
                self.unescaper.feed_events(markup, events, truncated.is_some());
            }
        });
        self.tools.check(py)?;
        let unchanged = matches!(&self.events[..], [Event::Text(text)] if **text == *bytes);
        if unchanged {
            self.events.clear();
        }
        Ok(unchanged)
    }

    /// The events of the last `read`. `internal` adds those that only the adapter acts on.
    #[inline]
    pub fn take<'py>(&mut self, py: Python<'py>, internal: bool) -> PyResult<Bound<'py, PyList>> {
        // Growing a list costs more than making one of the right size.
        if let [Event::Text(text)] = &self.events[..] {
            let text = string_of(py, text)?;
            self.events.clear();
            return as_text(&text);
        }
        self.calls.list_of(py, self.events.drain(..), internal)
    }

    #[inline]
    pub fn events<'py>(
        &mut self,
        piece: &Bound<'py, PyString>,
        truncated: Option<bool>,
        internal: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        if self.read(piece.py(), &bytes_of(piece)?, truncated)? {
            return as_text(piece);
        }
        self.take(piece.py(), internal)
    }
}

/// `events` as Python objects. `internal` adds those that only the adapter acts on.
#[inline]
pub fn list_of(
    py: Python<'_>,
    events: impl IntoIterator<Item = Event>,
    internal: bool,
) -> PyResult<Bound<'_, PyList>> {
    LiveCalls::default().list_of(py, events, internal)
}

/// Gives one id to all the events of a call whose arguments are streamed.
#[derive(Default)]
pub struct LiveCalls {
    /// Every call gets a start, and deltas that add up to its arguments, even if it comes whole.
    pub spells_out_all: bool,
    /// The id of the call that has begun, and how many bytes of its arguments have been given.
    started: Option<(Py<PyString>, usize)>,
}

impl LiveCalls {
    #[inline]
    pub fn list_of<'py>(
        &mut self,
        py: Python<'py>,
        events: impl IntoIterator<Item = Event>,
        internal: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        let (list, mut ids) = (PyList::empty(py), None);
        let string = |bytes: &[u8]| string_of(py, bytes).map(Bound::unbind);
        // The adapter reads only part of a reply as text, so it has nothing for a span to index.
        let finished = |call: &Call, id| {
            ToolCall::of(py, call, id)
                .map(|it| ToolCall { span: it.span.filter(|_| !internal), ..it })
        };
        for event in events {
            match event {
                Event::Text(text) => list.append(Text { text: string(&text)? }),
                Event::Reasoning(text) => list.append(Reasoning { text: string(&text)? }),
                Event::CallStart(name) => self.start(&list, &name, next_id(py, &mut ids)?),
                Event::CallDelta(piece) => self.delta(&list, &piece),
                Event::CallAbort => list.append(ToolCallAbort { id: self.end() }),
                Event::Call(call) if self.started.is_none() && !self.spells_out_all => {
                    list.append(finished(&call, next_id(py, &mut ids)?)?)
                }
                Event::Call(call) => {
                    if self.started.is_none() {
                        self.start(&list, &call.name, next_id(py, &mut ids)?)?;
                    }
                    if let Some((_, given)) = self.started.as_ref().filter(|_| self.spells_out_all)
                    {
                        self.delta(&list, &call.arguments[*given..])?;
                    }
                    list.append(finished(&call, self.end())?)
                }
                Event::Notice(notice) => list.append(Notice::of(py, &notice)?),
                Event::Violation(violation) => list.append(Violation::of(py, &violation)),
                Event::SectionEnd if internal => list.append(Boundary::SectionEnd),
                Event::TurnEnd if internal => list.append(Boundary::TurnEnd),
                _ => continue,
            }?;
        }
        Ok(list)
    }

    fn start(&mut self, list: &Bound<'_, PyList>, name: &[u8], id: Py<PyString>) -> PyResult<()> {
        self.started = Some((id.clone_ref(list.py()), 0));
        list.append(ToolCallStart { id, name: string_of(list.py(), name)?.unbind() })
    }

    fn delta(&mut self, list: &Bound<'_, PyList>, piece: &[u8]) -> PyResult<()> {
        let (id, given) = self.started.as_mut().expect("a call has begun");
        *given += piece.len();
        let arguments = string_of(list.py(), piece)?.unbind();
        list.append(ToolCallDelta { id: id.clone_ref(list.py()), arguments })
    }

    fn end(&mut self) -> Py<PyString> {
        self.started.take().expect("a call has begun").0
    }
}

/// The events of a piece that came straight out as text.
#[inline]
fn as_text<'py>(piece: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyList>> {
    PyList::new(piece.py(), [Text { text: piece.clone().unbind() }])
}
