//! Host memory, for the devices that run on the CPU.

use std::alloc::{Layout, alloc_zeroed, dealloc};

use super::Memory;
use crate::{Capabilities, Error, Result, Target, host_threads};

/// From this size memory is mapped, so that it costs nothing until it is touched.
const MAPPED_BYTES: usize = 256 << 10;

/// A thread repays its start with this much to move.
const BYTES_PER_THREAD: usize = 4 << 20;

/// What a device with host memory can do, given what its kernels can.
pub(crate) fn capabilities(target: Target) -> Capabilities {
    Capabilities {
        target,
        exact: true,
        compute_units: host_threads() as u32,
        memory_bytes: memory_bytes(),
        max_buffer_bytes: isize::MAX as u64,
        max_groups: [u32::MAX; 3],
        binding_alignment: 1,
        host_memory: true,
    }
}

/// The memory that this process can use without being killed.
fn memory_bytes() -> Option<u64> {
    #[cfg(unix)]
    // SAFETY: `sysconf` has no preconditions.
    let installed = unsafe { [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|n| libc::sysconf(n)) }
        .into_iter()
        .map(|factor| u64::try_from(factor).ok())
        .product::<Option<u64>>();
    #[cfg(not(unix))]
    let installed = None;
    let container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
    container.and_then(|text| text.trim().parse().ok()).into_iter().chain(installed).min()
}

struct Heap(usize, Layout);

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: `allocate` made this with this layout, and nothing else frees it.
        unsafe { dealloc(self.0 as *mut u8, self.1) }
    }
}

/// Zeroed memory aligned to 64 bytes. `bytes` is positive.
pub(crate) fn allocate(bytes: usize) -> Result<Memory> {
    let memory = if bytes < MAPPED_BYTES {
        let layout = Layout::from_size_align(bytes.max(1), 64).expect("the size is small");
        // SAFETY: the size is not zero.
        let start = unsafe { alloc_zeroed(layout) } as usize;
        if start == 0 {
            return Err(Error::out_of_memory(bytes, "the host has too little"));
        }
        borrow(start as u64, bytes, Heap(start, layout))
    } else {
        let mut map = memmap2::MmapMut::map_anon(bytes)
            .map_err(|error| Error::out_of_memory(bytes, error))?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        borrow(map.as_mut_ptr() as u64, bytes, map)
    };
    Ok(Memory { zeroed: true, ..memory })
}

/// Host memory that lives as long as `owner`.
pub(crate) fn borrow(address: u64, bytes: usize, owner: impl Send + Sync + 'static) -> Memory {
    Memory { host: address as *mut u8, ..Memory::at(address, bytes, owner) }
}

/// Calls `work(start, length)` for pieces of `0..bytes` that are multiples of `unit`.
///
/// These are plain threads: waiting on rayon could start a job that needs a lock held here.
fn in_parallel(bytes: usize, unit: usize, work: impl Fn(usize, usize) + Sync) {
    if bytes < 2 * BYTES_PER_THREAD {
        return work(0, bytes);
    }
    let threads = host_threads().min(bytes / BYTES_PER_THREAD);
    let piece = bytes.div_ceil(threads).next_multiple_of(unit);
    let work = &|start: usize| work(start, piece.min(bytes - start));
    std::thread::scope(|scope| {
        for start in (piece..bytes).step_by(piece) {
            if std::thread::Builder::new().spawn_scoped(scope, move || work(start)).is_err() {
                work(start);
            }
        }
        work(0);
    });
}

/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
pub(crate) unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    let (to, from) = (to as usize, from as usize);
    // SAFETY: the caller's promise; the pieces are disjoint.
    in_parallel(bytes, 64, |at, length| unsafe {
        std::ptr::copy_nonoverlapping((from + at) as *const u8, (to + at) as *mut u8, length);
    });
}

/// # Safety
/// `to` is valid for writes of `bytes`, a positive multiple of the pattern's length.
pub(crate) unsafe fn fill(to: *mut u8, bytes: usize, pattern: &[u8]) {
    let to = to as usize;
    let tile = (16usize << 10).next_multiple_of(pattern.len());
    // SAFETY: the caller's promise; each copy is from the finished start of a piece to its rest.
    in_parallel(bytes, pattern.len(), |at, length| unsafe {
        let piece = (to + at) as *mut u8;
        if let [byte] = pattern {
            return piece.write_bytes(*byte, length);
        }
        piece.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len());
        let mut done = pattern.len();
        while done < length {
            let step = done.min(tile).min(length - done);
            piece.add(done).copy_from_nonoverlapping(piece, step);
            done += step;
        }
    });
}
