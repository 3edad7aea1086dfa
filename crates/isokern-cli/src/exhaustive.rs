//! `isokern selftest --exhaustive`.

use std::time::Instant;

use anyhow::{Result, ensure};
use isokern::selftest::exhaustive::{FUNCTIONS, Function, Sweep};
use isokern::{Device, Options};
use serde_json::{Value, json};

use crate::{Common, output};

#[derive(clap::Args)]
#[group(id = "sweep")]
pub struct Args {
    /// Instead of the cases, run the maths functions on every f32, compare digests of the results
    /// with the recorded ones, and measure the greatest errors
    #[arg(long, conflicts_with = "files")]
    pub exhaustive: bool,
    /// Try only 2^14 inputs of each function
    #[arg(long, requires = "exhaustive")]
    sample: bool,
    /// Do not measure errors, which takes most of the time
    #[arg(long, requires = "exhaustive")]
    digests_only: bool,
}

pub fn execute(args: &Args, only: &str, common: &Common) -> Result<()> {
    let functions: Vec<_> = FUNCTIONS.iter().filter(|it| it.name.contains(only)).collect();
    ensure!(!functions.is_empty(), "no maths function has `{only}` in its name");
    let sweep = Sweep { sample: args.sample, measure: !args.digests_only };
    let devices = common.open_each(Options { cache_dir: None, ..Options::default() })?;
    // Rows appear as they are done, since a CPU takes minutes over them all.
    let show = |line: String| if common.json { Ok(()) } else { output::print(line) };
    let (mut reports, mut failures) = (Vec::new(), 0);
    for device in &devices {
        let (name, start, mut rows) = (device.name(), Instant::now(), Vec::new());
        for function in &functions {
            let (row, line) = test(device, function, sweep)?;
            rows.push(row);
            show(line)?;
        }
        let passed = rows.iter().filter(|row| row["outcome"] == "passed").count();
        let (failed, seconds) = (rows.len() - passed, start.elapsed().as_secs_f64());
        failures += failed;
        show(format!("{name}: {passed} passed, {failed} failed in {seconds:.1} s"))?;
        reports.push(json!({
            "device": name, "passed": passed, "failed": failed, "seconds": seconds,
            "functions": rows,
        }));
    }
    if common.json {
        output::print(if common.wants_all() { reports.into() } else { reports.remove(0) })?;
    }
    ensure!(failures == 0, "{failures} of the functions failed");
    Ok(())
}

fn test(device: &Device, function: &Function, sweep: Sweep) -> Result<(Value, String)> {
    let Function { name, bound, .. } = function;
    let report = function.sweep(device, sweep)?;
    let digest = format!("{:016x}", report.digest);
    let outcome = if report.passed { "passed" } else { "failed" };
    let bits = if report.same_bits { "as recorded" } else { "NOT as recorded" };
    let mut line = format!("{name:<12} {outcome}  digest {digest}, {bits}");
    if let Some((ulps, input)) = report.worst {
        line += &format!("  error {ulps:.4} of {bound:.1} ulp, at {input:e}");
    }
    let (ulps, input) = report.worst.unzip();
    let row = json!({
        "name": name, "outcome": outcome, "digest": digest, "same_bits": report.same_bits,
        "bound_ulps": bound, "max_ulps": ulps, "worst_input": input,
    });
    Ok((row, line))
}
