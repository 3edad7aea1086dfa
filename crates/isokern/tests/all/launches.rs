//! Arguments, grids and short round trips.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use bytemuck::{Pod, Zeroable};
use isokern::{Arg, Device, Error, Grid, Options, Program, args, f16, overwrite};

use crate::common::{AXPY, compiled, devices, devices_with, fails, on, skip};

const UNIFORMS: &str = "
struct Inner { offset: vec2i, _pad: vec2i }
struct Params { scale: f32, count: u32, _gap: vec2u, inner: Inner }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> out: array<vec4f>;
@group(0) @binding(2) var<storage> unused: array<f32>;
@compute @workgroup_size(1)
fn main() { out[0] = vec4f(params.scale, f32(params.count), vec2f(params.inner.offset)); }";

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    scale: f32,
    count: u32,
    gap: [u32; 2],
    offset: [i32; 2],
    pad: [i32; 2],
}

impl isokern::Element for Params {}

/// Marks each workgroup's place in `seen` with the grid's size.
const VISIT: &str = "
@group(0) @binding(0) var<storage, read_write> seen: array<atomic<u32>>;
@compute @workgroup_size(2)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) size: vec3u) {
    atomicAdd(&seen[(id.z * size.y + id.y) * size.x + id.x], size.x + size.y + size.z);
}";

#[test]
fn a_uniform_arrives_whole_by_field_as_text_or_in_a_buffer() {
    on(devices(), |device| {
        let kernel = device.kernel(UNIFORMS, "main")?;
        let params = Params { scale: 0.5, count: 3, gap: [0; 2], offset: [-1, 2], pad: [0; 2] };
        let resident = device.upload(&[params])?;
        let ways: [&isokern::Args; 6] = [
            args! { params: &params },
            args! { params: &resident },
            args! { params: Arg::bytes(bytemuck::bytes_of(&params)) },
            args! { params: Arg::text("0.5, 3, 0, 0, -1, 2, 0, 0") },
            args! { params.inner.offset: [-1, 2], params.count: 3usize, params.scale: 0.5f32 },
            args! { params.scale: Arg::float(0.5), params.count: Arg::text("0x3"), params.inner: &[-1, 2, 0, 0] },
        ];
        for way in ways {
            let mut out = device.zeros::<f32>(4)?;
            kernel.launch(Grid::groups(1), &[way, args! { out: overwrite(&mut out) }].concat())?;
            assert_eq!(out.to_vec()?, [0.5, 3.0, -1.0, 2.0]);
        }
        Ok(())
    });
}

#[test]
fn a_uniform_too_large_to_travel_by_value_still_arrives() {
    let source = "
        @group(0) @binding(0) var<uniform> table: array<vec4u, 1024>;
        @group(0) @binding(1) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = table[1023].w + table[out].y; }";
    let table: Vec<u32> = (0..4096).collect();
    on(devices(), |device| {
        let mut out = device.zeros::<u32>(1)?;
        let kernel = device.kernel(source, "main")?;
        kernel.launch(Grid::groups(1), args! { table: &table[..], out: &mut out })?;
        assert_eq!(out.get(0)?, 4096);
        Ok(())
    });
}

