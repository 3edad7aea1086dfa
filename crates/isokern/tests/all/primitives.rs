//! Scans, selections, sorts, histograms, matrix products and workgroup helpers, against plain Rust.

use isokern::array::{Matrix, Number, Scan, Value, WorkgroupScan};
use isokern::{Buffer, Device, Grid, Program, Result, Scalar, args, bf16, f16};

use crate::common::{compiled, devices, fails, on, skip};

fn random<T: Number>(len: usize, seed: u64) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| Value::from_bits(T::TYPE, rng.u64(..)).get().unwrap()).collect()
}

fn bits<T: Number>(values: &[T]) -> Vec<u64> {
    values.iter().map(|&value| value.into().bits()).collect()
}

/// The elements in a view that starts `skip` elements into its buffer.
fn shifted<T: Number>(device: &Device, values: &[T], skip: usize) -> Result<Buffer<T>> {
    let skip = if device.capabilities().binding_alignment > 1 { 0 } else { skip };
    device.upload(&[&vec![T::zeroed(); skip], values].concat())?.view(skip..)
}

/// A length past the given one, or that one where the device is slow.
fn long(device: &Device, short: usize, long: usize) -> usize {
    if matches!(device.name(), "cpu" | "cuda:0") { long } else { short }
}

fn has<T: Number>(device: &Device) -> bool {
    let present = device.capabilities().types.contains(&T::TYPE);
    if !present {
        skip(&format!("{} has no {}", device.name(), T::TYPE)).unwrap();
    }
    present
}

fn check_integer_scan<T: Number>(device: &Device, len: usize) -> Result<()> {
    let values = random::<T>(len, 1);
    let (input, mut total) = (shifted(device, &values, 1)?, 0u64);
    let mut sums = vec![0];
    sums.extend(bits(&values).into_iter().map(|value| {
        total = total.wrapping_add(value);
        Value::from_bits(T::TYPE, total).bits()
    }));
    assert!(bits(&input.scan(Scan::Inclusive)?.to_vec()?) == sums[1..], "{len} of {}", T::TYPE);
    assert!(bits(&input.scan(Scan::Exclusive)?.to_vec()?) == sums[..len], "{len} of {}", T::TYPE);
    Ok(())
}

#[test]
fn integer_scans_wrap() {
    on(devices(), |device| {
        for len in [0, 1, 3, 33, 257, 1025, 13_312, 13_313, long(device, 40_001, 13_700_001)] {
            check_integer_scan::<u32>(device, len)?;
        }
        check_integer_scan::<i8>(device, 7001)?;
        check_integer_scan::<i64>(device, 20_001)
    });
}

#[test]
fn float_scans_are_accurate_and_alike_everywhere() {
    let values: Vec<f32> = random::<u16>(440_001, 2).iter().map(|&x| f32::from(x) / 7.0).collect();
    let first = std::sync::OnceLock::new();
    on(devices(), |device| {
        let (sums, mut exact) = (device.upload(&values)?.scan(Scan::Inclusive)?.to_vec()?, 0.0);
        for (&value, &sum) in values.iter().zip(&sums) {
            exact += f64::from(value);
            assert!((f64::from(sum) - exact).abs() <= exact * 1e-6, "{sum} for {exact}");
        }
        assert!(!device.capabilities().exact || *first.get_or_init(|| sums.clone()) == sums);
        let starts = device.upload(&values[..9001])?.scan(Scan::Exclusive)?.to_vec()?;
        assert!(
            starts[1..].iter().zip(&sums).all(|(start, sum)| (start - sum).abs() <= sum * 1e-6)
        );
        let ones = device.upload(&[bf16::ONE; 1000])?.scan(Scan::Inclusive)?;
        assert_eq!(ones.get(999)?, bf16::from_f32(1000.0));
        Ok(())
    });
}

