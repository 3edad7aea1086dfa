//! One map of a maths function over a large array, beside a copy of the same bytes.

use anyhow::{Result, ensure};
use isokern::{Grid, Program, args, overwrite};

use super::Suite;
use crate::bench::Bench;
use crate::data;
use crate::report::Row;

pub const SUITE: Suite = Suite { name: "maths", title: "Maths functions", cuda: &[], run };

const MAP: &str = "
    @group(0) @binding(0) var<storage> input: array<T>;
    @group(0) @binding(1) var<storage, read_write> output: array<T>;

    @compute @workgroup_size(256)
    fn main(@builtin(global_invocation_id) id: vec3u) { output[id.x] = map(input[id.x]); }";

/// An expression, the elements that an invocation takes, its value, and the share of a copy's
/// speed that a GPU should reach.
type Work = (&'static str, usize, fn(f64) -> f64, Option<f64>);

const WORK: &[Work] = &[
    ("3 * x", 1, |x| 3.0 * x, Some(0.95)),
    ("exp(x)", 4, f64::exp, Some(0.98)),
    ("log(x)", 4, f64::ln, Some(0.98)),
    ("sqrt(x)", 4, f64::sqrt, Some(0.98)),
    ("tanh(x)", 4, f64::tanh, Some(0.98)),
    ("sin(x)", 4, f64::sin, Some(0.98)),
    ("atan(x)", 4, f64::atan, None),
    ("pow(x, x)", 4, |x| x.powf(x), None),
    ("tanh(sqrt(log(exp(x) + 1)))", 4, |x| (x.exp() + 1.0).ln().sqrt().tanh(), None),
];

fn run(bench: &mut Bench) -> Result<()> {
    let power = if bench.on_cpu() { 26 } else { 28 };
    let values = data::floats(1 << power, 1, 0.01..8.0);
    let input = bench.device.upload(&values)?;
    let mut output = bench.device.zeros::<f32>(values.len())?;
    let copy = bench.seconds(|| output.copy_from(&input))?;
    for &(expression, width, exact, target) in WORK {
        bench.case(expression, |bench| {
            let map = format!("fn map(x: T) -> T {{ return {expression}; }}");
            let element = if width == 1 { "f32".into() } else { format!("vec{width}f") };
            let program = Program::new("map", map).link("main", MAP).define("T", element);
            let kernel = bench.device.compile(&program)?;
            let grid = Grid::threads(values.len() / width);
            let ours = bench.warmed_seconds(&kernel, || {
                kernel.launch(grid, args! { input: &input, output: overwrite(&mut output) })
            })?;
            let last = values.len() - (1 << 16);
            for (&x, result) in values[last..].iter().zip(output.view(last..)?.to_vec()?) {
                let error = f64::from(result) - exact(x.into());
                ensure!(error.abs() <= 3e-7 * f64::from(result.abs()), "it is {result} at {x}");
            }
            let work = format!("{expression}, 2^{power} f32, {width} an invocation");
            let row = Row::time(&work, ours, "a copy", Some(copy));
            let method = "A user's kernel, with exact maths and x from 0.01 to 8.";
            bench.record(row.target(target.filter(|_| bench.on_cuda())).method(method));
            if expression == "exp(x)" { bench.beside_cubecl(&work, ours, "map") } else { Ok(()) }
        });
    }
    Ok(())
}
