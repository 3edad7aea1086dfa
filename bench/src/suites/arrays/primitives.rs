//! Scan, select, sort, histograms and matrix products: beside CUB, cuBLAS and PyTorch on a GPU, and
//! beside NumPy and rayon on the CPU.

use anyhow::{Result, ensure};
use isokern::array::{Matrix, Number, Scan};
use isokern::{Buffer, f16};
use rayon::prelude::*;

use super::PIECE;
use super::python::Python;
use crate::bench::Bench;
use crate::peer::{Figures, Source, source};
use crate::report::Row;
use crate::suites::Suite;
use crate::{data, timing};

pub const SUITE: Suite = Suite {
    name: "primitives",
    title: "Scans, selections, sorts, histograms and matrix products",
    cuda: &[CUB],
    run,
};
const CUB: Source = source!("primitives.cu");

const SELECT: &str =
    "A mask of bytes picks half of the elements, and their count reaches the host.";
const SORT: &str = "A sort in place starts from a fresh copy, whose time is taken off. PyTorch \
    always sorts indices too.";
const WEIGHTED: &str = "256 bins, named by bytes; if skewed, nine in ten elements share a bin. \
    isokern's sums are exact. The CUDA C++ adds floats atomically in shared memory, in any order.";
const PRODUCT: &str = "cuBLAS is called through PyTorch, with TF32 off. f16 is summed in f32.";

struct Primitives {
    logarithm: u32,
    words: Vec<u32>,
    x: Buffer<u32>,
    cub: Figures,
    python: Python,
}

type Case = fn(&Primitives, &mut Bench) -> Result<()>;

/// Each case, with its keys for the Python peer.
const CASES: [(&str, &[&str], Case); 7] = [
    ("scan", &["scan", "scan floats"], Primitives::scans),
    ("select", &["select"], Primitives::select),
    ("gather", &["gather"], Primitives::gather),
    ("sort", &["sort", "sort floats"], Primitives::sorts),
    ("counts", &["counts"], Primitives::counts),
    ("weights", &["weights even", "weights skewed"], Primitives::weights),
    ("products", &["product float32", "product float16"], Primitives::products),
];

fn run(bench: &mut Bench) -> Result<()> {
    let logarithm = if bench.on_cpu() { 26 } else { 28 };
    let wanted = CASES.iter().filter(|case| bench.wants(case.0));
    let keys: Vec<_> = wanted.flat_map(|case| case.1).collect();
    let python = Python::run(bench, 1 << logarithm, &keys)?;
    let cub = match bench.on_cuda() {
        true => bench.peers.cuda(&CUB, &[&logarithm.to_string()])?,
        false => Figures::default(),
    };
    let words = data::values(1 << logarithm, 1, |word| word);
    let primitives = Primitives { logarithm, x: bench.device.upload(&words)?, words, cub, python };
    for (name, _, case) in CASES {
        bench.case(name, |bench| case(&primitives, bench));
    }
    Ok(())
}

/// Sums each piece, and then scans each from the sum of those before it.
fn rayon_scan<T: Copy + Default + Send + Sync>(
    from: &[T],
    to: &mut [T],
    add: impl Fn(T, T) -> T + Sync,
) {
    let total = |piece: &[T]| {
        let mut lanes = [T::default(); 16];
        for row in piece.as_chunks::<16>().0 {
            lanes.iter_mut().zip(row).for_each(|(lane, &x)| *lane = add(*lane, x));
        }
        lanes.into_iter().fold(T::default(), &add)
    };
    let (mut starts, mut sum): (Vec<_>, _) =
        (from.par_chunks(PIECE).map(total).collect(), T::default());
    starts.iter_mut().for_each(|start| (*start, sum) = (sum, add(sum, *start)));
    let pieces = to.par_chunks_mut(PIECE).zip(from.par_chunks(PIECE)).zip(starts);
    pieces.for_each(|((to, from), mut sum)| {
        for (to, &x) in to.iter_mut().zip(from) {
            sum = add(sum, x);
            *to = sum;
        }
    });
}

/// The sum of the amounts in each of 256 bins.
fn tally(len: usize, item: impl Fn(usize) -> (u8, f64) + Sync) -> Vec<f64> {
    let piece = |piece: usize| {
        let mut sums = vec![0.0; 256];
        let items = (piece * PIECE..len.min((piece + 1) * PIECE)).map(&item);
        items.for_each(|(bin, amount)| sums[usize::from(bin)] += amount);
        sums
    };
    let merge = |a: Vec<f64>, b| a.iter().zip(b).map(|(a, b)| a + b).collect();
    (0..len.div_ceil(PIECE)).into_par_iter().map(piece).reduce(|| vec![0.0; 256], merge)
}

impl Primitives {
    fn floats(&self) -> Vec<f32> {
        data::floats(self.words.len(), 1, -1.0..1.0)
    }

