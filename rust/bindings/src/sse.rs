//! Server-sent events.

use std::collections::BTreeSet;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyList, PyMemoryView, PyTuple};
use tooladapter_core::{self as core, DeltaReader, Framer};

use crate::chunk::MAX_CHOICES;
use crate::errors::{TooLargeError, invalid};
use crate::text::{string_of, type_name};
use crate::update::Update;

/// Room for a chunk that carries a whole call of the largest default size, escaped.
const MAX_EVENT: usize = 64 << 20;

/// The base of a decoder of SSE. It cuts bytes into whole events, each with its blank line, and
/// reads those that hold only a piece of text.
///
/// A subclass reads the others: `decode_event(event)` gives the updates of one, and whether the
/// reply ends with it.
#[pyclass(subclass, module = "tooladapter._core")]
pub struct SseReader {
    framer: Framer,
    deltas: DeltaReader,
    /// The choices that the events of text have belonged to.
    #[pyo3(get)]
    text_choices: BTreeSet<usize>,
    /// The reply has ended, so whatever follows is ignored.
    #[pyo3(get)]
    has_ended: bool,
}

#[pymethods]
impl SseReader {
    #[new]
    #[pyo3(signature = (*_subclass_arguments))]
    fn new(_subclass_arguments: &Bound<'_, PyTuple>) -> Self {
        let (deltas, text_choices, has_ended) = Default::default();
        Self { framer: Framer::new(MAX_EVENT), deltas, text_choices, has_ended }
    }

    /// The updates of the events that `data` completes.
    #[pyo3(signature = (data, /))]
    fn feed<'py>(slf: &Bound<'py, Self>, data: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let (py, data) = (slf.py(), as_bytes(data)?);
        let Self { framer, deltas, text_choices, has_ended } = &mut *slf.try_borrow_mut()?;
        let updates = PyList::empty(py);
        let mut read = |event: &[u8]| {
            if *has_ended {
                return Ok(());
            }
            let is_all = std::ptr::eq(event, data.as_bytes());
            let chunk = if is_all { data.clone() } else { PyBytes::new(py, event) }.into_any();
            let Some(delta) = deltas.read(event).filter(|delta| delta.choice < MAX_CHOICES) else {
                let decoded: Bound<'_, PyList>;
                (decoded, *has_ended) =
                    slf.call_method1(intern!(py, "decode_event"), (chunk,))?.extract()?;
                return decoded.iter().try_for_each(|update| updates.append(update));
            };
            text_choices.insert(delta.choice);
            let text = string_of(py, &delta.text)?;
            updates.append(Update::of_text(chunk, delta.choice, delta.field, text, delta.span)?)
        };
        let mut outcome = Ok(());
        let framed = framer.feed(data.as_bytes(), |event| {
            if outcome.is_ok() {
                outcome = read(event);
            }
        });
        outcome?;
        framed.map_err(|_| TooLargeError::new_err("an upstream event is over 64 MiB"))?;
        Ok(updates)
    }

    /// The length of the event that has begun and not ended.
    #[getter]
    fn held_bytes(&self) -> usize {
        self.framer.held_len()
    }

    /// What is left if the stream ended before an event's blank line.
    fn take_rest<'py>(&mut self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.framer.finish().unwrap_or_default())
    }
}

/// The base of an encoder of SSE. It sends an update's own event, as it came or with other text.
///
/// A subclass writes the others: `encode_update(update)` gives the SSE of one.
#[pyclass(subclass, frozen, module = "tooladapter._core")]
pub struct SseWriter;

#[pymethods]
impl SseWriter {
    #[new]
    #[pyo3(signature = (*_subclass_arguments))]
    fn new(_subclass_arguments: &Bound<'_, PyTuple>) -> Self {
        Self
    }

    /// The SSE of `updates`, as a list of at most one piece.
    #[pyo3(signature = (updates, /))]
    fn encode<'py>(
        slf: &Bound<'py, Self>,
        updates: &Bound<'py, PyList>,
    ) -> PyResult<Bound<'py, PyList>> {
        let py = slf.py();
        let event_of =
            |update: Bound<'py, PyAny>| match update.cast::<Update>()?.get().sse_event(py)? {
                Some(event) => PyResult::Ok(event),
                None => {
                    Ok(slf.call_method1(intern!(py, "encode_update"), (update,))?.cast_into()?)
                }
            };
        let sse = if updates.len() == 1 {
            event_of(updates.get_item(0)?)?
        } else {
            let events = updates.iter().map(event_of).collect::<PyResult<Vec<_>>>()?;
            PyBytes::new(
                py,
                &events.iter().map(|event| event.as_bytes()).collect::<Vec<_>>().concat(),
            )
        };
        if sse.as_bytes().is_empty() { Ok(PyList::empty(py)) } else { PyList::new(py, [sse]) }
    }
}

#[inline]
fn as_bytes(data: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyBytes>> {
    data.cast_into_exact().or_else(|other| {
        let data = other.into_inner();
        let is_binary = data.is_instance_of::<PyBytes>()
            || data.is_instance_of::<PyByteArray>()
            || data.is_instance_of::<PyMemoryView>();
        if !is_binary {
            let problem = format!("must yield bytes, not {}", type_name(&data));
            return Err(invalid("byte_chunks", problem));
        }
        Ok(data.py().get_type::<PyBytes>().call1((data,))?.cast_into()?)
    })
}

/// An event's data lines, joined, or None for a comment.
#[pyfunction]
pub fn sse_data<'py>(py: Python<'py>, event: &[u8]) -> Option<Bound<'py, PyBytes>> {
    core::sse_data(event).map(|data| PyBytes::new(py, &data))
}
