//! The memory that buffers and array operations take beyond their elements.

use anyhow::Result;
use isokern::array::{Matrix, Scan};
use isokern::{Buffer, Device};

use crate::bench::Bench;
use crate::report::Row;
use crate::suites::Suite;

pub const SUITE: Suite = Suite { name: "scratch", title: "Memory", cuda: &[], run };

const SIDE: usize = 2048;
const LEN: usize = SIDE * SIDE;

const SCRATCH: &str = "The pool's peak less the inputs and the result, as a share of the input: \
    2^22 elements of four bytes. A radix sort needs a second copy of its keys.";

/// It takes some elements and as many bytes, and gives any result that stays on the device.
type Operation = fn(&mut Buffer<f32>, &Buffer<u8>) -> isokern::Result<Option<Buffer<f32>>>;

const OPERATIONS: [(&str, Operation); 8] = [
    ("a fused map", |x, _| (x.expr().exp() + 1.0).ln().eval().map(Some)),
    ("the sum of a map", |x, _| x.expr().exp().sum().map(|_| None)),
    ("the sums of columns", |x, _| x.expr().along([SIDE; 2], 0).sum().map(Some)),
    ("a scan", |x, _| x.scan(Scan::Inclusive).map(Some)),
    ("a selection", |x, bytes| x.select(bytes).map(Some)),
    ("a sort", |x, _| x.sort().map(|()| None)),
    ("a weighted histogram", |x, bytes| bytes.weighted_histogram(x, 256).map(Some)),
    ("a matrix product", |x, _| {
        let wide = Matrix::new(x, [64, LEN / 64])?;
        wide.matmul(&wide.transposed()).map(Some)
    }),
];

fn run(bench: &mut Bench) -> Result<()> {
    let mut worst = 0.0f64;
    // One byte past each sixty-fourth of a power of two, from 4 KiB to 64 MiB.
    for bytes in (6..20).flat_map(|power| (64..128).map(move |parts| (parts << power) + 1)) {
        let before = bench.device.memory_stats().used;
        let _buffer = bench.device.zeros::<u8>(bytes)?;
        worst = worst.max((bench.device.memory_stats().used - before) as f64 / bytes as f64 - 1.0);
    }
    let row = Row::alone("What a buffer takes beyond its size", 100.0 * worst, "%");
    bench.record(row.method("The worst of 896 sizes from 4 KiB to 64 MiB. The aim is 12.5%."));

    for (name, operation) in OPERATIONS {
        // A device that is newly opened has its own peak.
        let device = Device::open(bench.device.name())?;
        let (mut x, bytes) = (device.zeros(LEN)?, device.upload(&vec![1; LEN])?);
        let _result = operation(&mut x, &bytes)?;
        let stats = device.memory_stats();
        let share = (stats.peak - stats.used) as f64 / size_of::<[f32; LEN]>() as f64;
        bench.record(Row::alone(format!("Scratch of {name}"), 100.0 * share, "%").method(SCRATCH));
    }
    Ok(())
}
