//! `Toolset`, and `tool_choice` checked against one.

use std::collections::HashSet;
use std::sync::{LazyLock, OnceLock};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFrozenSet, PyList, PyMapping, PySet, PyString, PyTuple};
use tooladapter_core::{self as core, Choice, Document, Style, Tools, Validity};

use crate::document::document_of;
use crate::errors::{bad_tool, invalid};
use crate::markup::EscapedTools;
use crate::options::Names;
use crate::text::{bytes_of, scan, string_of};

/// About what one tool takes as JSON.
const BYTES_A_TOOL: usize = 384;

static ANY: LazyLock<core::Toolset> = LazyLock::new(core::Toolset::any);

/// Tool definitions, compiled once. Every `tools` argument takes this or the plain list.
///
/// A definition is a chat or Responses tool, a bare function object, one with `input_schema`, a
/// pydantic model class, or just a name. A toolset is an immutable copy, and safe to share.
#[pyclass(frozen, module = "tooladapter")]
pub struct Toolset {
    /// Definitions that are compiled only if a reply turns out to need them.
    pending: Option<Py<PyAny>>,
    compiled: OnceLock<PyResult<core::Toolset>>,
}

fn compile(definitions: &Bound<'_, PyAny>) -> PyResult<core::Toolset> {
    let py = definitions.py();
    if definitions.is_instance_of::<PySet>() || definitions.is_instance_of::<PyFrozenSet>() {
        // Names, in an order that keeps the prompt the same from run to run.
        return compile(&py.import("builtins")?.call_method1("sorted", (definitions,))?);
    } else if !definitions.is_instance_of::<PyList>() && is_collection(definitions) {
        return compile(&py.get_type::<PyList>().call1((definitions,))?);
    }
    let count = definitions.cast::<PyList>().map_or(1, |list| list.len().min(1024));
    core::Toolset::new(document_of(definitions, "tools", count * BYTES_A_TOOL)?).map_err(bad_tool)
}

/// Whether iterating over `value` gives definitions, as over a generator and unlike over one tool.
fn is_collection(value: &Bound<'_, PyAny>) -> bool {
    let is_one = value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyBytes>()
        || value.cast::<PyMapping>().is_ok()
        || value.hasattr("model_json_schema").unwrap_or(false);
    !is_one && value.try_iter().is_ok()
}

impl Toolset {
    pub fn ready(toolset: core::Toolset) -> Self {
        Self { pending: None, compiled: Ok(toolset).into() }
    }

    fn compiled(&self) -> &PyResult<core::Toolset> {
        let pending = || self.pending.as_ref().expect("a toolset is compiled or pending");
        self.compiled.get_or_init(|| Python::attach(|py| compile(pending().bind(py))))
    }

    pub fn tool(&self, name: &Bound<'_, PyString>) -> PyResult<core::Offered<'_>> {
        let tool = self.checked(name.py())?.get(&bytes_of(name)?);
        tool.ok_or_else(|| invalid("name", "is not one of the tools"))
    }

    pub fn checked(&self, py: Python<'_>) -> PyResult<&core::Toolset> {
        self.compiled().as_ref().map_err(|error| error.clone_ref(py))
    }
}

pub fn tuple_of<'py, 'a>(
    py: Python<'py>,
    names: impl Iterator<Item = &'a [u8]>,
) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, names.map(|name| string_of(py, name)).collect::<PyResult<Vec<_>>>()?)
}

#[pymethods]
impl Toolset {
    #[new]
    fn new(definitions: &Bound<'_, PyAny>) -> PyResult<Self> {
        match definitions.cast::<Self>() {
            Ok(other) => Self::_from_json(other.get().checked(other.py())?.source()),
            Err(_) => compile(definitions).map(Self::ready),
        }
    }

    /// The tools' names, in the order given.
    #[getter]
    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        tuple_of(py, self.checked(py)?.iter().map(|tool| tool.name))
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.checked(py)?.iter().len())
    }

    fn __contains__(&self, name: &Bound<'_, PyString>) -> PyResult<bool> {
        Ok(self.checked(name.py())?.get(&bytes_of(name)?).is_some())
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Toolset({})", self.names(py)?.to_list().repr()?))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        let source = PyBytes::new(py, self.checked(py)?.source());
        Ok((py.get_type::<Self>().getattr("_from_json")?, (source,)))
    }

    #[staticmethod]
    fn _from_json(source: &[u8]) -> PyResult<Self> {
        let document = Document::parse(source).ok_or_else(|| invalid("tools", "is not JSON"))?;
        core::Toolset::new(document).map(Self::ready).map_err(bad_tool)
    }
}

/// A toolset that is compiled only if it is used, which must be before `definitions` can change.
#[pyfunction]
pub fn lazy_toolset(definitions: Py<PyAny>) -> Toolset {
    Toolset { pending: Some(definitions), compiled: OnceLock::new() }
}

