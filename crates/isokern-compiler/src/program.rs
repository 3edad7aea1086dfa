//! What to compile: the program, the device that it is for, and the form that it takes there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Scalar;

/// One piece of WGSL, with the name that errors call it by.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    /// Usually a file name.
    pub name: Arc<str>,
    /// The WGSL.
    pub text: Arc<str>,
}

/// How freely floating-point arithmetic may be rewritten.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Math {
    /// Nothing is fused or approximated, so every exact device gives the same bits.
    #[default]
    Exact,
    /// Multiplies and adds may fuse, and the hardware's approximations may be used.
    Fast,
}

/// WGSL sources linked into one module, and the choices that make one kernel of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Program {
    /// The sources, in any order.
    pub sources: Vec<Source>,
    /// The compute entry point; `None` where there is only one.
    pub entry: Option<String>,
    /// Linked names: a type makes an alias, and an expression a constant.
    pub defines: BTreeMap<String, String>,
    /// The values of `override` declarations, as the bits of an `f64`.
    pub overrides: BTreeMap<String, u64>,
    /// The arithmetic mode.
    pub math: Math,
}

impl Program {
    /// A program of one source.
    pub fn new(name: impl Into<Arc<str>>, text: impl Into<Arc<str>>) -> Self {
        Self::default().link(name, text)
    }

    /// Adds a source. Its declarations and those of the other sources all see each other.
    pub fn link(mut self, name: impl Into<Arc<str>>, text: impl Into<Arc<str>>) -> Self {
        self.sources.push(Source { name: name.into(), text: text.into() });
        self
    }

    /// Chooses the entry point.
    pub fn entry(mut self, name: impl Into<String>) -> Self {
        self.entry = Some(name.into());
        self
    }

    /// Declares a type alias (`"T"`, `"f32"`) or a constant (`"TILE"`, `16`).
    pub fn define(mut self, name: impl Into<String>, text: impl ToString) -> Self {
        self.defines.insert(name.into(), text.to_string());
        self
    }

    /// Gives an `override`, by name or by `@id`, its value.
    pub fn set_override(mut self, name: impl Into<String>, value: impl Into<f64>) -> Self {
        self.overrides.insert(name.into(), value.into().to_bits());
        self
    }

    /// Chooses the arithmetic mode.
    pub fn math(mut self, math: Math) -> Self {
        self.math = math;
        self
    }
}

/// One kind of cooperative matrix product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MatrixShape {
    /// Rows and columns of every operand.
    pub size: u32,
    /// The elements of the two factors.
    pub input: Scalar,
    /// The elements of the accumulator.
    pub output: Scalar,
    /// Whether matrix units compute it, as opposed to ordinary arithmetic.
    pub accelerated: bool,
}

/// What kernels may use on a device. A kernel that needs more is refused when compiled.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    /// The device, as errors name it.
    pub name: String,
    /// The scalar types.
    pub types: BTreeSet<Scalar>,
    /// The types of atomics in storage.
    pub storage_atomics: BTreeSet<Scalar>,
    /// The types of atomics in workgroup memory.
    pub workgroup_atomics: BTreeSet<Scalar>,
    /// Subgroup operations, over 32 lanes.
    pub subgroups: bool,
    /// The cooperative matrix products.
    pub matrices: Vec<MatrixShape>,
    /// `deviceFence()`.
    pub device_fence: bool,
    /// Whether a workgroup that has started keeps running while others wait for it.
    pub forward_progress: bool,
    /// Whether f32 arithmetic treats subnormals as zero.
    pub flushes_subnormals: bool,
    /// Whether [`Math::Fast`] has hardware approximations of `exp2`, `log2`, `sin` and the like.
    pub hardware_maths: bool,
    /// The most invocations in a workgroup.
    pub max_workgroup_invocations: u32,
    /// The most bytes of workgroup memory.
    pub max_workgroup_bytes: u32,
    /// The most bytes of private and function memory for one invocation.
    pub max_private_bytes: u32,
    /// The most buffers that one kernel uses.
    pub max_buffers: u32,
}

impl Target {
    /// A target with every feature, computed by ordinary arithmetic.
    pub fn complete(name: impl Into<String>) -> Self {
        use Scalar::{F16, F32, I32, I64, U32, U64};
        let atomics = BTreeSet::from([I32, U32, I64, U64, F32]);
        let shapes = |size| {
            [(F16, F16), (F16, F32), (F32, F32)].map(|(input, output)| MatrixShape {
                size,
                input,
                output,
                accelerated: false,
            })
        };
        Self {
            name: name.into(),
            types: Scalar::ALL.into(),
            storage_atomics: atomics.clone(),
            workgroup_atomics: atomics,
            subgroups: true,
            matrices: [shapes(8), shapes(16)].concat(),
            device_fence: true,
            forward_progress: true,
            flushes_subnormals: false,
            hardware_maths: false,
            max_workgroup_invocations: 1024,
            max_workgroup_bytes: 256 << 10,
            max_private_bytes: 256 << 10,
            max_buffers: 128,
        }
    }
}

/// One of the forms in which a kernel can be compiled. All forms write the same bits.
///
/// The default suits most launches; the runtime asks for another when a launch needs it.
/// [`Interface::bindings`](crate::Interface::bindings) has the same entries, in the same order,
/// in every form, and only `known` leaves their places unchanged.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    /// Arrays may have 2^31 elements or more, so bounds checks compare 64 bits. The CPU needs
    /// this form for a buffer of 2^31 bytes.
    pub wide_lengths: bool,
    /// The grid is the [`Role::Grid`](crate::Role::Grid) binding, of fewer than 2^32 workgroups.
    /// Any one-dimensional grid may be launched: its workgroups take the real ones in turn.
    pub looped: bool,
    /// The indices of the uniform bindings that arrive in a buffer, not by value.
    pub buffered: BTreeSet<usize>,
    /// The 32-bit words of the value block that are fixed, by byte offset.
    pub known: BTreeMap<u32, u32>,
    /// Faster code is worth a longer compilation.
    pub thorough: bool,
}
