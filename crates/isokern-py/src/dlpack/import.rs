//! Borrowing other libraries' arrays.

use std::ffi::{c_int, c_void};
use std::ptr::{NonNull, null_mut};

use isokern::{Device, Scalar};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use pyo3::{ffi, intern};

use super::*;
use crate::array::{Array, Shape, count};
use crate::dtype::{stored, type_name};
use crate::error::{Error, Result, ensure};
use crate::operand::{Lender, Operand};
use crate::process;
use crate::strided::Strides;

/// The functions that a class offers as `__dlpack_c_exchange_api__`.
#[repr(C)]
struct Exchange {
    _major: u32,
    _minor: u32,
    _older: *const c_void,
    _allocate: *const c_void,
    /// It orders no streams.
    export: unsafe extern "C" fn(*mut ffi::PyObject, *mut *mut Versioned) -> c_int,
    _import: *const c_void,
    _describe: *const c_void,
    current_stream: unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> c_int,
}

/// A tensor that is ours to release.
struct Loan<M: Managed>(NonNull<M>);

// SAFETY: nothing writes the struct, and DLPack lets any thread call its deleter.
unsafe impl<M: Managed> Send for Loan<M> {}
// SAFETY: as above.
unsafe impl<M: Managed> Sync for Loan<M> {}

impl<M: Managed> Drop for Loan<M> {
    fn drop(&mut self) {
        // Deleters take the GIL, which ends the thread if the interpreter has stopped.
        // SAFETY: the tensor is alive until this call, which is the only one.
        Python::try_attach(|_| unsafe { self.0.as_ref().deleter().map(|f| f(self.0.as_ptr())) });
    }
}

fn device_at(py: Python, (kind, index): Place) -> Result<Device> {
    match kind {
        CPU | CUDA_HOST => process::cpu(py),
        CUDA | CUDA_MANAGED => process::open(py, &format!("cuda:{index}"), None),
        _ => {
            let reason = format!("the array is on DLPack's device type {kind}; move it to the CPU");
            Err(isokern::Error::Unsupported(reason).into())
        }
    }
}

impl<M: Managed> Loan<M> {
    /// Takes a capsule's tensor, if it is of this form.
    fn take(capsule: &Bound<PyCapsule>) -> Option<Self> {
        let [name, used] = M::NAMES;
        // Asking first saves making an exception.
        if !capsule.is_valid_checked(Some(name)) {
            return None;
        }
        let pointer = capsule.pointer_checked(Some(name)).ok()?;
        // SAFETY: the capsule is valid, and the name is static.
        unsafe { ffi::PyCapsule_SetName(capsule.as_ptr(), used.as_ptr()) };
        Some(Self(pointer.cast()))
    }

    fn into_operand(self, py: Python, lender: Lender) -> Result<Operand> {
        // SAFETY: the producer vouches for the struct until it is released.
        let contents = unsafe { self.0.as_ref() }.contents();
        let (tensor, flags) = contents.ok_or_else(|| Error::call("the array needs DLPack 2"))?;
        let device = device_at(py, (tensor.device_type, tensor.device_id))?;
        let DataType { code, bits, lanes } = tensor.dtype;
        let scalar = Scalar::ALL.into_iter().find(|&scalar| DataType::of(scalar) == tensor.dtype);
        let Some(scalar) = scalar else {
            return Err(Error::call(format!(
                "the array holds {lanes} x {bits} bits of DLPack's type {code}, but isokern takes \
                 bools, integers and real floats of 16 to 64 bits"
            )));
        };
        // SAFETY: as above; each list that is there has an entry for each axis.
        let list = |start: *mut i64| unsafe {
            (!start.is_null()).then(|| std::slice::from_raw_parts(start, tensor.rank as usize))
        };
        let shape: Shape = list(tensor.shape).unwrap_or(&[]).iter().map(|&n| n as usize).collect();
        let dense_len = count(&shape)?;
        let strides = list(tensor.strides).and_then(|strides| Strides::new(&shape, strides));
        let (first, len) = strides.as_ref().map_or((0, dense_len), |all| (all.first, all.span));
        let lowest = tensor.data as u64 + tensor.byte_offset - first as u64 * u64::from(bits / 8);
        // SAFETY: the span lies in the producer's allocation, and an operand keeps that alive and
        // in order. Arrays that are not `writable` are never written.
        let buffer = unsafe { device.borrow_raw(stored(scalar), lowest, len, ())? };
        let array = Array { buffer, shape, scalar, writable: flags & (READ_ONLY | IS_COPIED) == 0 };
        Ok(Operand { array, strides, lender, loan: Some(Box::new(self)) })
    }
}

