//! Reads a chunk that is a dict or the SDK's object, if it holds only a piece of text.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyString};
use tooladapter_core::DeltaField;

use crate::update::Update;

/// Far above any `n` that a server allows.
pub const MAX_CHOICES: usize = 1024;

/// The base of a decoder of chunks. It reads those that hold only a piece of text or reasoning.
///
/// A subclass reads the others: `decode_chunk(chunk)` gives the updates of one.
#[pyclass(subclass, frozen, module = "tooladapter._core")]
pub struct ChunkReader;

#[pymethods]
impl ChunkReader {
    #[new]
    fn new() -> Self {
        Self
    }

    #[pyo3(signature = (chunk, /))]
    fn feed<'py>(slf: &Bound<'py, Self>, chunk: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        match text_of(&chunk).filter(|(choice, ..)| *choice < MAX_CHOICES) {
            Some((choice, field, text)) => {
                let update = Update::of_text(chunk, choice, field, text, 0..0)?;
                Ok(PyList::new(slf.py(), [update])?.into_any())
            }
            None => slf.call_method1(intern!(slf.py(), "decode_chunk"), (chunk,)),
        }
    }
}

fn text_of<'py>(chunk: &Bound<'py, PyAny>) -> Option<(usize, DeltaField, Bound<'py, PyString>)> {
    let (py, chunk) = (chunk.py(), Fields::of(chunk)?);
    if chunk.get(intern!(py, "usage")).is_some() || chunk.get(intern!(py, "error")).is_some() {
        return None;
    }
    let choices = chunk.get(intern!(py, "choices"))?.cast_into_exact::<PyList>().ok()?;
    let choice = (choices.len() == 1).then(|| choices.get_item(0).ok())??;
    let (mut index, mut delta, mut text) = (None, None, None);
    Fields::of(&choice)?.accept_all(|name, value| match name {
        "index" => index.replace(value).is_none(),
        "delta" => delta.replace(value).is_none(),
        _ => false,
    })?;
    Fields::of(&delta?)?.accept_all(|name, value| {
        let field = DeltaField::named(name.as_bytes());
        field.is_some_and(|field| text.replace((field, value)).is_none())
    })?;
    let (index, (field, text)) = (index?.cast_into_exact::<PyInt>().ok()?, text?);
    Some((index.extract().ok()?, field, text.cast_into_exact().ok()?))
}

/// The fields of a dict or a pydantic model that are neither None nor "".
struct Fields<'py> {
    declared: Bound<'py, PyDict>,
    /// Those that a model's class does not declare.
    extra: Option<Bound<'py, PyDict>>,
}

impl<'py> Fields<'py> {
    #[inline]
    fn of(object: &Bound<'py, PyAny>) -> Option<Self> {
        if let Ok(dict) = object.cast::<PyDict>() {
            return Some(Self { declared: dict.clone(), extra: None });
        }
        let declared = object.getattr(intern!(object.py(), "__dict__")).ok()?.cast_into().ok()?;
        let extra = object.getattr(intern!(object.py(), "__pydantic_extra__")).ok()?;
        Some(Self {
            declared,
            extra: extra.cast_into().ok().filter(|extra| !PyDictMethods::is_empty(extra)),
        })
    }

    #[inline]
    fn get(&self, name: &Bound<'py, PyString>) -> Option<Bound<'py, PyAny>> {
        let get = |fields: &Bound<'py, PyDict>| fields.get_item(name).ok()?.filter(is_set);
        get(&self.declared).or_else(|| get(self.extra.as_ref()?))
    }

    /// Shows `accept` each field. The result is None if it refuses one.
    #[inline]
    fn accept_all(&self, mut accept: impl FnMut(&str, Bound<'py, PyAny>) -> bool) -> Option<()> {
        for fields in std::iter::once(&self.declared).chain(&self.extra) {
            for (name, value) in fields.iter().filter(|(_, value)| is_set(value)) {
                accept(name.cast::<PyString>().ok()?.to_str().ok()?, value).then_some(())?;
            }
        }
        Some(())
    }
}

#[inline]
fn is_set(value: &Bound<'_, PyAny>) -> bool {
    let is_blank =
        || value.is_exact_instance_of::<PyString>() && matches!(value.is_truthy(), Ok(false));
    !value.is_none() && !is_blank()
}
