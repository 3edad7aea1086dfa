//! Device memory, pinned host memory, and transfers between a plain slice and the device.
//!
//! The GPU reaches only pinned host memory at full speed, and one thread cannot fill that as fast
//! as the bus empties it. So several threads each pass pieces through two pinned slots of their
//! own, copying one while the other travels. Each has its own stream too, since one stream leaves
//! the bus idle between two copies.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use cudarc::driver::sys;

use super::driver::{Context, Event, Stream};
use crate::backend::{Mark, Memory, Span};
use crate::{Error, Result, host_threads, lock};

const SLOT_BYTES: usize = 2 << 20;
const SMALLEST_PIECE: usize = 256 << 10;
const MOST_THREADS: usize = 12;

/// A thread repays its waking with this much to move.
const BYTES_PER_THREAD: usize = 1 << 20;

enum Kind {
    Device(u64),
    Pinned(usize),
    Borrowed(Option<Box<dyn Any + Send + Sync>>),
}

struct Allocation(Kind, Arc<Context>);

impl Drop for Allocation {
    fn drop(&mut self) {
        let Self(kind, context) = self;
        // SAFETY: each is freed once, as it was allocated, and after the work that uses it.
        unsafe {
            match kind {
                Kind::Device(address) => context.free(|| sys::cuMemFree_v2(*address)),
                Kind::Pinned(start) => context.free(|| sys::cuMemFreeHost(*start as *mut _)),
                Kind::Borrowed(owner) => {
                    owner.take().into_iter().for_each(|o| context.release_later(o))
                }
            }
        }
    }
}

fn with_size(bytes: usize) -> impl FnOnce(Error) -> Error {
    move |error| match error {
        Error::OutOfMemory { reason, .. } => Error::out_of_memory(bytes, reason),
        other => other,
    }
}

pub(super) fn allocate(context: &Arc<Context>, bytes: usize) -> Result<Memory> {
    // SAFETY: it writes the address.
    let address = unsafe { context.make("the GPU", |out| sys::cuMemAlloc_v2(out, bytes)) };
    let address = address.map_err(with_size(bytes))?;
    Ok(Memory::at(address, bytes, Allocation(Kind::Device(address), context.clone())))
}

/// With unified addressing, which every supported GPU has, both sides use one address.
pub(super) fn allocate_pinned(context: &Arc<Context>, bytes: usize) -> Result<Memory> {
    let flags = sys::CU_MEMHOSTALLOC_DEVICEMAP;
    // SAFETY: it writes the address.
    let host = unsafe { context.make("pinning", |out| sys::cuMemHostAlloc(out, bytes, flags)) };
    let host = host.map_err(with_size(bytes))?.cast::<u8>();
    let allocation = Allocation(Kind::Pinned(host as usize), context.clone());
    Ok(Memory { host, ..Memory::at(host as u64, bytes, allocation) })
}

pub(super) fn borrow(
    context: &Arc<Context>,
    address: u64,
    bytes: usize,
    owner: Box<dyn Any + Send + Sync>,
) -> Memory {
    // Keeping an owner until its time takes an event, which costs as much as a launch.
    let owner = (!owner.is::<()>()).then_some(owner);
    Memory::at(address, bytes, Allocation(Kind::Borrowed(owner), context.clone()))
}

/// One thread's two slots.
struct Lane {
    stream: Stream,
    pinned: Memory,
    /// The last transfer through each slot, with the piece of a download that it brings.
    busy: [Option<(Event, Range<usize>)>; 2],
    next: usize,
}

#[derive(Default)]
pub(super) struct Staging {
    lanes: [Mutex<Option<Lane>>; MOST_THREADS],
    helpers: OnceLock<Option<rayon::ThreadPool>>,
}

/// The host's side of a transfer, by its address.
#[derive(Clone, Copy)]
pub(super) enum Host {
    Source(usize),
    Destination(usize),
}

impl Lane {
    fn new(context: &Arc<Context>) -> Result<Self> {
        let pinned = allocate_pinned(context, 2 * SLOT_BYTES)?;
        Ok(Self { stream: Stream::new(context)?, pinned, busy: [None, None], next: 0 })
    }

