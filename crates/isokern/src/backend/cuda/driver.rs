//! The driver: loading it, its errors, and the context, stream and events that all calls share.

use std::any::Any;
use std::collections::VecDeque;
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use cudarc::driver::sys::{self, CUcontext, CUevent, CUevent_flags, CUresult, CUstream};

use crate::backend::Mark;
use crate::{Error, Result, lock};

/// CUDA 12.0. Every function that we call exists from then on; cudarc panics on one that does not.
const OLDEST_VERSION: i32 = 12_000;

/// A handle of the driver's, which any thread may use.
#[derive(Clone, Copy)]
pub(super) struct Handle<T>(pub T);

// SAFETY: the driver's API is thread-safe, and its handles belong to no thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

fn describe(result: CUresult) -> String {
    let mut text = std::ptr::null();
    // SAFETY: the driver points `text` at a static string, or leaves it null.
    let text = unsafe {
        let _ = sys::cuGetErrorString(result, &mut text);
        if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
    };
    format!("{} (CUDA error {})", text.to_string_lossy(), result as u32)
}

/// The value that a driver function writes through a pointer.
///
/// # Safety
/// `call` is safe, and writes the value if it succeeds.
pub(super) unsafe fn output<T>(
    call: impl FnOnce(*mut T) -> CUresult,
    check: impl FnOnce(CUresult) -> Result<()>,
) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    check(call(value.as_mut_ptr()))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { value.assume_init() })
}

/// The check for calls that come before there is a context.
pub(super) fn starting(result: CUresult) -> Result<()> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Error::Unsupported(format!("CUDA did not start: {}", describe(result)))),
    }
}

/// Loads and starts the driver, once. Returns the version of CUDA that it supports.
pub(super) fn load() -> Result<i32> {
    static VERSION: OnceLock<Result<i32>> = OnceLock::new();
    // SAFETY: the library is NVIDIA's, and these two functions are in all its versions.
    let start = || unsafe {
        if !sys::is_culib_present() {
            return Err(Error::Unsupported("NVIDIA's driver (libcuda) is not installed".into()));
        }
        let version = output(|version| sys::cuDriverGetVersion(version), starting)?;
        if version < OLDEST_VERSION {
            let (major, minor) = (version / 1000, version % 1000 / 10);
            return Err(Error::Unsupported(format!(
                "NVIDIA's driver is too old: it supports CUDA {major}.{minor}, and 12.0 is needed"
            )));
        }
        starting(sys::cuInit(0)).map(|()| version)
    };
    VERSION.get_or_init(start).clone()
}

type Owner = Box<dyn Any + Send + Sync>;

/// A GPU's primary context, which other libraries share, and our stream in it.
pub(super) struct Context {
    raw: Handle<CUcontext>,
    stream: Handle<CUstream>,
    /// The fault that ended the context.
    fault: OnceLock<Error>,
    /// Events without timing, kept for reuse.
    spare_events: Mutex<Vec<Handle<CUevent>>>,
    /// The owners of borrowed memory, each until its event.
    lenders: Mutex<VecDeque<(Handle<CUevent>, Owner)>>,
}

/// Gives a thread back the context that it had.
struct Restore(CUcontext);

impl Drop for Restore {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: this context was current a moment ago.
            let _ = unsafe { sys::cuCtxSetCurrent(self.0) };
        }
    }
}

impl Context {
    /// The primary context is never released: starting it again takes a good part of a second.
    pub fn new(device: sys::CUdevice) -> Result<Arc<Self>> {
        // SAFETY: the device is one that the driver listed.
        let raw = unsafe { output(|raw| sys::cuDevicePrimaryCtxRetain(raw, device), starting)? };
        let mut context = Self {
            raw: Handle(raw),
            stream: Handle(null_mut()),
            fault: OnceLock::new(),
            spare_events: Mutex::default(),
            lenders: Mutex::default(),
        };
        context.stream = context.new_stream()?;
        Ok(Arc::new(context))
    }

    fn new_stream(&self) -> Result<Handle<CUstream>> {
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: it writes the stream.
        unsafe { self.make("creating a stream", |s| sys::cuStreamCreate(s, flags)).map(Handle) }
    }

    pub fn stream(&self) -> CUstream {
        self.stream.0
    }

