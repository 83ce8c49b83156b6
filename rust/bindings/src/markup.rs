//! The escaper of outside text.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use tooladapter_core as core;

use crate::events::ToolCall;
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
    #[pyo3(signature = (text, /))]
    fn escape<'py>(&self, text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyString>> {
        let (py, bytes) = (text.py(), bytes_of(text)?);
        match scan(py, bytes.len(), || self.0.escape(&bytes)) {
            Some(escaped) => string_of(py, &escaped),
            None => Ok(text.clone()),
        }
    }

    /// Escapes the name and arguments of each call, but for those to a tool in `trusted`. The
    /// result is the same list if that changes nothing.
    #[pyo3(signature = (calls, trusted, /))]
    fn escape_calls<'py>(
        &self,
        calls: &Bound<'py, PyList>,
        trusted: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, mut safe_calls) = (calls.py(), None);
        for (position, call) in calls.iter().enumerate() {
            let call = call.cast::<ToolCall>()?.get();
            let name = self.escape(call.name.bind(py))?.unbind();
            let arguments = self.escape(call.arguments.bind(py))?.unbind();
            let is_same = name.is(&call.name) && arguments.is(&call.arguments);
            if !is_same && !trusted.contains(&call.name)? {
                let safe_call = ToolCall { id: call.id.clone_ref(py), name, arguments };
                let copy = safe_calls.get_or_insert_with(|| calls.get_slice(0, calls.len()));
                copy.set_item(position, safe_call)?;
            }
        }
        Ok(safe_calls.unwrap_or_else(|| calls.clone()))
    }
}
