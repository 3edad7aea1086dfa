//! Apple's GPUs, through Metal 3.
//!
//! Every call into Metal is inside an autorelease pool: methods here open one, and [`Held`] opens
//! one to release its object.

mod memory;
mod pipeline;
mod probe;
mod queue;

use std::any::Any;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::sync::Arc;

use isokern_compiler::raise::Apple;
use isokern_compiler::{Interface, ir};
use objc2::Message;
use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSProcessInfo;
use objc2_metal::{MTLCopyAllDevices, MTLDevice, MTLGPUFamily};

use self::queue::Queue;
use super::builtin::{Copier, fill_bytes};
use super::{Backend, Code, Compiled, Interop, Launch, Mark, Memory, Span, fill_by_doubling};
use crate::{Capabilities, Error, Native, Result};

/// Metal does not tell a GPU's cores, and this is about the middle of Apple's range.
const COMPUTE_UNITS: u32 = 32;

/// A grid's threads along an axis must number under 2^32.
const MOST_GROUPS: u32 = u32::MAX / 1024;

/// One of Metal's objects, which any thread may release.
struct Held<P: ?Sized>(ManuallyDrop<Retained<ProtocolObject<P>>>);

// SAFETY: Metal's objects belong to no thread. Those that are not thread-safe, command buffers that
// are being encoded and their encoders, are used only under the queue's lock.
unsafe impl<P: ?Sized> Send for Held<P> {}
// SAFETY: as above.
unsafe impl<P: ?Sized> Sync for Held<P> {}

impl<P: ?Sized> Held<P> {
    fn new(object: Retained<ProtocolObject<P>>) -> Self {
        Self(ManuallyDrop::new(object))
    }

    fn raw(&self) -> usize {
        Retained::as_ptr(&self.0).expose_provenance()
    }
}

impl<P: ?Sized> Clone for Held<P> {
    fn clone(&self) -> Self {
        Self::new(self.retain())
    }
}

impl<P: ?Sized> Deref for Held<P> {
    type Target = ProtocolObject<P>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<P: ?Sized> Drop for Held<P> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        autoreleasepool(|_| unsafe { ManuallyDrop::drop(&mut self.0) });
    }
}

/// Metal gave nil, and no reason.
fn refused(what: &str) -> Error {
    Error::Device(format!("Metal cannot make {what}"))
}

struct Metal {
    device: Held<dyn MTLDevice>,
    queue: Arc<Queue>,
    capabilities: Capabilities,
    apple: Apple,
    macos: [isize; 2],
    fingerprint: String,
    /// What the probe found wrong.
    inexact: Option<String>,
    copier: Copier,
}

/// A discrete GPU comes before an integrated one.
fn devices() -> Vec<Held<dyn MTLDevice>> {
    let all = MTLCopyAllDevices();
    let mut devices: Vec<_> = (0..all.count()).map(|i| Held::new(all.objectAtIndex(i))).collect();
    devices.sort_by_key(|device| device.isLowPower());
    devices
}

pub(crate) fn count() -> Result<usize> {
    Ok(autoreleasepool(|_| devices().len()))
}

pub(crate) fn open(index: usize) -> Result<Box<dyn Backend>> {
    let mut metal = autoreleasepool(|_| Metal::new(index))?;
    metal.inexact = probe::disagreement(&metal)?;
    metal.capabilities.exact = metal.inexact.is_none();
    Ok(Box::new(metal))
}

impl Metal {
    fn new(index: usize) -> Result<Self> {
        let system = NSProcessInfo::processInfo();
        let version = system.operatingSystemVersion();
        let macos = [version.majorVersion, version.minorVersion];
        if macos < [13, 0] {
            let message = format!("metal needs macOS 13, and this is {}.{}", macos[0], macos[1]);
            return Err(Error::Unsupported(message));
        }
        let gone = || Error::Unsupported(format!("metal:{index} has been removed"));
        let device = devices().into_iter().nth(index).ok_or_else(gone)?;
        let max_buffer_bytes = device.maxBufferLength() as u64;
        let apple = Apple {
            apple_gpu: device.supportsFamily(MTLGPUFamily::Apple7),
            huge_buffers: max_buffer_bytes > 8 << 30,
        };
        let mut target = apple.target(device.name().to_string());
        target.max_workgroup_bytes =
            target.max_workgroup_bytes.min(device.maxThreadgroupMemoryLength() as u32);
        target.max_workgroup_invocations =
            target.max_workgroup_invocations.min(device.maxThreadsPerThreadgroup().width as u32);
        let capabilities = Capabilities {
            target,
            exact: false,
            compute_units: COMPUTE_UNITS,
            memory_bytes: Some(device.recommendedMaxWorkingSetSize()),
            max_buffer_bytes,
            max_groups: [MOST_GROUPS, u32::MAX, u32::MAX],
            binding_alignment: 1,
            host_memory: false,
        };
        Ok(Self {
            queue: Arc::new(Queue::new(&device)?),
            fingerprint: format!("{apple:?} {}", system.operatingSystemVersionString()),
            device,
            capabilities,
            apple,
            macos,
            inexact: None,
            copier: Copier::default(),
        })
    }

