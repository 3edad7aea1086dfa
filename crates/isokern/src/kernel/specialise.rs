//! Variants of a kernel with the values that stay the same folded in.
//!
//! The unit is a 32-bit word of the value block. A variant runs only where every word that it
//! folded equals the launch's, so what is chosen here can cost time but never change a result.
//!
//! Each form keeps a clock of the device time that it has taken, estimated from a few timed
//! launches. A word is stable once it has not changed for as long as a compilation takes.
//! Variants also get the compiler's costlier passes, so a kernel with no stable word has one too.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use isokern_compiler::Variant;
use serde::Serialize;

use super::compile::Compiler;
use super::{Form, Kernel, native};
use crate::backend::{Code, Mark};
use crate::error::ensure;
use crate::{Args, Device, Interface, Place, Result, lock};

/// The most variants of one form.
const MAX_VARIANTS: usize = 8;

/// A shorter launch is mostly overhead, which folding does not shorten.
const SHORTEST_LAUNCH: Duration = Duration::from_micros(10);

/// The least time for which a word must stay the same.
const SHORTEST_WAIT: Duration = Duration::from_millis(10);

/// Launches are timed at each power of two up to this, then at its multiples.
const SAMPLE_PERIOD: u64 = 1024;

/// When kernels get variants with their uniforms and buffer lengths folded in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Specialise {
    /// Only through [`Kernel::specialise`].
    Off,
    /// In the background, once an exact kernel has run for long enough to repay it.
    #[default]
    Auto,
    /// In the background, from the first launch, for [`Math::Fast`](crate::Math::Fast) too.
    Eager,
}

/// What specialisation has done for a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Specialisation {
    /// For each variant that is ready, the uniforms and lengths that it folds in, wholly or in part.
    pub variants: Vec<Vec<String>>,
    /// How many variants are being compiled.
    pub pending: usize,
    /// How many launches a variant has run.
    pub launches: u64,
}

/// Words of the value block, by index, with their values.
type Known = Box<[(usize, u32)]>;

struct Special {
    known: Known,
    code: OnceLock<Result<Code>>,
    launches: AtomicU64,
}

fn word(values: &[u8], index: usize) -> u32 {
    bytemuck::pod_read_unaligned(&values[index * 4..][..4])
}

impl Special {
    #[inline]
    fn matches(&self, values: &[u8]) -> bool {
        self.known.iter().all(|&(index, value)| word(values, index) == value)
    }
}

pub(super) struct Specialiser {
    mode: Specialise,
    /// Filled in order, so launches read them without a lock.
    variants: [OnceLock<Special>; MAX_VARIANTS],
    history: Mutex<History>,
}

struct Word {
    index: usize,
    value: u32,
    /// The launch count and the clock at its last change.
    changed: (u64, f64),
    /// The seconds for which it must stay the same.
    wait: f64,
    stable: bool,
}

struct History {
    words: Vec<Word>,
    launches: u64,
    /// In seconds, as is the cost of a workgroup.
    clock: f64,
    group_cost: f64,
    /// Until the clock gets here, no variant is made just to be compiled more thoroughly.
    cold: f64,
    sample: Option<Sample>,
}

/// A launch that is being timed.
struct Sample {
    marks: [Box<dyn Mark>; 2],
    groups: f64,
    /// When to look at it next.
    due: Instant,
}

impl Specialiser {
    pub fn new(interface: &Interface, mode: Specialise, compile_time: Duration) -> Self {
        let mut indices = std::collections::BTreeSet::new();
        for binding in &interface.bindings {
            let mut add =
                |offset: u32, size: u32| indices.extend(offset / 4..(offset + size).div_ceil(4));
            match binding.place {
                Place::Value { offset } => {
                    binding
                        .layout
                        .for_each_scalar(offset, &mut |at, scalar| add(at, scalar.size()));
                }
                Place::Buffer { length_offset: Some(offset), .. } => add(offset, 8),
                _ => {}
            }
        }
        let wait = compile_time.max(SHORTEST_WAIT).as_secs_f64();
        let word = |index| Word {
            index: index as usize,
            value: 0,
            changed: (0, 0.0),
            wait,
            stable: false,
        };
        let words: Vec<_> = indices.into_iter().map(word).collect();
        let (clock, group_cost) = (0.0, 0.0);
        let history = History { words, launches: 0, clock, group_cost, cold: wait, sample: None };
        Self { mode, variants: Default::default(), history: Mutex::new(history) }
    }

    #[inline]
    fn variants(&self) -> impl Iterator<Item = &Special> {
        self.variants.iter().map_while(OnceLock::get)
    }

