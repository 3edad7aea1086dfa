//! Maps and reductions: beside CUB and PyTorch on a GPU, and beside NumPy and rayon on the CPU.

pub mod primitives;
mod python;
pub mod scratch;
pub mod sizes;

use anyhow::{Result, ensure};
use isokern::array::{ExactSum, Expr};
use isokern::{Buffer, Math, f16};
use rayon::prelude::*;

use self::python::Python;
use super::Suite;
use crate::bench::Bench;
use crate::peer::{Figures, Source, native, source};
use crate::report::Row;
use crate::{data, timing};

pub const SUITE: Suite = Suite { name: "arrays", title: "Maps and reductions", cuda: &[CUB], run };
const CUB: Source = source!("arrays.cu");

const SMALL_SUMS: [u32; 4] = [10, 14, 17, 20];
/// The lengths of the rows of a matrix.
const COLUMNS: [usize; 8] = [3, 16, 100, 1024, 4097, 1 << 14, 1 << 20, 1 << 24];
/// What a rayon job takes.
const PIECE: usize = 1 << 16;

const TO_HOST: &str = "A whole reduction is timed until its result is on the host, unless the row \
    says otherwise. The elements are spread evenly from -1 to 1. isokern's sum of f32 or f16 is \
    exact and its sum of f64 compensated; the peers' are neither.";
const ERROR: &str =
    "An error is the distance from the true sum, in units of its last place in f32.";
const RAYON: &str =
    "rayon's loops are vectorised for the processor, and call the C library's maths.";

struct Arrays {
    logarithm: u32,
    values: Vec<f32>,
    x: Buffer<f32>,
    cub: Figures,
    python: Python,
}

fn run(bench: &mut Bench) -> Result<()> {
    let logarithm = if bench.on_cpu() { 26 } else { 28 };
    let (mut keys, words) =
        (Vec::new(), |words: &[&str]| words.iter().map(|&w| w.to_owned()).collect::<Vec<_>>());
    let lengths: Vec<_> = SMALL_SUMS.iter().chain([&logarithm]).map(u32::to_string).collect();
    if bench.wants("maps") {
        keys.extend(words(&["map", "unaligned", "chain"]));
    }
    if bench.wants("sums") {
        keys.extend(lengths.iter().map(|length| format!("sum {length}")));
        keys.extend(words(&["dot", "half", "double", "max", "argmax"]));
    }
    if bench.wants("axes") {
        keys.extend(axis_cases(bench, 1 << logarithm).map(|case| case.2));
    }
    if bench.wants("compiled") && bench.on_cuda() {
        keys.push("compiled".into());
    }

    let (python, mut cub) = (Python::run(bench, 1 << logarithm, &keys)?, Figures::default());
    if bench.on_cuda() {
        cub = bench.peers.cuda(&CUB, &lengths.iter().map(String::as_str).collect::<Vec<_>>())?;
    }
    let values = data::floats(1 << logarithm, 1, -1.0..1.0);
    let arrays = Arrays { logarithm, x: bench.device.upload(&values)?, values, cub, python };
    bench.case("maps", |bench| arrays.maps(bench));
    bench.case("compiled", |bench| arrays.compiled(bench));
    bench.case("sums", |bench| arrays.sums(bench).and_then(|()| arrays.other_reductions(bench)));
    bench.case("axes", |bench| arrays.axes(bench));
    Ok(())
}

/// Each shape and axis, with its key for the Python peer.
fn axis_cases(
    bench: &Bench,
    len: usize,
) -> impl Iterator<Item = ([usize; 2], usize, String)> + use<> {
    let large =
        COLUMNS.into_iter().step_by(if bench.on_cpu() { 2 } else { 1 }).map(move |n| [len / n, n]);
    let case = |[rows, columns]: [usize; 2], axis| {
        ([rows, columns], axis, format!("axis {axis} {rows} {columns}"))
    };
    large
        .chain([[1000, 1000], [4096, 4096]])
        .flat_map(move |shape| [1, 0].map(|axis| case(shape, axis)))
}

fn chain(x: Expr<f32>) -> Expr<f32> {
    (x.exp() + 1.0).ln().sqrt().tanh()
}

fn plain_chain(x: f32) -> f32 {
    (x.exp() + 1.0).ln().sqrt().tanh()
}

fn rayon_map(from: &[f32], to: &mut [f32], map: impl Fn(f32) -> f32 + Sync) {
    to.par_chunks_mut(PIECE).zip(from.par_chunks(PIECE)).for_each(|(to, from)| {
        native(
            #[inline(always)]
            || to.iter_mut().zip(from).for_each(|(to, &x)| *to = map(x)),
        );
    });
}

