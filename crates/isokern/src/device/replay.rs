//! Work that is recorded once and replayed.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::Device;
use super::queue::{Use, Uses, spans};
use crate::backend::{Command, Graph, Launch, Span};
use crate::error::ensure;
use crate::kernel::{Form, ValueBlock};
use crate::{Args, DynBuffer, Result};

/// A command without its buffers.
pub(super) enum Step {
    Launch { form: Arc<Form>, groups: [u32; 3], values: Box<ValueBlock> },
    Copy,
    Fill(Box<[u8]>),
}

impl Step {
    pub fn launch(form: &Arc<Form>, groups: [u32; 3], values: &[u8]) -> Self {
        let mut block = Box::new(ValueBlock::new());
        block.reset(values.len()).copy_from_slice(values);
        Self::Launch { form: form.clone(), groups, values: block }
    }
}

struct Kept {
    step: Step,
    uses: Vec<(DynBuffer, Use)>,
}

impl Kept {
    fn uses(&self) -> SmallVec<[(&DynBuffer, Use); 16]> {
        self.uses.iter().map(|(buffer, how)| (buffer, *how)).collect()
    }

    fn spans(&self) -> SmallVec<[Span<'_>; 16]> {
        spans(self.uses.iter().map(|(buffer, _)| buffer))
    }

    fn command<'a>(&'a self, buffers: &'a [Span<'a>]) -> Command<'a> {
        match &self.step {
            Step::Launch { form, groups, values } => {
                let values = values.bytes();
                Command::Launch(Launch {
                    code: form.code(values),
                    groups: *groups,
                    values,
                    buffers,
                })
            }
            Step::Copy => Command::Copy { to: buffers[0], from: buffers[1] },
            Step::Fill(pattern) => Command::Fill { to: buffers[0], pattern },
        }
    }
}

struct Recorder {
    device: Device,
    steps: Vec<Kept>,
    /// Zeroed buffers that were made here and are not yet used. Each replay zeroes them again.
    fresh: Vec<DynBuffer>,
}

thread_local!(static RECORDER: RefCell<Option<Recorder>> = const { RefCell::new(None) });

/// Ends this thread's recording, even after a panic.
struct Active<'a>(&'a Device);

impl Drop for Active<'_> {
    fn drop(&mut self) {
        self.0.0.recorders.fetch_sub(1, Relaxed);
        RECORDER.take();
    }
}

impl Device {
    /// Records the launches, copies, fills and uploads that `work` makes on this thread and this
    /// device, without running them. Downloads are errors there.
    ///
    /// The recording keeps its buffers alive. Those that `work` makes start afresh at each replay.
    pub fn record(&self, work: impl FnOnce() -> Result<()>) -> Result<Recording> {
        ensure!(RECORDER.with_borrow(Option::is_none), "this thread is already recording");
        RECORDER.set(Some(Recorder { device: self.clone(), steps: Vec::new(), fresh: Vec::new() }));
        self.0.recorders.fetch_add(1, Relaxed);
        let active = Active(self);
        work()?;
        let steps = RECORDER.take().map_or(Vec::new(), |recorder| recorder.steps);
        drop(active);

        let buffers: Vec<_> = steps.iter().map(Kept::spans).collect();
        let commands: Vec<_> =
            steps.iter().zip(&buffers).map(|(kept, buffers)| kept.command(buffers)).collect();
        // SAFETY: each command was checked when it was kept, and `steps` outlives the graph.
        let graph = unsafe { self.backend().record(&commands)? };
        drop(buffers);
        let is_launch = |&index: &usize| matches!(steps[index].step, Step::Launch { .. });
        let launches = (0..steps.len()).filter(is_launch).collect();
        Ok(Recording { graph, steps, launches, device: self.clone() })
    }

    /// Whether this thread is inside [`Device::record`].
    #[inline]
    pub fn is_recording(&self) -> bool {
        self.0.recorders.load(Relaxed) > 0
            && RECORDER.with_borrow(|active| active.as_ref().is_some_and(|r| r.device == *self))
    }

    pub(crate) fn refuse_recording(&self, action: &str) -> Result<()> {
        ensure!(!self.is_recording(), "cannot {action} while recording, as nothing has run yet");
        Ok(())
    }

