//! The thread that compiles a device's variants. It is never at work after its device is dropped,
//! or while the process exits and the driver's compiler is torn down.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, RwLock, mpsc};
use std::thread::JoinHandle;

use super::Form;
use super::compile::Compiler;

/// Held for reading during each compilation; set once the process is exiting.
static EXITING: RwLock<bool> = RwLock::new(false);

/// The process that has the threads. A child of `fork` has none to wait for.
static PROCESS: AtomicU32 = AtomicU32::new(0);

#[cfg(unix)]
extern "C" fn wait_at_exit() {
    if PROCESS.load(Relaxed) == std::process::id()
        && let Ok(mut exiting) = EXITING.write()
    {
        *exiting = true;
    }
}

/// Handlers run last first, so this one precedes those of every library that is loaded by now.
fn delay_exit() {
    PROCESS.store(std::process::id(), Relaxed);
    #[cfg(unix)]
    // SAFETY: the handler does not unwind or exit.
    unsafe {
        libc::atexit(wait_at_exit);
    }
}

type Job = (Arc<Form>, usize);

#[derive(Default)]
pub(super) struct Background {
    worker: OnceLock<Option<(mpsc::Sender<Job>, JoinHandle<()>)>>,
    closing: Arc<AtomicBool>,
}

impl Background {
    /// Asks for the variant at this position.
    pub fn send(&self, compiler: &Arc<Compiler>, form: Arc<Form>, index: usize) {
        let worker = self.worker.get_or_init(|| {
            delay_exit();
            let (sender, jobs) = mpsc::channel::<Job>();
            let (compiler, closing) = (compiler.clone(), self.closing.clone());
            let thread = std::thread::Builder::new().name("isokern-specialise".into());
            let thread = thread.spawn(move || {
                for (form, index) in jobs.iter().take_while(|_| !closing.load(Relaxed)) {
                    let Some(_running) = EXITING.read().ok().filter(|exiting| !**exiting) else {
                        return;
                    };
                    if let Err(error) = form.build(&compiler, index) {
                        tracing::warn!(entry = form.interface.entry, %error, "cannot specialise");
                    }
                }
            });
            Some((sender, thread.ok()?))
        });
        if let Some((sender, _)) = worker {
            let _ = sender.send((form, index));
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.closing.store(true, Relaxed);
        if let Some((sender, thread)) = self.worker.take().flatten() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
