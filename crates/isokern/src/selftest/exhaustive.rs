//! Runs a maths function on every f32, compares a digest of the results with the recorded one,
//! and measures the greatest error.
//!
//! ```
//! use isokern::selftest::exhaustive::{FUNCTIONS, Sweep};
//!
//! let device = isokern::Device::best()?;
//! let report = FUNCTIONS[0].sweep(&device, Sweep { sample: true, measure: true })?;
//! assert!(report.passed, "{report:?}");
//! # Ok::<(), isokern::Error>(())
//! ```

use crate::{Device, Grid, Program, Result, Scalar, args};

/// One of WGSL's f32 functions. A second argument, if it has one, is drawn anew for each first.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// As WGSL names it.
    pub name: &'static str,
    /// The greatest error that it may have, in units in the last place (ulps).
    pub bound: f32,
    /// Over the sample, and over all inputs. Released digests never change.
    digests: [u64; 2],
    /// Its value in terms of exhaustive_reference.wgsl.
    reference: &'static str,
}

/// How much to do.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    /// Whether to try only 2^14 inputs, spread over all 2^32.
    pub sample: bool,
    /// Whether to measure errors too. That takes most of the time, and needs `f64`.
    pub measure: bool,
}

/// What a sweep found.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    /// A digest of the results, which does not depend on their order or on the bits of a NaN.
    pub digest: u64,
    /// Whether that is the recorded digest. On a device that flushes subnormals, only the half
    /// that covers normal arguments and results counts.
    pub same_bits: bool,
    /// The greatest error in ulps, and a first argument that has it, if errors were measured.
    pub worst: Option<(f32, f32)>,
    /// Whether the bits are the same and the error is within the bound.
    pub passed: bool,
}

impl Function {
    /// The kernel that sweeps it.
    pub fn program(&self, measure: bool) -> Program {
        let Self { name, reference, .. } = self;
        let (arguments, partner) = match *name {
            "pow" | "atan2" => ("x, y", *name),
            _ => ("x", "no"),
        };
        let error = if measure {
            format!("fn reference(x: f64, y: f64) -> f64 {{ return {reference}; }}")
        } else {
            "fn error(x: f32, y: f32, result: f32) -> f32 { return 0.0; }".into()
        };
        let subject = format!(
            "fn subject(x: f32, y: f32) -> f32 {{ return {name}({arguments}); }}
             fn partner(input: u32) -> f32 {{ return {partner}_partner(input); }}
             {error}"
        );
        let program =
            Program::new(*name, subject).link("exhaustive.wgsl", include_str!("exhaustive.wgsl"));
        if !measure {
            return program;
        }
        program.link("exhaustive_reference.wgsl", include_str!("exhaustive_reference.wgsl"))
    }

    /// Runs it, and waits for the result.
    pub fn sweep(&self, device: &Device, sweep: Sweep) -> Result<Report> {
        let target = device.capabilities();
        let measure =
            sweep.measure && target.types.contains(&Scalar::F64) && !target.flushes_subnormals;
        // Short launches, because a GPU that also drives a display ends long ones.
        let (launches, threads, steps, stride) =
            if sweep.sample { (1, 256, 64, 0x9e37_79b1) } else { (16, 1 << 18, 1 << 10, 1u32) };
        let kernel = device.compile(&self.program(measure))?;
        let mut tallies = device.zeros::<u32>(4 * threads)?;
        for launch in 0..launches {
            let range = [launch * threads as u32 * steps, threads as u32, steps, stride];
            let args = args! { sweep: &range[..], tallies: &mut tallies };
            kernel.launch(Grid::threads(threads), args)?;
        }

        let tallies = tallies.to_vec()?;
        let tallies = tallies.as_chunks::<4>().0;
        let sum = |word: usize| tallies.iter().map(|it| it[word]).fold(0, u32::wrapping_add);
        let digest = u64::from(sum(1)) << 32 | u64::from(sum(0));
        let difference = digest ^ self.digests[usize::from(!sweep.sample)];
        let same_bits = difference >> if target.flushes_subnormals { 32 } else { 0 } == 0;
        // Errors are not negative, so they order as their bits do.
        let worst = tallies.iter().max_by_key(|it| (it[2], !it[3])).filter(|_| measure);
        let worst = worst.map(|it| (f32::from_bits(it[2]), f32::from_bits(it[3])));
        let passed = same_bits && worst.is_none_or(|(ulps, _)| ulps <= self.bound);
        Ok(Report { digest, same_bits, worst, passed })
    }
}

