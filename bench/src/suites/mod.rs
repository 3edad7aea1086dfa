//! The suites. Each is a module, and a row of [`SUITES`].

mod arrays;
mod compile;
mod kernels;
mod maths;
mod python;
mod rays;
mod runtime;
mod specialisation;
mod trees;

use anyhow::Result;

use crate::bench::Bench;
use crate::peer::Source;

pub struct Suite {
    /// As the command line names it.
    pub name: &'static str,
    /// As docs/performance.md heads it.
    pub title: &'static str,
    /// The CUDA C++ peers, which nvcc starts to build before any suite runs.
    pub cuda: &'static [Source],
    /// Called once for each device.
    pub run: fn(&mut Bench) -> Result<()>,
}

#[rustfmt::skip]
pub const SUITES: &[Suite] = &[
    kernels::SUITE,
    arrays::SUITE,
    arrays::primitives::SUITE,
    arrays::sizes::SUITE,
    arrays::scratch::SUITE,
    maths::SUITE,
    compile::SUITE,
    runtime::SUITE,
    specialisation::SUITE,
    rays::SUITE,
    trees::SUITE,
    python::SUITE,
];
