//! The `protocol` argument: a format to read besides the built-in ones.

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyType};
use tooladapter_core::{Description, Learned, Syntax};

use crate::errors::invalid;

/// Gives the `CompiledDialect` of any `protocol` argument, and keeps it as that one's `_compiled`.
static COMPILER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

/// What a `Dialect` adds to the built-in tables, which is nothing for `None`.
#[pyclass(frozen, module = "tooladapter._core")]
pub struct CompiledDialect(Option<Arc<Learned>>);

#[pymethods]
impl CompiledDialect {
    /// With `has_known_markup`, the markup round its calls is left to the built-in tables.
    #[new]
    #[pyo3(signature = (dialect = None, has_known_markup = false))]
    fn new(dialect: Option<&Bound<'_, PyAny>>, has_known_markup: bool) -> PyResult<Self> {
        let Some(dialect) = dialect else { return Ok(Self(None)) };
        let unreadable = |why: &str| invalid("protocol", format!("cannot be read back: {why}"));
        let not_text = |_| unreadable("it holds a lone surrogate");
        let text = |field: &str| dialect.getattr(field)?.extract::<String>().map_err(not_text);
        let texts =
            |field: &str| dialect.getattr(field)?.extract::<Vec<String>>().map_err(not_text);
        let description = Description {
            call: text("call")?,
            syntax: match text("syntax")?.as_str() {
                "json" => Syntax::Json,
                "json_string" => Syntax::JsonString,
                "python" => Syntax::Python,
                "tags" => Syntax::Tags,
                "cdata" => Syntax::Cdata,
                "json_values" => Syntax::JsonValues,
                "quoted" => Syntax::Quoted,
                _ => return Err(unreadable("its syntax has no reader")),
            },
            argument: text("argument")?,
            argument_separator: text("argument_separator")?,
            quote: text("quote")?,
            separator: text("separator")?,
            section: text("section")?,
            result: text("result")?,
            reasoning: text("reasoning")?,
            control_tokens: texts("control_tokens")?,
            stop: texts("stop")?,
            has_known_markup,
        };
        Ok(Self(Learned::compile(&description).map_err(unreadable)?.map(Arc::new)))
    }

    /// Its copy is None, so that a copy of the protocol that keeps it is compiled afresh.
    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, ()) {
        (py.None().into_bound(py).get_type(), ())
    }
}

#[inline]
pub fn learned_from(protocol: Option<&Bound<'_, PyAny>>) -> PyResult<Option<Arc<Learned>>> {
    let Some(protocol) = protocol else { return Ok(None) };
    let learned =
        |it: &Bound<'_, PyAny>| Some(it.cast_exact::<CompiledDialect>().ok()?.get().0.clone());
    let py = protocol.py();
    let kept = || match protocol.is_instance_of::<PyString>() {
        true => None,
        false => learned(&protocol.getattr(intern!(py, "_compiled")).ok()?),
    };
    if let Some(learned) = learned(protocol).or_else(kept) {
        return Ok(learned);
    }
    let compiler = COMPILER.import(py, "tooladapter._dialect.reading", "compiled")?;
    Ok(compiler.call1((protocol,))?.cast_exact::<CompiledDialect>()?.get().0.clone())
}

/// `starts_in_reasoning` as it was given, or else true if `protocol` is a `Dialect` that says so.
#[inline]
pub fn start_of_reply(given: Option<bool>, protocol: Option<&Bound<'_, PyAny>>) -> Option<bool> {
    given.or_else(|| {
        let protocol = protocol.filter(|it| !it.is_instance_of::<PyString>())?;
        let field = protocol.getattr(intern!(protocol.py(), "starts_in_reasoning")).ok()?;
        field.is_truthy().ok()?.then_some(true)
    })
}
