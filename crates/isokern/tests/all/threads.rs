//! Many threads on one device.

use isokern::{Device, Grid, Program, Result, args};
use rayon::prelude::*;

use crate::common::{AXPY, compiled, devices, on};

fn in_threads(count: u64, work: impl Fn(u64) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

/// Random operations on one buffer, checked against the same in plain Rust.
fn mixed_operations(device: &Device, seed: u64, count: usize) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut expected = vec![0u32; rng.usize(1..300)];
    let (len, mut y) = (expected.len(), device.zeros::<u32>(expected.len())?);
    for _ in 0..count {
        let (value, at) = (rng.u32(..), rng.usize(..len));
        match rng.u8(..8) {
            0 => y = y.duplicate()?,
            1 => y.view(at..)?.fill(value).map(|()| expected[at..].fill(value))?,
            2 => y.view(at..=at)?.write(&[value]).map(|()| expected[at] = value)?,
            3 if value % 8 == 0 => assert_eq!(y.download()?.wait()?, expected),
            4 if value % 8 == 0 => assert_eq!(y.get(at)?, expected[at]),
            5 if value % 64 == 0 => assert_eq!(device.zeros::<u32>(at + 1)?.get(at)?, 0),
            6 if value % 4096 == 0 => device.trim(),
            _ => {
                let xs = vec![at as u32; len];
                let x = if rng.bool() { device.stage(&xs) } else { device.upload(&xs) }?;
                let kernel = device.kernel_for((), || Program::new("axpy", AXPY))?;
                kernel.launch(Grid::threads(len), args! { x: &x, y: &mut y, a: value })?;
                expected
                    .iter_mut()
                    .for_each(|y| *y = y.wrapping_add(value.wrapping_mul(at as u32)));
            }
        }
    }
    assert_eq!(y.to_vec()?, expected);
    Ok(())
}

#[test]
fn sixteen_threads_do_a_million_mixed_operations_in_flat_memory() {
    on(compiled(devices()), |device| {
        in_threads(16, |seed| mixed_operations(device, seed, 1_000_000 / 16))?;
        let stats = device.memory_stats();
        assert!(stats.used == 0 && stats.held < 1 << 20, "{stats:?}");
        Ok(())
    });
}

#[test]
fn launches_from_several_threads_on_one_buffer_take_turns() {
    on(devices(), |device| {
        let kernel = device.kernel(AXPY, "main")?;
        let (x, y) = (device.upload(&[1u32; 200])?, device.zeros::<u32>(200)?);
        in_threads(4, |_| {
            (0..200).try_for_each(|_| {
                kernel.launch(Grid::threads(200), args! { x: &x, y: &mut y.clone(), a: 1u32 })?;
                let seen = y.to_vec()?;
                assert_eq!(seen, [seen[0]; 200], "a launch was seen half done");
                Ok(())
            })
        })?;
        assert_eq!(y.to_vec()?, [800; 200]);
        Ok(())
    });
}

#[test]
fn rayon_jobs_launch_on_one_buffer_and_on_its_parts() {
    const PART: usize = 1 << 16;
    on(compiled(devices()), |device| {
        let kernel = device.kernel(AXPY, "main")?;
        drop(device.upload(&vec![9u32; 64 * PART])?);
        let (x, y) = (device.upload(&vec![1u32; PART])?, device.zeros::<u32>(64 * PART)?);
        let total = device.zeros::<u32>(PART)?;
        (0..64).into_par_iter().try_for_each(|part| {
            let mut y = y.view(part * PART..(part + 1) * PART)?;
            kernel.launch(Grid::threads(PART), args! { x: &x, y: &mut y, a: part })?;
            kernel.launch(Grid::threads(PART), args! { x: &y, y: &mut total.clone(), a: 1u32 })
        })?;
        assert!(total.to_vec()? == vec![(0..64).sum(); PART]);
        Ok(())
    });
}

#[test]
fn a_buffer_in_flight_is_not_reused() {
    let slow = "
        @group(0) @binding(0) var<storage, read_write> state: u32;
        @compute @workgroup_size(1) fn main() {
            var value = state;
            for (var i = 0u; i < 2000000u; i++) { value = value * value + i; }
            state = value;
        }";
    on(compiled(devices()), |device| {
        for (len, staged) in [(1000, true), (1000, false), (1 << 20, false)] {
            let ones = vec![1u32; len];
            let make = |data: &[u32]| if staged { device.stage(data) } else { device.upload(data) };
            let source = make(&ones)?;
            let mut state = device.zeros::<u32>(1)?;
            device.kernel(slow, "main")?.launch(Grid::groups(1), args! { state: &mut state })?;
            let copy = source.duplicate()?;
            drop(source);
            let twos = vec![2; len];
            in_threads(1, |_| {
                (0..if staged { 100 } else { 2 }).try_for_each(|_| make(&twos).map(drop))
            })?;
            assert!(copy.to_vec()? == ones);
        }
        Ok(())
    });
}