    /// Waits until the next slot is free, delivers what came through it, and returns it.
    unsafe fn turn(&mut self, host: Host) -> Result<(usize, *mut u8)> {
        let slot = self.next;
        self.next ^= 1;
        let pinned = self.pinned.host.wrapping_add(slot * SLOT_BYTES);
        if let Some((event, piece)) = self.busy[slot].take() {
            event.wait()?;
            if let Host::Destination(start) = host {
                // SAFETY: a piece that is not empty belongs to this download.
                unsafe { pinned.copy_to_nonoverlapping((start + piece.start) as _, piece.len()) };
            }
        }
        Ok((slot, pinned))
    }

    /// With a `start`, the pieces travel on the lane's stream from then on; otherwise on the queue.
    unsafe fn run(
        &mut self,
        context: &Arc<Context>,
        (host, device): (Host, u64),
        start: Option<&Event>,
        pieces: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let stream = start.map_or(context.stream(), |_| self.stream.raw());
        // SAFETY: pieces lie within both sides and fit a slot, which is used only once it is free.
        unsafe {
            start.map_or(Ok(()), |start| start.hold_back(stream))?;
            for piece in pieces {
                let (slot, pinned) = self.turn(host)?;
                let (device, bytes) = (device + piece.start as u64, piece.len());
                let arriving = if let Host::Source(start) = host {
                    pinned.copy_from_nonoverlapping((start + piece.start) as _, bytes);
                    let send = || sys::cuMemcpyHtoDAsync_v2(device, pinned.cast(), bytes, stream);
                    context.call("uploading", send).map(|()| 0..0)?
                } else {
                    let fetch = || sys::cuMemcpyDtoHAsync_v2(pinned.cast(), device, bytes, stream);
                    context.call("downloading", fetch).map(|()| piece)?
                };
                self.busy[slot] = Some((Event::on(context, stream, false)?, arriving));
            }
            if let Host::Destination(_) = host {
                self.turn(host)?;
                self.turn(host)?;
            } else if let (Some(_), Some((last, _))) = (start, &self.busy[self.next ^ 1]) {
                last.hold_back(context.stream())?;
            }
        }
        Ok(())
    }
}

impl Staging {
    fn lane(&self, preferred: usize) -> MutexGuard<'_, Option<Lane>> {
        let free = self.lanes.iter().find_map(|lane| lane.try_lock().ok());
        free.unwrap_or_else(|| lock(&self.lanes[preferred]))
    }

    /// An upload is queued on return, and a download has arrived.
    ///
    /// # Safety
    /// The host's side is valid for the length of `device`.
    pub unsafe fn transfer(&self, context: &Arc<Context>, host: Host, device: Span) -> Result<()> {
        let (sides, bytes) = ((host, device.address()), device.bytes);
        let most = host_threads().min(MOST_THREADS);
        let threads = (bytes / BYTES_PER_THREAD).clamp(1, most);
        let piece = (bytes / threads / 4).next_power_of_two().clamp(SMALLEST_PIECE, SLOT_BYTES);
        let start = (threads > 1).then(|| Event::now(context, false)).transpose()?;
        let (claimed, failure) = (AtomicUsize::new(0), OnceLock::new());
        let work = |thread: usize| {
            let starts = std::iter::repeat_with(|| claimed.fetch_add(piece, Relaxed));
            let pieces = starts.take_while(|&at| at < bytes).map(|at| at..bytes.min(at + piece));
            let mut place = self.lane(thread);
            // A lane that fails is dropped, with any piece that it did not deliver.
            let mut lane = place.take().map_or_else(|| Lane::new(context), Ok)?;
            // SAFETY: the caller's promise; each piece goes to one thread.
            unsafe { lane.run(context, sides, start.as_ref(), pieces)? };
            *place = Some(lane);
            Ok(())
        };
        let work = &|thread| drop(work(thread).map_err(|error: Error| failure.set(error)));
        // Rayon's shared pool may be busy for long, and these threads wait on the GPU.
        let pool = || {
            let name = |_| "isokern-transfer".into();
            rayon::ThreadPoolBuilder::new().num_threads(most - 1).thread_name(name).build().ok()
        };
        match start.as_ref().and_then(|_| self.helpers.get_or_init(pool).as_ref()) {
            Some(helpers) => helpers.in_place_scope(|scope| {
                (1..threads).for_each(|thread| scope.spawn(move |_| work(thread)));
                work(0);
            }),
            None => work(0),
        }
        failure.into_inner().map_or(Ok(()), Err)
    }
}
