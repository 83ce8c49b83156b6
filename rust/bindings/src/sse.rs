//! Server-sent events.

use std::collections::BTreeSet;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use tooladapter_core::{self as core, DeltaReader, EventTooLong, Framer};

use crate::chunk::MAX_CHOICES;
use crate::errors::ToolAdapterError;
use crate::text::string_of;
use crate::update::Update;

/// Room for a chunk that carries a whole call of the largest default size, escaped.
const MAX_EVENT: usize = 64 << 20;

fn too_long(_: EventTooLong) -> PyErr {
    ToolAdapterError::new_err("an upstream event is over 64 MiB")
}

/// Cuts a byte stream into whole events, each with its blank line, and reads those that hold only
/// a piece of text.
#[pyclass(module = "tooladapter._core")]
pub struct SseReader {
    framer: Framer,
    deltas: DeltaReader,
    /// The choices that those events have belonged to.
    #[pyo3(get)]
    choices: BTreeSet<usize>,
}

#[pymethods]
impl SseReader {
    #[new]
    fn new() -> Self {
        let (deltas, choices) = Default::default();
        Self { framer: Framer::new(MAX_EVENT), deltas, choices }
    }

    /// The updates of the events that `data` completes. `decode(event)` gives the list of them for
    /// an event that holds more than text.
    fn read<'py>(
        &mut self,
        data: &Bound<'py, PyBytes>,
        decode: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, Self { framer, deltas, choices }) = (data.py(), self);
        let mut updates = Vec::new();
        let mut read = |event: &[u8]| {
            let is_all = std::ptr::eq(event, data.as_bytes());
            let chunk = if is_all { data.clone() } else { PyBytes::new(py, event) }.into_any();
            let Some(delta) = deltas.read(event).filter(|delta| delta.choice < MAX_CHOICES) else {
                updates.extend(decode.call1((chunk,))?.cast_into::<PyList>()?);
                return Ok(());
            };
            choices.insert(delta.choice);
            let text = string_of(py, &delta.text)?;
            let update = Update::of_text(chunk, delta.choice, delta.field, text, delta.span)?;
            updates.push(Bound::new(py, update)?.into_any());
            PyResult::Ok(())
        };
        let mut outcome = Ok(());
        let framed = framer.feed(data.as_bytes(), |event| {
            if outcome.is_ok() {
                outcome = read(event);
            }
        });
        outcome.and(framed.map_err(too_long))?;
        PyList::new(py, updates)
    }

    /// The length of the event that has begun and not ended.
    #[getter]
    fn held_bytes(&self) -> usize {
        self.framer.held_len()
    }

    /// What is left if the stream ended before an event's blank line.
    fn finish<'py>(&mut self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.framer.finish().unwrap_or_default())
    }
}

/// An event's data lines, joined, or None for a comment.
#[pyfunction]
pub fn sse_data<'py>(py: Python<'py>, event: &[u8]) -> Option<Bound<'py, PyBytes>> {
    core::sse_data(event).map(|data| PyBytes::new(py, &data))
}
