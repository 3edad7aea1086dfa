//! The contract between the runtime and a device.
//!
//! A back end is one in-order queue: every call takes effect after those that returned before it,
//! whichever thread made them. Validation, pooling, zeroing, caching and specialisation are done
//! above it. Spans lie within their memory, and only those of a launch may be empty.

#![allow(dead_code, reason = "each build has only some of the back ends that use this")]

#[cfg(any(all(feature = "metal", target_os = "macos"), feature = "wgpu"))]
mod builtin;
pub(crate) mod check;
#[cfg(feature = "cpu")]
pub(crate) mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
pub(crate) mod drivers;
pub(crate) mod host;
mod memory;
#[cfg(all(feature = "metal", target_os = "macos"))]
mod metal;
#[cfg(feature = "wgpu")]
mod wgpu;

use std::any::Any;
use std::mem::MaybeUninit;
use std::time::Duration;

use isokern_compiler::{Interface, ir};

pub(crate) use memory::{Memory, Span};

use crate::{Capabilities, Error, Finding, Native, Result};

/// A back end's own loaded kernel. Dropping it must not disturb queued work.
pub(crate) type Code = Box<dyn Any + Send + Sync>;

/// What [`Backend::compile`] makes.
pub(crate) enum Compiled {
    /// Bytes for [`Backend::load`], which are also kept on disk.
    Bytes(Vec<u8>),
    /// Code that cannot be stored.
    Loaded(Code),
}

/// One launch, which matches its kernel's interface.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub code: &'a Code,
    /// Each is at least 1 and at most [`Capabilities::max_groups`]; the product is below 2^32.
    pub groups: [u32; 3],
    /// The value block, aligned to [`ir::VARIABLE_ALIGN`].
    pub values: &'a [u8],
    /// The buffers by slot. An empty one still points into live memory.
    pub buffers: &'a [Span<'a>],
}

/// Something to put on the queue.
#[derive(Clone, Copy)]
pub(crate) enum Command<'a> {
    Launch(Launch<'a>),
    Copy { to: Span<'a>, from: Span<'a> },
    Fill { to: Span<'a>, pattern: &'a [u8] },
}

/// A device. The memory methods default to host memory, as [`Capabilities::host_memory`] needs.
///
/// # Safety of the unsafe methods
/// Spans and code come from this back end. On a host device no other thread writes the spans
/// during the call, or reads those that it writes.
pub(crate) trait Backend: Any + Send + Sync {
    fn capabilities(&self) -> &Capabilities;

    /// Everything beyond the [`Target`](crate::Target) that shapes compiled bytes: the driver, the
    /// OS, the CPU's features. `None` turns the disk cache off.
    fn fingerprint(&self) -> Option<String>;

    /// The failure that ended the device, if one has. This must be cheap.
    fn alive(&self) -> Result<()> {
        Ok(())
    }

    /// Why [`Capabilities::exact`] is false.
    fn inexactness(&self) -> Option<&str> {
        None
    }

    /// Whether the host may use a buffer at [`Memory::host`] once queued work is done. The runtime
    /// then keeps threads apart, as it does on a host device.
    fn host_sees_memory(&self) -> bool {
        self.capabilities().host_memory
    }

