//! The process's compiler threads: one for each processor at most, each with a large stack.
//!
//! They stay for a while between jobs, as NVIDIA's assembler takes half as long again the first
//! time that a thread calls it. Callers only block: waiting on rayon could start a job that wants
//! the very kernel that its thread is compiling.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{SendError, SyncSender, sync_channel};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use isokern_compiler::with_large_stack;

use crate::{CompileError, Error, Result, host_threads, lock};

/// An idle thread ends after this long, and gives back its stack.
const LINGER: Duration = Duration::from_secs(10);

type Job = Box<dyn FnOnce() + Send>;

struct Workers {
    busy: usize,
    /// The most recently used is last. Each has its process, as a child of `fork` has no threads.
    idle: Vec<(u32, SyncSender<Job>)>,
}

static WORKERS: Mutex<Workers> = Mutex::new(Workers { busy: 0, idle: Vec::new() });
static FREED: Condvar = Condvar::new();

/// If the thread cannot start, sending to it fails.
fn spawn() -> SyncSender<Job> {
    let (sender, jobs) = sync_channel::<Job>(0);
    let serve = move || {
        std::iter::from_fn(|| jobs.recv_timeout(LINGER).ok()).for_each(|job| job());
        Ok(())
    };
    let _ = std::thread::Builder::new().spawn(|| with_large_stack(serve));
    sender
}

/// Runs `step` on one of the threads, and waits for it. A panic becomes an internal error.
pub(super) fn run<T: Send + 'static>(
    step: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (reply, outcome) = sync_channel(1);
    let job: Job = Box::new(move || drop(reply.send(catch_unwind(AssertUnwindSafe(step)))));

    let full = |workers: &mut Workers| workers.busy >= host_threads().max(2);
    let mut workers =
        FREED.wait_while(lock(&WORKERS), full).unwrap_or_else(PoisonError::into_inner);
    workers.busy += 1;
    let process = std::process::id();
    let idle = workers.idle.pop().filter(|(owner, _)| *owner == process);
    drop(workers);

    let mut worker = idle.map_or_else(spawn, |(_, worker)| worker);
    if let Err(SendError(job)) = worker.send(job) {
        worker = spawn();
        drop(worker.send(job));
    }
    let outcome = outcome.recv();

    let mut workers = lock(&WORKERS);
    workers.busy -= 1;
    workers.idle.push((process, worker));
    FREED.notify_one();
    match outcome {
        Ok(Ok(result)) => result,
        Ok(Err(panic)) => Err(CompileError::from_panic(panic).into()),
        Err(_) => {
            Err(Error::Unsupported("the system would not start a thread to compile on".into()))
        }
    }
}