#[test]
fn a_wrong_argument_is_named_and_nothing_runs() {
    on(devices(), |device| {
        let kernel = device.kernel(AXPY, "main")?;
        let (x, y) = (device.upload(&[1u32; 4])?, device.upload(&[5u32; 4])?);
        let refuse = |args: &isokern::Args, parts: &[&str]| {
            let result = kernel.launch(Grid::threads(4), args);
            assert!(matches!(result, Err(Error::Call(_))), "{result:?}");
            fails(result, parts);
        };
        let out = Arg::shared(&y);
        refuse(args! { x: &x, y: out }, &["needs `a`", "u32"]);
        refuse(args! { x: &x, y: out, b: 1u32 }, &["no argument `b`", "x, y, a"]);
        refuse(args! { x: &x, y: out, a: 1u32, a: 2u32 }, &["`a`", "twice"]);
        refuse(args! { x: &x, y: out, a: 1.0f32 }, &["`a` is u32", "f32"]);
        refuse(args! { x: &x, y: out, a: [1u32, 2] }, &["`a` is u32", "[u32; 2]"]);
        refuse(args! { x: &x, y: out, a: 1usize << 32 }, &["`a`", "4294967296"]);
        refuse(args! { x: &x, y: out, a: Arg::text("-1") }, &["`a`", "-1"]);
        refuse(args! { x: &x, y: out, a: Arg::float(1.5) }, &["`a`", "1.5"]);
        refuse(args! { x: &x, y: out, a: &x.view(..0)? }, &["`a`", "needs 4 bytes"]);
        refuse(args! { x: &x, y: &y, a: 1u32 }, &["`y`", "&mut"]);
        refuse(args! { x: 1u32, y: out, a: 1u32 }, &["`x`", "buffer"]);
        refuse(args! { x: &x.cast::<f16>()?, y: out, a: 1u32 }, &["array<u32>", "f16"]);
        refuse(args! { x: &y.view(3..)?, y: out, a: 1u32 }, &["`y` is written", "`x`"]);
        let elsewhere = Device::open("check")?.zeros::<u32>(4)?;
        refuse(args! { x: &elsewhere, y: out, a: 1u32 }, &["`x`", "another device"]);
        assert_eq!(y.to_vec()?, [5; 4]);

        let kernel = device.kernel(UNIFORMS, "main")?;
        let (out, params) = (device.zeros::<f32>(24)?, Params::zeroed());
        let launch = |args: &isokern::Args| kernel.launch(Grid::groups(1), args);
        fails(launch(args! { params: &params, out: &mut out.view(1..)? }), &["aligned to"]);
        fails(launch(args! { params: &params, out: &mut out.cast::<[f32; 3]>()? }), &["16 bytes"]);
        fails(launch(args! { params: &params, out: &mut out.cast::<Params>()? }), &["32 bytes"]);
        fails(launch(args! { params: &params, params.count: 1u32 }), &["twice"]);
        fails(launch(args! { params.scale: 1f32, params.count: 1u32 }), &["`params.inner.offset`"]);
        fails(launch(args! { params.scale: Arg::text("1e39") }), &["1e39"]);
        fails(launch(args! { params.scale: &out }), &["field"]);
        Ok(())
    });
}

#[test]
fn disjoint_views_of_one_buffer_bind_together_and_empty_work_does_nothing() {
    on(devices(), |device| {
        let kernel = device.kernel(AXPY, "main")?;
        let both = device.upload(&[[1u32; 64], [2; 64]].concat())?;
        let (x, mut y) = (both.view(..64)?, both.view(64..)?);
        kernel.launch(Grid::threads(64), args! { x: &x, y: &mut y, a: 3u32 })?;
        kernel.launch(Grid::threads([64, 0]), args! { x: &x, y: &mut y, a: 3u32 })?;
        kernel.launch(Grid::threads(1), args! { x: &x, y: &mut y.view(..0)?, a: 3u32 })?;
        assert_eq!(both.to_vec()?, [[1; 64], [5; 64]].concat());

        drop(device.upload(&[9u32; 8])?);
        let mut fresh = device.zeros::<u32>(8)?;
        kernel.launch(Grid::groups(0), args! { x: &x, y: overwrite(&mut fresh), a: 3u32 })?;
        assert_eq!(fresh.to_vec()?, [0; 8]);
        Ok(())
    });
}

#[test]
fn a_failed_compile_fails_each_time() {
    let source = AXPY.replace("x[id.x]; }", "x[id.x]; }\n    nowhere();");
    on(devices(), |device| {
        for _ in 0..3 {
            let result = device.compile(&Program::new("bad.wgsl", &*source));
            assert!(matches!(result, Err(Error::Source(_))));
            fails(result, &["nowhere", "bad.wgsl:8"]);
        }
        Ok(())
    });
}

#[test]
fn grids_pass_the_limits_of_the_hardware() {
    on(compiled(devices()), |device| {
        let kernel = device.kernel(VISIT, "main")?;
        for size in [[70_000, 1, 1], [2, 70_000, 1], [1, 3, 70_000]] {
            let mut seen = device.zeros::<u32>(size.iter().product())?;
            kernel.launch(Grid::groups(size), args! { seen: &mut seen })?;
            assert!(seen.to_vec()? == vec![2 * size.iter().sum::<usize>() as u32; seen.len()]);
        }
        let mut seen = device.zeros::<u32>(1)?;
        fails(kernel.launch(Grid::groups([1 << 16; 2]), args! { seen: &mut seen }), &["65536"]);
        fails(kernel.launch(Grid::groups([usize::MAX; 3]), args! { seen: &mut seen }), &["2^32"]);
        fails(kernel.launch(Grid::threads((1 << 32) + 1), args! { seen: &mut seen }), &["2^32"]);

        let len = 4_194_305;
        let (x, mut y) = (device.upload(&vec![1u32; len])?, device.zeros::<u32>(len)?);
        device
            .kernel(AXPY, "main")?
            .launch(Grid::threads(len), args! { x: &x, y: &mut y, a: 7u32 })?;
        assert!(y.to_vec()? == vec![7; len]);
        Ok(())
    });
}

