//! What the runtime itself costs: launches, replay, transfers, allocation and the kernel cache.

use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use isokern::{Device, Grid, Options, Origin, Program, args, overwrite};

use super::Suite;
use super::compile::NVRTC;
use crate::bench::Bench;
use crate::data;
use crate::peer::{Figures, Source, source};
use crate::report::Row;
use crate::timing::{median, once};

pub const SUITE: Suite = Suite {
    name: "runtime",
    title: "Launches, transfers and the cache",
    cuda: &[CUDA, NVRTC],
    run,
};
const CUDA: Source = source!("runtime.cu", "-lcuda");

const AXPY: &str = "
@group(0) @binding(0) var<uniform> a: u32;
@group(0) @binding(1) var<storage> x: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] += a * x[id.x] + SALT; }";

const EXP: &str = "
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = exp(x[id.x]); }";

fn axpy(salt: u32) -> Program {
    Program::new("axpy.wgsl", AXPY).define("SALT", format!("{salt}u"))
}

/// Programs that no cache has seen, the driver's included.
fn new_programs(count: u32) -> Result<Vec<Program>> {
    let salt = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos() as u32;
    Ok((0..count).map(|index| axpy(salt.wrapping_add(index))).collect())
}

/// A row beside plain CUDA, or alone on other devices.
fn versus(work: &str, ours: f64, peer: &str, theirs: Option<f64>, target: Option<f64>) -> Row {
    Row::time(work, ours, theirs.map_or("", |_| peer), theirs).target(theirs.and(target))
}

fn launches(bench: &mut Bench, cuda: &Figures) -> Result<()> {
    const RECORDED: u32 = 100;
    let (device, driver) = (bench.device.clone(), cuda.get("launch")?);
    let kernel = device.compile(&axpy(0))?;
    let (x, y) = (device.upload(&[1u32; 256])?, device.zeros::<u32>(256)?);
    let (mut out, count) = (y.clone(), std::cell::Cell::new(0));
    let mut launch = || kernel.launch(Grid::groups(1), args! { a: 1u32, x: &x, y: &mut out });
    let direct = bench.seconds(|| launch().map(|()| count.update(|n| n + 1)))?;
    let mut recording = device.record(|| (0..RECORDED).try_for_each(|_| launch()))?;
    let replayed = bench.seconds(|| recording.replay().map(|()| count.update(|n| n + RECORDED)))?;
    ensure!(y.to_vec()? == [count.get(); 256], "a launch was lost");

    let method = "One workgroup of 256 adds to a buffer, so each launch depends on the last. A recording holds 100.";
    let rows = [
        ("Tiny launches, back to back", direct, 1.0),
        ("The same, recorded and replayed", replayed / f64::from(RECORDED), 4.0),
    ];
    for (work, ours, target) in rows {
        bench.record(versus(work, ours, "cuLaunchKernel", driver, Some(target)).method(method));
    }
    bench.beside_cubecl(rows[0].0, direct, "launch")
}

fn round_trip(bench: &mut Bench, cuda: &Figures) -> Result<()> {
    let (device, theirs) = (bench.device.clone(), cuda.get("trip")?);
    let (kernel, grid) = (device.kernel(EXP, "main")?, Grid::threads(1024));
    let (input, mut plain, mut short) =
        (data::floats(1024, 1, -5.0..5.0), [0f32; 1024], [0f32; 1024]);
    let through_buffers = bench.seconds(|| {
        let (x, mut y) = (device.upload(&input)?, device.zeros::<f32>(1024)?);
        kernel.launch(grid, args! { x: &x, y: overwrite(&mut y) })?;
        y.read(&mut plain)
    })?;
    let direct = bench.seconds(|| {
        let x = device.stage(&input)?;
        device.read_back(&mut short, |y| kernel.launch(grid, args! { x: &x, y: overwrite(y) }))
    })?;
    let close = input.iter().zip(plain).all(|(x, y)| (y / x.exp() - 1.0).abs() < 1e-6);
    ensure!(close && plain == short, "the result is wrong");
    let method =
        "The peer copies from and to plain memory on one stream, with buffers that it already has.";
    for (work, ours) in [
        ("1,024 floats: `upload`, exp, `read`", through_buffers),
        ("1,024 floats: `stage`, exp, `read_back`", direct),
    ] {
        bench.record(versus(work, ours, "CUDA C++", theirs, Some(2.0)).method(method));
        bench.beside_cubecl(work, ours, "trip")?;
    }
    Ok(())
}

