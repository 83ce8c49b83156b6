//! The reading options, each checked so that a bad one is named.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString};
use tooladapter_core::{MAX_HELD, Options};

use crate::errors::invalid;
use crate::protocol::learned_from;
use crate::text::{bytes_of, expect_string};

/// An argument as it was given, or else its default. `None` is a value like any other.
pub enum Given<'py, T> {
    Value(Bound<'py, PyAny>),
    Default(T),
}

impl<'py, T> FromPyObject<'_, 'py> for Given<'py, T> {
    type Error = std::convert::Infallible;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> Result<Self, Self::Error> {
        Ok(Self::Value(value.to_owned()))
    }
}

impl<'py, T> Given<'py, T> {
    #[inline]
    fn or(self, read: impl FnOnce(&Bound<'py, PyAny>) -> PyResult<T>) -> PyResult<T> {
        match self {
            Self::Value(value) => read(&value),
            Self::Default(default) => Ok(default),
        }
    }
}

impl Given<'_, bool> {
    #[inline]
    pub fn flag(self, name: &str) -> PyResult<bool> {
        self.or(|value| value.extract().map_err(|_| invalid(name, "must be True or False")))
    }
}

/// Tool names, from any collection of them.
#[derive(Default)]
pub struct Names(pub Vec<Vec<u8>>);

impl<'py> FromPyObject<'_, 'py> for Names {
    type Error = PyErr;

    fn extract(names: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if names.is_none() {
            return Ok(Self::default());
        }
        let items = names.try_iter().ok().filter(|_| !names.is_instance_of::<PyString>());
        let items =
            items.ok_or_else(|| invalid("blocked_tools", "must be a collection of names"))?;
        let name =
            |item: PyResult<_>| Ok(bytes_of(expect_string(&item?, "blocked_tools")?)?.into_owned());
        items.map(name).collect::<PyResult<_>>().map(Self)
    }
}

pub const DEFAULT_BUFFER: usize = 10 << 20;

#[inline]
pub fn reading_options(
    protocol: Option<&Bound<'_, PyAny>>,
    starts_in_reasoning: Given<'_, Option<bool>>,
    blocked_tools: Given<'_, Names>,
    drop_rejected: Given<'_, bool>,
    dedupe_calls: Given<'_, bool>,
    max_buffer_bytes: Given<'_, usize>,
) -> PyResult<Options> {
    let limit = |value: &Bound<'_, PyAny>| match value.extract::<Option<usize>>() {
        Ok(limit) if limit != Some(0) && !value.is_instance_of::<PyBool>() => {
            Ok(limit.unwrap_or(MAX_HELD))
        }
        _ => Err(invalid("max_buffer_bytes", "must be a positive int, or None")),
    };
    let unsure = |_| invalid("starts_in_reasoning", "must be True, False or None");
    Ok(Options {
        learned: learned_from(protocol)?,
        starts_in_reasoning: starts_in_reasoning.or(|value| value.extract().map_err(unsure))?,
        blocked_tools: blocked_tools.or(|value| value.extract())?.0,
        drop_rejected: drop_rejected.flag("drop_rejected")?,
        dedupe_calls: dedupe_calls.flag("dedupe_calls")?,
        max_buffer_bytes: max_buffer_bytes.or(limit)?,
        ..Options::default()
    })
}