    #[inline]
    pub fn alive(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(fault.clone()))
    }

    /// Makes a driver call with this context current. Another library's is put back afterwards.
    #[inline]
    pub fn raw_call(&self, call: impl FnOnce() -> CUresult) -> CUresult {
        let mut current = null_mut();
        // SAFETY: the first call writes a context, and ours is never released.
        let _restore = unsafe {
            let _ = sys::cuCtxGetCurrent(&mut current);
            (current != self.raw.0).then(|| {
                let _ = sys::cuCtxSetCurrent(self.raw.0);
                Restore(current)
            })
        };
        call()
    }

    /// [`Context::raw_call`], with its failure as an error.
    #[inline]
    pub fn call(&self, action: &str, call: impl FnOnce() -> CUresult) -> Result<()> {
        self.alive()?;
        self.check(action, self.raw_call(call))
    }

    /// [`Context::call`] for a function with an [`output`].
    pub unsafe fn make<T>(&self, action: &str, call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
        self.alive()?;
        // SAFETY: the caller's promise.
        unsafe { output(|out| self.raw_call(|| call(out)), |result| self.check(action, result)) }
    }

    #[inline]
    pub fn check(&self, action: &str, result: CUresult) -> Result<()> {
        if result == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(self.failure(action, result)) }
    }

    #[cold]
    fn failure(&self, action: &str, result: CUresult) -> Error {
        // A fault in a kernel ends the context, and from then on is the answer to everything.
        // SAFETY: the stream is ours.
        let state = self.raw_call(|| unsafe { sys::cuStreamQuery(self.stream()) });
        if !matches!(state, CUresult::CUDA_SUCCESS | CUresult::CUDA_ERROR_NOT_READY) {
            let fault =
                format!("{}; the GPU cannot be used again by this process", describe(state));
            return self.fault.get_or_init(|| Error::Device(fault)).clone();
        }
        let message = format!("{action}: {}", describe(result));
        match result {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::out_of_memory(0, message),
            _ => Error::Device(message),
        }
    }

    /// Waits for the stream.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is ours.
        self.call("waiting", || unsafe { sys::cuStreamSynchronize(self.stream()) })
    }

    /// Frees something of the driver's, once the work that may use it is done.
    pub fn free(&self, free: impl FnOnce() -> CUresult) {
        let _ = self.wait();
        let _ = self.raw_call(free);
    }

    fn record(&self, stream: CUstream, timed: bool) -> Result<Handle<CUevent>> {
        let spare = if timed { None } else { lock(&self.spare_events).pop() };
        let flags = if timed { 0 } else { CUevent_flags::CU_EVENT_DISABLE_TIMING as u32 };
        // SAFETY: the first call writes the event; callers vouch for the stream.
        unsafe {
            let create = || self.make("creating an event", |e| sys::cuEventCreate(e, flags));
            let event = spare.map_or_else(|| create().map(Handle), Ok)?;
            self.call("recording an event", || sys::cuEventRecord(event.0, stream))?;
            Ok(event)
        }
    }

    fn is_reached(&self, event: Handle<CUevent>) -> Result<bool> {
        // SAFETY: the event is alive.
        match self.raw_call(|| unsafe { sys::cuEventQuery(event.0) }) {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            result => self.check("asking about an event", result).map(|()| true),
        }
    }

    /// Keeps `owner` until the work queued so far is done.
    pub fn release_later(&self, owner: Owner) {
        match self.record(self.stream(), false) {
            Ok(event) => lock(&self.lenders).push_back((event, owner)),
            Err(_) => drop(self.wait()),
        }
        self.release_lenders();
    }

    /// Drops the owners whose time has come. They may run any code, so no lock is held.
    pub fn release_lenders(&self) {
        let is_done = |(event, _): &mut (_, Owner)| self.is_reached(*event).unwrap_or(true);
        let next = || lock(&self.lenders).pop_front_if(is_done);
        while let Some((event, _owner)) = next() {
            lock(&self.spare_events).push(event);
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let _ = self.wait();
        self.release_lenders();
        // SAFETY: nothing else has the stream or the events.
        let _ = self.raw_call(|| unsafe {
            for event in lock(&self.spare_events).drain(..) {
                let _ = sys::cuEventDestroy_v2(event.0);
            }
            if self.stream().is_null() {
                return CUresult::CUDA_SUCCESS;
            }
            sys::cuStreamDestroy_v2(self.stream())
        });
    }
}

/// A stream beside the context's own.
pub(super) struct Stream(Handle<CUstream>, Arc<Context>);

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self(context.new_stream()?, context.clone()))
    }

    pub fn raw(&self) -> CUstream {
        self.0.0
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: nothing else has the stream.
        let _ = self.1.raw_call(|| unsafe {
            let _ = sys::cuStreamSynchronize(self.raw());
            sys::cuStreamDestroy_v2(self.raw())
        });
    }
}

/// A recorded event.
pub(super) struct Event {
    raw: Handle<CUevent>,
    timed: bool,
    context: Arc<Context>,
}

impl Event {
    /// # Safety
    /// `stream` is alive, and in this context.
    pub unsafe fn on(context: &Arc<Context>, stream: CUstream, timed: bool) -> Result<Self> {
        Ok(Self { raw: context.record(stream, timed)?, timed, context: context.clone() })
    }

    /// The end of the work queued so far.
    pub fn now(context: &Arc<Context>, timed: bool) -> Result<Self> {
        // SAFETY: the stream is the context's own.
        unsafe { Self::on(context, context.stream(), timed) }
    }

    /// # Safety
    /// `stream` is alive.
    pub unsafe fn hold_back(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the caller's promise.
        let wait = || unsafe { sys::cuStreamWaitEvent(stream, self.raw.0, 0) };
        self.context.call("ordering two streams", wait)
    }
}

impl Mark for Event {
    fn is_reached(&self) -> Result<bool> {
        self.context.is_reached(self.raw)
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.context.call("waiting", || unsafe { sys::cuEventSynchronize(self.raw.0) })
    }

    fn since(&self, earlier: &dyn Mark) -> Result<Duration> {
        let earlier: &Self = (earlier as &dyn Any).downcast_ref().expect("the mark is CUDA's");
        // SAFETY: both events are alive, and it writes the time.
        let milliseconds = unsafe {
            self.context.make("timing", |ms| sys::cuEventElapsedTime(ms, earlier.raw.0, self.raw.0))
        };
        Ok(Duration::from_secs_f64(f64::from(milliseconds?.max(0.0)) / 1e3))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.timed {
            // SAFETY: nothing else has the event; the driver keeps it while it is pending.
            let _ = self.context.raw_call(|| unsafe { sys::cuEventDestroy_v2(self.raw.0) });
        } else {
            lock(&self.context.spare_events).push(self.raw);
        }
    }
}
