//! The device, which is like an M1, and what it makes: buffers, libraries, pipelines and archives.

use std::sync::{Arc, Mutex};

use crate::commands::{Event, Queue, Size};
use crate::compile::{self, Kernel, Library};
use crate::foundation::{self, Array, Url, made, string, text};
use crate::runtime::{Id, Object, Owned};
use crate::{fault, macos, methods, rule};

pub const THREADGROUP_BYTES: usize = 32 << 10;
const LONGEST_BUFFER: usize = 8 << 30;
const PAGE: usize = 4096;
const APPLE7: isize = 1007;
const FAIL_ON_ARCHIVE_MISS: usize = 1 << 2;

struct Device;

/// Memory that ends at an unmapped page.
pub struct Buffer {
    pub start: usize,
    pub bytes: usize,
    options: usize,
    mapping: (usize, usize),
}

impl Buffer {
    fn new(bytes: usize, options: usize) -> Option<Self> {
        let (mapped, flags) =
            (bytes.next_multiple_of(PAGE), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a fresh mapping, and then all but its last page.
        let base = unsafe {
            let base =
                libc::mmap(std::ptr::null_mut(), mapped + PAGE, libc::PROT_NONE, flags, -1, 0);
            let usable = libc::PROT_READ | libc::PROT_WRITE;
            (base != libc::MAP_FAILED && libc::mprotect(base, mapped, usable) == 0)
                .then_some(base as usize)?
        };
        let start = base + mapped - bytes.next_multiple_of(256);
        Some(Self { start, bytes, options, mapping: (base, mapped + PAGE) })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: command buffers retain the buffers that they use.
        unsafe { libc::munmap(self.mapping.0 as *mut _, self.mapping.1) };
    }
}

/// Metal's defaults are the fast ones.
#[derive(Default)]
struct Options {
    safe_maths: bool,
    precise_functions: bool,
    language: usize,
}

#[derive(Default)]
struct PipelineDescriptor {
    kernel: Option<Arc<Kernel>>,
    archives: Vec<Owned>,
}

pub struct Pipeline(pub Arc<Kernel>);
struct ArchiveDescriptor(Mutex<Option<String>>);
/// The identities of the kernels in it, a line each.
struct Archive(Mutex<String>);

pub fn descriptor(class: &str) -> Owned {
    match class {
        "MTLCompileOptions" => Owned::new(Mutex::<Options>::default()),
        "MTLComputePipelineDescriptor" => Owned::new(Mutex::<PipelineDescriptor>::default()),
        "MTLBinaryArchiveDescriptor" => Owned::new(ArchiveDescriptor(Mutex::default())),
        _ => fault(&format!("there is no class {class} here")),
    }
}

fn locked<T: Send + 'static>(object: &Object) -> std::sync::MutexGuard<'_, T> {
    object.get::<Mutex<T>>().lock().unwrap()
}

fn kernel_of(descriptor: &Object) -> Arc<Kernel> {
    let kernel = locked::<PipelineDescriptor>(descriptor).kernel.clone();
    kernel.unwrap_or_else(|| fault("a pipeline descriptor has no function"))
}

#[unsafe(no_mangle)]
extern "C" fn MTLCreateSystemDefaultDevice() -> Id {
    Owned::new(Device).give()
}

methods! {
    "name" => |_| -> Id { string("Metal stand-in").autorelease() }
    "registryID" => |_| -> u64 { 1 }
    "isLowPower" => |_| -> bool { false }
    "supportsFamily:" => |_, family: isize| -> bool { !(APPLE7 + 1..2000).contains(&family) }
    "maxBufferLength" => |_| -> usize { LONGEST_BUFFER }
    // That of a Mac with 8 GiB, so that tests over 2^32 elements skip themselves.
    "recommendedMaxWorkingSetSize" => |_| -> u64 { 5461 << 20 }
    "maxThreadgroupMemoryLength" => |_| -> usize { THREADGROUP_BYTES }
    "maxThreadsPerThreadgroup" => |_| -> Size { Size([1024; 3]) }
    "newCommandQueue" => |_| -> Id { Owned::new(Queue::default()).give() }
    "newEvent" => |_| -> Id { Owned::new(Event::default()).give() }

    "newBufferWithLength:options:" => |_, bytes: usize, options: usize| -> Id {
        rule!((1..=LONGEST_BUFFER).contains(&bytes), "a buffer of {bytes} bytes is asked for");
        Buffer::new(bytes, options).map_or(std::ptr::null(), |buffer| Owned::new(buffer).give())
    }
    "length" => |this| -> usize { this.get::<Buffer>().bytes }
    "device" => |_| -> Id { Owned::new(Device).autorelease() }
    "storageMode" => |this| -> usize { this.get::<Buffer>().options >> 4 & 15 }
    "hazardTrackingMode" => |this| -> usize { if this.get::<Buffer>().options >> 8 == 1 { 1 } else { 2 } }
    "contents" => |this| -> usize {
        let buffer = this.get::<Buffer>();
        rule!(buffer.options >> 4 & 15 == 0, "the contents of a buffer that is not shared are asked for");
        buffer.start
    }

    "setLanguageVersion:" => |this, version: usize| { locked::<Options>(this).language = version; }
    "setFastMathEnabled:" => |this, fast: bool| {
        let mut options = locked::<Options>(this);
        (options.safe_maths, options.precise_functions) = (!fast, !fast);
    }
    "setMathMode:" => |this, mode: isize| {
        rule!(macos() >= [15, 0], "setMathMode: is sent before macOS 15");
        locked::<Options>(this).safe_maths = mode == 0;
    }
    "setMathFloatingPointFunctions:" => |this, functions: isize| {
        rule!(macos() >= [15, 0], "setMathFloatingPointFunctions: is sent before macOS 15");
        locked::<Options>(this).precise_functions = functions == 1;
    }
    "newLibraryWithSource:options:error:" => |_, source: &Object, options: &Object, failure: &mut Id| -> Id {
        let options = locked::<Options>(options);
        rule!(options.language <= 3 << 16 || macos() >= [14, 0], "macOS 13 has only MSL 3.0");
        let exact = options.safe_maths && options.precise_functions;
        made(compile::library(text(source), exact).map(Owned::new), failure)
    }
    // A metallib here is its magic number, then MSL.
    "newLibraryWithURL:error:" => |_, url: &Object, failure: &mut Id| -> Id {
        let contents = std::fs::read_to_string(&url.get::<Url>().0).unwrap_or_default();
        let source = contents.strip_prefix("MTLB").ok_or("Invalid library file".into());
        let library = source.and_then(|source| compile::library(source, true));
        made(library.map(Owned::new), failure)
    }
    "newFunctionWithName:" => |this, name: &Object| -> Id {
        let kernel = this.get::<Library>().get(text(name));
        kernel.map_or(std::ptr::null(), |kernel| Owned::new(kernel.clone()).give())
    }
    "functionType" => |_| -> usize { 3 }

    "setComputeFunction:" => |this, function: &Object| {
        locked::<PipelineDescriptor>(this).kernel = Some(function.get::<Arc<Kernel>>().clone());
    }
    "setBinaryArchives:" => |this, archives: Option<&Object>| {
        let archives = archives.map(|archives| archives.get::<Array>().0.clone());
        locked::<PipelineDescriptor>(this).archives = archives.unwrap_or_default();
    }
    "newComputePipelineStateWithDescriptor:options:reflection:error:" =>
    |_, descriptor: &Object, options: usize, _: usize, failure: &mut Id| -> Id {
        let kernel = kernel_of(descriptor);
        let holds = |archive: &Owned| archive.get::<Archive>().0.lock().unwrap().contains(&kernel.identity);
        let found = locked::<PipelineDescriptor>(descriptor).archives.iter().any(holds);
        let missed = options & FAIL_ON_ARCHIVE_MISS != 0 && !found;
        made(if missed { Err("not in the archive".into()) } else { Ok(Owned::new(Pipeline(kernel))) }, failure)
    }
    "maxTotalThreadsPerThreadgroup" => |this| -> usize { this.get::<Pipeline>().0.most_threads }
    "threadExecutionWidth" => |_| -> usize { 32 }
    "staticThreadgroupMemoryLength" => |_| -> usize { 0 }

    "setUrl:" => |this, url: Option<&Object>| {
        *this.get::<ArchiveDescriptor>().0.lock().unwrap() = url.map(|url| url.get::<Url>().0.clone());
    }
    "newBinaryArchiveWithDescriptor:error:" => |_, descriptor: &Object, failure: &mut Id| -> Id {
        rule!(macos() >= [15, 4], "binary archives are unreliable before macOS 15.4");
        let path = descriptor.get::<ArchiveDescriptor>().0.lock().unwrap();
        let contents = path.as_ref().map_or(Ok(String::new()), std::fs::read_to_string);
        made(contents.map(|text| Owned::new(Archive(text.into()))).map_err(|e| e.to_string()), failure)
    }
    "addComputePipelineFunctionsWithDescriptor:error:" => |this, descriptor: &Object, _: usize| -> bool {
        *this.get::<Archive>().0.lock().unwrap() += &format!("{}\n", kernel_of(descriptor).identity);
        true
    }
    "serializeToURL:error:" => |this, url: &Object, failure: &mut Id| -> bool {
        let written = std::fs::write(&url.get::<Url>().0, &*this.get::<Archive>().0.lock().unwrap());
        written.map_err(|error| *failure = foundation::error(&error.to_string())).is_ok()
    }
}
