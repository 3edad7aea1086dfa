//! Operations on whole arrays, for every element type and any length, with the same bits on every
//! exact device. docs/arrays.md and docs/primitives.md are their manual.
//!
//! ```
//! let device = isokern::Device::best()?;
//! let x = device.upload(&[1.0f32, 4.0, 9.0])?;
//! let roots = x.expr().sqrt();                       // nothing runs yet
//! assert_eq!((&roots + 1.0).eval()?.to_vec()?, [2.0, 3.0, 4.0]);
//! assert_eq!((roots * &x).sum()?, 36.0);             // one pass; exact, and rounded once
//! # Ok::<(), isokern::Error>(())
//! ```

mod element;
mod expr;
mod histogram;
pub mod host;
mod map;
mod matmul;
mod number;
mod reduce;
mod scan;
mod schedule;
mod select;
mod sort;
mod workgroup;

pub use expr::{DynExpr, Expr, Float, Formula, Item, Op};
pub use matmul::Matrix;
pub use number::{Number, Value};
pub use reduce::{Along, ExactSum, Reduction, Scope};
pub use scan::Scan;
pub use workgroup::WorkgroupScan;
