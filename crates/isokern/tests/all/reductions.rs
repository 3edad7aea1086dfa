//! Folds, whole and along an axis, against plain Rust.

use isokern::array::{Formula, Number, Reduction, Value};
use isokern::{Device, Result, bf16, f16};

use crate::common::{compiled, devices, fails, on, skip};
use crate::maps::{assert_same, has, random};

/// The position of the first least and of the first greatest number.
fn extremes<T: Number>(values: &[T]) -> [usize; 2] {
    let number = |at: &usize| values[*at].partial_cmp(&values[*at]).is_some();
    let order = |a: usize, b: usize| {
        let zeros = values[a].into().to_f64().total_cmp(&values[b].into().to_f64());
        values[a].partial_cmp(&values[b]).unwrap().then(zeros)
    };
    let positions = || (0..values.len()).filter(number);
    [positions().min_by(|&a, &b| order(a, b)), positions().min_by(|&a, &b| order(b, a))]
        .map(|at| at.unwrap_or(0))
}

fn check_extremes<T: Number>(device: &Device, values: &[T]) -> Result<()> {
    if has::<T>(device) {
        let (x, [least, most]) = (device.upload(values)?.expr(), extremes(values));
        assert_eq!([x.argmin()?, x.argmax()?], [least, most], "{}", T::TYPE);
        assert_same(&[x.min()?, x.max()?], &[values[least], values[most]]);
    }
    Ok(())
}

#[test]
fn extremes_of_every_type() {
    macro_rules! each {
        ($device:expr, $($ty:ty),*) => { $(check_extremes($device, &random::<$ty>(1024, 1))?;)* };
    }
    on(devices(), |device| {
        each!(device, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64);
        let (nan, tiny) = (f32::NAN, f32::from_bits(5));
        for values in
            [[0.0, 0.0, tiny], [nan, -nan, nan], [nan, 0.0, -0.0], [-nan, f32::NEG_INFINITY, nan]]
        {
            check_extremes(device, &values)?;
        }
        Ok(())
    });
}

#[test]
fn odd_lengths_reach_their_last_element() {
    on(devices(), |device| {
        for n in [1, 3, 33, 257, 1025, 65_539] {
            let mut values = vec![-5i32; n];
            values[n - 1] = -2;
            let x = device.upload(&values)?.expr();
            assert_eq!((x.max()?, x.argmax()?, x.sum()?), (-2, n - 1, 3 - 5 * n as i64));
        }
        Ok(())
    });
}

#[test]
fn integer_sums_widen() {
    on(devices(), |device| {
        let bytes = random::<i8>(5001, 2);
        let x = device.upload(&bytes)?.view(1..)?;
        let sum = |term: fn(i64) -> i64| bytes[1..].iter().map(|&n| term(n.into())).sum::<i64>();
        assert_eq!((x.expr().sum()?, x.expr().dot(&x)?), (sum(|n| n), sum(|n| n * n)));
        assert_eq!(x.expr().mean()?, sum(|n| n) as f64 / 5000.0);
        assert_eq!(x.expr().gt(0).sum()? as i64, sum(|n| (n > 0).into()));
        assert_eq!(device.upload(&[u32::MAX; 4])?.expr().sum()?, 4 * u64::from(u32::MAX));
        let truths = [
            x.expr().eq(5).any()?,
            x.expr().gt(127).any()?,
            x.expr().le(127).all()?,
            x.expr().all()?,
        ];
        assert_eq!(truths, [true, false, true, false]);
        if has::<f64>(device) {
            assert_eq!(device.upload(&[u64::MAX; 4])?.expr().mean()?, u64::MAX as f64);
            assert_eq!(device.upload(&[1u8, 2])?.expr().on_device().mean()?.to_vec()?, [1.5]);
        }
        Ok(())
    });
}

