//! Tests of the public API.

mod buffers;
mod caching;
mod checker;
mod common;
mod conformance;
mod cuda;
mod launches;
mod maths;
mod random;
#[cfg(feature = "ray")]
mod rays;
mod replay;
mod specialisation;
mod threads;
