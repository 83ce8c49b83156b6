//! The text filters.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use tooladapter_core as core;

use crate::reading::list_of;
use crate::text::{bytes_of, string_of};

type Str<'py> = Bound<'py, PyString>;

/// Splits what is between `<tag>` and `</tag>` from the rest.
#[pyclass(module = "tooladapter._core")]
pub struct TagSplitter(core::TagSplitter);

#[pymethods]
impl TagSplitter {
    #[new]
    fn new(tag: &str, separator: &str, starts_inside: bool) -> Self {
        Self(core::TagSplitter::new(tag.as_bytes(), separator.as_bytes(), starts_inside))
    }

    /// Each piece that is now decided, with whether it was inside the tags.
    fn feed<'py>(&mut self, delta: &Str<'py>, ended: bool) -> PyResult<Vec<(bool, Str<'py>)>> {
        let pieces = self.0.feed(&bytes_of(delta)?, ended);
        pieces.iter().map(|piece| Ok((piece.inside, string_of(delta.py(), &piece.text)?))).collect()
    }
}

/// Takes the Markdown fence off a JSON answer.
#[pyclass(module = "tooladapter._core")]
pub struct Unfencer(core::Unfencer);

#[pymethods]
impl Unfencer {
    #[new]
    fn new() -> Self {
        Self(core::Unfencer::default())
    }

    /// The answer's text that is now decided, and any that follows the closing fence.
    fn feed<'py>(&mut self, delta: &Str<'py>, ended: bool) -> PyResult<(Str<'py>, Str<'py>)> {
        let out = self.0.feed(&bytes_of(delta)?, ended);
        Ok((string_of(delta.py(), &out.text)?, string_of(delta.py(), &out.after)?))
    }
}

/// Removes the fence and the prose round a JSON answer. Its methods give text and notices.
#[pyclass(module = "tooladapter._core")]
pub struct JsonAnswer(core::JsonAnswer);

#[pymethods]
impl JsonAnswer {
    #[new]
    fn new(max_buffer_bytes: Option<usize>) -> Self {
        Self(core::JsonAnswer::new(max_buffer_bytes.unwrap_or(core::MAX_HELD)))
    }

    fn feed<'py>(&mut self, delta: &Str<'py>, ended: bool) -> PyResult<Bound<'py, PyList>> {
        let mut events = Vec::new();
        self.0.feed(&bytes_of(delta)?, ended, &mut events);
        list_of(delta.py(), events, false)
    }

    /// The prose that is held, once a call has shown that it was no answer.
    fn release_preface<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let mut events = Vec::new();
        self.0.release_preface(&mut events);
        list_of(py, events, false)
    }
}

/// Removes repeated paragraphs. `feed` gives text and notices.
#[pyclass(module = "tooladapter._core")]
pub struct ParagraphFilter(core::ParagraphFilter);

#[pymethods]
impl ParagraphFilter {
    #[new]
    fn new(max_buffer_bytes: Option<usize>) -> Self {
        Self(core::ParagraphFilter::new(max_buffer_bytes.unwrap_or(core::MAX_HELD)))
    }

    fn feed<'py>(&mut self, delta: &Str<'py>, ended: bool) -> PyResult<Bound<'py, PyList>> {
        let mut events = Vec::new();
        self.0.feed(&bytes_of(delta)?, ended, &mut events);
        list_of(delta.py(), events, false)
    }
}
