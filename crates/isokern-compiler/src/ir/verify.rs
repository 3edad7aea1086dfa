//! Checks the invariants that passes and emitters rely on:
//!
//! - A value is defined once, and used only where it is visible.
//! - Every operation has arguments and results of the types that it takes.
//! - A path follows its variable's type to a scalar or vector, and read-only memory is only read.
//! - An exit names a construct around it and carries that one's types. A region ends in
//!   `Unreachable` only after a construct that nothing breaks to.
//! - A function calls only earlier ones, and only the entry point has convergent instructions.
//!
//! It does not check that guards cover their indices, or that barriers are uniform.

use cranelift_entity::EntitySet;

use super::*;
use crate::{Error, Result};

/// Fails, with an internal error, at the first broken invariant.
pub fn verify(module: &Module) -> Result<()> {
    let (defined, visible, reached) = Default::default();
    let mut verifier = Verifier { module, defined, visible, reached, targets: Vec::new() };
    for (func, function) in &module.functions {
        let target = (function.label, function.results.clone(), None);
        verifier.targets = vec![target];
        (verifier.region(func, &function.body, &function.params))
            .map_err(|fault| Error::internal(format!("in `{}`: {fault}", function.name)))?;
    }
    Ok(())
}

struct Verifier<'a> {
    module: &'a Module,
    defined: EntitySet<Value>,
    visible: EntitySet<Value>,
    reached: EntitySet<Label>,
    /// The constructs around the current region, with what a break and a continue carry.
    targets: Vec<(Label, Vec<Type>, Option<Vec<Type>>)>,
}

type Check = std::result::Result<(), String>;

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(fault()) }
}

impl Verifier<'_> {
    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.module.ty(value)).collect()
    }

    fn define(&mut self, values: &[Value]) -> Check {
        values.iter().try_for_each(|&value| {
            self.visible.insert(value);
            let is_new = self.module.constant(value).is_none() && self.defined.insert(value);
            ensure(is_new, || format!("{value} is defined twice"))
        })
    }

    fn require(&self, mut values: impl Iterator<Item = Value>) -> Check {
        values.try_for_each(|value| {
            let visible = self.visible.contains(value) || self.module.constant(value).is_some();
            ensure(visible, || format!("{value} is used where it is not visible"))
        })
    }

    fn region(&mut self, func: Func, region: &Region, params: &[Value]) -> Check {
        self.define(params)?;
        for inst in &region.insts {
            self.require(inst.operands())?;
            let (args, results) = (self.types(&inst.args), self.types(&inst.results));
            ensure(self.is_well_typed(func, inst, &args, &results), || match &inst.op {
                Op::Construct(construct) => format!("{} is malformed", construct.label),
                op => format!("{op:?} cannot make {results:?} of {args:?} here"),
            })?;
            if let Op::Construct(construct) = &inst.op {
                let params = match &construct.kind {
                    Kind::Loop(params) => Some(&params[..]),
                    _ => None,
                };
                self.targets.push((construct.label, results, params.map(|_| args)));
                for region in &construct.regions {
                    self.region(func, region, params.unwrap_or_default())?;
                }
                self.targets.pop();
            }
            self.define(&inst.results)?;
        }
        self.exit(region)?;
        for value in region.insts.iter().flat_map(|inst| &inst.results).chain(params) {
            self.visible.remove(*value);
        }
        Ok(())
    }

    fn exit(&mut self, region: &Region) -> Check {
        self.require(region.exit.args().iter().copied())?;
        let target = self.targets.iter().rfind(|target| Some(target.0) == region.exit.label());
        let types = self.types(region.exit.args());
        let fits = match (&region.exit, target, region.insts.last().map(|inst| &inst.op)) {
            (Exit::Break(label, _), Some(target), _) => {
                self.reached.insert(*label);
                target.1 == types
            }
            (Exit::Continue(..), Some(target), _) => target.2 == Some(types),
            (Exit::Unreachable, _, Some(Op::Construct(last))) => !self.reached.contains(last.label),
            _ => false,
        };
        ensure(fits, || format!("{:?} does not fit its place", region.exit))
    }

    /// The types that an access moves, if its path and guard are well formed.
    fn accessed(&self, access: &Access) -> Option<Vec<Type>> {
        let mut layout = &*self.module.variables[access.var].layout;
        for step in &access.path {
            layout = match *step {
                Step::Field(index) => &layout.fields().get(index as usize)?.layout,
                Step::Index(index) if matches!(self.module.ty(index), Type::I32 | Type::I64) => {
                    layout.elements()?.0
                }
                Step::Index(_) => return None,
            };
        }
        let leaf = matches!(layout, Layout::Scalar(_) | Layout::Atomic(_) | Layout::Vector { .. });
        let ty = Type::of(layout.scalar()?);
        (leaf && access.guard.is_none_or(|guard| self.module.ty(guard) == Type::Bool))
            .then(|| vec![ty; layout.scalar_count() as usize])
    }

    fn is_well_typed(&self, func: Func, inst: &Inst, args: &[Type], results: &[Type]) -> bool {
        use Type::{Bool, F16, F32, I32};
        let moved = inst.op.access().and_then(|access| self.accessed(access));
        let space = inst.op.var().map(|var| &self.module.variables[var].space);
        let writable = space.is_some_and(|space| !space.is_read_only());
        if inst.op.is_convergent() && self.module.functions.keys().next_back() != Some(func) {
            return false;
        }
        match &inst.op {
            Op::Pure(op) => {
                args.len() == op.arity() && results.len() == 1 && pure_fits(*op, args, results[0])
            }
            Op::Load(_) => args.is_empty() && moved.as_deref() == Some(results),
            Op::Store(_) => writable && results.is_empty() && moved.as_deref() == Some(args),
            Op::Atomic(access, op) => {
                let count = 1 + usize::from(*op == AtomicOp::CompareExchange);
                (writable && moved.as_deref() == Some(results) && args == results.repeat(count))
                    && self.module.linear(access).atomic
            }
            Op::Clear(_) => matches!(space, Some(Space::Private | Space::Workgroup)),
            Op::Barrier | Op::Fence | Op::Subgroup(SubgroupOp::Barrier) => {
                args.is_empty() && results.is_empty()
            }
            Op::Subgroup(SubgroupOp::Ballot) => args == [Bool] && results == [I32],
            Op::Subgroup(SubgroupOp::Shuffle) => {
                matches!((args, results), ([I32, I32], [I32]) | ([F32, I32], [F32]))
            }
            Op::Subgroup(SubgroupOp::Match | SubgroupOp::Reduce(_)) => {
                args == [I32] && results == [I32]
            }
            Op::Subgroup(SubgroupOp::MatrixMulAdd(size)) => {
                let count = (size * size / SUBGROUP_SIZE) as usize;
                args.len() == 3 * count && args[2 * count..] == *results
            }
            Op::LoadTile { .. } => moved == Some(vec![F16]) && args == [I32] && results == [F16; 8],
            Op::Call(callee) => {
                let function = &self.module.functions[*callee];
                *callee < func
                    && args == self.types(&function.params)
                    && results == function.results
            }
            Op::Construct(construct) => match (&construct.kind, construct.regions.len()) {
                (Kind::Block, 1) => args.is_empty(),
                (Kind::If, 2) => args == [Bool],
                (Kind::Switch(cases), regions) => args == [I32] && regions == cases.len() + 1,
                (Kind::Loop(params), 1) => args == self.types(params),
                _ => false,
            },
        }
    }
}

