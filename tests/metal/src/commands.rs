//! Queues, command buffers and encoders. Committed work runs only when someone waits for it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Instant;

use crate::compile::Kernel;
use crate::device::{Buffer, Pipeline, THREADGROUP_BYTES};
use crate::fibres::{self, Memory};
use crate::runtime::{Id, Object, Owned};
use crate::{fault, foundation, ignores, methods, rule};

const ARGUMENTS: usize = 31;
const MOST_UNFINISHED: usize = 64;
/// Asking for the status this often counts as waiting.
const POLLS_BEFORE_RUNNING: usize = 100;
/// A kernel of this name fails, as one that the system's watchdog ends would.
const FAILING_KERNEL: &str = "killed_by_the_watchdog";

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Size(pub [usize; 3]);

#[derive(Default)]
pub struct Queue(Arc<QueueState>);

#[derive(Default)]
struct QueueState {
    committed: Mutex<VecDeque<Owned>>,
    unfinished: AtomicUsize,
}

/// The command buffer that signals it.
#[derive(Default)]
pub struct Event(OnceLock<Owned>);

struct CommandBuffer {
    queue: Arc<QueueState>,
    state: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    commands: Vec<Command>,
    encoding: bool,
    committed: bool,
    polls: usize,
    failed: bool,
    ended_at: Option<f64>,
}

#[derive(Clone, Default)]
enum Argument {
    #[default]
    Unset,
    Bytes(Arc<[u128]>, usize),
    Buffer(Owned, usize),
}

#[derive(Clone, Default)]
struct Bound {
    kernel: Option<Arc<Kernel>>,
    arguments: [Argument; ARGUMENTS],
    threadgroup_bytes: [usize; ARGUMENTS],
}

enum Command {
    Dispatch(Box<Bound>, Size, Size),
    Copy { to: Memory, from: Memory, _buffers: [Owned; 2] },
    Fill { to: Memory, value: u8, _buffer: Owned },
    Await(Owned),
}

/// Its command buffer is there until it ends.
struct Encoder {
    is_compute: bool,
    state: Mutex<(Option<Owned>, Bound)>,
}

impl Drop for Encoder {
    fn drop(&mut self) {
        rule!(self.state.lock().unwrap().0.is_none(), "an encoder is freed without endEncoding");
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        rule!(self.state.lock().unwrap().committed, "a command buffer is freed without commit");
    }
}

fn progress(buffer: &Object) -> std::sync::MutexGuard<'_, Progress> {
    buffer.get::<CommandBuffer>().state.lock().unwrap()
}

/// A command buffer that takes an encoder, an event or its commit.
fn idle(buffer: &Object) -> std::sync::MutexGuard<'_, Progress> {
    let state = progress(buffer);
    rule!(!state.committed, "a command buffer is used after its commit");
    rule!(!state.encoding, "a command buffer is used while an encoder is open");
    state
}

fn new_encoder(buffer: &Object, is_compute: bool) -> Id {
    idle(buffer).encoding = true;
    let state = Mutex::new((Some(buffer.retain()), Bound::default()));
    Owned::new(Encoder { is_compute, state }).autorelease()
}

fn encode(encoder: &Object, is_compute: bool, action: impl FnOnce(&mut Bound) -> Option<Command>) {
    let encoder = encoder.get::<Encoder>();
    rule!(encoder.is_compute == is_compute, "an encoder gets the other kind's command");
    let (buffer, bound) = &mut *encoder.state.lock().unwrap();
    let buffer = buffer.as_ref().unwrap_or_else(|| fault("an encoder is used after endEncoding"));
    progress(buffer).commands.extend(action(bound));
}

fn bind(encoder: &Object, index: usize, argument: Argument) {
    rule!(index < ARGUMENTS, "buffer index {index} is past 30");
    encode(encoder, true, |bound| {
        bound.arguments[index] = argument;
        None
    });
}