fn check_selection<T: Number>(device: &Device, len: usize, skip: usize) -> Result<()> {
    let values = random::<T>(len, 3);
    let mask: Vec<u8> =
        random::<u8>(len, 4).iter().map(|&x| if x % 3 == 0 { 0 } else { x }).collect();
    let side = |wanted| {
        bits(&values).into_iter().zip(&mask).filter(move |(_, m)| (**m != 0) == wanted).map(|p| p.0)
    };
    let (picked, rest): (Vec<_>, Vec<_>) = (side(true).collect(), side(false).collect());
    let (input, mask) = (device.upload(&values)?, shifted(device, &mask, skip)?);
    assert!(bits(&input.select(&mask)?.to_vec()?) == picked);
    let (mut parted, count) = input.partition(&mask)?;
    assert!(count == picked.len() && bits(&parted.to_vec()?) == [picked, rest].concat());
    assert_eq!(input.partition_into(&mask, &mut parted)?.to_vec()?, [count as u64]);
    Ok(())
}

#[test]
fn selections_keep_order() {
    on(devices(), |device| {
        for len in [0, 1, 33, 8192, 8193, long(device, 20_001, 1_000_003)] {
            check_selection::<f32>(device, len, len % 3)?;
        }
        check_selection::<i8>(device, 9001, 0)?;
        check_selection::<u64>(device, 9001, 1)
    });
}

#[test]
fn gathers_give_zero_out_of_range() {
    on(devices(), |device| {
        let values = device.upload(&[1.5f32, 2.5, 3.5])?;
        assert_eq!(
            values.gather(&device.upload(&[2i32, 0, -1, 3, 1])?)?.to_vec()?,
            [3.5, 1.5, 0.0, 0.0, 2.5]
        );
        assert_eq!(values.gather(&device.upload(&[1u64 << 32, 1])?)?.to_vec()?, [0.0, 2.5]);
        assert!(values.gather(&device.zeros::<i32>(0)?)?.is_empty());
        Ok(())
    });
}

