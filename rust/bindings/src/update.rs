//! `Update`, the unit that flows through the adapter, and the events that only the adapter sees.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit, intern};
use tooladapter_core::{DeltaField, replace_delta};

use crate::events::{Reasoning, Text};
use crate::text::bytes_of;

/// Reasoning that upstream sent apart from the content. `fields` are the names that it came under.
#[pyclass(frozen, get_all, module = "tooladapter._core")]
pub struct NativeReasoning {
    pub text: Py<PyString>,
    fields: Py<PyTuple>,
}

#[pymethods]
impl NativeReasoning {
    #[new]
    fn new(text: Py<PyString>, fields: Py<PyTuple>) -> Self {
        Self { text, fields }
    }
}

/// A place in the text after which a policy may stop reading.
#[pyclass(frozen, eq, module = "tooladapter._core")]
#[pyo3(rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(PartialEq)]
pub enum Boundary {
    /// The array or section that held the calls so far has closed.
    SectionEnd,
    /// The model began to invent a tool's result.
    TurnEnd,
}

/// The events of one chunk for one choice, with the chunk that they were decoded from.
#[pyclass(frozen, module = "tooladapter._core")]
pub struct Update {
    /// None for what concerns the whole reply, such as its usage or its end.
    /// Python reads a field that is already one of its objects without a call.
    #[pyo3(get)]
    choice: Py<PyAny>,
    #[pyo3(get)]
    pub events: Py<PyTuple>,
    /// An SSE event, a dict or the SDK's object. None if the adapter made these events.
    #[pyo3(get)]
    chunk: Py<PyAny>,
    /// The events are still those of `chunk`, so it can be sent as it came.
    #[pyo3(get)]
    is_unchanged: bool,
    /// Set if `chunk` holds only a piece of text. In an SSE event, it is where the delta lies.
    text_delta: Option<Range<usize>>,
}

impl Update {
    /// The update of a chunk that holds only `text`.
    #[inline]
    pub fn of_text(
        chunk: Bound<'_, PyAny>,
        choice: usize,
        field: DeltaField,
        text: Bound<'_, PyString>,
        span: Range<usize>,
    ) -> PyResult<Self> {
        let (py, text) = (chunk.py(), text.unbind());
        let reasoning = |text, name: &Bound<'_, PyString>| {
            let fields = PyTuple::new(py, [name])?.unbind();
            NativeReasoning { text, fields }.into_bound_py_any(py)
        };
        let event = match field {
            DeltaField::Content => Text { text }.into_bound_py_any(py),
            DeltaField::ReasoningContent => reasoning(text, intern!(py, "reasoning_content")),
            DeltaField::Reasoning => reasoning(text, intern!(py, "reasoning")),
        };
        Ok(Self {
            choice: choice.into_py_any(py)?,
            events: PyTuple::new(py, [event?])?.unbind(),
            chunk: chunk.unbind(),
            is_unchanged: true,
            text_delta: Some(span),
        })
    }

    /// The SSE event that says what this update does, if `chunk` is one and needs no other change
    /// than its text.
    pub fn sse_event<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let Ok(event) = self.chunk.bind(py).cast_exact::<PyBytes>() else { return Ok(None) };
        if self.is_unchanged {
            return Ok((!self.choice.is_none(py)).then(|| event.clone()));
        } else if self.events.bind(py).is_empty() {
            return Ok(Some(PyBytes::new(py, b"")));
        }
        let (Some(span), Some((field, text))) = (self.text_delta.clone(), self.lone_text(py))
        else {
            return Ok(None);
        };
        let text = bytes_of(&text)?;
        // A lone surrogate needs the escape that only the general encoder writes.
        let replaced = || PyBytes::new(py, &replace_delta(event.as_bytes(), span, field, &text));
        Ok(str::from_utf8(&text).is_ok().then(replaced))
    }

    /// The field and text of the only event, if it can stand in for the text of `chunk`.
    fn lone_text<'py>(&self, py: Python<'py>) -> Option<(DeltaField, Bound<'py, PyString>)> {
        let events = self.events.bind(py);
        let is_lone = self.text_delta.is_some() && events.len() == 1;
        let event = is_lone.then(|| events.get_item(0).ok())??;
        if let Ok(text) = event.cast_exact::<Text>() {
            return Some((DeltaField::Content, text.get().text.bind(py).clone()));
        }
        let reasoning = event.cast_exact::<Reasoning>().ok()?;
        Some((DeltaField::ReasoningContent, reasoning.get().text.bind(py).clone()))
    }
}

#[pymethods]
impl Update {
    #[new]
    #[pyo3(signature = (choice, events, chunk = None, *, is_unchanged = false))]
    fn new(
        choice: Py<PyAny>,
        events: &Bound<'_, PyList>,
        chunk: Option<Py<PyAny>>,
        is_unchanged: bool,
    ) -> Self {
        let chunk = chunk.unwrap_or_else(|| events.py().None());
        Self { choice, events: events.to_tuple().unbind(), chunk, is_unchanged, text_delta: None }
    }

    /// The update with other events. It is this one if they are the very same objects.
    pub fn with_events<'py>(
        slf: Bound<'py, Self>,
        events: &Bound<'py, PyList>,
    ) -> PyResult<Bound<'py, Self>> {
        let (py, this) = (slf.py(), slf.get());
        let own = this.events.bind(py);
        if own.len() == events.len() && own.iter_borrowed().zip(events).all(|(a, b)| a.is(b)) {
            return Ok(slf);
        }
        let (choice, chunk) = (this.choice.clone_ref(py), this.chunk.clone_ref(py));
        let changed = Self::new(choice, events, Some(chunk), false);
        Bound::new(py, Self { text_delta: this.text_delta.clone(), ..changed })
    }

    /// The delta field and text, if both `chunk` and the events are one piece of text.
    fn new_text<'py>(&self, py: Python<'py>) -> Option<(&'static str, Bound<'py, PyString>)> {
        self.lone_text(py).map(|(field, text)| (field.name(), text))
    }

    /// Whether there are `kinds`, and every event is exactly of one of them.
    #[pyo3(signature = (kinds, /))]
    fn has_only(&self, kinds: &Bound<'_, PyTuple>) -> bool {
        let is_listed = |event: Borrowed<'_, '_, PyAny>| {
            kinds.iter_borrowed().any(|kind| kind.as_ptr() == event.get_type_ptr().cast())
        };
        !kinds.is_empty() && self.events.bind(kinds.py()).iter_borrowed().all(is_listed)
    }

    // A failure's traceback leads back to the update that holds it.
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.events)?;
        visit.call(&self.chunk)
    }
}
