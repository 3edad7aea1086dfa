//! The kernels as one would write them for a CPU, in plain Rust with rayon: a peer, and the
//! reference for every result.

use rayon::prelude::*;

use super::cases::Problem;
use crate::peer::native;

/// Runs a body on each numbered chunk of a slice, in parallel and with native vectors.
macro_rules! chunks {
    ($slice:expr, $len:expr, |$index:pat_param, $chunk:pat_param| $body:expr) => {
        $slice.par_chunks_mut($len).enumerate().for_each(|($index, $chunk)| {
            native(
                #[inline(always)]
                || $body,
            )
        })
    };
}

const CHUNK: usize = 1 << 12;

/// Neighbouring items that go through a long calculation together, so that it vectorises.
const LANES: usize = 64;

#[inline(always)]
fn add_scaled(sums: &mut [f32], scale: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

/// Sixteen running sums, since Rust does not reorder additions to vectorise them.
#[inline(always)]
fn sum(values: &[f32]) -> f32 {
    let (whole, rest) = values.as_chunks::<16>();
    let lanes =
        whole.iter().fold([0.0; 16], |sums, chunk| std::array::from_fn(|i| sums[i] + chunk[i]));
    lanes.iter().chain(rest).sum()
}

mod applied;
mod textbook;

pub use applied::*;
pub use textbook::*;
