//! The escaper of outside text.

use pyo3::prelude::*;
use pyo3::types::PyString;
use tooladapter_core as core;

use crate::text::{bytes_of, scan, string_of};

/// Chat templates' tokens, and the `tags` of whatever the text is put in.
#[pyclass(frozen, module = "tooladapter._core")]
pub struct Markup(core::Markup);

#[pymethods]
impl Markup {
    #[new]
    fn new(tags: Vec<String>) -> Self {
        Self(core::Markup::new(tags))
    }

    /// `text` with its markup disarmed. It is the same object if there is none.
    fn escape<'py>(&self, text: Bound<'py, PyString>) -> PyResult<Bound<'py, PyString>> {
        let (py, bytes) = (text.py(), bytes_of(&text)?);
        match scan(py, bytes.len(), || self.0.escape(&bytes)) {
            Some(escaped) => string_of(py, &escaped),
            None => Ok(text),
        }
    }
}
