//! Launches the cubin that nvcc makes of `peers/kernels.cu`, through the driver alone.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{
    CudaContext, CudaModule, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::Ptx;

use super::cases::Problem;
use crate::timing;

/// Room for any kernel's uniform; the driver reads as much of it as the kernel declares.
#[repr(C)]
struct Params([u32; 4]);

// SAFETY: plain words, with no padding or pointers.
unsafe impl DeviceRepr for Params {}

pub struct Nvcc {
    stream: Arc<CudaStream>,
    module: Arc<CudaModule>,
}

impl Nvcc {
    pub fn load(cubin: PathBuf) -> Result<Self> {
        let context = CudaContext::new(0)?;
        // SAFETY: everything here uses one stream, so no event is needed to order it.
        unsafe { context.disable_event_tracking() };
        Ok(Self {
            stream: context.new_stream()?,
            module: context.load_module(Ptx::from_file(cubin))?,
        })
    }

    /// The output of one launch, and the seconds for each of many.
    pub fn run(
        &self,
        name: &str,
        problem: &Problem,
        [x, y, z]: [u32; 3],
    ) -> Result<(Vec<u32>, f64)> {
        let (stream, function) = (&self.stream, self.module.load_function(name)?);
        let inputs: Vec<_> = problem
            .inputs
            .iter()
            .map(|input| stream.clone_htod(input))
            .collect::<Result<_, _>>()?;
        let mut output = stream.alloc_zeros::<u32>(problem.output_len)?;
        stream.memcpy_htod(&problem.initial, &mut output)?;
        let params = Params(std::array::from_fn(|i| problem.params.get(i).copied().unwrap_or(0)));
        let grid_dim = (problem.groups[0] as u32, problem.groups[1] as u32, 1);
        let config = LaunchConfig { grid_dim, block_dim: (x, y, z), shared_mem_bytes: 0 };
        let mut launch = stream.launch_builder(&function);
        launch.arg(&params);
        inputs.iter().chain([&output]).for_each(|buffer| _ = launch.arg(buffer));
        let mut batch = |calls| {
            let (done, seconds) = timing::once(|| {
                // SAFETY: each kernel takes these arguments, and stays inside its problem's buffers.
                (0..calls).try_for_each(|_| unsafe { launch.launch(config) }.map(drop))?;
                stream.synchronize()
            });
            Ok(done.map(|()| seconds)?)
        };
        batch(1)?;
        Ok((stream.clone_dtoh(&output)?, timing::seconds(batch)?))
    }
}
