//! Tests of the public API.

mod buffers;
mod caching;
mod checker;
mod common;
mod conformance;
#[cfg(feature = "cpu")]
mod cpu;
mod cuda;
mod events;
mod exact_sums;
mod launches;
mod limits;
mod maps;
mod maths;
#[cfg(all(feature = "metal", target_os = "macos"))]
mod metal;
mod primitives;
mod raised;
mod random;
#[cfg(feature = "ray")]
mod rays;
mod reductions;
mod replay;
mod specialisation;
mod threads;
mod trees;
#[cfg(feature = "wgpu")]
mod wgpu;