fn rayon_fold(values: &[f32], identity: f32, merge: impl Fn(f32, f32) -> f32 + Sync) -> f32 {
    let piece = |piece: &[f32]| {
        native(
            #[inline(always)]
            || {
                let mut lanes = [identity; 64];
                for row in piece.as_chunks::<64>().0 {
                    lanes.iter_mut().zip(row).for_each(|(lane, &x)| *lane = merge(*lane, x));
                }
                lanes.into_iter().fold(identity, &merge)
            },
        )
    };
    values.par_chunks(PIECE).map(piece).reduce(|| identity, &merge)
}

/// The values are multiples of 2^-23, so `f64` holds any sum of them.
fn true_sum(values: &[f32]) -> f64 {
    values.par_iter().map(|&x| f64::from(x)).sum()
}

impl Arrays {
    fn check_map(
        &self,
        got: &Buffer<f32>,
        tolerance: f32,
        wanted: impl Fn(usize) -> f32 + Sync,
    ) -> Result<()> {
        let wrong = got
            .to_vec()?
            .into_par_iter()
            .enumerate()
            .find_any(|&(at, got)| !(..=tolerance).contains(&(got - wanted(at)).abs()));
        ensure!(wrong.is_none(), "a map is wrong: {wrong:?}");
        Ok(())
    }

    fn maps(&self, bench: &mut Bench) -> Result<()> {
        let (x, values, len) = (&self.x, &self.values, self.values.len());
        let (mut out, on_cpu) = (bench.device.zeros::<f32>(len)?, bench.on_cpu());
        let mut plain = vec![0.0; if on_cpu { len } else { 0 }];

        let work = format!("3x, 2^{} f32", self.logarithm);
        let ours = bench.seconds(|| (x.expr() * 3.0).eval_into(&mut out))?;
        self.check_map(&out, 0.0, |at| values[at] * 3.0)?;
        bench.record(self.python.beside(&work, ours, "map")?.target(on_cpu.then_some(1.0)));
        if on_cpu {
            let theirs = timing::host_seconds(|| rayon_map(values, &mut plain, |x| x * 3.0))?;
            bench.record(Row::time(work, ours, "rayon", Some(theirs)).target(1.0).method(RAYON));
        } else {
            bench.record(Row::time(work, ours, "cudaMemcpy", self.cub.get("copy")?).target(0.98));
        }

        let (steps, mut most) = (x.view(1..)?.expr() - &x.view(..len - 1)?, out.view(..len - 1)?);
        let ours = bench.seconds(|| steps.eval_into(&mut most))?;
        self.check_map(&most, 0.0, |at| values[at + 1] - values[at])?;
        bench.record(self.python.beside("x[1:] - x[:-1]", ours, "unaligned")?);

        let work = "tanh(sqrt(log(exp(x) + 1)))";
        let ours = bench.seconds(|| chain(x.expr()).eval())?;
        self.check_map(&chain(x.expr()).eval()?, 1e-6, |at| plain_chain(values[at]))?;
        bench.record(self.python.beside(work, ours, "chain")?.target(if on_cpu {
            1.0
        } else {
            4.0
        }));
        if on_cpu {
            let theirs = timing::host_seconds(|| rayon_map(values, &mut plain, plain_chain))?;
            bench.record(Row::time(work, ours, "rayon", Some(theirs)).target(1.0).method(RAYON));
        }
        Ok(())
    }

    fn compiled(&self, bench: &mut Bench) -> Result<()> {
        if bench.on_cuda() {
            let fast = chain(self.x.expr()).math(Math::Fast);
            self.check_map(&fast.eval()?, 1e-3, |at| plain_chain(self.values[at]))?;
            let (ours, theirs) =
                (bench.seconds(|| fast.eval())?, self.python.figures.get("compiled")?);
            let work = "tanh(sqrt(log(exp(x) + 1))), Math::Fast";
            bench.record(Row::time(work, ours, "torch.compile", theirs).target(1.0));
        }
        Ok(())
    }

