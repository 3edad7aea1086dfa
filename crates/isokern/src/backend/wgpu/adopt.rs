//! Sharing a `wgpu::Device` and its buffers with an application.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::memory::USAGE;
use super::queue::new_buffer;
use super::{FEATURES, Wgpu, guarded};
use crate::backend::Memory;
use crate::device::pool::Kind;
use crate::device::queue::Use;
use crate::error::ensure;
use crate::{Device, DynBuffer, Error, Options, Result, Scalar};

impl Device {
    /// The features to request of an adapter, where it has them, for [`Device::from_wgpu`].
    pub const WGPU_FEATURES: wgpu::Features = FEATURES;

    /// Runs on an application's own device, within its features and limits. `SHADER_INT64` is
    /// required, and `SHADER_F64` where the driver does not fuse `fma`.
    ///
    /// Work here reaches `queue` by the next [`Device::flush`], in order with the application's.
    pub fn from_wgpu(device: &wgpu::Device, queue: &wgpu::Queue, options: Options) -> Result<Self> {
        let backend = Wgpu::new(device.clone(), queue.clone())?;
        Ok(Self::from_backend("wgpu".into(), Arc::new(backend), &options))
    }

    /// A buffer over all of one that belongs to the adopted device, with no copy. It needs the
    /// usages `STORAGE`, `COPY_SRC` and `COPY_DST`, and a size that is a multiple of 4.
    pub fn borrow_wgpu(&self, scalar: Scalar, buffer: &wgpu::Buffer) -> Result<DynBuffer> {
        let Some(Wgpu { device, .. }) = (self.backend() as &dyn Any).downcast_ref() else {
            return Err(Error::Call(format!("{} is not a wgpu device", self.name())));
        };
        let (usage, bytes) = (buffer.usage(), buffer.size() as usize);
        ensure!(usage.contains(USAGE), "the wgpu buffer has {usage:?}, and needs {USAGE:?}");
        ensure!(bytes.is_multiple_of(4), "the wgpu buffer has {bytes} bytes, not a multiple of 4");
        if bytes == 0 {
            return self.zeros_dyn(scalar, 0);
        }
        // A foreign buffer would otherwise fail only later, with all the work queued beside it.
        let trial = || {
            let mut encoder = device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(buffer, 0, &new_buffer(device, 4, USAGE), 0, 4);
            Ok(encoder.finish())
        };
        guarded(device, trial)
            .map_err(|error| Error::Call(format!("the wgpu buffer is unusable: {error}")))?;
        let memory = Memory::opaque(bytes, buffer.clone());
        DynBuffer::new(self, memory, Kind::Borrowed, bytes, false).cast_to(scalar)
    }
}

impl DynBuffer {
    /// On wgpu: the buffer that holds this one, and its bytes there, with the work so far submitted.
    ///
    /// The bytes are this buffer's only while a view of it lives.
    pub fn wgpu_buffer(&self) -> Result<(wgpu::Buffer, Range<u64>)> {
        let span = self.span();
        let Some(buffer) = span.memory.handle.downcast_ref::<wgpu::Buffer>() else {
            return Err(Error::Call(format!(
                "the buffer is on {}, not on wgpu",
                self.device().name()
            )));
        };
        self.settle(Use::Write)?;
        self.device().flush()?;
        Ok((buffer.clone(), span.offset as u64..(span.offset + span.bytes) as u64))
    }
}
