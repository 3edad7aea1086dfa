//! Exact sums, against integer arithmetic and sums that are known by construction.

use isokern::array::ExactSum;
use isokern::{Device, Result, bf16, f16};

use crate::common::{compiled, devices, fails, on};
use crate::maps::{assert_same, has, random};

const TINY: f32 = f32::from_bits(1);

/// Checks each way to a sum and a mean.
#[track_caller]
fn check(device: &Device, terms: &[f32], sum: f32, mean: Option<f32>) -> Result<()> {
    let x = device.upload(terms)?.expr();
    let exact = x.exact_sum()?;
    assert_eq!(exact, ExactSum::from(terms));
    assert_same(&[exact.value(), x.on_device().sum()?.get(0)?], &[sum; 2]);
    assert_same(&[x.mean()?, x.on_device().mean()?.get(0)?], &[mean.unwrap_or(exact.mean()); 2]);
    Ok(())
}

#[test]
fn special_values_are_those_of_one_rounding() {
    const INFINITY: f32 = f32::INFINITY;
    const MAX: f32 = f32::MAX;
    let half_of_last_place = 2f32.powi(103);
    let cases: [(&[f32], f32, Option<f32>); 20] = [
        (&[], 0.0, Some(f32::NAN)),
        (&[1.0, 2.0, 3.0], 6.0, Some(2.0)),
        (&[-0.0, -0.0], -0.0, Some(-0.0)),
        (&[-0.0, 0.0], 0.0, Some(0.0)),
        (&[-1.0, 1.0], 0.0, Some(0.0)),
        (&[INFINITY, -MAX], INFINITY, Some(INFINITY)),
        (&[1.0, -INFINITY], -INFINITY, Some(-INFINITY)),
        (&[INFINITY, -INFINITY], f32::NAN, Some(f32::NAN)),
        (&[INFINITY, -f32::NAN], f32::NAN, Some(f32::NAN)),
        (&[MAX, MAX], INFINITY, Some(MAX)),
        (&[MAX, MAX, -MAX], MAX, Some(MAX / 3.0)),
        (&[-MAX, -half_of_last_place], -INFINITY, None),
        (&[MAX, half_of_last_place, -TINY], MAX, None),
        (&[16777216.0, 1.0], 16777216.0, Some(8388608.0)),
        (&[16777216.0, 1.0, TINY], 16777218.0, None),
        (&[16777218.0, 1.0], 16777220.0, None),
        (&[TINY, 0.0], TINY, Some(0.0)),
        (&[-TINY, -TINY, 0.0], -2.0 * TINY, Some(-TINY)),
        (&[TINY, TINY, TINY, 0.0, 0.0], 3.0 * TINY, Some(TINY)),
        (&[f32::MIN_POSITIVE, -TINY], f32::from_bits(0x7f_ffff), None),
    ];
    on(devices(), |device| {
        cases.iter().try_for_each(|&(terms, sum, mean)| check(device, terms, sum, mean))
    });
}

/// Terms that are integers below 2^24 times powers of two below 2^spread, with their sum and mean.
fn integers(len: usize, spread: u32) -> (Vec<f32>, f32, f32) {
    let whole = |word: i32| i128::from(word >> 7) << (word as u32 % 128 % spread);
    let terms: Vec<_> = random::<i32>(len, len as u64).into_iter().map(whole).collect();
    let sum: i128 = terms.iter().sum();
    // A last bit that says "inexact" keeps the conversion from seeing a false tie.
    let (scaled, count) = (sum.abs() << 40, len as i128);
    let mean = ((scaled / count) | i128::from(scaled % count != 0)) as f32 / 2f32.powi(40);
    (terms.into_iter().map(|term| term as f32).collect(), sum as f32, mean.copysign(sum as f32))
}

#[test]
fn sums_and_means_round_once() {
    on(devices(), |device| {
        for (len, spread) in [(1, 9), (33, 40), (1025, 3), (4100, 40), (9000, 1), (12_289, 30)] {
            let (terms, sum, mean) = integers(len, spread);
            check(device, &terms, sum, Some(mean))?;
        }
        Ok(())
    });
}

#[test]
fn terms_of_every_size_cancel() {
    let mut terms: Vec<_> = random::<f32>(5000, 1).into_iter().filter(|x| x.is_finite()).collect();
    terms.extend(terms.clone().iter().map(|x| -x).chain([3.0 * TINY]));
    fastrand::Rng::with_seed(2).shuffle(&mut terms);
    on(devices(), |device| {
        check(device, &terms, 3.0 * TINY, Some(0.0))?;
        let x = device.upload(&terms)?;
        let parts = [x.view(..7)?, x.view(7..)?].map(|part| part.expr().exact_sum().unwrap());
        assert_eq!(parts.into_iter().sum::<ExactSum>(), ExactSum::from(&terms[..]));
        Ok(())
    });
}

