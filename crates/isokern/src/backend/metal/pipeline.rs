//! From MSL to pipelines, and their dispatch. Callers hold a pool.

use std::ops::Range;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::{fs, io};

use isokern_compiler::ir::{self, SUBGROUP_SIZE};
use isokern_compiler::raise::{self, Msl, PRAGMAS, SIZES_INDEX};
use objc2::rc::Retained;
use objc2::runtime::ProtocolObject;
use objc2_foundation::{NSArray, NSError, NSString, NSURL};
use objc2_metal::*;

use super::memory::used_by;
use super::{Held, Metal};
use crate::backend::Launch;
use crate::error::ensure;
use crate::{CompileError, Error, Interface, Native, NativeCode, Place, Result};

/// Binary archives misbehave before this version of macOS.
const ARCHIVES_FROM: [isize; 2] = [15, 4];

/// Shorter MSL compiles quickly, and Metal has a cache of its own.
const SHORTEST_ARCHIVED: usize = 16 << 10;

type Library = Retained<ProtocolObject<dyn MTLLibrary>>;
type Archive = Retained<ProtocolObject<dyn MTLBinaryArchive>>;
type State = Retained<ProtocolObject<dyn MTLComputePipelineState>>;

pub(super) struct Pipeline {
    state: Held<dyn MTLComputePipelineState>,
    threads: [u32; 3],
    threadgroup_bytes: Vec<u32>,
    /// What each buffer index takes.
    arguments: Vec<Argument>,
}

enum Argument {
    Buffer { slot: usize },
    Values(Range<usize>),
}

fn describe(error: &NSError) -> String {
    error.localizedDescription().to_string()
}

/// A path in a private, temporary folder. Metal reads and writes archives only as files.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn holding(bytes: &[u8]) -> io::Result<Self> {
        let scratch = Self(tempfile::tempdir()?);
        fs::write(scratch.path(), bytes).map(|()| scratch)
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("kernel.metallib")
    }

    fn url(&self) -> Retained<NSURL> {
        NSURL::fileURLWithPath(&NSString::from_str(&self.path().to_string_lossy()))
    }
}

fn descriptor(library: &Library, entry: &str) -> Result<Retained<MTLComputePipelineDescriptor>> {
    let function = library.newFunctionWithName(&NSString::from_str(entry));
    let function = function.filter(|function| function.functionType() == MTLFunctionType::Kernel);
    ensure!(function.is_some(), "the Metal library has no kernel `{entry}`");
    let descriptor = MTLComputePipelineDescriptor::new();
    descriptor.setComputeFunction(function.as_deref());
    Ok(descriptor)
}

impl Metal {
    fn library(&self, text: &str, is_ours: bool) -> std::result::Result<Library, String> {
        let options = MTLCompileOptions::new();
        if is_ours {
            options.setLanguageVersion(MTLLanguageVersion::Version3_0);
        }
        if self.macos >= [15, 0] {
            options.setMathMode(MTLMathMode::Safe);
            options.setMathFloatingPointFunctions(MTLMathFloatingPointFunctions::Precise);
        } else {
            #[expect(deprecated, reason = "its replacements came with macOS 15")]
            options.setFastMathEnabled(false);
        }
        (self.device.newLibraryWithSource_options_error(&NSString::from_str(text), Some(&options)))
            .map_err(|error| describe(&error))
    }

    fn our_descriptor(&self, msl: &Msl) -> Result<Retained<MTLComputePipelineDescriptor>> {
        let refused =
            |message| Error::Internal(format!("Metal refuses `{}`: {message}", msl.entry));
        descriptor(&self.library(&msl.text, true).map_err(refused)?, &msl.entry)
    }

    /// The MSL, then a binary archive if there is one.
    pub(super) fn translate(&self, module: ir::Module) -> Result<Vec<u8>> {
        let msl = raise::msl(module, self.apple)?;
        let mut bytes = postcard::to_extend(&msl, Vec::new()).expect("MSL always serialises");
        if self.macos >= ARCHIVES_FROM && msl.text.len() >= SHORTEST_ARCHIVED {
            bytes.extend(self.archived(&*self.our_descriptor(&msl)?).unwrap_or_default());
        }
        Ok(bytes)
    }

