//! Appends instructions to nested regions, folding as it goes.
//!
//! A plain builder folds constants only. A simplifying one also applies algebra (`fold.rs`),
//! reuses equal values, learns from branch conditions and reshapes constructs (`reshape.rs`).

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::*;

/// A pure operation with its arguments; those past its arity repeat a placeholder.
pub(super) type Formula = (Pure, [Value; 3]);

const NO_VALUE: Value = Value(0);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Pure(Formula, Type),
    Load(Access),
}

enum Undo {
    Available(Key, Option<Values>),
    Facts(Value, Option<Facts>),
}

/// A region that is still being written.
#[derive(Default)]
struct Frame {
    insts: Vec<Inst>,
    /// Set once nothing more can run here; later instructions are dropped.
    ended: Option<Exit>,
    undo_mark: usize,
}

/// What the breaks to one label have in common.
#[derive(Clone, Default)]
pub(super) struct Arrivals {
    pub(super) count: u32,
    /// Values from this index on were defined inside the construct.
    pub(super) first_inner_value: usize,
    /// For each result: the value, if it is always the same, and what holds for all.
    pub(super) results: Vec<(Option<Value>, Facts)>,
}

/// A counted loop whose body is being written.
pub struct Counter {
    /// The count in the current round.
    pub index: Value,
    label: Label,
    start: Value,
    step: Value,
}

/// Appends instructions to a module's functions.
pub struct Builder {
    /// The module so far, without the function being written.
    pub module: Module,
    /// The span that new instructions get.
    pub span: Span,
    pub(super) simplify: bool,
    pub(super) arrivals: SecondaryMap<Label, Arrivals>,
    frames: Vec<Frame>,
    constants: FxHashMap<ValueData, Value>,
    formulas: SecondaryMap<Value, Option<Formula>>,
    facts: SecondaryMap<Value, Option<Facts>>,
    available: FxHashMap<Key, Values>,
    undo: Vec<Undo>,
}

impl Builder {
    /// A builder that folds constants and otherwise writes what it is told.
    pub fn plain(module: Module) -> Self {
        let constants = module.values.iter().filter(|(_, data)| data.constant.is_some());
        Self {
            constants: constants.map(|(value, data)| (*data, value)).collect(),
            module,
            span: Span::UNDEFINED,
            simplify: false,
            arrivals: SecondaryMap::new(),
            frames: Vec::new(),
            formulas: SecondaryMap::new(),
            facts: SecondaryMap::new(),
            available: FxHashMap::default(),
            undo: Vec::new(),
        }
    }

    /// A builder that simplifies all that it can. It must finish one function before the next.
    pub fn simplifying(module: Module) -> Self {
        Self { simplify: true, ..Self::plain(module) }
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.module.ty(value)
    }

    /// The types of some values.
    pub fn types(&self, values: &[Value]) -> SmallVec<[Type; 8]> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// What is known about a value at this point.
    pub fn facts(&self, value: Value) -> Facts {
        match self.module.constant(value) {
            Some(bits) => Facts::exactly(bits),
            None => self.facts[value].unwrap_or(Facts::any(self.ty(value))),
        }
    }

    /// The pure operation that this builder made a value with. Spare arguments are meaningless.
    pub fn formula(&self, value: Value) -> Option<(Pure, [Value; 3])> {
        self.formulas[value]
    }

    /// Records something that holds for a value from here to the end of the current region.
    pub fn learn(&mut self, value: Value, facts: Facts) {
        let (before, narrowed) = (self.facts(value), self.facts(value).both(facts));
        if narrowed != before {
            self.undo.push(Undo::Facts(value, self.facts[value].replace(narrowed)));
        }
    }

    pub(super) fn offer(&mut self, key: Key, values: Values) {
        let before = self.available.insert(key.clone(), values);
        self.undo.push(Undo::Available(key, before));
    }

