//! Statements and control flow.

use naga::{AtomicFunction, Block, Statement, SwitchCase, SwitchValue};

use super::*;

/// Blocks and inlined calls inside one another. Passes and emitters recurse this deep.
const MAX_DEPTH: u32 = 2048;
/// Values in a kernel, after inlining.
const MAX_VALUES: usize = 2 << 20;

fn has_continue(statement: &Statement) -> bool {
    let any = |block: &Block| block.iter().any(has_continue);
    match statement {
        Statement::Continue => true,
        Statement::Block(body) => any(body),
        Statement::If { accept, reject, .. } => any(accept) || any(reject),
        Statement::Switch { cases, .. } => cases.iter().any(|case| any(&case.body)),
        _ => false,
    }
}

fn done(label: Label) -> Exit {
    Exit::Break(label, Values::new())
}

impl Lowerer<'_> {
    pub(super) fn block(&mut self, block: &Block) -> Result<()> {
        self.statements(block.span_iter())
    }

    fn statements<'s>(
        &mut self,
        statements: impl Iterator<Item = (&'s Statement, &'s Span)>,
    ) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.error(format!("blocks and calls nest more than {MAX_DEPTH} deep")));
        }
        for (statement, span) in statements {
            self.point_at(*span);
            self.check_size()?;
            self.statement(statement)?;
        }
        self.depth -= 1;
        Ok(())
    }

    pub(super) fn check_size(&self) -> Result<()> {
        let module = &self.b.module;
        match module.values.len() + module.label_count as usize {
            ..=MAX_VALUES => Ok(()),
            _ => Err(self.error(format!("inlining gives more than {MAX_VALUES} operations"))),
        }
    }

    pub(super) fn define(&mut self, expression: Handle<Expression>, value: Val) {
        self.frame.values.insert(expression, value);
        self.frame.evaluated.push(expression);
    }

    fn region(&mut self, block: &Block, label: Label) -> Result<Region> {
        let span = self.b.span;
        self.b.open();
        self.block(block)?;
        self.b.span = span;
        Ok(self.b.close(done(label)))
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        match *statement {
            Statement::Emit(ref range) => {
                for expression in range.clone() {
                    self.point_at(self.frame.expressions.get_span(expression));
                    self.check_size()?;
                    let value = self.evaluate(expression)?;
                    self.define(expression, value);
                }
            }
            Statement::Block(ref body) => self.block(body)?,
            Statement::If { condition, ref accept, ref reject } => {
                let (condition, label) = (self.scalar(condition)?, self.b.label());
                let regions = vec![self.region(accept, label)?, self.region(reject, label)?];
                self.b.construct(Construct { label, kind: Kind::If, regions }, &[condition], &[]);
            }
            Statement::Switch { selector, ref cases } => self.switch(selector, cases)?,
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.repeat(body, continuing, break_if)?;
            }
            Statement::Break => self.b.exit(self.frame.break_to.map(done).unwrap_or_default()),
            Statement::Continue => {
                self.b.exit(self.frame.continue_to.map(done).unwrap_or_default())
            }
            Statement::Return { value } => self.leave(value)?,
            Statement::Store { pointer, value } => {
                let (place, value) = (self.pointer(pointer)?, self.value(value)?);
                self.require_atomic(&place)?;
                self.store(&place, &value)?;
            }
            Statement::Atomic { pointer, fun, value, result } => {
                let results = self.atomic(pointer, fun, value)?;
                result.into_iter().for_each(|result| self.define(result, results.clone()));
            }
            Statement::Call { function, ref arguments, result } => {
                let arguments = arguments.iter().map(|&a| self.value(a)).collect::<Result<_>>()?;
                let value = self.call(self.frame.unit, function, arguments)?;
                result.into_iter().for_each(|result| self.define(result, value.clone()));
            }
            Statement::CooperativeStore { target, ref data } => self.store_matrix(target, data)?,
            Statement::DebugPrintf { ref format, ref arguments } => {
                self.print(format, arguments)?
            }
            Statement::RayQuery { query, ref fun } => self.ray_statement(query, fun)?,
            Statement::ImageStore { .. } | Statement::ImageAtomic { .. } => {
                return Err(self.unsupported("textures and samplers"));
            }
            _ => self.collective(statement)?,
        }
        Ok(())
    }

    fn switch(&mut self, selector: Handle<Expression>, cases: &[SwitchCase]) -> Result<()> {
        let (signed, selector) = (self.scalar_of(selector).is_signed(), self.scalar(selector)?);
        self.require(self.b.ty(selector) != Type::I64, "a `switch` on a 64-bit integer")?;
        let selector = self.b.resize(selector, Type::I32, signed);
        let label = self.b.label();
        let outer = self.frame.break_to.replace(label);
        let (mut lists, mut regions, mut default) = (Vec::new(), Vec::new(), None);
        // naga gives `case 1, 2` as an empty case that falls through to the next.
        for group in cases.split_inclusive(|case| !case.fall_through) {
            let region = self.region(&group[group.len() - 1].body, label)?;
            let values = group.iter().map(|case| match case.value {
                SwitchValue::I32(value) => Some(value as u32),
                SwitchValue::U32(value) => Some(value),
                SwitchValue::Default => None,
            });
            match values.collect() {
                Some(list) => {
                    lists.push(list);
                    regions.push(region);
                }
                None => default = Some(region),
            }
        }
        regions.extend(default);
        self.frame.break_to = outer;
        self.b.construct(Construct { label, kind: Kind::Switch(lists), regions }, &[selector], &[]);
        Ok(())
    }

    fn repeat(
        &mut self,
        body: &Block,
        continuing: &Block,
        break_if: Option<Handle<Expression>>,
    ) -> Result<()> {
        let (label, span) = (self.b.label(), self.b.span);
        let outer = (self.frame.break_to.replace(label), self.frame.continue_to);
        self.b.open();
        // `continue` leaves a block. What precedes the first one stays visible to `continuing`.
        let before = body.iter().take_while(|statement| !has_continue(statement)).count();
        self.statements(body.span_iter().take(before))?;
        if before < body.len() {
            let (round, first) = (self.b.label(), self.frame.evaluated.len());
            self.frame.continue_to = Some(round);
            self.b.open();
            self.statements(body.span_iter().skip(before))?;
            self.b.close_block(round, done(round), &[]);
            let skipped = self.frame.evaluated.drain(first..);
            self.frame.values.extend(skipped.map(|expression| (expression, Val::Skipped)));
        }
        self.block(continuing)?;
        if let Some(condition) = break_if {
            let condition = self.scalar(condition)?;
            self.b.exit_if(condition, done(label));
        }
        let regions = vec![self.b.close(Exit::Continue(label, Values::new()))];
        ((self.frame.break_to, self.frame.continue_to), self.b.span) = (outer, span);
        self.b.construct(Construct { label, kind: Kind::Loop(Values::new()), regions }, &[], &[]);
        Ok(())
    }

    pub(super) fn require_atomic(&self, place: &Place) -> Result<()> {
        let Layout::Atomic(scalar) = *place.layout else { return Ok(()) };
        let (types, space) = match self.b.module.variables[place.access.var].space {
            Space::Workgroup => (&self.target.workgroup_atomics, "workgroup memory"),
            _ => (&self.target.storage_atomics, "storage"),
        };
        self.require(types.contains(&scalar), format_args!("`atomic<{scalar}>` in {space}"))
    }

    fn atomic(
        &mut self,
        pointer: Handle<Expression>,
        function: AtomicFunction,
        value: Handle<Expression>,
    ) -> Result<Val> {
        let (place, signed) = (self.pointer(pointer)?, self.scalar_of(value).is_signed());
        self.require_atomic(&place)?;
        let mut value = self.scalar(value)?;
        let ty = self.b.ty(value);
        if function == AtomicFunction::Subtract {
            value = self.negate(value);
        }
        let op = AtomicOp::Combine(match function {
            AtomicFunction::Add | AtomicFunction::Subtract if ty.is_float() => {
                self.caveat("a sum of float atomics depends on their order");
                Reduction::FAdd
            }
            AtomicFunction::Add | AtomicFunction::Subtract => Reduction::Add,
            AtomicFunction::And => Reduction::And,
            AtomicFunction::InclusiveOr => Reduction::Or,
            AtomicFunction::ExclusiveOr => Reduction::Xor,
            AtomicFunction::Min if signed => Reduction::SMin,
            AtomicFunction::Max if signed => Reduction::SMax,
            AtomicFunction::Min => Reduction::UMin,
            AtomicFunction::Max => Reduction::UMax,
            AtomicFunction::Exchange { compare: None } => {
                let exchange = Op::Atomic(place.access, AtomicOp::Exchange);
                return Ok(self.b.emit(exchange, &[value], &[ty]).into_iter().collect());
            }
            AtomicFunction::Exchange { compare: Some(expected) } => {
                let expected = self.scalar(expected)?;
                let exchange = Op::Atomic(place.access, AtomicOp::CompareExchange);
                let old = self.b.emit(exchange, &[expected, value], &[ty])[0];
                return Ok(Val::from_iter([old, self.b.binary(Pure::Eq, old, expected)]));
            }
        });
        Ok(self.b.emit(Op::Atomic(place.access, op), &[value], &[ty]).into_iter().collect())
    }
}
