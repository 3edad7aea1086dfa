//! Finishes constructs, in the simplest shape that does the same.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::*;

/// The most cheap instructions worth running needlessly to save a branch.
const MOST_SPECULATED: usize = 8;
/// The most early exits of a block that become nested branches.
const MOST_NESTED_EXITS: u32 = 4;

impl Builder {
    /// Appends a construct whose regions are closed, with the types of its results.
    pub fn construct(&mut self, construct: Construct, args: &[Value], types: &[Type]) -> Values {
        let label = construct.label;
        let is_if = self.simplify && matches!(construct.kind, Kind::If);
        if is_if && let Some(selected) = self.select_instead(&construct, args[0]) {
            return selected;
        }
        let arrivals = self.arrivals[label].clone();
        let only_way_on = (construct.regions.iter())
            .position(|region| region.exit.label() == Some(label))
            .filter(|_| is_if && arrivals.count == 1);
        let mut results = self.append(Op::Construct(Box::new(construct)), args, types);
        if arrivals.count == 0 {
            self.end_with(Exit::Unreachable);
        } else if self.simplify {
            for (result, (same, facts)) in results.iter_mut().zip(arrivals.results) {
                let outside = |value: &Value| value.index() < arrivals.first_inner_value;
                match same.filter(|v| outside(v) || self.module.constant(*v).is_some()) {
                    Some(value) => *result = value,
                    None => self.learn(*result, facts),
                }
            }
            if let Some(region) = only_way_on {
                self.assume(args[0], region == 0);
            }
        }
        results
    }

    /// Closes the current region as the body of a block, which is left out if nothing needs it.
    pub fn close_block(&mut self, label: Label, exit: Exit, types: &[Type]) -> Values {
        let (mut region, mark) = self.close_keeping_knowledge(exit);
        let falls_out = region.exit.label() == Some(label);
        if self.arrivals[label].count == u32::from(falls_out) {
            region.insts.into_iter().for_each(|inst| self.push(inst));
            return match region.exit {
                Exit::Break(_, values) if falls_out => values,
                elsewhere => {
                    self.end_with(elsewhere);
                    self.fresh(types)
                }
            };
        }
        self.forget(mark);
        if self.simplify && falls_out && self.nest_early_exits(label, &mut region, types) {
            region.insts.into_iter().for_each(|inst| self.push(inst));
            return region.exit.args().into();
        }
        self.construct(Construct { label, kind: Kind::Block, regions: vec![region] }, &[], types)
    }

    /// Turns `if c { a; break } rest; break` into `if c { a } else { rest }`, if all breaks are so.
    fn nest_early_exits(&mut self, block: Label, region: &mut Region, types: &[Type]) -> bool {
        let early_exit = |inst: &Inst| match &inst.op {
            Op::Construct(branch) if matches!(branch.kind, Kind::If) => {
                let to = |label| branch.regions.iter().position(|r| r.exit.label() == Some(label));
                let simple = inst.results.is_empty() && self.arrivals[branch.label].count == 1;
                to(branch.label).filter(|_| simple && to(block).is_some())
            }
            _ => None,
        };
        let exits: Vec<_> = (region.insts.iter().enumerate())
            .filter_map(|(position, inst)| Some((position, early_exit(inst)?)))
            .collect();
        let early = self.arrivals[block].count - 1;
        if exits.len() != early as usize || early > MOST_NESTED_EXITS {
            return false;
        }
        for (position, stays) in exits.into_iter().rev() {
            let rest = region.insts.split_off(position + 1);
            let inst = &mut region.insts[position];
            let Op::Construct(branch) = &mut inst.op else { unreachable!("found above") };
            branch.regions[stays].insts.extend(rest);
            branch.regions[stays].exit = region.exit.clone();
            for arm in &mut branch.regions {
                arm.exit = Exit::Break(branch.label, arm.exit.args().into());
            }
            inst.results = self.fresh(types);
            region.exit = Exit::Break(block, inst.results.clone());
        }
        true
    }

    /// Computes both arms of a short branch and selects between them.
    fn select_instead(&mut self, branch: &Construct, condition: Value) -> Option<Values> {
        use Pure::{FDiv, SDiv, SRem, Sqrt, UDiv, URem};
        let insts = || branch.regions.iter().flat_map(|region| &region.insts);
        let cheap = |inst: &Inst| match inst.op {
            Op::Pure(op) => !matches!(op, FDiv | Sqrt | UDiv | SDiv | URem | SRem),
            _ => false,
        };
        let (first, second) = (&branch.regions[0].exit, &branch.regions[1].exit);
        let rejoins = first.label() == Some(branch.label) && second.label() == Some(branch.label);
        let differing = first.args().iter().zip(second.args()).filter(|(a, b)| a != b).count();
        if !rejoins || insts().count() + differing / 2 > MOST_SPECULATED || !insts().all(cheap) {
            return None;
        }
        // The arms are written afresh, since what was known inside them no longer holds.
        let mut moved = FxHashMap::default();
        for inst in insts() {
            let args: Values = inst.args.iter().map(|arg| *moved.get(arg).unwrap_or(arg)).collect();
            let result = self.emit(inst.op.clone(), &args, &[self.ty(inst.results[0])]);
            moved.insert(inst.results[0], result[0]);
        }
        let now = |value: &Value| *moved.get(value).unwrap_or(value);
        let pairs = first.args().iter().zip(second.args());
        Some(pairs.map(|(a, b)| self.select(condition, now(a), now(b))).collect())
    }
}
