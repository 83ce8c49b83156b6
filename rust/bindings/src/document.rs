//! Copies Python values into a JSON [`Document`], so that nothing goes stale if they change later.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple, PyType};
use tooladapter_core::{Document, MAX_DEPTH};

use crate::errors::invalid;
use crate::text::{bytes_of, type_name};

/// Values that share parts can stand for far more JSON than they take in memory.
const MAX_BYTES: usize = 64 << 20;

/// `field` names the value in an error.
pub fn document_of(value: &Bound<'_, PyAny>, field: &str, capacity: usize) -> PyResult<Document> {
    let mut document = Document::with_capacity(capacity);
    match write(value, &mut document, 0) {
        Ok(()) => Ok(document),
        Err(fault) => Err(match *fault {
            Fault::Python(error) => error,
            Fault::Value { mut path, problem } => {
                // A path round a cycle is long, and its start says enough.
                path.drain(..path.len().saturating_sub(8));
                path.push(field.to_owned());
                invalid(path.into_iter().rev().collect::<String>(), problem)
            }
        }),
    }
}

enum Fault {
    Python(PyErr),
    /// The path is innermost first.
    Value {
        path: Vec<String>,
        problem: String,
    },
}

impl From<PyErr> for Box<Fault> {
    fn from(error: PyErr) -> Self {
        Self::new(Fault::Python(error))
    }
}

type Written = Result<(), Box<Fault>>;

#[cold]
fn wrong(problem: impl Into<String>) -> Written {
    Err(Box::new(Fault::Value { path: Vec::new(), problem: problem.into() }))
}

#[cold]
fn below(mut fault: Box<Fault>, step: String) -> Box<Fault> {
    if let Fault::Value { path, .. } = &mut *fault {
        path.push(step);
    }
    fault
}

#[inline(always)]
fn write(value: &Bound<'_, PyAny>, out: &mut Document, depth: usize) -> Written {
    if out.text().len() > MAX_BYTES {
        wrong("is more than 64 MiB as JSON")
    } else if let Ok(text) = value.cast_exact::<PyString>() {
        out.string(&bytes_of(text)?);
        Ok(())
    } else if depth >= MAX_DEPTH {
        wrong(format!("is nested more than {MAX_DEPTH} deep, or holds itself"))
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        write_dict(dict, out, depth)
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        write_items(list.iter(), out, depth)
    } else {
        write_other(value, out, depth)
    }
}

fn write_dict(dict: &Bound<'_, PyDict>, out: &mut Document, depth: usize) -> Written {
    let open = out.open_object();
    for (key, value) in dict {
        let Ok(key) = key.cast_exact::<PyString>().or_else(|_| key.cast()) else {
            return wrong(format!("has a key of type {}, and keys must be str", type_name(&key)));
        };
        out.key(&bytes_of(key)?);
        write(&value, out, depth + 1).map_err(|fault| below(fault, format!(".{key}")))?;
    }
    out.close(open);
    Ok(())
}

fn write_items<'py>(
    items: impl Iterator<Item = Bound<'py, PyAny>>,
    out: &mut Document,
    depth: usize,
) -> Written {
    let open = out.open_array();
    for (index, item) in items.enumerate() {
        write(&item, out, depth + 1).map_err(|fault| below(fault, format!("[{index}]")))?;
    }
    out.close(open);
    Ok(())
}

fn write_other(value: &Bound<'_, PyAny>, out: &mut Document, depth: usize) -> Written {
    let py = value.py();
    if value.is_none() {
        out.null();
    } else if let Ok(flag) = value.cast::<PyBool>() {
        out.boolean(flag.is_true());
    } else if let Ok(text) = value.cast::<PyString>() {
        out.string(&bytes_of(text)?);
    } else if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
        // The base type's `repr`, since an enum has its own.
        let base = if value.is_instance_of::<PyInt>() {
            py.get_type::<PyInt>()
        } else {
            py.get_type::<PyFloat>()
        };
        let Ok(text) = base.call_method1(intern!(py, "__repr__"), (value,)) else {
            return wrong("has more digits than Python will write out");
        };
        if !out.number(text.extract()?) {
            return wrong("must be a finite number");
        }
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        let items = value.try_iter()?.collect::<PyResult<Vec<_>>>()?;
        return write_items(items.into_iter(), out, depth);
    } else if let Ok(mapping) = value.cast::<PyMapping>() {
        let dict = PyDict::new(py);
        dict.update(mapping)?;
        return write_dict(&dict, out, depth);
    } else if value.hasattr(intern!(py, "model_json_schema"))? {
        return write(&from_pydantic(value)?, out, depth);
    } else {
        return wrong(format!("is of type {}, which JSON cannot hold", type_name(value)));
    }
    Ok(())
}

/// A model stands for its fields, and a model class for a tool that takes them.
fn from_pydantic<'py>(model: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = model.py();
    let Ok(class) = model.cast::<PyType>() else {
        return py.import("tooladapter._json")?.call_method1("plain", (model,));
    };
    let (tool, parameters) = (PyDict::new(py), class.call_method0("model_json_schema")?);
    tool.set_item("name", class.name()?)?;
    tool.set_item("description", parameters.call_method1("pop", ("description", py.None()))?)?;
    tool.set_item("parameters", parameters)?;
    Ok(tool.into_any())
}
