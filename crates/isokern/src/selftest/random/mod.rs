//! Seeded random programs, whose results on a device must equal the interpreter's.
//!
//! A seed and a device's capabilities fix a program and its inputs, within one release.

mod expression;
mod generate;
mod inputs;
mod margins;
mod reduce;
mod statement;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;

use super::Outcome;
use crate::backend::check;
use crate::{Arg, Binding, Capabilities, Device, Error, Grid, Options, Place, Program};
use crate::{Result, Role, Specialise, host_threads};
use margins::Margined;

/// A device keeps what it compiles, so each thread opens it afresh after this many programs.
const PROGRAMS_PER_OPENING: usize = 256;

/// Generated programs stay far below this; one that the reducer has made endless does not.
const STEP_LIMIT: u64 = 1 << 24;

/// How many failures of one run are reduced, and how many candidates each gets.
const REDUCED_FAILURES: usize = 2;
const REDUCTION_ATTEMPTS: usize = 1500;

/// A random program, with its launch.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The WGSL.
    pub source: String,
    seed: u64,
    groups: [u32; 3],
    /// The elements of each binding's runtime array.
    lengths: BTreeMap<String, usize>,
}

/// Why a sample gave no pass.
enum Miss {
    /// The interpreter's result depends on something that the device does not promise.
    Open(String),
    /// The program is at fault, or the front end.
    Invalid(String),
    /// The stage that went wrong on the device, and how.
    Wrong(&'static str, String),
}

fn options() -> Options {
    Options { cache_dir: None, specialise: Specialise::Off, ..Options::default() }
}

fn interpreter(optimises: bool) -> Device {
    Device::from_backend("check".into(), check::new(STEP_LIMIT, optimises).into(), &options())
}

impl Sample {
    /// The program of this seed, using only what the device has.
    pub fn new(seed: u64, capabilities: &Capabilities) -> Self {
        generate::generate(seed, capabilities)
    }

    /// Runs it on a device, in its generic form and then specialised, and on the interpreter.
    pub fn compare(&self, device: &Device) -> Outcome {
        match self.attempt(device) {
            Ok(()) => Outcome::Passed(Vec::new()),
            Err(Miss::Open(why)) => Outcome::Skipped(why),
            Err(Miss::Invalid(why)) => Outcome::Failed(format!("on the interpreter: {why}")),
            Err(Miss::Wrong(stage, why)) => Outcome::Failed(format!("{stage}: {why}")),
        }
    }

    /// The shortest program found that fails on the device as this one does.
    pub fn reduced(&self, device: &Device) -> Self {
        let kind = |sample: &Self| match sample.attempt(device) {
            Err(Miss::Wrong(stage, _)) => Some(stage),
            Err(Miss::Invalid(why)) if why.contains("internal") => Some("lowering"),
            _ => None,
        };
        let Some(original) = kind(self) else { return self.clone() };
        let with = |source: &str| Self { source: source.into(), ..self.clone() };
        let fails = |source: &str| kind(&with(source)) == Some(original);
        with(&reduce::reduce(&self.source, REDUCTION_ATTEMPTS, fails))
    }

    fn contents(&self, binding: &Binding, subnormals: bool) -> Vec<u8> {
        let seed = xxhash_rust::xxh3::xxh3_64_with_seed(binding.name.as_bytes(), self.seed);
        let (rng, length) = (&mut fastrand::Rng::with_seed(seed), self.lengths[&binding.name]);
        inputs::contents(rng, &binding.layout, length, subnormals)
    }

