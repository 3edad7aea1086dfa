//! What the CPU device does only for large launches, for some gangs, or for its caller's thread.

use isokern::{Device, Grid, Options, Result, args};

fn cpu() -> Result<Device> {
    Device::open_with("cpu", Options { cache_dir: None, ..Options::default() })
}

#[test]
fn each_threads_own_totals_reach_the_buffers() -> Result<()> {
    const COUNT: u32 = 1 << 20;
    let device = cpu()?;
    let source = "
        @group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;
        @group(0) @binding(1) var<storage, read_write> sums: array<atomic<i64>>;
        @group(0) @binding(2) var<storage, read_write> halves: array<atomic<f32>>;
        @group(0) @binding(3) var<storage, read_write> tickets: atomic<u32>;
        @compute @workgroup_size(64)
        fn main() {
            let ticket = atomicAdd(&tickets, 1u);
            atomicAdd(&counts[ticket % 8u], 1u);
            atomicAdd(&sums[ticket % 2u], -i64(ticket));
            atomicAdd(&halves[ticket % 2u], 0.5);
        }";
    let kernel = device.kernel(source, "main")?;
    // The first launch has no earlier one to judge its cost by.
    for _ in 0..2 {
        let (whole, mut tickets) = (device.upload(&[7u32; 9])?, device.zeros::<u32>(1)?);
        let (mut sums, mut halves) = (device.upload(&[5i64; 2])?, device.upload(&[1.0f32; 2])?);
        let mut counts = whole.view(1..7)?;
        kernel.launch(
            Grid::threads(COUNT as usize),
            args! { counts: &mut counts, sums: &mut sums, halves: &mut halves, tickets: &mut tickets },
        )?;
        assert_eq!(whole.to_vec()?, [0, 1, 1, 1, 1, 1, 1, 0, 0].map(|used| 7 + used * COUNT / 8));
        let sum = |first: i64| 5 - (first..COUNT.into()).step_by(2).sum::<i64>();
        assert_eq!(sums.to_vec()?, [sum(0), sum(1)]);
        assert_eq!(halves.to_vec()?, [1.0 + COUNT as f32 / 4.0; 2]);
    }
    Ok(())
}

#[test]
fn gangs_that_cross_an_edge_read_the_right_neighbours() -> Result<()> {
    let device = cpu()?;
    let source = "
        @group(0) @binding(0) var<uniform> width: i32;
        @group(0) @binding(1) var<storage> x: array<i32>;
        @group(0) @binding(2) var<storage, read_write> y: array<vec4i>;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            let i = i32(id.x);
            let row = i / width * width;
            let column = i % width;
            let clamped = x[row + clamp(column - 2, 0, width - 1)];
            let wrapped = x[row + (column + 3) % width];
            y[i] = vec4i(clamped, wrapped, x[select(i, i + 1, column < width - 1)], x[i - width]);
        }";
    let kernel = device.kernel(source, "main")?;
    for width in [1, 7, 64, 130, 333] {
        let x = Vec::from_iter(1..=5 * width);
        let mut y = device.zeros::<[i32; 4]>(x.len())?;
        let input = device.upload(&x)?;
        kernel.launch(Grid::threads(x.len()), args! { width: width, x: &input, y: &mut y })?;
        let expected = (0..5 * width).map(|i: i32| {
            let (row, column) = (i / width * width, i % width);
            let columns = [(column - 2).max(0), (column + 3) % width, (column + 1).min(width - 1)];
            let [clamped, wrapped, next] = columns.map(|column| row + column + 1);
            [clamped, wrapped, next, (i - width + 1).max(0)]
        });
        assert_eq!(y.to_vec()?, Vec::from_iter(expected), "in rows of {width}");
    }
    Ok(())
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_caller_that_flushes_subnormals_gets_them_and_keeps_its_mode() -> Result<()> {
    const FLUSHING: u32 = 0x9fc0;
    const STATUS_BITS: u32 = 0x3f;
    let swap_mode = |mode: u32| {
        let mut old = 0u32;
        // SAFETY: both addresses are of four bytes, and the mode traps on nothing.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &mode);
        }
        old
    };
    let device = cpu()?;
    let source = "@group(0) @binding(0) var<storage, read_write> y: f32;
        @compute @workgroup_size(1) fn main() { y *= 0.5; }";
    let (kernel, mut y) = (device.kernel(source, "main")?, device.upload(&[f32::from_bits(6)])?);
    let usual = swap_mode(FLUSHING);
    let launched = kernel.launch(Grid::groups(1), args! { y: &mut y });
    assert_eq!(swap_mode(usual) & !STATUS_BITS, FLUSHING);
    launched?;
    assert_eq!(y.get(0)?.to_bits(), 3);
    Ok(())
}