    /// A positive multiple of 256 bytes, aligned to at least 64. It is freed when dropped, which
    /// must not disturb queued work. Failure is [`Error::OutOfMemory`].
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        host::allocate(bytes)
    }

    /// Likewise, but the host reads and writes it at [`Memory::host`], even while work runs.
    fn allocate_mapped(&self, _bytes: usize) -> Result<Option<Memory>> {
        Ok(None)
    }

    /// Whether a `copy` between this span and mapped memory beats `write` and `read`, and stores
    /// each 32-bit word once and whole.
    fn copies_quickly(&self, _span: Span) -> bool {
        false
    }

    /// Queues a write; `bytes` has been consumed on return.
    unsafe fn write(&self, to: Span, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise; the lengths are equal.
        unsafe { host::copy(to.host(), bytes.as_ptr(), to.bytes) };
        Ok(())
    }

    /// Waits for queued work, and initialises all of `bytes`.
    unsafe fn read(&self, from: Span, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: as above.
        unsafe { host::copy(bytes.as_mut_ptr().cast(), from.host(), from.bytes) };
        Ok(())
    }

    /// Queues a copy between disjoint spans of one length, at any alignment.
    unsafe fn copy(&self, to: Span, from: Span) -> Result<()> {
        // SAFETY: as above.
        unsafe { host::copy(to.host(), from.host(), to.bytes) };
        Ok(())
    }

    /// Queues whole repeats of `pattern`, which is one byte for zeroing. See [`fill_by_doubling`].
    unsafe fn fill(&self, to: Span, pattern: &[u8]) -> Result<()> {
        // SAFETY: as above.
        unsafe { host::fill(to.host(), to.bytes, pattern) };
        Ok(())
    }

    /// Optimises and translates a freshly lowered module. This runs on a large stack.
    fn compile(&self, module: ir::Module) -> Result<Compiled>;

    /// Loads bytes that `compile` made, perhaps in another process, under the same fingerprint.
    fn load(&self, bytes: &[u8], interface: &Interface) -> Result<Code>;

    /// Loads the user's own code. Its parameters are `interface`'s bindings, in order.
    fn load_native(&self, _native: &Native, _interface: &Interface) -> Result<Code> {
        Err(Error::Unsupported(format!("{} has no native kernels", self.capabilities().name)))
    }

    /// Queues a launch.
    unsafe fn launch(&self, launch: &Launch) -> Result<()>;

    /// Starts queued work.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// Waits for queued work, and reports its errors.
    fn sync(&self) -> Result<()> {
        Ok(())
    }

    /// Queues a marker and starts the work before it, if that can be done without waiting.
    fn mark(&self) -> Result<Option<Box<dyn Mark>>> {
        Ok(None)
    }

    /// Prepares commands for replay, if that beats queueing them again. None of them runs.
    unsafe fn record(&self, _commands: &[Command]) -> Result<Option<Box<dyn Graph>>> {
        Ok(None)
    }

    /// Remarks on the work so far that are not errors.
    fn take_notes(&self) -> Vec<Finding> {
        Vec::new()
    }

    /// The way to share memory and order with other libraries.
    fn interop(&self) -> Option<&dyn Interop> {
        None
    }
}

/// A point in the queue.
pub(crate) trait Mark: Any + Send + Sync {
    fn is_reached(&self) -> Result<bool>;
    fn wait(&self) -> Result<()>;
    /// The device's time since an earlier mark. Both have been reached.
    fn since(&self, earlier: &dyn Mark) -> Result<Duration>;
}

/// Recorded commands. Their code and memory outlive it.
pub(crate) trait Graph: Send + Sync {
    /// Replaces the launch at this position, for later replays.
    unsafe fn update(&mut self, index: usize, launch: &Launch) -> Result<()>;
    unsafe fn replay(&mut self) -> Result<()>;
}

/// Raw handles, in the terms of the device's own API.
pub(crate) trait Interop {
    /// Memory that someone else allocated: a device pointer, or an `MTLBuffer`. `owner` is dropped
    /// once queued work is done with it.
    unsafe fn borrow(
        &self,
        raw: u64,
        bytes: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<Memory>;
    /// The queue.
    fn stream(&self) -> usize;
    /// Makes later work on stream `then` wait for the work now on stream `first`.
    unsafe fn order(&self, first: usize, then: usize) -> Result<()>;
    /// Waits for every stream that this process has on the hardware.
    fn sync_all(&self) -> Result<()> {
        Err(crate::Error::Unsupported("only CUDA can wait for every stream".into()))
    }
}

/// [`Backend::fill`] for any pattern, from one write and a few copies.
pub(crate) unsafe fn fill_by_doubling(
    backend: &dyn Backend,
    to: Span,
    pattern: &[u8],
) -> Result<()> {
    let tile = pattern.repeat(to.bytes.min(32 << 10).div_ceil(pattern.len()));
    let mut done = tile.len();
    // SAFETY: the caller's promise; each copy is from the finished part to the part after it.
    unsafe {
        backend.write(to.part(0, done), &tile)?;
        while done < to.bytes {
            let step = done.min(to.bytes - done);
            backend.copy(to.part(done, step), to.part(0, step))?;
            done += step;
        }
    }
    Ok(())
}
