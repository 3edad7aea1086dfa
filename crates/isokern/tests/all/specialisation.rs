//! Variants with stable values folded in.

use std::time::{Duration, Instant};

use isokern::{Buffer, Device, Grid, Kernel, Math, Options, Program, Result, Specialise, args};

use crate::common::{answer, child, compiled, devices, devices_with, fails, on, orders};

const STIR: &str = "
struct Params { rounds: u32, divisor: u32, sample: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&out) { return; }
    var state = id.x + params.sample;
    for (var i = 0u; i < params.rounds; i++) { state = state * 747796405u + state / params.divisor; }
    out[id.x] = state;
}";

/// Launches, and checks the first and last result.
fn stir(kernel: &Kernel, out: &mut Buffer<u32>, params: [u32; 3]) -> Result<()> {
    let (len, [rounds, divisor, sample]) = (out.len(), params);
    kernel.launch(Grid::threads(len), args! { params: &params, out: &mut *out })?;
    let round = |state: u32, _| state.wrapping_mul(747_796_405).wrapping_add(state / divisor);
    for index in [0, len - 1] {
        assert_eq!(out.get(index)?, (0..rounds).fold(index as u32 + sample, round), "{params:?}");
    }
    Ok(())
}

fn eager() -> Options {
    Options { cache_dir: None, specialise: Specialise::Eager, ..Options::default() }
}

#[test]
fn a_variant_runs_only_where_its_values_match() {
    on(devices(), |device| {
        let (kernel, mut out) = (device.kernel(STIR, "main")?, device.zeros::<u32>(100)?);
        kernel.specialise(args! { params.rounds: 3u32, params.divisor: 7u32, out: &mut out })?;
        let folded = ["params.rounds", "params.divisor", "arrayLength(&out)"];
        assert_eq!(kernel.specialisation().variants, [folded]);
        stir(&kernel, &mut out, [3, 7, 0])?;
        stir(&kernel, &mut out, [3, 7, 1])?;
        stir(&kernel, &mut out, [4, 7, 1])?;
        stir(&kernel, &mut out.view(..50)?, [3, 7, 9])?;
        assert_eq!(kernel.specialisation().launches, 2);

        fails(kernel.specialise(args! { radius: 1u32 }), &["radius"]);
        (0..7u32).try_for_each(|rounds| kernel.specialise(args! { params.rounds: rounds }))?;
        fails(kernel.specialise(args! { params.rounds: 8u32 }), &["limit of 8"]);
        Ok(())
    });
}

#[test]
fn a_kernel_that_runs_long_gets_a_variant_without_its_counter() {
    on(compiled(devices()), |device| {
        let len = device.capabilities().compute_units as usize * 4096;
        let (kernel, mut out) = (device.kernel(STIR, "main")?, device.zeros::<u32>(len)?);
        let (start, mut sample) = (Instant::now(), 0);
        while kernel.specialisation().launches == 0 {
            assert!(start.elapsed() < Duration::from_secs(120), "no variant took over");
            stir(&kernel, &mut out, [500, 7, sample])?;
            sample += 1;
        }
        let folded = ["params.rounds", "params.divisor", "arrayLength(&out)"];
        assert_eq!(kernel.specialisation().variants, [folded]);

        // Fast maths is left alone, since folding could change its results.
        let fast = device.compile(&Program::new("stir", STIR).math(Math::Fast))?;
        (0..sample.min(2000)).try_for_each(|_| stir(&fast, &mut out, [500, 7, 0]))?;
        assert_eq!(fast.specialisation(), Default::default());
        Ok(())
    });
}

#[test]
fn a_busy_kernel_with_nothing_stable_gets_a_thorough_variant() {
    let source = "
        @group(0) @binding(0) var<uniform> seed: u32;
        @group(0) @binding(1) var<storage, read_write> out: array<u32, 64>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
            out[i] = seed;
            for (var n = 0u; n < 50000u; n++) { out[i] = out[i] * 747796405u + n; }
        }";
    on(compiled(devices()), |device| {
        let (kernel, mut out) = (device.kernel(source, "main")?, device.zeros::<u32>(64)?);
        let (start, mut seed) = (Instant::now(), 0u32);
        while kernel.specialisation().launches == 0 {
            assert!(start.elapsed() < Duration::from_secs(120), "no variant took over");
            seed += 1;
            kernel.launch(Grid::groups(1), args! { seed: seed, out: &mut out })?;
            device.sync()?;
        }
        assert_eq!(kernel.specialisation().variants, [[""; 0]]);
        let round = |state: u32, n| state.wrapping_mul(747_796_405).wrapping_add(n);
        assert_eq!(out.get(63)?, (0..50000).fold(seed, round));
        Ok(())
    });
}

#[test]
fn workgroup_memory_is_zeroed_only_if_that_can_be_seen() {
    let zeroes = |read: &str| {
        let source = format!(
            "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
             var<workgroup> tile: array<array<u32, 9>, 8>;
             @compute @workgroup_size(8, 8) fn main(@builtin(local_invocation_id) id: vec3u) {{
                 tile[id.y][id.x] = out[id.x];
                 workgroupBarrier();
                 out[id.y * 8 + id.x] = {read};
             }}"
        );
        let ir = isokern::emit(&Program::new("tile", source), isokern::Emit::Ir).unwrap();
        ir.to_lowercase().contains("clear")
    };
    assert!(!zeroes("tile[id.x][id.y]"));
    assert!(zeroes("tile[id.x][id.y + 1]"));
    assert!(zeroes("tile[id.x][out[64]]"));
}

#[test]
fn changing_values_give_right_results_and_few_variants() {
    on(devices_with(eager()), |device| {
        let (kernel, mut out) = (device.kernel(STIR, "main")?, device.zeros::<u32>(70)?);
        for step in 0..300 {
            stir(&kernel, &mut out, [2 + step / 100, 1 + step / 7, step])?;
            kernel.wait_for_variants()?;
        }
        let report = kernel.specialisation();
        assert!((2..=8).contains(&report.variants.len()) && report.launches > 250, "{report:?}");
        Ok(())
    });
}

#[test]
fn a_device_dropped_during_a_compile_ends_cleanly() {
    let work = |name: &str| {
        let device = Device::open_with(name, eager())?;
        stir(&device.kernel(STIR, "main")?, &mut device.zeros(8)?, [60, 3, 1])
    };
    if let Some(name) = orders() {
        work(&name).unwrap();
        let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        let names = tasks.filter_map(|task| std::fs::read_to_string(task.path().join("comm")).ok());
        return println!("<<{}>>", names.filter(|name| name.starts_with("isokern-spec")).count());
    }
    on(compiled(devices()), |device| {
        assert_eq!(answer(child(device.name()).spawn()), "0");
        Ok(())
    });
}

#[test]
fn a_process_that_exits_during_a_compile_ends_cleanly() {
    if let Some(orders) = orders() {
        let (name, delay) = orders.split_once(' ').unwrap();
        let device = Device::open_with(name, eager()).unwrap();
        let kernel = device.kernel(STIR, "main").unwrap();
        // No cache of the driver's has seen this divisor.
        stir(&kernel, &mut device.zeros(8).unwrap(), [30, std::process::id(), 1]).unwrap();
        std::thread::sleep(Duration::from_millis(delay.parse().unwrap()));
        println!("<<exiting>>");
        std::process::exit(0);
    }
    on(compiled(devices()), |device| {
        let children = [0, 3, 10].map(|delay| child(&format!("{} {delay}", device.name())).spawn());
        assert_eq!(children.map(answer), ["exiting"; 3]);
        Ok(())
    });
}
