//! From naga modules to pipelines, and their dispatch.

use std::borrow::Cow;
use std::sync::OnceLock;

use isokern_compiler::raise::{self, BUFFER_GROUP};
use isokern_compiler::{ir, with_large_stack};
use smallvec::SmallVec;
use wgpu::naga::{self, AddressSpace, StorageAccess};

use super::memory::buffer;
use super::queue::{group_entry, layout_entry};
use super::{Wgpu, guarded};
use crate::backend::{Backend, Launch};
use crate::{Error, Result, lock};

pub(super) struct Kernel {
    module: naga::Module,
    usual: Pipeline,
    /// wgpu refuses one buffer as both read-only and writable, even in separate ranges. This one
    /// calls every binding writable.
    for_aliases: OnceLock<Result<Pipeline>>,
}

struct Pipeline {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    /// The slots that it uses, and whether it may write each.
    slots: Vec<(u32, bool)>,
}

impl Wgpu {
    pub(super) fn build(&self, module: ir::Module) -> Result<Kernel> {
        self.alive()?;
        let module = raise::portable(module, self.portable);
        Ok(Kernel { usual: self.pipeline(module.clone())?, module, for_aliases: OnceLock::new() })
    }

    fn pipeline(&self, module: naga::Module) -> Result<Pipeline> {
        let slot = |(_, global): (_, &naga::GlobalVariable)| match global.space {
            AddressSpace::Storage { access } => {
                Some((global.binding?.binding, access.contains(StorageAccess::STORE)))
            }
            _ => None,
        };
        let slots: Vec<_> = module.global_variables.iter().filter_map(slot).collect();
        let entry = |&(slot, writes): &(u32, bool)| {
            layout_entry(slot, wgpu::BufferBindingType::Storage { read_only: !writes })
        };
        let (device, entries) = (&self.device, &slots.iter().map(entry).collect::<Vec<_>>());
        let (name, values) =
            (module.entry_points[0].name.clone(), lock(&self.queue).value_layout.clone());
        let label = Some(&*name);
        guarded(device, || {
            let layout = device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
            let bind_group_layouts = &[Some(&layout), Some(&values)];
            let layouts =
                wgpu::PipelineLayoutDescriptor { label, bind_group_layouts, immediate_size: 0 };
            let source = wgpu::ShaderModuleDescriptor {
                label,
                source: wgpu::ShaderSource::Naga(Cow::Owned(module)),
            };
            // SAFETY: the IR checks every index and divisor, and bounds its loops.
            let shader = unsafe {
                device.create_shader_module_trusted(source, wgpu::ShaderRuntimeChecks::unchecked())
            };
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&device.create_pipeline_layout(&layouts)),
                module: &shader,
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            });
            Ok(Pipeline { pipeline, layout, slots })
        })
        .map_err(|error| Error::Internal(format!("wgpu refuses `{name}`: {error}")))
    }

    fn pipeline_for<'a>(&self, kernel: &'a Kernel, launch: &Launch) -> Result<&'a Pipeline> {
        let buffers = |wanted: bool| {
            let slots = kernel.usual.slots.iter().filter(move |&&(_, writes)| writes == wanted);
            slots.map(|&(slot, _)| buffer(launch.buffers[slot as usize]))
        };
        if !buffers(true).any(|written| buffers(false).any(|read| read == written)) {
            return Ok(&kernel.usual);
        }
        let build = || {
            let mut module = kernel.module.clone();
            for (_, global) in module.global_variables.iter_mut() {
                if let AddressSpace::Storage { access } = &mut global.space {
                    access.insert(StorageAccess::STORE);
                }
            }
            self.pipeline(module)
        };
        kernel
            .for_aliases
            .get_or_init(|| with_large_stack(|| Ok(build()))?)
            .as_ref()
            .map_err(Error::clone)
    }

    pub(super) fn dispatch(&self, launch: &Launch) -> Result<()> {
        let kernel = launch.code.downcast_ref().expect("code of this device");
        let Pipeline { pipeline, layout, slots } = self.pipeline_for(kernel, launch)?;
        let own_bytes = launch.values.len();
        let mut values = SmallVec::<[u8; 256]>::from_slice(launch.values);
        values.resize(
            raise::portable_value_bytes(own_bytes as u32, launch.buffers.len() as u32) as usize,
            0,
        );

        let mut entries = SmallVec::<[_; 8]>::new();
        for &(slot, _) in slots {
            let span = launch.buffers[slot as usize];
            // An empty span may lie at its buffer's end, where wgpu binds nothing.
            let (first, bytes) =
                if span.bytes == 0 { (0, 1) } else { (span.offset as u64, span.bytes as u64) };
            let skipped =
                first % u64::from(self.limits.min_storage_buffer_offset_alignment).max(32);
            let end = (first + bytes).next_multiple_of(16).min(buffer(span).size());
            let (size, most) = (end - (first - skipped), self.capabilities.max_buffer_bytes);
            if size > most {
                return Err(Error::Unsupported(format!(
                    "a binding of {size} bytes is past wgpu's limit of {most}"
                )));
            }
            values[own_bytes + 4 + 4 * slot as usize..][..4]
                .copy_from_slice(&(skipped as u32).to_le_bytes());
            entries.push(group_entry(slot, buffer(span), first - skipped, size));
        }
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
        let group = guarded(&self.device, || Ok(self.device.create_bind_group(&descriptor)))?;
        let [x, y, z] = launch.groups;
        self.with_queue(|queue| {
            queue.compute(&values, |pass| {
                pass.set_pipeline(pipeline);
                pass.set_bind_group(BUFFER_GROUP, &group, &[]);
                pass.dispatch_workgroups(x, y, z);
            })
        })
    }
}