fn transfers(bench: &mut Bench, cuda: &Figures) -> Result<()> {
    let source = data::values(1 << 28, 1, |word| word);
    let mut back = vec![0; source.len()];
    for (power, size) in [(20, "1 MiB"), (24, "16 MiB"), (30, "1 GiB")] {
        let (source, back) = (&source[..1 << (power - 2)], &mut back[..1 << (power - 2)]);
        let mut buffer = bench.device.zeros::<u32>(source.len())?;
        let up = bench.seconds(|| buffer.write(source))?;
        let down = bench.seconds(|| buffer.read(back))?;
        ensure!(source == back, "the data changed");
        let rate = |seconds: f64| size_of_val(source) as f64 / seconds / 1e9;
        for (key, work, ours, target) in
            [("upload", "Upload", up, 4.0), ("download", "Download", down, 2.0)]
        {
            let theirs = cuda.get(&format!("{key}{power}"))?.map(rate);
            let row = Row::rate(format!("{work} {size}"), rate(ours), "cudaMemcpy", theirs, "GB/s");
            let row = row.target((power == 30).then_some(target));
            bench.record(row.method("From and to a plain slice that has been touched."));
            if power == 30 {
                bench.beside_cubecl(&format!("{work} {size}"), ours, &format!("{key}{power}"))?;
            }
        }
    }
    bench.device.trim();
    Ok(())
}

fn allocation(bench: &mut Bench, cuda: &Figures) -> Result<()> {
    let ours = bench.seconds(|| bench.device.zeros::<u8>(1 << 20))?;
    let theirs = cuda.get("allocate")?;
    bench.record(versus("Allocate and free 1 MiB", ours, "cudaMallocAsync", theirs, Some(3.0)));
    bench.beside_cubecl("Allocate and free 1 MiB", ours, "allocate")
}

fn resident_bytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? * 1024.0)
}

fn flat_memory(bench: &mut Bench) -> Result<()> {
    let device = &bench.device;
    let (kernel, x) = (device.compile(&axpy(0))?, device.upload(&[1u32; 256])?);
    let resident_after = |launches: u32| -> Result<f64> {
        for a in 0..launches {
            let mut y = device.zeros::<u32>(256)?;
            kernel.launch(Grid::groups(1), args! { a: a, x: &x, y: overwrite(&mut y) })?;
        }
        device.sync()?;
        resident_bytes()
    };
    let measure = || Ok::<_, anyhow::Error>((resident_after(20_000)?, resident_after(1_000_000)?));
    let (before, after) =
        std::thread::scope(|scope| scope.spawn(measure).join()).expect("no panic")?;
    let row = Row::alone(
        "Growth of resident memory over a million launches",
        (after - before) / 1024.0,
        "KiB",
    );
    bench.record(
        row.method("On a spawned thread, each with a new buffer and a new scalar, after 20,000."),
    );
    Ok(())
}

fn cache(bench: &mut Bench) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let options = Options { cache_dir: Some(folder.path().into()), ..Options::default() };
    let open = || Device::open_with(bench.device.name(), options.clone());
    let (first, second) = (open()?, open()?);
    first.compile(&new_programs(1)?[0])?;
    let programs = new_programs(32)?;
    let (kernels, parallel) = once(|| first.precompile(&programs, |_, _| ()));
    kernels.into_iter().try_for_each(|kernel| kernel.map(drop))?;
    let mut times = Vec::new();
    for program in &programs {
        let (kernel, seconds) = once(|| second.compile(program));
        ensure!(kernel?.origin() == Origin::Disk, "the cache missed");
        times.push(seconds);
    }

    let nvrtc = if bench.on_cuda() { bench.peers.cuda(&NVRTC, &[])? } else { Figures::default() };
    let theirs = nvrtc.get("all")?;
    let row =
        versus("Precompile 32 small kernels", parallel, "NVRTC, one by one", theirs, Some(6.0));
    bench.record(
        row.method("Each has a new constant, and is loaded and written to the disk cache."),
    );
    let row = Row::time("A small kernel from the disk cache", median(times), "", None);
    bench.record(row.method("To a loaded function, on a device that has not seen it: the median of 32. The aim is 1 ms."));
    Ok(())
}

fn run(bench: &mut Bench) -> Result<()> {
    let compared = ["launch", "trip", "transfer", "allocate"].iter().any(|name| bench.wants(name));
    let cuda = match bench.on_cuda() && compared {
        true => bench.peers.cuda(&CUDA, &[])?,
        false => Figures::default(),
    };
    bench.case("launch", |bench| launches(bench, &cuda));
    bench.case("trip", |bench| round_trip(bench, &cuda));
    if !bench.on_cpu() {
        bench.case("transfer", |bench| transfers(bench, &cuda));
    }
    bench.case("allocate", |bench| allocation(bench, &cuda));
    bench.case("memory", flat_memory);
    bench.case("cache", cache);
    Ok(())
}
