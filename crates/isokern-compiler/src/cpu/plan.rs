//! How a kernel's invocations map to lanes, and its memory to a thread's scratch memory.
//!
//! Scratch memory holds, in order: the [`Range`](super::Range), some working space, each buffer's
//! address and size, the value block, workgroup memory, and the frames. A frame belongs to one
//! gang: where it carries on, its private variables, and what it keeps across barriers and calls.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};

use super::lanes::Function;
use crate::Scalar;
use crate::ir::{
    AtomicOp, Func, Inst, Kind, Module, Op, Reduction, SUBGROUP_SIZE, Space, Value, Var,
};

/// Bytes that stay zero, for loads that are out of bounds.
pub(super) const ZEROS: usize = 64;
/// Bytes for stores that are out of bounds, and for other short-lived scalars.
pub(super) const DISCARD: usize = 128;
/// Arrays of one value for each lane: a result, an index, and four components.
pub(super) const LANE_ARRAYS: usize = 192;
pub(super) const LANE_ARRAY_BYTES: usize = 8 * MAX_WIDTH;
pub(super) const BUFFERS: usize = LANE_ARRAYS + 6 * LANE_ARRAY_BYTES;

/// The most lanes in a gang.
const MAX_WIDTH: usize = 64;

/// A gang is not widened past this much code.
const MAX_NODES: usize = 6000;

pub(super) struct Plan {
    /// Whether the processor has masked accesses, gathers, permutes and f16 conversions.
    pub avx512: bool,
    pub huge_buffers: bool,
    /// The lanes of a vector, and the vectors of a gang.
    pub lanes: usize,
    pub vectors: usize,
    /// Whether a gang is one row of several workgroups that lie side by side.
    pub spans_groups: bool,
    /// The workgroups that run together, and the gangs that they take.
    pub group_step: u32,
    pub gangs: u32,
    /// Into how many calls each workgroup is split, so that memory is swept along whole rows.
    pub lines: u32,
    /// The buffers that are only added to, with their slots and elements.
    pub totals: Vec<(Var, (u32, Scalar))>,
    /// Whether gangs wait for each other.
    pub barriers: bool,
    /// Whether a workgroup may wait for an earlier one.
    pub waits: bool,
    /// Where each variable is: in scratch memory, a frame or the tables. For a buffer, its address.
    pub offsets: SecondaryMap<Var, u64>,
    pub tables: Vec<u8>,
    pub values: usize,
    pub frames: usize,
    /// The bytes of a frame before the values that it keeps.
    pub frame_reserved: u64,
}

impl Plan {
    /// A plan for gangs of `vectors` vectors, unless the kernel needs another number.
    pub fn new(module: &Module, avx512: bool, vectors: usize) -> Self {
        let (mut subgroups, mut barriers, mut waits, mut loops) = (false, false, false, false);
        module.for_each_inst(&mut |inst| match &inst.op {
            Op::Subgroup(_) => subgroups = true,
            Op::Barrier => barriers = true,
            Op::Construct(construct) => loops |= matches!(construct.kind, Kind::Loop(_)),
            Op::Fence | Op::Atomic(_, AtomicOp::Exchange | AtomicOp::CompareExchange) => {
                waits = true
            }
            Op::Load(access) => {
                let storage = matches!(module.variables[access.var].space, Space::Buffer { .. });
                waits |= storage && module.linear(access).atomic;
            }
            _ => {}
        });
        let variables = module.used_variables();
        let shares = variables.iter().any(|&var| module.variables[var].space == Space::Workgroup);
        let (lanes, count) = (if avx512 { 16 } else { 4 }, module.invocations() as usize);
        let row = module.interface.workgroup_size[0] as usize;
        let wanted = (vectors * lanes).min(MAX_WIDTH);
        let independent = !(subgroups || barriers || waits || shares);
        let spans_groups =
            independent && row < wanted && (row == count || row >= 4 && wanted.is_multiple_of(row));
        let width = match (subgroups, spans_groups) {
            (true, _) => SUBGROUP_SIZE as usize,
            (_, true) => wanted,
            _ => wanted.min(count.next_power_of_two()).max(lanes),
        };
        let gangs = if spans_groups { count / row } else { count.div_ceil(width) } as u32;
        // A kernel with loops may well read much that the rows of a workgroup share.
        let sweeps = independent && !loops && (spans_groups || row.is_multiple_of(width));
        let lines = if sweeps { (count / row) as u32 } else { 1 };

        let values = (BUFFERS + 16 * module.interface.buffer_count as usize).next_multiple_of(64);
        let mut frames = (values + module.interface.value_bytes as usize).next_multiple_of(64);
        let mut private = Self::return_slot(Func::new(module.functions.len())).next_multiple_of(64);
        let (mut offsets, mut tables) = (SecondaryMap::new(), Vec::new());
        for var in variables {
            let size = module.variables[var].layout.size() as usize;
            let take = |end: &mut usize, size: usize| {
                std::mem::replace(end, *end + size.next_multiple_of(64))
            };
            offsets[var] = match &module.variables[var].space {
                Space::Buffer { slot, .. } => BUFFERS + 16 * *slot as usize,
                Space::Values(offset) => values + *offset as usize,
                Space::Workgroup => take(&mut frames, size),
                Space::Private => take(&mut private, size * width),
                Space::Constant(bytes) => {
                    let start = tables.len();
                    tables.extend_from_slice(bytes);
                    tables.resize(start + size.max(bytes.len()).next_multiple_of(8), 0);
                    start
                }
            } as u64;
        }
        Self {
            avx512,
            huge_buffers: module.wide_lengths,
            lanes,
            vectors: width / lanes,
            spans_groups,
            group_step: if spans_groups { (width / row) as u32 } else { 1 },
            gangs: gangs / lines,
            lines,
            totals: totals(module),
            barriers: barriers && gangs > 1,
            waits,
            offsets,
            tables,
            values,
            frames,
            frame_reserved: private as u64,
        }
    }

