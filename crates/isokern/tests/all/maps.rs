//! Element-wise expressions, against plain Rust.

use isokern::array::{DynExpr, Expr, Formula, Number, Op, host};
use isokern::{Device, Math, Result, Scalar, bf16, bytemuck, f16};

use crate::common::{compiled, devices, fails, on};

/// Elements of random bits.
pub fn random<T: Number>(len: usize, seed: u64) -> Vec<T> {
    let mut values = vec![T::zeroed(); len];
    fastrand::Rng::with_seed(seed).fill(bytemuck::cast_slice_mut(&mut values));
    values
}

/// Equal bits, but that any NaN is as good as another.
#[track_caller]
pub fn assert_same<T: Number>(got: &[T], wanted: &[T]) {
    assert_eq!(got.len(), wanted.len());
    let is_nan = |x: &T| x.partial_cmp(x).is_none();
    for (index, (a, b)) in got.iter().zip(wanted).enumerate() {
        let same = bytemuck::bytes_of(a) == bytemuck::bytes_of(b) || is_nan(a) && is_nan(b);
        assert!(same, "element {index} of {} {}s is {a:?}, not {b:?}", got.len(), T::TYPE);
    }
}

pub fn has<T: Number>(device: &Device) -> bool {
    device.capabilities().types.contains(&T::TYPE)
}

/// Checks an expression of two arrays in packets, and from views that are not aligned.
fn check<T: Number, U: Number>(
    device: &Device,
    [xs, ys]: [Vec<T>; 2],
    expr: impl Fn(Expr<T>, Expr<T>) -> Expr<U>,
    plain: impl Fn(T, T) -> U,
) -> Result<()> {
    if !has::<T>(device) || !has::<U>(device) {
        return Ok(());
    }
    let wanted: Vec<_> = xs.iter().zip(&ys).map(|(&x, &y)| plain(x, y)).collect();
    let (x, y) = (device.upload(&xs)?, device.upload(&ys)?);
    for start in [0, 1] {
        let got = expr(x.view(start..)?.expr(), y.view(start..)?.expr()).eval()?;
        assert_same(&got.to_vec()?, &wanted[start..]);
    }
    Ok(())
}

fn pair<T: Number>() -> [Vec<T>; 2] {
    [random(272, 1), random(272, 2)]
}

/// Multiples of 1/64 below 512, where no device flushes anything.
fn moderate<T>(make: impl Fn(f32) -> T) -> [Vec<T>; 2] {
    pair::<i16>().map(|values| values.iter().map(|&n| make(f32::from(n) / 64.0)).collect())
}

#[test]
fn integers_wrap_at_each_step() {
    macro_rules! each {
        ($device:expr, $($ty:ty),*) => {$(
            let plain = |x: $ty, y: $ty| (x.wrapping_mul(y).wrapping_add(7) / 3).wrapping_shr(y as u32) ^ !x.max(y);
            check($device, pair(), |x, y| (((&x * &y + 7) / 3) >> &y) ^ !x.maximum(y), plain)?;
        )*};
    }
    on(devices(), |device| {
        each!(device, i8, u8, i16, u16, i32, u32, i64, u64);
        Ok(())
    });
}

#[test]
fn floats_round_at_each_step() {
    macro_rules! each {
        ($device:expr, $($ty:ty: $make:expr),*) => {$(
            let k = $make(0.3);
            let plain = |x: $ty, y: $ty| if x < y { k - x * k } else { -(x + y) * k };
            check($device, moderate($make), |x, y| x.lt(&y).select(k - &x * k, -(&x + &y) * k), plain)?;
        )*};
    }
    on(devices().into_iter().filter(|device| device.capabilities().exact), |device| {
        each!(device, f16: f16::from_f32, bf16: bf16::from_f32, f32: f32::from, f64: |x: f32| f64::from(x));
        Ok(())
    });
}

#[test]
fn casts_convert_as_rust_does() {
    on(devices(), |device| {
        check(device, pair::<u8>(), |x, _| x.cast::<f64>(), |x, _| f64::from(x))?;
        check(device, pair::<i8>(), |x, _| x.cast::<u64>(), |x, _| x as u64)?;
        check(device, pair::<i64>(), |x, _| x.cast::<i16>(), |x, _| x as i16)?;
        check(device, moderate(f32::from), |x, _| x.cast::<i8>(), |x, _| x as i8)?;
        check(device, moderate(f32::from), |x, _| x.cast::<u8>(), |x, _| x as u8)?;
        check(device, moderate(f32::from), |x, _| x.cast::<bf16>(), |x, _| bf16::from_f32(x))?;
        let differ = |x: Expr<u32>, y: Expr<u32>| (x.gt(y) ^ !(x & 1).cast::<bool>()).cast::<f32>();
        check(device, pair(), differ, |x, y| f32::from((x > y) ^ (x & 1 == 0)))
    });
}