#[test]
fn doubles_are_compensated() {
    on(devices().into_iter().filter(has::<f64>), |device| {
        let sum = |values: &[f64]| device.upload(values)?.expr().sum();
        assert_eq!(sum(&[1e18, 1.0, -1e18].repeat(1001))?, 1001.0);
        let specials =
            [sum(&[-0.0])?, sum(&[])?, sum(&[1.0, f64::INFINITY, 2.0])?, sum(&[f64::NAN])?];
        assert_same(&specials, &[-0.0, 0.0, f64::INFINITY, f64::NAN]);
        Ok(())
    });
}

#[test]
fn nothing_reduces_to_the_identity() {
    on(devices(), |device| {
        let x = device.zeros::<f32>(0)?.expr();
        assert!((&x + 1.0).eval()?.is_empty());
        assert_eq!(
            (x.cast::<u8>().sum()?, x.any()?, x.all()?, x.fold(1.0, "a * b")?),
            (0, false, true, 1.0)
        );
        assert_same(&x.along([3, 0], 1).sum()?.to_vec()?, &[0.0; 3]);
        assert_same(&x.along([0, 2], 0).sum()?.to_vec()?, &[0.0; 2]);
        assert!(x.along([3, 0], 0).max()?.is_empty());
        fails(x.max(), &["no max of no elements"]);
        fails(x.along([3, 0], 1).argmin(), &["no argmin"]);
        assert_eq!(device.upload(&[1i32, 2, 3])?.expr().sum()?, 6);
        Ok(())
    });
}

#[test]
fn users_operators_fold() {
    let gcd = "fn gcd(x: u32, y: u32) -> u32 {
        var pair = vec2(x, y);
        while pair.y != 0 { pair = vec2(pair.y, pair.x % pair.y); }
        return pair.x;
    }";
    let multiples: Vec<u32> =
        random::<u16>(6000, 3).into_iter().map(|n| u32::from(n) * 21).collect();
    on(devices(), |device| {
        let x = device.upload(&multiples)?.expr();
        assert_eq!(x.fold(0, Formula::from("gcd(a, b)").link("gcd.wgsl", gcd))?, 21);
        let bytes = device.upload(&[-3i8, 5, 7, 100])?.expr();
        assert_eq!(bytes.along([2, 2], 1).fold(1, "a * b")?.to_vec()?, [-15, 700i32 as i8]);
        fails(x.fold(0, "a + c"), &["<expression>", "`c`"]);
        fails(x.fold(0, "a < b"), &["gives bool, not u32"]);
        fails(x.as_dyn()?.reduce(&Reduction::Fold(Value::from(0i8), "a".into())), &["i8", "u32"]);
        fails(x.along([7, 9], 1).sum(), &["6000", "7 x 9"]);
        fails(x.along([6000, 1], 2).sum(), &["not 2"]);
        Ok(())
    });
}

/// The elements that make each result.
fn lines<T: Copy>(values: &[T], [rows, columns]: [usize; 2], axis: usize) -> Vec<Vec<T>> {
    let column = |at| (0..rows).map(|row| values[row * columns + at]).collect();
    if axis == 0 {
        (0..columns).map(column).collect()
    } else {
        values.chunks(columns).map(Vec::from).collect()
    }
}

#[test]
fn axes_of_any_shape() {
    on(devices(), |device| {
        for shape in [[1, 5], [300, 3], [70, 16], [3, 1100], [600, 33], [2, 4200]] {
            let values = random::<i32>(shape[0] * shape[1], 4).into_iter().map(|n| (n % 50) as f32);
            let values: Vec<_> = values.collect();
            let x = device.upload(&values)?.expr();
            for axis in [0, 1] {
                let lines = lines(&values, shape, axis);
                let sums: Vec<f32> = lines.iter().map(|line| line.iter().sum()).collect();
                let greatest: Vec<_> = lines.iter().map(|line| extremes(line)[1] as u64).collect();
                assert_same(&x.along(shape, axis).sum()?.to_vec()?, &sums);
                assert_same(&x.along(shape, axis).argmax()?.to_vec()?, &greatest);
            }
        }
        let x = device.upload(&[1.0f32, 2.0, 4.0, 8.0])?.expr();
        assert_eq!(x.along([2, 2], 0).mean()?.to_vec()?, [2.5, 5.0]);
        assert_eq!(x.gt(3.0).along([2, 2], 1).any()?.to_vec()?, [0, 1]);
        let tiny =
            device.upload(&[5, 0x8000_0002, 0x80_0001, 0x8000_0002u32].map(f32::from_bits))?;
        assert_same(
            &tiny.expr().along([2, 2], 1).sum()?.to_vec()?,
            &[3, 0x7f_ffff].map(f32::from_bits),
        );
        Ok(())
    });
}

