//! Turns a module into [`Code`], reusing the register of a value that has died.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Action, Code, Collective, Move, Part, Reg, Regs, Site, Step, Test};
use super::lanes::Operation;
use super::survey::Survey;
use crate::ir::{
    self, Access, Construct, Exit, Function, Inst, Kind, Label, Module, Op, Region, Space, Span,
    Type, Value, Values,
};

pub fn flatten(module: &Module) -> Code {
    let (shared, workgroup_bytes) = module.pack(&Space::Workgroup);
    let (private, private_bytes) = module.pack(&Space::Private);
    let mut offsets = vec![0; module.variables.len()];
    for (var, offset) in shared.into_iter().chain(private) {
        offsets[var.index()] = offset as usize;
    }
    let mut flattener = Flattener {
        module,
        code: Code {
            interface: module.interface.clone(),
            variables: module.variables.clone(),
            offsets,
            workgroup_bytes: workgroup_bytes as usize,
            private_bytes: private_bytes as usize,
            sources: module.sources.clone(),
            ..Code::default()
        },
        regs: SecondaryMap::new(),
        free: Vec::new(),
        targets: FxHashMap::default(),
        starts: Vec::new(),
        dying: Vec::new(),
        steering: FxHashSet::default(),
        position: 0,
        span: Span::UNDEFINED,
    };
    module.functions.values().for_each(|function| flattener.function(function));
    let mut code = flattener.code;
    // The entry point has nowhere to return to.
    code.steps.pop();
    code
}

/// Where the exits to a label put their values.
#[derive(Clone)]
struct Target {
    construct: usize,
    results: Regs,
    params: Values,
}

struct Flattener<'a> {
    module: &'a Module,
    code: Code,
    regs: SecondaryMap<Value, Option<Reg>>,
    free: Vec<Reg>,
    targets: FxHashMap<Label, Target>,
    /// The first step and the target of each function so far.
    starts: Vec<(usize, Target)>,
    dying: Vec<Values>,
    steering: FxHashSet<Value>,
    position: usize,
    span: Span,
}

