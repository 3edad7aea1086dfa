//! A device: its queue, its memory and its kernels.

mod claims;
mod interop;
mod open;
pub(crate) mod pool;
pub(crate) mod queue;
mod replay;

use std::fmt;
use std::ops::Deref;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub use open::{Absent, Devices, Options};
pub use pool::MemoryStats;
pub use replay::Recording;
use serde::Serialize;

use crate::backend::Backend;
use crate::kernel::Kernels;
use crate::{Finding, Result, Target, lock};

/// What a device can do. It dereferences to the [`Target`], which says what kernels may use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Capabilities {
    /// What kernels may use, and the hardware's name.
    #[serde(flatten)]
    pub target: Target,
    /// Whether it keeps the promise of equal bits.
    pub exact: bool,
    /// The multiprocessors of a GPU, or the threads of a CPU.
    pub compute_units: u32,
    /// Its memory, if that is known.
    pub memory_bytes: Option<u64>,
    /// The size of the largest buffer.
    pub max_buffer_bytes: u64,
    /// The most workgroups that it starts along each axis. Larger grids run in a loop.
    pub max_groups: [u32; 3],
    /// The alignment that a bound view needs, whatever its type.
    pub binding_alignment: u32,
    /// Whether buffers are host memory, and work is done by the time its call returns.
    pub host_memory: bool,
}

impl Deref for Capabilities {
    type Target = Target;

    fn deref(&self) -> &Target {
        &self.target
    }
}

/// A GPU or the CPU, with one queue on which work runs in call order.
///
/// Clones share everything. Opening the same hardware again gives a separate device, which does
/// not accept this one's buffers.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    name: String,
    capabilities: Capabilities,
    pub kernels: Kernels,
    pub pool: pool::Pool,
    pub prints: Option<Mutex<Vec<String>>>,
    claims: claims::Claims,
    /// How many threads are inside [`Device::record`], so that others need not ask.
    recorders: AtomicUsize,
    backend: Arc<dyn Backend>,
}

impl Device {
    /// The name that opens it, such as `cuda:0` or `cpu`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What it can do.
    pub fn capabilities(&self) -> &Capabilities {
        &self.0.capabilities
    }

    /// Why it is not [exact](Capabilities::exact), if it is not.
    pub fn inexactness(&self) -> Option<&str> {
        self.backend().inexactness()
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }

    /// Starts the queued work, without waiting for it.
    pub fn flush(&self) -> Result<()> {
        self.backend().flush()
    }

    /// Waits for the queued work, and reports its errors.
    pub fn sync(&self) -> Result<()> {
        self.backend().sync()
    }

    /// How long the device takes over the work that `work` queues. This waits for it.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.refuse_recording("time")?;
        let first = self.backend().mark()?;
        if first.is_none() {
            self.sync()?;
        }
        let start = Instant::now();
        work()?;
        if let Some((first, last)) = first.zip(self.backend().mark()?) {
            last.wait()?;
            return last.since(&*first);
        }
        self.sync()?;
        Ok(start.elapsed())
    }

    /// What the `check` device has seen, since the last call, that may differ between devices.
    pub fn take_notes(&self) -> Vec<Finding> {
        self.backend().take_notes()
    }

    /// The lines that kernels have printed since the last call, under [`Options::keep_prints`].
    pub fn take_prints(&self) -> Vec<String> {
        self.0.prints.as_ref().map_or(Vec::new(), |lines| std::mem::take(&mut lock(lines)))
    }

    /// How much memory its buffers take.
    pub fn memory_stats(&self) -> MemoryStats {
        self.0.pool.stats()
    }

    /// Limits [`MemoryStats::held`]. Past it, allocation gives
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    pub fn set_memory_cap(&self, bytes: Option<usize>) {
        self.0.pool.set_cap(bytes);
    }

    /// Gives the memory of dropped buffers back to the system.
    pub fn trim(&self) {
        self.0.pool.trim();
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.capabilities().name)
    }
}
