//! Loads machine code, and calls it on one thread.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;

use isokern_compiler::cpu::{Code, Helper, Import, Range, Sharing};
use isokern_compiler::with_large_stack;
use memmap2::{Mmap, MmapMut};

use crate::backend::{Launch, Memory, host};
use crate::{Error, Result};

/// Code that needs more stack than this gets a thread of its own.
const MOST_STACK_BYTES: usize = 128 << 10;

/// A thread keeps scratch memory up to this size between launches.
const MOST_KEPT_BYTES: usize = 16 << 20;

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*mut u8);
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(*mut u8);

pub(super) struct Kernel {
    pub code: Code,
    text: Mmap,
    /// The nanoseconds that a step took in the last launch, or zero.
    pub step_time: AtomicU32,
}

impl Kernel {
    pub fn load(mut code: Code) -> Result<Self> {
        let refused =
            |error: &dyn std::fmt::Display| Error::Device(format!("cannot load code: {error}"));
        let bytes = std::mem::take(&mut code.bytes);
        let mut text = MmapMut::map_anon(bytes.len()).map_err(|error| refused(&error))?;
        text.copy_from_slice(&bytes);
        for import in &code.imports {
            text[import.at..][..8].copy_from_slice(&(address_of(import) as u64).to_le_bytes());
        }
        // SAFETY: the range is the mapping.
        unsafe { icache::clear_cache(text.as_ptr().cast(), text.len()) }
            .map_err(|e| refused(&e))?;
        let text = text.make_exec().map_err(|error| refused(&error))?;
        icache::pipeline_flush_mt().map_err(|error| refused(&error))?;
        Ok(Self { code, text, step_time: AtomicU32::new(0) })
    }

    /// The steps of a grid.
    pub fn steps(&self, [x, y, z]: [u32; 3]) -> u64 {
        [x.div_ceil(self.code.group_step), self.code.lines, y, z]
            .into_iter()
            .map(u64::from)
            .product()
    }

    /// Runs the ranges of steps that `next` gives, counted along x, then by line, y and z.
    ///
    /// # Safety
    /// As for [`Backend::launch`](crate::backend::Backend::launch), with this as the launch's
    /// code. The scratch memory is large enough, the steps are in the grid, and `sharing` is true.
    pub unsafe fn run(
        &self,
        launch: &Launch,
        scratch: &Scratch,
        sharing: Sharing,
        mut next: impl FnMut() -> Option<(u64, u64)> + Send,
    ) -> Result<()> {
        let (code, counts) = (&self.code, launch.groups);
        let (step, height) = (u64::from(code.group_step), u64::from(counts[1]));
        let width = u64::from(counts[0]).div_ceil(step);
        // SAFETY: `Code` says where the scratch memory holds each thing, and what the text is.
        let mut run = || unsafe {
            let start = scratch.0.as_ref().map_or(std::ptr::null_mut(), |memory| memory.host);
            let call: Entry = std::mem::transmute(self.text.as_ptr());
            let values = launch.values;
            start.add(code.values_offset).copy_from_nonoverlapping(values.as_ptr(), values.len());
            for (slot, span) in launch.buffers.iter().enumerate() {
                let buffer = [span.host() as u64, span.bytes as u64];
                start.add(Code::BUFFERS).cast::<[u64; 2]>().add(slot).write(buffer);
            }
            while let Some((mut at, stop)) = next() {
                let caller = float_mode::set(float_mode::EXACT);
                while at < stop {
                    let (line, x) = (at / width, at % width);
                    let row = line / u64::from(code.lines);
                    let count = (stop - at).min(width - x);
                    start.cast::<Range>().write(Range {
                        first: (x * step) as u32,
                        end: ((x + count) * step).min(counts[0].into()) as u32,
                        row: [(row % height) as u32, (row / height) as u32],
                        counts,
                        line: (line % u64::from(code.lines)) as u32,
                        sharing,
                        tables: code.tables.as_ptr() as u64,
                    });
                    call(start);
                    at += count;
                }
                float_mode::set(caller);
            }
            Ok(())
        };
        Ok(if code.stack_bytes > MOST_STACK_BYTES { with_large_stack(run) } else { run() }?)
    }
}

fn address_of(import: &Import) -> *const () {
    macro_rules! of {
        ($name:ident $(, $more:ident)*) => {{
            extern "C" fn single(x: f32 $(, $more: f32)*) -> f32 { x.$name($($more),*) }
            extern "C" fn double(x: f64 $(, $more: f64)*) -> f64 { x.$name($($more),*) }
            if import.double { double as *const () } else { single as *const () }
        }};
    }
    match import.helper {
        Helper::Fma => of!(mul_add, y, z),
        Helper::Floor => of!(floor),
        Helper::Ceil => of!(ceil),
        Helper::Trunc => of!(trunc),
        Helper::RoundEven => of!(round_ties_even),
    }
}

/// A thread's scratch memory, which it keeps for the next launch.
pub(super) struct Scratch(Option<Memory>);

thread_local! {
    static KEPT: Cell<Option<Memory>> = const { Cell::new(None) };
}

impl Scratch {
    pub fn take(bytes: usize) -> Result<Self> {
        let kept = KEPT.try_with(Cell::take).ok().flatten().filter(|memory| memory.bytes >= bytes);
        Ok(Self(Some(kept.map_or_else(|| host::allocate(bytes.next_multiple_of(16 << 10)), Ok)?)))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let memory = self.0.take().filter(|memory| memory.bytes <= MOST_KEPT_BYTES);
        KEPT.try_with(|kept| kept.set(memory)).ok();
    }
}

/// The register that sets rounding, the treatment of subnormals, and traps.
pub(super) mod float_mode {
    /// Round to nearest, keep subnormals, and never trap.
    pub const EXACT: u64 = if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 };

    /// Sets the mode, and returns the one before. Writing is slow, so it is done only if needed.
    ///
    /// # Safety
    /// The mode is [`EXACT`], or one that the thread had.
    pub unsafe fn set(mode: u64) -> u64 {
        let mut old = 0;
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the caller's promise; each address is that of at least four bytes.
        unsafe {
            const STATUS_BITS: u64 = 0x3f;
            std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut old, options(nostack));
            if (old ^ mode) & !STATUS_BITS != 0 {
                std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack));
            }
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: the caller's promise.
        unsafe {
            std::arch::asm!("mrs {}, fpcr", inout(reg) old, options(nostack));
            if old != mode {
                std::arch::asm!("msr fpcr, {}", in(reg) mode, options(nostack));
            }
        }
        old
    }
}
