//! A scanner with its tools, and its events on their way to Python.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use tooladapter_core::{Event, Options, Scanner};

use crate::errors::ToolAdapterError;
use crate::events::{Notice, Reasoning, Text, ToolCall, Violation};
use crate::text::{LARGE, bytes_of, scan, string_of};
use crate::toolset::ToolsArgument;
use crate::update::Boundary;

pub struct Reading {
    pub scanner: Scanner,
    pub tools: ToolsArgument,
    pub events: Vec<Event>,
}

impl Reading {
    pub fn new(options: Options, tools: ToolsArgument) -> Self {
        Self { scanner: Scanner::new(options), tools, events: Vec::new() }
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
        if truncated.is_none() && bytes.len() < LARGE && self.scanner.pass(bytes) {
            return Ok(true);
        }
        scan(py, bytes.len(), || match truncated {
            None => self.scanner.feed(bytes, &self.tools, &mut self.events),
            Some(truncated) => self.scanner.finish(bytes, truncated, &self.tools, &mut self.events),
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
        list_of(py, self.events.drain(..), internal)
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
    let (list, mut ids) = (PyList::empty(py), None);
    for event in events {
        list.append(match event {
            Event::Text(text) => {
                Text { text: string_of(py, &text)?.unbind() }.into_bound_py_any(py)
            }
            Event::Reasoning(text) => {
                Reasoning { text: string_of(py, &text)?.unbind() }.into_bound_py_any(py)
            }
            Event::Call(call) => ToolCall::of(py, &call, &mut ids)?.into_bound_py_any(py),
            Event::Notice(notice) => Notice::of(py, &notice)?.into_bound_py_any(py),
            Event::Violation(violation) => Violation::of(py, &violation).into_bound_py_any(py),
            Event::SectionEnd if internal => Boundary::SectionEnd.into_bound_py_any(py),
            Event::TurnEnd if internal => Boundary::TurnEnd.into_bound_py_any(py),
            _ => continue,
        }?)?;
    }
    Ok(list)
}

/// The events of a piece that came straight out as text.
#[inline]
fn as_text<'py>(piece: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyList>> {
    PyList::new(piece.py(), [Text { text: piece.clone().unbind() }])
}
