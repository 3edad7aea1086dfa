//! Metal Shading Language, by naga's writer.

use std::collections::BTreeSet;

use naga::back::msl;
use serde::{Deserialize, Serialize};

use super::emit::BYTES;
use super::{BUFFER_GROUP, Dialect, raise, validate};
use crate::ir::Module;
use crate::{Error, ErrorKind, MatrixShape, Result, Scalar, Target};

/// Metal's safe mode still contracts `a * b + c`; either line forbids that.
pub const PRAGMAS: &str = "#pragma METAL fp contract(off)\n#pragma STDC FP_CONTRACT OFF\n";

/// The last of Metal's buffer indices. naga declares the arrays' sizes there, and never reads them.
pub const SIZES_INDEX: u8 = 30;

pub(super) const WORKGROUP_BYTES: u32 = 32 << 10;
const WORKGROUP_VARIABLES: usize = 31;

/// What naga cannot be told to write. No text from the source reaches the MSL but as a part of an
/// identifier, so these match nothing else.
const REPLACEMENTS: [(&str, &str); 6] = [
    ("metal::exp2(", "metal::fast::exp2("),
    ("metal::log2(", "metal::fast::log2("),
    ("metal::sin(", "metal::fast::sin("),
    ("metal::cos(", "metal::fast::cos("),
    ("metal::rsqrt(", "metal::fast::rsqrt("),
    (
        "simdgroup_barrier(metal::mem_flags::mem_threadgroup",
        "simdgroup_barrier(metal::mem_flags::mem_device | metal::mem_flags::mem_threadgroup",
    ),
];

/// What a Metal device does natively.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Apple {
    /// The Apple7 family (M1) or later: 32-lane SIMD groups, 8 x 8 matrices and float atomics.
    pub apple_gpu: bool,
    /// A buffer may hold more than 2^32 words.
    pub huge_buffers: bool,
}

impl Apple {
    /// An M1 with 16 GB of memory.
    pub const M1: Self = Self { apple_gpu: true, huge_buffers: false };

    /// What kernels may use on such a device.
    pub fn target(self, name: impl Into<String>) -> Target {
        let mut target = Target::complete(name);
        target.types.remove(&Scalar::F64);
        // Metal's only 64-bit atomics are a minimum and a maximum that return nothing.
        let atomics = BTreeSet::from([Scalar::I32, Scalar::U32, Scalar::F32]);
        let matrices = target.matrices.iter().filter(|_| self.apple_gpu);
        Target {
            storage_atomics: atomics.clone(),
            workgroup_atomics: atomics,
            subgroups: self.apple_gpu,
            matrices: matrices.map(|&shape| MatrixShape { accelerated: true, ..shape }).collect(),
            device_fence: false,
            forward_progress: false,
            flushes_subnormals: true,
            hardware_maths: true,
            max_workgroup_bytes: WORKGROUP_BYTES,
            // The value block takes the index after the last buffer.
            max_buffers: u32::from(SIZES_INDEX) - 1,
            ..target
        }
    }
}

/// A kernel for Metal 3.0.
///
/// Each buffer's index is its slot, and the value block's is the number of buffers. Threadgroups
/// are one-dimensional.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Msl {
    /// The source.
    pub text: String,
    /// The kernel function's name.
    pub entry: String,
    /// The length to give the threadgroup memory at each index.
    pub threadgroup_bytes: Vec<u32>,
}

/// Optimises a kernel and writes it as MSL.
pub fn msl(module: Module, device: Apple) -> Result<Msl> {
    let values_index = module.interface.buffer_count;
    let module = raise(module, Dialect::Metal(device));
    let info = validate(&module, msl::supported_capabilities())?;

    let (mut resources, mut threadgroup_bytes) = (msl::BindingMap::new(), Vec::new());
    for (handle, global) in module.global_variables.iter() {
        if let Some(binding) = global.binding {
            let index = if binding.group == BUFFER_GROUP { binding.binding } else { values_index };
            let mutable = matches!(global.space, naga::AddressSpace::Storage { access }
                if access.contains(naga::StorageAccess::STORE));
            let buffer = u8::try_from(index).ok();
            resources.insert(binding, msl::BindTarget { buffer, mutable, ..Default::default() });
        } else if global.space == naga::AddressSpace::WorkGroup
            && !info.get_entry_point(0)[handle].is_empty()
        {
            let bytes = module.types[global.ty].inner.size(module.to_ctx());
            threadgroup_bytes.push(bytes.next_multiple_of(16));
        }
    }
    if threadgroup_bytes.len() > WORKGROUP_VARIABLES {
        let count = threadgroup_bytes.len();
        let message = format!(
            "the kernel uses {count} workgroup variables, and Metal allows {WORKGROUP_VARIABLES}"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let resources = msl::EntryPointResources {
        resources,
        immediates_buffer: None,
        sizes_buffer: Some(SIZES_INDEX),
    };
    let options = msl::Options {
        lang_version: (3, 0),
        per_entry_point_map: [(module.entry_points[0].name.clone(), resources)].into(),
        fake_missing_bindings: false,
        // The IR does each of these itself, as it does bounds checks.
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..Default::default()
    };
    let (mut text, mut written) = msl::write_string(&module, &info, &options, &Default::default())
        .map_err(Error::internal)?;
    let entry = written.entry_point_names.remove(0).map_err(Error::internal)?;
    for (from, to) in REPLACEMENTS {
        text = text.replace(from, to);
    }
    text = text.replace(&format!("typedef uint {BYTES}["), &format!("typedef uchar {BYTES}["));
    Ok(Msl { text: format!("{PRAGMAS}{text}"), entry, threadgroup_bytes })
}