#[test]
fn each_function_is_the_one_that_it_names() {
    macro_rules! functions {
        ($($name:ident)*) => { [$((stringify!($name), f64::$name as fn(f64) -> f64)),*] };
    }
    let functions = functions!(abs sqrt floor ceil trunc round_ties_even exp exp2 ln log2 sin cos tan
        asin acos atan sinh cosh tanh asinh acosh atanh);
    let xs = [0.3f32, -0.75, 2.5, 1.7];
    on([Device::open("check").unwrap()], |device| {
        let x = device.upload(&xs)?.dyn_expr()?;
        for (name, plain) in functions {
            let op = Op::ALL.iter().find(|op| op.name() == name).unwrap();
            let got = DynExpr::apply(*op, &[&x])?.eval()?.typed::<f32>()?.to_vec()?;
            for (got, wanted) in got.into_iter().zip(xs.map(|x| plain(x.into()))) {
                let close = (f64::from(got) - wanted).abs() <= 1e-6 * wanted.abs();
                assert!(close || got.is_nan() && wanted.is_nan(), "{name}: {got}, not {wanted}");
            }
        }
        let x = device.upload(&[3.0f32])?.expr();
        assert_eq!(x.pow(2.0).mul_add(2.0, &x % 2.0).clamp(0.0, 100.0).eval()?.to_vec()?, [19.0]);
        assert_eq!((-&x).ln().is_nan().eval()?.to_vec()?, [1]);
        Ok(())
    });
}

#[test]
fn outputs_may_overlap_inputs() {
    on(devices(), |device| {
        let mut x = device.upload(&[1u32, 2, 3, 4, 5, 6, 7, 8])?;
        (x.expr() * &x.view(..)? + 1).eval_into(&mut x)?;
        assert_eq!(x.to_vec()?, [2, 5, 10, 17, 26, 37, 50, 65]);
        (x.view(1..)?.expr() - &x.view(..7)?).eval_into(&mut x.view(1..)?)?;
        assert_eq!(x.to_vec()?, [2, 3, 5, 7, 9, 11, 13, 15]);
        (x.expr() + x.view(..1)?.broadcast()).eval_into(&mut x)?;
        assert_eq!(x.to_vec()?, [4, 5, 7, 9, 11, 13, 15, 17]);
        Expr::from(9).eval_into(&mut x.view(2..5)?)?;
        assert_eq!(x.to_vec()?, [4, 5, 9, 9, 9, 13, 15, 17]);
        Ok(())
    });
}

#[test]
fn long_arrays_keep_their_edges() {
    let xs = random::<u8>((1 << 21) + 19, 3);
    let wanted: Vec<_> = xs.iter().map(|x| x.wrapping_add(1)).collect();
    on(compiled(devices()), |device| {
        let mut x = device.upload(&xs)?;
        assert!((x.expr() + 1).eval()?.to_vec()? == wanted);
        let mut most = x.view(..xs.len() - 1)?;
        (most.expr() + 1).eval_into(&mut most)?;
        let mut last = x.view(xs.len() - 1..)?;
        assert_eq!(last.get(0)?, xs[xs.len() - 1]);
        (last.expr() + 1).eval_into(&mut last)?;
        assert!(x.to_vec()? == wanted);
        x.expr().eval_into(&mut x)
    });
}

#[test]
fn a_new_scalar_needs_no_new_kernel() {
    let folder = tempfile::tempdir().unwrap();
    let options = isokern::Options { cache_dir: Some(folder.path().into()), ..Default::default() };
    on(compiled(crate::common::devices_with(options)), |device| {
        let x = device.upload(&[1.0f32, 2.0])?;
        let mut entries = Vec::new();
        for a in [2.0, 3.0, -0.5] {
            assert_eq!((a * x.expr()).eval()?.to_vec()?, [a, 2.0 * a]);
            entries.push(isokern::cache::info(folder.path())?.entries);
        }
        assert_eq!(entries, [entries[0]; 3]);
        Ok(())
    });
}

#[test]
fn shared_parts_are_computed_once() {
    on(devices(), |device| {
        let doubled = (0..60).fold(device.upload(&[3u64])?.expr(), |x, _| &x + &x);
        assert_eq!(doubled.eval()?.to_vec()?, [3 << 60]);
        Ok(())
    });
}

