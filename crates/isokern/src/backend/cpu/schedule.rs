//! Spreads a launch over threads.
//!
//! A *step* is the workgroups that run together. Threads claim steps in order from one counter, so
//! a workgroup may wait for an earlier one. The caller works too, and calls in helpers only if the
//! kernel's last launch, or this one so far, shows that they would repay their waking. It never
//! waits for a helper that has not claimed anything, and never runs another rayon job.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::Thread;
use std::time::{Duration, Instant};

use isokern_compiler::cpu::Sharing;

use super::kernel::{Kernel, Scratch};
use super::totals;
use crate::backend::Launch;
use crate::{Error, Result, host_threads};

/// The nanoseconds of work that repay waking a thread.
const WORK_PER_THREAD: u64 = 25_000;

/// The nanoseconds of work that repay a claim.
const WORK_PER_CLAIM: u64 = 4_000;

/// The fewest nanoseconds that a step with atomics takes.
const UNKNOWN_STEP_TIME: u64 = 32;

/// The most memory that a thread takes for totals of its own.
const MOST_OWN_BYTES: usize = 4 << 20;

/// How long the caller spins for the last claims before it sleeps.
const SPIN: Duration = Duration::from_micros(100);

struct Job {
    /// The addresses of the kernel and the launch, which are alive until every step is done.
    kernel: usize,
    launch: usize,
    scratch_bytes: usize,
    steps: u64,
    threads: u64,
    sharing: Sharing,
    /// The fewest and the most steps in a claim.
    claim: (u64, u64),
    claimed: AtomicU64,
    done: AtomicU64,
    failure: std::sync::OnceLock<Error>,
    caller: Thread,
}

/// # Safety
/// As for [`Backend::launch`](crate::backend::Backend::launch); `kernel` is the launch's code.
pub(super) unsafe fn run(kernel: &Kernel, launch: &Launch) -> Result<()> {
    let steps = kernel.steps(launch.groups);
    let scratch = Scratch::take(kernel.code.scratch_bytes)?;
    let mut step_time = u64::from(kernel.step_time.load(Ordering::Relaxed));
    let (start, mut at) = (Instant::now(), 0);
    let elapsed = || start.elapsed().as_nanos() as u64;
    let remember = |time: u64, steps: u64| {
        kernel.step_time.store((time / steps).clamp(1, u32::MAX.into()) as u32, Ordering::Relaxed);
    };

    if steps == 1 || step_time != 0 && step_time * steps < 2 * WORK_PER_THREAD {
        // In growing pieces, since new arguments may have made the kernel slower.
        let piece = || {
            let (first, rest) = (at, steps - at);
            if rest == 0 || at > 0 && elapsed() > 4 * WORK_PER_THREAD {
                return None;
            }
            at += rest.min((3 * at).max(steps.div_ceil(16)));
            Some((first, at))
        };
        // SAFETY: the caller's promise.
        unsafe { kernel.run(launch, &scratch, Sharing::Nothing, piece) }?;
        step_time = (elapsed() / at).max(1);
        if at == steps {
            remember(step_time, 1);
            return Ok(());
        }
    }

    let worthwhile =
        if step_time == 0 { steps } else { step_time.saturating_mul(steps - at) / WORK_PER_THREAD };
    let most = host_threads().min(rayon::current_num_threads()) as u64;
    let threads = worthwhile.min(steps - at).clamp(1, most);
    let least =
        WORK_PER_CLAIM.checked_div(step_time).unwrap_or(0).clamp(1, steps.div_ceil(4 * threads));
    // Zeroing and merging a byte of a thread's own totals takes about a nanosecond.
    let own_bytes: usize =
        kernel.code.totals.iter().map(|&(slot, _)| launch.buffers[slot as usize].bytes).sum();
    let sharing = match threads {
        1 => Sharing::Nothing,
        _ if own_bytes as u64
            <= step_time.max(UNKNOWN_STEP_TIME).saturating_mul(steps) / threads
            && own_bytes <= MOST_OWN_BYTES =>
        {
            Sharing::AllButTotals
        }
        _ => Sharing::All,
    };
    let job = Arc::new(Job {
        sharing,
        kernel: std::ptr::from_ref(kernel) as usize,
        launch: std::ptr::from_ref(launch) as usize,
        scratch_bytes: kernel.code.scratch_bytes,
        steps,
        threads,
        claim: if kernel.code.waits && threads > 1 { (1, 1) } else { (least, u64::MAX) },
        claimed: AtomicU64::new(at),
        done: AtomicU64::new(at),
        failure: std::sync::OnceLock::new(),
        caller: std::thread::current(),
    });
    job.recruit(threads - 1);
    let working = Instant::now();
    let mine = job.work(&scratch);
    let waiting = Instant::now();
    while job.done.load(Ordering::Acquire) < steps {
        if waiting.elapsed() < SPIN { std::hint::spin_loop() } else { std::thread::park() }
    }
    if mine > 0 {
        remember((waiting - working).as_nanos() as u64, mine);
    }
    job.failure.get().cloned().map_or(Ok(()), Err)
}

impl Job {
    /// Starts this many helpers. Each wakes others, so that no one thread pays for them all.
    fn recruit(self: &Arc<Self>, count: u64) {
        for share in [count.div_ceil(2), count / 2].into_iter().filter(|&share| share > 0) {
            let job = self.clone();
            rayon::spawn(move || {
                if job.claimed.load(Ordering::Relaxed) < job.steps {
                    job.recruit(share - 1);
                    // Without memory, leave the work to the others.
                    Scratch::take(job.scratch_bytes).map(|scratch| job.work(&scratch)).ok();
                }
            });
        }
    }

    /// Claims shrink towards the end, so that the threads finish together.
    fn claim(&self) -> Option<(u64, u64)> {
        let left = self.steps.checked_sub(self.claimed.load(Ordering::Relaxed))?;
        let count = (left / (4 * self.threads)).clamp(self.claim.0, self.claim.1);
        let first = self.claimed.fetch_add(count, Ordering::Relaxed);
        (first < self.steps).then(|| (first, self.steps.min(first + count)))
    }

    /// Runs steps until none is left. Returns how many.
    fn work(&self, scratch: &Scratch) -> u64 {
        let Some(first) = self.claim() else { return 0 };
        let (mut claims, mut count) =
            (std::iter::once(first).chain(std::iter::from_fn(|| self.claim())), 0);
        let mut next = || claims.next().inspect(|(first, end)| count += end - first);
        // SAFETY: a claimed step is not yet done, so the caller of `run` is still waiting.
        let result = unsafe {
            let (kernel, launch) =
                (&*(self.kernel as *const Kernel), &*(self.launch as *const Launch));
            let own =
                if self.sharing == Sharing::AllButTotals { &kernel.code.totals[..] } else { &[] };
            totals::with_own(launch, own, |launch| {
                kernel.run(launch, scratch, self.sharing, &mut next)
            })
        };
        if let Err(error) = result {
            self.failure.get_or_init(|| error);
            while next().is_some() {}
        }
        if self.done.fetch_add(count, Ordering::Release) + count == self.steps {
            self.caller.unpark();
        }
        count
    }
}
