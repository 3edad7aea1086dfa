//! Vulkan and Direct3D 12, through wgpu. It takes the raised naga IR as it is.

mod adopt;
mod memory;
mod pipeline;
mod queue;

use std::collections::BTreeSet;
use std::mem::MaybeUninit;
use std::sync::{LazyLock, Mutex, OnceLock};

use isokern_compiler::ir::{self, SUBGROUP_SIZE};
use isokern_compiler::raise::Portable;
use pollster::block_on;
use wgpu::{Backends, DeviceType, ErrorFilter, Features};

use self::queue::Queue;
use super::builtin::{Copier, fill_bytes, probe};
use super::{Backend, Code, Compiled, Launch, Memory, Span, fill_by_doubling};
use crate::{Capabilities, Error, Interface, Result, Scalar, Target, lock};

/// What kernels can use, where the device has it.
const FEATURES: Features = Features::SHADER_INT64
    .union(Features::SHADER_F16)
    .union(Features::SHADER_F64)
    .union(Features::SHADER_FLOAT32_ATOMIC)
    .union(Features::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER);

/// wgpu does not tell a GPU's multiprocessors.
const COMPUTE_UNITS: u32 = 48;

/// No API tells this. At 32 KiB NVIDIA's driver loses the device, and lavapipe compiles for minutes.
const PRIVATE_BYTES: u32 = 4 << 10;

const FMA: &str = "
    @group(0) @binding(0) var<storage> inputs: array<vec4f>;
    @group(0) @binding(1) var<storage, read_write> outputs: array<f32>;
    @compute @workgroup_size(64)
    fn probe(@builtin(global_invocation_id) id: vec3u) {
        let v = inputs[id.x];
        outputs[id.x] = fma(v.x, v.y, v.z);
    }";

/// The fastest kind first.
static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
    let backends = Backends::from_env().unwrap_or(Backends::VULKAN | Backends::DX12);
    let flags = wgpu::InstanceFlags::empty().with_env();
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, flags, ..descriptor });
    let mut adapters = block_on(instance.enumerate_adapters(backends));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    adapters
});

struct Wgpu {
    device: wgpu::Device,
    limits: wgpu::Limits,
    queue: Mutex<Queue>,
    capabilities: Capabilities,
    portable: Portable,
    copier: Copier,
    failure: OnceLock<Error>,
}

pub(crate) fn count() -> Result<usize> {
    Ok(ADAPTERS.len())
}

pub(crate) fn open(index: usize) -> Result<Box<dyn Backend>> {
    let adapter = &ADAPTERS[index];
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("isokern"),
        required_features: adapter.features() & FEATURES,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = block_on(adapter.request_device(&descriptor)).map_err(failure)?;
    Ok(Box::new(Wgpu::new(device, queue)?))
}

fn failure(error: impl ToString) -> Error {
    Error::Device(error.to_string())
}

/// Runs `work`, catching what wgpu would otherwise panic with, or hand to an adopting application.
fn guarded<R>(device: &wgpu::Device, work: impl FnOnce() -> Result<R>) -> Result<R> {
    let filters = [ErrorFilter::Internal, ErrorFilter::Validation, ErrorFilter::OutOfMemory];
    let scopes = filters.map(|filter| device.push_error_scope(filter));
    let result = work();
    let errors: Vec<_> =
        scopes.into_iter().rev().filter_map(|scope| block_on(scope.pop())).collect();
    match errors.first() {
        Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::out_of_memory(0, "the device is full")),
        Some(error) => Err(failure(error)),
        None => result,
    }
}

fn target(info: &wgpu::AdapterInfo, features: Features, limits: &wgpu::Limits) -> Target {
    let mut target = Target::complete(format!("{} ({:?})", info.name, info.backend));
    for (scalar, feature) in
        [(Scalar::F16, Features::SHADER_F16), (Scalar::F64, Features::SHADER_F64)]
    {
        if !features.contains(feature) {
            target.types.remove(&scalar);
        }
    }
    // wgpu asks for 64-bit atomics in storage and in workgroup memory together.
    let mut atomics = BTreeSet::from([Scalar::I32, Scalar::U32, Scalar::F32]);
    if features.contains(Features::SHADER_INT64_ATOMIC_ALL_OPS) {
        atomics.extend([Scalar::I64, Scalar::U64]);
    }
    // wgpu cannot choose the size, so every one that the driver might must hold whole subgroups.
    let subgroups = features.contains(Features::SUBGROUP | Features::SUBGROUP_BARRIER)
        && info.subgroup_min_size >= SUBGROUP_SIZE;
    target.matrices.retain(|shape| subgroups && target.types.contains(&shape.input));
    Target {
        storage_atomics: atomics.clone(),
        workgroup_atomics: atomics,
        subgroups,
        device_fence: false,
        forward_progress: false,
        flushes_subnormals: true,
        hardware_maths: true,
        max_workgroup_invocations: (target.max_workgroup_invocations)
            .min(limits.max_compute_invocations_per_workgroup)
            .min(limits.max_compute_workgroup_size_x),
        max_workgroup_bytes: limits.max_compute_workgroup_storage_size,
        max_private_bytes: PRIVATE_BYTES,
        max_buffers: (target.max_buffers)
            .min(limits.max_storage_buffers_per_shader_stage)
            .min(limits.max_buffers_and_acceleration_structures_per_shader_stage.saturating_sub(1)),
        ..target
    }
}

