//! The scanner for Python: `StreamParser` for users, and `ReplyScanner` for the adapter.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use pyo3::{IntoPyObjectExt, intern};
use tooladapter_core::{Demands, Event, Options, Scanner, StrictFormat};

use crate::errors::{ToolAdapterError, invalid};
use crate::events::{Notice, Reasoning, Text, ToolCall, Violation};
use crate::options::{DEFAULT_BUFFER, Given, Names, reading_options};
use crate::text::{LARGE, bytes_of, expect_string, scan, string_of};
use crate::toolset::{CallRule, ToolsArgument};

struct Reading {
    scanner: Scanner,
    tools: ToolsArgument,
    events: Vec<Event>,
}

impl Reading {
    fn new(options: Options, tools: ToolsArgument) -> Self {
        Self { scanner: Scanner::new(options), tools, events: Vec::new() }
    }

    /// Reads `piece`, as the last if `truncated` is given. Says whether it came straight out as text.
    #[inline]
    fn read(&mut self, piece: &Bound<'_, PyString>, truncated: Option<bool>) -> PyResult<bool> {
        if self.scanner.is_finished() {
            return Err(ToolAdapterError::new_err("the reply has already been finished"));
        }
        let bytes = bytes_of(piece)?;
        if truncated.is_none() && bytes.len() < LARGE && self.scanner.pass(&bytes) {
            return Ok(true);
        }
        scan(piece.py(), bytes.len(), || match truncated {
            None => self.scanner.feed(&bytes, &self.tools, &mut self.events),
            Some(truncated) => {
                self.scanner.finish(&bytes, truncated, &self.tools, &mut self.events)
            }
        });
        self.tools.check(piece.py())?;
        let unchanged = matches!(&self.events[..], [Event::Text(text)] if **text == *bytes);
        if unchanged {
            self.events.clear();
        }
        Ok(unchanged)
    }

    /// The events of the last `read`. `internal` adds those that only the adapter acts on.
    #[inline]
    fn take<'py>(&mut self, py: Python<'py>, internal: bool) -> PyResult<Bound<'py, PyList>> {
        let (list, mut ids) = (PyList::empty(py), None);
        for event in self.events.drain(..) {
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
                Event::SectionEnd if internal => intern!(py, "section_end").into_bound_py_any(py),
                Event::TurnEnd if internal => intern!(py, "turn_end").into_bound_py_any(py),
                _ => continue,
            }?)?;
        }
        Ok(list)
    }

    #[inline]
    fn events<'py>(
        &mut self,
        piece: &Bound<'py, PyString>,
        truncated: Option<bool>,
        internal: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        if self.read(piece, truncated)? {
            return PyList::new(piece.py(), [Text { text: piece.clone().unbind() }]);
        }
        self.take(piece.py(), internal)
    }
}

/// Reads one reply as it arrives. However it is split, the events add up to what `parse` gives.
///
/// `feed` and `finish` return lists of `Text`, `Reasoning`, `ToolCall` and `Notice`. Text is released
/// as soon as it cannot be part of a call, and a call is only ever given whole.
#[pyclass(module = "tooladapter")]
pub struct StreamParser(Reading);