    /// Records the rows beside CUDA C++ or rayon, and beside Python. `aim` is the target on CUDA;
    /// on the CPU it is 1 wherever there is a rayon peer.
    fn record(
        &self,
        bench: &mut Bench,
        (work, key, method): (&str, &str, &str),
        ours: f64,
        aim: Option<f64>,
        rayon: Option<f64>,
    ) -> Result<()> {
        let level = rayon.map(|_| 1.0);
        if rayon.is_some() {
            bench.record(Row::time(work, ours, "rayon", rayon).target(level).method(method));
        } else if bench.on_cuda() && aim.is_some() {
            let peer = if key.starts_with("weights") { "CUDA C++" } else { "CUB" };
            bench
                .record(Row::time(work, ours, peer, self.cub.get(key)?).target(aim).method(method));
        }
        bench.record(self.python.beside(work, ours, key)?.target(level).method(method));
        Ok(())
    }

    fn scan<T: Number + Default>(
        &self,
        bench: &mut Bench,
        (key, values): (&str, &[T]),
        add: impl Fn(T, T) -> T + Sync,
        agree: impl Fn(T, T) -> bool + Sync,
    ) -> Result<()> {
        let (x, mut plain) = (bench.device.upload(values)?, vec![T::default(); values.len()]);
        let mut sums = bench.device.zeros(values.len())?;
        let ours = bench.seconds(|| x.scan_into(Scan::Inclusive, &mut sums))?;
        let mut theirs = || rayon_scan(values, &mut plain, &add);
        theirs();
        let rayon = bench.on_cpu().then(|| timing::host_seconds(theirs)).transpose()?;
        ensure!(
            sums.to_vec()?.into_par_iter().zip(plain).all(|(a, b)| agree(a, b)),
            "{key} differs"
        );
        let work = format!("Scan 2^{} {}", self.logarithm, T::TYPE);
        self.record(bench, (&work, key, ""), ours, Some(0.9), rayon)
    }

    fn scans(&self, bench: &mut Bench) -> Result<()> {
        self.scan(bench, ("scan", &self.words), u32::wrapping_add, |a, b| a == b)?;
        self.scan(bench, ("scan floats", &self.floats()), |a, b| a + b, |a, b| (a - b).abs() < 1.0)
    }

    fn select(&self, bench: &mut Bench) -> Result<()> {
        let mask = (self.x.expr() & 1).cast::<bool>().eval()?;
        let odd: Vec<u32> = self.words.par_iter().copied().filter(|word| word & 1 == 1).collect();
        ensure!(self.x.select(&mask)?.to_vec()? == odd, "the selection is wrong");
        let (ours, work) = (
            bench.seconds(|| self.x.select(&mask))?,
            format!("Select from 2^{} u32", self.logarithm),
        );
        self.record(bench, (&work, "select", SELECT), ours, Some(0.9), None)
    }

    fn gather(&self, bench: &mut Bench) -> Result<()> {
        let (words, shift) = (&self.words, 32 - self.logarithm);
        let indices = (self.x.expr() >> shift).eval()?;
        let found = self.x.gather(&indices)?.to_vec()?;
        let is_right = |(found, word): (u32, &u32)| found == words[(word >> shift) as usize];
        ensure!(found.into_par_iter().zip(words).all(is_right), "the gathered elements are wrong");
        let (ours, work) = (
            bench.seconds(|| self.x.gather(&indices))?,
            format!("Gather 2^{} u32 at random", self.logarithm),
        );
        self.record(bench, (&work, "gather", ""), ours, None, None)
    }

    fn sort<T: Number>(
        &self,
        bench: &mut Bench,
        (key, values): (&str, &[T]),
        sort: impl Fn(&mut [T]),
    ) -> Result<()> {
        let (x, mut plain) = (bench.device.upload(values)?, values.to_vec());
        let mut keys = x.duplicate()?;
        let copy = bench.seconds(|| keys.copy_from(&x))?;
        let ours = bench.seconds(|| keys.copy_from(&x).and_then(|()| keys.sort()))? - copy;
        let rayon = timing::once(|| sort(&mut plain)).1;
        ensure!(keys.to_vec()? == plain, "{key} differs");
        let (work, rayon) =
            (format!("Sort 2^{} {}", self.logarithm, T::TYPE), bench.on_cpu().then_some(rayon));
        self.record(bench, (&work, key, SORT), ours, Some(0.8), rayon)
    }

