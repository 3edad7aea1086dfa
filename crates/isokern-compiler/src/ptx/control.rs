//! Regions, branches, loops and calls.

use super::neighbours;
use super::writer::{Operand, Writer, emit, list, moved};
use crate::analysis::Level;
use crate::ir::*;

/// The most instructions before a loop's test that are repeated at its end.
const LONGEST_ROTATED_HEAD: usize = 12;
/// A `switch` with this many values, filling a quarter of their range, jumps through a table.
const LEAST_TABLE: usize = 5;

/// A function has one parameter and one result, each a block with eight bytes for each value.
pub(super) fn block(name: &str, registers: &[Operand]) -> String {
    format!(".param .align 8 .b8 {name}[{}]", 8 * registers.len().max(1))
}

impl Writer<'_> {
    /// `next` is the label that the code after the region belongs to, if any.
    pub(super) fn region(&mut self, region: &Region, next: Option<Label>) {
        self.insts(&region.insts);
        self.carry(&region.exit);
        match region.exit {
            Exit::Break(label, _) if Some(label) != next => emit!(self, "bra {label}"),
            Exit::Continue(label, _) => emit!(self, "bra {label}_again"),
            _ => {}
        }
    }

    fn insts(&mut self, insts: &[Inst]) {
        let (blocks, mut joined) =
            (neighbours::blocks(self.module, insts), vec![None; insts.len()]);
        for block in &blocks {
            block.members.iter().for_each(|&member| joined[member] = Some(block));
        }
        for (position, inst) in insts.iter().enumerate() {
            match &inst.op {
                _ if let Some(block) = joined[position] => {
                    if block.position() == position {
                        self.transfer_block(block);
                    }
                }
                Op::Pure(op) => self.pure(*op, inst),
                Op::Load(access) => self.load(access, &inst.results),
                Op::Store(access) => self.store(access, &inst.args),
                Op::Atomic(access, op) => self.atomic(access, *op, inst),
                Op::Clear(var) => self.clear(*var),
                // Only the plain form lets the threads of a warp arrive separately.
                Op::Barrier if self.control > Level::Subgroup => emit!(self, "barrier.sync 0"),
                Op::Barrier => emit!(self, "bar.sync 0"),
                Op::Fence => emit!(self, "fence.acq_rel.gpu"),
                Op::Subgroup(op) => self.subgroup(*op, inst),
                Op::LoadTile { access, fragment, row_major } => {
                    self.load_tile(access, *fragment, *row_major, inst);
                }
                Op::Call(func) => self.call(*func, inst),
                Op::Construct(construct) => self.construct(construct, inst),
            }
        }
    }

    /// Sets the registers that an exit's target reads.
    fn carry(&mut self, exit: &Exit) {
        let Some(label) = exit.label() else { return };
        let (targets, mut values) =
            (self.targets[label][exit.side()].clone(), self.operands(exit.args()));
        // A loop that tracks its lanes has them as a last parameter.
        values.push(self.lanes);
        for (index, value) in values.iter_mut().enumerate().take(targets.len()) {
            if exit.side() == 1 && targets[..index].contains(value) {
                *value =
                    self.compute(value.ty(), format_args!("mov.{}", moved(value.ty())), &[*value]);
            }
        }
        for (&target, value) in
            targets.iter().zip(values).filter(|(target, value)| *target != value)
        {
            self.copy(target, value);
        }
    }

    fn construct(&mut self, construct: &Construct, inst: &Inst) {
        let (label, lanes, uniformity) = (construct.label, self.lanes, &self.kernel.uniformity);
        self.targets[label][0] = self.registers(&inst.results);
        self.control = uniformity.control_inside(label);
        match &construct.kind {
            Kind::Block => self.region(&construct.regions[0], Some(label)),
            Kind::Loop(params) => self.repeat(construct, params, &inst.args),
            Kind::If => {
                let (condition, otherwise) = (self.register(inst.args[0]), self.new_label());
                let lanes = self.divide_lanes(construct, inst.args[0], &[condition]);
                emit!(self, "@!{condition} bra {otherwise}");
                self.arms(construct, &[String::new(), otherwise], &lanes);
            }
            Kind::Switch(cases) => self.switch(construct, cases, inst.args[0]),
        }
        self.place(label);
        (self.lanes, self.control) = (lanes, uniformity.control_after(label));
    }

    fn arms(&mut self, construct: &Construct, starts: &[String], lanes: &[Operand]) {
        for (index, region) in construct.regions.iter().enumerate() {
            if !starts[index].is_empty() {
                self.place(&starts[index]);
            }
            self.lanes = lanes.get(index).copied().unwrap_or(self.lanes);
            self.control = self.kernel.uniformity.control_inside(construct.label);
            self.region(region, (index + 1 == starts.len()).then_some(construct.label));
        }
    }

    fn switch(&mut self, construct: &Construct, cases: &[Vec<u32>], selector: Value) {
        let starts: Vec<_> = construct.regions.iter().map(|_| self.new_label()).collect();
        let (value, default) = (self.register(selector), &starts[cases.len()]);
        let test = |case: &Vec<u32>| {
            let never = self.compute(Type::Bool, "mov.pred", &[Operand::word(0)]);
            case.iter().fold(never, |any, &k| {
                self.compute(Type::Bool, "setp.eq.or.u32", &[value, Operand::word(k), any])
            })
        };
        let chosen: Vec<_> = cases.iter().map(test).collect();
        let lanes = self.divide_lanes(construct, selector, &chosen);
        let entries = cases
            .iter()
            .zip(&starts)
            .flat_map(|(case, start)| case.iter().map(move |&k| (k, start)));
        let entries: std::collections::BTreeMap<_, _> = entries.collect();
        let bounds = entries.keys().next().zip(entries.keys().next_back());
        let dense = |(low, high): &(&u32, &u32)| {
            entries.len() >= LEAST_TABLE.max((*high - *low) as usize / 4)
        };
        if let Some((&low, &high)) = bounds.filter(dense) {
            let index = self.compute(Type::I32, "sub.u32", &[value, Operand::word(low)]);
            let index = self.compute(Type::I32, "min.u32", &[index, Operand::word(high - low + 1)]);
            let targets = (low..=high).map(|k| entries.get(&k).copied().unwrap_or(default));
            let table = self.new_label();
            emit!(self, "{table}: .branchtargets {}, {default}", list(targets));
            emit!(self, "brx.idx {index}, {table}");
        } else {
            chosen
                .iter()
                .zip(&starts)
                .for_each(|(chosen, start)| emit!(self, "@{chosen} bra {start}"));
            emit!(self, "bra {default}");
        }
        self.arms(construct, &starts, &lanes);
    }

    /// The assembler unrolls and pipelines a loop only if its test is at the end, so a test at the
    /// start is written twice.
    fn repeat(&mut self, construct: &Construct, params: &[Value], args: &[Value]) {
        let (label, body) = (construct.label, &construct.regions[0]);
        self.targets[label][1] = self.registers(params);
        let lanes = self.kernel.masked.contains(label).then(|| self.temporary(Type::I32));
        self.targets[label][1].extend(lanes);
        self.carry(&Exit::Continue(label, args.into()));
        self.lanes = lanes.unwrap_or(self.lanes);
        let Some((head, test, leaving)) = self.opening_test(construct).filter(|_| lanes.is_none())
        else {
            self.place(format_args!("{label}_again"));
            return self.region(body, Some(label));
        };
        let (condition, start, end) =
            (self.register(test.args[0]), self.new_label(), self.new_label());
        let [leaves, stays] = if leaving == 0 { ["", "!"] } else { ["!", ""] };
        self.insts(head);
        emit!(self, "@{leaves}{condition} bra {end}");
        self.place(&start);
        self.insts(&body.insts[head.len() + 1..]);
        self.carry(&body.exit);
        self.place(format_args!("{label}_again"));
        self.insts(head);
        emit!(self, "@{stays}{condition} bra {start}");
        self.place(&end);
        self.region(&test.regions()[leaving], Some(label));
    }

    /// The instructions before a loop's opening test, the test, and which of its arms leaves.
    fn opening_test<'a>(&self, looped: &'a Construct) -> Option<(&'a [Inst], &'a Inst, usize)> {
        let body = &looped.regions[0];
        let is_plain = |inst: &Inst| matches!(inst.op, Op::Pure(_) | Op::Load(_));
        let length =
            body.insts.iter().take(LONGEST_ROTATED_HEAD + 1).position(|inst| !is_plain(inst))?;
        let test = &body.insts[length];
        let Op::Construct(branch) = &test.op else { return None };
        let stays = |arm: &Region| arm.exit == Exit::Break(branch.label, Values::new());
        let simple = matches!(branch.kind, Kind::If)
            && self.module.constant(test.args[0]).is_none()
            && branch.regions.iter().all(|arm| arm.insts.is_empty())
            && branch.regions.iter().any(stays)
            && matches!(body.exit, Exit::Continue(label, _) if label == looped.label);
        let leaving = branch.regions.iter().position(|arm| arm.exit.side() == 0 && !stays(arm))?;
        simple.then_some((&body.insts[..length], test, leaving))
    }

    /// A function's arguments, with the kernel's parameter and private memory if it needs them.
    pub(super) fn with_state(&self, func: Func, mut registers: Vec<Operand>) -> Vec<Operand> {
        if self.kernel.stateful[func] {
            registers.extend([
                Operand::Named(Type::I64, "%launch"),
                Operand::Named(Type::I32, "%private"),
            ]);
        }
        registers
    }

    pub(super) fn pass(&mut self, block: &str, registers: &[Operand]) {
        for (index, &register) in registers.iter().enumerate() {
            let register = self.storable(register);
            emit!(self, "st.param.b{} [{block}+{}], {register}", register.ty().bits(), 8 * index);
        }
    }

    pub(super) fn receive(&mut self, block: &str, registers: &[Operand]) {
        for (index, &register) in registers.iter().enumerate() {
            let held =
                if register.ty() == Type::Bool { self.temporary(Type::I32) } else { register };
            emit!(self, "ld.param.b{} {held}, [{block}+{}]", held.ty().bits(), 8 * index);
            if held != register {
                emit!(self, "setp.ne.u32 {register}, {held}, 0");
            }
        }
    }

    fn call(&mut self, func: Func, inst: &Inst) {
        let (args, results) = (self.registers(&inst.args), self.registers(&inst.results));
        let args = self.with_state(func, args);
        self.raw("\t{\n");
        emit!(self, "{}; {}", block("args", &args), block("results", &results));
        self.pass("args", &args);
        emit!(self, "call (results), {func}, (args)");
        self.receive("results", &results);
        self.raw("\t}\n");
    }
}
