//! Barriers and subgroup operations.

use naga::{CollectiveOperation, Direction, GatherMode, Statement, SubgroupOperation};

use super::operator::by_kind;
use super::*;
use crate::ir::Pure::*;
use crate::passes::lanes::Lanes;

impl Lowerer<'_> {
    pub(super) fn collective(&mut self, statement: &Statement) -> Result<()> {
        let (result, value) = match *statement {
            Statement::ControlBarrier(naga::Barrier::SUB_GROUP) => {
                self.require_subgroups()?;
                self.b.emit(Op::Subgroup(SubgroupOp::Barrier), &[], &[]);
                return Ok(());
            }
            Statement::ControlBarrier(_) | Statement::MemoryBarrier(_) => {
                self.barrier();
                return Ok(());
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                (result, self.uniform_load(pointer, result)?)
            }
            Statement::SubgroupBallot { result, predicate } => {
                self.require_subgroups()?;
                let condition = predicate.map(|p| self.scalar(p)).transpose()?;
                let (condition, zero) = (condition.unwrap_or(self.b.bool(true)), self.b.u32(0));
                (result, Val::from_iter([self.b.ballot(condition), zero, zero, zero]))
            }
            Statement::SubgroupGather { mode, argument, result } => {
                (result, self.gather_lanes(mode, argument)?)
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                self.require_subgroups()?;
                let (scalar, values) = (self.scalar_of(argument), self.scalars(argument)?);
                let combine = |&value: &Value| self.combine_lanes(op, collective_op, scalar, value);
                (result, values.iter().map(combine).collect())
            }
            _ => return Err(self.unsupported("ray tracing pipelines")),
        };
        self.define(result, value);
        Ok(())
    }

    pub(super) fn require_subgroups(&self) -> Result<()> {
        self.require(self.target.subgroups, "subgroup operations")
    }

    /// Lets the current instruction off the check of uniformity, if its author asked for that.
    pub(super) fn note_unchecked(&mut self) {
        if self.frame.unchecked {
            self.made.unchecked.insert(self.b.span.to_range());
        }
    }

    fn barrier(&mut self) {
        self.note_unchecked();
        self.b.emit(Op::Barrier, &[], &[]);
    }

    fn uniform_load(
        &mut self,
        pointer: Handle<Expression>,
        result: Handle<Expression>,
    ) -> Result<Val> {
        let (place, layout) = (self.pointer(pointer)?, self.layout_of(result)?);
        self.barrier();
        let value = self.load(&place, layout)?;
        // An atomic load never counts as uniform, so its value takes a turn through plain memory.
        let (Layout::Atomic(scalar), Val::Scalars(loaded)) = (&*place.layout, &value) else {
            self.barrier();
            return Ok(value);
        };
        let copy =
            self.variable("(a uniform load)", Space::Workgroup, Layout::Scalar(*scalar).into());
        let index = self.b.position(LocalIndex);
        let is_first = self.b.with_constant(Eq, index, 0);
        let write = |b: &mut Builder| {
            b.store(copy.access.clone(), loaded);
            Values::new()
        };
        self.b.if_else(is_first, write, |_| Values::new());
        self.barrier();
        self.load(&copy, copy.layout.clone())
    }

    fn gather_lanes(&mut self, mode: GatherMode, argument: Handle<Expression>) -> Result<Val> {
        self.require_subgroups()?;
        let (values, lanes) = (self.scalars(argument)?, Lanes::new(&mut self.b));
        let source = match mode {
            GatherMode::BroadcastFirst => {
                let first = lanes.first(&mut self.b);
                return Ok(values.iter().map(|&v| Lanes::read(&mut self.b, v, first)).collect());
            }
            GatherMode::Broadcast(lane) | GatherMode::Shuffle(lane) => self.scalar(lane)?,
            GatherMode::ShuffleXor(mask) => {
                let mask = self.scalar(mask)?;
                self.b.binary(Xor, lanes.own, mask)
            }
            GatherMode::ShuffleUp(delta) | GatherMode::ShuffleDown(delta) => {
                let op = if matches!(mode, GatherMode::ShuffleUp(_)) { Sub } else { Add };
                let delta = self.scalar(delta)?;
                let delta = self.b.with_constant(UMin, delta, SUBGROUP_SIZE.into());
                self.b.binary(op, lanes.own, delta)
            }
            GatherMode::QuadBroadcast(member) => {
                let member = self.scalar(member)?;
                let member = self.b.with_constant(And, member, 3);
                let quad = self.b.with_constant(And, lanes.own, !3);
                self.b.binary(Or, quad, member)
            }
            GatherMode::QuadSwap(Direction::X) => self.b.with_constant(Xor, lanes.own, 1),
            GatherMode::QuadSwap(Direction::Y) => self.b.with_constant(Xor, lanes.own, 2),
            GatherMode::QuadSwap(Direction::Diagonal) => self.b.with_constant(Xor, lanes.own, 3),
        };
        Ok(values.iter().map(|&value| lanes.read_or_zero(&mut self.b, value, source)).collect())
    }

    fn combine_lanes(
        &mut self,
        op: SubgroupOperation,
        extent: CollectiveOperation,
        scalar: Scalar,
        value: Value,
    ) -> Value {
        let (b, ty) = (&mut self.b, Type::of(scalar));
        let kinds = match op {
            SubgroupOperation::Any => {
                let lanes = b.ballot(value);
                return b.with_constant(Ne, lanes, 0);
            }
            SubgroupOperation::All => {
                let fails = b.unary(Not, value);
                let lanes = b.ballot(fails);
                return b.with_constant(Eq, lanes, 0);
            }
            SubgroupOperation::Add => [FAdd, Add, Add],
            SubgroupOperation::Mul => [FMul, Mul, Mul],
            SubgroupOperation::Min => [FMin, SMin, UMin],
            SubgroupOperation::Max => [FMax, SMax, UMax],
            SubgroupOperation::And => [And; 3],
            SubgroupOperation::Or => [Or; 3],
            SubgroupOperation::Xor => [Xor; 3],
        };
        let op = by_kind(scalar, kinds);
        let whole = Reduction::INTEGER.into_iter().find(|r| r.pure() == op && ty == Type::I32);
        if let (CollectiveOperation::Reduce, Some(reduction)) = (extent, whole) {
            return b.emit(Op::Subgroup(SubgroupOp::Reduce(reduction)), &[value], &[ty])[0];
        }
        let lanes = Lanes::new(b);
        if extent == CollectiveOperation::Reduce {
            return lanes.reduce(b, op, value);
        }
        let inclusive = lanes.scan(b, op, value);
        let identity = match (extent, op) {
            (CollectiveOperation::InclusiveScan, _) => return inclusive,
            (_, Add) => return b.binary(Sub, inclusive, value),
            (_, FMul) => b.float(ty, 1.0),
            _ => b.constant(ty, (op == Mul).into()),
        };
        lanes.previous(b, inclusive, identity)
    }
}
