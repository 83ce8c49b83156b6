//! Server-sent events.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use tooladapter_core::{self as core, Framer};

use crate::errors::ToolAdapterError;
use crate::text::string_of;

/// Room for a chunk that carries a whole call of the largest default size, escaped.
const MAX_EVENT: usize = 64 << 20;

/// Cuts a byte stream into whole events, each with its blank line.
#[pyclass(module = "tooladapter._core")]
pub struct SseFramer(Framer);

#[pymethods]
impl SseFramer {
    #[new]
    fn new() -> Self {
        Self(Framer::new(MAX_EVENT))
    }

    fn feed<'py>(&mut self, data: &Bound<'py, PyBytes>) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        let (chunk, mut events) = (data.as_bytes(), Vec::new());
        let framed = self.0.feed(chunk, |event| {
            events.push(if std::ptr::eq(event, chunk) {
                data.clone()
            } else {
                PyBytes::new(data.py(), event)
            });
        });
        framed.map_err(|_| ToolAdapterError::new_err("an upstream event is over 64 MiB"))?;
        Ok(events)
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> Vec<Bound<'py, PyBytes>> {
        self.0.finish().iter().map(|event| PyBytes::new(py, event)).collect()
    }
}

/// An event's data lines, joined, or None for a comment.
#[pyfunction]
pub fn sse_data<'py>(py: Python<'py>, event: &[u8]) -> Option<Bound<'py, PyBytes>> {
    core::sse_data(event).map(|data| PyBytes::new(py, &data))
}

/// The choice and text of an event that has nothing else to act on or deliver.
#[pyfunction]
pub fn sse_text_delta<'py>(
    py: Python<'py>,
    event: &[u8],
) -> PyResult<Option<(usize, Bound<'py, PyString>)>> {
    core::DeltaReader::default()
        .read(event)
        .filter(|delta| !delta.has_extras)
        .map(|delta| Ok((delta.choice, string_of(py, &delta.text)?)))
        .transpose()
}
