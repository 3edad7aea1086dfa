//! What a suite is given: one device, the peers, and a place for its rows.

use std::time::Instant;

use anyhow::Result;
use isokern::{Device, Kernel};

use crate::peer::Peers;
use crate::report::Row;
use crate::timing;

/// One suite's run on one device.
pub struct Bench<'a> {
    pub device: Device,
    pub peers: &'a mut Peers,
    pub rows: Vec<Row>,
    pub failures: usize,
    suite: &'static str,
    parts: &'a [String],
}

impl<'a> Bench<'a> {
    pub fn new(
        suite: &'static str,
        device: &Device,
        parts: &'a [String],
        peers: &'a mut Peers,
    ) -> Self {
        println!("\n{suite} on {}", device.capabilities().name);
        Self { device: device.clone(), peers, rows: Vec::new(), failures: 0, suite, parts }
    }

    pub fn on_cpu(&self) -> bool {
        self.device.capabilities().host_memory
    }

    pub fn on_cuda(&self) -> bool {
        self.device.name().starts_with("cuda")
    }

    /// Whether the command line selects the work of this name.
    pub fn wants(&self, name: &str) -> bool {
        self.parts.iter().any(|part| name.contains(part))
    }

    /// Runs a piece of work if it is selected. Its failure fails the run, but stops nothing else.
    pub fn case(&mut self, name: &str, run: impl FnOnce(&mut Self) -> Result<()>) {
        if self.wants(name) {
            self.guard(name, run);
        }
    }

    pub fn guard(&mut self, name: &str, run: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = run(self) {
            println!("  FAILED {name}: {error:#}");
            self.failures += 1;
        }
    }

    /// Seconds for one call of `work`, which may only queue: calls run back to back, then one wait.
    pub fn seconds<R>(&self, mut work: impl FnMut() -> isokern::Result<R>) -> Result<f64> {
        timing::seconds(|calls| {
            let start = Instant::now();
            for _ in 0..calls {
                std::hint::black_box(work()?);
            }
            self.device.sync()?;
            Ok(start.elapsed().as_secs_f64())
        })
    }

    /// [`Bench::seconds`] for launches of a kernel, once running has earned it its variant.
    pub fn warmed_seconds(
        &self,
        kernel: &Kernel,
        mut launch: impl FnMut() -> isokern::Result<()>,
    ) -> Result<f64> {
        self.seconds(&mut launch)?;
        kernel.wait_for_variants()?;
        self.seconds(launch)
    }

    /// On a CUDA GPU, records our seconds beside a figure of `peers/cubecl`.
    pub fn beside_cubecl(&mut self, work: &str, ours: f64, key: &str) -> Result<()> {
        const METHOD: &str = "The same work in CubeCL 0.10, unchecked and vectorised. It uploads from a \
            vector that it may keep, downloads into memory of its own, and sums on the best of four grids. \
            Its upload is timed once, and so includes allocating.";
        if self.on_cuda() {
            let theirs = self.peers.cubecl()?.get(key)?;
            self.record(Row::time(work, ours, "CubeCL", theirs).method(METHOD));
        }
        Ok(())
    }

    /// Prints a row and keeps it for the results.
    pub fn record(&mut self, mut row: Row) {
        let capabilities = self.device.capabilities();
        row.suite = self.suite.into();
        row.machine = capabilities.name.clone();
        if self.on_cpu() {
            let model = processor_model().unwrap_or(row.machine);
            row.machine = format!("{model}, {} threads", capabilities.compute_units);
        }
        println!("  {row}");
        self.rows.push(row);
    }
}

/// The processor's own name, where the system is Linux.
fn processor_model() -> Option<String> {
    let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    Some(info.lines().find(|line| line.starts_with("model name"))?.split_once(": ")?.1.into())
}
