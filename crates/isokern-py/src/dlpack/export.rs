//! Lending our arrays to other libraries.

use std::ptr::NonNull;

use isokern::{Device, DynBuffer};
use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::*;
use crate::array::Array;
use crate::error::{Result, ensure};
use crate::process;

/// CUDA's legacy default stream.
const DEFAULT_STREAM: isize = 1;

/// The consumer has a pointer to `managed`, which is also one to the whole.
#[repr(C)]
struct Export<M> {
    managed: M,
    _lists: Vec<i64>,
    _lent: Lent,
}

struct Lent {
    buffer: DynBuffer,
    /// The consumer's stream, on a GPU.
    stream: Option<isize>,
}

impl Drop for Lent {
    /// A consumer lets go with work still queued, so the memory must not be reused before that.
    fn drop(&mut self) {
        let device = self.buffer.device();
        let Some(stream) = self.stream.filter(|_| process::enter(device).is_ok()) else { return };
        // A failure here has ended the device, and its next call says so.
        let _ = if stream == DEFAULT_STREAM || Some(stream as usize) == device.raw_stream() {
            // SAFETY: these two streams last as long as the process.
            unsafe { device.wait_for_stream(stream as usize) }
        } else {
            // Any other may have been destroyed by now.
            device.sync_all_streams()
        };
    }
}

unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: `capsule` boxed this, and the consumer calls the deleter once.
    drop(unsafe { Box::from_raw(managed.cast::<Export<M>>()) });
}

unsafe extern "C" fn delete_if_unused<M: Managed>(capsule: *mut ffi::PyObject) {
    let name = M::NAMES[0].as_ptr();
    // SAFETY: a capsule that still has its first name owns its tensor.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, name) == 1 {
            delete::<M>(ffi::PyCapsule_GetPointer(capsule, name).cast());
        }
    }
}

/// What `__dlpack_device__` says of a device.
pub fn place_of(device: &Device) -> Place {
    let (backend, index) = device.name().split_once(':').unwrap_or_default();
    let kind = match backend {
        _ if device.capabilities().host_memory => CPU,
        "cuda" => CUDA,
        _ => METAL,
    };
    (kind, index.parse().unwrap_or(0))
}

/// A capsule of the array, which is ready in the order of the consumer's `stream`.
pub fn export<'py>(
    py: Python<'py>,
    array: &Array,
    stream: Option<isize>,
    is_versioned: bool,
    is_copy: bool,
) -> Result<Bound<'py, PyCapsule>> {
    let device = array.device();
    ensure!(!device.is_recording(), "cannot lend a buffer while recording, as nothing has run yet");
    let refuse = |reason: String| Err(PyBufferError::new_err(reason).into());
    let stream = match (place_of(device).0, stream) {
        (CPU, None | Some(NO_STREAM)) => None,
        (CUDA, None) => Some(DEFAULT_STREAM),
        (CUDA, Some(stream @ (NO_STREAM | 1..))) => Some(stream),
        (CPU | CUDA, Some(stream)) => {
            return refuse(format!("{stream} is not a stream of {}", device.name()));
        }
        _ => return refuse(format!("{} cannot share its memory; copy it", device.name())),
    };
    if !array.writable && !is_versioned {
        return refuse("the buffer is read-only, which needs DLPack 1.0".into());
    }
    let address = process::released(py, device, || {
        // This may queue the zeroing, so it comes first.
        let address = array.buffer.raw_address()?;
        if let Some(stream) = stream.filter(|&stream| stream != NO_STREAM) {
            // SAFETY: the consumer vouches for its stream.
            unsafe { device.signal_stream(stream as usize)? };
        }
        Ok(if array.buffer.is_empty() { 0 } else { address })
    })?;
    let lent = Lent { buffer: array.buffer.clone(), stream };
    let flags = if array.writable { 0 } else { READ_ONLY } | if is_copy { IS_COPIED } else { 0 };
    let wrap = if is_versioned { capsule::<Versioned> } else { capsule::<Unversioned> };
    Ok(wrap(py, array, address, flags, lent)?)
}

fn capsule<'py, M: Managed>(
    py: Python<'py>,
    array: &Array,
    address: u64,
    flags: u64,
    lent: Lent,
) -> PyResult<Bound<'py, PyCapsule>> {
    let (shape, rank) = (&array.shape, array.shape.len());
    let strides = (0..rank).map(|axis| shape[axis + 1..].iter().map(|&n| n.max(1)).product());
    let mut lists: Vec<_> = shape.iter().copied().chain(strides).map(|n| n as i64).collect();
    let (device_type, device_id) = place_of(array.device());
    let tensor = Tensor {
        data: address as *mut _,
        device_type,
        device_id,
        rank: rank as i32,
        dtype: DataType::of(array.scalar),
        shape: lists.as_mut_ptr(),
        strides: lists.as_mut_ptr().wrapping_add(rank),
        byte_offset: 0,
    };
    let export = Export { managed: M::new(tensor, flags, delete), _lists: lists, _lent: lent };
    let pointer = NonNull::from(Box::leak(Box::new(export))).cast();
    let destructor = Some(delete_if_unused::<M> as _);
    // SAFETY: the box lives until the consumer or this destructor deletes it.
    unsafe { PyCapsule::new_with_pointer_and_destructor(py, pointer, M::NAMES[0], destructor) }
}