fn blit_range(buffer: &Object, offset: usize, bytes: usize) -> Memory {
    let buffer = buffer.get::<Buffer>();
    rule!(bytes > 0 && offset + bytes <= buffer.bytes, "a blit is empty or leaves its buffer");
    rule!((offset | bytes).is_multiple_of(4), "a blit's offset or size is not a multiple of 4");
    Memory { start: buffer.start + offset, bytes }
}

/// Runs a command buffer, after those committed before it.
fn finish(buffer: &Object) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    rule!(progress(buffer).committed, "a command buffer is awaited before its commit");
    if progress(buffer).ended_at.is_some() {
        return;
    }
    let queue = &buffer.get::<CommandBuffer>().queue;
    let mut committed = queue.committed.lock().unwrap();
    while progress(buffer).ended_at.is_none() {
        let next = committed.pop_front().expect("it is on its queue");
        let commands = std::mem::take(&mut progress(&next).commands);
        let failed = !commands.into_iter().all(run);
        let mut state = progress(&next);
        (state.failed, state.ended_at) = (failed, Some(1.0 + START.elapsed().as_secs_f64()));
        queue.unfinished.fetch_sub(1, SeqCst);
    }
}

fn run(command: Command) -> bool {
    match command {
        Command::Dispatch(bound, groups, threads) => {
            let kernel = bound.kernel.as_ref().expect("checked when encoded");
            let buffers = bound.arguments.each_ref().map(|argument| match argument {
                Argument::Unset => Memory { start: 0, bytes: 0 },
                Argument::Bytes(words, bytes) => {
                    Memory { start: words.as_ptr() as usize, bytes: *bytes }
                }
                Argument::Buffer(buffer, offset) => {
                    let buffer = buffer.get::<Buffer>();
                    Memory { start: buffer.start + offset, bytes: buffer.bytes - offset }
                }
            });
            fibres::dispatch(kernel, &buffers, &bound.threadgroup_bytes, groups, threads);
            return !kernel.identity.ends_with(FAILING_KERNEL);
        }
        // SAFETY: the ranges were checked, and the command holds their buffers.
        Command::Copy { to, from, .. } => unsafe {
            std::ptr::copy_nonoverlapping(from.start as *const u8, to.start as *mut u8, to.bytes);
        },
        // SAFETY: as above.
        Command::Fill { to, value, .. } => unsafe {
            (to.start as *mut u8).write_bytes(value, to.bytes)
        },
        Command::Await(event) => {
            finish(
                event
                    .get::<Event>()
                    .0
                    .get()
                    .unwrap_or_else(|| fault("an event is never signalled")),
            );
        }
    }
    true
}

