//! NVIDIA GPUs, through the driver alone: PTX goes in, and everything runs on one stream.

mod driver;
mod function;
mod graph;
mod memory;

use std::any::Any;
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute, CUstream};
use driver::{Context, Event, output, starting};
use function::{Function, Shape, assemble};
use graph::CudaGraph;
use isokern_compiler::{ErrorKind, ir};
use memory::{Host, Staging};

use super::{Backend, Code, Command, Compiled, Graph, Interop, Launch, Mark, Memory, Span};
use crate::{Capabilities, Error, Interface, Native, NativeCode, Place, Result, Target};
use isokern_compiler::ptx;

const OLDEST_ARCH: u32 = 75;

/// From this architecture a kernel can start while the one before it ends.
const EARLY_START_ARCH: u32 = 90;

/// Up to this size our own kernel copies and fills: it follows a kernel, and is followed by one,
/// several microseconds sooner than the driver's copies are.
const QUICK_BYTES: usize = 64 << 10;

struct Cuda {
    capabilities: Capabilities,
    /// The compute capability: 90 for `sm_90`.
    arch: u32,
    fingerprint: String,
    staging: Staging,
    words: OnceLock<Option<Function>>,
    context: Arc<Context>,
}

pub(crate) fn count() -> Result<usize> {
    driver::load()?;
    // SAFETY: the driver is loaded, and writes the count.
    unsafe { output(|count| sys::cuDeviceGetCount(count), starting).map(|count| count as usize) }
}