fn pure_fits(op: Pure, args: &[Type], to: Type) -> bool {
    use Pure::*;
    let Some(&from) = args.first() else { return to == Type::I32 };
    let alike = args.iter().all(|&ty| ty == from);
    let closed = alike && from == to;
    match op {
        And | Or | Xor | Not => closed && !to.is_float(),
        Shl | UShr | SShr => to.is_int() && args == [to, Type::I32],
        LeadingZeros | CountOnes | ReverseBits | UDot4 | SDot4 => closed && to == Type::I32,
        UMulHigh | SMulHigh => closed && matches!(to, Type::I32 | Type::I64),
        Add | Sub | Mul | UDiv | SDiv | URem | SRem | UMin | UMax | SMin | SMax => {
            closed && to.is_int()
        }
        Eq | Ne | ULt | ULe | SLt | SLe => alike && from.is_int() && to == Type::Bool,
        FEq | FNe | FLt | FLe => alike && from.is_float() && to == Type::Bool,
        Select => args == [Type::Bool, to, to],
        ZeroExtend => !from.is_float() && to.is_int() && from.bits() < to.bits(),
        SignExtend => from.is_int() && to.is_int() && from.bits() < to.bits(),
        Truncate => from.is_int() && to.is_int() && from.bits() > to.bits(),
        UToFloat | SToFloat => from.is_int() && to.is_float(),
        FloatToU | FloatToS => from.is_float() && to.is_int(),
        FloatToFloat => from.is_float() && to.is_float() && from != to,
        Bitcast => from != to && from.as_int() == to.as_int(),
        _ if op.is_approximation() => closed && to == Type::F32,
        _ => closed && to.is_float(),
    }
}
