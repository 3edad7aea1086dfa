//! Turns every variable into a flat array of [`Unit`]s, and every guard into a branch.
//!
//! Afterwards an access is `array[i]`, or `array[i][j]` for a load from a vector. The values of
//! the launch are one variable.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use super::units::{self, Unit};
use super::{Dialect, matrix, portable_value_bytes};
use crate::ir::Pure::*;
use crate::ir::*;
use crate::{Scalar, passes};

/// Declares the words that follow the value block, where the dialect has them.
pub(super) fn declare_launch_words(module: &mut Module, dialect: Dialect) -> Option<Var> {
    let Dialect::Portable(_) = dialect else { return None };
    let words = Unit { lanes: 1, ..Unit::VALUES };
    Some(module.variables.push(Variable {
        name: "launch".into(),
        space: Space::Values(module.interface.value_bytes),
        layout: words.array(Some(portable_value_bytes(0, module.interface.buffer_count))),
        span: Span::UNDEFINED,
    }))
}

pub(super) fn launch_word(b: &mut Builder, words: Var, index: u32) -> Value {
    let index = b.u32(index);
    b.load(Access::root(words).then(Step::Index(index)))[0]
}

pub(super) fn flatten(module: &mut Module, dialect: Dialect, launch_words: Option<Var>) {
    let own_bytes = module.interface.value_bytes;
    let all_bytes = portable_value_bytes(own_bytes, module.interface.buffer_count);
    let values = module.variables.push(Variable {
        name: "values".into(),
        space: Space::Values(0),
        layout: Unit::VALUES.array(Some(if dialect.is_metal() { own_bytes } else { all_bytes })),
        span: Span::UNDEFINED,
    });
    let mut arrays = BTreeMap::new();
    for (var, unit) in units::choose(module, dialect) {
        let old = module.variables[var].clone();
        let bytes = (!matches!(old.space, Space::Buffer { .. })).then(|| old.layout.size());
        let array = match old.space {
            Space::Values(_) => values,
            _ => module.variables.push(Variable { layout: unit.array(bytes), ..old }),
        };
        arrays.insert(var, (array, unit));
    }
    let huge = matches!(dialect, Dialect::Metal(device) if device.huge_buffers);
    let start_words = launch_words.map(|_| (values, own_bytes));
    passes::rewrite(module, |b, inst| {
        let access = inst.op.access()?;
        let (types, at) = (b.types(&inst.results), b.module.linear(access));
        let perform = |b: &mut Builder| {
            let find = |b: &mut Builder, at: &Linear| {
                Spot::find(b, access.var, at, arrays[&access.var], start_words, huge)
            };
            if let Op::LoadTile { fragment, row_major, .. } = inst.op {
                let elements = matrix::tile_elements(b, fragment, row_major, inst.args[0]);
                let load = |element| {
                    let mut at = at.clone();
                    at.terms.push((element, at.scalar.size()));
                    find(b, &at).load(b, at.scalar, 1)[0]
                };
                return elements.into_iter().map(load).collect();
            }
            let spot = find(b, &at);
            match inst.op {
                Op::Atomic(_, op) => smallvec![spot.atomic(b, op, &inst.args, at.scalar)],
                Op::Store(_) => spot.store(b, &inst.args, at.scalar),
                _ => spot.load(b, at.scalar, at.count),
            }
        };
        let zeros = |b: &mut Builder| types.iter().map(|&ty| b.constant(ty, 0)).collect();
        Some(match access.guard.map(|guard| (guard, b.module.constant(guard))) {
            None | Some((_, Some(1))) => perform(b),
            Some((_, Some(_))) => zeros(b),
            Some((guard, None)) => b.if_else(guard, perform, zeros),
        })
    });
}

/// Where an access starts in a flat array. It lies within one unit, or starts at one's first byte.
struct Spot {
    array: Var,
    unit: Unit,
    element: Value,
    /// The bytes into that element, as an `I32`.
    within: Value,
}

