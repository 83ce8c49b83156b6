//! Copies a request or a reply, for middleware that may change it.

use pyo3::exceptions::PyRecursionError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

/// More than can be read, so that whatever was read can be put inside something else.
const MAX_DEPTH: usize = 255;

/// A copy of `value` that shares no dict or list with it. `copy_other(value)` gives the copy of
/// anything that is not a plain dict, list, string, number, bool or None.
#[pyfunction]
pub fn copy_json<'py>(
    value: Bound<'py, PyAny>,
    copy_other: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    Ok(copy(&value, copy_other, 0)?.unwrap_or(value))
}

/// The copy, or None if `value` cannot be changed and so needs none.
#[inline]
fn copy<'py>(
    value: &Bound<'py, PyAny>,
    copy_other: &Bound<'py, PyAny>,
    depth: usize,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let is_scalar = value.is_exact_instance_of::<PyString>()
        || value.is_none()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyFloat>();
    if is_scalar { Ok(None) } else { copy_container(value, copy_other, depth).map(Some) }
}

fn copy_container<'py>(
    value: &Bound<'py, PyAny>,
    copy_other: &Bound<'py, PyAny>,
    depth: usize,
) -> PyResult<Bound<'py, PyAny>> {
    if depth > MAX_DEPTH {
        Err(PyRecursionError::new_err("the value is nested too deeply, or holds itself"))
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        let copied = dict.copy()?;
        for (key, member) in &copied {
            if let Some(member) = copy(&member, copy_other, depth + 1)? {
                copied.set_item(key, member)?;
            }
        }
        Ok(copied.into_any())
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        let copied = list.get_slice(0, list.len());
        for (index, item) in copied.iter().enumerate() {
            if let Some(item) = copy(&item, copy_other, depth + 1)? {
                copied.set_item(index, item)?;
            }
        }
        Ok(copied.into_any())
    } else {
        copy_other.call1((value,))
    }
}

/// As `data.count(part)`, which takes over ten times as long on a request of megabytes.
#[pyfunction]
#[pyo3(signature = (data, part, /))]
pub fn count_bytes(data: &[u8], part: &[u8]) -> usize {
    match part {
        [byte] => memchr::memchr_iter(*byte, data).count(),
        _ => memchr::memmem::find_iter(data, part).count(),
    }
}
