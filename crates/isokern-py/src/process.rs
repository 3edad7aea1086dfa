//! What belongs to the process: its devices, the GIL, and what is left of them after `fork`.
//!
//! Each device is opened once and never closed. So a tensor from another library has one device to
//! belong to, that library may keep our stream, and no destructor waits for a thread at exit.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use isokern::{Device, Options};
use pyo3::prelude::*;

use crate::error::{Result, ensure};

/// Devices by each name that they were asked for.
type Named = Vec<(String, Device)>;

/// The parent had devices, and so perhaps threads, which this process lacks.
static FORKED: AtomicBool = AtomicBool::new(false);
/// The parent had a GPU, whose driver does not work here.
static GPU_LOST: AtomicBool = AtomicBool::new(false);
/// No thread of this child has been given helpers yet.
static HELPERS_UNCLAIMED: AtomicBool = AtomicBool::new(false);

/// The lock is only held along with the GIL, so `os.fork` never copies it locked.
fn named(_: Python) -> MutexGuard<'static, Named> {
    static NAMED: Mutex<Named> = Mutex::new(Vec::new());
    NAMED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn find(py: Python, name: &str) -> Option<Device> {
    named(py).iter().find(|(known, _)| known == name).map(|(_, device)| device.clone())
}

/// The process's own opening of this hardware, which `device` becomes if it is the first.
pub fn adopt(py: Python, device: &Device) -> Device {
    find(py, device.name()).unwrap_or_else(|| {
        named(py).push((device.name().into(), device.clone()));
        device.clone()
    })
}

/// The device of this name. Only its first opening can have options.
pub fn open(py: Python, name: &str, options: Option<Options>) -> Result<Device> {
    if options.is_none()
        && let Some(device) = find(py, name)
    {
        return Ok(device);
    }
    if !matches!(name, "cpu" | "check") {
        refuse_lost_gpu()?;
    }
    let has_options = options.is_some();
    let opened = py.detach(|| Device::open_with(name, options.unwrap_or_default()))?;
    let device = adopt(py, &opened);
    ensure!(
        !has_options || device == opened,
        "{} is open already, and only the first opening can have options",
        device.name()
    );
    if name != device.name() {
        named(py).push((name.into(), device.clone()));
    }
    Ok(device)
}

pub fn cpu(py: Python) -> Result<Device> {
    open(py, "cpu", None)
}

pub fn refuse_lost_gpu() -> Result<()> {
    const ADVICE: &str = "this process was forked from one that had opened a GPU, and cannot use \
        it; start processes with multiprocessing's `spawn` method, or use the `cpu` device";
    if GPU_LOST.load(Relaxed) { Err(isokern::Error::Device(ADVICE.into()).into()) } else { Ok(()) }
}

/// Makes sure that this thread can use the device.
#[inline]
pub fn enter(device: &Device) -> Result<()> {
    if FORKED.load(Relaxed) {
        replace_helpers();
        if !device.capabilities().host_memory {
            refuse_lost_gpu()?;
        }
    }
    Ok(())
}

/// Does work on a device, without the GIL.
#[inline]
pub fn released<R: Send>(
    py: Python,
    device: &Device,
    work: impl FnOnce() -> Result<R> + Send,
) -> Result<R> {
    enter(device)?;
    py.detach(work)
}

/// The threads of rayon's global pool stay in the parent, and a child would wait for them for ever.
/// So each of its threads joins a pool of its own; only the first has helpers, as none is freed.
#[cold]
fn replace_helpers() {
    thread_local!(static HAS_POOL: Cell<bool> = const { Cell::new(false) });
    if !HAS_POOL.replace(true) {
        let all_or_one = if HELPERS_UNCLAIMED.swap(false, Relaxed) { 0 } else { 1 };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(all_or_one).use_current_thread();
        std::mem::forget(pool.build());
    }
}

/// Called in the child of each `os.fork`.
#[pyfunction]
pub fn after_fork(py: Python) {
    let devices = named(py);
    FORKED.store(!devices.is_empty(), Relaxed);
    GPU_LOST.store(devices.iter().any(|(_, device)| !device.capabilities().host_memory), Relaxed);
    HELPERS_UNCLAIMED.store(true, Relaxed);
}