/// The tools other than `hidden`, written out for a prompt.
#[pyfunction]
pub fn list_tools<'py>(
    py: Python<'py>,
    tools: &Toolset,
    as_schema: bool,
    hidden: Names,
) -> PyResult<Bound<'py, PyString>> {
    let (toolset, style) =
        (tools.checked(py)?, if as_schema { Style::Schema } else { Style::Lines });
    let mut text = Vec::with_capacity(toolset.source().len());
    let hidden: HashSet<_> = hidden.0.iter().map(Vec::as_slice).collect();
    for tool in toolset.iter().filter(|tool| !hidden.contains(tool.name)) {
        tool.describe(style, &mut text);
    }
    text.pop();
    string_of(py, &text)
}

/// The `$defs` that a grammar needs for one tool, as JSON, with its parameters under `key`.
#[pyfunction]
pub fn portable_definitions<'py>(
    tools: &Toolset,
    name: &Bound<'py, PyString>,
    key: &str,
) -> PyResult<Bound<'py, PyString>> {
    string_of(name.py(), &tools.tool(name)?.portable_definitions(key))
}

/// Checks an answer against the parameters of a tool that stands for its format. The result is
/// what is wrong with it, and why it could not be checked in full.
#[pyfunction]
pub fn validate_answer(
    tools: &Toolset,
    name: &Bound<'_, PyString>,
    answer: &Bound<'_, PyString>,
) -> PyResult<(Option<String>, Option<&'static str>)> {
    let (tool, text) = (tools.tool(name)?, bytes_of(answer)?);
    Ok(match scan(name.py(), text.len(), || tool.validate_answer(&text)) {
        Validity::Valid => (None, None),
        Validity::Invalid(problem) => (Some(problem), None),
        Validity::Unknown(reason) => (None, Some(reason)),
    })
}

/// The quoted types of the hosted tools that were left out.
#[pyfunction]
pub fn hosted_tools(py: Python<'_>, tools: &Toolset) -> PyResult<Vec<String>> {
    Ok(tools.checked(py)?.hosted().to_vec())
}

#[pyfunction]
pub fn has_strict_tool(py: Python<'_>, tools: &Toolset) -> PyResult<bool> {
    Ok(tools.checked(py)?.iter().any(|tool| tool.is_strict()))
}

/// Whether every keyword in the schema of the tool `name` can be applied, as a strict tool needs.
#[pyfunction]
pub fn is_checkable(tools: &Toolset, name: &Bound<'_, PyString>) -> PyResult<bool> {
    Ok(tools.tool(name)?.is_checkable())
}

/// A `tools` argument.
pub enum ToolsArgument {
    Any,
    Shared(Py<Toolset>),
    Own(Box<core::Toolset>),
    Escaped(Py<EscapedTools>),
}

impl ToolsArgument {
    #[inline]
    pub fn of(tools: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let Some(tools) = tools else { return Ok(Self::Any) };
        match tools.cast_exact::<Toolset>() {
            Ok(toolset) => Ok(Self::Shared(toolset.clone().unbind())),
            Err(_) => match tools.cast_exact::<EscapedTools>() {
                Ok(escaped) => Ok(Self::Escaped(escaped.clone().unbind())),
                Err(_) => Ok(Self::Own(compile(tools)?.into())),
            },
        }
    }

    /// Raises if a scan needed the tools and they turned out to be malformed.
    #[inline]
    pub fn check(&self, py: Python<'_>) -> PyResult<()> {
        match self {
            Self::Shared(shared) if shared.get().compiled.get().is_some() => {
                shared.get().checked(py).map(drop)
            }
            Self::Escaped(escaped) => escaped.get().tools.check(py),
            _ => Ok(()),
        }
    }
}

impl Tools for ToolsArgument {
    #[inline]
    fn toolset(&self) -> &core::Toolset {
        match self {
            Self::Any => &ANY,
            // What is read with the stand-in is thrown away by `check`.
            Self::Shared(shared) => shared.get().compiled().as_ref().unwrap_or_else(|_| &ANY),
            Self::Own(toolset) => toolset,
            Self::Escaped(escaped) => escaped.get().tools.toolset(),
        }
    }

    #[inline]
    fn markup(&self) -> Option<&core::Markup> {
        match self {
            Self::Escaped(escaped) => Some(&escaped.get().markup.get().0),
            _ => None,
        }
    }
}

/// What a `tool_choice` asks for.
#[pyclass(frozen, module = "tooladapter._core")]
pub struct CallRule(pub Choice);

impl CallRule {
    pub fn read(tool_choice: &Bound<'_, PyAny>, tools: &ToolsArgument) -> PyResult<Choice> {
        let choice = Choice::read(&document_of(tool_choice, "tool_choice", 64)?, tools.toolset());
        tools.check(tool_choice.py())?;
        choice.map_err(bad_tool)
    }
}

#[pymethods]
impl CallRule {
    #[new]
    fn new(tool_choice: &Bound<'_, PyAny>, tools: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        Self::read(tool_choice, &ToolsArgument::of(tools)?).map(Self)
    }

    #[getter]
    fn required(&self) -> bool {
        self.0.call_required
    }

    #[getter]
    fn allowed<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let names = self.0.allowed_tools.as_ref();
        names.map(|names| tuple_of(py, names.iter().map(Vec::as_slice))).transpose()
    }
}
