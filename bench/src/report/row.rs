//! One measurement beside one peer.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Row {
    pub suite: String,
    pub machine: String,
    pub work: String,
    pub ours: f64,
    /// Empty for a figure that stands alone.
    pub peer: String,
    /// `None` if the peer was skipped.
    pub theirs: Option<f64>,
    pub unit: String,
    /// How many times better we are than the peer.
    pub ratio: Option<f64>,
    /// The least ratio that we aim for.
    pub target: Option<f64>,
    /// A sentence or two, shown once under the table of all the rows that share it.
    pub method: String,
}

impl Row {
    /// A figure with no peer.
    pub fn alone(work: impl Into<String>, ours: f64, unit: &str) -> Self {
        Self { work: work.into(), ours, unit: unit.into(), ..Self::default() }
    }

    /// Figures of which more is better.
    pub fn rate(
        work: impl Into<String>,
        ours: f64,
        peer: &str,
        theirs: Option<f64>,
        unit: &str,
    ) -> Self {
        Self {
            peer: peer.into(),
            theirs,
            ratio: theirs.map(|theirs| ours / theirs),
            ..Self::alone(work, ours, unit)
        }
    }

    /// Figures of which less is better.
    pub fn cost(
        work: impl Into<String>,
        ours: f64,
        peer: &str,
        theirs: Option<f64>,
        unit: &str,
    ) -> Self {
        Self {
            ratio: theirs.map(|theirs| theirs / ours),
            ..Self::rate(work, ours, peer, theirs, unit)
        }
    }

    /// Times in seconds, which are shown in a unit that suits them.
    pub fn time(work: impl Into<String>, ours: f64, peer: &str, theirs: Option<f64>) -> Self {
        let units = [(1.0, "s"), (1e3, "ms"), (1e6, "µs")];
        let (scale, unit) =
            units.into_iter().find(|(scale, _)| ours * scale >= 1.0).unwrap_or((1e9, "ns"));
        Self::cost(work, ours * scale, peer, theirs.map(|theirs| theirs * scale), unit)
    }

    pub fn target(self, ratio: impl Into<Option<f64>>) -> Self {
        Self { target: ratio.into(), ..self }
    }

    pub fn method(self, text: &str) -> Self {
        Self { method: text.into(), ..self }
    }

    pub fn misses(&self) -> bool {
        self.ratio.zip(self.target).is_some_and(|(ratio, target)| ratio < target)
    }

    /// Work, our figure, peer, its figure, ratio and target.
    pub fn cells(&self) -> [String; 6] {
        let figure = |value| format!("{} {}", digits(value), self.unit);
        let absent = if self.peer.is_empty() { "" } else { "not measured" };
        let verdict = if self.misses() { ", missed" } else { "" };
        [
            self.work.clone(),
            figure(self.ours),
            self.peer.clone(),
            self.theirs.map_or(absent.into(), figure),
            self.ratio.map_or(String::new(), |ratio| format!("{}x", digits(ratio))),
            self.target.map_or(String::new(), |target| format!("{target}x{verdict}")),
        ]
    }
}

/// At least three significant digits.
pub fn digits(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [work, ours, peer, theirs, ratio, target] = self.cells();
        let line = format!("{work:<46} {ours:>12}  {peer:<20} {theirs:>12} {ratio:>8}  {target}");
        f.write_str(line.trim_end())
    }
}
