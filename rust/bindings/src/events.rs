//! The events as Python sees them: small immutable records of strings.

use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple, PyType};
use tooladapter_core::{self as core, IdSource};

use crate::text::string_of;

/// A field after `beside` is optional, and has no part in comparing or showing the record.
macro_rules! record {
    (
        $(#[$doc:meta])* $name:ident in $module:literal { $($field:ident $(= $default:expr)?),* }
        $(beside $extra:ident: $type:ty)?
    ) => {
        $(#[$doc])*
        #[pyclass(frozen, get_all, module = $module)]
        pub struct $name {
            $(pub $field: Py<PyString>,)*
            $(pub $extra: Option<$type>,)?
        }

        impl $name {
            fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
                PyTuple::new(py, [$(&self.$field),*])
            }
        }

        #[pymethods]
        impl $name {
            #[new]
            #[pyo3(signature = ($($field $(= $default)?),* $(, $extra = None)?))]
            fn new($($field: Py<PyString>,)* $($extra: Option<$type>)?) -> Self {
                Self { $($field,)* $($extra)? }
            }

            #[classattr]
            fn __match_args__(py: Python<'_>) -> PyResult<Bound<'_, PyTuple>> {
                PyTuple::new(py, [$(stringify!($field)),*])
            }

            fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
                self.fields(py)?.eq(other.fields(py)?)
            }

            fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
                self.fields(py)?.hash()
            }

            fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
                let fields = [$(format!("{}={}", stringify!($field), self.$field.bind(py).repr()?)),*];
                Ok(format!("{}({})", stringify!($name), fields.join(", ")))
            }

            fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyTuple>)> {
                Ok((py.get_type::<Self>(), ($(&self.$field,)* $(self.$extra,)?).into_pyobject(py)?))
            }
        }
    };
}

record! {
    /// An event of `StreamParser`: the next piece of the reply's content, in `text`.
    Text in "tooladapter" { text }
}
record! {
    /// An event of `StreamParser`: the next piece of the model's reasoning, in `text`.
    Reasoning in "tooladapter" { text }
}
record! {
    /// A complete call to the tool `name`.
    ///
    /// `arguments` is the valid JSON text of an object. Send `id` back with the tool's result.
    /// From `parse` and `StreamParser`, `span` is the call's start and end in the reply, as Python
    /// indexes it. Otherwise it is None.
    ToolCall in "tooladapter" { id, name, arguments } beside span: (usize, usize)
}
record! {
    /// With `stream_arguments`, says that a call to the tool `name` has begun.
    ///
    /// A `ToolCall` or a `ToolCallAbort` with the same `id` will end it.
    ToolCallStart in "tooladapter" { id, name }
}
record! {
    /// With `stream_arguments`, the next piece of the JSON `arguments` of the call with this `id`.
    ToolCallDelta in "tooladapter" { id, arguments }
}
record! {
    /// With `stream_arguments`, says that the call with this `id` was truncated or is malformed.
    ///
    /// Do not run it.
    ToolCallAbort in "tooladapter" { id }
}
record! {
    /// A record that something was repaired, dropped or refused. It is not an error.
    ///
    /// `kind` is `repaired`, `rejected`, `invalid_arguments`, `truncated`, `duplicate`, `discarded`,
    /// `limit`, `late_reasoning`, `unsupported`, `escaped` or `suspect`. `raw` is the text concerned.
    /// `message` may name tools and parameters, but holds no argument values or prose, so it is safe
    /// to log.
    Notice in "tooladapter" { kind, message, raw = empty() }
}
record! {
    /// The reply broke one of the caller's demands.
    Violation in "tooladapter._core" { broken, message }
}

fn empty() -> Py<PyString> {
    Python::attach(|py| PyString::new(py, "").unbind())
}

impl ToolCall {
    #[inline]
    pub fn of(py: Python<'_>, call: &core::Call, id: Py<PyString>) -> PyResult<Self> {
        let string = |bytes| string_of(py, bytes).map(Bound::unbind);
        let span = Some((call.span.start, call.span.end));
        Ok(Self { id, name: string(&call.name)?, arguments: string(&call.arguments)?, span })
    }
}

/// A new id for a call. `ids` is seeded when the first call needs it.
#[inline]
pub fn next_id(py: Python<'_>, ids: &mut Option<IdSource>) -> PyResult<Py<PyString>> {
    Ok(string_of(py, &ids.get_or_insert_with(IdSource::seeded).next_id().text())?.unbind())
}

impl Notice {
    pub fn of(py: Python<'_>, notice: &core::Notice) -> PyResult<Self> {
        Ok(Self {
            kind: PyString::new(py, notice.kind.name()).unbind(),
            message: PyString::new(py, &notice.message).unbind(),
            raw: string_of(py, &notice.raw)?.unbind(),
        })
    }
}

impl Violation {
    pub fn of(py: Python<'_>, violation: &core::Violation) -> Self {
        let broken = match violation.broken {
            core::Demand::AllowedTools => "allowed_tools",
            core::Demand::RequiredCall => "required_call",
            core::Demand::StrictSchema => "strict_schema",
            core::Demand::StrictFormat => "strict_format",
        };
        Self {
            broken: PyString::new(py, broken).unbind(),
            message: PyString::new(py, &violation.message).unbind(),
        }
    }
}
