//! What a shortened list of tools is made of: single entries, a search, and a count of tokens.

use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use tooladapter_core::{self as core, Style};

use crate::errors::bad_tool;
use crate::text::{bytes_of, scan, string_of};
use crate::toolset::{Toolset, tuple_of};

/// One tool, as `list_tools` writes it.
#[pyfunction]
pub fn tool_entry<'py>(
    tools: &Toolset,
    name: &Bound<'py, PyString>,
    as_schema: bool,
) -> PyResult<Bound<'py, PyString>> {
    let mut text = Vec::new();
    tools.tool(name)?.describe(if as_schema { Style::Schema } else { Style::Lines }, &mut text);
    text.pop();
    string_of(name.py(), &text)
}

/// One tool on one line: its parameters, and the start of its description.
#[pyfunction]
pub fn tool_signature<'py>(
    tools: &Toolset,
    name: &Bound<'py, PyString>,
) -> PyResult<Bound<'py, PyString>> {
    let mut text = Vec::new();
    tools.tool(name)?.write_signature(&mut text);
    string_of(name.py(), &text)
}

/// The names of the tools that match `query`, the best first.
#[pyfunction]
pub fn search_tools<'py>(
    tools: &Toolset,
    query: &Bound<'py, PyString>,
) -> PyResult<Bound<'py, PyTuple>> {
    let py = query.py();
    let (toolset, query) = (tools.checked(py)?, bytes_of(query)?);
    let search = || toolset.search(&String::from_utf8_lossy(&query));
    tuple_of(py, scan(py, toolset.source().len(), search).iter().map(|tool| tool.name))
}

/// `tools` and one more, whose definition is JSON.
#[pyfunction]
pub fn with_tool(py: Python<'_>, tools: &Toolset, definition: &str) -> PyResult<Toolset> {
    tools.checked(py)?.with(definition.as_bytes()).map(Toolset::ready).map_err(bad_tool)
}

/// An estimate of the tokens in `text`, which errs on the high side.
#[pyfunction]
pub fn estimate_tokens(text: &Bound<'_, PyString>) -> PyResult<usize> {
    Ok(core::estimate_tokens(&String::from_utf8_lossy(&bytes_of(text)?)))
}
