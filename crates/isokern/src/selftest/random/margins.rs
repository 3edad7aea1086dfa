//! Buffers whose surroundings show an access outside them.

use crate::{Device, DynBuffer, Error, Layout, Result, Scalar};

/// The bytes on each side of a buffer, and what they hold: a stray read does not give zero.
const MARGIN: usize = 256;
const CANARY: u8 = 0x5c;

pub struct Margined {
    whole: DynBuffer,
    start: usize,
    pub inner: DynBuffer,
}

impl Margined {
    /// Host memory also gets an inaccessible page, right after the buffer for an even seed and
    /// right before it for an odd one.
    pub fn new(device: &Device, layout: &Layout, contents: &[u8], seed: u64) -> Result<Self> {
        let guarded = cfg!(unix) && device.capabilities().host_memory;
        let tail = contents.len().next_multiple_of(layout.align() as usize) - contents.len();
        let (start, end) = match (guarded, seed.is_multiple_of(2)) {
            (true, true) => (MARGIN, tail),
            (true, false) => (0, MARGIN),
            (false, _) => (MARGIN, MARGIN),
        };
        let bytes = [&[CANARY; MARGIN][..start], contents, &[CANARY; MARGIN][..end]].concat();
        let whole = match guarded {
            #[cfg(unix)]
            true => beside_a_guard_page(device, &bytes, start == 0)?,
            _ => device.upload_dyn(Scalar::U8, &bytes)?,
        };
        let inner = whole.view(start..start + contents.len())?;
        Ok(Self { inner: inner.cast_to(layout.scalar().unwrap_or(Scalar::U8))?, whole, start })
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = self.whole.to_bytes()?;
        let contents = bytes.drain(self.start..self.start + self.inner.size_bytes()).collect();
        if bytes.iter().any(|&byte| byte != CANARY) {
            return Err(Error::Internal("the kernel wrote outside a buffer".into()));
        }
        Ok(contents)
    }
}

#[cfg(unix)]
fn beside_a_guard_page(device: &Device, bytes: &[u8], guard_first: bool) -> Result<DynBuffer> {
    /// A multiple of every page size.
    const PAGE: usize = 64 << 10;
    let room = bytes.len().next_multiple_of(PAGE);
    let failed = |error| Error::out_of_memory(room + PAGE, error);
    let mut map = memmap2::MmapMut::map_anon(room + PAGE).map_err(failed)?;
    let (guard, start) = if guard_first { (0, PAGE) } else { (room, room - bytes.len()) };
    map[start..][..bytes.len()].copy_from_slice(bytes);
    let base = map.as_mut_ptr();
    // SAFETY: the guard is whole pages of this mapping, which is not read again as a slice. The
    // buffer's bytes lie outside it, are initialised, and live as long as the mapping.
    unsafe {
        if libc::mprotect(base.add(guard).cast(), PAGE, libc::PROT_NONE) != 0 {
            return Err(failed(std::io::Error::last_os_error()));
        }
        device.borrow_raw(Scalar::U8, base.add(start) as u64, bytes.len(), map)
    }
}