#[test]
fn text_is_typed_as_wgsl_types_it() {
    on(devices(), |device| {
        let x = device.upload(&[1.5f32, -4.0])?.dyn_expr()?;
        let n = device.upload(&[200u8, 3])?.dyn_expr()?;
        let text = |text| DynExpr::wgsl(text, &[("x", &x), ("n", &n)], None);
        assert_eq!(text("x * f32(n) // scaled")?.eval()?.typed::<f32>()?.to_vec()?, [300.0, -12.0]);
        assert_eq!(text("n * 2")?.eval()?.typed::<u8>()?.to_vec()?, [144, 6]);
        assert_eq!(text("i32(x)")?.eval()?.typed::<i32>()?.to_vec()?, [1, -4]);
        assert_eq!(text("x < 0")?.scalar(), Scalar::Bool);

        let twice =
            Formula::from("twice(x)").link("lib.wgsl", "fn twice(x: f32) -> f32 { return x + x; }");
        let inner = Expr::<f32>::wgsl(&twice, [("x", x.typed::<f32>()?)]);
        let outer = Expr::<f32>::wgsl(&twice, [("x", inner + 1.0)]).math(Math::Fast);
        assert_eq!(outer.eval()?.to_vec()?, [8.0, -14.0]);
        Ok(())
    });
}

#[test]
fn mistakes_are_named() {
    on([Device::open("check").unwrap()], |device| {
        let (x, short) = (device.upload(&[1.0f32; 3])?, device.upload(&[1.0f32; 2])?);
        fails((x.expr() + &short).eval(), &["[f32; 3]", "[f32; 2]", "length"]);
        fails(x.expr().eval_into(&mut short.clone()), &["length"]);
        fails((x.expr() + &Device::open("check")?.upload(&[1.0; 3])?).eval(), &["devices"]);
        fails((x.expr() + short.broadcast()).eval(), &["one element", "[f32; 2]"]);
        fails(Expr::from(1.0f32).eval(), &["no length"]);
        fails(x.expr().cast::<f64>().exp().eval(), &["`exp`", "f64"]);
        fails((0..1001).fold(x.expr(), |x, _| x + 1.0).eval(), &["1001", "1000"]);
        fails(device.zeros::<[f32; 2]>(1)?.dyn_expr(), &["plain numbers"]);

        let (floats, ints) = (x.dyn_expr()?, x.cast::<i32>()?.dyn_expr()?);
        fails(DynExpr::apply(Op::Add, &[&floats, &ints]), &["`add`", "f32", "i32"]);
        fails(DynExpr::apply(Op::Add, &[&floats]), &["2 operands"]);
        fails(ints.eval_into(&mut x.duplicate()?.into_dyn()), &["i32", "[f32; 3]"]);
        let text = |text| DynExpr::wgsl(text, &[("x", &floats), ("n", &ints)], None);
        fails(text("x + z"), &["<expression>", "x + z", "`z`"]);
        fails(text("x * n"), &["<expression>", "x * n"]);
        fails(text("x; } fn other() { x"), &["not one WGSL expression"]);
        fails(text("vec2(x)"), &["one number"]);
        fails(text(" "), &["empty"]);
        fails(DynExpr::wgsl("1", &[("a b", &floats)], None), &["`a b`"]);
        fails(Expr::<u32>::wgsl("x", [("x", x.expr())]).eval(), &["gives f32, not u32"]);
        Ok(())
    });
}

#[test]
fn slices_need_no_device() -> Result<()> {
    let (xs, ys) = (random::<u32>(1000, 4), random::<u32>(1000, 5));
    let wanted: Vec<_> = xs.iter().zip(&ys).map(|(x, y)| u8::from(x < y)).collect();
    assert_eq!(host::map([&xs, &ys], |[x, y]| x.lt(y))?, wanted);
    assert_eq!(host::map([&xs[..2]], |_| Expr::from(7u8))?, [7, 7]);
    assert_eq!(host::sum([&xs[1..]], |[x]| x)?, xs[1..].iter().map(|&x| u64::from(x)).sum());
    assert_eq!(host::map([&xs[..0]], |[x]| x)?, []);
    fails(host::map([&xs, &ys[1..]], |[x, y]| x + y), &["length"]);
    let mut kept = None;
    host::map([&xs], |[x]| kept.insert(x).clone())?;
    fails(kept.unwrap().eval(), &["outside its call"]);
    Ok(())
}
