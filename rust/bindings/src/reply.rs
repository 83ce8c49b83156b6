//! The adapter's scanner.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use tooladapter_core::{self as core, CallChecker, Demands, Event, Scanner, StrictFormat, Tools};

use crate::errors::invalid;
use crate::events::{Reasoning, Text};
use crate::options::{Given, Names, reading_options};
use crate::reading::{LiveCalls, Reading, list_of};
use crate::text::{bytes_of, scan, string_of};
use crate::toolset::{CallRule, ToolsArgument};
use crate::update::{NativeReasoning, Update};

/// How much of a choice's own text is kept, for an error to carry or a re-ask to quote.
const MAX_TRANSCRIPT: usize = 1 << 20;

/// Reads one choice's text and checks its native calls. Unlike `StreamParser`, it also reports
/// boundaries and violations.
#[pyclass(module = "tooladapter._core")]
pub struct ReplyScanner {
    reading: Reading,
    options: core::Options,
    checker: Option<CallChecker>,
    native_calls: LiveCalls,
    transcript: Vec<u8>,
    /// How many characters of text have been read.
    #[pyo3(get)]
    length: usize,
    /// The reasoning that upstream split off, until that is over `max_buffer_bytes`.
    reasoning: Vec<u8>,
}

impl ReplyScanner {
    #[inline]
    fn record(&mut self, text: &[u8]) {
        if self.transcript.len() < MAX_TRANSCRIPT {
            self.transcript.extend_from_slice(text);
        }
        self.length += text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
    }

    /// The events that take the place of `event`, or None if it stays.
    #[inline]
    fn replace<'py>(&mut self, event: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyList>>> {
        let py = event.py();
        if let Ok(text) = event.cast_exact::<Text>() {
            let text = bytes_of(text.get().text.bind(py))?;
            self.record(&text);
            if !self.reading.read(py, &text, None)? {
                return self.reading.take(py, true).map(Some);
            }
        } else if let Some(text) = reasoning_in(event)
            && self.reasoning.len() <= self.options.max_buffer_bytes
        {
            self.reasoning.extend_from_slice(&bytes_of(text.bind(py))?);
        }
        Ok(None)
    }
}

fn reasoning_in<'a>(event: &'a Bound<'_, PyAny>) -> Option<&'a Py<PyString>> {
    let native = event.cast_exact::<NativeReasoning>().ok().map(|event| &event.get().text);
    native.or_else(|| event.cast_exact::<Reasoning>().ok().map(|event| &event.get().text))
}

