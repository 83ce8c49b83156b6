//! `StreamParser`.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::options::{DEFAULT_BUFFER, Given, Names, reading_options};
use crate::protocol::start_of_reply;
use crate::reading::Reading;
use crate::text::expect_string;
use crate::toolset::ToolsArgument;

/// Reads the text of one reply as it arrives. Call `feed` with each piece, and `finish` at the end.
///
/// Both return a list of `Text`, `Reasoning`, `ToolCall` and `Notice` events. Text is released as
/// soon as it cannot be part of a call, and a `ToolCall` is always complete. However the reply is
/// split, the events add up to what `parse` gives with the same options.
///
/// Unless `starts_in_reasoning` is given, a call waits until the reply opens a thinking block or
/// ends, since a `</think>` after it would show it to be a draft.
///
/// With `stream_arguments=True`, a call also gives a `ToolCallStart` and `ToolCallDelta`s while it
/// is being written. It then ends with its `ToolCall`, or with a `ToolCallAbort`.
#[pyclass(module = "tooladapter")]
pub struct StreamParser(Reading);

#[pymethods]
impl StreamParser {
    #[new]
    #[pyo3(
        signature = (
            tools = None, *, protocol = None, starts_in_reasoning = Given::Default(None),
            blocked_tools = Given::Default(Names::default()), drop_rejected = Given::Default(false),
            dedupe_calls = Given::Default(false), max_buffer_bytes = Given::Default(DEFAULT_BUFFER),
            stream_arguments = Given::Default(false),
        ),
        text_signature = "(tools=None, *, protocol=None, starts_in_reasoning=None, blocked_tools=(), \
            drop_rejected=False, dedupe_calls=False, max_buffer_bytes=10485760, \
            stream_arguments=False)"
    )]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
    fn new<'py>(
        tools: Option<&Bound<'py, PyAny>>,
        protocol: Option<&Bound<'py, PyAny>>,
        starts_in_reasoning: Given<'py, Option<bool>>,
        blocked_tools: Given<'py, Names>,
        drop_rejected: Given<'py, bool>,
        dedupe_calls: Given<'py, bool>,
        max_buffer_bytes: Given<'py, usize>,
        stream_arguments: Given<'py, bool>,
    ) -> PyResult<Self> {
        let stream_arguments = stream_arguments.flag("stream_arguments")?;
        let mut options = reading_options(
            protocol,
            starts_in_reasoning,
            blocked_tools,
            drop_rejected,
            dedupe_calls,
            max_buffer_bytes,
        )?;
        options.starts_in_reasoning = start_of_reply(options.starts_in_reasoning, protocol);
        (options.stream_arguments, options.spans_in_characters) = (stream_arguments, true);
        let mut reading = Reading::new(options, ToolsArgument::of(tools)?);
        reading.calls.spells_out_all = stream_arguments;
        Ok(Self(reading))
    }

    /// Reads the next piece of the reply, and returns the events that it completes.
    fn feed<'py>(&mut self, delta: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        self.0.events(expect_string(delta, "delta")?, None, false)
    }

    /// Whether the rest of the reply will be dropped, because the model has begun to invent a
    /// tool's result or another turn. Stop generating then, and call `finish`.
    ///
    /// It stays False for as long as calls wait, so pass `starts_in_reasoning` if you know it.
    #[getter]
    fn should_stop(&self) -> bool {
        self.0.scanner.drops_the_rest()
    }

    /// Ends the reply, and returns its last events. Pass `truncated=True` if it was cut off.
    ///
    /// A second call returns an empty list.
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
