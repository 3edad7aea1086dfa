//! Kernels that Metal and wgpu run for their own ends, below the runtime.

use std::mem::MaybeUninit;
use std::sync::OnceLock;

use isokern_compiler::{Variant, with_large_stack};

use super::{Backend, Code, Compiled, Launch, Span};
use crate::{Interface, Place, Program, Result};

const COPY_BYTES: &str = "
    @group(0) @binding(0) var<storage> source: array<u8>;
    @group(0) @binding(1) var<storage, read_write> copy: array<u8>;
    @compute @workgroup_size(64)
    fn copy_bytes(@builtin(global_invocation_id) id: vec3u) { copy[id.x] = source[id.x]; }";

/// The most that every device starts along one axis.
const MOST_INVOCATIONS: usize = 64 * 65_535;

/// A kernel that reads its first buffer and writes its second, with 64 invocations a workgroup.
struct Builtin {
    code: Code,
    interface: Interface,
}

impl Builtin {
    fn new(backend: &dyn Backend, source: &str) -> Result<Self> {
        let (program, target) = (Program::new("builtin.wgsl", source), backend.capabilities());
        let build = || {
            let module = crate::emit::lower(&program, target, &Variant::default())?;
            let interface = module.interface.clone();
            let code = match backend.compile(module)? {
                Compiled::Bytes(bytes) => backend.load(&bytes, &interface)?,
                Compiled::Loaded(code) => code,
            };
            Ok(Self { code, interface })
        };
        with_large_stack(|| Ok(build()))?
    }

    /// # Safety
    /// As for [`Backend::launch`].
    unsafe fn launch(
        &self,
        backend: &dyn Backend,
        invocations: usize,
        spans: [Span; 2],
    ) -> Result<()> {
        let (mut values, mut buffers) = (vec![0; self.interface.value_bytes as usize], spans);
        for (binding, span) in self.interface.bindings.iter().zip(spans) {
            let Place::Buffer { slot, length_offset } = binding.place else { continue };
            buffers[slot as usize] = span;
            if let Some((offset, (_, stride))) = length_offset.zip(binding.layout.runtime_array()) {
                let length = span.bytes as u64 / u64::from(stride);
                values[offset as usize..][..8].copy_from_slice(&length.to_le_bytes());
            }
        }
        let groups = [invocations.div_ceil(64) as u32, 1, 1];
        // SAFETY: the caller's promise; the lengths are the spans' own.
        unsafe {
            backend.launch(&Launch { code: &self.code, groups, values: &values, buffers: &buffers })
        }
    }
}

/// Runs a kernel that turns each four words of its first buffer into `N` words of its second.
pub(super) fn probe<const N: usize>(
    backend: &dyn Backend,
    source: &str,
    inputs: &[[u32; 4]],
) -> Result<Vec<[u32; N]>> {
    let (kernel, input_bytes) = (Builtin::new(backend, source)?, size_of_val(inputs));
    let mut bytes = vec![MaybeUninit::new(0); 4 * N * inputs.len()];
    let memories =
        [input_bytes, bytes.len()].map(|bytes| backend.allocate(bytes.next_multiple_of(256)));
    let [input, output] = memories;
    let (input, output) = (input?, output?);
    let spans = [input.whole().part(0, input_bytes), output.whole().part(0, bytes.len())];
    // SAFETY: the memory is this back end's, and no one else has it. The bytes began initialised.
    let bytes = unsafe {
        backend.write(spans[0], bytemuck::cast_slice(inputs))?;
        kernel.launch(backend, inputs.len(), spans)?;
        backend.read(spans[1], &mut bytes)?;
        bytes.assume_init_ref()
    };
    Ok(bytes.chunks(4 * N).map(bytemuck::pod_read_unaligned).collect())
}

/// A span's bytes before its first whole word, its whole words, and the rest: (offset, bytes) each.
pub(super) fn around_words(span: Span) -> [(usize, usize); 3] {
    let head = (span.offset.wrapping_neg() % 4).min(span.bytes);
    let words = (span.bytes - head) & !3;
    [(0, head), (head, words), (head + words, span.bytes - head - words)]
}

/// Copies at any alignment, for APIs whose own copies take whole words.
#[derive(Default)]
pub(super) struct Copier(OnceLock<Builtin>);

impl Copier {
    /// # Safety
    /// As for [`Backend::copy`].
    pub unsafe fn copy(
        &self,
        backend: &dyn Backend,
        [to, from]: [Span; 2],
        copy_words: impl FnOnce(Span, Span) -> Result<()>,
    ) -> Result<()> {
        let in_step = to.offset % 4 == from.offset % 4;
        let [head, (start, words), tail] =
            if in_step { around_words(to) } else { [(0, to.bytes), (0, 0), (0, 0)] };
        if words > 0 {
            copy_words(to.part(start, words), from.part(start, words))?;
        }
        for (start, bytes) in [head, tail] {
            for done in (0..bytes).step_by(MOST_INVOCATIONS) {
                let step = MOST_INVOCATIONS.min(bytes - done);
                let spans = [from, to].map(|span| span.part(start + done, step));
                // SAFETY: the caller's promise.
                unsafe { self.kernel(backend)?.launch(backend, step, spans)? };
            }
        }
        Ok(())
    }

    fn kernel(&self, backend: &dyn Backend) -> Result<&Builtin> {
        if let Some(kernel) = self.0.get() {
            return Ok(kernel);
        }
        let kernel = Builtin::new(backend, COPY_BYTES)?;
        Ok(self.0.get_or_init(|| kernel))
    }
}

/// [`Backend::fill`] with one byte, for APIs whose own fills take whole words.
///
/// # Safety
/// As for [`Backend::fill`].
pub(super) unsafe fn fill_bytes(
    backend: &dyn Backend,
    to: Span,
    byte: u8,
    fill_words: impl FnOnce(Span) -> Result<()>,
) -> Result<()> {
    let [head, (start, words), tail] = around_words(to);
    for (start, bytes) in [head, tail].into_iter().filter(|&(_, bytes)| bytes > 0) {
        // SAFETY: the caller's promise.
        unsafe { backend.write(to.part(start, bytes), &[byte; 3][..bytes])? };
    }
    if words > 0 { fill_words(to.part(start, words)) } else { Ok(()) }
}
