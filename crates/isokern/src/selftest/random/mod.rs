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
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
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

/// How many shorter programs the reducer tries.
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
    /// The device gave an error.
    Refused(Form, String),
    /// It gave other bits.
    Wrong(Form, String),
}

/// One of the ways in which a kernel is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Generic,
    Specialised,
    /// With the grid and the uniforms in buffers.
    Indirect,
}

fn options() -> Options {
    Options { cache_dir: None, specialise: Specialise::Off, ..Options::default() }
}

fn interpreter(optimises: bool) -> Device {
    Device::from_backend("check".into(), check::new(STEP_LIMIT, optimises).into(), &options())
}

/// The same hardware without the disk cache. For `check`, the interpreter of optimised programs,
/// which tests the optimiser alone.
fn reopen(device: &Device) -> Result<Device> {
    match device.name() {
        "check" => Ok(interpreter(true)),
        name => Device::open_with(name, options()),
    }
}

impl std::fmt::Display for Sample {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { seed, groups, lengths, source } = self;
        write!(f, "// Seed {seed}, workgroups {groups:?}, lengths {lengths:?}\n{source}")
    }
}

impl Sample {
    /// The program of this seed, using only what the device has.
    pub fn new(seed: u64, capabilities: &Capabilities) -> Self {
        generate::generate(seed, capabilities)
    }

    /// Runs it on a device, generic and then specialised, and on the interpreter.
    pub fn compare(&self, device: &Device) -> Outcome {
        match self.attempt(device) {
            Ok(()) => Outcome::Passed(Vec::new()),
            Err(Miss::Open(why)) => Outcome::Skipped(why),
            Err(Miss::Invalid(why)) => Outcome::Failed(format!("on the interpreter: {why}")),
            Err(Miss::Refused(form, why) | Miss::Wrong(form, why)) => {
                Outcome::Failed(format!("{form:?}: {why}"))
            }
        }
    }

    /// The shortest program found that fails on the device as this one does.
    pub fn reduced(&self, device: &Device) -> Result<Self> {
        let device = &reopen(device)?;
        let kind = |sample: &Self| match sample.attempt(device) {
            Ok(()) | Err(Miss::Open(_)) => None,
            Err(Miss::Invalid(why)) if !why.contains("internal") => None,
            Err(miss) => Some(std::mem::discriminant(&miss)),
        };
        let Some(original) = kind(self) else { return Ok(self.clone()) };
        let with = |source: &str| Self { source: source.into(), ..self.clone() };
        let fails = |source: &str| kind(&with(source)) == Some(original);
        Ok(with(&reduce::reduce(&self.source, REDUCTION_ATTEMPTS, fails)))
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
        let expected = self.launch(&reference, &inputs, Form::Generic).map_err(invalid)?;
        if flushes && !checker.take_notes().is_empty() {
            return Err(Miss::Open("f32 subnormals".into()));
        }

        let wrong = |form| move |error: Error| Miss::Refused(form, error.to_string());
        let kernel = device.compile(&program).map_err(wrong(Form::Generic))?;
        let indirect = self.seed.is_multiple_of(16).then_some(Form::Indirect);
        for form in [Form::Generic, Form::Specialised].into_iter().chain(indirect) {
            let got = self.launch(&kernel, &inputs, form).map_err(wrong(form))?;
            for (((binding, _), got), expected) in inputs.iter().zip(got).zip(&expected) {
                let Binding { name, layout, .. } = binding;
                if let Some(how) = inputs::difference(layout, self.lengths[name], &got, expected) {
                    return Err(Miss::Wrong(form, format!("in `{name}`, {how}")));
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
        form: Form,
    ) -> Result<Vec<Vec<u8>>> {
        let upload = |(binding, bytes): &(&Binding, Vec<u8>)| {
            let place = || Margined::new(kernel.device(), &binding.layout, bytes, self.seed);
            (binding.role != Role::Uniform || form == Form::Indirect).then(place).transpose()
        };
        let buffers = inputs.iter().map(upload).collect::<Result<Vec<_>>>()?;
        let args: Vec<_> = (inputs.iter().zip(&buffers))
            .map(|((binding, bytes), buffer)| {
                let arg = buffer.as_ref().map_or(Arg::bytes(bytes), |it| Arg::shared(&it.inner));
                (&*binding.name, arg)
            })
            .collect();
        if form == Form::Specialised {
            kernel.specialise(&args)?;
        }
        let launched = match form {
            Form::Indirect => kernel.launch_indirect(&kernel.device().upload(&self.groups)?, &args),
            _ => kernel.launch(Grid::groups(self.groups.map(|count| count as usize)), &args),
        };
        match launched {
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

/// Compares the programs of some seeds on all cores, and reports each as it ends.
pub fn run(device: &Device, seeds: Range<u64>, mut report: impl FnMut(u64, Outcome)) -> Result<()> {
    let taken = AtomicU64::new(0);
    let claim =
        || seeds.start.checked_add(taken.fetch_add(1, Relaxed)).filter(|it| *it < seeds.end);
    let work = |sender: mpsc::Sender<_>| loop {
        let device = reopen(device)?;
        for _ in 0..PROGRAMS_PER_OPENING {
            let Some(seed) = claim() else { return Ok(()) };
            let _ = sender.send((seed, Sample::new(seed, device.capabilities()).compare(&device)));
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
