//! Drops the zeroing of workgroup memory that is always written before it is read.
//!
//! Indices into such memory mostly follow from the invocation's position alone, so this works them
//! out for every invocation.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::analysis::{Level, Uniformity};
use crate::ir::*;

/// The longest chain of operations that is followed from an index.
const DEEPEST_INDEX: u32 = 16;
/// The values and addresses of single invocations that are worked out for a kernel, roughly.
const MOST_WORK: usize = 1 << 21;

/// Also drops the barrier that follows the zeroing, if none of it is left.
pub(super) fn drop_needless_clears(module: &mut Module) {
    let shared = |inst: &Inst| match inst.op {
        Op::Clear(var) if module.variables[var].space == Space::Workgroup => Some(var),
        _ => None,
    };
    let mut needless: Vec<_> = module.entry().body.insts.iter().filter_map(shared).collect();
    if needless.is_empty() {
        return;
    }
    for function in module.functions.values().rev().skip(1) {
        function.body.for_each_inst(&mut |inst| needless.retain(|&var| inst.op.var() != Some(var)));
    }
    let (uniformity, mut formulas) = (Uniformity::of(module), FxHashMap::default());
    module.for_each_inst(&mut |inst| {
        if let Op::Pure(op) = inst.op {
            formulas.insert(inst.results[0], (op, &inst.args[..]));
        }
    });
    let mut survey =
        Survey { module, uniformity, formulas, lanes: FxHashMap::default(), work: MOST_WORK };
    let (body, label) = (&module.entry().body, module.entry().label);
    needless.retain(|&var| {
        let nothing = Rc::from(vec![false; module.variables[var].layout.size() as usize]);
        survey.reads_only_written(var, body, label, [Rc::clone(&nothing), nothing]).is_some()
    });

    let Module { functions, variables, .. } = module;
    let insts = &mut functions.values_mut().next_back().expect("there is an entry").body.insts;
    insts.retain(|inst| !matches!(inst.op, Op::Clear(var) if needless.contains(&var)));
    let is_own = |inst: &Inst| match inst.op.var() {
        Some(var) => variables[var].space == Space::Private || variables[var].space.is_read_only(),
        None => matches!(inst.op, Op::Pure(_)),
    };
    let first_shared = insts.iter().position(|inst| !is_own(inst));
    if let Some(barrier) = first_shared.filter(|&at| matches!(insts[at].op, Op::Barrier)) {
        insts.remove(barrier);
    }
}

/// A value in each invocation of a workgroup.
type Lanes = Rc<[u64]>;

/// For each byte of a variable, whether it has been written.
type Written = Rc<[bool]>;

struct Survey<'a> {
    module: &'a Module,
    uniformity: Uniformity,
    formulas: FxHashMap<Value, (Pure, &'a [Value])>,
    lanes: FxHashMap<Value, Option<Lanes>>,
    work: usize,
}

impl Survey<'_> {
    fn spend(&mut self, work: usize) -> Option<()> {
        self.work = self.work.checked_sub(work)?;
        Some(())
    }

    /// `None` unless it can be shown. `settled` is what was written before the last barrier.
    fn reads_only_written(
        &mut self,
        var: Var,
        region: &Region,
        label: Label,
        [mut written, mut settled]: [Written; 2],
    ) -> Option<()> {
        let mut control = self.uniformity.control_inside(label);
        for inst in &region.insts {
            match &inst.op {
                Op::Construct(construct) => {
                    for region in &construct.regions {
                        let so_far = [written.clone(), settled.clone()];
                        self.reads_only_written(var, region, construct.label, so_far)?;
                    }
                    control = self.uniformity.control_after(construct.label);
                }
                Op::Barrier if control <= Level::Workgroup => {
                    self.spend(written.len() / 64)?;
                    if !written.contains(&false) {
                        return Some(());
                    }
                    settled = written.clone();
                }
                op if op.var() != Some(var) => {}
                Op::Clear(_) => {}
                Op::Store(access) if control <= Level::Workgroup => {
                    let guard = access.guard.map(|guard| self.lanes(guard, DEEPEST_INDEX));
                    let (Some(ranges), None | Some(Some(_))) = (self.bytes(access), &guard) else {
                        continue;
                    };
                    self.spend(written.len() / 64)?;
                    let (bytes, guard) = (Rc::make_mut(&mut written), guard.flatten());
                    for (lane, range) in ranges.into_iter().enumerate() {
                        if guard.as_ref().is_none_or(|guard| guard[lane] != 0) {
                            bytes.get_mut(range)?.fill(true);
                        }
                    }
                }
                Op::Store(_) => {}
                // An invocation whose index is out of range reads nothing.
                Op::Load(access) | Op::Atomic(access, _) => {
                    let mut read = self.bytes(access)?.into_iter().filter_map(|at| settled.get(at));
                    read.all(|bytes| !bytes.contains(&false)).then_some(())?;
                }
                _ => return None,
            }
        }
        Some(())
    }

    /// What each invocation would touch.
    fn bytes(&mut self, access: &Access) -> Option<Vec<Range<usize>>> {
        let Linear { offset, terms, scalar, count, .. } = self.module.linear(access);
        let mut starts = vec![offset; self.module.invocations() as usize];
        self.spend(starts.len())?;
        for (index, stride) in terms {
            for (start, index) in starts.iter_mut().zip(&*self.lanes(index, DEEPEST_INDEX)?) {
                *start = start.saturating_add(index.saturating_mul(stride.into()));
            }
        }
        let size = (scalar.size() * count) as usize;
        Some(starts.into_iter().map(|at| at as usize..(at as usize).saturating_add(size)).collect())
    }

    fn lanes(&mut self, value: Value, depth: u32) -> Option<Lanes> {
        if let Some(known) = self.lanes.get(&value) {
            return known.clone();
        }
        let found = self.work_out(value, depth);
        self.lanes.insert(value, found.clone());
        found
    }

    fn work_out(&mut self, value: Value, depth: u32) -> Option<Lanes> {
        let module = self.module;
        let (all, size) = (0..module.invocations(), module.interface.workgroup_size);
        self.spend(all.len())?;
        if let Some(bits) = module.constant(value) {
            return Some(all.map(|_| bits).collect());
        }
        match *self.formulas.get(&value)? {
            (Pure::LocalIndex, _) => Some(all.map(u64::from).collect()),
            (Pure::LocalId(axis), _) => {
                let lower: u32 = size[..axis as usize].iter().product();
                Some(all.map(|index| u64::from(index / lower % size[axis as usize])).collect())
            }
            // A device's floats may differ from the interpreter's.
            (op, args @ [first, ..]) if !module.ty(value).is_float() => {
                let (from, to, depth) =
                    (module.ty(*first), module.ty(value), depth.checked_sub(1)?);
                let args: Vec<_> =
                    args.iter().map(|&arg| self.lanes(arg, depth)).collect::<Option<_>>()?;
                let bits = |lane| std::array::from_fn(|n| args.get(n).map_or(0, |arg| arg[lane]));
                Some(all.map(|lane| evaluate(op, from, to, bits(lane as usize))).collect())
            }
            _ => None,
        }
    }
}
