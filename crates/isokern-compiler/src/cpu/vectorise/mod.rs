//! Turns a kernel into lane IR that runs a *gang* of invocations at each step.
//!
//! An IR value becomes a few vectors, which between them have a lane for each invocation of the
//! gang. The lanes of inactive invocations hold anything.

mod address;
mod arithmetic;
mod atomic;
mod control;
mod grid;
mod mask;
mod memory;
mod merge;
mod rows;
mod speculate;
mod subgroup;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lanes::{Block, Builder, Function, Mem, Op, Ty, Val};
use super::plan::Plan;
use crate::ir::{self, Func, Inst, Module, Pure, Value};

/// One value of a gang.
type Gang = SmallVec<[Val; 4]>;

struct Vectoriser<'a> {
    module: &'a Module,
    plan: &'a Plan,
    b: Builder,
    values: SecondaryMap<Value, Gang>,
    /// The values that something reads.
    used: EntitySet<Value>,
    /// The address of the scratch memory.
    scratch: Val,
    grid: grid::Position,
    flow: control::Flow,
    speculation: speculate::Speculation,
    /// Where gangs carry on after each call of a function or, without one, after each barrier.
    resumptions: Vec<(Option<Func>, Block)>,
    /// The first block of each function that is called.
    callees: FxHashMap<Func, Block>,
    /// Whether anything but the zeroing of workgroup memory has touched memory yet.
    has_started: bool,
}

/// The kernel as a function that runs a range of workgroups, and the size of a gang's frame.
pub(super) fn vectorise(module: &Module, plan: &Plan) -> (Function, u64) {
    let (used, mut size) = (super::plan::used_values(module), 0);
    module.for_each_inst(&mut |_| size += 1);
    let (mut b, scratch) = Builder::new(plan.lanes);
    let frame_size = b.frame_size();
    let grid = grid::Position::open(&mut b, plan, scratch, frame_size);
    let mut vectoriser = Vectoriser {
        module,
        plan,
        b,
        values: SecondaryMap::new(),
        used,
        scratch,
        grid,
        flow: control::Flow::default(),
        speculation: speculate::Speculation { budget: 2 * size, ..Default::default() },
        resumptions: Vec::new(),
        callees: FxHashMap::default(),
        has_started: false,
    };
    vectoriser.kernel(frame_size);
    vectoriser.b.finish(plan.frame_reserved, frame_size)
}

