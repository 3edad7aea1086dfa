//! Recording and replay.

use isokern::{Grid, args};

use crate::common::{AXPY, devices, fails, on};

#[test]
fn a_recording_runs_only_when_replayed_and_takes_new_values() {
    on(devices(), |device| {
        let kernel = device.kernel(AXPY, "main")?;
        // A variant for the recorded value must not outlast it.
        kernel.specialise(args! { a: 2u32 })?;
        let mut x = device.upload(&[1u32; 100])?;
        drop(device.upload(&[9u32; 100])?);
        let mut y = device.zeros::<u32>(100)?;
        let mut recording = device.record(|| {
            kernel.launch(Grid::threads(100), args! { x: &x, y: &mut y, a: 2u32 })?;
            kernel.launch(Grid::threads(100), args! { x: &x, y: &mut y, a: 30u32 })
        })?;
        assert_eq!((recording.launch_count(), y.to_vec()?), (2, vec![0; 100]));
        recording.replay()?;
        recording.replay()?;
        recording.set_at(0, args! { a: 100u32 })?;
        recording.replay()?;
        assert_eq!(y.to_vec()?, [194; 100]);

        fails(recording.set(args! { a: 1u32, b: 1u32 }), &["`b`"]);
        fails(recording.set(args! { a: 1.0f32 }), &["u32", "f32"]);
        fails(recording.set_at(2, args! { a: 1u32 }), &["launch 2"]);
        recording.replay()?;
        recording.set(args! { a: 500u32 })?;
        x.fill(2)?;
        drop(x);
        drop(device.upload(&[9u32; 100])?);
        recording.replay()?;
        assert_eq!(y.to_vec()?, [2324; 100]);
        Ok(())
    });
}

#[test]
fn buffers_made_while_recording_start_afresh_at_each_replay() {
    on(devices(), |device| {
        let kernel = device.kernel(AXPY, "main")?;
        for (len, pair) in [(10, [1, 1]), (40_000, [1, 1]), (10, [1, 0])] {
            let (mut total, grid) = (device.zeros::<u32>(len)?, Grid::threads(len));
            let groups = device.upload(&[len.div_ceil(64) as u32, 1, 1])?;
            let mut recording = device.record(|| {
                let (mut sum, mut fives) =
                    (device.zeros::<u32>(len)?, device.upload(&vec![5u32; len])?);
                let ones = device.zeros::<u32>(len)?;
                ones.cast::<[u32; 2]>()?.fill(pair.map(|n| n as u32))?;
                kernel.launch(grid, args! { x: &ones, y: &mut fives, a: 1u32 })?;
                kernel.launch_indirect(&groups, args! { x: &fives, y: &mut sum, a: 1u32 })?;
                kernel.launch(grid, args! { x: &sum, y: &mut total, a: 1u32 })
            })?;
            recording.replay()?;
            recording.replay()?;
            assert!(total.to_vec()? == pair.map(|n| 2 * (5 + n as u32)).repeat(len / 2));
        }
        Ok(())
    });
}

#[test]
fn recording_refuses_downloads_and_leaves_other_threads_alone() {
    on(devices(), |device| {
        let mut buffer = device.upload(&[1u32])?;
        fails(device.record(|| buffer.to_vec().map(drop)), &["download", "recording"]);
        fails(device.record(|| device.record(|| Ok(())).map(drop)), &["already recording"]);
        let mut nothing = device.record(|| {
            std::thread::scope(|scope| scope.spawn(|| buffer.fill(2)).join().unwrap())
        })?;
        assert_eq!(buffer.get(0)?, 2);
        buffer.fill(3)?;
        nothing.replay()?;
        assert_eq!(buffer.get(0)?, 3);
        Ok(())
    });
}
