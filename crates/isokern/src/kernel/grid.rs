//! How many workgroups a launch runs.

use crate::Result;
use crate::error::ensure;

/// A size along one, two or three axes: `n`, `[x, y]` or `[x, y, z]`.
pub trait Extent {
    /// The size along all three.
    fn axes(self) -> [usize; 3];
}

impl Extent for usize {
    fn axes(self) -> [usize; 3] {
        [self, 1, 1]
    }
}

impl Extent for [usize; 2] {
    fn axes(self) -> [usize; 3] {
        [self[0], self[1], 1]
    }
}

impl Extent for [usize; 3] {
    fn axes(self) -> [usize; 3] {
        self
    }
}

/// The size of a launch: fewer than 2^32 workgroups in all. An empty grid does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    size: [usize; 3],
    in_threads: bool,
}

impl Grid {
    /// At least this many invocations, rounded up to whole workgroups.
    pub fn threads(size: impl Extent) -> Self {
        Self { size: size.axes(), in_threads: true }
    }

    /// This many workgroups.
    pub fn groups(size: impl Extent) -> Self {
        Self { size: size.axes(), in_threads: false }
    }

    /// The workgroups along each axis.
    #[inline]
    pub(super) fn resolve(self, workgroup_size: [u32; 3]) -> Result<[u32; 3]> {
        let mut groups = self.size.map(|size| size as u64);
        if groups.contains(&0) {
            return Ok([0; 3]);
        }
        for (count, size) in groups.iter_mut().zip(workgroup_size).filter(|_| self.in_threads) {
            ensure!(
                *count <= 1 << 32,
                "{count} threads along one axis are more than the 2^32 that \
                 `global_invocation_id` tells apart; launch workgroups instead"
            );
            *count = u64::from((*count - 1) as u32 / size) + 1;
        }
        let total = groups.into_iter().fold(1, u64::saturating_mul);
        ensure!(total < 1 << 32, "a grid of {groups:?} workgroups is past the limit of 2^32 - 1");
        Ok(groups.map(|count| count as u32))
    }
}