fn check_sort<K: Number, V: Number>(device: &Device, keys: &[K], values: &[V]) -> Result<()> {
    let rank = |key: K| {
        let key: Value = key.into();
        let number = key.to_f64();
        let ordered =
            if number.is_sign_negative() { !number.to_bits() } else { number.to_bits() | 1 << 63 };
        key.integer().unwrap_or(if number.is_nan() { i128::MAX } else { ordered.into() })
    };
    let mut pairs: Vec<_> = keys.iter().copied().zip(values.iter().copied()).collect();
    pairs.sort_by_cached_key(|pair| rank(pair.0));
    let (sorted_keys, sorted_values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let (mut alone, mut paired, mut moved) =
        (shifted(device, keys, 1)?, device.upload(keys)?, device.upload(values)?);
    alone.sort()?;
    paired.sort_pairs(&mut moved)?;
    let what = format!("{} of {}", keys.len(), K::TYPE);
    assert!(bits(&alone.to_vec()?) == bits(&sorted_keys), "{what}");
    assert!(bits(&paired.to_vec()?) == bits(&sorted_keys), "{what}");
    assert!(bits(&moved.to_vec()?) == bits(&sorted_values), "{what}");
    Ok(())
}

#[test]
fn sorts_are_stable_with_nan_last() {
    on(devices(), |device| {
        let specials = [f32::NAN, 0.0, -0.0, -f32::NAN, f32::INFINITY, 1e-45, -1e-45, f32::MIN];
        for len in [0, 1, 40, 257, 8192, long(device, 9001, 1_200_001)] {
            let keys = [&specials[..len.min(8)], &random(len.saturating_sub(8), 5)].concat();
            check_sort(device, &keys, &random::<u32>(len, 6))?;
        }
        let few: Vec<i32> =
            random::<i8>(long(device, 5000, 600_000), 7).into_iter().map(i32::from).collect();
        check_sort(device, &few, &random::<u8>(few.len(), 8))?;
        // Their high bytes promise to tell them apart, and do not.
        let clustered = |x: &u16| u64::from(x % 61) * 0x0101_0101_0100_0000 + u64::from(x >> 6);
        let clustered: Vec<_> = random::<u16>(4001, 7).iter().map(clustered).collect();
        check_sort(device, &clustered, &random::<u32>(4001, 8))?;
        let bytes = random::<i8>(long(device, 9001, 600_000), 7);
        check_sort(device, &bytes, &random::<u8>(bytes.len(), 8))?;
        check_sort(device, &random::<i8>(5001, 9), &random::<u64>(5001, 10))?;
        check_sort(device, &random::<bf16>(3001, 11), &random::<u16>(3001, 12))?;
        if has::<f64>(device) {
            check_sort(device, &random::<f64>(4101, 13), &random::<f32>(4101, 14))?;
        }
        Ok(())
    });
}

fn check_histogram<T: Number>(
    device: &Device,
    values: &[T],
    bins: usize,
    skip: usize,
) -> Result<()> {
    let mut counts = vec![0u64; bins];
    for value in values.iter().filter_map(|&value| usize::try_from(value.into().integer()?).ok()) {
        counts.get_mut(value).into_iter().for_each(|count| *count += 1);
    }
    assert!(
        shifted(device, values, skip)?.histogram(bins)?.to_vec()? == counts,
        "{bins} bins of {}",
        T::TYPE
    );
    Ok(())
}

#[test]
fn histograms_count_what_is_in_range() {
    on(devices(), |device| {
        for len in [0, 1, 33, long(device, 20_001, 3_000_001)] {
            check_histogram(device, &random::<u8>(len, 15), 256, len % 7)?;
        }
        check_histogram(device, &random::<i8>(5001, 16), 200, 0)?;
        check_histogram(device, &random::<u16>(5001, 17), 50_000, 1)?;
        let wide: Vec<_> =
            random::<i16>(5001, 18).into_iter().map(|x| i64::from(x) % 700).collect();
        check_histogram(device, &[&wide[..], &[1 << 32]].concat(), 500, 1)
    });
}

#[test]
fn weighted_histograms_are_exact() {
    // Whole numbers below 2^84 times 2^-40, which an i128 sums exactly and `as` rounds once.
    let mut rng = fastrand::Rng::with_seed(19);
    let whole: Vec<_> =
        (0..20_001).map(|_| i128::from(rng.i32(-0xff_ffff..0xff_ffff)) << rng.u32(..60)).collect();
    let scale = 0.5f32.powi(40);
    let weights: Vec<_> = whole.iter().map(|&weight| weight as f32 * scale).collect();
    on(devices(), |device| {
        for bins in [3, 5000] {
            let (bin_of, mut sums) = (|i: usize| i * 7 % (bins + 2), vec![0i128; bins + 2]);
            whole.iter().enumerate().for_each(|(i, weight)| sums[bin_of(i)] += weight);
            let numbers: Vec<_> = (0..whole.len()).map(|i| bin_of(i) as u32).collect();
            let found =
                device.upload(&numbers)?.weighted_histogram(&*device.upload(&weights)?, bins)?;
            assert!(
                found.to_vec()?.into_iter().eq(sums[..bins].iter().map(|&sum| sum as f32 * scale))
            );
        }
        // Weights of one sign overflow their words again and again.
        let (largest, count) = (-(512f32.next_down()), 1 << 14);
        let weights = device.upload(&vec![largest; count])?;
        let found = device.zeros::<u8>(count)?.weighted_histogram(&weights, 1)?;
        assert_eq!(found.to_vec()?, [largest * count as f32]);
        let (inf, max) = (f32::INFINITY, f32::MAX);
        let numbers = device.upload(&[0u32, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4])?;
        let weights =
            device.upload(&[max, 1e-45, -max, max, max, inf, -inf, -inf, 1.0, 1.0, -1.0])?;
        let found = numbers.weighted_histogram(&weights, 6)?.to_vec()?;
        assert_eq!(format!("{found:?}"), "[1e-45, inf, NaN, -inf, 0.0, 0.0]");
        Ok(())
    });
}

#[test]
fn f32_products_are_one_chain_of_fused_steps() {
    let values: Vec<f32> =
        random::<i16>(40_000, 20).iter().map(|&x| f32::from(x) / 3000.0).collect();
    on(devices(), |device| {
        let buffer = device.upload(&values)?;
        let cases = [
            ([1, 1, 1], [1, 1], [1, 1]),
            ([2, 0, 3], [1, 1], [1, 1]),
            ([67, 19, 5], [19, 1], [5, 1]),
            ([130, 9, 140], [1, 131], [2, 20]),
        ];
        // These fill a GPU. All but the first have factors that are read in packets.
        let large = [
            ([1500, 21, 1700], [3, 1], [1800, 2]),
            ([1501, 12, 1700], [12, 1], [1704, 1]),
            ([1500, 12, 1701], [1, 1500], [1, 16]),
        ];
        let large = large.into_iter().take(long(device, 0, 3));
        for ([rows, inner, columns], down, across) in cases.into_iter().chain(large) {
            let (a, b) = (
                Matrix::strided(&buffer, [rows, inner], down)?,
                Matrix::strided(&buffer, [inner, columns], across)?,
            );
            for (at, found) in a.matmul::<f32>(&b)?.to_vec()?.into_iter().enumerate() {
                let (i, j) = (at / columns, at % columns);
                let step = |sum, k: usize| {
                    values[i * down[0] + k * down[1]]
                        .mul_add(values[k * across[0] + j * across[1]], sum)
                };
                let expected = (0..inner).fold(0.0, step);
                assert!(
                    (found - expected).abs()
                        <= if device.capabilities().exact { 0.0 } else { 1e-3 }
                );
            }
        }
        Ok(())
    });
}

#[test]
fn f16_and_integer_products_of_small_numbers_are_exact() {
    let small: Vec<i32> = random::<u8>(40_000, 21).iter().map(|&x| i32::from(x % 7) - 3).collect();
    on(devices().into_iter().filter(has::<f16>), |device| {
        let halves: Vec<_> = small.iter().map(|&x| f16::from_f32(x as f32)).collect();
        let (halves, integers) = (device.upload(&halves)?, device.upload(&small)?);
        for ([rows, inner, columns], turned) in [([136, 40, 144], false), ([33, 13, 21], true)] {
            let strides = if turned { [1, inner] } else { [columns, 1] };
            let factors = |buffer| {
                Ok::<_, isokern::Error>((
                    Matrix::strided(buffer, [rows, inner], [inner, 1])?,
                    Matrix::strided(buffer, [inner, columns], strides)?,
                ))
            };
            let entry = |at: usize| {
                (0..inner)
                    .map(|k| {
                        small[at / columns * inner + k]
                            * small[k * strides[0] + at % columns * strides[1]]
                    })
                    .sum()
            };
            let expected: Vec<i32> = (0..rows * columns).map(entry).collect();
            let ((a, b), (c, d)) = (factors(&halves)?, factors(&integers)?);
            assert!(
                a.matmul::<f32>(&b)?.to_vec()?.into_iter().eq(expected.iter().map(|&x| x as f32))
            );
            assert!(
                a.matmul::<f16>(&b)?
                    .to_vec()?
                    .iter()
                    .map(|x| x.to_f32() as i32)
                    .eq(expected.iter().copied())
            );
            assert!(c.matmul::<i32>(&d)?.to_vec()? == expected);
        }
        Ok(())
    });
}

#[test]
fn workgroup_scans_keep_their_operands_in_order() {
    const KERNEL: &str = "
        @group(0) @binding(0) var<storage, read_write> values: array<vec3u>;
        @compute @workgroup_size(70) fn main(@builtin(local_invocation_index) i: u32) {
            let x = select(0u, i + 1u, i % 5u == 1u);
            values[i] = vec3(latest_exclusive_scan(x, i), latest_inclusive_scan(x, i), latest_reduce(x, i));
        }";
    let latest = |end: u32| (0..end).rfind(|i| i % 5 == 1).map_or(0, |i| i + 1);
    let scan = WorkgroupScan {
        operator: "select(a, b, b != 0u)",
        ..WorkgroupScan::sum("latest", Scalar::U32, 70)
    };
    on(devices(), |device| {
        for subgroups in [false, device.capabilities().subgroups] {
            let target = isokern::Target { subgroups, ..device.capabilities().target.clone() };
            let kernel =
                device.compile(&scan.link(Program::new("latest.wgsl", KERNEL), &target))?;
            let mut values = device.zeros::<u32>(280)?;
            kernel.launch(Grid::groups(1), args! { values: &mut values })?;
            assert!(values.to_vec()?.into_iter().eq((0..70).flat_map(|i| [
                latest(i),
                latest(i + 1),
                67,
                0
            ])));
        }
        Ok(())
    });
}

#[test]
fn recordings_start_afresh_at_each_replay() {
    on(devices(), |device| {
        let mut keys = device.zeros::<u16>(9001)?;
        let (mut sums, mut counts) = (device.zeros::<u16>(9001)?, device.zeros::<u64>(4)?);
        let mut recording = device.record(|| {
            keys.sort()?;
            keys.scan_into(Scan::Inclusive, &mut sums)?;
            counts.copy_from(&keys.histogram(4)?)
        })?;
        for modulus in [2, 3] {
            let mut values: Vec<_> = (0..9001).map(|i| i % modulus).collect();
            keys.write(&values)?;
            recording.replay()?;
            values.sort();
            assert!(keys.to_vec()? == values);
            assert_eq!(sums.get(9000)?, values.iter().sum::<u16>());
            assert_eq!(counts.get(0)?, 9001u64.div_ceil(modulus.into()));
        }
        Ok(())
    });
}

#[test]
fn mismatches_are_named() {
    on(devices().into_iter().take(1), |device| {
        let (mut floats, mask) = (device.zeros::<f32>(6)?, device.zeros::<u8>(5)?);
        fails(floats.select(&mask), &["differ in length"]);
        fails(floats.gather(&floats), &["indices are integers"]);
        fails(floats.histogram(4), &["bin numbers are integers"]);
        fails(mask.histogram(1 << 40), &["1099511627776 bins", "limit"]);
        fails(floats.clone().sort_pairs(&mut floats), &["overlap"]);
        fails(Matrix::strided(&floats, [2, 3], [4, 1]), &["past the end"]);
        let wide = Matrix::new(&floats, [2, 3])?;
        fails(wide.matmul::<f32>(&wide), &["[2, 3] and [2, 3]"]);
        fails(wide.matmul::<u32>(&wide.transposed()), &["cannot hold a 2 x 2 product of f32"]);
        Ok(())
    });
}

#[test]
#[ignore = "needs 13 GiB on each device"]
fn lengths_past_32_bits() {
    let len = (1 << 32) + 3;
    on(compiled(devices()), |device| {
        let mut bytes = device.zeros::<u8>(len)?;
        bytes.view(..2)?.write(&[9, 0])?;
        bytes.view(len - 1..)?.write(&[7])?;
        assert_eq!(bytes.scan(Scan::Inclusive)?.view(len - 2..)?.to_vec()?, [9, 16]);
        assert_eq!(bytes.select(&bytes)?.to_vec()?, [9, 7]);
        assert_eq!(bytes.histogram(8)?.to_vec()?, [len as u64 - 2, 0, 0, 0, 0, 0, 0, 1]);
        assert_eq!(bytes.gather(&device.upload(&[len as u64 - 1])?)?.to_vec()?, [7]);
        bytes.sort()?;
        assert_eq!(bytes.view(len - 3..)?.to_vec()?, [0, 7, 9]);
        Ok(())
    });
}
