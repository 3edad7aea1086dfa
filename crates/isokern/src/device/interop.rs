//! Sharing memory and order with other libraries.

use super::Device;
use super::pool::Kind;
use super::queue::Use;
use crate::backend::{Interop, host};
use crate::error::ensure;
use crate::{DynBuffer, Error, Result, Scalar};

impl Device {
    fn interop(&self) -> Result<&dyn Interop> {
        let missing = || Error::Unsupported(format!("{} has no raw handles", self.name()));
        self.backend().interop().ok_or_else(missing)
    }

    /// A buffer over `len` elements that someone else allocated, with no copy. `address` is a
    /// device pointer on CUDA (of the primary context), an `MTLBuffer` on Metal, and a host pointer
    /// where [`host_memory`](crate::Capabilities::host_memory) is set.
    ///
    /// `owner` is dropped when the last view has been, and queued work is done with the memory.
    ///
    /// # Safety
    /// The memory is initialised, and stays valid until then. If it is read-only, the buffer is
    /// never written. Others' use of it is ordered with this device's, for example by
    /// [`Device::wait_for_stream`] and [`Device::signal_stream`].
    pub unsafe fn borrow_raw(
        &self,
        scalar: Scalar,
        address: u64,
        len: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<DynBuffer> {
        if len == 0 {
            return self.zeros_dyn(scalar, 0);
        }
        let size = scalar.size() as usize;
        ensure!(
            address != 0 && address.is_multiple_of(size as u64),
            "{address:#x} is not the address of an array of {scalar}"
        );
        let bytes = len.saturating_mul(size);
        ensure!(bytes <= isize::MAX as usize, "{len} elements of {scalar} cannot exist");
        let memory = if self.capabilities().host_memory {
            host::borrow(address, bytes, owner)
        } else {
            // SAFETY: the caller's promise.
            unsafe { self.interop()?.borrow(address, bytes, Box::new(owner))? }
        };
        DynBuffer::new(self, memory, Kind::Borrowed, bytes, false).cast_to(scalar)
    }

    /// The queue: a `CUstream` or an `MTLCommandQueue`. Work that others put there runs in order
    /// with ours, after a [`Device::flush`].
    pub fn raw_stream(&self) -> Option<usize> {
        self.backend().interop().map(Interop::stream)
    }

    /// Makes later work here wait for the work now on `stream`, without blocking the host.
    ///
    /// # Safety
    /// `stream` is a live stream of the same hardware. On CUDA, 1 and 2 are the legacy and the
    /// per-thread default stream, as in DLPack.
    pub unsafe fn wait_for_stream(&self, stream: usize) -> Result<()> {
        let interop = self.interop()?;
        // SAFETY: the caller's promise.
        unsafe { interop.order(stream, interop.stream()) }
    }

    /// Makes later work on `stream` wait for the work now queued here, without blocking the host.
    ///
    /// # Safety
    /// As for [`Device::wait_for_stream`].
    pub unsafe fn signal_stream(&self, stream: usize) -> Result<()> {
        let interop = self.interop()?;
        // SAFETY: the caller's promise.
        unsafe { interop.order(interop.stream(), stream) }
    }

    /// Waits for the work on all of this process's streams of a CUDA GPU, when the one that matters
    /// is unknown or may have been destroyed.
    pub fn sync_all_streams(&self) -> Result<()> {
        self.interop()?.sync_all()
    }
}

impl DynBuffer {
    /// The first element's address: a device pointer on CUDA, a host pointer on the CPU.
    ///
    /// It is valid while a view of this buffer lives. Order others' work after ours with
    /// [`Device::signal_stream`], and ours after theirs, before the last view is dropped, with
    /// [`Device::wait_for_stream`].
    pub fn raw_address(&self) -> Result<u64> {
        self.settle(Use::Write)?;
        Ok(self.span().address())
    }
}
