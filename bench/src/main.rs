//! Times isokern beside its peers, checks every result, and writes docs/performance.md.

mod bench;
mod data;
mod peer;
mod report;
mod suites;
mod timing;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use isokern::Device;

use bench::Bench;
use peer::Peers;
use suites::{SUITES, Suite};

/// Times isokern beside its peers.
#[derive(Parser)]
struct Options {
    /// What to run: SUITE, or SUITE/PART for the work whose name contains PART [default: everything]
    selection: Vec<String>,
    /// The devices [default: every GPU present, then the CPU]
    #[arg(long, short, value_delimiter = ',')]
    device: Vec<String>,
    /// Time isokern alone
    #[arg(long)]
    no_peers: bool,
    /// Merge the rows into results/rows.json, and rewrite docs/performance.md
    #[arg(long)]
    record: bool,
    /// Write the rows to a file, for --import on a machine that has the repository
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Record the rows of files that --save wrote, and run nothing
    #[arg(long, value_name = "FILE", num_args = 0..)]
    import: Option<Vec<PathBuf>>,
}

/// The chosen suites, each with the parts that were asked of it; the empty part matches all work.
fn select(selection: &[String]) -> Result<Vec<(&'static Suite, Vec<String>)>> {
    let mut asked: Vec<_> =
        selection.iter().map(|text| text.split_once('/').unwrap_or((text, ""))).collect();
    let names: Vec<_> = SUITES.iter().map(|suite| suite.name).collect();
    for (name, _) in &asked {
        ensure!(
            names.contains(name),
            "there is no suite `{name}`; the suites are {}",
            names.join(", ")
        );
    }
    if asked.is_empty() {
        asked = names.iter().map(|&name| (name, "")).collect();
    }
    let parts = |suite: &Suite| {
        asked.iter().filter(|a| a.0 == suite.name).map(|a| a.1.to_owned()).collect::<Vec<_>>()
    };
    Ok(SUITES
        .iter()
        .map(|suite| (suite, parts(suite)))
        .filter(|(_, parts)| !parts.is_empty())
        .collect())
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(files) = &options.import {
        let rows: Vec<_> = files.iter().map(|file| report::read(file)).collect::<Result<_>>()?;
        return report::record(rows.concat());
    }
    let suites = select(&options.selection)?;
    let mut devices: Vec<_> =
        options.device.iter().map(|name| Device::open(name)).collect::<Result<_, _>>()?;
    if devices.is_empty() {
        devices = Device::list().present;
        devices.retain(|device| device.name() != "check" && device.capabilities().exact);
    }
    // GPUs go first, so that nvcc has finished by the time that the CPU is timed.
    devices.sort_by_key(|device| device.capabilities().host_memory);
    let mut peers = Peers::new(!options.no_peers)?;
    if devices.iter().any(|device| device.name().starts_with("cuda")) {
        suites
            .iter()
            .flat_map(|(suite, _)| suite.cuda)
            .try_for_each(|source| peers.build(source))?;
    }

    let (mut rows, mut failures) = (Vec::new(), 0);
    for device in &devices {
        for (suite, parts) in &suites {
            let mut bench = Bench::new(suite.name, device, parts, &mut peers);
            bench.guard(suite.name, suite.run);
            failures += bench.failures;
            rows.append(&mut bench.rows);
            device.trim();
            if let Some(file) = &options.save {
                report::write(file, &rows)?;
            }
        }
    }
    ensure!(failures == 0, "{failures} benchmarks failed, so nothing was recorded");
    ensure!(!rows.is_empty(), "nothing matched the selection on these devices");
    if options.record { report::record(rows) } else { Ok(()) }
}
