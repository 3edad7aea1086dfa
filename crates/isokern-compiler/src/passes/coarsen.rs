//! Gives one launched workgroup the work of several, interleaved.
//!
//! A GPU thread that moves four bytes and ends cannot keep enough of them in flight to fill the
//! memory's bandwidth. Workgroups that share nothing may run in any order, so this changes no bit.

use cranelift_entity::SecondaryMap;

use super::predicate::{buffer_access, flatten};
use crate::ir::*;

/// What each thread should move with every access of the original, over all its copies.
const WANTED_BYTES: u32 = 16;
const MOST_COPIES: u32 = 8;
/// Workgroups up to this size cannot fill a multiprocessor, so they take twice as many.
const SMALL_WORKGROUP: u32 = 64;
/// So do kernels of this length, which have no load in flight for much of their time. Longer ones
/// are limited by arithmetic.
const LONG_KERNEL: std::ops::Range<u32> = 112..256;
/// Over all copies. A kernel with more instructions or loads already hides the memory's delay.
const MOST_INSTRUCTIONS: u32 = 640;
const MOST_LOADS: u32 = 32;

/// Coarsens a short streaming kernel along x, and gives how many workgroups each one now does.
///
/// If that is more than one, the kernel reads the real count along x, as a `u32`, at this offset
/// from the start of the value block.
pub fn coarsen(module: &mut Module, count_offset: u32) -> u32 {
    let copies = copies_wanted(module);
    if copies < 2 {
        return 1;
    }
    super::single_exits(module);
    let mut b = Builder::plain(std::mem::take(module));
    let entry = b.module.functions.keys().next_back().expect("a module has an entry point");
    let body = std::mem::take(&mut b.module.functions[entry].body);
    let (name, layout) =
        ("(workgroups along x)".into(), crate::Layout::Scalar(crate::Scalar::U32).into());
    let count = b.module.variables.push(Variable {
        name,
        space: Space::Values(count_offset),
        layout,
        span: b.span,
    });
    let copy = |index: u32| {
        b.open_function();
        let launched = b.position(Pure::GroupId(0));
        let first = b.with_constant(Pure::Mul, launched, copies.into());
        let position =
            [b.with_constant(Pure::Add, first, index.into()), b.load(Access::root(count))[0]];
        let exists = (index > 0).then(|| b.binary(Pure::ULt, position[0], position[1]));
        let (mut copy, (values, labels)) = (body.clone(), Default::default());
        Renamer { b: &mut b, position, values, labels }.region(&mut copy);
        let moves_memory = |module: &Module, inst: &Inst| {
            inst.regions()
                .iter()
                .any(|arm| arm.any_inst(&mut |inst| buffer_access(module, inst).is_some()))
        };
        copy.insts.into_iter().for_each(|inst| flatten(&mut b, inst, exists, &moves_memory));
        b.close(Exit::Unreachable).insts.into_iter().peekable()
    };
    let mut lists: Vec<_> = (0..copies).map(copy).collect();
    // Each copy runs up to its next access before any goes further.
    let mut insts = Vec::new();
    while lists.iter_mut().any(|list| list.peek().is_some()) {
        for list in &mut lists {
            insts.extend(std::iter::from_fn(|| {
                list.next_if(|inst| buffer_access(&b.module, inst).is_none())
            }));
            insts.extend(list.next());
        }
    }
    b.module.functions[entry].body = Region { insts, exit: body.exit };
    *module = b.module;
    super::tidy(module);
    copies
}

fn copies_wanted(module: &Module) -> u32 {
    let (mut size, mut loads, mut widest, mut suits) = (0, 0, 0, true);
    module.entry().body.for_each_inst(&mut |inst| {
        size += 1;
        suits &= match &inst.op {
            Op::Construct(construct) => !matches!(construct.kind, Kind::Loop(_)),
            op => !op.is_convergent() && !matches!(op, Op::Fence | Op::Atomic(..)),
        };
        if let Some((scalar, count)) = buffer_access(module, inst) {
            widest = widest.max(scalar.size() * count);
            loads += u32::from(matches!(inst.op, Op::Load(_)));
        }
    });
    // Copies would share such memory, and a called function might wait for another workgroup.
    let has_state = module.any_inst(|inst| {
        let own = |var| match module.variables[var].space {
            Space::Buffer { coherent, .. } => coherent,
            ref space => !space.is_read_only(),
        };
        inst.op.var().is_some_and(own) || inst.op.access().is_some_and(|a| module.linear(a).atomic)
    });
    if !suits || has_state || widest == 0 || module.invocations() < SUBGROUP_SIZE {
        return 1;
    }
    let doubled = module.invocations() <= SMALL_WORKGROUP || LONG_KERNEL.contains(&size);
    let wanted = (WANTED_BYTES << u32::from(doubled)) / widest;
    let most = [wanted, MOST_COPIES, MOST_INSTRUCTIONS / size, MOST_LOADS / loads.max(1)];
    1 << most.into_iter().min().unwrap_or(1).max(1).ilog2()
}

/// Gives a copy of a region its own values and labels, and another workgroup's position.
struct Renamer<'a> {
    b: &'a mut Builder,
    /// The workgroup's index and their count, along x.
    position: [Value; 2],
    values: SecondaryMap<Value, Option<Value>>,
    labels: SecondaryMap<Label, Option<Label>>,
}

impl Renamer<'_> {
    fn region(&mut self, region: &mut Region) {
        region.insts.retain_mut(|inst| {
            inst.map_operands(&mut |value| self.values[value].unwrap_or(value));
            let given = match &mut inst.op {
                Op::Pure(Pure::GroupId(0)) => Some(self.position[0]),
                Op::Pure(Pure::GroupCount(0)) => Some(self.position[1]),
                Op::Construct(construct) => {
                    construct.label = *self.labels[construct.label].insert(self.b.label());
                    construct.regions.iter_mut().for_each(|region| self.region(region));
                    None
                }
                _ => None,
            };
            for result in &mut inst.results {
                let new = given.unwrap_or_else(|| self.b.fresh(&[self.b.ty(*result)])[0]);
                *result = *self.values[*result].insert(new);
            }
            given.is_none()
        });
        if let Exit::Break(label, args) = &mut region.exit {
            *label = self.labels[*label].unwrap_or(*label);
            args.iter_mut().for_each(|arg| *arg = self.values[*arg].unwrap_or(*arg));
        }
    }
}
