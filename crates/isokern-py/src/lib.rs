//! The native half of the Python package, over isokern's public API. docs/python.md is its manual.
//!
//! A call reads its arguments while it holds the GIL, and releases it for everything else.

mod arguments;
mod array;
mod buffer;
mod computation;
mod device;
mod dlpack;
mod dtype;
mod error;
mod fastcall;
mod kernel;
mod operand;
mod primitives;
mod process;
mod reduce;
mod scene;
mod strided;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        arguments::Overwrite,
        buffer::{Buffer, from_dlpack},
        computation::map,
        device::{Device, devices},
        kernel::{Kernel, Recording},
        primitives::{gather, histogram, matmul, partition, scan, select, sort, sort_pairs},
        process::after_fork,
        reduce::{ExactSum, dot, exact_sum, reduce},
        scene::Scene,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(py: pyo3::Python<'_>) -> pyo3::PyResult<()> {
        crate::kernel::add_launches(py)
    }
}

/// A report as Python's dicts, lists and numbers.
fn to_python<'py>(py: Python<'py>, report: &impl serde::Serialize) -> PyResult<Bound<'py, PyAny>> {
    let text = serde_json::to_string(report).expect("these types always serialise");
    py.import("json")?.call_method1("loads", (text,))
}