#[pymethods]
impl ReplyScanner {
    /// `strict_example` is a call as the protocol writes it, and turns the strict format on.
    /// `expects_reasoning` holds all text back while `starts_in_reasoning` is unknown.
    /// With `trusts_opening_call` or `stream_arguments`, a call that opens the reply does not wait.
    /// Without `reads_calls`, only the reasoning that begins the reply is split off.
    /// `answer_schema` says that the answer is to be JSON, and is the text of its schema.
    #[new]
    #[pyo3(signature = (
        tools, rule, starts_in_reasoning, blocked_tools, drop_rejected, dedupe_calls,
        max_buffer_bytes, strict_example, wraps_answer, stream_arguments, expects_reasoning = false,
        trusts_opening_call = false, reads_calls = true, protocol = None, answer_schema = None,
    ))]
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
        stream_arguments: bool,
        expects_reasoning: bool,
        trusts_opening_call: bool,
        reads_calls: bool,
        protocol: Option<&Bound<'py, PyAny>>,
        answer_schema: Option<&[u8]>,
    ) -> PyResult<Self> {
        let mut options = reading_options(
            protocol,
            starts_in_reasoning,
            blocked_tools,
            drop_rejected,
            dedupe_calls,
            max_buffer_bytes,
        )?;
        (options.stream_arguments, options.expects_reasoning) =
            (stream_arguments, expects_reasoning);
        options.trusts_opening_call = trusts_opening_call || stream_arguments;
        options.reads_calls = reads_calls;
        options.answer = answer_schema.map(|json| Arc::new(core::AnswerSchema::new(json)));
        let strict_format = strict_example.map(|example| {
            StrictFormat::from_example(example.as_bytes(), wraps_answer, &options)
                .ok_or_else(|| invalid("protocol", "writes calls that cannot be read back"))
        });
        options.demands = Some(Box::new(Demands {
            choice: rule.map(|rule| rule.get().0.clone()).unwrap_or_default(),
            strict_schemas: true,
            strict_format: strict_format.transpose()?,
        }));
        Ok(Self {
            reading: Reading::new(options.clone(), ToolsArgument::of(tools)?),
            options,
            checker: None,
            native_calls: LiveCalls::default(),
            transcript: Vec::new(),
            length: 0,
            reasoning: Vec::new(),
        })
    }

    /// `update`, with each `Text` replaced by what it has decided. If that changes nothing, it is
    /// the same object.
    #[pyo3(signature = (update, /))]
    fn read<'py>(&mut self, update: Bound<'py, Update>) -> PyResult<Bound<'py, Update>> {
        let events = update.get().events.bind(update.py());
        if self.reading.scanner.is_finished() {
            return Ok(update);
        } else if events.len() == 1 {
            return match self.replace(&*events.get_borrowed_item(0)?)? {
                Some(found) => Update::with_events(update, &found),
                None => Ok(update),
            };
        }
        let mut read = Vec::new();
        for event in events {
            match self.replace(&event)? {
                Some(found) => read.extend(found),
                None => read.push(event),
            }
        }
        let read = PyList::new(update.py(), read)?;
        Update::with_events(update, &read)
    }

    /// Ends the text with `last`, which may be empty or all of it. If a stop string may have ended
    /// it, a call in a thought that is still open is not delivered.
    #[pyo3(signature = (last, truncated, may_be_stopped = false))]
    fn finish<'py>(
        &mut self,
        last: &Bound<'py, PyString>,
        truncated: bool,
        may_be_stopped: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        if may_be_stopped {
            self.reading.scanner.note_possible_stop();
        }
        self.record(&bytes_of(last)?);
        self.reading.events(last, Some(truncated), true)
    }

    /// The notices of a native call, and then the call or a violation, unless it is dropped.
    fn check_call<'py>(
        &mut self,
        name: &Bound<'py, PyString>,
        arguments: &Bound<'py, PyString>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, name, arguments) = (name.py(), bytes_of(name)?, bytes_of(arguments)?);
        let checker = self.checker.get_or_insert_with(|| CallChecker::new(self.options.clone()));
        let tools = &self.reading.tools;
        let events = scan(py, arguments.len(), || checker.check_call(&name, &arguments, tools));
        self.reading.tools.check(py)?;
        self.native_calls.list_of(py, events, true)
    }

    /// The start and the deltas that `piece`, the next of a native call's arguments, makes certain.
    fn stream_call<'py>(
        &mut self,
        name: &Bound<'py, PyString>,
        piece: &Bound<'py, PyString>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, name, piece) = (name.py(), bytes_of(name)?, bytes_of(piece)?);
        let checker = self.checker.get_or_insert_with(|| CallChecker::new(self.options.clone()));
        let tools = &self.reading.tools;
        let events = scan(py, piece.len(), || checker.stream_call(&name, &piece, tools));
        self.reading.tools.check(py)?;
        self.native_calls.list_of(py, events, true)
    }

    /// The events of the calls that end upstream's reasoning, which is read as a thinking block
    /// that was never closed. There are none if the choice had content.
    fn calls_in_reasoning<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let (reasoning, mut events) = (std::mem::take(&mut self.reasoning), Vec::new());
        let is_kept_whole = (1..=self.options.max_buffer_bytes).contains(&reasoning.len());
        if is_kept_whole && self.transcript.trim_ascii().is_empty() {
            let options = core::Options { starts_in_reasoning: Some(true), ..self.options.clone() };
            scan(py, reasoning.len(), || {
                Scanner::new(options).finish(&reasoning, false, &self.reading.tools, &mut events)
            });
            self.reading.tools.check(py)?;
        }
        let is_call = |event: &Event| match event {
            Event::Violation(violation) => {
                matches!(violation.broken, core::Demand::AllowedTools | core::Demand::StrictSchema)
            }
            event => matches!(event, Event::Call(_)),
        };
        let ends_in_call = events.iter().any(is_call)
            && !events.iter().any(|event| matches!(event, Event::Text(_)));
        events.retain(|event| ends_in_call && !matches!(event, Event::Reasoning(_)));
        list_of(py, events, true)
    }

    /// Whether `name` is a free-text tool.
    fn is_custom(&self, name: &Bound<'_, PyString>) -> PyResult<bool> {
        let tool = self.reading.tools.toolset().get(&bytes_of(name)?);
        Ok(tool.is_some_and(core::Offered::is_custom))
    }

    #[getter]
    fn transcript<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        string_of(py, &self.transcript)
    }

    /// What was given, or else what the text has shown. None while it has shown nothing.
    #[getter]
    fn began_in_reasoning(&self) -> Option<bool> {
        self.reading.scanner.began_in_reasoning()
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
