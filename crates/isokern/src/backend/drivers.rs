//! The back ends of this build.

use super::Backend;
use crate::Result;

/// A way to open one kind of device.
pub(crate) struct Driver {
    pub name: &'static str,
    /// How many numbered devices there are, or why there are none. `None` where there is just one.
    pub count: Option<fn() -> Result<usize>>,
    pub open: fn(usize) -> Result<Box<dyn Backend>>,
}

/// Every back end's name, in order of preference, with the builds that have it.
pub(crate) const NAMES: [(&str, &str); 5] = [
    ("cuda", "the `cuda` cargo feature"),
    ("metal", "macOS and the `metal` cargo feature"),
    ("cpu", "the `cpu` cargo feature"),
    ("wgpu", "the `wgpu` cargo feature"),
    ("check", "any build"),
];

/// The back ends that [`Device::best`](crate::Device::best) chooses from.
pub(crate) const AUTOMATIC: [&str; 3] = ["cuda", "metal", "cpu"];

pub(crate) const DRIVERS: &[Driver] = &[
    #[cfg(feature = "cuda")]
    Driver { name: "cuda", count: Some(super::cuda::count), open: super::cuda::open },
    #[cfg(feature = "cpu")]
    Driver { name: "cpu", count: None, open: super::cpu::open },
    #[cfg(all(feature = "metal", target_os = "macos"))]
    Driver { name: "metal", count: Some(super::metal::count), open: super::metal::open },
    #[cfg(feature = "wgpu")]
    Driver { name: "wgpu", count: Some(super::wgpu::count), open: super::wgpu::open },
    Driver { name: "check", count: None, open: super::check::open },
];
