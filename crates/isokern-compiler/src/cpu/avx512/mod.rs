//! Compiles lane IR for x86-64 with AVX-512.
//!
//! Cranelift stops at 128 bits, and has no masks or gathers. AVX-512 has an instruction for nearly
//! every node of the lane IR, so this emitter is little more than a table, with Cranelift's
//! register allocator. A `V64` takes two registers.

mod encode;
mod memory;
mod scalar;
mod select;
mod vector;

use regalloc2::{
    Allocation, Block, Edit, InstOrEdit, InstRange, MachineEnv, Operand, Output, PReg, PRegSet,
    RegClass, RegallocOptions, VReg,
};

use super::Code;
use super::lanes::Function;
use crate::{Error, Result};
use encode::{Encoder, GPR, Inst, K, SCRATCH, SLOT_BYTES, ZMM};

/// The features that the code uses.
pub(super) const FEATURES: [&str; 8] =
    ["avx512f", "avx512vl", "avx512dq", "avx512bw", "avx512cd", "bmi1", "bmi2", "popcnt"];

/// `push` rbx, rbp and r12 to r15.
const PROLOGUE: [u8; 10] = [0x53, 0x55, 0x41, 0x54, 0x41, 0x55, 0x41, 0x56, 0x41, 0x57];
/// `pop` them, `vzeroupper` and `ret`.
const EPILOGUE: [u8; 14] =
    [0x41, 0x5f, 0x41, 0x5e, 0x41, 0x5d, 0x41, 0x5c, 0x5d, 0x5b, 0xc5, 0xf8, 0x77, 0xc3];

/// A condition code. Its lowest bit negates it.
type Condition = u8;

#[derive(Default)]
struct MachineBlock {
    /// Its instructions, of which the last only stands for its end.
    insts: std::ops::Range<usize>,
    params: Vec<VReg>,
    predecessors: Vec<Block>,
    successors: Vec<Block>,
    /// With one successor, its arguments; with two, what chooses the first.
    args: Vec<VReg>,
    condition: Condition,
    cold: bool,
}

/// Instructions on virtual registers.
#[derive(Default)]
struct Machine {
    blocks: Vec<MachineBlock>,
    /// An instruction; or the end of a block, with whether it returns.
    insts: Vec<std::result::Result<Inst, bool>>,
    registers: usize,
    pool: Vec<u8>,
}

pub(super) fn compile(function: &Function, mut code: Code) -> Result<Code> {
    let machine = select::select(function);
    let set = |class, numbers: &mut dyn Iterator<Item = usize>| {
        numbers.fold(PRegSet::empty(), |set, number| set.with(PReg::new(number, class)))
    };
    let environment = MachineEnv {
        preferred_regs_by_class: [
            set(GPR, &mut (0..16).filter(|&number| number != 4 && number != SCRATCH.into())),
            set(ZMM, &mut (0..32)),
            set(K, &mut (1..8)),
        ],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..Default::default() };
    let allocated = regalloc2::run(&machine, &environment, &options).map_err(Error::internal)?;
    code.bytes = machine.assemble(&allocated, code.scratch_bytes);
    code.scratch_bytes += allocated.num_spillslots * SLOT_BYTES;
    Ok(code)
}

impl Machine {
    fn assemble(&self, allocated: &Output, spills: usize) -> Vec<u8> {
        let all = 0..self.blocks.len();
        let is_empty = |index: usize| {
            let jumps = index > 0 && self.blocks[index].successors.len() == 1;
            jumps && allocated.block_insts_and_edits(self, Block::new(index)).count() == 1
        };
        // Jumps go past empty blocks. An endless loop of them keeps the one that is reached twice.
        let mut targets: Vec<_> = all.clone().collect();
        for index in all.clone().rev().filter(|&index| is_empty(index)) {
            targets[index] = follow(&targets, self.blocks[index].successors[0].index());
        }
        let kept = |cold| {
            all.clone()
                .filter(|&index| targets[index] == index)
                .filter(move |&index| self.blocks[index].cold == cold)
        };
        let layout: Vec<_> = kept(false).chain(kept(true)).collect();

        let mut out = Encoder { bytes: PROLOGUE.to_vec(), spills, pool_uses: Vec::new() };
        let (mut starts, mut jumps) = (vec![0; self.blocks.len()], Vec::new());
        for (position, &index) in layout.iter().enumerate() {
            starts[index] = out.bytes.len();
            for item in allocated.block_insts_and_edits(self, Block::new(index)) {
                match item {
                    InstOrEdit::Edit(&Edit::Move { from, to }) => out.copy(from, to),
                    InstOrEdit::Inst(inst) => match &self.insts[inst.index()] {
                        Ok(plain) => out.encode(plain, allocated.inst_allocs(inst)),
                        Err(returns) => out.bytes.extend(EPILOGUE.iter().filter(|_| *returns)),
                    },
                }
            }
            let (block, next) = (&self.blocks[index], layout.get(position + 1));
            let mut ways: Vec<_> =
                block.successors.iter().map(|way| follow(&targets, way.index())).collect();
            let mut jump = |opcode: &[u8], target| {
                out.bytes.extend(opcode.iter().chain(&[0; 4]));
                jumps.push((out.bytes.len() - 4, target));
            };
            if let [first, _] = ways[..] {
                let negate = Some(&first) == next;
                jump(
                    &[0x0f, 0x80 | block.condition ^ u8::from(negate)],
                    ways.remove(negate.into()),
                );
            }
            ways.iter().filter(|&way| Some(way) != next).for_each(|&way| jump(&[0xe9], way));
        }

        let (mut bytes, pool_uses) = (out.bytes, out.pool_uses);
        bytes.resize(bytes.len().next_multiple_of(64), 0xcc);
        let (pool, jumps) =
            (bytes.len(), jumps.into_iter().map(|(at, target)| (at, starts[target])));
        for (at, target) in jumps.chain(pool_uses.into_iter().map(|at| (at, pool))) {
            let addend = i32::from_le_bytes(std::array::from_fn(|byte| bytes[at + byte]));
            bytes[at..at + 4]
                .copy_from_slice(&(addend + target as i32 - at as i32 - 4).to_le_bytes());
        }
        bytes.extend(&self.pool);
        bytes
    }
}

fn follow(targets: &[usize], mut block: usize) -> usize {
    while targets[block] != block {
        block = targets[block];
    }
    block
}

impl Encoder {
    fn copy(&mut self, from: Allocation, to: Allocation) {
        let operands = if to.is_stack() { [from, to] } else { [to, from] };
        let class = operands[0].as_reg().expect("one end of a move is a register").class();
        self.encode(&Inst::copy(class, to.is_stack()), &operands);
    }
}

impl regalloc2::Function for Machine {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(regalloc2::Inst::new(insts.start), regalloc2::Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()], Err(true))
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()], Err(false))
    }

    fn branch_blockparams(&self, block: Block, _: regalloc2::Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].args
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[Operand] {
        self.insts[inst.index()].as_ref().map_or(&[], |inst| &inst.operands)
    }

    fn inst_clobbers(&self, _: regalloc2::Inst) -> PRegSet {
        PRegSet::empty()
    }

    fn num_vregs(&self) -> usize {
        self.registers
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == ZMM { 64 / SLOT_BYTES } else { 1 }
    }
}
