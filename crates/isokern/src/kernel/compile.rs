//! From programs to kernels: through memory, then the disk, then the compiler.

use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, mpsc};
use std::time::{Duration, Instant};

use isokern_compiler::Variant;
use rustc_hash::FxHashMap;
use serde::Serialize;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

use super::background::Background;
use super::{Form, Forms, Kernel, workers};
use crate::backend::{Backend, Code, Compiled};
use crate::cache::Disk;
use crate::{Device, Interface, Math, Options, Program, Result, Specialise, host_threads, lock};

/// Where a kernel's code came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Origin {
    /// The compiler.
    Compiled,
    /// The disk cache.
    Disk,
}

pub(super) struct Built {
    pub interface: Interface,
    pub code: Code,
    pub origin: Origin,
    /// What compiling took, whichever process did it.
    pub compile_time: Duration,
}

/// Makes code for one device. It does not keep the device alive.
pub(super) struct Compiler {
    backend: Arc<dyn Backend>,
    /// The cache, and the back end's part of each key.
    disk: Option<(Disk, String)>,
}

fn serialise(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::new()).expect("these types always serialise")
}

impl Compiler {
    pub fn build(&self, program: &Program, variant: &Variant) -> Result<Built> {
        let target = &self.backend.capabilities().target;
        let entry = self.disk.as_ref().map(|(disk, fingerprint)| {
            let version = (env!("CARGO_PKG_VERSION"), env!("ISOKERN_BUILD"));
            (disk, xxh3_128(&serialise(&(version, fingerprint, target, program, variant))))
        });
        if let Some((disk, key)) = entry {
            match self.load(disk, key) {
                Ok(built) => {
                    tracing::debug!(entry = built.interface.entry, "cache hit");
                    return Ok(built);
                }
                Err(reason) => tracing::debug!(entry = program.entry, %reason, "cache miss"),
            }
        }

        let (backend, program, variant) = (self.backend.clone(), program.clone(), variant.clone());
        let (interface, compiled, compile_time) = workers::run(move || {
            let start = Instant::now();
            let module = crate::emit::lower(&program, &backend.capabilities().target, &variant)?;
            Ok((module.interface.clone(), backend.compile(module)?, start.elapsed()))
        })?;
        tracing::info!(entry = interface.entry, time = ?compile_time, "compiled");
        let code = match compiled {
            Compiled::Loaded(code) => code,
            Compiled::Bytes(bytes) => {
                let code = self.backend.load(&bytes, &interface)?;
                if let Some((disk, key)) = entry {
                    let payload = [serialise(&(&interface, compile_time)), bytes].concat();
                    if let Err(reason) = disk.store(key, &payload) {
                        tracing::warn!(entry = interface.entry, %reason, "cannot write the cache");
                    }
                }
                code
            }
        };
        Ok(Built { interface, code, origin: Origin::Compiled, compile_time })
    }

    fn load(
        &self,
        disk: &Disk,
        key: u128,
    ) -> std::result::Result<Built, Box<dyn std::error::Error>> {
        let payload = disk.load(key)?;
        let ((interface, compile_time), bytes) = postcard::take_from_bytes(&payload)?;
        let code = self.backend.load(bytes, &interface)?;
        Ok(Built { interface, code, origin: Origin::Disk, compile_time })
    }
}

type Pending = Arc<OnceLock<Result<Arc<Forms>>>>;

/// A device's kernels.
pub(crate) struct Kernels {
    pub(super) background: Background,
    pub(super) compiler: Arc<Compiler>,
    specialise: Specialise,
    by_program: Mutex<FxHashMap<Arc<Program>, Pending>>,
    by_key: RwLock<FxHashMap<Box<[u8]>, Arc<Forms>>>,
}

impl Kernels {
    pub fn new(backend: Arc<dyn Backend>, options: &Options) -> Self {
        let fingerprint = backend.fingerprint();
        let specialise = match options.specialise {
            // An interpreter gains nothing, and nor does a driver that hides its own compiler.
            Specialise::Auto if fingerprint.is_none() => Specialise::Off,
            chosen => chosen,
        };
        let disk = options.cache_dir.as_ref().map(|dir| Disk::new(dir, options.cache_bytes));
        Self {
            background: Background::default(),
            compiler: Arc::new(Compiler { backend, disk: disk.zip(fingerprint) }),
            specialise,
            by_program: Mutex::default(),
            by_key: RwLock::default(),
        }
    }

