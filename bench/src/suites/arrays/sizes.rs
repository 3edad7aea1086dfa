//! A quick look at each operation over every element type, from one element to 2^30, with odd
//! lengths and unaligned views. It prints the ten worst ratios to PyTorch or NumPy.

use std::fmt;
use std::time::Instant;

use anyhow::{Result, ensure};
use isokern::array::{DynExpr, Op, Reduction, Scan, Value};
use isokern::{Buffer, DynBuffer, Scalar};
use rayon::prelude::*;

use super::python::Python;
use crate::bench::Bench;
use crate::data;
use crate::report::Row;
use crate::suites::Suite;

pub const SUITE: Suite =
    Suite { name: "sizes", title: "Array operations over sizes and types", cuda: &[], run };

const OPERATIONS: [&str; 7] = ["map", "sum", "max", "argmax", "scan", "select", "sort"];
/// The types that PyTorch has in full. NumPy lacks the last.
const TYPES: [Scalar; 9] = {
    use Scalar::*;
    [U8, I8, I16, I32, I64, F16, F32, F64, Bf16]
};
/// Each length, and where the view starts.
const VIEWS: [(usize, usize); 8] = [
    (1, 0),
    (1001, 0),
    (1 << 15, 1),
    ((1 << 20) + 1, 0),
    (1 << 22, 1),
    (1 << 24, 0),
    ((1 << 27) + 3, 1),
    (1 << 30, 0),
];

#[derive(Clone, Copy)]
struct Case {
    operation: &'static str,
    scalar: Scalar,
    len: usize,
    start: usize,
}

impl fmt::Display for Case {
    /// Its key for the Python peer.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} {} from {}", self.operation, self.len, self.scalar, self.start)
    }
}

enum Outcome {
    Value(Value),
    Array(DynBuffer),
}

/// The elements of one type, and which of them are positive.
struct Input {
    elements: DynBuffer,
    mask: Buffer<u8>,
}

impl Input {
    /// Integers are the low bits of the words, and floats are spread from -1 to 1.
    fn new(words: &Buffer<u32>, scalar: Scalar) -> Result<Self> {
        let floats = (words.expr() >> 8).cast::<f32>() / 8_388_608.0 - 1.0;
        let source = if scalar.is_float() { floats.as_dyn()?.clone() } else { words.dyn_expr()? };
        let elements = source.cast(scalar)?.eval()?;
        let zero = DynExpr::constant(Value::from_bits(scalar, 0));
        let mask = DynExpr::apply(Op::Gt, &[&elements.dyn_expr()?, &zero])?.eval()?.typed()?;
        Ok(Self { elements, mask })
    }

    fn apply(&self, Case { operation, len, start, .. }: Case) -> isokern::Result<Outcome> {
        let x = self.elements.view(start..start + len)?;
        let reduce = |reduction| x.dyn_expr()?.reduce(&reduction).map(Outcome::Value);
        Ok(Outcome::Array(match operation {
            "map" => DynExpr::apply(Op::Mul, &[&x.dyn_expr()?; 2])?.eval()?,
            "sum" => return reduce(Reduction::Sum),
            "max" => return reduce(Reduction::Max),
            "argmax" => return reduce(Reduction::ArgMax),
            "scan" => x.scan(Scan::Inclusive)?,
            "select" => x.select(&self.mask.view(start..start + len)?)?,
            _ => {
                let mut sorted = x.duplicate()?;
                sorted.sort()?;
                sorted
            }
        }))
    }

    /// Compares the value, or the middle element, with the peer's.
    fn check(&self, case: Case, theirs: f64) -> Result<()> {
        let ours = match self.apply(case)? {
            Outcome::Value(value) => value.to_f64(),
            Outcome::Array(array) if array.is_empty() => 0.0,
            Outcome::Array(array) => {
                let middle = array.view(array.len() / 2..)?.view(..1)?;
                middle.dyn_expr()?.reduce(&Reduction::Max)?.to_f64()
            }
        };
        let rounding = match (case.operation, case.scalar) {
            ("sum" | "scan", Scalar::F64) => f64::EPSILON,
            ("scan", Scalar::F16 | Scalar::Bf16) => 0.01,
            ("sum" | "scan", scalar) if scalar.is_float() => f32::EPSILON.into(),
            _ => 0.0,
        };
        ensure!(
            (ours - theirs).abs() <= rounding * case.len as f64,
            "{case}: {ours}, not {theirs}"
        );
        Ok(())
    }