    fn sorts(&self, bench: &mut Bench) -> Result<()> {
        self.sort(bench, ("sort", &self.words), |keys| keys.par_sort_unstable())?;
        let by_value = |keys: &mut [f32]| keys.par_sort_unstable_by(f32::total_cmp);
        self.sort(bench, ("sort floats", &self.floats()), by_value)?;
        if !bench.on_cuda() {
            return Ok(());
        }
        let positions: Vec<u32> = (0..self.words.len() as u32).into_par_iter().collect();
        let (mut keys, mut values) = (self.x.duplicate()?, bench.device.upload(&positions)?);
        keys.sort_pairs(&mut values)?;
        let pairs: Vec<_> = keys.to_vec()?.into_par_iter().zip(values.to_vec()?).collect();
        ensure!(pairs.par_windows(2).all(|two| two[0] < two[1]), "the pairs are out of order");
        ensure!(pairs.par_iter().all(|&(key, at)| self.words[at as usize] == key), "a pair parted");
        let copy = bench.seconds(|| keys.copy_from(&self.x))?;
        let ours = bench
            .seconds(|| keys.copy_from(&self.x).and_then(|()| keys.sort_pairs(&mut values)))?;
        let work = format!("Sort 2^{} pairs of u32", self.logarithm);
        bench.record(Row::time(work, ours - copy, "CUB", self.cub.get("sort pairs")?).method(SORT));
        Ok(())
    }

    fn counts(&self, bench: &mut Bench) -> Result<()> {
        let (x, bytes) = (self.x.cast::<u8>()?, bytemuck::cast_slice::<_, u8>(&self.words));
        let counts = x.histogram(256)?.to_vec()?.into_iter().map(|count| count as f64);
        ensure!(counts.eq(tally(bytes.len(), |at| (bytes[at], 1.0))), "the counts are wrong");
        let (ours, work) = (
            bench.seconds(|| x.histogram(256))?,
            format!("Histogram of 2^{} bytes", self.logarithm + 2),
        );
        self.record(bench, (&work, "counts", ""), ours, Some(0.9), None)
    }

    fn weights(&self, bench: &mut Bench) -> Result<()> {
        let floats = self.floats();
        let weights = bench.device.upload(&floats)?;
        for (spread, rarity) in [("even", 1), ("skewed", 10)] {
            let bin = |word: u32| if word.is_multiple_of(rarity) { (word >> 24) as u8 } else { 0 };
            let bins = data::values(floats.len(), 2, bin);
            // The weights are multiples of 2^-23, so `f64` holds any sum of them.
            let exact = tally(bins.len(), |at| (bins[at], floats[at].into()));
            let bins = bench.device.upload(&bins)?;
            let sums = bins.weighted_histogram(&weights, 256)?.to_vec()?;
            ensure!(
                exact.iter().map(|&sum| sum as f32).eq(sums),
                "the {spread} sums are not exact"
            );
            let ours = bench.seconds(|| bins.weighted_histogram(&weights, 256))?;
            let work = format!("Weighted histogram of 2^{}, {spread}", self.logarithm);
            self.record(
                bench,
                (&work, &format!("weights {spread}"), WEIGHTED),
                ours,
                Some(1.0),
                None,
            )?;
        }
        Ok(())
    }

    fn product<T: Number>(&self, bench: &mut Bench, key: &str, aim: f64, error: f64) -> Result<()> {
        let side = 1 << (if bench.on_cpu() { 10 } else { 12 });
        let both = bench.device.upload(&data::floats(2 * side * side, 1, -1.0..1.0))?;
        let both = both.expr().cast::<T>().eval()?;
        let a = Matrix::new(&*both.view(..side * side)?, [side; 2])?;
        let b = Matrix::new(&*both.view(side * side..)?, [side; 2])?;
        let (factors, product) = (both.to_vec()?, a.matmul::<T>(&b)?.to_vec()?);
        let number = |x: T| x.into().to_f64();
        let is_right = |at: usize| {
            let (row, column) = (&factors[at / side * side..], &factors[side * side + at % side..]);
            let sum: f64 = (0..side).map(|k| number(row[k]) * number(column[k * side])).sum();
            (sum - number(product[at])).abs() < error
        };
        ensure!((0..side * side).into_par_iter().step_by(1021).all(is_right), "{key} is wrong");
        let rate = |seconds: f64| 2.0 * (side as f64).powi(3) / seconds / 1e12;
        let (ours, theirs) = (bench.seconds(|| a.matmul::<T>(&b))?, self.python.figures.get(key)?);
        let work = format!("Matrix product, {side} square, {}", T::TYPE);
        let row = |peer| Row::rate(work, rate(ours), peer, theirs.map(rate), "TFLOP/s");
        bench.record(match bench.on_cuda() {
            true => row("cuBLAS").target(aim).method(PRODUCT),
            false => row(self.python.name),
        });
        Ok(())
    }

    fn products(&self, bench: &mut Bench) -> Result<()> {
        self.product::<f32>(bench, "product float32", 0.8, 1e-3)?;
        if bench.on_cuda() {
            self.product::<f16>(bench, "product float16", 0.4, 0.1)?;
        }
        Ok(())
    }
}
