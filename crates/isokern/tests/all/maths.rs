//! The maths functions against Rust's f64 ones, and against their recorded bits.

use isokern::selftest::exhaustive::{FUNCTIONS, Sweep};
use isokern::{Device, Grid, args};

type Exact = fn(f64, f64) -> f64;

const ONE_ARGUMENT: &[(&str, Exact)] = &[
    ("exp", |x, _| x.exp()),
    ("exp2", |x, _| x.exp2()),
    ("log", |x, _| x.ln()),
    ("log2", |x, _| x.log2()),
    ("sin", |x, _| x.sin()),
    ("cos", |x, _| x.cos()),
    ("tan", |x, _| x.tan()),
    ("asin", |x, _| x.asin()),
    ("acos", |x, _| x.acos()),
    ("atan", |x, _| x.atan()),
    ("sinh", |x, _| x.sinh()),
    ("cosh", |x, _| x.cosh()),
    ("tanh", |x, _| x.tanh()),
    ("asinh", |x, _| x.asinh()),
    ("acosh", |x, _| x.acosh()),
    ("atanh", |x, _| x.atanh()),
    ("inverseSqrt", |x, _| 1.0 / x.sqrt()),
    ("sqrt", |x, _| x.sqrt()),
    ("floor", |x, _| x.floor()),
    ("ceil", |x, _| x.ceil()),
    ("trunc", |x, _| x.trunc()),
    ("round", |x, _| x.round_ties_even()),
];

/// Limits, the places where a function changes its method, and their neighbours and negatives.
fn edges() -> Vec<f32> {
    let small = [0.0, 1e-40, f32::MIN_POSITIVE, 0.5, 1.0, 2.0, 3.0, 10.0, 104.0, 128.0, 150.0];
    let overflow = [87.33655, 88.72284, 89.415985, 103.97208, f32::MAX, f32::INFINITY, f32::NAN];
    // The last is the f32 nearest a multiple of pi / 2.
    let large = [65536.0, 16777216.0, 4294967296.0, 16367173.0 * 2f32.powi(72)];
    let values = small.into_iter().chain(overflow).chain(large);
    values.flat_map(|x| [x.next_down(), x, x.next_up()]).flat_map(|x| [x, -x]).collect()
}

fn any(random: &mut fastrand::Rng) -> f32 {
    f32::from_bits(random.u32(..))
}

fn between(random: &mut fastrand::Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * random.f32()
}

/// Every pair of edges, pairs of any bits, and as many from `hard`.
fn pairs(hard: impl Fn(&mut fastrand::Rng) -> [f32; 2]) -> Vec<[f32; 2]> {
    let (edges, random) = (edges(), &mut fastrand::Rng::with_seed(1));
    let mut pairs: Vec<_> =
        edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y])).collect();
    pairs.extend((0..40_000).flat_map(|_| [[any(random), any(random)], hard(random)]));
    pairs
}

fn ulps(result: f32, exact: f64) -> f64 {
    if result.to_bits() == (exact as f32).to_bits() && result.is_infinite() {
        return 0.0;
    }
    if exact.is_nan() || result.is_sign_negative() != exact.is_sign_negative() {
        return if exact.is_nan() && result.is_nan() { 0.0 } else { f64::INFINITY };
    }
    let exponent = (exact.abs().to_bits() >> 52) as i32 - 1023;
    (f64::from(result) - exact).abs() * 2f64.powi(23 - exponent.max(-126))
}

/// Checks an expression in `x` and `y`, and returns its greatest error.
fn check(expression: &str, bound: f32, inputs: &[[f32; 2]], exact: Exact) -> f64 {
    let source = format!(
        "@group(0) @binding(0) var<storage> inputs: array<vec2f>;
         @group(0) @binding(1) var<storage, read_write> results: array<f32>;
         @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
             if id.x >= arrayLength(&results) {{ return; }}
             let x = inputs[id.x].x;
             let y = inputs[id.x].y;
             results[id.x] = {expression};
         }}"
    );
    let device = Device::best().unwrap();
    let uploaded = device.upload(inputs.as_flattened()).unwrap();
    let mut results = device.zeros::<f32>(inputs.len()).unwrap();
    let args = args! { inputs: &uploaded, results: &mut results };
    device.kernel(&source, "main").unwrap().launch(Grid::threads(inputs.len()), args).unwrap();
    let mut worst = 0.0;
    for (&[x, y], result) in inputs.iter().zip(results.to_vec().unwrap()) {
        let exact = exact(x.into(), y.into());
        let tiny = [x, y, exact as f32].iter().any(|it| *it != 0.0 && it.abs() < 1e-30);
        if !(tiny && device.capabilities().flushes_subnormals) {
            let error = ulps(result, exact);
            let place = format_args!("{expression} at x = {x:e}, y = {y:e}");
            assert!(error <= bound.into(), "{place} is {result:e}, not {exact:e}: {error} ulps");
            worst = error.max(worst);
        }
    }
    worst
}

