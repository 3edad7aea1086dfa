//! The naga statements for accesses, calls, barriers and subgroup operations.

use cranelift_entity::EntityRef;
use naga::{
    AtomicFunction, Barrier, BinaryOperator as Binary, Expression, Span, Statement, TypeInner,
};

use super::emit::{Emitter, Expr, Exprs, Position, stored};
use super::operations::carrier;
use crate::Scalar;
use crate::ir::*;

impl Emitter<'_> {
    pub(super) fn touches_storage(&self, inst: &Inst) -> bool {
        let space = inst.op.var().map(|var| &self.ir.variables[var].space);
        matches!(inst.op, Op::Call(_))
            || matches!(space, Some(Space::Buffer { writable: true, .. }))
    }

    pub(super) fn instruction(&mut self, inst: &Inst) {
        self.touched_storage |= self.touches_storage(inst);
        let mut results = Exprs::new();
        match &inst.op {
            Op::Pure(op) => results.push(self.pure(*op, self.ir.ty(inst.results[0]), &inst.args)),
            Op::Load(access) => {
                let (place, is_pointer) = self.place(access);
                let whole = if is_pointer { self.load(place) } else { place };
                match inst.results.len() as u32 {
                    1 => results.push(self.out_of_memory(whole, access)),
                    count => results.extend((0..count).map(|i| self.component(whole, i))),
                }
            }
            Op::Store(access) => {
                let (pointer, components) = (self.place(access).0, self.values(&inst.args));
                let value = match components[..] {
                    [value] => self.fit_for_memory(value, access),
                    _ => {
                        let ty = self.layout(self.ir.layout_at(access.var, &access.path));
                        self.expression(Expression::Compose { ty, components: components.to_vec() })
                    }
                };
                self.store(pointer, value);
            }
            Op::Atomic(access, op) => results.push(self.atomic(access, *op, &inst.args)),
            Op::Barrier => {
                let mut memory = Barrier::WORK_GROUP;
                memory.set(Barrier::STORAGE, self.touched_storage);
                self.statement(Statement::ControlBarrier(memory));
            }
            Op::Subgroup(op) => results = self.subgroup(*op, &inst.args),
            Op::Call(callee) => {
                let (function, globals) = self.functions[callee.index()].clone();
                let positions = (0..self.position_count() as u32).map(Expression::FunctionArgument);
                let mut arguments: Vec<_> = positions.map(|e| self.expression(e)).collect();
                arguments.extend(self.values(&inst.args));
                self.statement(Statement::Call { function, arguments, result: None });
                for global in globals {
                    let pointer = self.expression(Expression::GlobalVariable(global));
                    results.push(self.load(pointer));
                }
            }
            Op::Construct(construct) => self.construct(construct, inst),
            Op::Fence | Op::Clear(_) | Op::LoadTile { .. } => {
                unreachable!("{:?} is refused or rewritten before emission", inst.op)
            }
        }
        self.define(&inst.results, results);
    }

    /// A pointer to what an access names, or, for Metal's `constant` tables, the value itself.
    fn place(&mut self, access: &Access) -> (Expr, bool) {
        let (global, variable) = (self.globals[&access.var], &self.ir.variables[access.var]);
        let naga::GlobalVariable { name, ty, init, .. } =
            self.module.global_variables[global].clone();
        let table = init.filter(|_| self.dialect.is_metal()).map(|init| {
            let constant = naga::Constant { name, ty, init };
            self.module.constants.fetch_or_append(constant, Span::UNDEFINED)
        });
        let mut base =
            self.expression(table.map_or(Expression::GlobalVariable(global), Expression::Constant));
        let mut layout = &*variable.layout;
        for step in &access.path {
            let (Step::Index(index), Some((element, _, len))) = (*step, layout.elements()) else {
                unreachable!("variables are flat by now")
            };
            // naga refuses a constant index out of bounds, even under a guard that never holds.
            base = match self.ir.constant(index).and_then(|index| u32::try_from(index).ok()) {
                Some(index) => self.component(base, len.map_or(index, |len| index.min(len - 1))),
                None => {
                    let index = self.values(&[index])[0];
                    self.expression(Expression::Access { base, index })
                }
            };
            layout = element;
        }
        (base, table.is_none())
    }

    fn word(&self, access: &Access) -> Scalar {
        self.ir.linear(access).scalar
    }

    fn out_of_memory(&mut self, value: Expr, access: &Access) -> Expr {
        match self.word(access) {
            Scalar::U16 => self.convert(value, naga::Scalar::U32),
            word @ (Scalar::I32 | Scalar::I64) => self.bitcast(value, carrier(Type::of(word))),
            _ => value,
        }
    }

    fn fit_for_memory(&mut self, value: Expr, access: &Access) -> Expr {
        match self.word(access) {
            Scalar::U16 => self.convert(value, naga::Scalar::U16),
            word @ (Scalar::I32 | Scalar::I64) => self.bitcast(value, stored(word)),
            _ => value,
        }
    }

    fn atomic(&mut self, access: &Access, op: AtomicOp, args: &[Value]) -> Expr {
        let (pointer, scalar) = (self.place(access).0, stored(self.word(access)));
        let args: Exprs =
            self.values(args).iter().map(|&v| self.fit_for_memory(v, access)).collect();
        let fun = match op {
            AtomicOp::Combine(Reduction::Add | Reduction::FAdd) => AtomicFunction::Add,
            AtomicOp::Combine(Reduction::UMin | Reduction::SMin) => AtomicFunction::Min,
            AtomicOp::Combine(Reduction::UMax | Reduction::SMax) => AtomicFunction::Max,
            AtomicOp::Combine(Reduction::And) => AtomicFunction::And,
            AtomicOp::Combine(Reduction::Or) => AtomicFunction::InclusiveOr,
            AtomicOp::Combine(Reduction::Xor) => AtomicFunction::ExclusiveOr,
            AtomicOp::Exchange => AtomicFunction::Exchange { compare: None },
            AtomicOp::CompareExchange => AtomicFunction::Exchange { compare: Some(args[0]) },
        };
        let value = args[args.len() - 1];
        let statement = |result| Statement::Atomic { pointer, fun, value, result: Some(result) };
        if op != AtomicOp::CompareExchange {
            let ty = self.ty(TypeInner::Scalar(scalar));
            let old = self.result_of(Expression::AtomicResult { ty, comparison: false }, statement);
            return self.out_of_memory(old, access);
        }
        let pair = naga::PredeclaredType::AtomicCompareExchangeWeakResult(scalar);
        let (ty, found) =
            (self.module.generate_predeclared_type(pair), self.local("found", scalar));
        let attempt = |e: &mut Self| {
            let pair = e.result_of(Expression::AtomicResult { ty, comparison: true }, statement);
            let old = e.component(pair, 0);
            e.store(found, old);
            (pair, old)
        };
        if self.dialect.is_metal() {
            // Metal's may fail although the values are equal.
            self.repeat(|e| {
                let (pair, old) = attempt(e);
                let (exchanged, differs) =
                    (e.component(pair, 1), e.binary(Binary::NotEqual, old, args[0]));
                let decided = e.binary(Binary::LogicalOr, exchanged, differs);
                e.only_if(Some(decided), |e| e.statement(Statement::Break));
            });
        } else {
            attempt(self);
        }
        let old = self.load(found);
        self.out_of_memory(old, access)
    }

    /// The first lane of this invocation's 32 in the device's own subgroup, if that can be wider.
    fn first_lane(&mut self) -> Option<Expr> {
        let lane =
            self.dialect.has_wide_subgroups().then(|| self.position(Position::DeviceLane))?;
        Some(self.with_u32(Binary::And, lane, !(SUBGROUP_SIZE - 1)))
    }

    fn subgroup(&mut self, op: SubgroupOp, values: &[Value]) -> Exprs {
        use naga::SubgroupOperation as Native;
        let args = self.values(values);
        let result = match op {
            SubgroupOp::Ballot => {
                let predicate = Some(args[0]);
                let base = self.result_of(Expression::SubgroupBallotResult, |result| {
                    Statement::SubgroupBallot { result, predicate }
                });
                match self.first_lane() {
                    Some(lane) => {
                        let index = self.with_u32(Binary::Divide, lane, SUBGROUP_SIZE);
                        self.expression(Expression::Access { base, index })
                    }
                    None => self.component(base, 0),
                }
            }
            SubgroupOp::Shuffle => {
                let lane = self
                    .first_lane()
                    .map_or(args[1], |first| self.binary(Binary::Add, first, args[1]));
                let (mode, ty) =
                    (naga::GatherMode::Shuffle(lane), self.value_type(self.ir.ty(values[0])));
                self.result_of(Expression::SubgroupOperationResult { ty }, |result| {
                    Statement::SubgroupGather { mode, argument: args[0], result }
                })
            }
            SubgroupOp::Reduce(reduction) => {
                let op = match reduction {
                    Reduction::Add | Reduction::FAdd => Native::Add,
                    Reduction::UMin | Reduction::SMin => Native::Min,
                    Reduction::UMax | Reduction::SMax => Native::Max,
                    Reduction::And => Native::And,
                    Reduction::Or => Native::Or,
                    Reduction::Xor => Native::Xor,
                };
                let signed = matches!(reduction, Reduction::SMin | Reduction::SMax);
                let scalar = if signed { naga::Scalar::I32 } else { naga::Scalar::U32 };
                let (argument, ty) =
                    (self.bitcast(args[0], scalar), self.ty(TypeInner::Scalar(scalar)));
                let collective_op = naga::CollectiveOperation::Reduce;
                let all = self.result_of(Expression::SubgroupOperationResult { ty }, |result| {
                    Statement::SubgroupCollectiveOperation { op, collective_op, argument, result }
                });
                self.bitcast(all, naga::Scalar::U32)
            }
            SubgroupOp::Barrier => {
                self.statement(Statement::ControlBarrier(Barrier::SUB_GROUP));
                return Exprs::new();
            }
            SubgroupOp::MatrixMulAdd(size) => return self.matrix_mul_add(size, values, &args),
            SubgroupOp::Match => unreachable!("expanded before emission"),
        };
        Exprs::from_slice(&[result])
    }
}