    /// A failure costs only time.
    fn archived(&self, descriptor: &MTLComputePipelineDescriptor) -> Option<Vec<u8>> {
        let (file, archive) = (Scratch(tempfile::tempdir().ok()?), self.archive(None)?);
        archive.addComputePipelineFunctionsWithDescriptor_error(descriptor).ok()?;
        archive.serializeToURL_error(&file.url()).ok()?;
        fs::read(file.path()).ok()
    }

    fn unarchived(&self, descriptor: &MTLComputePipelineDescriptor, bytes: &[u8]) -> Option<State> {
        let file = Scratch::holding(bytes).ok()?;
        let archive = self.archive(Some(&file.url()))?;
        descriptor.setBinaryArchives(Some(&NSArray::from_slice(&[&*archive])));
        let state = self.state(descriptor, MTLPipelineOption::FailOnBinaryArchiveMiss);
        descriptor.setBinaryArchives(None);
        state.inspect_err(|error| tracing::debug!(%error, "binary archive miss")).ok()
    }

    fn archive(&self, url: Option<&NSURL>) -> Option<Archive> {
        let descriptor = MTLBinaryArchiveDescriptor::new();
        descriptor.setUrl(url);
        self.device.newBinaryArchiveWithDescriptor_error(&descriptor).ok()
    }

    fn state(
        &self,
        descriptor: &MTLComputePipelineDescriptor,
        options: MTLPipelineOption,
    ) -> Result<State> {
        (self.device.newComputePipelineStateWithDescriptor_options_reflection_error(
            descriptor, options, None,
        ))
        .map_err(|error| {
            Error::Unsupported(format!("Metal cannot build the kernel: {}", describe(&error)))
        })
    }

    pub(super) fn load_translated(&self, bytes: &[u8], interface: &Interface) -> Result<Pipeline> {
        let (msl, archive): (Msl, _) =
            postcard::take_from_bytes(bytes).map_err(|error| Error::Internal(error.to_string()))?;
        let descriptor = self.our_descriptor(&msl)?;
        let archived = (!archive.is_empty()).then(|| self.unarchived(&descriptor, archive));
        let state = archived
            .flatten()
            .map_or_else(|| self.state(&descriptor, MTLPipelineOption::None), Ok)?;
        let width = state.threadExecutionWidth();
        if self.capabilities.subgroups && width != SUBGROUP_SIZE as usize {
            let message =
                format!("`{}` has SIMD groups of {width}, not {SUBGROUP_SIZE}", interface.entry);
            return Err(Error::Unsupported(message));
        }
        let buffers = (0..interface.buffer_count as usize).map(|slot| Argument::Buffer { slot });
        let values = Some(0..interface.value_bytes as usize).filter(|bytes| !bytes.is_empty());
        let arguments = buffers.chain(values.map(Argument::Values)).collect();
        let threads = [interface.workgroup_size.iter().product(), 1, 1];
        let (state, threadgroup_bytes) = (Held::new(state), msl.threadgroup_bytes);
        self.checked(&interface.entry, Pipeline { state, threads, threadgroup_bytes, arguments })
    }

