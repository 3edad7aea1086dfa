//! Finding and opening devices.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::pool::Pool;
use super::{Device, Shared};
use crate::backend::Backend;
use crate::backend::drivers::{AUTOMATIC, DRIVERS, Driver, NAMES};
use crate::kernel::Kernels;
use crate::{Error, Result, Specialise, cache};

/// How a device is set up.
#[derive(Clone, Debug)]
pub struct Options {
    /// The folder of the disk cache, by default [`cache::default_dir`]. `None` turns it off.
    pub cache_dir: Option<PathBuf>,
    /// The most that the disk cache holds: 1 GiB.
    pub cache_bytes: u64,
    /// See [`Device::set_memory_cap`]. Host memory is always capped at what the machine has.
    pub memory_cap: Option<usize>,
    /// When kernels are specialised.
    pub specialise: Specialise,
    /// Keeps what `debugPrintf` prints for [`Device::take_prints`], rather than writing it to
    /// standard error.
    pub keep_prints: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cache_dir: cache::default_dir(),
            cache_bytes: 1 << 30,
            memory_cap: None,
            specialise: Specialise::default(),
            keep_prints: false,
        }
    }
}

/// What [`Device::list`] found.
#[derive(Clone, Debug, Default)]
pub struct Devices {
    /// The devices that opened, the best first.
    pub present: Vec<Device>,
    /// The back ends that have none, and the devices that did not open.
    pub absent: Vec<Absent>,
}

/// Why a back end or device is missing.
#[derive(Clone, Debug, Serialize)]
pub struct Absent {
    /// The back end, such as `cuda`.
    pub backend: &'static str,
    /// The cause.
    pub reason: String,
}

fn driver(name: &str) -> Result<&'static Driver> {
    DRIVERS.iter().find(|driver| driver.name == name).ok_or_else(|| {
        match NAMES.iter().find(|(known, _)| *known == name) {
            Some((_, needs)) => Error::Unsupported(format!("{name} needs {needs}")),
            None => unknown(name),
        }
    })
}

fn unknown(name: &str) -> Error {
    Error::Call(format!(
        "unknown device `{name}`: use auto, cpu, cuda[:N], metal[:N], wgpu[:N] or check"
    ))
}

fn count(driver: &Driver) -> Result<usize> {
    match driver.count.map_or(Ok(1), |count| count())? {
        0 => Err(Error::Unsupported(format!("there is no {} device", driver.name))),
        count => Ok(count),
    }
}

impl Device {
    /// The device that `ISOKERN_DEVICE` names; otherwise CUDA, else Metal, else the CPU.
    pub fn best() -> Result<Self> {
        Self::open("auto")
    }

    /// Opens `auto` (as [`Device::best`]), `cpu`, `cuda[:N]`, `metal[:N]`, `wgpu[:N]` or `check`.
    pub fn open(name: &str) -> Result<Self> {
        Self::open_with(name, Options::default())
    }

    /// [`Device::open`] with other options.
    pub fn open_with(name: &str, options: Options) -> Result<Self> {
        let mut name = name.trim().to_ascii_lowercase();
        if name == "auto"
            && let Some(chosen) = std::env::var_os("ISOKERN_DEVICE").filter(|name| !name.is_empty())
        {
            name = chosen.to_string_lossy().trim().to_ascii_lowercase();
        }
        if name != "auto" {
            return Self::open_named(&name, &options);
        }
        let mut reasons = Vec::new();
        for backend in AUTOMATIC {
            match Self::open_named(backend, &options) {
                Ok(device) if device.capabilities().exact => return Ok(device),
                Ok(device) => {
                    let why = device.inexactness().unwrap_or_default();
                    tracing::warn!(?device, why, "not exact");
                    reasons.push(format!("{device:?} does not give exact results: {why}"));
                }
                Err(error) => reasons.push(error.to_string()),
            }
            tracing::info!(backend, reason = reasons.last(), "passed over");
        }
        Err(Error::Unsupported(format!("no device is present: {}", reasons.join("; "))))
    }

    /// Opens every device, `check` included, and says why the other back ends have none.
    pub fn list() -> Devices {
        let (mut devices, options) = (Devices::default(), Options::default());
        for (backend, _) in NAMES {
            let opened = match driver(backend).and_then(|driver| Ok((driver, count(driver)?))) {
                Ok((driver, count)) => (0..count).map(|n| Self::new(driver, n, &options)).collect(),
                Err(error) => vec![Err(error)],
            };
            for device in opened {
                match device {
                    Ok(device) => devices.present.push(device),
                    Err(error) => {
                        devices.absent.push(Absent { backend, reason: error.to_string() })
                    }
                }
            }
        }
        devices
    }

    fn open_named(name: &str, options: &Options) -> Result<Self> {
        let (backend, index) = name.split_once(':').unwrap_or((name, "0"));
        let index: usize = index.parse().map_err(|_| unknown(name))?;
        let driver = driver(backend)?;
        let count = count(driver)?;
        if index >= count {
            let last = count - 1;
            return Err(Error::Unsupported(format!("no {name}: the last is {backend}:{last}")));
        }
        Self::new(driver, index, options)
    }

    fn new(driver: &Driver, index: usize, options: &Options) -> Result<Self> {
        let name = driver.count.map_or(driver.name.into(), |_| format!("{}:{index}", driver.name));
        Ok(Self::from_backend(name, (driver.open)(index)?.into(), options))
    }

    pub(crate) fn from_backend(name: String, backend: Arc<dyn Backend>, options: &Options) -> Self {
        Self(Arc::new(Shared {
            name,
            prints: options.keep_prints.then(Default::default),
            capabilities: backend.capabilities().clone(),
            kernels: Kernels::new(backend.clone(), options),
            pool: Pool::new(backend.clone(), options.memory_cap),
            claims: Default::default(),
            recorders: Default::default(),
            backend,
        }))
    }
}
