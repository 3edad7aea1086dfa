//! Runs WGSL on wgpu for the benchmarks, which drive it over standard input and output.
//!
//! The argument is `cpu` or `gpu`. A message is a little-endian `u64`, or such a length and that
//! many bytes. The first reply is the adapter's name; `src/peer/wgpu.rs` sends the commands.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use wgpu::BufferUsages as Usage;

struct Job {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    groups: [u32; 2],
    output: wgpu::Buffer,
}

struct Peer {
    device: wgpu::Device,
    queue: wgpu::Queue,
    input: File,
    output: File,
}

impl Peer {
    fn number(&mut self) -> Result<u64> {
        let mut bytes = [0; 8];
        self.input.read_exact(&mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.number()? as usize];
        self.input.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn reply(&mut self, bytes: &[u8]) -> Result<()> {
        self.output.write_all(&(bytes.len() as u64).to_le_bytes())?;
        Ok(self.output.write_all(bytes)?)
    }

    fn buffer(&self, size: u64, usage: Usage) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    fn wait(&self) -> Result<()> {
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    /// Binding 0 is a uniform, the others are storage, and the last is the output.
    fn load(&mut self) -> Result<Job> {
        let source = wgpu::ShaderSource::Wgsl(String::from_utf8(self.bytes()?)?.into());
        let module =
            self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let groups = [self.number()? as u32, self.number()? as u32];
        let mut buffers = Vec::new();
        for binding in 0..self.number()? {
            let usage =
                if binding == 0 { Usage::UNIFORM } else { Usage::STORAGE | Usage::COPY_SRC };
            let size = self.number()?;
            let buffer = self.buffer(size, usage | Usage::COPY_DST);
            let contents = self.bytes()?;
            self.queue.write_buffer(&buffer, 0, &contents);
            buffers.push(buffer);
        }
        let entries = (0..)
            .zip(&buffers)
            .map(|(binding, b)| wgpu::BindGroupEntry { binding, resource: b.as_entire_binding() });
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries.collect::<Vec<_>>(),
        });
        Ok(Job {
            pipeline,
            bindings,
            groups,
            output: buffers.pop().context("a job needs an output")?,
        })
    }

    /// Submits `launches` dispatches in one pass and waits, `rounds` times over.
    fn launch(&mut self, job: &Job) -> Result<()> {
        let (rounds, launches) = (self.number()?, self.number()?);
        let start = Instant::now();
        for _ in 0..rounds {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&job.pipeline);
            pass.set_bind_group(0, &job.bindings, &[]);
            (0..launches).for_each(|_| pass.dispatch_workgroups(job.groups[0], job.groups[1], 1));
            drop(pass);
            self.queue.submit([encoder.finish()]);
            self.wait()?;
        }
        self.reply(&start.elapsed().as_secs_f64().to_le_bytes())
    }

    fn download(&mut self, job: &Job) -> Result<()> {
        let staging = self.buffer(job.output.size(), Usage::MAP_READ | Usage::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&job.output, 0, &staging, 0, None);
        self.queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., |_| ());
        self.wait()?;
        self.reply(&staging.get_mapped_range(..)?)
    }
}

fn main() -> Result<()> {
    let cpu = std::env::args().nth(1).context("say cpu or gpu")? == "cpu";
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..descriptor
    });
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
    let adapter =
        adapters.iter().find(|a| (a.get_info().device_type == wgpu::DeviceType::Cpu) == cpu);
    let adapter = adapter.context("Vulkan has no such adapter")?;
    let descriptor =
        wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
    // Plain files, since the standard streams buffer and search what they carry for line ends.
    let input = std::io::stdin().as_fd().try_clone_to_owned()?.into();
    let output = std::io::stdout().as_fd().try_clone_to_owned()?.into();
    let mut peer = Peer { device, queue, input, output };
    peer.reply(adapter.get_info().name.as_bytes())?;
    let mut job = None;
    while let Ok(command) = peer.bytes() {
        match (&command[..], &job) {
            (b"load", _) => job = Some(peer.load()?),
            (b"launch", Some(job)) => peer.launch(job)?,
            (b"download", Some(job)) => peer.download(job)?,
            _ => bail!("unexpected command {}", String::from_utf8_lossy(&command)),
        }
    }
    Ok(())
}