impl Vectoriser<'_> {
    fn get(&mut self, value: Value) -> Gang {
        match self.module.constant(value) {
            Some(bits) => self.constant(self.ty(value), bits),
            None => self.values[value].clone(),
        }
    }

    fn get_all(&mut self, values: &[Value]) -> Vec<Gang> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    fn set_all(&mut self, values: &[Value], gangs: impl IntoIterator<Item = Gang>) {
        values.iter().zip(gangs).for_each(|(&value, gang)| self.values[value] = gang);
    }

    fn ty(&self, value: Value) -> Ty {
        Ty::holding(self.module.ty(value))
    }

    /// Makes each vector of a gang from its position there.
    fn each(&mut self, mut vector: impl FnMut(&mut Builder, usize) -> Val) -> Gang {
        (0..self.plan.vectors).map(|index| vector(&mut self.b, index)).collect()
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> Gang {
        self.each(|b, _| b.int(ty, bits))
    }

    fn splat(&mut self, scalar: Val) -> Gang {
        self.each(|b, _| b.splat(scalar))
    }

    /// A constant for each lane of the gang.
    fn by_lane(&mut self, ty: Ty, lane: impl Fn(u64) -> u64) -> Gang {
        let lanes = self.plan.lanes;
        self.each(|b, vector| b.vector(ty, |index| lane((vector * lanes + index) as u64)))
    }

    fn binary(&mut self, op: Pure, left: &Gang, right: &Gang) -> Gang {
        self.each(|b, i| b.binary(op, left[i], right[i]))
    }

    fn with(&mut self, op: Pure, left: &Gang, bits: u64) -> Gang {
        self.each(|b, i| b.with(op, left[i], bits))
    }

    fn unary(&mut self, op: Pure, ty: Ty, gang: &Gang) -> Gang {
        self.each(|b, i| b.op(op, ty, &[gang[i]]))
    }

    fn select(&mut self, mask: &Gang, yes: &Gang, no: &Gang) -> Gang {
        self.each(|b, i| b.select(mask[i], yes[i], no[i]))
    }

    /// The scalar that every lane of the gang holds.
    fn uniform(&self, gang: &Gang) -> Option<Val> {
        self.b.uniform(gang[0]).filter(|_| gang.iter().all(|&vector| vector == gang[0]))
    }

    /// Translates an instruction. Returns whether any invocation gets past it.
    fn inst(&mut self, inst: &Inst) -> bool {
        let args = self.get_all(&inst.args);
        self.has_started |=
            !matches!(inst.op, ir::Op::Pure(_) | ir::Op::Clear(_) | ir::Op::Barrier);
        let results = match &inst.op {
            ir::Op::Pure(op) if op.arity() == 0 => vec![self.position(*op)],
            ir::Op::Pure(op) => {
                let (from, to) = (self.module.ty(inst.args[0]), self.module.ty(inst.results[0]));
                let guess =
                    matches!(to, ir::Type::I32 | ir::Type::I64).then(|| self.guess(*op, &args));
                vec![guess.flatten().unwrap_or_else(|| self.arithmetic(*op, from, to, &args))]
            }
            ir::Op::Load(access) => self.load(access),
            ir::Op::Store(access) => {
                self.store(access, args);
                Vec::new()
            }
            ir::Op::Atomic(access, op) => {
                let used = inst.results.iter().any(|&result| self.used.contains(result));
                self.atomic(access, *op, args, used).into_iter().collect()
            }
            ir::Op::Clear(var) => {
                self.clear_workgroup(*var);
                Vec::new()
            }
            ir::Op::Barrier => {
                self.barrier();
                Vec::new()
            }
            ir::Op::Fence => {
                self.b.effect(Op::Fence, Ty::I32, &[]);
                Vec::new()
            }
            ir::Op::Subgroup(op) => self.subgroup(*op, &args).into_iter().collect(),
            ir::Op::LoadTile { .. } => unreachable!("expanded beforehand"),
            ir::Op::Call(callee) => self.call(*callee, &args),
            ir::Op::Construct(construct) => match self.construct(construct, args, &inst.results) {
                Some(results) => results,
                None => return false,
            },
        };
        // What has an effect cannot be done again.
        self.speculation.open &= matches!(
            inst.op,
            ir::Op::Pure(_) | ir::Op::Load(_) | ir::Op::Subgroup(_) | ir::Op::Construct(_)
        );
        self.set_all(&inst.results, results);
        true
    }
}

impl Builder {
    /// A scalar that stays the same while the function runs.
    fn fixed(&mut self, ty: Ty, pointer: Val, offset: usize) -> Val {
        let zero = self.int(Ty::I64, 0);
        self.pure(Op::Fixed(Mem { bytes: ty.bytes(), offset: offset as i32 }), ty, &[pointer, zero])
    }

    fn read(&mut self, ty: Ty, pointer: Val, offset: usize) -> Val {
        let zero = self.int(Ty::I64, 0);
        self.effect(
            Op::Load(Mem { bytes: ty.bytes(), offset: offset as i32 }),
            ty,
            &[pointer, zero],
        )
    }

    fn write(&mut self, pointer: Val, offset: usize, value: Val) {
        let (zero, ty) = (self.int(Ty::I64, 0), self.ty(value));
        let mem = Mem { bytes: ty.bytes(), offset: offset as i32 };
        self.effect(Op::Store(mem), ty, &[pointer, zero, value]);
    }
}
