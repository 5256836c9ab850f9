//! Converts the library's errors to Python exceptions, whose messages name keywords instead of flags.

use std::io;

use pyo3::{
    exceptions::{PyKeyboardInterrupt, PyValueError},
    prelude::*,
};
use sitefold::{Error, InputError, StateError, Summary};

pub(crate) fn to_python(error: Error) -> PyErr {
    to_python_with_literals(error, Vec::new())
}

/// An I/O error becomes the matching `OSError` subclass, and any other a `ValueError`.
/// `literals` are the paths and argument values that the message may contain.
pub(crate) fn to_python_with_literals(error: Error, mut literals: Vec<String>) -> PyErr {
    if let Error::Input { name, .. }
    | Error::Output { name, .. }
    | Error::State { name, .. }
    | Error::Resume { name, .. } = &error
    {
        literals.push(name.clone());
    }
    if let Error::State {
        source:
            StateError::Differs { first: name, .. } | StateError::Overlaps { first: name, .. } | StateError::Repeats(name),
        ..
    } = &error
    {
        literals.push(name.clone());
    }
    let io_kind = match &error {
        Error::Cancelled => return PyKeyboardInterrupt::new_err(()),
        Error::Input { source, .. } | Error::Output { source, .. } | Error::Spill { source, .. } => Some(source.kind()),
        _ => None,
    };
    build_exception(error.to_string(), literals, io_kind)
}

/// Fails with the error of the first failed input, so that a partial result is never returned as complete.
pub(crate) fn check_inputs(summary: &Summary, mut literals: Vec<String>) -> PyResult<()> {
    let Some((name, error)) = summary.inputs.iter().find_map(|input| Some((&input.name, input.error.as_ref()?))) else {
        return Ok(());
    };
    literals.extend(summary.inputs.iter().map(|input| input.name.clone()));
    let mut message = format!("{name}: {error}");
    for path in &summary.partial_outputs {
        message += &format!("; the incomplete result is in {}", path.display());
        literals.push(path.display().to_string());
    }
    let io_kind = if let InputError::Io(cause) = error { Some(cause.kind()) } else { None };
    Err(build_exception(message, literals, io_kind))
}

fn build_exception(message: String, literals: Vec<String>, io_kind: Option<io::ErrorKind>) -> PyErr {
    let rewritten: PyResult<String> = Python::attach(|py| {
        py.import("sitefold._errors")?.call_method1("rewrite_flags", (message, literals))?.extract()
    });
    match (rewritten, io_kind) {
        (Ok(message), Some(kind)) => io::Error::new(kind, message).into(),
        (Ok(message), None) => value_error(message),
        (Err(error), _) => error,
    }
}

pub(crate) fn value_error(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}
