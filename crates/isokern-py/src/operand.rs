//! The arrays that a call is given, wherever and however they lie.

use std::borrow::Cow;

use isokern::{Device, Scalar};
use pyo3::intern;
use pyo3::prelude::*;

use crate::array::Array;
use crate::buffer::Buffer;
use crate::dtype::{numpy, stored};
use crate::error::{Result, ensure};
use crate::strided::Strides;
use crate::{dlpack, process};

/// Whose memory an operand is, and so what the end of a call owes them.
#[derive(Clone, Copy, PartialEq)]
pub enum Lender {
    Ourselves,
    /// The work is done by the end of the call.
    Host,
    /// A library whose work goes to this stream.
    Stream(usize),
    /// A library on a GPU that does not tell its stream, and has put ours after it.
    Unknown,
}

pub struct Operand {
    /// With `strides`, its buffer is their span.
    pub array: Array,
    pub strides: Option<Strides>,
    pub lender: Lender,
    /// It keeps a lender's memory alive. No view of `array` outlives the operand, and by its end
    /// the lender's later work, which may reuse the memory, has been put after ours.
    pub loan: Option<Box<dyn Send + Sync>>,
}

impl FromPyObject<'_, '_> for Operand {
    type Error = PyErr;

    fn extract(given: Borrowed<PyAny>) -> PyResult<Self> {
        let py = given.py();
        if let Ok(buffer) = given.cast_exact::<Buffer>() {
            let array = buffer.get().0.clone();
            return Ok(Self { array, strides: None, lender: Lender::Ourselves, loan: None });
        }
        let ndarray = numpy(py)?.ndarray.bind(py);
        if given.get_type().is(ndarray) {
            if let Ok(operand) = dlpack::import_ndarray(&given) {
                return Ok(operand);
            }
        } else if !given.is_instance(ndarray)? && given.hasattr(intern!(py, "__dlpack__"))? {
            return Ok(dlpack::import(&given)?);
        }
        let (plain, is_bf16): (Bound<PyAny>, bool) =
            py.import("isokern._host")?.call_method1("for_dlpack", (given,))?.extract()?;
        let mut operand = dlpack::import_ndarray(&plain)?;
        if is_bf16 {
            let Array { buffer, scalar, .. } = &mut operand.array;
            *buffer = buffer.cast_to(Scalar::Bf16).map_err(crate::error::Error::from)?;
            *scalar = Scalar::Bf16;
        }
        Ok(operand)
    }
}

impl Operand {
    /// The array, if the device can work on it where it lies.
    pub fn in_place(&self, device: &Device) -> Option<&Array> {
        (self.strides.is_none() && self.array.device() == device).then_some(&self.array)
    }

    /// The elements on their own device, copied if they are not dense.
    pub fn dense(&self) -> Result<Cow<'_, Array>> {
        Ok(match &self.strides {
            Some(strides) => Cow::Owned(self.array.like(strides.gather(&self.array.buffer)?)),
            None => Cow::Borrowed(&self.array),
        })
    }

    /// The elements on a device, in memory of their own.
    pub fn copy_to(&self, device: &Device) -> Result<Array> {
        match self.dense()? {
            Cow::Owned(copy) if copy.device() == device => Ok(copy),
            dense => dense.copy_to(device),
        }
    }

    /// The elements on a device, copied only if they must be.
    pub fn on(&self, device: &Device) -> Result<Array> {
        self.in_place(device).map_or_else(|| self.copy_to(device), |array| Ok(array.clone()))
    }

    /// Replaces the elements with those of an array on any device.
    pub fn assign(&self, source: &Array) -> Result<()> {
        let Some(strides) = &self.strides else { return self.array.assign(source) };
        self.array.ensure_takes(&source.shape, source.scalar)?;
        let (span, home) = (&self.array.buffer, self.array.device());
        if source.device() == home && !source.buffer.overlaps(span) {
            strides.scatter(&source.buffer, span)
        } else {
            strides.scatter(&source.copy_to(home)?.buffer, span)
        }
    }

    /// An array that keeps the lender's memory for as long as it needs it.
    pub fn into_shared(self) -> Result<Array> {
        ensure!(
            self.strides.is_none(),
            "only a C-contiguous array can be shared; `Device.upload` copies any"
        );
        let (device, buffer) = (self.array.device(), &self.array.buffer);
        process::enter(device)?;
        self.take_over()?;
        let (scalar, address) = (stored(self.array.scalar), buffer.raw_address()?);
        // SAFETY: it is the same memory, which the loan keeps alive.
        let buffer = unsafe { device.borrow_raw(scalar, address, buffer.len(), self.loan)? };
        Ok(Array { buffer, ..self.array })
    }

    /// Puts our later work after the lender's.
    fn take_over(&self) -> isokern::Result<()> {
        let Lender::Stream(stream) = self.lender else { return Ok(()) };
        // SAFETY: it was the lender's current stream when this call began, on this thread.
        unsafe { self.array.device().wait_for_stream(stream) }
    }

    /// Puts the lender's later work after ours.
    fn hand_back(&self) -> isokern::Result<()> {
        match self.lender {
            Lender::Ourselves | Lender::Host => Ok(()),
            // SAFETY: as above.
            Lender::Stream(stream) => unsafe { self.array.device().signal_stream(stream) },
            Lender::Unknown => self.array.device().sync(),
        }
    }
}

/// Where a call runs: on the device that it names, else on that of its buffers, else on that of its
/// GPU tensors, else on `otherwise`.
pub fn choose_device(
    py: Python,
    named: Option<crate::device::Device>,
    operands: &[&Operand],
    otherwise: &str,
) -> Result<Device> {
    let ours = || operands.iter().filter(|operand| operand.lender == Lender::Ourselves);
    let first = ours().chain(operands).find(|operand| operand.lender != Lender::Host);
    let device = match (named, first) {
        (Some(named), _) => named.0,
        (None, Some(first)) => first.array.device().clone(),
        (None, None) => process::open(py, otherwise, None)?,
    };
    for home in ours().map(|operand| operand.array.device()) {
        let (home_name, name) = (home.name(), device.name());
        ensure!(*home == device, "a buffer is on {home_name}, not {name}; upload it there first");
    }
    Ok(device)
}

/// Does work on the operands without the GIL, in order with the libraries that lent them.
pub fn using<R: Send>(
    py: Python,
    device: &Device,
    operands: &[&Operand],
    work: impl FnOnce() -> Result<R> + Send,
) -> Result<R> {
    for operand in operands {
        let home = operand.array.device();
        process::enter(home)?;
        ensure!(
            operand.lender == Lender::Ourselves || !(device.is_recording() || home.is_recording()),
            "a recording takes buffers, not other libraries' arrays; make them before it"
        );
    }
    process::released(py, device, || {
        let queue = |index: usize| (operands[index].lender, operands[index].array.device());
        let is_new = |&index: &usize| index == 0 || queue(index - 1) != queue(index);
        let lenders = || (0..operands.len()).filter(is_new).map(|index| operands[index]);
        lenders().try_for_each(Operand::take_over)?;
        let result = work();
        let handed = lenders().try_for_each(Operand::hand_back);
        result.and_then(|result| Ok(handed.map(|()| result)?))
    })
}
