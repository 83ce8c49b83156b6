//! Raises the package's own errors, which are defined in Python.

use pyo3::prelude::*;
use tooladapter_core::{BadTool, Demand, Violation};

pyo3::import_exception!(tooladapter._errors, InvalidRequestError);
pyo3::import_exception!(tooladapter._errors, OutputFormatError);
pyo3::import_exception!(tooladapter._errors, ToolAdapterError);
pyo3::import_exception!(tooladapter._errors, ToolChoiceError);
pyo3::import_exception!(tooladapter._events, TooLargeError);

pub fn invalid(field: impl Into<String>, problem: impl Into<String>) -> PyErr {
    InvalidRequestError::new_err((field.into(), problem.into()))
}

pub fn bad_tool(error: BadTool) -> PyErr {
    invalid(error.field, error.problem)
}

/// `text` is what the model wrote.
pub fn violated(violation: Violation, text: Py<PyAny>) -> PyErr {
    match violation.broken {
        Demand::AllowedTools | Demand::RequiredCall => {
            ToolChoiceError::new_err((violation.message, text))
        }
        Demand::StrictSchema | Demand::StrictFormat => {
            OutputFormatError::new_err((violation.message, text))
        }
    }
}
