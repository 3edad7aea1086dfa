//! What can go wrong.

use std::fmt;

use isokern_compiler::ErrorKind;
use serde::Serialize;

use crate::{CompileError, Location};

/// Why a call failed. After any but [`Error::Device`], the device still works.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The WGSL is wrong. It displays with a snippet.
    #[error(transparent)]
    Source(Box<CompileError>),
    /// The call is wrong: its arguments, lengths, types or devices.
    #[error("{0}")]
    Call(String),
    /// The device lacks something that is needed, or is absent.
    #[error("{0}")]
    Unsupported(String),
    /// The host or the device has too little memory.
    #[error("out of memory: cannot allocate {requested} bytes: {reason}")]
    OutOfMemory {
        /// The bytes asked for.
        requested: usize,
        /// The limit that was met.
        reason: String,
    },
    /// The device or its driver failed.
    #[error("device failure: {0}")]
    Device(String),
    /// The `check` device found races, bad indices or waits that cannot end.
    #[error("{}", .0.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n"))]
    Check(Vec<Finding>),
    /// isokern is at fault.
    #[error("{0}")]
    Internal(String),
}

/// The result of a call.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn out_of_memory(requested: usize, reason: impl ToString) -> Self {
        Self::OutOfMemory { requested, reason: reason.to_string() }
    }
}

impl From<CompileError> for Error {
    fn from(error: CompileError) -> Self {
        match error.kind {
            ErrorKind::Source => Self::Source(Box::new(error)),
            ErrorKind::Unsupported => Self::Unsupported(error.to_string()),
            ErrorKind::Internal => Self::Internal(error.to_string()),
        }
    }
}

/// Returns an [`Error::Call`] with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            std::hint::cold_path();
            return Err($crate::Error::Call(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

/// Something that the `check` device saw a kernel do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// What happened, with the variable, index and invocations involved.
    pub message: String,
    /// Where.
    pub location: Option<Location>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "{location}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}