    /// Each parameter's buffer index is its position.
    pub(super) fn load_users(&self, native: &Native, interface: &Interface) -> Result<Pipeline> {
        let file;
        let library = match native.code {
            NativeCode::Msl(text) => self.library(&format!("{PRAGMAS}#line 1\n{text}"), false),
            NativeCode::Metallib(bytes) => {
                let unwritable =
                    |error| Error::Device(format!("cannot pass Metal the library: {error}"));
                file = Scratch::holding(bytes).map_err(unwritable)?;
                self.device.newLibraryWithURL_error(&file.url()).map_err(|error| describe(&error))
            }
            _ => return Err(Error::Unsupported("Metal loads only MSL and metallibs".into())),
        };
        let wrong = |message| CompileError::new(isokern_compiler::ErrorKind::Source, message);
        let descriptor = descriptor(&library.map_err(wrong)?, native.entry)?;
        let arguments = interface.bindings.iter().filter_map(|binding| match binding.place {
            Place::Buffer { slot, .. } => Some(Argument::Buffer { slot: slot as usize }),
            Place::Value { offset } => {
                Some(Argument::Values(offset as usize..(offset + binding.layout.size()) as usize))
            }
            Place::Unused => None,
        });
        let shared = Some(native.shared_bytes).filter(|&bytes| bytes > 0);
        let pipeline = Pipeline {
            state: Held::new(self.state(&descriptor, MTLPipelineOption::None)?),
            threads: native.workgroup_size,
            threadgroup_bytes: shared.iter().map(|bytes| bytes.saturating_add(15) & !15).collect(),
            arguments: arguments.collect(),
        };
        self.checked(native.entry, pipeline)
    }

    fn checked(&self, entry: &str, pipeline: Pipeline) -> Result<Pipeline> {
        let Pipeline { state, threads, threadgroup_bytes, arguments } = &pipeline;
        let dynamic_bytes: usize = threadgroup_bytes.iter().map(|&bytes| bytes as usize).sum();
        let limits = [
            ("arguments", arguments.len(), SIZES_INDEX.into()),
            (
                "invocations a workgroup",
                threads.iter().product::<u32>() as usize,
                state.maxTotalThreadsPerThreadgroup(),
            ),
            (
                "bytes of workgroup memory",
                state.staticThreadgroupMemoryLength() + dynamic_bytes,
                self.capabilities.max_workgroup_bytes as usize,
            ),
        ];
        match limits.into_iter().find(|(_, needed, most)| needed > most) {
            Some((what, needed, most)) => Err(Error::Unsupported(format!(
                "`{entry}` has {needed} {what}, and {} allows it {most}",
                self.capabilities.name
            ))),
            None => Ok(pipeline),
        }
    }

    /// # Safety
    /// As for [`Backend::launch`](crate::backend::Backend::launch).
    pub(super) unsafe fn dispatch(&self, launch: &Launch) -> Result<()> {
        let pipeline: &Pipeline = launch.code.downcast_ref().expect("code of this device");
        let work = launch.groups.iter().chain(&pipeline.threads).map(|&n| u64::from(n)).product();
        self.queue.compute(work, |encoder, number| {
            encoder.setComputePipelineState(&pipeline.state);
            for (index, argument) in pipeline.arguments.iter().enumerate() {
                match argument {
                    Argument::Buffer { slot } => {
                        let span = launch.buffers[*slot];
                        // An empty span may lie at its buffer's end, where Metal binds nothing.
                        let offset = if span.bytes == 0 { 0 } else { span.offset };
                        // SAFETY: the offset is inside the buffer, and the index was checked.
                        unsafe {
                            encoder.setBuffer_offset_atIndex(
                                Some(used_by(number, span)),
                                offset,
                                index,
                            )
                        };
                    }
                    Argument::Values(range) => {
                        let bytes = &launch.values[range.clone()];
                        // SAFETY: Metal copies them, and a value block is under its 4 KiB.
                        unsafe {
                            encoder.setBytes_length_atIndex(
                                NonNull::from(bytes).cast(),
                                bytes.len(),
                                index,
                            )
                        };
                    }
                }
            }
            for (index, &bytes) in pipeline.threadgroup_bytes.iter().enumerate() {
                // SAFETY: their number and their sum were checked.
                unsafe { encoder.setThreadgroupMemoryLength_atIndex(bytes as usize, index) };
            }
            let [groups, threads] = [launch.groups, pipeline.threads].map(|size| {
                let [width, height, depth] = size.map(|n| n as usize);
                MTLSize { width, height, depth }
            });
            encoder.dispatchThreadgroups_threadsPerThreadgroup(groups, threads);
            // Lengths stay set, and would count against the next kernel's limit.
            for index in 0..pipeline.threadgroup_bytes.len() {
                // SAFETY: as above.
                unsafe { encoder.setThreadgroupMemoryLength_atIndex(0, index) };
            }
        })
    }
}