#[test]
fn terms_at_the_edges_of_a_window_lose_nothing() {
    // Each tile of 4,096 has the largest terms of one exponent, and a few that are `spread` lower.
    let mut rng = fastrand::Rng::with_seed(3);
    let mut terms = Vec::new();
    let on_gpu =
        [(127, 33), (127, 34), (127, 35), (130, 36), (247, 34), (248, 3), (58, 34), (40, 39)];
    let on_host = [(127, 19), (127, 20), (127, 61), (127, 62), (254, 61), (62, 61)];
    for (top, spread) in on_gpu.into_iter().chain(on_host) {
        for at in 0..4096 {
            let (sign, fraction) = ((at / 2048) << 31, rng.u32(..1 << 23));
            let is_small = rng.u8(..8) == 0;
            let bits = if is_small {
                (top - spread) << 23 | fraction
            } else {
                top << 23 | fraction | 0x7f_0000
            };
            terms.push(f32::from_bits(sign | bits));
        }
    }
    let one_by_one: ExactSum = terms.chunks(1).map(ExactSum::from).sum();
    assert_eq!(ExactSum::from(&terms[..]), one_by_one);
    on(devices(), |device| {
        assert_eq!(device.upload(&terms)?.expr().exact_sum()?, one_by_one);
        check(device, &[-0.0; 4096], -0.0, Some(-0.0))?;
        check(device, &[-1.0, 1.0].repeat(2048), 0.0, Some(0.0))
    });
}

#[test]
fn long_sums_do_not_stall() {
    let (terms, sum, mean) = integers((1 << 21) + 3, 20);
    on(compiled(devices()), |device| {
        check(device, &terms, sum, Some(mean))?;
        let mut x = device.zeros::<f32>(1 << 25)?;
        x.fill(1.0)?;
        assert_eq!(x.expr().sum()?, 33554432.0);
        // The largest term that a bin can get.
        x.fill(-1.9999999)?;
        assert_eq!(x.expr().sum()?, -1.9999999 * 33554432.0);
        Ok(())
    });
}

#[test]
fn narrow_floats_and_chains_are_summed_exactly() {
    let ns: Vec<f32> = random::<i8>(2048, 3).into_iter().map(f32::from).collect();
    let sum = |term: fn(f64) -> f64| ns.iter().map(|&n| term(n.into())).sum::<f64>() as f32;
    on(devices(), |device| {
        if has::<f16>(device) {
            let x = device.upload(&ns.iter().map(|&n| f16::from_f32(n)).collect::<Vec<_>>())?;
            assert_eq!(x.expr().dot(&x)?, sum(|n| n * n));
        }
        let x = device.upload(&ns.iter().map(|&n| bf16::from_f32(n)).collect::<Vec<_>>())?;
        assert_eq!(x.expr().sum()?, sum(|n| n));
        let x = device.upload(&ns)?;
        assert_eq!((x.expr() * 4097.0 + 1.0).abs().sum()?, sum(|n| (n * 4097.0 + 1.0).abs()));
        let centred = x.expr() - x.expr().on_device().mean()?.broadcast();
        assert_eq!(centred.eval()?.get(5)?, ns[5] - sum(|n| n / 2048.0));
        Ok(())
    });
}

#[test]
fn a_recording_sums_what_is_there_when_it_replays() {
    on(devices(), |device| {
        let (mut x, mut total) = (device.zeros::<f32>(9000)?, device.zeros::<f32>(1)?);
        let mut recording = device.record(|| total.copy_from(&x.expr().on_device().sum()?))?;
        for term in [1.0, -3.0] {
            x.fill(term)?;
            recording.replay()?;
            assert_eq!(total.get(0)?, 9000.0 * term);
        }
        Ok(())
    });
}

#[test]
fn the_first_version_of_the_bytes_is_read() -> Result<()> {
    // Two terms, one with a clear sign, that make 3 * 2^150 units.
    let mut bytes = [0; 58];
    (bytes[0], bytes[1], bytes[2], bytes[10 + 18]) = (1, 1, 2, 3 << 6);
    let sum = ExactSum::from_bytes(&bytes)?;
    assert_eq!((sum.value(), sum.mean(), sum.to_f64(), sum.count()), (3.0, 1.5, 3.0, 2));
    assert_eq!(ExactSum::from(&[4.0, -1.0][..]).to_bytes(), bytes);
    assert_eq!(
        ExactSum::from(&[-1e30, -1e20][..]).to_f64(),
        f64::from(-1e30f32) - f64::from(1e20f32)
    );
    fails(ExactSum::from_bytes(&bytes[..57]), &["58", "57"]);
    bytes[56] = 1;
    fails(ExactSum::from_bytes(&bytes), &["damaged"]);
    bytes[0] = 2;
    fails(ExactSum::from_bytes(&bytes), &["version 2"]);
    Ok(())
}