    /// The ready variant that folds the most of these values.
    #[inline]
    fn best(&self, values: &[u8]) -> Option<(&Special, &Code)> {
        (self.variants().filter(|special| special.matches(values)))
            .filter_map(|special| Some((special, special.code.get()?.as_ref().ok()?)))
            .max_by_key(|(special, _)| special.known.len())
    }

    /// The position of this variant, which is added if there is room.
    fn add(&self, known: Known) -> Option<usize> {
        let new = || Special { known: known.clone(), code: OnceLock::new(), launches: 0.into() };
        self.variants.iter().position(|slot| slot.get_or_init(new).known == known)
    }
}

impl History {
    /// Takes in a launch. Returns whether another variant may be due.
    fn observe(&mut self, values: &[u8], groups: f64, eager: bool) -> bool {
        if let Some(Sample { marks: [start, end], groups, due }) = &mut self.sample
            && Instant::now() >= *due
        {
            *due += 100 * SHORTEST_LAUNCH;
            if end.is_reached().unwrap_or(false) {
                self.group_cost = end.since(&**start).unwrap_or_default().as_secs_f64() / *groups;
                self.sample = None;
            }
        }
        let cost = self.group_cost * groups;
        let (launches, clock) = (self.launches, self.clock);
        let mut moved = clock >= self.cold && self.cold > 0.0;
        if moved {
            self.cold = 0.0;
        }
        for word in &mut self.words {
            let value = self::word(values, word.index);
            if value != word.value && launches > 0 {
                // One that was folded and then changed must prove itself for longer.
                word.wait *= if word.stable { 8.0 } else { 1.0 };
                moved |= word.stable;
                (word.changed, word.stable) = ((launches, clock), false);
            } else if !word.stable {
                word.stable = (eager && word.changed.0 == 0)
                    || (launches >= word.changed.0 + 2 && clock >= word.changed.1 + word.wait);
                moved |= word.stable;
            }
            word.value = value;
        }
        self.launches += 1;
        self.clock += if cost >= SHORTEST_LAUNCH.as_secs_f64() { cost } else { 0.0 };
        moved
    }
}

impl Form {
    /// The best code that is ready for these values.
    pub fn code(&self, values: &[u8]) -> &Code {
        self.specialiser.best(values).map_or(&self.generic, |(_, code)| code)
    }

    /// Calls `launch` with [`Form::code`], and asks for a variant when one is due.
    #[inline]
    pub fn run(
        self: &Arc<Self>,
        device: &Device,
        groups: [u32; 3],
        values: &[u8],
        launch: impl FnOnce(&Code) -> Result<()>,
    ) -> Result<()> {
        let code = self.specialiser.best(values).map_or(&self.generic, |(special, code)| {
            if special.launches.fetch_add(1, Relaxed) == 0 {
                tracing::info!(entry = self.interface.entry, "swapped in a specialised variant");
            }
            code
        });
        let groups = f64::from(groups.iter().product::<u32>());
        if self.specialiser.mode == Specialise::Off || !self.observe(device, groups, values) {
            return launch(code);
        }

        let (first, start) = (device.backend().mark()?, Instant::now());
        launch(code)?;
        let (took, last) = (start.elapsed(), device.backend().mark()?);
        let mut history = lock(&self.specialiser.history);
        match first.zip(last) {
            Some(marks) => {
                history.sample = Some(Sample { marks: marks.into(), groups, due: start })
            }
            None if device.capabilities().host_memory => {
                history.group_cost = took.as_secs_f64() / groups;
            }
            // With no timer, guess that an invocation takes a compute unit a nanosecond.
            None => {
                let invocations = f64::from(self.interface.workgroup_size.iter().product::<u32>());
                let units = f64::from(device.capabilities().compute_units);
                history.group_cost = invocations * 1e-9 / units;
            }
        }
        Ok(())
    }

    /// Returns whether to time this launch.
    fn observe(self: &Arc<Self>, device: &Device, groups: f64, values: &[u8]) -> bool {
        let specialiser = &self.specialiser;
        // A launch that another thread's would delay goes uncounted.
        let Ok(mut history) = specialiser.history.try_lock() else { return false };
        if history.observe(values, groups, specialiser.mode == Specialise::Eager) {
            let stable = history.words.iter().filter(|word| word.stable);
            let known: Known = stable.map(|word| (word.index, word.value)).collect();
            let covers = |special: &Special| {
                special.matches(values) && known.iter().all(|word| special.known.contains(word))
            };
            if (!known.is_empty() || history.cold == 0.0)
                && !specialiser.variants().any(covers)
                && let Some(index) = specialiser.add(known)
            {
                let kernels = &device.0.kernels;
                kernels.background.send(&kernels.compiler, self.clone(), index);
            }
        }
        // The first launch is slow for reasons of its own.
        let count = history.launches;
        let due = (count > 1 && count.is_power_of_two()) || count.is_multiple_of(SAMPLE_PERIOD);
        due && history.sample.is_none()
    }