impl Spot {
    fn find(
        b: &mut Builder,
        var: Var,
        at: &Linear,
        (array, unit): (Var, Unit),
        start_words: Option<(Var, u32)>,
        huge_buffers: bool,
    ) -> Self {
        let Variable { space, layout, .. } = b.module.variables[var].clone();
        let (size, mut offset, mut terms) = (unit.bytes(), at.offset, at.terms.clone());
        match (space, start_words) {
            (Space::Values(start), _) => offset += u64::from(start),
            (Space::Buffer { slot, .. }, Some((values, own_bytes))) => {
                let word = own_bytes / 4 + 1 + slot;
                let path = [word / 4, word % 4].map(|index| Step::Index(b.u32(index))).into();
                let start = b.load(Access { var: values, path, guard: None })[0];
                terms.push((b.with_constant(UDiv, start, layout.align().into()), layout.align()));
            }
            _ => {}
        }
        // A 32-bit index is below 2^31, which leaves room for two units an element.
        let long_stride = layout.runtime_array().is_some_and(|(_, stride)| stride > 2 * size);
        let wide = (huge_buffers && long_stride)
            || offset > u32::MAX.into()
            || terms.iter().any(|&(index, _)| b.ty(index) == Type::I64);
        let ty = if wide { Type::I64 } else { Type::I32 };
        let size = u64::from(size);
        let [mut element, mut rest] = [offset / size, offset % size].map(|k| b.constant(ty, k));
        for (index, stride) in terms {
            let (index, stride) = (b.resize(index, ty, false), u64::from(stride));
            let (sum, scale) = if stride % size == 0 {
                (&mut element, stride / size)
            } else {
                (&mut rest, stride)
            };
            let term = if scale == 1 { index } else { b.with_constant(Mul, index, scale) };
            *sum = add(b, term, *sum);
        }
        let (carry, within) =
            (b.with_constant(UDiv, rest, size), b.with_constant(URem, rest, size));
        Self {
            array,
            unit,
            element: add(b, element, carry),
            within: b.resize(within, Type::I32, false),
        }
    }

    /// The unit that holds the access's `word`th word.
    fn unit_of(&self, b: &mut Builder, word: u32) -> Access {
        let units = b.constant(b.ty(self.element), (word / self.unit.lanes).into());
        Access::root(self.array).then(Step::Index(add(b, self.element, units)))
    }

    /// The position in its word of a narrower scalar that is so many bytes into the access.
    fn shift(&self, b: &mut Builder, bytes: u32) -> Value {
        let bytes = b.with_constant(Add, self.within, bytes.into());
        let bytes = b.with_constant(URem, bytes, self.unit.word.size().into());
        b.with_constant(Mul, bytes, 8)
    }

    fn load(&self, b: &mut Builder, scalar: Scalar, count: u32) -> Values {
        let (size, word_size) = (scalar.size(), self.unit.word.size());
        let mut words = Values::new();
        while (words.len() as u32) * word_size < size * count {
            let mut access = self.unit_of(b, words.len() as u32);
            if self.unit.lanes > 1 && (size * count).next_power_of_two() < self.unit.bytes() {
                let first = b.with_constant(UDiv, self.within, word_size.into());
                access = access.then(Step::Index(b.with_constant(Add, first, words.len() as u64)));
            }
            words.extend(b.load(access));
        }
        let component = |i: u32| {
            let first = (i * size / word_size) as usize;
            if size < word_size {
                let shift = self.shift(b, i * size);
                return extract(b, words[first], shift, scalar);
            }
            if size == word_size {
                return from_bits(b, words[first], Type::of(scalar));
            }
            let ty = Type::of(scalar).as_int();
            let mut bits = b.constant(ty, 0);
            for (j, &word) in words[first..][..(size / word_size) as usize].iter().enumerate() {
                let part = to_bits(b, word, ty.max(Type::I32));
                let part = b.with_constant(Shl, part, j as u64 * u64::from(8 * word_size));
                bits = b.binary(Or, part, bits);
            }
            from_bits(b, bits, Type::of(scalar))
        };
        (0..count).map(component).collect()
    }

    fn store(&self, b: &mut Builder, values: &[Value], scalar: Scalar) -> Values {
        let (size, word_size) = (scalar.size(), self.unit.word.size());
        let word_type = Type::of(self.unit.word);
        let mut words = SmallVec::<[Value; 16]>::new();
        if size < word_size {
            for (word, values) in values.chunks((word_size / size) as usize).enumerate() {
                let [mut mask, mut bits] = [b.constant(word_type, 0); 2];
                for (i, &value) in values.iter().enumerate() {
                    let shift = self.shift(b, i as u32 * size);
                    let (own_mask, own_bits) = place(b, value, shift, scalar, word_type);
                    (mask, bits) = (b.binary(Or, own_mask, mask), b.binary(Or, own_bits, bits));
                }
                if values.len() as u32 * size == word_size {
                    words.push(bits);
                } else {
                    let access = self.unit_of(b, word as u32);
                    self.store_part(b, access, mask, bits, size >= 4);
                }
            }
        } else if size == word_size {
            words.extend(values.iter().map(|&value| from_bits(b, value, word_type)));
        } else {
            for &value in values {
                let bits = to_bits(b, value, b.ty(value).as_int().max(Type::I32));
                for shift in (0..8 * size).step_by(8 * word_size as usize) {
                    let part = b.with_constant(UShr, bits, shift.into());
                    words.push(from_bits(b, part, word_type));
                }
            }
        }
        for (i, unit) in words.chunks(self.unit.lanes as usize).enumerate() {
            let access = self.unit_of(b, i as u32 * self.unit.lanes);
            b.store(access, unit);
        }
        Values::new()
    }

