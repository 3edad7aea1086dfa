//! Kernels in a device's own language.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use isokern_compiler::{MAX_VALUE_BYTES, Variant};

use super::compile::Built;
use super::{Form, Forms, Kernel, Origin};
use crate::error::ensure;
use crate::{Binding, Device, Error, Interface, Layout, Place, Result, Role, Scalar, Specialise};

/// Code in a device's own language.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum NativeCode<'a> {
    /// PTX text.
    Ptx(&'a str),
    /// A cubin or fatbin.
    Cubin(&'a [u8]),
    /// CUDA C++ with an `extern "C"` kernel, compiled without fusion. It needs NVRTC.
    Cuda(&'a str),
    /// Metal Shading Language.
    Msl(&'a str),
    /// A compiled Metal library.
    Metallib(&'a [u8]),
}

/// The type of a native kernel's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A pointer to elements that are only read.
    Read(Scalar),
    /// A pointer to elements that may be written.
    ReadWrite(Scalar),
    /// A scalar.
    Value(Scalar),
}

/// A kernel for [`Device::native_kernel`].
#[derive(Clone, Copy, Debug)]
pub struct Native<'a> {
    /// The code.
    pub code: NativeCode<'a>,
    /// The kernel's name in it.
    pub entry: &'a str,
    /// Its parameters in order, with the names that launches give them.
    pub parameters: &'a [(&'a str, Parameter)],
    /// The threads of a block along each axis.
    pub workgroup_size: [u32; 3],
    /// The size of its dynamic shared memory.
    pub shared_bytes: u32,
}

pub(super) fn only_one_form() -> Error {
    Error::Unsupported(
        "a native kernel needs a direct grid within the device's limits and its scalars by value, \
         and cannot be specialised"
            .into(),
    )
}

impl Native<'_> {
    fn interface(&self) -> Interface {
        let (entry, workgroup_size) = (self.entry.into(), self.workgroup_size);
        let mut interface = Interface { entry, workgroup_size, ..Interface::default() };
        for &(name, parameter) in self.parameters {
            let (role, layout, place) = match parameter {
                Parameter::Value(scalar) => {
                    let offset = interface.value_bytes;
                    interface.value_bytes += 16;
                    (Role::Uniform, Layout::Scalar(scalar), Place::Value { offset })
                }
                Parameter::Read(scalar) | Parameter::ReadWrite(scalar) => {
                    let slot = interface.buffer_count;
                    interface.buffer_count += 1;
                    let (element, stride) = (Arc::new(Layout::Scalar(scalar)), scalar.size());
                    let reads = parameter == Parameter::Read(scalar);
                    (
                        if reads { Role::Read } else { Role::ReadWrite },
                        Layout::Array { element, len: None, stride },
                        Place::Buffer { slot, length_offset: None },
                    )
                }
            };
            let layout = Arc::new(layout);
            interface.bindings.push(Binding { name: name.into(), role, layout, place });
        }
        interface
    }
}

impl Device {
    /// Loads a kernel in the device's own language. It launches like any other, on the same
    /// buffers and in queue order, but has no bounds checks and no promise of equal bits.
    ///
    /// # Safety
    /// The code is valid, and `parameters` are its own. In every launch that is made, it stays
    /// within its buffers and writes only those marked [`Parameter::ReadWrite`].
    pub unsafe fn native_kernel(&self, native: &Native) -> Result<Kernel> {
        let (capabilities, size) = (self.capabilities(), native.workgroup_size);
        let (count, most) = (native.parameters.len(), MAX_VALUE_BYTES as usize / 16);
        ensure!(count <= most, "{count} parameters are past the limit of {most}");
        let most = capabilities.max_workgroup_invocations;
        ensure!(
            (1..=most).contains(&size.into_iter().fold(1, u32::saturating_mul)),
            "a workgroup of {size:?} must have from 1 to {most} threads"
        );
        let interface = native.interface();
        let code = self.backend().load_native(native, &interface)?;
        let built =
            Built { interface, code, origin: Origin::Compiled, compile_time: Duration::ZERO };
        let usual = Form::new(None, Variant::default(), built, capabilities, Specialise::Off);
        let forms = Forms { usual: Arc::new(usual), others: Mutex::default() };
        Ok(Kernel { forms: Arc::new(forms), device: self.clone() })
    }
}
