//! `isokern selftest`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use isokern::selftest::random::Sample;
use isokern::selftest::{self, Case, Outcome};
use isokern::{Device, Options};
use serde_json::{Value, json};

use crate::digest::Digest;
use crate::{Common, exhaustive, files, output};

#[derive(clap::Args)]
pub struct Args {
    /// Cases to run instead of the built-in ones
    #[arg(value_name = "CASE.wgsl")]
    files: Vec<PathBuf>,
    /// Run only the cases whose names contain this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    #[command(flatten)]
    sweep: exhaustive::Args,
    /// Instead, compare this many random programs with the interpreter, on all cores
    #[arg(long, value_name = "N", conflicts_with_all = ["files", "only"])]
    random: Option<u64>,
    /// The first random program; the others follow it
    #[arg(long, value_name = "S", default_value_t = 0, requires = "random")]
    seed: u64,
    /// Print the random programs instead of running them
    #[arg(long, requires = "random")]
    show: bool,
}

pub fn execute(args: &Args, common: &Common) -> Result<()> {
    if args.sweep.exhaustive {
        return exhaustive::execute(&args.sweep, args.only.as_deref().unwrap_or_default(), common);
    }
    let read = |path: &PathBuf| -> Result<Case> {
        let name = path.display().to_string();
        let text = files::read_text(path).with_context(|| format!("cannot read {name}"))?;
        Ok(Case::parse(&name, &text)?)
    };
    let mut cases = match &args.files[..] {
        [] => selftest::cases(),
        files => files.iter().map(read).collect::<Result<_>>()?,
    };
    if let Some(only) = &args.only {
        cases.retain(|case| case.name().contains(only));
        ensure!(!cases.is_empty(), "no case has `{only}` in its name");
    }
    // A kernel from the cache would leave the compiler untested.
    let options = Options { cache_dir: None, keep_prints: true, ..Options::default() };
    let devices = common.open_each(options)?;
    let seeds = args.seed..args.seed.saturating_add(args.random.unwrap_or(0));
    if args.show {
        let sample = |seed| Sample::new(seed, devices[0].capabilities()).to_string();
        let programs: Vec<_> = seeds.map(sample).collect();
        return common.report(json!(programs), programs.join("\n"));
    }
    let run = |device| match args.random {
        Some(_) => test_random(device, seeds.clone()),
        None => Ok(test(device, &cases)),
    };
    let (mut reports, texts): (Vec<_>, Vec<_>) = devices.iter().map(run).collect::<Result<_>>()?;
    let failed: u64 = reports.iter().filter_map(|report| report["failed"].as_u64()).sum();
    let json = if common.wants_all() { reports.into() } else { reports.remove(0) };
    common.report(json, texts.join("\n"))?;
    ensure!(failed == 0, "{failed} of the cases failed");
    Ok(())
}

fn test_random(device: &Device, seeds: std::ops::Range<u64>) -> Result<(Value, String)> {
    let (name, start) = (device.name(), Instant::now());
    let (mut passed, mut skipped, mut failures) = (0u64, 0u64, Vec::new());
    selftest::random::run(device, seeds, |seed, outcome| {
        match outcome {
            Outcome::Passed(_) => passed += 1,
            Outcome::Skipped(_) => skipped += 1,
            Outcome::Failed(reason) => {
                output::remark(format_args!("FAILED on {name}: seed {seed}: {reason}"));
                failures.push(seed);
            }
        }
        let done = passed + skipped + failures.len() as u64;
        if done.is_multiple_of(1000) {
            output::remark(format_args!("{name}: {done} programs, {} failed", failures.len()));
        }
    })?;
    let (failed, seconds) = (failures.len(), start.elapsed().as_secs_f64());
    failures.sort_unstable();
    if let Some(&seed) = failures.first() {
        output::remark(format_args!("reducing the first of {failed} failures, seed {seed}"));
        output::remark(format_args!(
            "{}",
            Sample::new(seed, device.capabilities()).reduced(device)?
        ));
    }
    let text =
        format!("{name}: {passed} passed, {failed} failed, {skipped} skipped in {seconds:.1} s");
    let json = json!({
        "device": name, "passed": passed, "failed": failed, "skipped": skipped,
        "seconds": seconds, "failed_seeds": failures,
    });
    Ok((json, text))
}

fn test(device: &Device, cases: &[Case]) -> (Value, String) {
    let start = Instant::now();
    let (mut whole, mut rows) = (Digest::default(), Vec::new());
    let (mut passed, mut failed) = (0, 0);
    let mut lacking = BTreeMap::<String, usize>::new();
    selftest::run(device, cases, |case, outcome| {
        let name = case.name();
        rows.push(match outcome {
            Outcome::Passed(bytes) => {
                let mut own = Digest::default();
                own.add(&bytes);
                whole.add(&bytes);
                passed += 1;
                json!({ "name": name, "outcome": "passed", "digest": own.to_string() })
            }
            Outcome::Skipped(need) => {
                *lacking.entry(need.clone()).or_default() += 1;
                json!({ "name": name, "outcome": "skipped", "reason": need })
            }
            Outcome::Failed(reason) => {
                let indented = reason.replace('\n', "\n  ");
                output::remark(format_args!("FAILED on {}: {name}\n  {indented}", device.name()));
                failed += 1;
                json!({ "name": name, "outcome": "failed", "reason": reason })
            }
        });
    });
    let (name, seconds) = (device.name(), start.elapsed().as_secs_f64());
    let skipped = cases.len() - passed - failed;
    let mut text = format!(
        "{name}: {passed} passed, {failed} failed, {skipped} skipped in {seconds:.1} s; digest {whole}"
    );
    text.extend(lacking.iter().map(|(need, count)| format!("\n  {count} skipped: needs {need}")));
    let json = json!({
        "device": name, "passed": passed, "failed": failed, "skipped": skipped,
        "seconds": seconds, "digest": whole.to_string(), "cases": rows,
    });
    (json, text)
}