    fn attempt(&self, device: &Device) -> std::result::Result<(), Miss> {
        let program = Program::new(format!("random-{}.wgsl", self.seed), &*self.source);
        let invalid = |error: Error| Miss::Invalid(error.to_string());
        let checker = interpreter(false);
        let reference = checker.compile(&program).map_err(invalid)?;
        let flushes = device.capabilities().flushes_subnormals;
        let inputs: Vec<_> = (reference.interface().bindings.iter())
            .filter(|binding| binding.place != Place::Unused)
            .map(|binding| (binding, self.contents(binding, !flushes)))
            .collect();
        let expected = self.launch(&reference, &inputs, false).map_err(invalid)?;
        if flushes && !checker.take_notes().is_empty() {
            return Err(Miss::Open("f32 subnormals".into()));
        }

        let wrong = |stage| move |error: Error| Miss::Wrong(stage, error.to_string());
        let kernel = device.compile(&program).map_err(wrong("compiling"))?;
        for (stage, failing) in [("generic", "launching"), ("specialised", "specialising")] {
            let got = self.launch(&kernel, &inputs, stage != "generic").map_err(wrong(failing))?;
            for (((binding, _), got), expected) in inputs.iter().zip(got).zip(&expected) {
                let Binding { name, layout, .. } = binding;
                if let Some(how) = inputs::difference(layout, self.lengths[name], &got, expected) {
                    return Err(Miss::Wrong(stage, format!("in `{name}`, {how}")));
                }
            }
        }
        Ok(())
    }

    /// What each binding holds afterwards.
    fn launch(
        &self,
        kernel: &crate::Kernel,
        inputs: &[(&Binding, Vec<u8>)],
        specialise: bool,
    ) -> Result<Vec<Vec<u8>>> {
        let upload = |(binding, bytes): &(&Binding, Vec<u8>)| {
            let place = || Margined::new(kernel.device(), &binding.layout, bytes, self.seed);
            (binding.role != Role::Uniform).then(place).transpose()
        };
        let buffers = inputs.iter().map(upload).collect::<Result<Vec<_>>>()?;
        let args: Vec<_> = (inputs.iter().zip(&buffers))
            .map(|((binding, bytes), buffer)| {
                let arg = buffer.as_ref().map_or(Arg::bytes(bytes), |it| Arg::shared(&it.inner));
                (&*binding.name, arg)
            })
            .collect();
        if specialise {
            kernel.specialise(&args)?;
        }
        match kernel.launch(Grid::groups(self.groups.map(|count| count as usize)), &args) {
            // The programs use wild indices on purpose.
            Err(Error::Check(found)) if found.iter().all(|it| it.message.starts_with("out of")) => {
            }
            launched => launched?,
        }
        (inputs.iter().zip(&buffers))
            .map(|((_, bytes), buffer)| buffer.as_ref().map_or(Ok(bytes.clone()), Margined::read))
            .collect()
    }
}

/// Compares the programs of some seeds on all cores, and reports each as it ends. A failure's text
/// ends with the program, which for the first few is reduced.
///
/// On `check`, the interpreter runs the optimised program, which tests the optimiser alone.
pub fn run(device: &Device, seeds: Range<u64>, mut report: impl FnMut(u64, Outcome)) -> Result<()> {
    let open = || match device.name() {
        "check" => Ok(interpreter(true)),
        name => Device::open_with(name, options()),
    };
    let (taken, failures) = (AtomicU64::new(0), AtomicUsize::new(0));
    let claim =
        || seeds.start.checked_add(taken.fetch_add(1, Relaxed)).filter(|it| *it < seeds.end);
    let work = |sender: mpsc::Sender<_>| loop {
        let device = open()?;
        for _ in 0..PROGRAMS_PER_OPENING {
            let Some(seed) = claim() else { return Ok(()) };
            let mut sample = Sample::new(seed, device.capabilities());
            let mut outcome = sample.compare(&device);
            if let Outcome::Failed(why) = &mut outcome {
                if failures.fetch_add(1, Relaxed) < REDUCED_FAILURES {
                    sample = sample.reduced(&device);
                }
                *why += &format!("\n// {:?} workgroups\n{}", sample.groups, sample.source);
            }
            let _ = sender.send((seed, outcome));
        }
    };
    std::thread::scope(|scope| {
        let (sender, outcomes) = mpsc::channel();
        // Compiling on the same thread saves starting one for each program.
        let spawn =
            |sender| scope.spawn(|| crate::compiler::with_large_stack(|| Ok(work(sender)))?);
        let workers: Vec<_> = vec![sender; host_threads()].into_iter().map(spawn).collect();
        outcomes.iter().for_each(|(seed, outcome)| report(seed, outcome));
        workers.into_iter().try_for_each(|worker| worker.join().expect("panics are caught"))
    })
}
