//! The compiler behind isokern: WGSL to IR to target code, and the interpreter that defines the IR.
//!
//! It is pure: it touches no device, file or clock. Most programs want the `isokern` crate.

pub mod analysis;
#[cfg(feature = "cpu")]
pub mod cpu;
mod error;
mod front;
mod interface;
pub mod interpret;
pub mod ir;
mod layout;
mod lower;
pub mod passes;
mod program;
pub mod ptx;
#[cfg(feature = "raise")]
pub mod raise;
mod stack;

pub use error::{Error, ErrorKind, Location, Result, SourceMap};
pub use front::{Constant, Override, Parsed, parse};
pub use interface::{Binding, Caveat, Interface, MAX_VALUE_BYTES, Place, Print, Role};
pub use layout::{Field, Layout, Scalar};
pub use program::{Math, MatrixShape, Program, Source, Target, Variant};
pub use stack::with_large_stack;