/// Sums `sharers` interleaved runs of packets in order, then merges those by `tree`.
fn in_order(line: &[f32], width: usize, sharers: usize, tree: fn(&[f32]) -> Vec<f32>) -> f32 {
    let run = |first| line.chunks(width).skip(first).step_by(sharers).flatten().sum();
    let mut sums: Vec<f32> = (0..sharers).map(run).collect();
    while sums.len() > 1 {
        sums = tree(&sums);
    }
    sums[0]
}

#[test]
fn axis_sums_keep_their_order() {
    let neighbours = |sums: &[f32]| sums.chunks(2).map(|pair| pair[0] + pair[1]).collect();
    let halves =
        |sums: &[f32]| sums.iter().zip(&sums[sums.len() / 2..]).map(|(a, b)| a + b).collect();
    let values: Vec<_> = random::<i32>(1 + 2 * 8192, 5).into_iter().map(|n| n as f32).collect();
    let row =
        |line: &Vec<f32>| line.chunks(4096).map(|chunk| in_order(chunk, 4, 32, neighbours)).sum();
    let rows: Vec<f32> = lines(&values[1..], [2, 8192], 1).iter().map(row).collect();
    let column = |line: &Vec<f32>| in_order(line, 1, 8, halves);
    let columns: Vec<_> = lines(&values[1..], [128, 128], 0).iter().map(column).collect();
    on(devices().into_iter().filter(|device| device.capabilities().exact), |device| {
        let unaligned = device.upload(&values)?.view(1..)?;
        for x in [unaligned.duplicate()?.expr(), unaligned.expr()] {
            assert_same(&x.along([2, 8192], 1).sum()?.to_vec()?, &rows);
            assert_same(&x.along([128, 128], 0).sum()?.to_vec()?, &columns);
        }
        Ok(())
    });
}

#[test]
fn indices_do_not_wrap() {
    const LEN: usize = (1 << 32) + 3;
    on(compiled(devices()), |device| {
        let can = device.capabilities();
        if can.max_buffer_bytes.min(can.memory_bytes.unwrap_or(0) / 2) < LEN as u64 {
            return skip(&format!("{} has no room for {LEN} bytes", device.name()));
        }
        let x = device.zeros::<u8>(LEN)?;
        x.view(LEN - 1..)?.fill(7)?;
        assert_eq!((x.expr().sum()?, x.expr().argmax()?), (7, LEN - 1));
        if !can.host_memory {
            let more = (x.expr() + 1).eval()?;
            assert_eq!((more.expr().sum()?, more.get(LEN - 1)?), (LEN as u64 + 7, 8));
            assert_eq!(more.expr().cast::<f32>().exact_sum()?.to_f64(), LEN as f64 + 7.0);
            // 2^32 + 3 = 7 * 613566757
            assert_eq!(x.expr().along([LEN / 7, 7], 0).argmax()?.get(6)?, LEN as u64 / 7 - 1);
        } else {
            // A recording compiles the kernels that a GPU would run, and runs nothing.
            device.record(|| {
                let weights = x.view(..1 << 31)?.expr().cast::<bf16>().eval()?;
                weights.expr().on_device().sum()?;
                let mut bytes = x.view(..1 << 31)?;
                bytes.weighted_histogram(&weights, 8)?;
                bytes.partition_into(&bytes, &mut bytes.scan(isokern::array::Scan::Inclusive)?)?;
                bytes.histogram(8)?;
                bytes.sort()
            })?;
        }
        Ok(())
    });
}
