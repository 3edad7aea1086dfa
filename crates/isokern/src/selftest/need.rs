//! What a case asks of a device.

use super::value::scalar_named;
use crate::{Capabilities, Scalar};

/// A capability, as a `needs` directive names it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Need {
    Exact,
    Subnormals,
    ForwardProgress,
    DeviceFence,
    Subgroups,
    Type(Scalar),
    StorageAtomic(Scalar),
    WorkgroupAtomic(Scalar),
    Matrix(u32, Scalar, Scalar),
    Invocations(u32),
    WorkgroupBytes(u32),
    PrivateBytes(u32),
    Buffers(u32),
}

impl Need {
    pub fn parse(word: &str) -> Option<Self> {
        Some(match word.split(['_', '=']).collect::<Vec<_>>()[..] {
            ["exact"] => Self::Exact,
            ["subnormals"] => Self::Subnormals,
            ["forward", "progress"] => Self::ForwardProgress,
            ["device", "fence"] => Self::DeviceFence,
            ["subgroups"] => Self::Subgroups,
            [name] => Self::Type(scalar_named(name)?),
            ["storage", "atomic", name] => Self::StorageAtomic(scalar_named(name)?),
            ["workgroup", "atomic", name] => Self::WorkgroupAtomic(scalar_named(name)?),
            ["matrix", size, input, output] => {
                Self::Matrix(size.parse().ok()?, scalar_named(input)?, scalar_named(output)?)
            }
            ["invocations", count] => Self::Invocations(count.parse().ok()?),
            ["workgroup", "bytes", count] => Self::WorkgroupBytes(count.parse().ok()?),
            ["private", "bytes", count] => Self::PrivateBytes(count.parse().ok()?),
            ["buffers", count] => Self::Buffers(count.parse().ok()?),
            _ => return None,
        })
    }

    pub fn is_met(self, device: &Capabilities) -> bool {
        match self {
            Self::Exact => device.exact,
            Self::Subnormals => device.exact && !device.flushes_subnormals,
            Self::ForwardProgress => device.forward_progress,
            Self::DeviceFence => device.device_fence,
            Self::Subgroups => device.subgroups,
            Self::Type(scalar) => device.types.contains(&scalar),
            Self::StorageAtomic(scalar) => device.storage_atomics.contains(&scalar),
            Self::WorkgroupAtomic(scalar) => device.workgroup_atomics.contains(&scalar),
            Self::Matrix(size, input, output) => (device.matrices.iter())
                .any(|shape| (shape.size, shape.input, shape.output) == (size, input, output)),
            Self::Invocations(count) => count <= device.max_workgroup_invocations,
            Self::WorkgroupBytes(count) => count <= device.max_workgroup_bytes,
            Self::PrivateBytes(count) => count <= device.max_private_bytes,
            Self::Buffers(count) => count <= device.max_buffers,
        }
    }

    /// Whether the source shows the need, so that a device without it must refuse the kernel.
    pub fn is_enforced(self) -> bool {
        !matches!(self, Self::Exact | Self::Subnormals | Self::ForwardProgress)
    }
}
