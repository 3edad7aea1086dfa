//! Chooses instructions, from the last node to the first: a node that was folded into all its
//! users is never asked for, and so is left out.

use cranelift_entity::SecondaryMap;
use regalloc2::{Operand, RegClass, VReg};
use rustc_hash::FxHashMap;

use super::encode::{GPR, Inst, K, Rm, ZMM, evex, legacy, scratch, vex};
use super::{Machine, MachineBlock};
use crate::cpu::lanes::{Block, End, Function, Op, Ty, Val};

pub(super) struct Selector<'a> {
    pub function: &'a Function,
    /// The registers of each value that has been asked for.
    registers: SecondaryMap<Val, [Option<VReg>; 2]>,
    register_count: usize,
    /// How many uses each value has, and the block that defines it.
    uses: SecondaryMap<Val, (u32, Option<Block>)>,
    block: Block,
    /// The instructions of the current node, in order.
    insts: Vec<Inst>,
    pool: Vec<u8>,
    pooled: FxHashMap<Vec<u8>, u32>,
}

pub(super) fn used(register: VReg) -> Operand {
    Operand::reg_use(register)
}

pub(super) fn defined(register: VReg) -> Operand {
    Operand::reg_def(register)
}

pub(super) fn direct(register: VReg) -> Rm<Operand> {
    Rm::Register(used(register))
}

fn class(ty: Ty) -> RegClass {
    match ty {
        Ty::Mask => K,
        Ty::V32 | Ty::V64 => ZMM,
        _ => GPR,
    }
}

pub(super) fn halves(ty: Ty) -> std::ops::Range<usize> {
    0..if ty == Ty::V64 { 2 } else { 1 }
}

pub(super) fn select(function: &Function) -> Machine {
    let mut selector = Selector {
        function,
        registers: SecondaryMap::new(),
        register_count: 0,
        uses: SecondaryMap::new(),
        block: function.order[0],
        insts: Vec::new(),
        pool: Vec::new(),
        pooled: FxHashMap::default(),
    };
    let mut indices = SecondaryMap::<Block, usize>::new();
    for (index, &block) in function.order.iter().enumerate() {
        let (data, uses) = (&function.blocks[block], &mut selector.uses);
        indices[block] = index;
        data.params.iter().chain(&data.nodes).for_each(|&value| uses[value].1 = Some(block));
        let args = data.nodes.iter().flat_map(|&value| &function.nodes[value].args);
        args.chain(data.end.operands()).for_each(|&arg| uses[arg].0 += 1);
    }
    let mut blocks: Vec<_> =
        function.order.iter().rev().map(|&block| selector.block(block)).collect();
    let mut machine =
        Machine { registers: selector.register_count, pool: selector.pool, ..Machine::default() };
    for &block in &function.order {
        let (mut made, insts) = blocks.pop().expect("there is one for each block");
        let successors = function.blocks[block].end.successors();
        made.successors =
            successors.iter().map(|&next| regalloc2::Block::new(indices[next])).collect();
        made.insts = machine.insts.len()..machine.insts.len() + insts.len() + 1;
        machine.insts.extend(insts.into_iter().rev().map(Ok).chain([Err(successors.is_empty())]));
        machine.blocks.push(made);
    }
    for index in 0..machine.blocks.len() {
        for next in machine.blocks[index].successors.clone() {
            machine.blocks[next.index()].predecessors.push(regalloc2::Block::new(index));
        }
    }
    machine
}

