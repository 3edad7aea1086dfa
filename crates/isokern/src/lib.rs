//! One WGSL kernel source, compiled at run time for CUDA, Metal or the CPU, with the same bits on
//! each.
//!
//! ```
//! use isokern::{Device, Grid, args};
//!
//! let source = "
//!     @group(0) @binding(0) var<storage> x: array<f32>;
//!     @group(0) @binding(1) var<storage, read_write> y: array<f32>;
//!     @group(0) @binding(2) var<uniform> a: f32;
//!
//!     @compute @workgroup_size(256)
//!     fn main(@builtin(global_invocation_id) id: vec3u) {
//!         y[id.x] += a * x[id.x];
//!     }";
//! let device = Device::best()?;
//! let saxpy = device.kernel(source, "main")?;
//! let x = device.upload(&[1.0f32, 2.0, 3.0])?;
//! let mut y = device.upload(&[10.0f32; 3])?;
//! saxpy.launch(Grid::threads(3), args! { x: &x, y: &mut y, a: 2.0f32 })?;
//! assert_eq!(y.to_vec()?, [12.0, 14.0, 16.0]);
//! # Ok::<(), isokern::Error>(())
//! ```

pub mod array;
mod backend;
mod buffer;
pub mod cache;
mod device;
mod emit;
mod error;
mod kernel;
#[cfg(feature = "ray")]
pub mod ray;
#[cfg(feature = "selftest")]
pub mod selftest;

pub use buffer::{Buffer, Download, DynBuffer, Element};
pub use device::{Absent, Capabilities, Device, Devices, MemoryStats, Options, Recording};
pub use emit::{Emit, emit, override_names};
pub use error::{Error, Finding, Result};
pub use half::{bf16, f16};
#[doc(hidden)]
pub use isokern_compiler as compiler;
pub use isokern_compiler::{
    Binding, Caveat, Error as CompileError, Field, Interface, Layout, Location, Math, MatrixShape,
    Place, Program, Role, Scalar, Source, Target,
};
pub use kernel::{
    Arg, Args, Extent, Grid, Kernel, Native, NativeCode, Origin, Parameter, Specialisation,
    Specialise, overwrite,
};
#[cfg(feature = "ndarray")]
pub use ndarray;
#[cfg(feature = "wgpu")]
pub use wgpu;
pub use {bytemuck, half};

/// Locks a mutex whose contents stay consistent even if a holder panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// The threads that the host runs at once.
fn host_threads() -> usize {
    static COUNT: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}
