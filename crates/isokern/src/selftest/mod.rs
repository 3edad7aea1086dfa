//! Conformance cases, which show whether a device computes what the language defines.
//!
//! A case is a WGSL file whose comments give its inputs and the outputs, or the error, that it
//! must produce. docs/selftest.md describes the format.
//!
//! ```no_run
//! use isokern::selftest::{self, Outcome};
//!
//! let device = isokern::Device::best()?;
//! selftest::run(&device, &selftest::cases(), |case, outcome| {
//!     assert!(!matches!(outcome, Outcome::Failed(_)), "{}: {outcome:?}", case.name());
//! });
//! # Ok::<(), isokern::Error>(())
//! ```

mod case;
pub mod exhaustive;
mod judge;
mod need;
pub mod random;
mod value;

pub use case::Case;

use crate::Device;

/// How a case ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The results were right. These bytes of them are the same on every exact device, also where
    /// the case allows an error of some ulps.
    Passed(Vec<u8>),
    /// The device lacks this, and does not claim otherwise.
    Skipped(String),
    /// What went wrong.
    Failed(String),
}

/// The cases that ship with isokern, in the order of their names.
pub fn cases() -> Vec<Case> {
    macro_rules! embed {
        ($($name:literal),*) => {
            &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/cases/", $name, ".wgsl")))),*]
        };
    }
    static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/cases.rs"));
    let parse = |(name, text)| Case::parse(&format!("{name}.wgsl"), text);
    FILES.iter().map(|&file| parse(file).expect("the embedded cases are well formed")).collect()
}

/// Runs cases in order, and reports each as it ends. Nothing else may use the device meanwhile.
///
/// Cases that print are skipped unless the device keeps what its kernels print.
pub fn run(device: &Device, cases: &[Case], mut report: impl FnMut(&Case, Outcome)) {
    let programs: Vec<_> = cases.iter().map(|case| case.program.clone()).collect();
    for (case, kernel) in cases.iter().zip(device.precompile(&programs, |_, _| {})) {
        report(case, judge::judge(device, case, kernel).unwrap_or_else(Outcome::Failed));
    }
}
