//! A compiled chat template, and the conversion of Python's values for it.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use tooladapter_template::{MAX_DEPTH, Refusal, Template, Value, failure};

use crate::errors::invalid;
use crate::text::type_name;

pyo3::import_exception!(tooladapter._dialect.template, OutOfStepsError);

/// What each value adds to a request's size, beside its text.
const VALUE_BYTES: usize = 8;
/// Values that share parts can stand for far more than they take in memory.
const MAX_BYTES: usize = 128 << 20;
const MAX_TIME_FORMAT_BYTES: usize = 64;

#[pyclass(frozen, module = "tooladapter._core")]
pub struct Jinja(Template);

#[pymethods]
impl Jinja {
    #[new]
    fn new(source: &str) -> PyResult<Self> {
        let refusal = |cause| invalid("chat_template", format!("cannot be compiled: {cause}"));
        Template::new(source).map(Self).map_err(refusal)
    }

    /// `variables` hold only what JSON can. Other threads run meanwhile.
    #[pyo3(signature = (variables, /))]
    fn render(&self, variables: &Bound<'_, PyDict>) -> PyResult<String> {
        let mut size = 0;
        let mut pairs = vec![(Value::from("strftime_now"), Value::from_function(strftime_now))];
        for (name, value) in variables {
            let name = name.str()?.to_string();
            let value =
                value_of(&value, 0, &mut size).map_err(|problem| invalid(&name, problem))?;
            pairs.push((name.into(), value));
        }
        let rendered = variables.py().detach(|| self.0.render(Value::from_pairs(pairs), size));
        rendered.map_err(refused)
    }
}

fn refused(refusal: Refusal) -> PyErr {
    let problem = format!("refuses the request: {}", refusal.cause);
    if refusal.is_out_of_fuel {
        OutOfStepsError::new_err(("chat_template", problem))
    } else {
        invalid("chat_template", problem)
    }
}

fn strftime_now(format: &str) -> Result<String, tooladapter_template::Error> {
    // The C library would pad a field to any width.
    let has_width = format.as_bytes().windows(3).any(|run| run.iter().all(u8::is_ascii_digit));
    if format.len() > MAX_TIME_FORMAT_BYTES || has_width {
        return Err(failure("the format for strftime_now is too long"));
    }
    let now = Python::attach(|py| {
        py.import("time")?.call_method1(intern!(py, "strftime"), (format,))?.extract::<String>()
    });
    now.map_err(|_| failure("the format for strftime_now is not valid"))
}

/// The error is the problem, in words that follow the variable's name.
fn value_of(value: &Bound<'_, PyAny>, depth: usize, size: &mut usize) -> Result<Value, String> {
    *size += VALUE_BYTES;
    if *size > MAX_BYTES {
        Err("is more than 128 MiB".to_owned())
    } else if let Ok(text) = value.cast::<PyString>() {
        let text = text.to_str().map_err(|_| "holds a lone surrogate, which no prompt can")?;
        *size += text.len();
        Ok(text.into())
    } else if value.is_none() {
        Ok(().into())
    } else if let Ok(flag) = value.cast::<PyBool>() {
        Ok(flag.is_true().into())
    } else if value.is_instance_of::<PyInt>() {
        let number = value.extract::<i64>().map(Value::from);
        let number = number.or_else(|_| value.extract::<i128>().map(Value::from));
        number.map_err(|_| "holds an integer of more than 38 digits".to_owned())
    } else if let Ok(number) = value.cast::<PyFloat>() {
        Ok(number.value().into())
    } else if depth >= MAX_DEPTH {
        Err(format!("is nested more than {MAX_DEPTH} deep, or holds itself"))
    } else if let Ok(dict) = value.cast::<PyDict>() {
        let mut inner = |item: Bound<'_, PyAny>| value_of(&item, depth + 1, size);
        let pairs = dict.iter().map(|(key, item)| Ok((inner(key)?, inner(item)?)));
        pairs.collect::<Result<Vec<_>, _>>().map(Value::from_pairs)
    } else if let Ok(list) = value.cast::<PyList>() {
        list.iter().map(|item| value_of(&item, depth + 1, size)).collect()
    } else if let Ok(tuple) = value.cast::<PyTuple>() {
        tuple.iter().map(|item| value_of(&item, depth + 1, size)).collect()
    } else {
        Err(format!("holds a value of type {}, which JSON cannot", type_name(value)))
    }
}