    /// Replaces the masked bits of a word. Unless `at_once`, others may see them as zero meanwhile.
    fn store_part(&self, b: &mut Builder, word: Access, mask: Value, bits: Value, at_once: bool) {
        let others = b.unary(Not, mask);
        let merge = |b: &mut Builder, old| {
            let kept = b.binary(And, old, others);
            b.binary(Or, kept, bits)
        };
        if !self.unit.atomic {
            let old = b.load(word.clone())[0];
            let new = merge(b, old);
            b.store(word, &[new]);
        } else if at_once {
            update(b, word, merge);
        } else {
            for (op, operand) in [(Reduction::And, others), (Reduction::Or, bits)] {
                b.emit(Op::Atomic(word.clone(), AtomicOp::Combine(op)), &[operand], &[b.ty(bits)]);
            }
        }
    }

    fn atomic(&self, b: &mut Builder, op: AtomicOp, args: &[Value], scalar: Scalar) -> Value {
        let (word, word_type) = (self.unit_of(b, 0), Type::of(self.unit.word));
        if scalar.size() == self.unit.word.size() && self.unit.has(op) {
            let args: Values = args.iter().map(|&arg| from_bits(b, arg, word_type)).collect();
            let old = b.emit(Op::Atomic(word, op), &args, &[word_type])[0];
            return from_bits(b, old, Type::of(scalar));
        }
        let shift = self.shift(b, 0);
        let old_word = update(b, word, |b, old_word| {
            let old = extract(b, old_word, shift, scalar);
            let new = match op {
                AtomicOp::Combine(reduction) => b.binary(reduction.pure(), old, args[0]),
                AtomicOp::Exchange => args[0],
                AtomicOp::CompareExchange => {
                    let equal = b.binary(Eq, old, args[0]);
                    b.select(equal, args[1], old)
                }
            };
            let (mask, bits) = place(b, new, shift, scalar, word_type);
            let others = b.unary(Not, mask);
            let kept = b.binary(And, old_word, others);
            b.binary(Or, kept, bits)
        });
        extract(b, old_word, shift, scalar)
    }
}

fn add(b: &mut Builder, x: Value, y: Value) -> Value {
    if b.module.constant(y) == Some(0) { x } else { b.binary(Add, x, y) }
}

/// Changes an integer word atomically by compare-exchange, and gives what it held.
fn update(
    b: &mut Builder,
    word: Access,
    change: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let first = b.load(word.clone());
    let (types, label) = (b.types(&first), b.label());
    let expected = b.fresh(&types);
    b.open();
    let new = change(b, expected[0]);
    let found = b.emit(Op::Atomic(word, AtomicOp::CompareExchange), &[expected[0], new], &types);
    let done = b.binary(Eq, found[0], expected[0]);
    b.exit_if(done, Exit::Break(label, found.clone()));
    let regions = vec![b.close(Exit::Continue(label, found))];
    b.construct(Construct { label, kind: Kind::Loop(expected), regions }, &first, &types)[0]
}

/// Any value's bits, as an integer of this type.
fn to_bits(b: &mut Builder, value: Value, ty: Type) -> Value {
    let bits = b.convert(Bitcast, value, b.ty(value).as_int());
    b.resize(bits, ty, false)
}

/// The value of this type that has the low bits of another.
fn from_bits(b: &mut Builder, value: Value, ty: Type) -> Value {
    if b.ty(value) == ty {
        return value;
    }
    if ty == Type::Bool {
        let bits = to_bits(b, value, Type::I32);
        return b.with_constant(Ne, bits, 0);
    }
    let bits = to_bits(b, value, ty.as_int());
    b.convert(Bitcast, bits, ty)
}

fn low_bits(scalar: Scalar) -> u64 {
    u64::MAX >> (64 - 8 * scalar.size())
}

/// The scalar at this bit of an integer word.
fn extract(b: &mut Builder, word: Value, shift: Value, scalar: Scalar) -> Value {
    let bits = b.binary(UShr, word, shift);
    let bits = b.with_constant(And, bits, low_bits(scalar));
    from_bits(b, bits, Type::of(scalar))
}

/// The mask and the bits of a scalar at this bit of an integer word.
fn place(b: &mut Builder, value: Value, shift: Value, scalar: Scalar, ty: Type) -> (Value, Value) {
    let (bits, mask) = (to_bits(b, value, ty), b.constant(ty, low_bits(scalar)));
    let bits = b.binary(And, bits, mask);
    (b.binary(Shl, mask, shift), b.binary(Shl, bits, shift))
}