#[test]
fn an_indirect_grid_comes_from_a_buffer() {
    on(devices(), |device| {
        let kernel = device.kernel(VISIT, "main")?;
        for size in [[3, 2, 5], [5000, 1, 1], [4, 0, 1]] {
            let grid = device.upload(&[[9; 3], size].concat())?.view(3..)?;
            let count = size.iter().product::<u32>() as usize;
            let mut seen = device.zeros::<u32>(count + 1)?;
            kernel.launch_indirect(&grid, args! { seen: &mut seen })?;
            assert_eq!(
                seen.to_vec()?,
                [vec![2 * size.iter().sum::<u32>(); count], vec![0]].concat()
            );
            fails(kernel.launch_indirect(&grid.view(1..)?, args! { seen: &mut seen }), &["three"]);
        }
        Ok(())
    });
}

#[test]
fn a_buffer_past_four_gibibytes_is_reached_to_its_end() {
    let source = "
        @group(0) @binding(0) var<storage, read_write> bytes: array<u8>;
        @group(0) @binding(1) var<uniform> at: u64;
        @compute @workgroup_size(1) fn main() { bytes[at] = bytes[at - 1] + 7; bytes[at + 1] = 1; }";
    let len = (1 << 32) + 3;
    on(compiled(devices()), |device| {
        // Pages of host memory that are never touched cost nothing.
        let whole = match device.zeros::<u8>(len + 1) {
            Err(Error::OutOfMemory { .. }) => return skip("there is too little memory"),
            other => other?,
        };
        whole.view(len - 2..len - 1)?.fill(2)?;
        let kernel = device.kernel(source, "main")?;
        kernel.launch(Grid::groups(1), args! { bytes: &mut whole.view(..len)?, at: len - 1 })?;
        assert_eq!(whole.view(len - 2..)?.to_vec()?, [2, 9, 0]);
        assert_eq!(whole.view(..4)?.to_vec()?, [0; 4]);
        Ok(())
    });
}

#[test]
fn short_round_trips_bring_back_any_value() {
    let source = AXPY.replace("+=", "=");
    on(devices(), |device| {
        let kernel = device.kernel(&source, "main")?;
        let mut rng = fastrand::Rng::with_seed(2);
        for round in 0..200 {
            let len = if round == 0 { 20_000 } else { rng.usize(..300) };
            let mut word = |_| if rng.u8(..) == 0 { 0xA5A5_A5A5 } else { rng.u32(..) };
            let input: Vec<u32> = (0..len).map(&mut word).collect();
            let (x, mut output) = (device.stage(&input)?, vec![0; len]);
            device.read_back(&mut output, |y| {
                kernel.launch(Grid::threads(len), args! { x: &x, y: overwrite(y), a: 1u32 })
            })?;
            assert_eq!(output, input);
        }
        if device.capabilities().host_memory {
            let mut unwritten = [0u32; 2];
            device.read_back(&mut unwritten, |_| Ok(()))?;
            assert!(!unwritten.contains(&0), "a missing write passes for a zero");
        }
        Ok(())
    });
}

#[test]
fn the_timer_measures_the_work_inside_it() {
    on(devices(), |device| {
        let mut buffer = device.zeros::<u32>(1 << 20)?;
        let start = std::time::Instant::now();
        let time = device.time(|| buffer.fill(3))?;
        assert!(!time.is_zero() && time <= start.elapsed());
        Ok(())
    });
}

#[test]
fn what_a_kernel_prints_is_shown() {
    let source = "enable wgpu_debug_printf;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
            debugPrintf(\"%u: %.2f %d\", i, f32(i) + 0.5, -3i);
        }";
    on(
        devices_with(Options { cache_dir: None, keep_prints: true, ..Options::default() }),
        |device| {
            device.kernel(source, "main")?.launch(Grid::groups(1), args! {})?;
            let mut lines = device.take_prints();
            lines.sort();
            assert_eq!(lines, ["0: 0.50 -3", "1: 1.50 -3"]);
            Ok(())
        },
    );
}

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: everything is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

#[test]
fn looking_up_a_kernel_and_launching_it_allocate_nothing() {
    let options =
        Options { cache_dir: None, specialise: isokern::Specialise::Off, ..Options::default() };
    let devices =
        compiled(devices_with(options)).filter(|device| !device.name().starts_with("metal"));
    on(devices, |device| {
        let (x, mut y) = (device.upload(&[1u32; 8])?, device.zeros::<u32>(8)?);
        let mut counts = Vec::with_capacity(10);
        for _ in 0..10 {
            let kernel = device.kernel_for(("axpy", &[1, 2]), || Program::new("axpy", AXPY))?;
            kernel.launch(Grid::threads(8), args! { x: &x, y: &mut y, a: 1u32 })?;
            counts.push(ALLOCATIONS.get());
        }
        assert_eq!(counts, [counts[0]; 10]);
        assert_eq!(y.to_vec()?, [10; 8]);
        Ok(())
    });
}