    /// Notes a buffer that [`Device::zeros`] made while recording.
    pub(crate) fn keep_fresh(&self, buffer: &DynBuffer) {
        RECORDER
            .with_borrow_mut(|active| active.iter_mut().for_each(|r| r.fresh.push(buffer.clone())));
    }

    #[cold]
    pub(super) fn keep(&self, step: Step, uses: &Uses) -> Result<()> {
        // Until the first replay, even a buffer that will be overwritten must read as zero.
        uses.iter().try_for_each(|(buffer, _)| buffer.settle(Use::Write).map(drop))?;
        RECORDER.with_borrow_mut(|recorder| {
            let Recorder { steps, fresh, .. } = recorder.as_mut().expect("a recording is active");
            for (buffer, how) in uses {
                for whole in fresh.extract_if(.., |whole| whole.overlaps(buffer)) {
                    if *how != Use::Overwrite || whole.size_bytes() != buffer.size_bytes() {
                        let uses = vec![(whole, Use::Overwrite)];
                        steps.push(Kept { step: Step::Fill([0].into()), uses });
                    }
                }
            }
            let uses = uses.iter().map(|&(buffer, how)| (buffer.clone(), how)).collect();
            steps.push(Kept { step, uses });
        });
        Ok(())
    }
}

/// Work that [`Device::record`] kept. On CUDA it is a graph, which starts far faster than its
/// launches one by one.
pub struct Recording {
    graph: Option<Box<dyn Graph>>,
    steps: Vec<Kept>,
    /// The positions of the launches among the steps.
    launches: Vec<usize>,
    device: Device,
}

impl Recording {
    /// Queues the work again.
    pub fn replay(&mut self) -> Result<()> {
        let device = &self.device;
        if let Some(graph) = self.graph.as_mut().filter(|_| !device.is_recording()) {
            // SAFETY: `steps` keeps its code and memory alive.
            return unsafe { graph.replay() };
        }
        self.steps.iter().try_for_each(|kept| {
            let uses = kept.uses();
            match &kept.step {
                Step::Launch { form, groups, values } => {
                    device.queue_launch(form, *groups, values.bytes(), &uses)
                }
                Step::Copy => device.queue_copy(uses[0].0, uses[1].0),
                Step::Fill(pattern) => device.queue_fill(uses[0].0, pattern),
            }
        })
    }

    /// How many launches it holds. Those with an empty grid were left out.
    pub fn launch_count(&self) -> usize {
        self.launches.len()
    }

    /// Gives uniforms new values for later replays, in every launch that takes them by value.
    pub fn set(&mut self, args: &Args) -> Result<()> {
        self.set_in(0..self.launches.len(), args)
    }

    /// [`Recording::set`] for one launch, counting from 0.
    pub fn set_at(&mut self, launch: usize, args: &Args) -> Result<()> {
        let count = self.launches.len();
        ensure!(launch < count, "there is no launch {launch}: the recording has {count}");
        self.set_in(launch..launch + 1, args)
    }

    fn set_in(&mut self, launches: std::ops::Range<usize>, args: &Args) -> Result<()> {
        // Everything is checked before anything changes.
        let mut found = vec![false; args.len()];
        let mut changed = Vec::new();
        for &index in &self.launches[launches] {
            let Step::Launch { form, values, .. } = &self.steps[index].step else { continue };
            let mut bytes = SmallVec::<[u8; 128]>::from_slice(values.bytes());
            for (&(name, arg), found) in args.iter().zip(&mut found) {
                *found |= form.set_value(&mut bytes, name, arg)?.is_some();
            }
            changed.extend((*bytes != *values.bytes()).then_some((index, bytes)));
        }
        for ((name, _), found) in args.iter().zip(found) {
            ensure!(found, "no recorded launch takes a uniform `{name}` by value");
        }
        for (index, bytes) in changed {
            let kept = &mut self.steps[index];
            if let Step::Launch { values, .. } = &mut kept.step {
                values.reset(bytes.len()).copy_from_slice(&bytes);
            }
            let buffers = kept.spans();
            if let (Some(graph), Command::Launch(launch)) =
                (&mut self.graph, kept.command(&buffers))
            {
                // SAFETY: only uniforms changed, and the code was chosen anew to match them.
                unsafe { graph.update(index, &launch)? };
            }
        }
        Ok(())
    }
}

impl std::fmt::Debug for Recording {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Recording of {} launches on {}", self.launches.len(), self.device.name())
    }
}