/// `stream` is where the tensor will be used.
fn through_capsule(given: &Bound<PyAny>, stream: Option<isize>, lender: Lender) -> Result<Operand> {
    let py = given.py();
    let (method, version, options) =
        (intern!(py, "__dlpack__"), intern!(py, "max_version"), PyDict::new(py));
    if let Some(stream) = stream {
        options.set_item(intern!(py, "stream"), stream)?;
    }
    options.set_item(version, VERSION)?;
    let capsule = match given.call_method(method, (), Some(&options)) {
        // Producers from before DLPack 1.0 do not know that keyword.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            options.del_item(version)?;
            given.call_method(method, (), Some(&options))
        }
        other => other,
    };
    from_capsule(capsule?, lender)
}

fn from_capsule(capsule: Bound<PyAny>, lender: Lender) -> Result<Operand> {
    let (py, capsule) = (capsule.py(), capsule.cast_into::<PyCapsule>().map_err(PyErr::from)?);
    if let Some(loan) = Loan::<Versioned>::take(&capsule) {
        return loan.into_operand(py, lender);
    }
    let refusal = || Error::call("`__dlpack__` gave no unused DLPack tensor");
    Loan::<Unversioned>::take(&capsule).ok_or_else(refusal)?.into_operand(py, lender)
}

fn exchange_of(given: &Bound<PyAny>) -> Option<&'static Exchange> {
    let class = given.get_type();
    let capsule = class.getattr(intern!(given.py(), "__dlpack_c_exchange_api__")).ok()?;
    let table = capsule.cast::<PyCapsule>().ok()?.pointer_checked(Some(c"dlpack_exchange_api"));
    let table = table.ok()?.cast::<Exchange>();
    // SAFETY: a table lasts as long as the process, and in every version starts with that version.
    unsafe { if table.cast::<u32>().read() == VERSION.0 { Some(table.as_ref()) } else { None } }
}

/// This is many times quicker than PyTorch's `__dlpack__`, and tells the producer's stream.
fn through_exchange(given: &Bound<PyAny>, exchange: &Exchange) -> Result<Operand> {
    let py = given.py();
    let check = |status| if status == 0 { Ok(()) } else { Err(PyErr::fetch(py)) };
    let mut managed = null_mut();
    // SAFETY: the table is that of the object's class, and the GIL is held.
    check(unsafe { (exchange.export)(given.as_ptr(), &mut managed) })?;
    let refusal = || Error::call(format!("a {} gave no DLPack tensor", type_name(given)));
    let loan = Loan(NonNull::new(managed).ok_or_else(refusal)?);
    let mut operand = loan.into_operand(py, Lender::Host)?;
    let device = operand.array.device();
    if let (CUDA, index) = place_of(device) {
        process::enter(device)?;
        let mut stream = null_mut();
        // SAFETY: as above.
        check(unsafe { (exchange.current_stream)(CUDA, index, &mut stream) })?;
        operand.lender = Lender::Stream(stream as usize);
    }
    Ok(operand)
}

/// DLPack's Python protocol does not tell the producer's stream, but CuPy and Numba tell it here.
fn stream_of(given: &Bound<PyAny>) -> PyResult<usize> {
    let py = given.py();
    given
        .getattr(intern!(py, "__cuda_array_interface__"))?
        .get_item(intern!(py, "stream"))?
        .extract()
}

/// [`import`] for a NumPy array.
pub fn import_ndarray(given: &Bound<PyAny>) -> Result<Operand> {
    // With no keywords it is several times quicker, but NumPy then refuses a read-only array.
    match given.call_method0(intern!(given.py(), "__dlpack__")) {
        Ok(capsule) => from_capsule(capsule, Lender::Host),
        Err(_) => through_capsule(given, None, Lender::Host),
    }
}

/// Borrows an array.
pub fn import(given: &Bound<PyAny>) -> Result<Operand> {
    if let Some(exchange) = exchange_of(given) {
        return through_exchange(given, exchange);
    }
    let (py, method) = (given.py(), intern!(given.py(), "__dlpack_device__"));
    ensure!(given.hasattr(method)?, "a {} does not support DLPack", type_name(given));
    let device = device_at(py, given.call_method0(method)?.extract()?)?;
    let Some(ours) = device.raw_stream() else { return through_capsule(given, None, Lender::Host) };
    match stream_of(given) {
        Ok(theirs) => through_capsule(given, Some(NO_STREAM), Lender::Stream(theirs)),
        Err(_) => through_capsule(given, Some(ours as isize), Lender::Unknown),
    }
}
