//! A seeded problem of binary classification.

use super::FEATURES;

pub struct Data {
    pub rows: Vec<[f32; FEATURES]>,
    pub labels: Vec<u8>,
}

impl Data {
    /// Labels follow a noisy function of some features. It is plain arithmetic, so every host makes
    /// the same data.
    pub fn synthetic(count: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut uniform = move || (random.u32(..) >> 8) as f32 / (1 << 23) as f32 - 1.0;
        let example = |_| {
            let x: [f32; FEATURES] = std::array::from_fn(|_| uniform());
            let trend: f32 = (8..24).map(|k| x[k] * 2.0 / k as f32).sum();
            let signal = 2.0 * x[0] * x[1].abs() + x[2] * x[2] - x[3].abs() + trend
                - if x[4] > 0.3 { x[5] } else { x[6] * x[7] };
            (x, u8::from(signal + 0.5 * (uniform() + uniform()) > 0.0))
        };
        let (rows, labels) = (0..count).map(example).unzip();
        Self { rows, labels }
    }
}