    pub(super) fn form(&self, program: &Arc<Program>, variant: Variant) -> Result<Arc<Form>> {
        let specialise = match (self.specialise, program.math) {
            // It could change the results.
            (Specialise::Auto, Math::Fast) => Specialise::Off,
            (chosen, _) => chosen,
        };
        // Otherwise the first form need only be quick to compile, as a variant will replace it.
        let variant = Variant { thorough: specialise == Specialise::Off, ..variant };
        let built = self.compiler.build(program, &variant)?;
        let capabilities = self.compiler.backend.capabilities();
        Ok(Arc::new(Form::new(Some(program.clone()), variant, built, capabilities, specialise)))
    }

    fn forms(&self, program: &Program) -> Result<Arc<Forms>> {
        let program = Arc::new(program.clone());
        let pending = lock(&self.by_program).entry(program.clone()).or_default().clone();
        let forms = pending.get_or_init(|| {
            let usual = self.form(&program, Variant::default());
            // A failure is not kept: it may pass, and bad sources should not pile up.
            let usual = usual.inspect_err(|_| drop(lock(&self.by_program).remove(&program)))?;
            super::dump::dump(&program, || xxh3_128(&serialise(&program)));
            Ok(Arc::new(Forms { usual, others: Mutex::default() }))
        });
        forms.clone()
    }
}

/// Collects what a key would hash, so that keys of any type compare exactly.
struct KeyBytes(SmallVec<[u8; 256]>);

impl Hasher for KeyBytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_128(&self.0) as u64
    }
}

impl Device {
    /// Compiles one entry point of one source. See [`Device::compile`].
    pub fn kernel(&self, source: &str, entry: &str) -> Result<Kernel> {
        self.compile(&Program::new("kernel.wgsl", source).entry(entry))
    }

    /// Compiles a program, unless this device or the disk cache has it already. Threads that ask
    /// for the same program wait for one compilation.
    pub fn compile(&self, program: &Program) -> Result<Kernel> {
        Ok(Kernel { forms: self.0.kernels.forms(program)?, device: self.clone() })
    }

    /// [`Device::compile`] for a library that looks its kernel up at each operation: `program` is
    /// called only the first time that this line of code gives this key.
    #[track_caller]
    pub fn kernel_for(&self, key: impl Hash, program: impl FnOnce() -> Program) -> Result<Kernel> {
        let (caller, by_key) = (Location::caller(), &self.0.kernels.by_key);
        let mut bytes = KeyBytes(SmallVec::new());
        (std::ptr::from_ref(caller), key).hash(&mut bytes);
        let known = by_key.read().unwrap_or_else(PoisonError::into_inner).get(&*bytes.0).cloned();
        if let Some(forms) = known {
            return Ok(Kernel { forms, device: self.clone() });
        }
        let kernel = self.compile(&program())?;
        let mut by_key = by_key.write().unwrap_or_else(PoisonError::into_inner);
        by_key.insert(bytes.0[..].into(), kernel.forms.clone());
        Ok(kernel)
    }

    /// Compiles programs in parallel. `progress` is called on this thread with the number done and
    /// the total, after each.
    pub fn precompile(
        &self,
        programs: &[Program],
        mut progress: impl FnMut(usize, usize),
    ) -> Vec<Result<Kernel>> {
        let (next, (sender, finished)) = (&AtomicUsize::new(0), mpsc::channel());
        let work = move || {
            let claim = || Some(next.fetch_add(1, Relaxed)).filter(|&n| n < programs.len());
            while let Some(index) = claim() {
                let _ = sender.send((index, self.compile(&programs[index])));
            }
        };
        let mut kernels = Vec::new();
        std::thread::scope(|scope| {
            let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, work.clone()).ok();
            if (0..host_threads().min(programs.len())).filter_map(spawn).count() == 0 {
                work();
            }
            drop(work);
            for kernel in finished {
                kernels.push(kernel);
                progress(kernels.len(), programs.len());
            }
        });
        kernels.sort_by_key(|(index, _)| *index);
        kernels.into_iter().map(|(_, kernel)| kernel).collect()
    }
}