    /// A constant, from bits that are cut to the type's width.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let data = ValueData { ty, constant: Some(bits & ty.mask()) };
        *self.constants.entry(data).or_insert_with(|| self.module.values.push(data))
    }

    /// An `I32` constant.
    pub fn u32(&mut self, value: u32) -> Value {
        self.constant(Type::I32, value.into())
    }

    /// A `Bool` constant.
    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, value.into())
    }

    /// The float constant nearest to `value`.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, ty.round(value))
    }

    /// New values, for parameters.
    pub fn fresh(&mut self, types: &[Type]) -> Values {
        types.iter().map(|&ty| self.module.values.push(ValueData { ty, constant: None })).collect()
    }

    /// A new label. Make it before anything inside its construct.
    pub fn label(&mut self) -> Label {
        let label = Label::new(self.module.label_count as usize);
        self.module.label_count += 1;
        self.arrivals[label].first_inner_value = self.module.values.len();
        label
    }

    /// Any pure operation, with the type of its result.
    pub fn pure(&mut self, op: Pure, ty: Type, args: &[Value]) -> Value {
        let mut padded = [NO_VALUE; 3];
        padded[..args.len()].copy_from_slice(args);
        if self.simplify {
            for arg in &mut padded[..args.len()] {
                *arg = self.sharpened(*arg);
            }
            let order = |value: Value| (self.module.constant(value).is_some(), value);
            if op.is_commutative() && order(padded[0]) > order(padded[1]) {
                padded.swap(0, 1);
            }
        }
        let args = &padded[..args.len()];
        if let Some(folded) = self.fold_constants(op, ty, args) {
            return folded;
        }
        if !self.simplify {
            return self.append_pure((op, padded), ty);
        }
        let facts = self.infer(op, ty, args);
        if let Some(bits) = facts.constant() {
            return self.constant(ty, bits);
        }
        let key = Key::Pure((op, padded), ty);
        let value = match self.available.get(&key) {
            Some(found) => found[0],
            None => self.rearrange(op, ty, padded).unwrap_or_else(|| {
                let value = self.append_pure((op, padded), ty);
                self.offer(key, smallvec![value]);
                value
            }),
        };
        self.learn(value, facts);
        self.sharpened(value)
    }

    /// The constant that a value is known to be here, or else the value.
    pub fn sharpened(&mut self, value: Value) -> Value {
        match self.facts[value].and_then(Facts::constant) {
            Some(bits) => self.constant(self.ty(value), bits),
            None => value,
        }
    }

    fn append_pure(&mut self, (op, args): Formula, ty: Type) -> Value {
        let value = self.append(Op::Pure(op), &args[..op.arity()], &[ty])[0];
        self.formulas[value] = Some((op, args));
        value
    }

    /// Where the invocation is: [`Pure::LocalIndex`] and its like.
    pub fn position(&mut self, op: Pure) -> Value {
        self.pure(op, Type::I32, &[])
    }

    /// The invocation's lane in its subgroup.
    pub fn lane(&mut self) -> Value {
        let index = self.position(Pure::LocalIndex);
        self.with_constant(Pure::And, index, (SUBGROUP_SIZE - 1).into())
    }

    /// An operation whose result has the type of its one argument.
    pub fn unary(&mut self, op: Pure, a: Value) -> Value {
        self.pure(op, self.ty(a), &[a])
    }

    /// An operation or comparison of two arguments.
    pub fn binary(&mut self, op: Pure, a: Value, b: Value) -> Value {
        self.pure(op, if op.is_comparison() { Type::Bool } else { self.ty(a) }, &[a, b])
    }

    /// [`Self::binary`] with the bits of a constant as the second argument.
    pub fn with_constant(&mut self, op: Pure, a: Value, bits: u64) -> Value {
        let shift = matches!(op, Pure::Shl | Pure::UShr | Pure::SShr);
        let b = self.constant(if shift { Type::I32 } else { self.ty(a) }, bits);
        self.binary(op, a, b)
    }

    /// `if_true` where the condition holds, otherwise `if_false`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.pure(Pure::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    /// A conversion, or nothing if the value already has that type.
    pub fn convert(&mut self, op: Pure, a: Value, to: Type) -> Value {
        if self.ty(a) == to { a } else { self.pure(op, to, &[a]) }
    }

    /// An integer as one of another width.
    pub fn resize(&mut self, a: Value, to: Type, signed: bool) -> Value {
        let op = match signed {
            _ if to.bits() < self.ty(a).bits() => Pure::Truncate,
            true => Pure::SignExtend,
            false => Pure::ZeroExtend,
        };
        self.convert(op, a, to)
    }

    /// A guard that also requires `condition`.
    pub fn also(&mut self, guard: Option<Value>, condition: Value) -> Option<Value> {
        match (guard, self.module.constant(condition)) {
            (_, Some(1)) => guard,
            (None, _) => Some(condition),
            (Some(guard), _) => Some(self.binary(Pure::And, guard, condition)),
        }
    }

    /// Reads a scalar or a whole vector.
    pub fn load(&mut self, access: Access) -> Values {
        let Linear { scalar, count, .. } = self.module.linear(&access);
        self.emit(Op::Load(access), &[], &[Type::of(scalar); 4][..count as usize])
    }

    /// Writes a scalar or a whole vector.
    pub fn store(&mut self, access: Access, values: &[Value]) {
        self.emit(Op::Store(access), values, &[]);
    }

    /// The mask of the active lanes in which `condition` holds.
    pub fn ballot(&mut self, condition: Value) -> Value {
        self.emit(Op::Subgroup(SubgroupOp::Ballot), &[condition], &[Type::I32])[0]
    }

    /// Any instruction but a construct, with the types of its results.
    pub fn emit(&mut self, mut op: Op, args: &[Value], types: &[Type]) -> Values {
        if let Op::Pure(op) = op {
            return smallvec![self.pure(op, types[0], args)];
        }
        if !self.simplify {
            return self.append(op, args, types);
        }
        if let Some(access) = op.access_mut() {
            access.map_operands(&mut |value| self.sharpened(value));
            let guard = access.guard.and_then(|guard| self.module.constant(guard));
            match if self.module.is_out_of_range(access) { Some(0) } else { guard } {
                Some(0) => return types.iter().map(|&ty| self.constant(ty, 0)).collect(),
                Some(_) => access.guard = None,
                None => {}
            }
        }
        let Op::Load(access) = &op else { return self.append(op, args, types) };
        let key = Key::Load(access.clone());
        if let Some(found) = self.available.get(&key) {
            return found.clone();
        }
        if let Some(bytes) = self.fold_table_load(access, types) {
            return bytes;
        }
        let variable = &self.module.variables[access.var];
        let (reusable, narrow) = (variable.space.is_read_only(), variable.layout.scalar());
        let results = self.append(op, args, types);
        if let Some(scalar) = narrow.filter(|scalar| scalar.widened() != *scalar) {
            self.learn(results[0], Facts::up_to((1 << (8 * scalar.size())) - 1));
        }
        if reusable {
            self.offer(key, results.clone());
        }
        results
    }

    pub(super) fn append(&mut self, op: Op, args: &[Value], types: &[Type]) -> Values {
        let results = self.fresh(types);
        self.push(Inst { op, args: args.into(), results: results.clone(), span: self.span });
        results
    }

    /// Appends an instruction as it is.
    pub(crate) fn push(&mut self, inst: Inst) {
        if let Some(Frame { insts, ended: None, .. }) = self.frames.last_mut() {
            insts.push(inst);
        }
    }

    /// Whether an instruction appended now could ever run.
    pub fn is_reachable(&self) -> bool {
        self.frames.last().is_none_or(|frame| frame.ended.is_none())
    }

    /// Starts a region inside the current one.
    pub fn open(&mut self) {
        let ended = (!self.is_reachable()).then_some(Exit::Unreachable);
        self.frames.push(Frame { insts: Vec::new(), ended, undo_mark: self.undo.len() });
    }

    /// Starts the body of a function, even in the middle of another.
    pub fn open_function(&mut self) {
        self.frames.push(Frame { undo_mark: self.undo.len(), ..Frame::default() });
    }

    /// Ends the current region's flow, unless it has ended already.
    pub fn exit(&mut self, exit: Exit) {
        if !self.is_reachable() {
            return;
        }
        if let Exit::Break(label, args) = &exit {
            let arrived: Vec<_> = args.iter().map(|&arg| (Some(arg), self.facts(arg))).collect();
            let arrivals = &mut self.arrivals[*label];
            arrivals.count += 1;
            if arrivals.count == 1 {
                arrivals.results = arrived;
            } else {
                for (known, (value, facts)) in arrivals.results.iter_mut().zip(arrived) {
                    *known = (known.0.filter(|_| known.0 == value), known.1.either(facts));
                }
            }
        }
        self.end_with(exit);
    }

    /// Like [`Self::exit`], for an exit that has been counted already.
    pub(super) fn end_with(&mut self, exit: Exit) {
        if let Some(frame) = self.frames.last_mut() {
            frame.ended.get_or_insert(exit);
        }
    }

    /// Finishes the current region, with `exit` if its flow has not ended yet.
    pub fn close(&mut self, exit: Exit) -> Region {
        let (region, mark) = self.close_keeping_knowledge(exit);
        self.forget(mark);
        region
    }

    pub(super) fn close_keeping_knowledge(&mut self, exit: Exit) -> (Region, usize) {
        self.exit(exit);
        let Frame { insts, ended, undo_mark } = self.frames.pop().expect("a region is open");
        (Region { insts, exit: ended.unwrap_or_default() }, undo_mark)
    }

    pub(super) fn forget(&mut self, mark: usize) {
        for undo in self.undo.drain(mark..).rev() {
            match undo {
                Undo::Available(key, Some(before)) => drop(self.available.insert(key, before)),
                Undo::Available(key, None) => drop(self.available.remove(&key)),
                Undo::Facts(value, before) => self.facts[value] = before,
            }
        }
    }

    /// Runs one of two closures' instructions, and gives that one's values.
    pub fn if_else(
        &mut self,
        condition: Value,
        if_true: impl FnOnce(&mut Self) -> Values,
        if_false: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let label = self.label();
        self.open();
        let values = if_true(self);
        let types = self.types(&values);
        let first = self.close(Exit::Break(label, values));
        self.open();
        let values = if_false(self);
        let regions = vec![first, self.close(Exit::Break(label, values))];
        self.construct(Construct { label, kind: Kind::If, regions }, &[condition], &types)
    }

    /// Starts a loop over `start`, `start + step` and so on below `end`. No such sum may wrap.
    pub fn open_range(&mut self, [start, end, step]: [Value; 3]) -> Counter {
        let (label, index) = (self.label(), self.fresh(&[self.ty(start)])[0]);
        self.open();
        let done = self.binary(Pure::ULe, end, index);
        self.exit_if(done, Exit::Break(label, Values::new()));
        Counter { index, label, start, step }
    }

    /// Ends the body of such a loop.
    pub fn close_range(&mut self, Counter { index, label, start, step }: Counter) {
        let next = self.binary(Pure::Add, index, step);
        let regions = vec![self.close(Exit::Continue(label, smallvec![next]))];
        let kind = Kind::Loop(smallvec![index]);
        self.construct(Construct { label, kind, regions }, &[start], &[]);
    }

    /// Runs `body` for each index of such a loop.
    pub fn for_range(&mut self, range: [Value; 3], body: impl FnOnce(&mut Self, Value)) {
        let counter = self.open_range(range);
        body(self, counter.index);
        self.close_range(counter);
    }

    /// Takes `exit` where the condition holds.
    pub fn exit_if(&mut self, condition: Value, exit: Exit) {
        let leave = |b: &mut Self| {
            b.exit(exit);
            Values::new()
        };
        self.if_else(condition, leave, |_| Values::new());
    }
}