    /// The fastest of three batches of a millisecond or so, as `quickly` in `arrays.py`.
    fn seconds(&self, case: Case) -> Result<f64> {
        let batch = |calls: u32| -> Result<f64> {
            let start = Instant::now();
            (0..calls).try_for_each(|_| self.apply(case).map(drop))?;
            self.elements.device().sync()?;
            Ok(start.elapsed().as_secs_f64() / f64::from(calls))
        };
        batch(1)?;
        let calls = (1e-3 / batch(1)?).ceil() as u32;
        Ok(batch(calls)?.min(batch(calls)?).min(batch(calls)?))
    }
}

fn cases(bench: &Bench) -> Vec<Case> {
    let mut cases = Vec::new();
    for &scalar in &TYPES[..TYPES.len() - usize::from(bench.on_cpu())] {
        for operation in OPERATIONS {
            let is_slow = matches!(operation, "select" | "sort");
            let views = &VIEWS[..(if bench.on_cpu() { 6 } else { 8 }) - usize::from(is_slow)];
            cases.extend(views.iter().map(|&(len, start)| Case { operation, scalar, len, start }));
        }
    }
    cases.retain(|case| bench.wants(&case.to_string()));
    cases
}

fn run(bench: &mut Bench) -> Result<()> {
    let cases = cases(bench);
    let keys: Vec<_> = cases.iter().map(Case::to_string).collect();
    let Some(len) = cases.iter().map(|case| case.start + case.len).max() else { return Ok(()) };
    let python = Python::run(bench, len, &keys)?;
    let words = bench.device.upload(&data::values(len, 1, |word| word))?;
    if bench.on_cuda() {
        // Only to compile most of the kernels in parallel.
        let few = words.view(..len.min((1 << 24) + 1))?;
        cases.par_chunk_by(|a, b| a.scalar == b.scalar).try_for_each(|cases| -> Result<()> {
            let input = Input::new(&few, cases[0].scalar)?;
            let short = cases.par_iter().filter(|case| case.len <= 1 << 24);
            Ok(short.try_for_each(|&case| input.apply(case).map(drop))?)
        })?;
    }
    let mut rows = Vec::new();
    for cases in cases.chunk_by(|a, b| a.scalar == b.scalar) {
        let input = Input::new(&words, cases[0].scalar)?;
        for &case in cases {
            let key = case.to_string();
            if let Some(theirs) = python.figures.get(&format!("result of {key}"))? {
                input.check(case, theirs)?;
            }
            rows.push((case.operation, python.beside(&key, input.seconds(case)?, &key)?));
        }
    }

    let ratio = |row: &Row| row.ratio.unwrap_or(1.0);
    rows.sort_by(|a, b| ratio(&a.1).total_cmp(&ratio(&b.1)));
    println!("  The worst of {} cases:", rows.len());
    rows.iter().take(10).for_each(|(_, row)| println!("    {row}"));
    for operation in OPERATIONS {
        let own = rows.iter().filter(|row| row.0 == operation && row.1.ratio.is_some());
        let own: Vec<_> = own.map(|row| &row.1).collect();
        let Some(worst) = own.first() else { continue };
        let mean = (own.iter().map(|row| ratio(row).ln()).sum::<f64>() / own.len() as f64).exp();
        let method = format!(
            "Each element type that {} has, from 1 to {len} elements, with odd lengths and \
             unaligned views. Results are new arrays, or values on the host.",
            python.name
        );
        let work = format!("`{operation}` beside {}", python.name);
        bench.record(Row::alone(format!("{work}: geometric mean"), mean, "x").method(&method));
        let case = format!("The worst case is the {}.", worst.work);
        bench.record(Row::alone(format!("{work}: worst"), ratio(worst), "x").method(&case));
    }
    Ok(())
}
