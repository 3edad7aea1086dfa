//! The one way in which work is timed. `peers/common.cuh` and `peers/common.py` do the same.

use std::time::Instant;

use anyhow::Result;

/// A batch lasts at least this long, so that the wait at its end hardly counts.
const BATCH_SECONDS: f64 = 0.004;
const TOTAL_SECONDS: f64 = 0.06;

/// Seconds for one call, from the fastest of three or more batches that follow a warm-up.
/// `batch` makes that many calls, waits for them, and returns the seconds that they took.
pub fn seconds(mut batch: impl FnMut(u64) -> Result<f64>) -> Result<f64> {
    batch(1)?;
    let mut calls = 1;
    let mut times = vec![batch(calls)?];
    while times[0] < BATCH_SECONDS {
        calls *= 4;
        times[0] = batch(calls)?;
    }
    while times.len() < 3 || times.iter().sum::<f64>() < TOTAL_SECONDS {
        times.push(batch(calls)?);
    }
    Ok(times.into_iter().fold(f64::INFINITY, f64::min) / calls as f64)
}

/// Seconds for one call of work that is done when it returns.
pub fn host_seconds<R>(mut work: impl FnMut() -> R) -> Result<f64> {
    seconds(|calls| Ok(once(|| (0..calls).for_each(|_| drop(std::hint::black_box(work())))).1))
}

/// The result of one call, and its seconds.
pub fn once<R>(work: impl FnOnce() -> R) -> (R, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
