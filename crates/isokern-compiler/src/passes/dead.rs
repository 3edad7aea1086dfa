//! Removes what no effect depends on: instructions, results, parameters, branches and functions.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::*;

/// Loops stay even when they do nothing, as they may not end.
pub fn remove_dead_code(module: &mut Module) {
    let mut read = EntitySet::new();
    module.for_each_inst(&mut |inst| {
        if !matches!(inst.op, Op::Store(_) | Op::Clear(_)) {
            read.extend(inst.op.var());
        }
    });
    let mut functions = std::mem::take(&mut module.functions);
    let (needs, pending, live) = Default::default();
    let mut marks = Marks { module, read, needs, pending, live };
    for function in functions.values() {
        let returned = (0..function.results.len()).map(|i| Node::Result(function.label, i));
        marks.pending.extend(returned);
        marks.mark(&function.body, function.label);
    }
    while let Some(node) = marks.pending.pop() {
        if marks.live.insert(node) {
            marks.pending.extend(marks.needs.remove(&node).unwrap_or_default());
        }
    }
    functions.values_mut().for_each(|function| marks.sweep(&mut function.body));
    module.functions = called_functions(functions);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Value),
    Construct(Label),
    Result(Label, usize),
    Param(Label, usize),
}

struct Marks<'a> {
    module: &'a Module,
    read: EntitySet<Var>,
    /// What else is live if a node is.
    needs: FxHashMap<Node, SmallVec<[Node; 3]>>,
    pending: Vec<Node>,
    live: FxHashSet<Node>,
}

impl Marks<'_> {
    fn has_effect(&self, op: &Op) -> bool {
        match op {
            Op::Pure(_) | Op::Load(_) | Op::LoadTile { .. } | Op::Construct(_) => false,
            Op::Subgroup(op) => *op == SubgroupOp::Barrier,
            Op::Store(Access { var, .. }) | Op::Clear(var) => {
                self.read.contains(*var)
                    || matches!(self.module.variables[*var].space, Space::Buffer { .. })
            }
            Op::Atomic(..) | Op::Barrier | Op::Fence | Op::Call(_) => true,
        }
    }

    fn need(&mut self, node: Node, needed: impl IntoIterator<Item = Node>) {
        self.needs.entry(node).or_default().extend(needed);
    }

    fn mark(&mut self, region: &Region, own: Label) {
        for inst in &region.insts {
            if let Op::Construct(construct) = &inst.op {
                self.mark_construct(inst, construct, own);
            } else if self.has_effect(&inst.op) {
                self.pending.extend(inst.operands().map(Node::Value).chain([Node::Construct(own)]));
            } else {
                for &result in &inst.results {
                    self.need(Node::Value(result), inst.operands().map(Node::Value));
                }
            }
        }
        let Some(label) = region.exit.label() else { return };
        let carried = [Node::Result, Node::Param][region.exit.side()];
        for (index, &arg) in region.exit.args().iter().enumerate() {
            self.need(carried(label, index), [Node::Value(arg)]);
        }
        if label != own {
            self.pending.push(Node::Construct(own));
        }
    }

    fn mark_construct(&mut self, inst: &Inst, construct: &Construct, parent: Label) {
        let (label, whole) = (construct.label, Node::Construct(construct.label));
        self.need(whole, [Node::Construct(parent)]);
        for (index, &result) in inst.results.iter().enumerate() {
            self.need(Node::Value(result), [Node::Result(label, index), whole]);
        }
        if let Kind::Loop(params) = &construct.kind {
            self.pending.push(whole);
            for (index, (&param, &arg)) in params.iter().zip(&inst.args).enumerate() {
                self.need(Node::Value(param), [Node::Param(label, index), Node::Value(arg)]);
            }
        } else {
            self.need(whole, inst.operands().map(Node::Value));
        }
        construct.regions.iter().for_each(|region| self.mark(region, label));
    }

    fn thin(&self, values: &mut Values, label: Label, node: fn(Label, usize) -> Node) {
        let mut indices = 0..;
        values.retain(|_| {
            indices.next().is_some_and(|index| self.live.contains(&node(label, index)))
        });
    }

    fn sweep(&self, region: &mut Region) {
        region.insts.retain_mut(|inst| {
            let Op::Construct(construct) = &mut inst.op else {
                return self.has_effect(&inst.op)
                    || inst.results.iter().any(|&result| self.live.contains(&Node::Value(result)));
            };
            self.thin(&mut inst.results, construct.label, Node::Result);
            if let Kind::Loop(params) = &mut construct.kind {
                self.thin(params, construct.label, Node::Param);
                self.thin(&mut inst.args, construct.label, Node::Param);
            }
            construct.regions.iter_mut().for_each(|region| self.sweep(region));
            self.live.contains(&Node::Construct(construct.label))
        });
        match &mut region.exit {
            Exit::Break(label, args) => self.thin(args, *label, Node::Result),
            Exit::Continue(label, args) => self.thin(args, *label, Node::Param),
            Exit::Unreachable => {}
        }
    }
}

fn called_functions(functions: PrimaryMap<Func, Function>) -> PrimaryMap<Func, Function> {
    let mut called = EntitySet::<Func>::new();
    called.extend(functions.keys().next_back());
    for (func, function) in functions.iter().rev() {
        if called.contains(func) {
            function.body.for_each_inst(&mut |inst| {
                if let Op::Call(callee) = inst.op {
                    called.insert(callee);
                }
            });
        }
    }
    let (mut kept, mut renamed) = (PrimaryMap::new(), SecondaryMap::<Func, Option<Func>>::new());
    for (func, mut function) in functions.into_iter().filter(|(func, _)| called.contains(*func)) {
        function.body.for_each_inst_mut(&mut |inst| {
            if let Op::Call(callee) = &mut inst.op {
                *callee = renamed[*callee].unwrap_or(*callee);
            }
        });
        renamed[func] = Some(kept.push(function));
    }
    kept
}
