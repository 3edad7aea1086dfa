//! Random inputs, made in parallel and alike in Rust and in `peers/common.cuh`.

use rayon::prelude::*;

/// The high half of SplitMix64's mixing function.
pub fn random(seed: u32, index: usize) -> u32 {
    let x = (index as u64).wrapping_add((u64::from(seed) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    ((x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
}

/// `len` values, each made of a random word.
pub fn values<T: Send>(len: usize, seed: u32, make: impl Fn(u32) -> T + Sync) -> Vec<T> {
    (0..len).into_par_iter().map(|index| make(random(seed, index))).collect()
}

/// A float in [0, 1) from a random word.
pub fn unit(word: u32) -> f32 {
    (word >> 8) as f32 / (1 << 24) as f32
}

/// `len` floats spread evenly over a range.
pub fn floats(len: usize, seed: u32, range: std::ops::Range<f32>) -> Vec<f32> {
    values(len, seed, |word| range.start + (range.end - range.start) * unit(word))
}