impl Flattener<'_> {
    fn push(&mut self, step: Step) -> usize {
        self.code.steps.push(step);
        self.code.spans.push(self.span);
        self.code.steps.len() - 1
    }

    /// Makes an earlier step jump to the next one that is pushed.
    fn skip_to_here(&mut self, step: usize) {
        let here = self.code.steps.len();
        if let Step::Take { skip, .. } | Step::Join { skip, .. } = &mut self.code.steps[step] {
            *skip = here;
        }
    }

    fn fresh(&mut self) -> Reg {
        self.code.registers += 1;
        self.code.registers - 1
    }

    /// A value's register, which its first mention allocates.
    fn reg(&mut self, value: Value) -> Reg {
        if let Some(reg) = self.regs[value] {
            return reg;
        }
        let constant = self.module.constant(value);
        let reused = if constant.is_none() { self.free.pop() } else { None };
        let reg = reused.unwrap_or_else(|| self.fresh());
        self.code.constants.extend(constant.map(|bits| (reg, bits)));
        self.regs[value] = Some(reg);
        reg
    }

    fn regs(&mut self, values: &[Value]) -> Regs {
        values.iter().map(|&value| self.reg(value)).collect()
    }

    fn copies(from: &[Reg], to: &[Reg]) -> Box<[Move]> {
        from.iter().zip(to).map(|(&from, &to)| Move { from, to, steers: false }).collect()
    }

    fn open(&mut self, label: Label, results: Regs, params: Values) -> Target {
        let target = Target { construct: self.code.constructs, results, params };
        self.code.constructs += 1;
        self.targets.insert(label, target.clone());
        target
    }

    fn function(&mut self, function: &Function) {
        Survey { dying: self.dying, steering: self.steering } = Survey::of(function);
        self.position = 0;
        self.code.start = self.code.steps.len();
        let results = function.results.iter().map(|_| self.fresh()).collect();
        self.regs(&function.params);
        let target = self.open(function.label, results, function.params.clone());
        self.region(&function.body);
        self.push(Step::Return(target.construct));
        self.starts.push((self.code.start, target));
        // A caller's values must outlive the call.
        self.free.clear();
    }

    /// Runs `emit` for the next position, then frees the registers that die there.
    fn at_next_position(&mut self, emit: impl FnOnce(&mut Self)) {
        let here = self.position;
        self.position += 1;
        emit(self);
        self.free.extend(self.dying[here].iter().filter_map(|&value| self.regs[value]));
    }

    fn region(&mut self, region: &Region) {
        let mut joins = Vec::new();
        for inst in &region.insts {
            self.at_next_position(|this| joins.extend(this.inst(inst)));
        }
        self.at_next_position(|this| this.exit(&region.exit));
        joins.into_iter().for_each(|join| self.skip_to_here(join));
    }

    fn exit(&mut self, exit: &Exit) {
        let args = self.regs(exit.args());
        let step = match exit {
            Exit::Break(label, _) => {
                let target = &self.targets[label];
                Step::Break(target.construct, Self::copies(&args, &target.results))
            }
            Exit::Continue(label, _) => {
                let Target { construct, params, .. } = self.targets[label].clone();
                let mut moves = Self::copies(&args, &self.regs(&params));
                for (copy, param) in moves.iter_mut().zip(&params) {
                    copy.steers = self.steering.contains(param);
                }
                Step::Continue(construct, moves)
            }
            Exit::Unreachable => Step::Unreachable,
        };
        self.push(step);
    }

    /// Emits an instruction; for a construct, returns its `Join`.
    fn inst(&mut self, inst: &Inst) -> Option<usize> {
        self.span = inst.span;
        let (args, results) = (self.regs(&inst.args), self.regs(&inst.results));
        let first_type = |values: &Values| values.first().map_or(Type::I32, |&v| self.module.ty(v));
        let (from, to) = (first_type(&inst.args), first_type(&inst.results));
        let step = match &inst.op {
            &Op::Pure(op) if args.is_empty() => Step::Position(op, results[0]),
            &Op::Pure(op) => Step::Pure(Operation::new(op, from, to, &args, results[0])),
            Op::Load(access) => self.site(Action::Load, access, args, results),
            Op::Store(access) => self.site(Action::Store, access, args, results),
            Op::Atomic(access, op) => self.site(Action::Update(*op), access, args, results),
            &Op::LoadTile { ref access, fragment, row_major } => {
                self.site(Action::LoadTile { fragment, row_major }, access, args, results)
            }
            Op::Clear(var) => Step::Clear(*var),
            Op::Barrier => Step::Barrier,
            Op::Fence => Step::Fence,
            &Op::Subgroup(op) => {
                Step::Subgroup(Box::new(Collective { op, from, to, args, results }))
            }
            Op::Call(callee) => {
                let (start, target) = self.starts[callee.index()].clone();
                let params = self.regs(&target.params);
                self.push(Step::Copy(Self::copies(&args, &params)));
                self.push(Step::Call { construct: target.construct, start });
                Step::Copy(Self::copies(&target.results, &results))
            }
            Op::Construct(construct) => return Some(self.construct(construct, &args, results)),
        };
        self.push(step);
        None
    }

    fn site(&mut self, action: Action, access: &Access, args: Regs, results: Regs) -> Step {
        let linear = self.module.linear(access);
        let path = access.path.iter().map(|step| match *step {
            ir::Step::Field(index) => Part::Field(index),
            ir::Step::Index(index) => Part::Index(self.reg(index), self.module.ty(index)),
        });
        let site = Site {
            action,
            var: access.var,
            path: path.collect(),
            guard: access.guard.map(|guard| self.reg(guard)),
            offset: linear.offset,
            terms: linear.terms.iter().map(|&(index, stride)| (self.reg(index), stride)).collect(),
            ty: Type::of(linear.scalar),
            size: linear.scalar.size() as usize,
            atomic: linear.atomic,
            args,
            results,
            span: self.span,
        };
        self.code.sites.push(site);
        Step::Access(self.code.sites.len() - 1)
    }

    fn construct(&mut self, inner: &Construct, args: &[Reg], results: Regs) -> usize {
        let span = self.span;
        let mut params = Values::new();
        if let Kind::Loop(list) = &inner.kind {
            params = list.clone();
            let moves = Self::copies(args, &self.regs(list));
            self.push(Step::Copy(moves));
        }
        let construct = self.open(inner.label, results, params).construct;
        let start = self.push(Step::Enter(construct)) + 1;
        for (index, region) in inner.regions.iter().enumerate() {
            let test = match &inner.kind {
                Kind::If if index == 0 => Test::True(args[0]),
                Kind::Switch(cases) if index < cases.len() => {
                    Test::OneOf(args[0], cases[index].as_slice().into())
                }
                _ => Test::Rest,
            };
            let take = self.push(Step::Take { construct, test, skip: 0 });
            self.region(region);
            self.skip_to_here(take);
        }
        self.span = span;
        if let Kind::Loop(_) = inner.kind {
            self.push(Step::Repeat { construct, start });
        }
        self.push(Step::Join { construct, skip: 0 })
    }
}
