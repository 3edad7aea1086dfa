//! Cold compilation: of a small kernel, of a large one, and of a Rust program that uses isokern.

use std::process::Command;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use isokern::{Device, Emit, Grid, Options, Program, args};

use super::Suite;
use crate::bench::Bench;
use crate::data;
use crate::peer::{Source, source, succeeded};
use crate::report::Row;
use crate::timing::{median, once};

pub const SUITE: Suite = Suite { name: "compile", title: "Compilation", cuda: &[NVRTC], run };
pub const NVRTC: Source = source!("nvrtc.cu", "-lnvrtc", "-lcuda");

const SMALL: &str = "
@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> x: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < n { y[id.x] = x[id.x] * SALT + y[id.x]; }
}";

/// One of the large kernel's 100 functions; `#` is its number.
const STAGE: &str = "
fn stage#(state: vec3f, index: u32) -> vec3f {
    let weights = table[(index + #u) % arrayLength(&table)];
    var result = state * weights.w + weights.xyz;
    let size = dot(result, result);
    if size > #.5 {
        result = cross(result, weights.zxy) * 0.25;
    } else {
        result += clamp(state.yzx, vec3f(-1.0), vec3f(#.0));
    }
    var bits = (index ^ SALT) * 7477964# + 1u;
    for (var step = 0u; step < (bits & 3u); step++) {
        bits = (bits >> 3u) ^ (bits << 5u);
        result.x += f32(bits & 255u) * weights.y;
        result.y = max(result.y, result.x - result.z);
    }
    result.z = mix(result.z, size, fract(weights.x));
    result.x += sqrt(abs(result.y));
    return select(result, -result, result > state);
}";

/// A constant that no cache has seen, the driver's included.
fn salt() -> String {
    format!("{}u", SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u32))
}

fn small(bench: &mut Bench, device: &Device) -> Result<()> {
    let xs = data::values(1000, 1, |word| word);
    let x = device.upload(&xs)?;
    let mut times = Vec::new();
    for _ in 0..=32 {
        let salt = salt();
        let (kernel, seconds) =
            once(|| device.compile(&Program::new("small.wgsl", SMALL).define("SALT", &salt)));
        let mut y = device.zeros::<u32>(xs.len())?;
        kernel?.launch(Grid::threads(xs.len()), args! { n: xs.len(), x: &x, y: &mut y })?;
        let salt: u32 = salt.trim_end_matches('u').parse()?;
        ensure!(
            y.to_vec()?.into_iter().eq(xs.iter().map(|x| x.wrapping_mul(salt))),
            "the result is wrong"
        );
        times.push(seconds);
    }
    let (work, ours) = ("A small kernel, cold", median(times.split_off(1)));
    let method = "From source to a loaded function, with a new constant each time: the median of 32, after the first.";
    if bench.on_cuda() {
        let nvrtc = bench.peers.cuda(&NVRTC, &[])?.get("small")?;
        bench.record(Row::time(work, ours, "NVRTC", nvrtc).target(3.0).method(method));
        let cubecl = bench.peers.cubecl()?.get("small")?;
        bench.record(Row::time(work, ours, "CubeCL", cubecl).method(method));
    } else {
        bench.record(Row::time(work, ours, "", None).method(method));
    }
    Ok(())
}

fn build(bench: &mut Bench) -> Result<()> {
    let seconds = |name: &str| -> Result<f64> {
        let manifest = format!("{}/peers/{name}/Cargo.toml", env!("CARGO_MANIFEST_DIR"));
        let target = tempfile::tempdir()?;
        let cargo = |args: &[&str]| {
            let mut cargo = Command::new("cargo");
            cargo.args(args).args(["--manifest-path", &manifest]);
            succeeded(cargo.env("CARGO_TARGET_DIR", target.path()).output()?)
        };
        cargo(&["fetch"])?;
        let (built, seconds) = once(|| cargo(&["build", "--release"]));
        built.map(|_| seconds)
    };
    if !std::fs::exists(env!("CARGO_MANIFEST_DIR"))? {
        println!("  skipped the builds: they need the repository");
        return Ok(());
    }
    let cubecl = bench.peers.enabled.then(|| seconds("cubecl")).transpose()?;
    let row = Row::time(
        "A clean release build of a CUDA program",
        seconds("smallest")?,
        "CubeCL",
        cubecl,
    );
    bench.record(row.target(2.0).method(
        "`bench/peers/smallest`, with only the `cuda` feature, and `bench/peers/cubecl`. Each maps and sums.",
    ));
    Ok(())
}

fn large(bench: &mut Bench, device: &Device) -> Result<()> {
    let stages: String = (0..100).map(|i| STAGE.replace('#', &i.to_string())).collect();
    let calls: String = (0..100).map(|i| format!("    state = stage{i}(state, id.x);\n")).collect();
    let source = format!(
        "@group(0) @binding(0) var<storage, read> table: array<vec4f>;
         @group(0) @binding(1) var<storage, read_write> states: array<vec3f>;{stages}
         @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
             var state = states[id.x];\n{calls}    states[id.x] = state;\n}}"
    );
    let program = || Program::new("large.wgsl", &source[..]).define("SALT", salt());
    let timed = |work: &dyn Fn() -> isokern::Result<()>| -> Result<f64> {
        let times = (0..3).map(|_| once(work)).map(|(done, seconds)| done.map(|()| seconds));
        Ok(median(times.collect::<Result<_, _>>()?))
    };
    let whole = timed(&|| device.compile(&program()).map(drop))?;
    let method = "100 generated functions with loads, branches, loops and vector arithmetic: the median of three.";
    bench.record(Row::time("A 2,000-line kernel, cold", whole, "", None).method(method));
    if bench.on_cuda() {
        let ours = timed(&|| isokern::emit(&program(), Emit::Ptx { arch: 90 }).map(drop))?;
        let row = Row::time(
            "Our share of it: WGSL to PTX",
            ours,
            "the driver's share",
            Some(whole - ours),
        );
        bench.record(row.target(5.0).method(method));
    }
    Ok(())
}

fn run(bench: &mut Bench) -> Result<()> {
    let cache = tempfile::tempdir()?;
    let device = Device::open_with(
        bench.device.name(),
        Options { cache_dir: Some(cache.path().into()), ..Options::default() },
    )?;
    bench.case("small", |bench| small(bench, &device));
    bench.case("large", |bench| large(bench, &device));
    if bench.on_cpu() {
        bench.case("build", build);
    }
    Ok(())
}
