//! Writes the operations that a target lacks in terms of simpler ones.

use smallvec::smallvec;

use super::lanes::Lanes;
use crate::Layout;
use crate::ir::Pure::*;
use crate::ir::*;

/// Expands the instructions that `lacks` picks, of these: high multiplies, packed dot products, bit
/// counts and reversal, 32-bit division by a constant, subgroup matches and reductions, matrix
/// products and clears.
pub fn expand(module: &mut Module, lacks: impl Fn(&Inst, &Builder) -> bool) {
    // What an expansion uses may be lacking too, though never more than one step down.
    for _ in 0..2 {
        let mut expanded = false;
        super::rewrite(module, |b, inst| {
            let results = lacks(inst, b).then(|| replacement(b, inst)).flatten();
            expanded |= results.is_some();
            results
        });
        if !expanded {
            break;
        }
    }
    super::remove_dead_code(module);
    super::check(module);
}

fn replacement(b: &mut Builder, inst: &Inst) -> Option<Values> {
    let args = &inst.args[..];
    let result = match inst.op {
        Op::Pure(op @ (UMulHigh | SMulHigh)) => multiply_high(b, args[0], args[1], op == SMulHigh),
        Op::Pure(op @ (UDot4 | SDot4)) => dot4(b, args, if op == SDot4 { SShr } else { UShr }),
        Op::Pure(CountOnes) => count_ones(b, args[0]),
        Op::Pure(LeadingZeros) => {
            let smeared = [1, 2, 4, 8, 16].into_iter().fold(args[0], |x, by| {
                let moved = b.with_constant(UShr, x, by);
                b.binary(Or, x, moved)
            });
            let above = b.unary(Not, smeared);
            count_ones(b, above)
        }
        Op::Pure(ReverseBits) => (0..5).fold(args[0], |x, level| {
            let (low, high) = halves(b, x, level);
            let raised = b.with_constant(Shl, low, 1 << level);
            b.binary(Or, raised, high)
        }),
        Op::Pure(op @ (UDiv | URem | SDiv | SRem)) if b.ty(args[0]) == Type::I32 => {
            let divisor = b.module.constant(args[1]).filter(|&divisor| divisor != 0)?;
            divide(b, op, args[0], divisor as u32)
        }
        Op::Subgroup(SubgroupOp::Match) => match_lanes(b, args[0]),
        Op::Subgroup(SubgroupOp::Reduce(reduction)) => {
            Lanes::new(b).reduce(b, reduction.pure(), args[0])
        }
        Op::Subgroup(SubgroupOp::MatrixMulAdd(size)) => {
            return Some(multiply_matrices(b, size, args));
        }
        Op::Clear(var) => {
            let Variable { space, layout, .. } = b.module.variables[var].clone();
            clear(b, Access::root(var), &layout, space == Space::Workgroup);
            return Some(Values::new());
        }
        _ => return None,
    };
    Some(smallvec![result])
}

/// The low and the high half of each field of `2 << level` bits, both in the low half.
fn halves(b: &mut Builder, x: Value, level: u32) -> (Value, Value) {
    let mask = u64::from(u32::MAX) / ((1 << (1 << level)) + 1);
    let moved = b.with_constant(UShr, x, 1 << level);
    (b.with_constant(And, x, mask), b.with_constant(And, moved, mask))
}

fn count_ones(b: &mut Builder, x: Value) -> Value {
    (0..5).fold(x, |counts, level| {
        let (low, high) = halves(b, counts, level);
        b.binary(Add, low, high)
    })
}

fn multiply_high(b: &mut Builder, x: Value, y: Value, signed: bool) -> Value {
    let half = u64::from(b.ty(x).bits() / 2);
    let split = |b: &mut Builder, v| {
        (b.with_constant(And, v, (1 << half) - 1), b.with_constant(UShr, v, half))
    };
    let multiply_add = |b: &mut Builder, x, y, z| {
        let product = b.binary(Mul, x, y);
        b.binary(Add, product, z)
    };
    let ((x_low, x_high), (y_low, y_high)) = (split(b, x), split(b, y));
    let lowest = b.binary(Mul, x_low, y_low);
    let carry = split(b, lowest).1;
    let first = multiply_add(b, x_high, y_low, carry);
    let (first_low, first_high) = split(b, first);
    let second = multiply_add(b, x_low, y_high, first_low);
    let (upper, carry) = (multiply_add(b, x_high, y_high, first_high), split(b, second).1);
    let unsigned = b.binary(Add, upper, carry);
    // A negative factor is 2^width too large when read as unsigned.
    [(x, y), (y, x)].into_iter().filter(|_| signed).fold(unsigned, |high, (factor, other)| {
        let sign = b.with_constant(SShr, factor, 2 * half - 1);
        let excess = b.binary(And, sign, other);
        b.binary(Sub, high, excess)
    })
}

fn dot4(b: &mut Builder, args: &[Value], shift: Pure) -> Value {
    // A factor of one bit picks a byte and moves it.
    if let Some(factor) =
        b.module.constant(args[1]).filter(|f| f.is_power_of_two() && shift == UShr)
    {
        let (from, to) = (u64::from(factor.ilog2() & !7), u64::from(factor.ilog2() & 7));
        let moved = b.with_constant(if from > to { UShr } else { Shl }, args[0], from.abs_diff(to));
        let product = b.with_constant(And, moved, 255 << to);
        let disjoint = b.module.constant(args[2]).is_some_and(|start| start & 255 << to == 0);
        return b.binary(if disjoint { Or } else { Add }, product, args[2]);
    }
    [24, 16, 8, 0].into_iter().fold(args[2], |sum, above| {
        let [x, y] = [args[0], args[1]].map(|word| {
            let high = b.with_constant(Shl, word, above);
            b.with_constant(shift, high, 24)
        });
        let product = b.binary(Mul, x, y);
        b.binary(Add, sum, product)
    })
}

