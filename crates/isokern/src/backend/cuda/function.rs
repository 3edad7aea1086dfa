//! Assembling, loading and launching kernels.

use std::ffi::{CStr, CString, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUjit_option, CUstream};
use smallvec::SmallVec;

use super::driver::{Context, Handle};
use crate::backend::Launch;
use crate::compiler::ErrorKind;
use crate::{CompileError, Error, Result};

/// The most bytes of parameters that every supported GPU takes.
const PARAMETER_BYTES: usize = 4096;

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Call("code or a name holds a NUL character".into()))
}

/// Has the driver turn PTX into a cubin. `blame` says whose fault a refusal is.
pub(super) fn assemble(context: &Context, ptx: &str, blame: ErrorKind) -> Result<Vec<u8>> {
    let ptx = c_string(ptx)?;
    let mut log = vec![0u8; 8 << 10];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast::<c_void>(), (log.len() - 1) as *mut c_void];
    let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
    // SAFETY: the options and the log outlive the state, which owns the cubin until it is copied.
    let cubin = unsafe {
        let state =
            context.make("assembling", |out| sys::cuLinkCreate_v2(2, options, values, out))?;
        let (kind, text) = (sys::CUjitInputType::CU_JIT_INPUT_PTX, ptx.as_bytes_with_nul());
        let (data, name, mut size) = (text.as_ptr().cast_mut().cast(), c"ptx".as_ptr(), 0);
        let add = || {
            sys::cuLinkAddData_v2(state, kind, data, text.len(), name, 0, null_mut(), null_mut())
        };
        let cubin = (context.call("assembling", add))
            .and_then(|()| {
                context.make("linking", |out| sys::cuLinkComplete(state, out, &mut size))
            })
            .map(|start| std::slice::from_raw_parts(start.cast::<u8>(), size).to_vec());
        let _ = context.raw_call(|| sys::cuLinkDestroy(state));
        cubin
    };
    cubin.map_err(|error| match CStr::from_bytes_until_nul(&log) {
        Ok(log) if !log.is_empty() => {
            let message = format!("the driver refused the PTX: {}", log.to_string_lossy());
            CompileError::new(blame, message).into()
        }
        _ => error,
    })
}

/// PTX from CUDA C++, with fusion off.
pub(super) fn compile_cuda(source: &str, arch: u32) -> Result<String> {
    use cudarc::nvrtc::{self, CompileOptions};
    c_string(source)?;
    // SAFETY: this only looks for NVIDIA's library.
    if !unsafe { nvrtc::sys::is_culib_present() } {
        return Err(Error::Unsupported("CUDA C++ needs NVRTC, which is not installed".into()));
    }
    let options = vec![format!("--gpu-architecture=compute_{arch}")];
    let options = CompileOptions { fmad: Some(false), options, ..CompileOptions::default() };
    nvrtc::compile_ptx_with_opts(source, options).map(|ptx| ptx.to_src()).map_err(|error| {
        match error {
            nvrtc::CompileError::CompileError { log, .. } => {
                CompileError::new(ErrorKind::Source, log.to_string_lossy().trim_end()).into()
            }
            other => Error::Device(format!("NVRTC: {other}")),
        }
    })
}

/// How a kernel is launched.
pub(super) struct Shape {
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// How many workgroups along x one block does. Their real count follows the addresses.
    pub groups_per_block: u32,
    /// Where each parameter lies in the value block followed by the buffers' addresses.
    pub parameters: Vec<usize>,
    /// It waits for the kernel before it by itself, so it may start while that one ends.
    pub waits: bool,
}

pub(super) struct Function {
    module: Handle<sys::CUmodule>,
    raw: Handle<sys::CUfunction>,
    shape: Shape,
    context: Arc<Context>,
}

