//! The kernels of `kernels/`, and their inputs at each size.

use super::plain;
use crate::data;

/// How closely a result must agree with plain Rust.
#[derive(Clone, Copy, PartialEq)]
pub enum Agreement {
    /// Integers, or floats that are only moved: the same bits from every peer.
    Always,
    /// The same operations in the same order: the same bits from exact maths, else nearly.
    WhenExact,
    /// As `WhenExact`, but a different rounding changes a few results wholly.
    Chaotic,
    /// Rust adds in another order, or has another `exp`.
    Nearly,
}

pub struct Case {
    pub name: &'static str,
    pub source: &'static str,
    pub agreement: Agreement,
    /// The binary logarithm of the size: on the CPU, and on a GPU.
    pub sizes: [u32; 2],
    pub problem: fn(usize) -> Problem,
    pub plain: fn(&Problem, &mut [u32]),
}

/// A launch's data, as 32-bit words.
pub struct Problem {
    /// The size, as the row's name gives it.
    pub label: String,
    pub params: Vec<u32>,
    /// The storage bindings in order, except the last.
    pub inputs: Vec<Vec<u32>>,
    /// What the last binding begins with; the rest of it is zero.
    pub initial: Vec<u32>,
    pub output_len: usize,
    pub groups: [usize; 2],
}

impl Problem {
    fn new(
        label: String,
        params: &[u32],
        inputs: Vec<Vec<u32>>,
        output_len: usize,
        groups: [usize; 2],
    ) -> Self {
        Self { label, params: params.into(), inputs, initial: Vec::new(), output_len, groups }
    }

    /// An invocation for each of `n` items, in workgroups of 256.
    fn linear(n: usize, params: &[f32], inputs: Vec<Vec<u32>>, output_len: usize) -> Self {
        let params: Vec<_> =
            [n as u32].into_iter().chain(params.iter().map(|p| p.to_bits())).collect();
        Self::new(format!("2^{}", n.ilog2()), &params, inputs, output_len, [n.div_ceil(256), 1])
    }

    /// An `n` by `n` output, of which each workgroup makes one tile.
    fn square(n: usize, params: &[u32], inputs: Vec<Vec<u32>>, tile: [usize; 2]) -> Self {
        Self::new(
            format!("{n} x {n}"),
            &[&[n as u32], params].concat(),
            inputs,
            n * n,
            tile.map(|side| n / side),
        )
    }

    /// Each binding's length, and the words that it begins with.
    pub fn bindings(&self) -> Vec<(usize, &[u32])> {
        let inputs =
            [&self.params].into_iter().chain(&self.inputs).map(|words| (words.len(), &words[..]));
        inputs.chain([(self.output_len, &self.initial[..])]).collect()
    }

    pub fn floats(&self, input: usize) -> &[f32] {
        bytemuck::cast_slice(&self.inputs[input])
    }

    pub fn float(&self, param: usize) -> f32 {
        f32::from_bits(self.params[param])
    }

    pub fn size(&self) -> usize {
        self.params[0] as usize
    }
}

fn floats(len: usize, seed: u32, range: std::ops::Range<f32>) -> Vec<u32> {
    bytemuck::cast_vec(data::floats(len, seed, range))
}

fn signed(len: usize, seed: u32) -> Vec<u32> {
    floats(len, seed, -1.0..1.0)
}

fn words(len: usize, seed: u32) -> Vec<u32> {
    data::values(len, seed, |word| word)
}

fn sparse(rows: usize) -> Problem {
    let mut starts = vec![0];
    (0..rows).for_each(|row| starts.push(starts[row] + 1 + data::random(1, row) % 23));
    // Within a band of the diagonal, as a mesh's matrix is.
    let column = |row: usize, entry: u32| {
        (row as u32 + data::random(2, entry as usize) % 2048) % rows as u32
    };
    let columns: Vec<_> = (0..rows)
        .flat_map(|row| (starts[row]..starts[row + 1]).map(move |e| column(row, e)))
        .collect();
    let values = signed(columns.len(), 3);
    Problem {
        groups: [rows / 128, 1],
        ..Problem::linear(rows, &[], vec![starts, columns, values, signed(rows, 4)], rows)
    }
}

/// Eight particles to a cell, in the order of their cells, as a simulation keeps them.
fn particles(n: usize) -> Problem {
    let side = 1 << (n / 8).ilog2().div_ceil(3);
    let mut particles = data::floats(4 * n, 1, 0.0..1.0);
    for (index, particle) in particles.chunks_mut(4).enumerate() {
        (0..3).for_each(|axis| {
            particle[axis] += (index / 8 / usize::pow(side, axis as u32) % side) as f32
        });
    }
    let params = vec![n as u32, side as u32];
    Problem { params, ..Problem::linear(n, &[], vec![bytemuck::cast_vec(particles)], side.pow(3)) }
}

