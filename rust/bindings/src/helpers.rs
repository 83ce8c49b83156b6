//! The small functions.

use pyo3::prelude::*;
use pyo3::types::PyString;
use tooladapter_core::{self as core, Document, Event, IdSource, Options, Scanner};

use crate::errors::invalid;
use crate::text::{bytes_of, expect_string, scan, string_of};
use crate::toolset::ToolsArgument;

/// Every outermost JSON object or array in `text`, as strings. Nothing is repaired.
#[pyfunction]
pub fn extract_json<'py>(text: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyString>>> {
    let bytes = bytes_of(expect_string(text, "text")?)?;
    let spans = scan(text.py(), bytes.len(), || core::extract_json(&bytes));
    spans.into_iter().map(|span| string_of(text.py(), &bytes[span])).collect()
}

/// Whether `parse` would find a call in `text`.
#[pyfunction]
#[pyo3(signature = (text, tools = None))]
pub fn has_tool_call(text: &Bound<'_, PyAny>, tools: Option<&Bound<'_, PyAny>>) -> PyResult<bool> {
    let (bytes, tools) = (bytes_of(expect_string(text, "text")?)?, ToolsArgument::of(tools)?);
    let mut events = Vec::new();
    scan(text.py(), bytes.len(), || {
        Scanner::new(Options::default()).finish(&bytes, false, &tools, &mut events)
    });
    Ok(events.iter().any(|event| matches!(event, Event::Call(_))))
}

/// A new id for a call: `call_` and a UUIDv7, 37 characters, unique across threads and forks.
#[pyfunction]
pub fn new_call_id(py: Python<'_>) -> PyResult<Bound<'_, PyString>> {
    string_of(py, &IdSource::seeded().next_id().text())
}

/// Raise `InvalidRequestError`, saying which rule failed, unless `name` is a valid function name.
///
/// That is 1 to 64 letters, digits, `_` and `-`, with one optional alphanumeric `prefix.`.
#[pyfunction]
pub fn validate_function_name(name: &Bound<'_, PyAny>) -> PyResult<()> {
    core::validate_name(&bytes_of(expect_string(name, "name")?)?)
        .map_err(|rule| invalid("name", rule))
}

/// The members of the JSON object `text`: each key, its value's JSON text, and a string's contents.
#[pyfunction]
#[expect(clippy::type_complexity, reason = "it is a list of Python tuples")]
pub fn json_members<'py>(
    text: &Bound<'py, PyString>,
) -> PyResult<Option<Vec<(Bound<'py, PyString>, Bound<'py, PyString>, Option<Bound<'py, PyString>>)>>>
{
    let string = |bytes: &[u8]| string_of(text.py(), bytes);
    let Some(object) = Document::parse(&bytes_of(text)?).filter(Document::is_object) else {
        return Ok(None);
    };
    let members = object.members().map(|(key, json, contents)| {
        Ok((string(key)?, string(json)?, contents.as_deref().map(string).transpose()?))
    });
    members.collect::<PyResult<_>>().map(Some)
}

/// Whether `text` is one strict JSON object.
#[pyfunction]
pub fn is_json_object(text: &Bound<'_, PyString>) -> PyResult<bool> {
    Ok(core::is_json_object(&bytes_of(text)?))
}

/// `text` as a JSON string.
#[pyfunction]
#[pyo3(signature = (text, /))]
pub fn json_string<'py>(text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyString>> {
    let contents = bytes_of(text)?;
    let mut json = Vec::with_capacity(contents.len() + 2);
    core::write_json_string(&contents, &mut json);
    string_of(text.py(), &json)
}
