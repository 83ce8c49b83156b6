//! Reads a chunk that is a dict or the SDK's object, if it holds only a piece of text.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyString};
use tooladapter_core::DeltaField;

use crate::update::Update;

/// Far above any `n` that a server allows.
pub const MAX_CHOICES: usize = 1024;

/// The update of a chunk that holds one piece of text or reasoning and nothing else, or None.
#[pyfunction]
pub fn read_text_chunk(chunk: &Bound<'_, PyAny>) -> PyResult<Option<Update>> {
    let found = text_of(chunk).filter(|(choice, ..)| *choice < MAX_CHOICES);
    let update = |(choice, field, text)| Update::of_text(chunk.clone(), choice, field, text, 0..0);
    found.map(update).transpose()
}

fn text_of<'py>(chunk: &Bound<'py, PyAny>) -> Option<(usize, DeltaField, Bound<'py, PyString>)> {
    let (mut choices, mut index, mut delta, mut text) = (None, None, None, None);
    for_set_fields(chunk, |name, value| match name {
        "choices" => choices.replace(value).is_none(),
        name => name != "usage" && name != "error",
    })?;
    let choices = choices?.cast_into_exact::<PyList>().ok().filter(|list| list.len() == 1)?;
    for_set_fields(&choices.get_item(0).ok()?, |name, value| match name {
        "index" => index.replace(value).is_none(),
        "delta" => delta.replace(value).is_none(),
        _ => false,
    })?;
    for_set_fields(&delta?, |name, value| {
        let field = DeltaField::named(name.as_bytes());
        field.is_some_and(|field| text.replace((field, value)).is_none())
    })?;
    let (index, (field, text)) = (index?.cast_into_exact::<PyInt>().ok()?, text?);
    Some((index.extract().ok()?, field, text.cast_into_exact().ok()?))
}

/// Shows `accept` each field of a dict or a pydantic model that is neither None nor "". The result
/// is None if it refuses one.
fn for_set_fields<'py>(
    object: &Bound<'py, PyAny>,
    mut accept: impl FnMut(&str, Bound<'py, PyAny>) -> bool,
) -> Option<()> {
    let mut visit = |fields: &Bound<'py, PyAny>| {
        for (name, value) in fields.cast::<PyDict>().ok()? {
            let is_blank = value.is_exact_instance_of::<PyString>() && !value.is_truthy().ok()?;
            if !(value.is_none() || is_blank) {
                accept(name.cast::<PyString>().ok()?.to_str().ok()?, value).then_some(())?;
            }
        }
        Some(())
    };
    if object.is_instance_of::<PyDict>() {
        return visit(object);
    }
    visit(&object.getattr(intern!(object.py(), "__dict__")).ok()?)?;
    let extra = object.getattr(intern!(object.py(), "__pydantic_extra__")).ok()?;
    if extra.is_none() { Some(()) } else { visit(&extra) }
}