methods! {
    "commandBuffer" => |this| -> Id {
        let queue = this.get::<Queue>().0.clone();
        let unfinished = queue.unfinished.fetch_add(1, SeqCst);
        rule!(unfinished < MOST_UNFINISHED, "a queue with {unfinished} unfinished command buffers blocks");
        Owned::new(CommandBuffer { queue, state: Mutex::default() }).autorelease()
    }
    "computeCommandEncoder" => |this| -> Id { new_encoder(this, true) }
    "blitCommandEncoder" => |this| -> Id { new_encoder(this, false) }
    "endEncoding" => |this| {
        let buffer = this.get::<Encoder>().state.lock().unwrap().0.take();
        progress(&buffer.unwrap_or_else(|| fault("an encoder ends twice"))).encoding = false;
    }
    "encodeSignalEvent:value:" => |this, event: &Object, value: u64| {
        drop(idle(this));
        rule!(value == 1 && event.get::<Event>().0.set(this.retain()).is_ok(), "events are used once here");
    }
    "encodeWaitForEvent:value:" => |this, event: &Object, _: u64| {
        idle(this).commands.push(Command::Await(event.retain()));
    }
    "commit" => |this| {
        let mut committed = this.get::<CommandBuffer>().queue.committed.lock().unwrap();
        idle(this).committed = true;
        committed.push_back(this.retain());
    }
    "waitUntilCompleted" => |this| {
        if !ignores("wait") {
            finish(this);
        }
    }
    "status" => |this| -> usize {
        progress(this).polls += 1;
        if progress(this).polls > POLLS_BEFORE_RUNNING {
            finish(this);
        }
        let state = progress(this);
        match (state.committed, state.ended_at) {
            (false, _) => 0,
            (true, None) => 2,
            _ => 4 + usize::from(state.failed),
        }
    }
    "error" => |this| -> Id {
        let failed = progress(this).failed;
        if failed { foundation::error("Impacting Interactivity") } else { std::ptr::null() }
    }
    "GPUEndTime" => |this| -> f64 { progress(this).ended_at.unwrap_or(0.0) }

    "setComputePipelineState:" => |this, pipeline: &Object| {
        encode(this, true, |bound| {
            bound.kernel = Some(pipeline.get::<Pipeline>().0.clone());
            None
        });
    }
    "setBytes:length:atIndex:" => |this, start: *const u8, bytes: usize, index: usize| {
        rule!((1..=4096).contains(&bytes), "setBytes is given {bytes} bytes");
        let mut words = vec![0u128; bytes.div_ceil(16)];
        // SAFETY: the caller passes so many bytes, and the words hold them.
        unsafe { start.copy_to(words.as_mut_ptr().cast(), bytes) };
        bind(this, index, Argument::Bytes(words.into(), bytes));
    }
    "setBuffer:offset:atIndex:" => |this, buffer: &Object, offset: usize, index: usize| {
        rule!(offset < buffer.get::<Buffer>().bytes, "offset {offset} is not inside its buffer");
        bind(this, index, Argument::Buffer(buffer.retain(), offset));
    }
    "setThreadgroupMemoryLength:atIndex:" => |this, bytes: usize, index: usize| {
        rule!(bytes.is_multiple_of(16) && index < ARGUMENTS, "threadgroup memory {index} is {bytes} bytes");
        encode(this, true, |bound| {
            bound.threadgroup_bytes[index] = bytes;
            None
        });
    }
    "dispatchThreadgroups:threadsPerThreadgroup:" => |this, groups: Size, threads: Size| {
        encode(this, true, |bound| {
            let kernel = bound.kernel.as_ref().unwrap_or_else(|| fault("a dispatch has no pipeline"));
            let count: usize = threads.0.iter().product();
            rule!((1..=kernel.most_threads).contains(&count), "a threadgroup has {count} threads");
            let sound = |axis: usize| (1..=u32::MAX as usize).contains(&(groups.0[axis] * threads.0[axis]));
            rule!((0..3).all(sound), "a grid of {:?} threadgroups is empty or too large", groups.0);
            let bytes: usize = bound.threadgroup_bytes.iter().sum();
            rule!(bytes <= THREADGROUP_BYTES, "a dispatch has {bytes} bytes of threadgroup memory");
            Some(Command::Dispatch(Box::new(bound.clone()), groups, threads))
        });
    }

    "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:" =>
    |this, source: &Object, from: usize, target: &Object, to: usize, bytes: usize| {
        let (from, to) = (blit_range(source, from, bytes), blit_range(target, to, bytes));
        rule!(from.start.abs_diff(to.start) >= bytes, "a copy overlaps itself");
        encode(this, false, |_| Some(Command::Copy { to, from, _buffers: [source.retain(), target.retain()] }));
    }
    // An NSRange travels in two registers.
    "fillBuffer:range:value:" => |this, buffer: &Object, offset: usize, bytes: usize, value: u8| {
        let to = blit_range(buffer, offset, bytes);
        encode(this, false, |_| Some(Command::Fill { to, value, _buffer: buffer.retain() }));
    }
}