const fn row(name: &'static str, bound: f32, digests: [u64; 2], exact: &'static str) -> Function {
    Function { name, bound, digests, reference: exact }
}

/// Every function that can be swept.
#[rustfmt::skip]
pub const FUNCTIONS: &[Function] = &[
    row("exp", 1.0, [0x847c2526a70dbab1, 0xfdc173669bbb9cb0], "exp_less(x, 0.0)"),
    row("exp2", 1.0, [0x68b5a1d5492dd999, 0xe631c07056bd7e3d], "exp_less(x * LN_2, 0.0)"),
    row("log", 1.0, [0x1f8aa2b2e2ed1840, 0xa804d5bbd7ae71a6], "exact_log(x)"),
    row("log2", 1.0, [0xcee1fa9643a7a420, 0x17afd0eaff36a2c1], "exact_log(x) / LN_2"),
    row("sin", 1.5, [0x4b7a0a3d4b2a9dae, 0x400ed0a3fd9088d3], "exact_sin(x, 0.0)"),
    row("cos", 1.5, [0x05ba6f03b0f20e75, 0x6dc04e713a099608], "exact_sin(x, 1.0)"),
    row("tan", 1.5, [0xacfc3d58acacd0c9, 0x7604af6833866798], "exact_tan(x)"),
    row("asin", 1.5, [0xa8a70094a8579405, 0x10dfc817ce618047], "exact_asin(x)"),
    row("acos", 1.5, [0xb18d7cf407abd050, 0xdc28f7423388ebfc], "exact_acos(x)"),
    row("atan", 1.5, [0x45bc8628456d1999, 0xc0e047e27e620012], "exact_atan(x)"),
    row("sinh", 2.0, [0x3e0830083db8c379, 0x098b0b88c70cc3b8], "exact_sinh(x)"),
    row("cosh", 1.5, [0x2b2f970fd6673681, 0xf21f8ccebe68d465], "exact_cosh(x)"),
    row("tanh", 1.5, [0x1cdd60661c8df3d7, 0xa6d6b0c2645868f2], "exact_tanh(x)"),
    row("asinh", 1.5, [0xddebc898dd9c5c09, 0xa5a8112e6329c95e], "exact_asinh(x)"),
    row("acosh", 2.0, [0xe72e02831463b6be, 0x3308298019a637b3], "exact_acosh(x)"),
    row("atanh", 1.5, [0xef88aceeef39405f, 0x2f03f6dfec85af0f], "exact_atanh(x)"),
    row("inverseSqrt", 1.5, [0xf307808c1ceafcb2, 0x5cfbc93ba3c80def], "1.0 / sqrt(x)"),
    row("sqrt", 0.5, [0x139763d9f4e346e4, 0x884731e32906704b], "sqrt(x)"),
    row("floor", 0.0, [0x5266d1a7f1b593bb, 0x2b231fd0ce2b939e], "floor(x)"),
    row("ceil", 0.0, [0x5c07482b1921853e, 0x7298894aa001d275], "ceil(x)"),
    row("trunc", 0.0, [0x541ae40c8b983a1f, 0xd3d029a26a3cb10b], "trunc(x)"),
    row("round", 0.0, [0x0d460e09e73e32fc, 0xc6e199e48e8ef4a9], "round(x)"),
    row("pow", 1.0, [0xf1659f3a60655ca4, 0xb40317506d0e8e6f], "exact_pow(x, y)"),
    row("atan2", 2.0, [0x24f347ddb27f7995, 0x1e0f3efdfd48a4e9], "exact_atan2(x, y)"),
];