macro_rules! cases {
    ($($name:ident, $agreement:ident, $sizes:expr, $problem:expr;)*) => {
        pub const CASES: &[Case] = &[$(Case {
            name: stringify!($name),
            source: include_str!(concat!("../../../kernels/", stringify!($name), ".wgsl")),
            agreement: Agreement::$agreement,
            sizes: $sizes,
            problem: $problem,
            plain: |problem, output| plain::$name(problem, bytemuck::cast_slice_mut(output)),
        }),*];
    };
}

cases! {
    saxpy, WhenExact, [22, 25], |n| Problem {
        initial: signed(n, 2),
        groups: [4096, n / 4096 / 256],
        ..Problem::linear(n, &[0.75], vec![signed(n, 1)], n)
    };
    stencil, WhenExact, [11, 12], |n| Problem::square(n, &[n as u32, 0.2f32.to_bits()], vec![signed(n * n, 1)], [32, 8]);
    matmul, WhenExact, [9, 11], |n| Problem::square(n, &[], vec![signed(n * n, 1), signed(n * n, 2)], [16, 16]);
    nbody, WhenExact, [12, 15], |n| Problem {
        groups: [n / 128, 1],
        ..Problem::linear(n, &[0.01], vec![floats(4 * n, 1, 0.0..1.0)], 4 * n)
    };
    mandelbrot, Chaotic, [9, 12], |n| Problem::square(n, &[256, (2.5 / n as f32).to_bits()], vec![], [16, 16]);
    gather, Always, [21, 23], |n| {
        Problem::linear(n, &[], vec![signed(n, 1), data::values(n, 2, |word| word % n as u32)], n)
    };
    reduce, Nearly, [22, 26], |n| Problem { groups: [n / 2048, 1], ..Problem::linear(n, &[], vec![signed(n, 1)], n / 2048) };
    histogram, Always, [20, 25], |n| Problem { groups: [n / 8192, 1], ..Problem::linear(n, &[], vec![words(n, 1)], 256) };
    transpose, Always, [11, 12], |n| Problem::square(n, &[], vec![signed(n * n, 1)], [32, 32]);
    scan, Always, [21, 23], |n| Problem::linear(n, &[], vec![words(n, 1)], n);
    chacha, Always, [19, 23], |n| Problem::linear(n, &[], vec![words(16, 1)], n);
    black_scholes, Nearly, [20, 23], |n| {
        let inputs = vec![floats(n, 1, 5.0..30.0), floats(n, 2, 1.0..100.0), floats(n, 3, 0.25..10.0)];
        Problem::linear(n, &[0.02, 0.3], inputs, 2 * n)
    };
    spmv, WhenExact, [18, 20], sparse;
    convolve, WhenExact, [10, 12], |n| Problem::square(n, &[], vec![signed(n * n, 1), signed(49, 2)], [32, 8]);
    softmax, Nearly, [11, 14], |rows| {
        let inputs = vec![floats(rows * 1000, 1, -4.0..4.0)];
        Problem::new(format!("{rows} x 1000"), &[1000], inputs, rows * 1000, [rows, 1])
    };
    attention, Nearly, [12, 17], |n| {
        let inputs = (1..4).map(|seed| signed(32 * n, seed)).collect();
        Problem::new(format!("{} heads of 512", n / 512), &[512, 0.177f32.to_bits()], inputs, 32 * n, [8, n / 512])
    };
    fft, WhenExact, [11, 14], |count| {
        let angles = (0..256).map(|k| -std::f32::consts::PI * k as f32 / 256.0);
        let twiddles = angles.flat_map(|angle| [angle.cos(), angle.sin()]).map(f32::to_bits).collect();
        let inputs = vec![signed(count * 1024, 1), twiddles];
        Problem::new(format!("{count} x 512"), &[count as u32], inputs, count * 1024, [count, 1])
    };
    splat, WhenExact, [18, 21], particles;
    median, Always, [10, 12], |n| Problem::square(n, &[], vec![signed(n * n, 1)], [16, 16]);
    sha256, Always, [17, 21], |n| Problem::linear(n, &[], vec![words(72, 1), words(16 * n, 2)], 8 * n);
    kmeans, Chaotic, [16, 20], |n| Problem {
        params: vec![n as u32, 12, 50],
        ..Problem::linear(n, &[], vec![signed(12 * n, 1), signed(12 * 50, 2)], n)
    };
    boltzmann, WhenExact, [9, 11], |n| Problem {
        output_len: 9 * n * n,
        ..Problem::square(n, &[1.2f32.to_bits()], vec![floats(9 * n * n, 1, 0.05..0.15)], [64, 4])
    };
    quantised, Nearly, [12, 15], |rows| {
        let inputs = vec![words(rows * 512, 1), signed(rows * 128, 2), signed(4096, 3)];
        Problem::new(format!("{rows} x 4096"), &[512], inputs, rows, [rows, 1])
    };
    search, Always, [18, 22], |n| {
        let mut sorted = words(n, 1);
        sorted.sort_unstable();
        Problem::linear(n, &[], vec![sorted, words(n, 2)], n)
    };
    march, Chaotic, [9, 12], |n| Problem::square(n, &[(1.0 / n as f32).to_bits()], vec![], [8, 8]);
}
