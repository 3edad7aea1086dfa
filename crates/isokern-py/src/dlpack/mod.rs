//! DLPack 1.x, and the unversioned form before it: sharing arrays with other libraries.

mod export;
mod import;

use std::ffi::{CStr, c_void};

pub use export::{export, place_of};
pub use import::{import, import_ndarray};
use isokern::Scalar;

/// The version that is asked for and given.
const VERSION: (u32, u32) = (1, 0);

pub const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_HOST: i32 = 3;
const METAL: i32 = 8;
const CUDA_MANAGED: i32 = 13;

const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;

/// What a consumer gives to order the streams itself.
const NO_STREAM: isize = -1;

/// A device's type and index.
pub type Place = (i32, i32);

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl DataType {
    fn of(scalar: Scalar) -> Self {
        let code = match scalar {
            Scalar::Bool => 6,
            Scalar::Bf16 => 4,
            _ if scalar.is_float() => 2,
            _ if scalar.is_signed() => 0,
            _ => 1,
        };
        Self { code, bits: 8 * crate::dtype::stored(scalar).size() as u8, lanes: 1 }
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    rank: i32,
    dtype: DataType,
    shape: *mut i64,
    /// In elements. Null means dense.
    strides: *mut i64,
    byte_offset: u64,
}

type Deleter<M> = unsafe extern "C" fn(*mut M);

#[repr(C)]
struct Unversioned {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<Deleter<Self>>,
}

#[repr(C)]
struct Versioned {
    major: u32,
    minor: u32,
    context: *mut c_void,
    deleter: Option<Deleter<Self>>,
    flags: u64,
    tensor: Tensor,
}

/// A tensor with the means to release it.
trait Managed: Sized + 'static {
    /// The name of a capsule that owns one, and its name once that has been taken.
    const NAMES: [&'static CStr; 2];

    fn new(tensor: Tensor, flags: u64, deleter: Deleter<Self>) -> Self;

    /// The tensor and its flags, unless their layout is of a later major version.
    fn contents(&self) -> Option<(Tensor, u64)>;

    fn deleter(&self) -> Option<Deleter<Self>>;
}

impl Managed for Unversioned {
    const NAMES: [&'static CStr; 2] = [c"dltensor", c"used_dltensor"];

    fn new(tensor: Tensor, _flags: u64, deleter: Deleter<Self>) -> Self {
        Self { tensor, context: std::ptr::null_mut(), deleter: Some(deleter) }
    }

    /// It has no flags, so producers refuse to give a read-only array in this form.
    fn contents(&self) -> Option<(Tensor, u64)> {
        Some((self.tensor, 0))
    }

    fn deleter(&self) -> Option<Deleter<Self>> {
        self.deleter
    }
}

impl Managed for Versioned {
    const NAMES: [&'static CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

    fn new(tensor: Tensor, flags: u64, deleter: Deleter<Self>) -> Self {
        let (major, minor) = VERSION;
        Self { major, minor, context: std::ptr::null_mut(), deleter: Some(deleter), flags, tensor }
    }

    fn contents(&self) -> Option<(Tensor, u64)> {
        if self.major == VERSION.0 { Some((self.tensor, self.flags)) } else { None }
    }

    fn deleter(&self) -> Option<Deleter<Self>> {
        self.deleter
    }
}
