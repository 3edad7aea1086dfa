//! What kernels gain, with nothing asked for, once their stable uniforms are folded in.

use std::time::Instant;

use anyhow::{Result, ensure};
use isokern::{Device, Grid, Options, Specialise, args};

use super::Suite;
use crate::bench::Bench;
use crate::report::Row;
use crate::{data, timing};

pub const SUITE: Suite = Suite { name: "specialisation", title: "Specialisation", cuda: &[], run };

/// The entry point, what it is, and its `size` and `flags`.
const KERNELS: [(&str, &str, u32, u32); 4] = [
    ("convolution", "Convolution of radius 3", 3, 0),
    ("shader", "Shader with feature flags, 8 lights", 8, 2 | 8 | 64),
    ("permutation", "Permutation of a tensor's 6 axes", 13, 6),
    ("noise", "Tiled noise, 6 octaves", 6, 30),
];

const METHOD: &str = "A frame counter changes at each launch. The variant is the one that the \
                      defaults make in the background, and its output is checked to be the same bits.";

/// Seconds for a launch, and the output's bits.
fn measure(
    bench: &Bench,
    specialise: Specialise,
    kernel: (&str, u32, u32),
) -> Result<(f64, Vec<u8>)> {
    let (entry, size, flags) = kernel;
    let options = Options { cache_dir: None, specialise, ..Options::default() };
    let device = Device::open_with(bench.device.name(), options)?;
    let side = if bench.on_cpu() { 1024 } else { 4096 };
    let kernel = device.kernel(include_str!("specialisation.wgsl"), entry)?;
    let image = device.upload(&data::floats(side * side, 1, 0.0..1.0))?;
    let weights = device.upload(&data::floats(900, 2, -1.0..1.0))?;
    let out = device.zeros::<f32>(side * side)?;
    let launch = |frame: u32| {
        let (grid, mut out) = (Grid::threads([side, side]), out.clone());
        kernel.launch(
            grid,
            args! {
                params.side: side, params.size: size, params.flags: flags, params.frame: frame,
                params.gain: 0.5f32, image: &image, weights: &weights, out: &mut out,
            },
        )
    };
    let (mut frames, start) = (1.., Instant::now());
    let mut batch = |calls: u64| -> Result<f64> {
        let work = || frames.by_ref().take(calls as usize).try_for_each(launch).and(device.sync());
        let (done, seconds) = timing::once(work);
        Ok(done.map(|()| seconds)?)
    };
    while specialise == Specialise::Auto && kernel.specialisation().launches == 0 {
        ensure!(start.elapsed().as_secs() < 5, "no variant took over");
        batch(4)?;
    }
    let seconds = timing::seconds(batch)?;
    launch(0)?;
    Ok((seconds, out.to_bytes()?))
}

fn run(bench: &mut Bench) -> Result<()> {
    let mut logs = Vec::new();
    for (entry, work, size, flags) in KERNELS {
        bench.case(entry, |bench| {
            let (generic, expected) = measure(bench, Specialise::Off, (entry, size, flags))?;
            let (ours, bits) = measure(bench, Specialise::Auto, (entry, size, flags))?;
            ensure!(bits == expected, "the bits changed");
            logs.push([ours.ln(), generic.ln()]);
            bench.record(
                Row::time(work, ours, "not specialised", Some(generic)).target(1.0).method(METHOD),
            );
            Ok(())
        });
    }
    if logs.len() == KERNELS.len() {
        let mean =
            |side: usize| (logs.iter().map(|log| log[side]).sum::<f64>() / logs.len() as f64).exp();
        let row = Row::time("Geometric mean", mean(0), "not specialised", Some(mean(1)));
        bench.record(row.target(bench.on_cuda().then_some(1.5)).method(METHOD));
    }
    Ok(())
}