    /// Compiles a variant, or waits for the thread that is compiling it.
    pub(super) fn build(&self, compiler: &Compiler, index: usize) -> Result<()> {
        let special = self.specialiser.variants[index].wait();
        let code = special.code.get_or_init(|| {
            let known = special.known.iter().map(|&(index, value)| (index as u32 * 4, value));
            let variant =
                Variant { known: known.collect(), thorough: true, ..self.variant.clone() };
            let program = self.program.as_ref().ok_or_else(native::only_one_form)?;
            Ok(compiler.build(program, &variant)?.code)
        });
        code.as_ref().map(drop).map_err(Clone::clone)
    }

    fn folded_names(&self, known: &Known) -> Vec<String> {
        let folds = |start: u32, size: u32| {
            known.iter().any(|(index, _)| {
                (start / 4..(start + size).div_ceil(4)).contains(&(*index as u32))
            })
        };
        let mut names = Vec::new();
        for binding in &self.interface.bindings {
            let (name, fields) = (&binding.name, binding.layout.fields());
            match binding.place {
                Place::Buffer { length_offset: Some(offset), .. } if folds(offset, 4) => {
                    names.push(format!("arrayLength(&{name})"));
                }
                Place::Value { offset } if fields.is_empty() => {
                    names.extend(folds(offset, binding.layout.size()).then(|| name.clone()));
                }
                Place::Value { offset } => names.extend(
                    (fields
                        .iter()
                        .filter(|field| folds(offset + field.offset, field.layout.size())))
                    .map(|field| format!("{name}.{}", field.name)),
                ),
                _ => {}
            }
        }
        names
    }
}

impl Kernel {
    /// Compiles a variant with these uniforms, and the lengths of these buffers, folded in, and
    /// waits for it. Arguments that are left out stay parameters. Launches use it where they match.
    ///
    /// A kernel has at most eight variants.
    pub fn specialise(&self, args: &Args) -> Result<()> {
        let form = &self.forms.usual;
        let mut values = vec![0; form.interface.value_bytes as usize];
        let mut given = vec![false; values.len()];
        for (text, arg) in args {
            let name = form.signature.find(text, 0).ok_or_else(|| form.signature.unknown(text))?;
            let place = form.interface.bindings[name.binding].place;
            let bytes = match (form.signature.buffer(&self.device, name, arg)?, place) {
                (Some((buffer, _)), Place::Buffer { length_offset: Some(offset), .. }) => {
                    let length = form.signature.slots[name.binding].length(buffer);
                    let bytes = offset as usize..offset as usize + 8;
                    values[bytes.clone()].copy_from_slice(&length.to_le_bytes());
                    // Longer arrays run in another form.
                    (length < 1 << 31).then_some(bytes)
                }
                (Some(_), _) => None,
                (None, _) => form.set_value(&mut values, text, *arg)?,
            };
            given[bytes.unwrap_or_default()].fill(true);
        }
        let known: Known = (lock(&form.specialiser.history).words.iter())
            .filter(|word| !given[word.index * 4..][..4].contains(&false))
            .map(|Word { index, .. }| (*index, word(&values, *index)))
            .collect();
        if known.is_empty() {
            return Ok(());
        }
        let index = form.specialiser.add(known).unwrap_or(MAX_VARIANTS);
        ensure!(index < MAX_VARIANTS, "{self:?} has its limit of {MAX_VARIANTS} variants");
        form.build(&self.device.0.kernels.compiler, index)
    }

    fn all_forms(&self) -> Vec<Arc<Form>> {
        let others = lock(&self.forms.others);
        [&self.forms.usual].into_iter().chain(&*others).cloned().collect()
    }

    /// Waits for the variants that are being compiled, and reports any that failed.
    pub fn wait_for_variants(&self) -> Result<()> {
        let compiler = &self.device.0.kernels.compiler;
        self.all_forms().iter().try_for_each(|form| {
            (0..form.specialiser.variants().count()).try_for_each(|n| form.build(compiler, n))
        })
    }

    /// Its variants so far.
    pub fn specialisation(&self) -> Specialisation {
        let mut report = Specialisation::default();
        for form in self.all_forms() {
            for special in form.specialiser.variants() {
                report.launches += special.launches.load(Relaxed);
                match special.code.get() {
                    Some(Ok(_)) => report.variants.push(form.folded_names(&special.known)),
                    Some(Err(_)) => {}
                    None => report.pending += 1,
                }
            }
        }
        report
    }
}
