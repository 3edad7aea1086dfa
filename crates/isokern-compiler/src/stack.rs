//! Room for recursion: naga and our passes recurse as deeply as the source nests.

use std::any::Any;
use std::cell::Cell;

use crate::{Error, Result};

/// Enough for the deepest source within the limits, in an unoptimised build. Only the pages that
/// are touched take memory.
const STACK_BYTES: usize = 256 << 20;

thread_local! {
    static HAS_LARGE_STACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs a compilation step on a thread with a large stack, unless this is one already.
/// A panic in it becomes an internal error.
pub fn with_large_stack<T: Send>(step: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if HAS_LARGE_STACK.get() {
        return step();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("isokern-compile".into());
        let running = thread.stack_size(STACK_BYTES).spawn_scoped(scope, || {
            HAS_LARGE_STACK.set(true);
            step()
        });
        let running = running.map_err(|cause| Error::internal(format!("no thread: {cause}")))?;
        running.join().unwrap_or_else(|panic| Err(Error::from_panic(panic)))
    })
}

impl Error {
    /// The internal error that stands for a caught panic.
    pub fn from_panic(panic: Box<dyn Any + Send>) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Self::internal(text.or(panic.downcast_ref().copied()).unwrap_or("a panic"))
    }
}
