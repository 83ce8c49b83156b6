//! Reads the calls of a past assistant message. An agent sends them all again on every turn.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use tooladapter_core::{is_json_object, with_fewest_escapes};

use crate::errors::invalid;
use crate::events::ToolCall;
use crate::text::{bytes_of, string_of};

type Str<'py> = Bound<'py, PyString>;

/// Gives a value's place in the request, which only an error needs.
type Path<'a> = &'a dyn Fn() -> String;

/// Reads past calls, with Python's functions for what is not plain dicts and JSON text.
#[pyclass(frozen, module = "tooladapter._core")]
pub struct PastCallReader {
    /// Gives the fields of a pydantic model or a mapping, given it and its path.
    as_dict: Py<PyAny>,
    dumps: Py<PyAny>,
    /// Gives the JSON arguments that stand for a custom call's input.
    custom_arguments: Py<PyAny>,
}

#[pymethods]
impl PastCallReader {
    #[new]
    fn new(as_dict: Py<PyAny>, dumps: Py<PyAny>, custom_arguments: Py<PyAny>) -> Self {
        Self { as_dict, dumps, custom_arguments }
    }

    /// Takes the calls out of `message`, which is `messages[index]`.
    #[pyo3(signature = (message, index, /))]
    fn take<'py>(
        &self,
        message: &Bound<'py, PyDict>,
        index: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, calls) = (message.py(), PyList::empty(message.py()));
        let entries = take(message, intern!(py, "tool_calls"))?;
        let legacy_call = take(message, intern!(py, "function_call"))?;
        if let Some(entries) = entries {
            let path = || format!("messages[{index}].tool_calls");
            if !entries.is_instance_of::<PyList>() && !entries.is_instance_of::<PyTuple>() {
                return Err(invalid(path(), "must be a list"));
            }
            for (position, entry) in entries.try_iter()?.enumerate() {
                calls.append(self.read_entry(entry?, &|| format!("{}[{position}]", path()))?)?;
            }
        }
        if let Some(call) = legacy_call {
            let path = || format!("messages[{index}].function_call");
            let call = self.read_call(call, None, Self::function_arguments, &path)?;
            // Some clients give one call in both fields.
            if !has_call_to(&calls, call.name.bind(py))? {
                calls.append(call)?;
            }
        }
        Ok(calls)
    }
}

fn has_call_to(calls: &Bound<'_, PyList>, name: &Str<'_>) -> PyResult<bool> {
    for call in calls {
        if name.as_any().eq(&call.cast::<ToolCall>()?.get().name)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Removes a field, and gives its value unless that is empty.
fn take<'py>(fields: &Bound<'py, PyDict>, key: &Str<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let Some(value) = fields.get_item(key)? else { return Ok(None) };
    fields.del_item(key)?;
    Ok(value.is_truthy()?.then_some(value))
}

impl PastCallReader {
    fn read_entry(&self, entry: Bound<'_, PyAny>, path: Path<'_>) -> PyResult<ToolCall> {
        let (py, entry) = (entry.py(), self.as_dict(entry, path)?);
        let is_custom = string(&entry, intern!(py, "type"))?.is_some_and(|kind| kind == "custom");
        let key = if is_custom { intern!(py, "custom") } else { intern!(py, "function") };
        let arguments = if is_custom { Self::custom_arguments } else { Self::function_arguments };
        let id = string(&entry, intern!(py, "id"))?;
        self.read_call(field(&entry, key)?, id, arguments, &|| format!("{}.{key}", path()))
    }

    fn read_call<'py>(
        &self,
        call: Bound<'py, PyAny>,
        id: Option<Str<'py>>,
        read_arguments: fn(&Self, &Bound<'py, PyDict>) -> PyResult<Str<'py>>,
        path: Path<'_>,
    ) -> PyResult<ToolCall> {
        let (py, call) = (call.py(), self.as_dict(call, path)?);
        let Some(name) = string(&call, intern!(py, "name"))? else {
            return Err(invalid(format!("{}.name", path()), "must be a string"));
        };
        let arguments = match read_arguments(self, &call) {
            Err(error) if error.is_instance_of::<PyValueError>(py) => {
                return Err(invalid(path(), "holds arguments that JSON cannot hold"));
            }
            arguments => arguments?,
        };
        let id = id.unwrap_or_else(|| PyString::new(py, ""));
        Ok(ToolCall {
            id: id.unbind(),
            name: name.unbind(),
            arguments: arguments.unbind(),
            span: None,
        })
    }

    /// An object's JSON. Text that is not one is shown as the JSON string that holds it.
    fn function_arguments<'py>(&self, call: &Bound<'py, PyDict>) -> PyResult<Str<'py>> {
        let (py, given) = (call.py(), field(call, intern!(call.py(), "arguments"))?);
        let is_blank = match given.cast::<PyString>() {
            Ok(text) => {
                let json = bytes_of(text)?;
                if is_json_object(&json) {
                    // A model reads "é" better than its escape, and copies what it reads. And a
                    // token must not hide from the escaper behind escapes that a protocol would undo.
                    return with_fewest_escapes(&json)
                        .map_or_else(|| Ok(text.clone()), |json| string_of(py, &json));
                }
                !text.call_method0("strip")?.is_truthy()?
            }
            Err(_) => given.is_none(),
        };
        if is_blank {
            return Ok(PyString::new(py, "{}"));
        }
        Ok(self.dumps.bind(py).call1((given,))?.cast_into()?)
    }

    fn custom_arguments<'py>(&self, call: &Bound<'py, PyDict>) -> PyResult<Str<'py>> {
        let (py, given) = (call.py(), field(call, intern!(call.py(), "input"))?);
        let input = if given.is_truthy()? { given } else { PyString::new(py, "").into_any() };
        Ok(self.custom_arguments.bind(py).call1((input,))?.cast_into()?)
    }

    /// A dict as it is, or the fields of a pydantic model or another mapping.
    fn as_dict<'py>(
        &self,
        value: Bound<'py, PyAny>,
        path: Path<'_>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let py = value.py();
        value.cast_into().or_else(|other| {
            let arguments = (other.into_inner(), path());
            Ok(self.as_dict.bind(py).call1(arguments)?.cast_into()?)
        })
    }
}

/// A field's value. A missing field is as good as None.
fn field<'py>(fields: &Bound<'py, PyDict>, key: &Str<'py>) -> PyResult<Bound<'py, PyAny>> {
    Ok(fields.get_item(key)?.unwrap_or_else(|| key.py().None().into_bound(key.py())))
}

/// A field's value, if it is a string.
fn string<'py>(fields: &Bound<'py, PyDict>, key: &Str<'py>) -> PyResult<Option<Str<'py>>> {
    Ok(fields.get_item(key)?.and_then(|value| value.cast_into().ok()))
}
