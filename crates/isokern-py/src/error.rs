//! isokern's errors as the exceptions of `_errors.py`.

use pyo3::{PyErr, import_exception};

import_exception!(isokern._errors, CallError);
import_exception!(isokern._errors, CheckError);
import_exception!(isokern._errors, DeviceError);
import_exception!(isokern._errors, InternalError);
import_exception!(isokern._errors, OutOfMemoryError);
import_exception!(isokern._errors, SourceError);
import_exception!(isokern._errors, UnsupportedError);

/// An exception, which `?` makes from either side's errors, with or without the GIL.
pub struct Error(PyErr);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn call(message: impl Into<String>) -> Self {
        Self(CallError::new_err(message.into()))
    }
}

impl From<isokern::Error> for Error {
    fn from(error: isokern::Error) -> Self {
        use isokern::Error::*;
        let message = error.to_string();
        Self(match error {
            Source(error) => {
                let location = error.location.map(|at| (at.file, at.line, at.column));
                SourceError::new_err((message, location))
            }
            Call(_) => CallError::new_err(message),
            Unsupported(_) => UnsupportedError::new_err(message),
            OutOfMemory { .. } => OutOfMemoryError::new_err(message),
            Device(_) => DeviceError::new_err(message),
            Check(_) => CheckError::new_err(message),
            _ => InternalError::new_err(message),
        })
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}

/// Raises a `CallError` with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::Error::call(format!($($message)+)).into());
        }
    };
}
pub(crate) use ensure;