/// Granlund and Montgomery's multiplication by a rounded-up reciprocal, on magnitudes.
fn divide(b: &mut Builder, op: Pure, x: Value, divisor: u32) -> Value {
    let signed = matches!(op, SDiv | SRem);
    let sign = if signed { b.with_constant(SShr, x, 31) } else { b.u32(0) };
    let with_sign = |b: &mut Builder, value, sign| {
        let flipped = b.binary(Xor, value, sign);
        b.binary(Sub, flipped, sign)
    };
    let (n, d) =
        (with_sign(b, x, sign), if signed { (divisor as i32).unsigned_abs() } else { divisor });
    let (log, most) = (u64::from(d.ilog2()), if signed { 1 << 31 } else { b.facts(n).max });
    let reciprocal = (1u64 << (32 + log)).div_ceil(d.into());
    let error = reciprocal * u64::from(d) - (1 << (32 + log));
    let scaled = if d.is_power_of_two() {
        n
    } else if u128::from(error) * u128::from(most) < 1 << (32 + log) {
        b.with_constant(UMulHigh, n, reciprocal)
    } else {
        // The reciprocal needs a 33rd bit, whose part is added without overflowing.
        let longer = (1u128 << (33 + log)).div_ceil(d.into());
        let high = b.with_constant(UMulHigh, n, longer as u64);
        let rest = b.binary(Sub, n, high);
        let half = b.with_constant(UShr, rest, 1);
        b.binary(Add, half, high)
    };
    let magnitude = b.with_constant(UShr, scaled, log);
    let sign = if signed && (divisor as i32) < 0 { b.unary(Not, sign) } else { sign };
    let quotient = with_sign(b, magnitude, sign);
    if matches!(op, UDiv | SDiv) {
        return quotient;
    }
    let multiple = b.with_constant(Mul, quotient, divisor.into());
    b.binary(Sub, x, multiple)
}

/// One ballot for each bit that may be set.
fn match_lanes(b: &mut Builder, value: Value) -> Value {
    let possible = b.facts(value).possible_bits();
    let bits = (0..32).map(|bit| 1 << bit).filter(|bit| possible & bit != 0);
    bits.fold(Lanes::new(b).active, |alike, bit| {
        let masked = b.with_constant(And, value, bit);
        let is_set = b.with_constant(Ne, masked, 0);
        let set = b.ballot(is_set);
        let clear = b.unary(Not, set);
        let same = b.select(is_set, set, clear);
        b.binary(And, alike, same)
    })
}

/// Sums in `f32` with fused multiply-adds, in order, and rounds once.
fn multiply_matrices(b: &mut Builder, size: u32, args: &[Value]) -> Values {
    let (count, output) = (args.len() / 3, b.ty(args[args.len() - 1]));
    let wide: Vec<_> = args.iter().map(|&arg| b.convert(FloatToFloat, arg, Type::F32)).collect();
    let (left, right, mut sums) =
        (&wide[..count], &wide[count..2 * count], wide[2 * count..].to_vec());
    let lane = b.lane();
    let (own_row, member) = (b.with_constant(And, lane, !3), b.with_constant(And, lane, 3));
    let own_columns = b.with_constant(Shl, member, 3);
    let mut read = rustc_hash::FxHashMap::default();
    for k in 0..size {
        for (index, sum) in (0..).zip(&mut sums) {
            let (down, across) = Fragment::C.offset(index);
            let (holder, along) = (k % 8 / 2, k / 8 * 8 + k % 2);
            let sources = [
                (Fragment::A, left, (down, along), own_row, holder),
                (Fragment::B, right, (along, across & 8), own_columns, across % 2 * 4 + holder),
            ];
            let [x, y] = sources.map(|(fragment, values, offset, base, lane)| {
                let held = (0..).take_while(|&i| fragment.offset(i) != offset).count();
                let lane = b.with_constant(Or, base, lane.into());
                *read
                    .entry((values[held], lane))
                    .or_insert_with(|| Lanes::read(b, values[held], lane))
            });
            *sum = b.pure(Fma, Type::F32, &[x, y, *sum]);
        }
    }
    sums.into_iter().map(|sum| b.convert(FloatToFloat, sum, output)).collect()
}

/// Stores zeros. If `shared`, the invocations of the workgroup divide the work.
fn clear(b: &mut Builder, place: Access, layout: &Layout, shared: bool) {
    let (count, index) = (b.module.invocations(), b.position(LocalIndex));
    match layout {
        Layout::Struct { fields, .. } => {
            for (position, field) in (0..).zip(fields) {
                clear(b, place.then(Step::Field(position)), &field.layout, shared);
            }
        }
        Layout::Array { .. } | Layout::Matrix { .. } => {
            let (element, _, len) = layout.elements().expect("an array has elements");
            let len = len.unwrap_or(0);
            let divides_here = shared && len >= element.scalar_count();
            let (start, step) = if divides_here { (index, count) } else { (b.u32(0), 1) };
            let range = [start, b.u32(len), b.u32(step)];
            b.for_range(range, |b, at| {
                clear(b, place.then(Step::Index(at)), element, shared && !divides_here);
            });
        }
        leaf => {
            let zero = b.constant(leaf.scalar().map_or(Type::I32, Type::of), 0);
            let guard = shared.then(|| b.with_constant(Eq, index, 0));
            b.store(Access { guard, ..place }, &[zero; 4][..leaf.scalar_count() as usize]);
        }
    }
}
