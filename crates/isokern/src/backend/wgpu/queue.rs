//! The open command encoder, and the value blocks of its launches.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wgpu::{BufferUsages, SubmissionIndex};

use super::failure;
use crate::Result;

/// The room for one value block. Every device can bind one at a multiple of 256 bytes.
const VALUE_BYTES: usize = 4096;
const MOST_COMMANDS: usize = 64;
/// The most uploaded bytes that wgpu holds before they are submitted.
const MOST_STAGED: usize = 64 << 20;
/// Bounds the memory that queued work holds.
const MOST_IN_FLIGHT: usize = 8;

pub(super) struct Queue {
    device: wgpu::Device,
    queue: wgpu::Queue,
    encoder: Option<wgpu::CommandEncoder>,
    pass: Option<wgpu::ComputePass<'static>>,
    /// The commands, and the bytes of uploads, since the last submission.
    commands: usize,
    staged: usize,
    in_flight: VecDeque<SubmissionIndex>,
    /// The open encoder's value blocks. They reach `value_buffer` just before it is submitted.
    values: Vec<u8>,
    value_buffer: wgpu::Buffer,
    value_group: wgpu::BindGroup,
    pub value_layout: wgpu::BindGroupLayout,
}

/// Waits for a submission, or for all of them.
pub(super) fn wait(device: &wgpu::Device, submission_index: Option<SubmissionIndex>) -> Result<()> {
    let poll = || device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
    // wgpu panics if the GPU is lost during the wait.
    let polled = catch_unwind(AssertUnwindSafe(poll)).map_err(|_| failure("a wait failed"))?;
    polled.map(drop).map_err(failure)
}

pub(super) fn new_buffer(device: &wgpu::Device, bytes: usize, usage: BufferUsages) -> wgpu::Buffer {
    let size = bytes as u64;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

pub(super) fn layout_entry(
    binding: u32,
    ty: wgpu::BufferBindingType,
) -> wgpu::BindGroupLayoutEntry {
    let has_dynamic_offset = ty == wgpu::BufferBindingType::Uniform;
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None };
    wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}

pub(super) fn group_entry(
    binding: u32,
    buffer: &wgpu::Buffer,
    offset: u64,
    bytes: u64,
) -> wgpu::BindGroupEntry<'_> {
    let range = wgpu::BufferBinding { buffer, offset, size: wgpu::BufferSize::new(bytes) };
    wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
}

impl Queue {
    pub fn new(device: &wgpu::Device, queue: wgpu::Queue) -> Self {
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        let value_buffer = new_buffer(device, MOST_COMMANDS * VALUE_BYTES, usage);
        let entries = &[layout_entry(0, wgpu::BufferBindingType::Uniform)];
        let layout = device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        let entries = &[group_entry(0, &value_buffer, 0, VALUE_BYTES as u64)];
        let value_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries,
        });
        Self {
            device: device.clone(),
            queue,
            encoder: None,
            pass: None,
            commands: 0,
            staged: 0,
            in_flight: VecDeque::new(),
            values: Vec::new(),
            value_buffer,
            value_group,
            value_layout: layout,
        }
    }

    fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()))
    }

    fn count_command(&mut self) -> Result<()> {
        self.commands += 1;
        if self.commands >= MOST_COMMANDS || self.staged >= MOST_STAGED {
            self.submit()
        } else {
            Ok(())
        }
    }

    pub fn transfer(&mut self, encode: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        encode(self.encoder());
        self.count_command()
    }

    /// Adds a dispatch, whose value block is bound already.
    pub fn compute(
        &mut self,
        values: &[u8],
        encode: impl FnOnce(&mut wgpu::ComputePass),
    ) -> Result<()> {
        let mut pass = (self.pass.take()).unwrap_or_else(|| {
            self.encoder().begin_compute_pass(&Default::default()).forget_lifetime()
        });
        let offset = self.values.len().next_multiple_of(256);
        self.values.resize(offset, 0);
        self.values.extend(values);
        pass.set_bind_group(
            isokern_compiler::raise::VALUE_GROUP,
            &self.value_group,
            &[offset as u32],
        );
        encode(&mut pass);
        self.pass = Some(pass);
        self.count_command()
    }

    pub fn write(&mut self, buffer: &wgpu::Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        // wgpu puts writes before the commands of the next submission.
        if self.encoder.is_some() {
            self.submit()?;
        }
        for (index, piece) in bytes.chunks(MOST_STAGED).enumerate() {
            self.queue.write_buffer(buffer, (offset + index * MOST_STAGED) as u64, piece);
            self.staged += piece.len();
            self.count_command()?;
        }
        Ok(())
    }

    pub fn submit(&mut self) -> Result<()> {
        if self.commands == 0 {
            return Ok(());
        }
        (self.pass, self.commands, self.staged) = (None, 0, 0);
        if !self.values.is_empty() {
            self.queue.write_buffer(&self.value_buffer, 0, &self.values);
            self.values.clear();
        }
        // Error scopes do not report a lost device.
        let submitted = self.queue.submit(self.encoder.take().map(|encoder| encoder.finish()));
        self.in_flight.push_back(submitted.ok_or_else(|| failure("a submission failed"))?);
        if self.in_flight.len() > MOST_IN_FLIGHT {
            wait(&self.device, self.in_flight.pop_front())?;
        }
        Ok(())
    }
}