impl Wgpu {
    fn new(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let (info, features, limits) = (device.adapter_info(), device.features(), device.limits());
        if !features.contains(Features::SHADER_INT64) {
            let message = format!("isokern needs wgpu's SHADER_INT64, which {} lacks", info.name);
            return Err(Error::Unsupported(message));
        }
        let target = target(&info, features, &limits);
        let portable = Portable {
            half: features.contains(Features::SHADER_F16),
            float_atomics: features.contains(Features::SHADER_FLOAT32_ATOMIC),
            widen_fma: false,
            wide_subgroups: target.subgroups && info.subgroup_max_size > SUBGROUP_SIZE,
        };
        let is_cpu = info.device_type == DeviceType::Cpu;
        // Below 2 GiB, no index needs 64 bits.
        let longest = limits.max_buffer_size.min(limits.max_storage_buffer_binding_size);
        let capabilities = Capabilities {
            target,
            exact: false,
            compute_units: if is_cpu { crate::host_threads() as u32 } else { COMPUTE_UNITS },
            memory_bytes: None,
            max_buffer_bytes: longest.min(i32::MAX as u64) & !255,
            max_groups: [limits.max_compute_workgroups_per_dimension; 3],
            binding_alignment: 1,
            host_memory: false,
        };
        let queue = Mutex::new(guarded(&device, || Ok(Queue::new(&device, queue)))?);
        let (copier, failure) = Default::default();
        let mut wgpu = Self { device, limits, queue, capabilities, portable, copier, failure };
        // The maths functions lean on `fma`, which Vulkan lets a driver round twice.
        let (x, z) = (1.0 + 0.5f32.powi(12), -1.0 - 0.5f32.powi(11));
        let found = probe(&wgpu, FMA, &[[x, x, z, 0.0].map(f32::to_bits)])?;
        wgpu.portable.widen_fma = found != [[x.mul_add(x, z).to_bits()]];
        if wgpu.portable.widen_fma && !features.contains(Features::SHADER_F64) {
            let message =
                format!("{} has neither a fused multiply-add nor wgpu's SHADER_F64", info.name);
            return Err(Error::Unsupported(message));
        }
        Ok(wgpu)
    }

    /// A failure here takes queued work with it, so it ends the device.
    fn essential<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.alive()?;
        guarded(&self.device, work).map_err(|error| {
            let why = if let Error::Device(why) = error { why } else { error.to_string() };
            let message = format!("the wgpu device is lost, or dropped queued work: {why}");
            self.failure.get_or_init(|| Error::Device(message)).clone()
        })
    }

    fn with_queue<R>(&self, work: impl FnOnce(&mut Queue) -> Result<R>) -> Result<R> {
        self.essential(|| work(&mut lock(&self.queue)))
    }
}

impl Backend for Wgpu {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// The drivers keep their own caches.
    fn fingerprint(&self) -> Option<String> {
        None
    }

    fn alive(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    fn inexactness(&self) -> Option<&str> {
        Some("Vulkan and Direct3D do not fix how floats round")
    }

    fn allocate(&self, bytes: usize) -> Result<Memory> {
        self.new_memory(bytes)
    }

    unsafe fn write(&self, to: Span, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.upload(to, bytes) }
    }

    unsafe fn read(&self, from: Span, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.download(from, bytes)
    }

    unsafe fn copy(&self, to: Span, from: Span) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copier.copy(self, [to, from], |to, from| self.copy_words(to, from)) }
    }

    unsafe fn fill(&self, to: Span, pattern: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if pattern.iter().all(|&byte| byte == 0) {
                fill_bytes(self, to, 0, |to| self.zero_words(to))
            } else {
                fill_by_doubling(self, to, pattern)
            }
        }
    }

    fn compile(&self, module: ir::Module) -> Result<Compiled> {
        Ok(Compiled::Loaded(Box::new(self.build(module)?)))
    }

    fn load(&self, _: &[u8], _: &Interface) -> Result<Code> {
        Err(Error::Internal("wgpu's kernels are never stored".into()))
    }

    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        self.dispatch(launch)
    }

    fn flush(&self) -> Result<()> {
        self.with_queue(Queue::submit)
    }

    fn sync(&self) -> Result<()> {
        self.flush()?;
        self.essential(|| queue::wait(&self.device, None))
    }
}

impl Drop for Wgpu {
    fn drop(&mut self) {
        // An adopting application may still read what was queued. No one is left to hear of a failure.
        let _ = self.flush();
    }
}