#[pymethods]
impl StreamParser {
    #[new]
    #[pyo3(
        signature = (
            tools = None, *, starts_in_reasoning = Given::Default(Some(false)),
            blocked_tools = Given::Default(Names::default()), drop_rejected = Given::Default(false),
            dedupe_calls = Given::Default(true), max_buffer_bytes = Given::Default(DEFAULT_BUFFER),
        ),
        text_signature = "(tools=None, *, starts_in_reasoning=False, blocked_tools=(), \
            drop_rejected=False, dedupe_calls=True, max_buffer_bytes=10485760)"
    )]
    fn new<'py>(
        tools: Option<&Bound<'py, PyAny>>,
        starts_in_reasoning: Given<'py, Option<bool>>,
        blocked_tools: Given<'py, Names>,
        drop_rejected: Given<'py, bool>,
        dedupe_calls: Given<'py, bool>,
        max_buffer_bytes: Given<'py, usize>,
    ) -> PyResult<Self> {
        let options = reading_options(
            starts_in_reasoning,
            blocked_tools,
            drop_rejected,
            dedupe_calls,
            max_buffer_bytes,
        )?;
        Ok(Self(Reading::new(options, ToolsArgument::of(tools)?)))
    }

    /// Read the next piece of the reply.
    fn feed<'py>(&mut self, delta: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        self.0.events(expect_string(delta, "delta")?, None, false)
    }

    /// End the reply. `truncated` says that it was cut off. A second call returns nothing.
    #[pyo3(signature = (truncated = Given::Default(false)), text_signature = "($self, truncated=False)")]
    fn finish<'py>(
        &mut self,
        py: Python<'py>,
        truncated: Given<'py, bool>,
    ) -> PyResult<Bound<'py, PyList>> {
        if self.0.scanner.is_finished() {
            return Ok(PyList::empty(py));
        }
        self.0.events(intern!(py, ""), Some(truncated.flag("truncated")?), false)
    }
}

/// The adapter's scanner, which also reports the ends of sections and the reply's violations.
#[pyclass(module = "tooladapter._core")]
pub struct ReplyScanner {
    reading: Reading,
    transcript: Vec<u8>,
}

/// How much of a stream's own text is kept, for an error to carry or a re-ask to quote.
const MAX_TRANSCRIPT: usize = 1 << 20;

#[pymethods]
impl ReplyScanner {
    /// `strict_example` is a call as the protocol writes it, and turns the strict format on.
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are the adapter's options")]
    fn new<'py>(
        tools: Option<&Bound<'py, PyAny>>,
        rule: Option<&Bound<'py, CallRule>>,
        starts_in_reasoning: Given<'py, Option<bool>>,
        blocked_tools: Given<'py, Names>,
        drop_rejected: Given<'py, bool>,
        dedupe_calls: Given<'py, bool>,
        max_buffer_bytes: Given<'py, usize>,
        strict_example: Option<&str>,
        wraps_answer: bool,
    ) -> PyResult<Self> {
        let mut options = reading_options(
            starts_in_reasoning,
            blocked_tools,
            drop_rejected,
            dedupe_calls,
            max_buffer_bytes,
        )?;
        let strict_format = strict_example.map(|example| {
            StrictFormat::like(example.as_bytes(), wraps_answer)
                .ok_or_else(|| invalid("protocol", "writes calls that cannot be read back"))
        });
        options.demands = Some(Box::new(Demands {
            choice: rule.map(|rule| rule.get().0.clone()).unwrap_or_default(),
            strict_schemas: true,
            strict_format: strict_format.transpose()?,
        }));
        Ok(Self {
            reading: Reading::new(options, ToolsArgument::of(tools)?),
            transcript: Vec::new(),
        })
    }

    /// The events for `delta`, or None if it came straight out as text.
    fn feed<'py>(&mut self, delta: &Bound<'py, PyString>) -> PyResult<Option<Bound<'py, PyList>>> {
        if self.transcript.len() < MAX_TRANSCRIPT {
            self.transcript.extend_from_slice(&bytes_of(delta)?);
        }
        if self.reading.read(delta, None)? {
            Ok(None)
        } else {
            self.reading.take(delta.py(), true).map(Some)
        }
    }

    fn finish<'py>(
        &mut self,
        last: &Bound<'py, PyString>,
        truncated: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        self.reading.events(last, Some(truncated), true)
    }

    #[getter]
    fn transcript<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        string_of(py, &self.transcript)
    }

    #[getter]
    fn in_call(&self) -> bool {
        self.reading.scanner.is_in_call()
    }

    #[getter]
    fn candidates(&self) -> usize {
        self.reading.scanner.candidates()
    }
}