    /// The vectors that a gang should have, judging by the function that this plan gave.
    ///
    /// More of them hide latency and share the scalar work, until registers run out, the code
    /// outgrows the processor's caches, or too many lanes idle in divergent code.
    pub fn best_vectors(&self, function: &Function) -> usize {
        let (vectors, masks) = function.pressure();
        let blocks = function.order.iter().map(|&block| &function.blocks[block]);
        let size: usize = blocks.map(|block| block.nodes.len() >> u8::from(block.cold)).sum();
        let fitting = match self.avx512 {
            // Each gang pays for each barrier, which costs more than some spills do.
            true if self.barriers => (96 / vectors.max(1)).clamp(2, 4),
            true => (40 / vectors.max(1)).min((10 / masks.max(1)).max(2)).min(4),
            false => (32 / (vectors + masks).max(1)).clamp(2, 8),
        };
        1 << fitting.min(MAX_NODES / size.max(1)).max(1).ilog2()
    }

    /// The lanes of a gang.
    pub fn width(&self) -> usize {
        self.lanes * self.vectors
    }

    /// What each gang adds to the position of the one before.
    pub fn gang_step(&self) -> u32 {
        if self.spans_groups { 1 } else { self.width() as u32 }
    }

    /// Where a frame holds the index of the call that a function will return to.
    pub fn return_slot(function: Func) -> usize {
        4 + 4 * function.index()
    }

    pub fn ends_phase(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Call(_)) || self.barriers && matches!(inst.op, Op::Barrier)
    }
}

/// The values that something reads.
pub(super) fn used_values(module: &Module) -> EntitySet<Value> {
    let mut used = EntitySet::new();
    module.for_each_inst(&mut |inst| used.extend(inst.operands()));
    for function in module.functions.values() {
        function.body.for_each_exit(&mut |exit| used.extend(exit.args().iter().copied()));
    }
    used
}

fn totals(module: &Module) -> Vec<(Var, (u32, Scalar))> {
    let (used, mut others) = (used_values(module), EntitySet::new());
    module.for_each_inst(&mut |inst| {
        let adds =
            matches!(inst.op, Op::Atomic(_, AtomicOp::Combine(Reduction::Add | Reduction::FAdd)));
        if !adds || inst.results.iter().any(|&result| used.contains(result)) {
            others.extend(inst.op.var());
        }
    });
    let total = |var: Var| match module.variables[var].space {
        Space::Buffer { slot, .. } if !others.contains(var) => {
            Some((var, (slot, module.variables[var].layout.scalar()?)))
        }
        _ => None,
    };
    module.used_variables().into_iter().filter_map(total).collect()
}
