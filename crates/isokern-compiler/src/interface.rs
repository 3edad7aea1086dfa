//! What a compiled kernel expects of a launch.
//!
//! A launch hands a back end a list of buffers, by slot, and one block of bytes, the *value
//! block*. The block holds the uniforms that travel by value and the lengths of runtime arrays.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Layout, Location, Scalar};

/// The most bytes in a value block. Uniforms that do not fit arrive in buffers.
pub const MAX_VALUE_BYTES: u32 = (3 << 10) - 16;

/// What a binding is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// `var<storage, read>`.
    Read,
    /// `var<storage, read_write>`.
    ReadWrite,
    /// `var<uniform>` or `var<immediate>`.
    Uniform,
    /// An `acceleration_structure`, as a buffer that is only read.
    Scene,
    /// Three `u32`: the workgroup counts of a [looped](crate::Variant::looped) launch.
    Grid,
    /// An `array<atomic<u32>>` for `debugPrintf`, zero before the launch. Word 0 counts the words
    /// appended after it, those that did not fit included. A record is an index into
    /// [`Interface::prints`], then each argument's bits in two words, the low one first.
    PrintLog,
}

/// How a binding reaches the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Place {
    /// The entry point does not use it.
    Unused,
    /// In a buffer that is aligned to [`Layout::align`] and holds at least [`Layout::size`] bytes.
    Buffer {
        /// The buffer's position in the launch.
        slot: u32,
        /// Where the value block holds the runtime array's element count, as a `u64`.
        length_offset: Option<u32>,
    },
    /// In the value block.
    Value {
        /// Bytes from the start of the block.
        offset: u32,
    },
}

/// A module-scope variable that the host supplies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    /// The name in WGSL.
    pub name: String,
    /// What it is for.
    pub role: Role,
    /// Its type.
    pub layout: Arc<Layout>,
    /// How it reaches the kernel.
    pub place: Place,
}

/// One `debugPrintf` call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Print {
    /// The format string.
    pub format: String,
    /// The types of its arguments.
    pub arguments: Vec<Scalar>,
}

/// Something in a kernel whose result may differ between devices.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caveat {
    /// What it is, as a sentence without its full stop.
    pub message: String,
    /// Where it first occurs.
    pub location: Option<Location>,
}

/// What a compiled kernel expects of a launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// The entry point's name.
    pub entry: String,
    /// The invocations of a workgroup along each axis.
    pub workgroup_size: [u32; 3],
    /// The declared bindings in order, then one [`Role::Grid`] and one [`Role::PrintLog`].
    pub bindings: Vec<Binding>,
    /// How many buffers a launch passes.
    pub buffer_count: u32,
    /// The size of the value block, a multiple of 16.
    pub value_bytes: u32,
    /// The `debugPrintf` calls.
    pub prints: Vec<Print>,
    /// Where the kernel leaves the promise of equal bits.
    pub caveats: Vec<Caveat>,
}