    /// Queues work, unless earlier work is known to have failed.
    fn enqueue(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.alive()?;
        autoreleasepool(|_| work())
    }
}

impl Backend for Metal {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn fingerprint(&self) -> Option<String> {
        Some(self.fingerprint.clone())
    }

    fn alive(&self) -> Result<()> {
        self.queue.alive()
    }

    fn inexactness(&self) -> Option<&str> {
        self.inexact.as_deref()
    }

    fn host_sees_memory(&self) -> bool {
        true
    }

    fn allocate(&self, bytes: usize) -> Result<Memory> {
        autoreleasepool(|_| self.new_memory(bytes))
    }

    unsafe fn write(&self, to: Span, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        self.enqueue(|| unsafe { self.upload(to, bytes) })
    }

    unsafe fn read(&self, from: Span, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller's promise.
        autoreleasepool(|_| unsafe { self.download(from, bytes) })
    }

    unsafe fn copy(&self, to: Span, from: Span) -> Result<()> {
        let blit = |to: Span, from: Span| self.enqueue(|| self.copy_words(to, from));
        // SAFETY: the caller's promise.
        unsafe { self.copier.copy(self, [to, from], blit) }
    }

    unsafe fn fill(&self, to: Span, pattern: &[u8]) -> Result<()> {
        let byte = pattern[0];
        let blit = |to: Span| self.enqueue(|| self.fill_words(to, byte));
        // SAFETY: the caller's promise.
        unsafe {
            if pattern.iter().all(|&other| other == byte) {
                fill_bytes(self, to, byte, blit)
            } else {
                fill_by_doubling(self, to, pattern)
            }
        }
    }

    fn compile(&self, module: ir::Module) -> Result<Compiled> {
        autoreleasepool(|_| self.translate(module)).map(Compiled::Bytes)
    }

    fn load(&self, bytes: &[u8], interface: &Interface) -> Result<Code> {
        Ok(Box::new(autoreleasepool(|_| self.load_translated(bytes, interface))?))
    }

    fn load_native(&self, native: &Native, interface: &Interface) -> Result<Code> {
        Ok(Box::new(autoreleasepool(|_| self.load_users(native, interface))?))
    }

    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        // SAFETY: the caller's promise.
        self.enqueue(|| unsafe { self.dispatch(launch) })
    }

    fn flush(&self) -> Result<()> {
        autoreleasepool(|_| self.queue.flush());
        self.alive()
    }

    fn sync(&self) -> Result<()> {
        autoreleasepool(|_| self.queue.sync())
    }

    fn mark(&self) -> Result<Option<Box<dyn Mark>>> {
        Ok(Some(Box::new(autoreleasepool(|_| self.queue.mark())?)))
    }

    fn interop(&self) -> Option<&dyn Interop> {
        Some(self)
    }
}

impl Interop for Metal {
    unsafe fn borrow(
        &self,
        raw: u64,
        bytes: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<Memory> {
        // SAFETY: the caller's promise that it is an `MTLBuffer`.
        autoreleasepool(|_| self.borrowed(unsafe { object(raw as usize) }, bytes, owner))
    }

    fn stream(&self) -> usize {
        self.queue.lend()
    }

    unsafe fn order(&self, first: usize, then: usize) -> Result<()> {
        // SAFETY: the caller's promise that they are command queues.
        let [first, then] = [first, then].map(|queue| unsafe { object(queue) });
        autoreleasepool(|_| self.queue.order(&self.device, first, then))
    }
}

/// # Safety
/// `raw` is a live object that conforms to `P`.
unsafe fn object<'a, P: ?Sized>(raw: usize) -> &'a ProtocolObject<P> {
    // SAFETY: the caller's promise.
    unsafe { &*std::ptr::with_exposed_provenance(raw) }
}