impl Function {
    /// # Safety
    /// `cubin` is whole, and `shape` suits its entry point.
    pub unsafe fn load(
        context: &Arc<Context>,
        cubin: &[u8],
        entry: &str,
        shape: Shape,
    ) -> Result<Self> {
        // The driver reads the image's headers in place.
        let image: Vec<u64> = bytemuck::pod_collect_to_vec(&[cubin, &[0]].concat());
        let name = c_string(entry)?;
        // SAFETY: the caller's promise; each call writes its handle.
        unsafe {
            let load = |out| sys::cuModuleLoadData(out, image.as_ptr().cast());
            let module = context.make("loading a kernel", load)?;
            let (raw, context) = (Handle(null_mut()), context.clone());
            let mut function = Self { module: Handle(module), raw, shape, context };
            let find = || sys::cuModuleGetFunction(&mut function.raw.0, module, name.as_ptr());
            match function.context.raw_call(find) {
                sys::CUresult::CUDA_ERROR_NOT_FOUND => {
                    return Err(Error::Call(format!("the code has no kernel `{entry}`")));
                }
                result => function.context.check("loading a kernel", result)?,
            }
            if function.shape.shared_bytes > 0 {
                let limit =
                    sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                let bytes = function.shape.shared_bytes as i32;
                let raise = || sys::cuFuncSetAttribute(function.raw.0, limit, bytes);
                function.context.call("reserving workgroup memory", raise)?;
            }
            Ok(function)
        }
    }

    pub fn of<'a>(launch: &Launch<'a>) -> &'a Self {
        launch.code.downcast_ref().expect("the code is CUDA's")
    }

    /// Calls `work` with a pointer to each parameter.
    #[inline]
    fn with_parameters<R>(
        &self,
        values: &[u8],
        addresses: impl Iterator<Item = u64>,
        work: impl FnOnce(*mut *mut c_void) -> R,
    ) -> R {
        let mut block = [const { MaybeUninit::<u64>::uninit() }; PARAMETER_BYTES / 8];
        let words = values.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        for (index, word) in words.chain(addresses).enumerate() {
            block[index].write(word);
        }
        let start = block.as_mut_ptr().cast::<u8>();
        let mut pointers: SmallVec<[*mut c_void; 32]> =
            self.shape.parameters.iter().map(|&offset| start.wrapping_add(offset).cast()).collect();
        work(pointers.as_mut_ptr())
    }

    /// # Safety
    /// The values and addresses are what the kernel expects, and the stream is alive.
    #[inline]
    pub unsafe fn launch(
        &self,
        stream: CUstream,
        groups: [u32; 3],
        values: &[u8],
        addresses: impl Iterator<Item = u64>,
    ) -> Result<()> {
        let Shape { block, shared_bytes, groups_per_block, waits, .. } = self.shape;
        let mut early = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { pad: [0; 64] },
        };
        early.value.programmaticStreamSerializationAllowed = 1;
        let config = sys::CUlaunchConfig {
            gridDimX: groups[0].div_ceil(groups_per_block),
            gridDimY: groups[1],
            gridDimZ: groups[2],
            blockDimX: block[0],
            blockDimY: block[1],
            blockDimZ: block[2],
            sharedMemBytes: shared_bytes,
            hStream: stream,
            attrs: &mut early,
            numAttrs: waits.into(),
        };
        self.with_parameters(values, addresses.chain([groups[0].into()]), |parameters| {
            // SAFETY: the caller's promise; the driver copies the parameters.
            let launch =
                || unsafe { sys::cuLaunchKernelEx(&config, self.raw.0, parameters, null_mut()) };
            self.context.call("launching a kernel", launch)
        })
    }

    /// # Safety
    /// `node` is a launch of the graph that `graph` was made from.
    pub unsafe fn update(
        graph: sys::CUgraphExec,
        node: sys::CUgraphNode,
        launch: &Launch,
    ) -> Result<()> {
        let function = Self::of(launch);
        let Shape { block, shared_bytes, groups_per_block, .. } = function.shape;
        let addresses = launch.buffers.iter().map(|span| span.address());
        function.with_parameters(
            launch.values,
            addresses.chain([launch.groups[0].into()]),
            |parameters| {
                let parameters = sys::CUDA_KERNEL_NODE_PARAMS {
                    func: function.raw.0,
                    gridDimX: launch.groups[0].div_ceil(groups_per_block),
                    gridDimY: launch.groups[1],
                    gridDimZ: launch.groups[2],
                    blockDimX: block[0],
                    blockDimY: block[1],
                    blockDimZ: block[2],
                    sharedMemBytes: shared_bytes,
                    kernelParams: parameters,
                    extra: null_mut(),
                    kern: null_mut(),
                    ctx: null_mut(),
                };
                // SAFETY: the caller's promise; the driver copies the parameters.
                let set =
                    || unsafe { sys::cuGraphExecKernelNodeSetParams_v2(graph, node, &parameters) };
                function.context.call("changing a recorded launch", set)
            },
        )
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: nothing else has the module, and `free` waits for its launches.
        self.context.free(|| unsafe { sys::cuModuleUnload(self.module.0) });
    }
}