    fn sums(&self, bench: &mut Bench) -> Result<()> {
        // The first sums fill the pool of mapped memory, which would cut the first row's batches short.
        (0..1000).try_for_each(|_| self.x.view(..1)?.expr().sum().map(drop))?;
        for logarithm in SMALL_SUMS.into_iter().chain([self.logarithm]) {
            let (x, values) = (self.x.view(..1 << logarithm)?, &self.values[..1 << logarithm]);
            ensure!(x.expr().exact_sum()?.to_f64() == true_sum(values), "a sum is not exact");
            let (work, key) = (format!("Sum 2^{logarithm} f32"), format!("sum {logarithm}"));
            let ours = bench.seconds(|| x.expr().sum())?;
            let (native, targets) = match (bench.on_cpu(), logarithm == self.logarithm) {
                (true, is_large) => {
                    let theirs = timing::host_seconds(|| rayon_fold(values, 0.0, |a, b| a + b))?;
                    (Row::time(&work, ours, "rayon", Some(theirs)), [is_large.then_some(1.0); 2])
                }
                (false, is_large) => {
                    let targets = if is_large { [Some(0.98), None] } else { [Some(2.0); 2] };
                    (Row::time(&work, ours, "CUB", self.cub.get(&key)?), targets)
                }
            };
            bench.record(native.target(targets[0]).method(TO_HOST));
            bench.record(self.python.beside(&work, ours, &key)?.target(targets[1]).method(TO_HOST));
            bench.beside_cubecl(&work, ours, &key)?;
        }

        let (sum, truth) = (self.x.expr().sum()?, true_sum(&self.values));
        let error = |value: f64| (value - truth).abs() / f64::from(sum.abs().next_up() - sum.abs());
        let native = match bench.on_cpu() {
            true => ("rayon", Some(rayon_fold(&self.values, 0.0, |a, b| a + b).into())),
            false => ("CUB", self.cub.get("value")?),
        };
        for (peer, value) in [native, (self.python.name, self.python.figures.get("value")?)] {
            let work = format!("Error of the sum of 2^{}", self.logarithm);
            let row = Row::cost(work, error(sum.into()), peer, value.map(error), "ulp");
            bench.record(Row { ratio: None, ..row }.method(ERROR));
        }

        if bench.on_cuda() {
            let ours = bench.seconds(|| self.x.expr().on_device().sum())?;
            let theirs = self.cub.get(&format!("sum on device {}", self.logarithm))?;
            let work = format!("Sum 2^{} f32, left on the device", self.logarithm);
            bench.record(Row::time(work, ours, "CUB", theirs).target(0.98).method(TO_HOST));
        }
        let wide = data::values(self.values.len(), 2, |word| f32::from_bits(word & !(1 << 30)));
        let x = bench.device.upload(&wide)?;
        ensure!(
            x.expr().exact_sum()? == wide.par_chunks(PIECE).map(ExactSum::from).sum(),
            "a sum differs"
        );
        let (ours, key) = (bench.seconds(|| x.expr().sum())?, format!("sum {}", self.logarithm));
        let work = format!("Sum 2^{} f32 of 128 exponents", self.logarithm);
        bench.record(self.python.beside(&work, ours, &key)?.method(TO_HOST));
        Ok(())
    }

    fn other_reductions(&self, bench: &mut Bench) -> Result<()> {
        let (x, values) = (self.x.expr(), &self.values);
        let (y, halves, doubles) =
            ((-&x).eval()?, x.cast::<f16>().eval()?, x.cast::<f64>().eval()?);
        let squares: f64 = values.par_iter().map(|&x| f64::from(x * x)).sum();
        let rounded: f64 = values.par_iter().map(|&x| f16::from_f32(x).to_f64()).sum();
        let greatest = rayon_fold(values, f32::MIN, f32::max);
        ensure!((f64::from(x.dot(&y)?) / squares + 1.0).abs() < 1e-7, "the dot product is wrong");
        ensure!(halves.expr().sum()? == rounded as f32, "the sum of f16 is wrong");
        ensure!(doubles.expr().sum()? == true_sum(values), "the sum of f64 is wrong");
        ensure!(x.max()? == greatest, "the maximum is wrong");
        ensure!(Some(x.argmax()?) == values.iter().position(|&x| x == greatest), "argmax is wrong");
        for (work, key, ours) in [
            ("Dot product of f32", "dot", bench.seconds(|| x.dot(&y))?),
            ("Sum of f16", "half", bench.seconds(|| halves.expr().sum())?),
            ("Sum of f64", "double", bench.seconds(|| doubles.expr().sum())?),
            ("Maximum of f32", "max", bench.seconds(|| x.max())?),
            ("Argmax of f32", "argmax", bench.seconds(|| x.argmax())?),
        ] {
            let work = format!("{work}, 2^{}", self.logarithm);
            bench.record(self.python.beside(&work, ours, key)?.method(TO_HOST));
        }
        Ok(())
    }

    fn axes(&self, bench: &mut Bench) -> Result<()> {
        for (shape @ [rows, columns], axis, key) in axis_cases(bench, self.values.len()) {
            let along = self.x.view(..rows * columns)?.expr().along(shape, axis);
            let last = shape[1 - axis] - 1;
            let at = |k| if axis == 0 { k * columns + last } else { last * columns + k };
            let wanted: f64 =
                (0..shape[axis]).into_par_iter().map(|k| f64::from(self.values[at(k)])).sum();
            let error = (f64::from(along.sum()?.get(last)?) - wanted).abs();
            ensure!(error < 1e-5 * (shape[axis] as f64).sqrt(), "{key}: a sum is off by {error}");
            let work = format!("Sum each {} of {rows} x {columns}", ["column", "row"][axis]);
            let target = if axis == 1 && columns == 16 { 3.0 } else { 0.95 };
            let row = self.python.beside(&work, bench.seconds(|| along.sum())?, &key)?;
            bench.record(row.target(bench.on_cuda().then_some(target)));
        }
        Ok(())
    }
}
