//! The escaper of outside text.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use tooladapter_core::{self as core, Scope};

use crate::events::ToolCall;
use crate::text::{bytes_of, scan, string_of};
use crate::toolset::ToolsArgument;

type Str<'py> = Bound<'py, PyString>;

/// The markup of one kind of prompt. Each method that escapes a text returns the same object if it
/// changes nothing.
#[pyclass(frozen, module = "tooladapter._core")]
pub struct Markup(pub core::Markup);

/// A `tools` argument which says that the reply must be unescaped.
#[pyclass(frozen, module = "tooladapter._core")]
pub struct EscapedTools {
    pub tools: ToolsArgument,
    pub markup: Py<Markup>,
}

impl Markup {
    #[inline]
    fn escape_scope<'py>(&self, text: &Str<'py>, scope: Scope) -> PyResult<Str<'py>> {
        let (py, bytes) = (text.py(), bytes_of(text)?);
        match scan(py, bytes.len(), || self.0.escape(&bytes, scope)) {
            Some(escaped) => string_of(py, &escaped),
            None => Ok(text.clone()),
        }
    }
}

#[pymethods]
impl Markup {
    #[new]
    fn new(
        wrapper_tags: Vec<String>,
        call_tags: Vec<String>,
        closers: Vec<String>,
        tokens: Vec<String>,
    ) -> Self {
        Self(core::Markup::new(wrapper_tags, call_tags, &closers, &tokens))
    }

    /// Escapes all markup.
    #[pyo3(signature = (text, /))]
    fn escape<'py>(&self, text: &Str<'py>) -> PyResult<Str<'py>> {
        self.escape_scope(text, Scope::All)
    }

    /// Escapes what could end a turn or begin one.
    #[pyo3(signature = (text, /))]
    fn escape_turns<'py>(&self, text: &Str<'py>) -> PyResult<Str<'py>> {
        self.escape_scope(text, Scope::Turns)
    }

    /// Escapes only what looks escaped already, so that a copy of it survives unescaping.
    #[pyo3(signature = (text, /))]
    fn escape_marked<'py>(&self, text: &Str<'py>) -> PyResult<Str<'py>> {
        self.escape_scope(text, Scope::Marked)
    }

    /// Escapes the speakers' tags that another of these methods has left.
    #[pyo3(signature = (text, /))]
    fn escape_speakers<'py>(&self, text: &Str<'py>) -> PyResult<Str<'py>> {
        self.escape_scope(text, Scope::Speakers)
    }

    /// Escapes the name and arguments of each call. In a call to a tool in `trusted`, that is only
    /// what could make it look like another call. The list is the same if nothing changes.
    #[pyo3(signature = (calls, trusted, /))]
    fn escape_calls<'py>(
        &self,
        calls: &Bound<'py, PyList>,
        trusted: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, mut safe_calls) = (calls.py(), None);
        for (position, call) in calls.iter().enumerate() {
            let call = call.cast::<ToolCall>()?.get();
            let escaped = |scope| -> PyResult<_> {
                let name = self.escape_scope(call.name.bind(py), scope)?.unbind();
                let arguments = self.escape_scope(call.arguments.bind(py), scope)?.unbind();
                let is_same = name.is(&call.name) && arguments.is(&call.arguments);
                Ok((!is_same).then(|| ToolCall {
                    id: call.id.clone_ref(py),
                    name,
                    arguments,
                    span: None,
                }))
            };
            let mut safe_call = escaped(Scope::All)?;
            if safe_call.is_some() && trusted.contains(&call.name)? {
                safe_call = escaped(Scope::Calls)?;
            }
            if let Some(safe_call) = safe_call {
                let copy = safe_calls.get_or_insert_with(|| calls.get_slice(0, calls.len()));
                copy.set_item(position, safe_call)?;
            }
        }
        Ok(safe_calls.unwrap_or_else(|| calls.clone()))
    }

    /// `tools`, for reading the reply to a prompt that was escaped with this markup.
    #[pyo3(signature = (tools, /))]
    fn unescaping(markup: Py<Self>, tools: Option<&Bound<'_, PyAny>>) -> PyResult<EscapedTools> {
        Ok(EscapedTools { tools: ToolsArgument::of(tools)?, markup })
    }
}
