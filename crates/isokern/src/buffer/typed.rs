//! Buffers of a Rust type.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, RangeBounds};

use super::{DynBuffer, Element};
use crate::device::pool::Kind;
use crate::device::queue::Use;
use crate::error::ensure;
use crate::{Device, Result};

/// An array in a device's memory.
///
/// It is a handle: clones, views and casts share the memory, which goes back to the device's pool
/// with the last of them. [`Buffer::duplicate`] copies. Whatever writes takes `&mut`.
#[derive(Clone)]
pub struct Buffer<T> {
    pub(crate) untyped: DynBuffer,
    element: PhantomData<T>,
}

const fn element_size<T>() -> usize {
    const { assert!(size_of::<T>() > 0, "a buffer's elements cannot be empty") };
    size_of::<T>()
}

impl Device {
    /// A buffer of zeros. The zeroing waits for its first use, and is skipped if that
    /// [overwrites](crate::overwrite) it.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate(T::SCALAR, element_size::<T>(), len, Kind::Plain).map(Buffer::wrap)
    }

    /// A buffer with a copy of `data`.
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.zeros(data.len())?;
        buffer.write(data)?;
        Ok(buffer)
    }

    /// A buffer of zeros for kernels that set it back to zero, as the last workgroup of a
    /// reduction does with its ticket counter. It is reused without being filled, so other
    /// callers of this get whatever is left in it.
    pub fn counters<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate(T::SCALAR, element_size::<T>(), len, Kind::Counters).map(Buffer::wrap)
    }

    /// A buffer with the elements of an array of any strides, in row-major order.
    #[cfg(feature = "ndarray")]
    pub fn upload_array<T: Element, D: ndarray::Dimension>(
        &self,
        array: &ndarray::ArrayRef<T, D>,
    ) -> Result<Buffer<T>> {
        let ordered = array.as_standard_layout();
        self.upload(ordered.as_slice().expect("the layout is standard"))
    }
}

impl DynBuffer {
    /// The same buffer with its type, which must be made of the same scalar.
    pub fn typed<T: Element>(&self) -> Result<Buffer<T>> {
        ensure!(
            T::SCALAR.is_none_or(|scalar| self.scalar == Some(scalar)),
            "{self:?} does not hold {}",
            std::any::type_name::<T>()
        );
        self.clone().into_typed()
    }

    pub(super) fn into_typed<T: Element>(self) -> Result<Buffer<T>> {
        self.reinterpret(T::SCALAR, element_size::<T>(), align_of::<T>().min(64)).map(Buffer::wrap)
    }
}

impl<T: Element> Buffer<T> {
    fn wrap(untyped: DynBuffer) -> Self {
        Self { untyped, element: PhantomData }
    }

    /// The same buffer, with its type known only at run time.
    pub fn into_dyn(self) -> DynBuffer {
        self.untyped
    }

    /// A range of the elements, in the same memory.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.untyped.view(range).map(Self::wrap)
    }

    /// The same bytes as elements of another type.
    pub fn cast<U: Element>(&self) -> Result<Buffer<U>> {
        self.untyped.clone().into_typed()
    }

    /// A copy in memory of its own.
    pub fn duplicate(&self) -> Result<Self> {
        self.untyped.duplicate().map(Self::wrap)
    }

    /// Copies a buffer of the same device and length, which may overlap this one.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        self.untyped.copy_from(source)
    }

    /// Sets every element.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.untyped.fill_bytes(bytemuck::bytes_of(&value))
    }

    /// Sets every byte to zero.
    pub fn zero(&mut self) -> Result<()> {
        self.untyped.zero()
    }

    /// Replaces every element. `data` is free to change as soon as this returns.
    pub fn write(&mut self, data: &[T]) -> Result<()> {
        ensure!(
            size_of_val(data) == self.bytes,
            "cannot write {} elements to {self:?}",
            data.len()
        );
        self.untyped.write_bytes(bytemuck::cast_slice(data))
    }

    /// Waits for queued work, and reads every element.
    pub fn read(&self, data: &mut [T]) -> Result<()> {
        ensure!(
            size_of_val(data) == self.bytes,
            "cannot read {self:?} into {} elements",
            data.len()
        );
        self.read_bytes(bytemuck::cast_slice_mut(data))
    }

    /// Waits for queued work, and returns every element.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.collect()
    }

    /// Waits for queued work, and returns one element.
    pub fn get(&self, index: usize) -> Result<T> {
        let mut element = [T::zeroed()];
        self.view(index..=index)?.read(&mut element)?;
        Ok(element[0])
    }

    /// Waits for queued work, and returns the elements as a row-major array of this shape.
    #[cfg(feature = "ndarray")]
    pub fn to_array<S: ndarray::IntoDimension>(
        &self,
        shape: S,
    ) -> Result<ndarray::Array<T, S::Dim>> {
        let shape = shape.into_dimension();
        ndarray::Array::from_shape_vec(shape.clone(), self.to_vec()?)
            .map_err(|_| crate::Error::Call(format!("{self:?} cannot have the shape {shape:?}")))
    }

    /// Lends the elements to `read` with no copy, once queued work is done. `None`, without calling
    /// it, unless the host sees them (on the CPU and on Metal) and this thread is not recording.
    pub fn with_host<R>(&self, read: impl FnOnce(&[T]) -> R) -> Result<Option<R>> {
        // SAFETY: the elements are initialised, and claimed against writers.
        self.lend(Use::Read, |elements| read(unsafe { &*elements }))
    }

    /// [`Buffer::with_host`], to change them.
    pub fn with_host_mut<R>(&mut self, change: impl FnOnce(&mut [T]) -> R) -> Result<Option<R>> {
        // SAFETY: the elements are initialised, and claimed against everyone.
        self.lend(Use::Write, |elements| change(unsafe { &mut *elements }))
    }

    fn lend<R>(&self, how: Use, borrower: impl FnOnce(*mut [T]) -> R) -> Result<Option<R>> {
        let (device, first) = (self.device(), self.span().host().cast::<T>());
        let is_seen = device.backend().host_sees_memory() && !self.span().memory.host.is_null();
        if !is_seen || device.is_recording() || !first.is_aligned() {
            return Ok(None);
        }
        let elements = std::ptr::slice_from_raw_parts_mut(first, self.len());
        device.access(&[(self, how)], || device.sync().map(|()| Some(borrower(elements))))
    }
}

impl<T> Deref for Buffer<T> {
    type Target = DynBuffer;

    fn deref(&self) -> &DynBuffer {
        &self.untyped
    }
}

impl<T> From<Buffer<T>> for DynBuffer {
    fn from(buffer: Buffer<T>) -> Self {
        buffer.untyped
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.untyped.fmt(f)
    }
}
