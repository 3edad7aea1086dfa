//! The array library that a device is compared with: PyTorch on CUDA, and NumPy on the CPU.

use anyhow::Result;

use crate::bench::Bench;
use crate::peer::{Figures, Source, source};
use crate::report::Row;

const SCRIPT: Source = source!("arrays.py");

pub struct Python {
    pub name: &'static str,
    pub figures: Figures,
}

impl Python {
    /// Has the script report these keys, for arrays of `len` elements.
    pub fn run(bench: &Bench, len: usize, keys: &[impl AsRef<str>]) -> Result<Self> {
        let (name, package) =
            if bench.on_cpu() { ("NumPy", "numpy") } else { ("PyTorch", "torch") };
        let len = len.to_string();
        let arguments: Vec<_> =
            [package, &len].into_iter().chain(keys.iter().map(AsRef::as_ref)).collect();
        let figures = match bench.on_cpu() || bench.on_cuda() {
            true => bench.peers.python(&SCRIPT, package, &arguments)?,
            false => Figures::default(),
        };
        Ok(Self { name, figures })
    }

    /// A row of our seconds beside those of a key.
    pub fn beside(&self, work: &str, ours: f64, key: &str) -> Result<Row> {
        Ok(Row::time(work, ours, self.name, self.figures.get(key)?))
    }
}