impl Selector<'_> {
    /// A block, and its instructions backwards.
    fn block(&mut self, block: Block) -> (MachineBlock, Vec<Inst>) {
        let (function, data) = (self.function, &self.function.blocks[block]);
        let mut made = MachineBlock { cold: data.cold, ..MachineBlock::default() };
        let parts = |&value: &Val| halves(function.ty(value)).map(move |half| (value, half));
        self.block = block;
        match &data.end {
            End::Return => {}
            End::Jump(_, args) => {
                made.args =
                    args.iter().flat_map(parts).map(|(v, half)| self.part(v, half)).collect()
            }
            End::Branch(condition, _) => made.condition = self.test(*condition),
        }
        let mut backwards: Vec<_> = self.insts.drain(..).rev().collect();
        for &value in data.nodes.iter().rev() {
            if function.nodes[value].op.has_effect() || self.registers[value] != [None; 2] {
                self.node(value);
                backwards.extend(self.insts.drain(..).rev());
            }
        }
        if block != function.order[0] {
            made.params =
                data.params.iter().flat_map(parts).map(|(v, half)| self.result(v, half)).collect();
        }
        (made, backwards)
    }

    fn node(&mut self, value: Val) {
        let node = &self.function.nodes[value];
        match node.op {
            Op::Fixed(mem) | Op::Load(mem) => self.load(value, mem, &node.args),
            Op::Rows(mem) => self.rows(value, mem, &node.args),
            Op::Broadcast(mem) => self.broadcast(value, mem, &node.args),
            Op::Store(mem) => self.store(mem, &node.args),
            Op::Atomic(op, mem) => self.atomic(value, op, mem, &node.args),
            Op::Fence => self.fence(),
            _ if node.ty == Ty::Mask => self.mask(value, node),
            _ if node.ty.is_vector() => self.vector(value, node),
            _ => self.scalar(value, node),
        }
    }

    pub fn push(&mut self, inst: Inst) {
        self.insts.push(inst);
    }

    pub fn temporary(&mut self, class: RegClass) -> VReg {
        self.register_count += 1;
        VReg::new(self.register_count - 1, class)
    }

    /// Adds an instruction whose `reg` field is a new register.
    pub fn compute(&mut self, class: RegClass, inst: Inst) -> VReg {
        let register = self.temporary(class);
        self.push(inst.reg(defined(register)));
        register
    }

    /// The register of half of a value that is not a constant.
    pub fn result(&mut self, value: Val, half: usize) -> VReg {
        let node = &self.function.nodes[value];
        let half = if matches!(node.op, Op::Splat | Op::Broadcast(_)) { 0 } else { half };
        let register =
            self.registers[value][half].unwrap_or_else(|| self.temporary(class(node.ty)));
        self.registers[value][half] = Some(register);
        register
    }

    /// Whether the node being selected is a value's only user, and near it.
    pub fn owns(&self, value: Val) -> bool {
        self.uses[value] == (1, Some(self.block))
    }

    /// Whether a value is made in the loop that the node being selected is in.
    pub fn is_local(&self, value: Val) -> bool {
        let depth = |block| self.function.blocks[block].loop_depth;
        self.uses[value].1.is_some_and(|block| depth(block) == depth(self.block))
    }

    pub fn is_scratch(&self, value: Val) -> bool {
        value == self.function.blocks[self.function.order[0]].params[0]
    }

    pub fn register(&mut self, value: Val) -> VReg {
        self.part(value, 0)
    }

    /// A register that holds half of a value.
    pub fn part(&mut self, value: Val, half: usize) -> VReg {
        let ty = self.function.ty(value);
        if self.is_scratch(value) {
            return self
                .compute(GPR, Inst::new(legacy(0, 0x8b).w(true)).rm(Rm::Register(scratch())));
        }
        if !self.function.is_constant(value) {
            return self.result(value, half);
        }
        let inst = match (ty, self.function.constant(value)) {
            (Ty::V32 | Ty::V64, Some(0)) => return self.zero(),
            (Ty::V32 | Ty::V64, Some(_)) => {
                Inst::new(evex(0x66, if ty == Ty::V64 { 0x3859 } else { 0x3858 }).w(ty == Ty::V64))
            }
            (Ty::V32 | Ty::V64, None) => Inst::new(evex(0, 0x0f28)),
            (Ty::Mask, _) => Inst::new(vex(0, 0, 0x0f90)),
            (_, Some(bits)) if bits >> 32 == 0 => return self.number(bits as u32),
            _ => Inst::new(legacy(0, 0x8b).w(true)),
        };
        let offset = self.pool_value(value, half);
        self.compute(class(ty), inst.rm(Rm::Pool { offset, broadcast: false }))
    }

    /// A number in a register. Making it leaves the flags alone.
    pub fn number(&mut self, bits: u32) -> VReg {
        let register = self.temporary(GPR);
        self.push(
            Inst::new(legacy(0, 0xc7)).rm(Rm::Register(defined(register))).dword(bits as i32),
        );
        register
    }

    pub fn zero(&mut self) -> VReg {
        // The exclusive or of xmm0 with itself, which waits for nothing.
        self.compute(ZMM, Inst::new(evex(0x66, 0x0fef).xmm()))
    }

    /// Half of a scalar or vector, wherever it is: in a register, spilled, or in the pool.
    pub fn source(&mut self, value: Val, half: usize) -> Rm<Operand> {
        let ty = self.function.ty(value);
        if self.is_scratch(value) {
            Rm::Register(scratch())
        } else if self.function.is_constant(value) {
            let broadcast = ty.is_vector() && self.function.constant(value).is_some();
            Rm::Pool { offset: self.pool_value(value, half), broadcast }
        } else {
            Rm::Register(Operand::any_use(self.result(value, half)))
        }
    }

    fn pool_value(&mut self, value: Val, half: usize) -> u32 {
        let (ty, lanes) =
            (self.function.ty(value), self.function.pattern(value).unwrap_or_default());
        match self.function.constant(value) {
            _ if ty == Ty::Mask => {
                self.pool(&[lanes.iter().rfold(0, |all, bit| all << 1 | bit)], 4)
            }
            Some(bits) => self.pool(&[bits], ty.bytes()),
            None => self.pool(&lanes[half * 8..][..64 / usize::from(ty.bytes())], ty.bytes()),
        }
    }

    /// Where the pool holds these numbers, of this size each.
    pub fn pool(&mut self, numbers: &[u64], size: u8) -> u32 {
        let bytes =
            numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(size.into()));
        *self.pooled.entry(bytes.collect()).or_insert_with_key(|bytes| {
            let start = self.pool.len().next_multiple_of(bytes.len());
            self.pool.resize(start, 0);
            self.pool.extend(bytes);
            start as u32
        })
    }
}