pub(crate) fn open(index: usize) -> Result<Box<dyn Backend>> {
    use CUdevice_attribute::*;
    let version = driver::load()?;
    let mut name = [0u8; 256];
    // SAFETY: the driver is loaded; each call writes its value, and the name within its length.
    let (device, memory_bytes) = unsafe {
        let device = output(|device| sys::cuDeviceGet(device, index as i32), starting)?;
        starting(sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
        (device, output(|bytes| sys::cuDeviceTotalMem_v2(bytes, device), starting)? as u64)
    };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    let attribute = |which| {
        // SAFETY: as above.
        unsafe {
            output(|n| sys::cuDeviceGetAttribute(n, which, device), starting).map(|n| n as u32)
        }
    };
    let arch = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
        + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    if arch < OLDEST_ARCH {
        let reason = format!("{name} is sm_{arch}, and sm_{OLDEST_ARCH} or later is needed");
        return Err(Error::Unsupported(reason));
    }
    let max_workgroup_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let capabilities = Capabilities {
        target: Target { name, max_workgroup_bytes, ..ptx::target(arch) },
        exact: true,
        compute_units: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        memory_bytes: Some(memory_bytes),
        max_buffer_bytes: memory_bytes,
        max_groups: [
            attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ],
        binding_alignment: 1,
        host_memory: false,
    };
    // Releases of the driver that support one version of CUDA differ in their assemblers.
    let release = std::fs::read_to_string("/sys/module/nvidia/version").unwrap_or_default();
    Ok(Box::new(Cuda {
        capabilities,
        arch,
        fingerprint: format!("sm_{arch} CUDA {version} {release}"),
        staging: Staging::default(),
        words: OnceLock::new(),
        context: Context::new(device)?,
    }))
}

impl Cuda {
    /// The kernel of `words.ptx`, if it suits these spans.
    fn words(&self, spans: &[Span]) -> Option<&Function> {
        let suits = |span: &Span| span.bytes <= QUICK_BYTES && span.is_words();
        let load = || {
            let (waits, text) = (self.arch >= EARLY_START_ARCH, include_str!("words.ptx"));
            let lines = text.lines().filter(|line| waits || !line.ends_with("sm_90"));
            let text = lines.collect::<Vec<_>>().join("\n");
            let text = if waits { text.replace("sm_75", "sm_90") } else { text };
            let shape = Shape {
                block: [256, 1, 1],
                shared_bytes: 0,
                groups_per_block: 1,
                parameters: vec![0, 4, 8, 16],
                waits,
            };
            // SAFETY: the driver takes PTX as an image, and these are its parameters.
            unsafe { Function::load(&self.context, text.as_bytes(), "words", shape).ok() }
        };
        spans.iter().all(suits).then(|| self.words.get_or_init(load).as_ref())?
    }

    /// # Safety
    /// The command is valid, as [`Backend`] requires, and the stream is alive.
    #[inline]
    unsafe fn queue(&self, stream: CUstream, command: &Command) -> Result<()> {
        // SAFETY: the caller's promise.
        let quickly = |words: &Function, to: Span, from: u64, pattern: u32| unsafe {
            let values = [to.bytes as u32 / 4, pattern];
            let (groups, addresses) = ([values[0].div_ceil(256), 1, 1], [to.address(), from]);
            words.launch(stream, groups, bytemuck::bytes_of(&values), addresses.into_iter())
        };
        // SAFETY: as above. A pattern of four bytes is a whole number of those that it repeats.
        unsafe {
            match *command {
                Command::Launch(ref launch) => {
                    let addresses = launch.buffers.iter().map(Span::address);
                    Function::of(launch).launch(stream, launch.groups, launch.values, addresses)
                }
                Command::Copy { to, from } => match self.words(&[to, from]) {
                    Some(words) => quickly(words, to, from.address(), 0),
                    None => self.context.call("copying", || {
                        sys::cuMemcpyAsync(to.address(), from.address(), to.bytes, stream)
                    }),
                },
                Command::Fill { to, pattern } if is_native_fill(to, pattern) => {
                    let word =
                        u32::from_le_bytes(std::array::from_fn(|n| pattern[n % pattern.len()]));
                    if let Some(words) = self.words(&[to]) {
                        return quickly(words, to, 0, word);
                    }
                    let (start, count) = (to.address(), to.bytes / pattern.len());
                    self.context.call("filling", || match pattern.len() {
                        1 => sys::cuMemsetD8Async(start, word as u8, count, stream),
                        2 => sys::cuMemsetD16Async(start, word as u16, count, stream),
                        _ => sys::cuMemsetD32Async(start, word, count, stream),
                    })
                }
                Command::Fill { .. } => {
                    Err(Error::Unsupported("the driver has no such fill".into()))
                }
            }
        }
    }
}

fn is_native_fill(to: Span, pattern: &[u8]) -> bool {
    matches!(pattern.len(), 1 | 2 | 4) && to.address().is_multiple_of(pattern.len() as u64)
}

impl Backend for Cuda {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn fingerprint(&self) -> Option<String> {
        Some(self.fingerprint.clone())
    }

    fn alive(&self) -> Result<()> {
        self.context.alive()
    }

    fn allocate(&self, bytes: usize) -> Result<Memory> {
        memory::allocate(&self.context, bytes)
    }

    fn allocate_mapped(&self, bytes: usize) -> Result<Option<Memory>> {
        memory::allocate_pinned(&self.context, bytes).map(Some)
    }

    fn copies_quickly(&self, span: Span) -> bool {
        self.words(&[span]).is_some()
    }

    unsafe fn write(&self, to: Span, bytes: &[u8]) -> Result<()> {
        // SAFETY: the lengths are equal.
        unsafe { self.staging.transfer(&self.context, Host::Source(bytes.as_ptr() as usize), to) }
    }

    unsafe fn read(&self, from: Span, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let host = Host::Destination(bytes.as_mut_ptr() as usize);
        // SAFETY: the lengths are equal.
        unsafe { self.staging.transfer(&self.context, host, from)? };
        self.context.release_lenders();
        Ok(())
    }

    unsafe fn copy(&self, to: Span, from: Span) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.queue(self.context.stream(), &Command::Copy { to, from }) }
    }

    unsafe fn fill(&self, to: Span, pattern: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if is_native_fill(to, pattern) {
                self.queue(self.context.stream(), &Command::Fill { to, pattern })
            } else {
                super::fill_by_doubling(self, to, pattern)
            }
        }
    }

    fn compile(&self, module: ir::Module) -> Result<Compiled> {
        let ptx::Ptx { text, entry, dynamic_shared_bytes, groups_per_block } =
            ptx::emit(module, self.arch)?;
        let cubin = assemble(&self.context, &text, ErrorKind::Internal)?;
        let header =
            postcard::to_extend(&(entry, dynamic_shared_bytes, groups_per_block), Vec::new());
        Ok(Compiled::Bytes([header.expect("these types always serialise"), cubin].concat()))
    }

    fn load(&self, bytes: &[u8], interface: &Interface) -> Result<Code> {
        let ((entry, shared_bytes, groups_per_block), cubin) =
            postcard::take_from_bytes::<(&str, u32, u32)>(bytes)
                .map_err(|error| Error::Internal(format!("a damaged kernel: {error}")))?;
        let block = [interface.workgroup_size.iter().product(), 1, 1];
        let waits = self.arch >= EARLY_START_ARCH;
        let shape = Shape { block, shared_bytes, groups_per_block, parameters: vec![0], waits };
        // SAFETY: `compile` made these bytes for this interface.
        Ok(Box::new(unsafe { Function::load(&self.context, cubin, entry, shape)? }))
    }

    fn load_native(&self, native: &Native, interface: &Interface) -> Result<Code> {
        let from_ptx = |text: &str| assemble(&self.context, text, ErrorKind::Source);
        let cubin = match native.code {
            NativeCode::Cubin(cubin) => cubin.to_vec(),
            NativeCode::Ptx(text) => from_ptx(text)?,
            NativeCode::Cuda(source) => {
                from_ptx(&function::compile_cuda(source, self.arch.min(EARLY_START_ARCH))?)?
            }
            _ => return Err(Error::Unsupported("CUDA takes PTX, a cubin or CUDA C++".into())),
        };
        let offsets = interface.bindings.iter().filter_map(|binding| match binding.place {
            Place::Value { offset } => Some(offset as usize),
            Place::Buffer { slot, .. } => Some((interface.value_bytes + 8 * slot) as usize),
            Place::Unused => None,
        });
        let (block, shared_bytes) = (native.workgroup_size, native.shared_bytes);
        let shape = Shape {
            block,
            shared_bytes,
            groups_per_block: 1,
            parameters: offsets.collect(),
            waits: false,
        };
        // SAFETY: the caller of `Device::native_kernel` vouches for the code and its parameters.
        Ok(Box::new(unsafe { Function::load(&self.context, &cubin, native.entry, shape)? }))
    }

    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.queue(self.context.stream(), &Command::Launch(*launch)) }
    }

    fn flush(&self) -> Result<()> {
        if cfg!(windows) {
            // Its driver holds work back until it is asked about the stream.
            // SAFETY: the stream is ours.
            let _ = self.context.raw_call(|| unsafe { sys::cuStreamQuery(self.context.stream()) });
        }
        self.context.release_lenders();
        self.alive()
    }

    fn sync(&self) -> Result<()> {
        self.context.wait().map(|()| self.context.release_lenders())
    }

    fn mark(&self) -> Result<Option<Box<dyn Mark>>> {
        Ok(Some(Box::new(Event::now(&self.context, true)?)))
    }

    unsafe fn record(&self, commands: &[Command]) -> Result<Option<Box<dyn Graph>>> {
        // Loading a module may wait for the device, which a capture forbids.
        for command in commands {
            if let Command::Copy { to, .. } | Command::Fill { to, .. } = command {
                self.words(&[*to]);
            }
        }
        // SAFETY: the caller's promise.
        match unsafe { CudaGraph::capture(self, commands) } {
            Ok(graph) => Ok(Some(Box::new(graph))),
            Err(error) => {
                tracing::info!(%error, "a recording will be queued again rather than be a graph");
                self.alive().map(|()| None)
            }
        }
    }

    fn interop(&self) -> Option<&dyn Interop> {
        Some(self)
    }
}

impl Interop for Cuda {
    unsafe fn borrow(
        &self,
        raw: u64,
        bytes: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<Memory> {
        Ok(memory::borrow(&self.context, raw, bytes, owner))
    }

    fn stream(&self) -> usize {
        self.context.stream() as usize
    }

    unsafe fn order(&self, first: usize, then: usize) -> Result<()> {
        if first == then {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { Event::on(&self.context, first as CUstream, false)?.hold_back(then as CUstream) }
    }

    fn sync_all(&self) -> Result<()> {
        // SAFETY: the call makes our context current.
        self.context.call("waiting", || unsafe { sys::cuCtxSynchronize() })
    }
}