fn bound(name: &str) -> f32 {
    FUNCTIONS.iter().find(|function| function.name == name).unwrap().bound
}

#[test]
fn functions_of_one_argument_keep_their_bounds() {
    let random = &mut fastrand::Rng::with_seed(1);
    let drawn = (0..10_000)
        .flat_map(|_| [any(random), between(random, -2.0, 2.0), between(random, -160.0, 160.0)]);
    let near_zeros = (1..2_000).map(|k| (f64::from(k * 37) * std::f64::consts::FRAC_PI_2) as f32);
    let inputs: Vec<_> = drawn.chain(near_zeros).chain(edges()).map(|x| [x, 0.0]).collect();
    for &(name, exact) in ONE_ARGUMENT {
        check(&format!("{name}(x)"), bound(name), &inputs, exact);
    }
}

#[test]
fn pow_keeps_its_bound_up_to_overflow() {
    let inputs = pairs(|random| {
        let x = if random.bool() { any(random) } else { between(random, -2.0, 2.0) };
        let y = between(random, -151.0, 129.0) / x.abs().log2();
        [x, if x < 0.0 { y.round() } else { y }]
    });
    // Rust's `powf` may treat signalling NaNs differently.
    let exact: Exact = |x, y| if x == 1.0 || y == 0.0 { 1.0 } else { x.powf(y) };
    check("pow(x, y)", bound("pow"), &inputs, exact);
}

#[test]
fn whole_powers_and_their_logarithms_are_exact() {
    let powers = (-300..300i16).flat_map(|x| (0..24u8).map(move |y| [x.into(), y.into()]));
    let inputs: Vec<_> = powers.filter(|&[x, y]: &[f32; 2]| x.abs().powf(y) < 16e6).collect();
    check("pow(x, y)", 0.0, &inputs, |x, y| x.powi(y as i32));
    let inputs: Vec<_> = (-126..128i16).map(|k| [k.into(), 2f32.powi(k.into())]).collect();
    check("exp2(x)", 0.0, &inputs, |_, power| power);
    check("log2(y)", 0.0, &inputs, |k, _| k);
}

#[test]
fn atan2_keeps_its_bound() {
    let inputs = pairs(|random| [between(random, -2.0, 2.0), between(random, -2.0, 2.0)]);
    check("atan2(x, y)", bound("atan2"), &inputs, f64::atan2);
}

#[test]
fn remainder_is_exact() {
    let inputs = pairs(|random| {
        let (y, most) = (between(random, -9.0, 9.0), 1 << random.u32(1..31));
        [y * random.i32(-most..most) as f32, y]
    });
    check("x % y", 0.0, &inputs, |x, y| x % y);
}

#[test]
fn ldexp_rounds_once() {
    let mut inputs = pairs(|random| [any(random), between(random, -300.0, 300.0)]);
    inputs.retain(|[_, y]| !y.is_nan());
    let exact: Exact = |x, y| ((x * 2f64.powi((y as i32).clamp(-400, 400))) as f32).into();
    check("ldexp(x, i32(y))", 0.0, &inputs, exact);
}

#[test]
fn frexp_splits_subnormals_too() {
    fn exponent(x: f64, _: f64) -> f64 {
        if x.is_normal() { (x.abs().to_bits() >> 52) as f64 - 1022.0 } else { 0.0 }
    }
    let inputs = pairs(|random| [f32::from_bits(random.u32(..) >> random.u32(..32)), 0.0]);
    check("f32(frexp(x).exp)", 0.0, &inputs, exponent);
    check("frexp(x).fract", 0.0, &inputs, |x, y| x * 2f64.powi(-exponent(x, y) as i32));
}

#[test]
fn every_exact_device_gives_the_recorded_bits() {
    for device in crate::common::devices().iter().filter(|device| device.capabilities().exact) {
        for function in FUNCTIONS {
            let report = function.sweep(device, Sweep { sample: true, measure: false }).unwrap();
            assert!(report.passed, "{} on {}: {report:?}", function.name, device.name());
        }
    }
}

#[test]
fn the_sweep_measures_the_errors_that_rust_does() {
    let device = Device::best().unwrap();
    let sample = (0..1u32 << 14).map(|at| [f32::from_bits(at.wrapping_mul(0x9e37_79b1)), 0.0]);
    let sample: Vec<_> = sample.collect();
    for function in FUNCTIONS {
        let report = function.sweep(&device, Sweep { sample: true, measure: true }).unwrap();
        let (name, Some((measured, _))) = (function.name, report.worst) else {
            return eprintln!("skipped: {} has no f64", device.name());
        };
        assert!(report.passed, "{name}: {report:?}");
        if let Some(&(_, exact)) = ONE_ARGUMENT.iter().find(|row| row.0 == name) {
            let worst = check(&format!("{name}(x)"), function.bound, &sample, exact);
            assert!((worst - f64::from(measured)).abs() < 1e-3, "{name}: {measured}, not {worst}");
        }
    }
}
