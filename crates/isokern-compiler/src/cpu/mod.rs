//! Machine code for the CPU.
//!
//! A kernel becomes one function that runs a [`Range`] of workgroups, a gang of invocations at a
//! time on SIMD lanes. It reaches everything through its one argument, the address of a thread's
//! scratch memory, so the code may be stored and loaded anywhere.

mod avx512;
mod clif;
mod lanes;
mod plan;
mod vectorise;

use serde::{Deserialize, Serialize};

use crate::ir::{Builder, Inst, Module, Op, Pure, Space, SubgroupOp, Type};
use crate::{Result, Scalar, Target, passes};
use plan::Plan;

/// The instructions that code may use, beyond its architecture's baseline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Processor {
    /// Their names, as in Rust's `target_feature`.
    pub features: Vec<&'static str>,
}

impl Processor {
    /// The processor that this program runs on.
    pub fn host() -> Self {
        macro_rules! detected {
            ($test:ident: $($name:tt)*) => {
                [$(std::arch::$test!($name).then_some($name)),*].into_iter().flatten().collect()
            };
        }
        #[cfg(target_arch = "x86_64")]
        let features = detected!(is_x86_feature_detected:
            "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "avx" "avx2" "fma" "bmi1" "bmi2" "lzcnt"
            "avx512f" "avx512vl" "avx512dq" "avx512bw" "avx512cd" "avx512vpopcntdq");
        #[cfg(target_arch = "aarch64")]
        let features = detected!(is_aarch64_feature_detected: "lse");
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let features = Vec::new();
        Self { features }
    }

    /// What kernels may use on it.
    pub fn target(&self) -> Target {
        Target::complete(format!("{} processor", std::env::consts::ARCH))
    }

    fn has(&self, feature: &str) -> bool {
        self.features.contains(&feature)
    }
}

/// What one call of a kernel runs. It lies at the start of the scratch memory.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Range {
    /// The first workgroup along x, a multiple of [`Code::group_step`].
    pub first: u32,
    /// The workgroup after the last, which is greater than `first`.
    pub end: u32,
    /// Their position along y and z.
    pub row: [u32; 2],
    /// The size of the whole grid.
    pub counts: [u32; 3],
    /// The line of each workgroup to run, below [`Code::lines`].
    pub line: u32,
    /// The buffers that other threads use meanwhile.
    pub sharing: Sharing,
    /// The address of [`Code::tables`].
    pub tables: u64,
}

/// The buffers that other threads use during a call. Atomics on the rest take no lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Sharing {
    /// None.
    Nothing,
    /// All but the [`Code::totals`].
    AllButTotals,
    /// All.
    All,
}

/// A function that code calls where the processor has no instruction for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is the C function that does that, on `f32` or `f64`")]
pub enum Helper {
    Fma,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
}

/// A place in the code that must be given the address of a [`Helper`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Import {
    /// The offset of eight bytes.
    pub at: usize,
    /// The function.
    pub helper: Helper,
    /// Whether it takes `f64`.
    pub double: bool,
}

/// A compiled kernel: a `fn(scratch: *mut u8)`, and what it needs. It follows the System V
/// convention on x86-64, and elsewhere C's.
///
/// The scratch memory is aligned to 64 bytes, and its first [`Code::BUFFERS`] bytes start as zero.
/// The caller fills in the [`Range`], the buffers and the value block, and sets the processor to
/// round to nearest, keep subnormals and trap on nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Code {
    /// The machine code, which starts at its first byte and is aligned to 64.
    pub bytes: Vec<u8>,
    /// The addresses to fill in.
    pub imports: Vec<Import>,
    /// Constant data.
    pub tables: Vec<u8>,
    /// The size of the scratch memory.
    pub scratch_bytes: usize,
    /// The stack that a call takes.
    pub stack_bytes: usize,
    /// Where the scratch memory holds the value block.
    pub values_offset: usize,
    /// The workgroups along x that run together.
    pub group_step: u32,
    /// The parts of a workgroup that separate calls run, in any order.
    pub lines: u32,
    /// The slots and elements of the buffers that the kernel only adds to, never learning what they
    /// hold. A thread may add to zeros of its own instead, and add those to the buffer at the end.
    pub totals: Vec<(u32, Scalar)>,
    /// Whether a workgroup may wait for an earlier one.
    pub waits: bool,
}

impl Code {
    /// Where the scratch memory holds each buffer's address and size in bytes, as `[u64; 2]`.
    pub const BUFFERS: usize = plan::BUFFERS;
}

/// Optimises a kernel and compiles it. This needs a large stack.
pub fn emit(module: Module, processor: &Processor) -> Result<Code> {
    let avx512 = avx512::FEATURES.iter().all(|feature| processor.has(feature));
    let (plan, function, frame_bytes) = prepare(module, processor, avx512);
    let frames = if plan.barriers { plan.gangs as usize } else { 1 };
    let code = Code {
        scratch_bytes: plan.frames + frames * frame_bytes as usize,
        values_offset: plan.values,
        group_step: plan.group_step,
        waits: plan.waits,
        lines: plan.lines,
        totals: plan.totals.iter().map(|&(_, total)| total).collect(),
        tables: plan.tables,
        ..Code::default()
    };
    if avx512 {
        avx512::compile(&function, code)
    } else {
        clif::compile(&function, processor, code)
    }
}

/// The kernel in Cranelift's IR. This needs a large stack.
pub fn emit_clif(module: Module, processor: &Processor) -> Result<String> {
    clif::text(&prepare(module, processor, false).1, processor)
}

fn prepare(
    mut module: Module,
    processor: &Processor,
    avx512: bool,
) -> (Plan, lanes::Function, u64) {
    passes::optimize(&mut module);
    let private: Vec<_> =
        module.variables.values().map(|var| var.space == Space::Private).collect();
    passes::expand(&mut module, |inst: &Inst, builder: &Builder| match inst.op {
        Op::Pure(Pure::UMulHigh | Pure::SMulHigh) => builder.ty(inst.args[0]) == Type::I64,
        Op::Pure(Pure::CountOnes) => avx512 && !processor.has("avx512vpopcntdq"),
        // The lanes of an index may well share their quotient by a larger constant.
        Op::Pure(Pure::UDiv | Pure::URem | Pure::SDiv | Pure::SRem) => builder
            .module
            .constant(inst.args[1])
            .is_some_and(|divisor| !(129..1 << 16).contains(&divisor)),
        Op::Pure(Pure::UDot4 | Pure::SDot4 | Pure::ReverseBits) => true,
        Op::Subgroup(SubgroupOp::Match | SubgroupOp::MatrixMulAdd(_)) | Op::LoadTile { .. } => true,
        Op::Clear(var) => private[var.as_u32() as usize],
        _ => false,
    });
    passes::optimize(&mut module);
    let translate = |vectors| {
        let plan = Plan::new(&module, avx512, vectors);
        let (function, frame_bytes) = vectorise::vectorise(&module, &plan);
        (plan, function, frame_bytes)
    };
    let narrowest = translate(1);
    let vectors = narrowest.0.best_vectors(&narrowest.1);
    if vectors > narrowest.0.vectors { translate(vectors) } else { narrowest }
}
