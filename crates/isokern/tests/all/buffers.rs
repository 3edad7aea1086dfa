//! Devices, buffers, transfers and the pool.

use isokern::{Device, Error, Options, Scalar, bf16, f16};

use crate::common::{answer, child, devices, fails, on, orders};

const MIB: usize = 1 << 20;

#[test]
fn devices_open_by_name_and_absent_ones_say_why() {
    fails(Device::open("tpu"), &["tpu", "cuda[:N]"]);
    fails(Device::open("cuda:x"), &["cuda:x"]);
    fails(Device::open("check:1"), &["check:1", "check:0"]);
    assert_eq!(Device::open(" Check ").unwrap().name(), "check");
    let list = Device::list();
    for backend in ["cuda", "metal", "cpu", "wgpu", "check"] {
        if !list.present.iter().any(|device| device.name().starts_with(backend)) {
            let absent = list.absent.iter().find(|absent| absent.backend == backend).unwrap();
            fails(Device::open(backend), &[&absent.reason]);
        }
    }
}

#[test]
fn the_environment_chooses_the_best_device() {
    if orders().is_some() {
        return println!("<<{}>>", Device::best().unwrap().name());
    }
    assert_eq!(answer(child("").env("ISOKERN_DEVICE", "check").spawn()), "check");
}

#[test]
fn bytes_survive_a_round_trip_at_any_size_and_offset() {
    let mut data = vec![0u8; 21 * MIB];
    fastrand::Rng::with_seed(1).fill(&mut data);
    data[..64].fill(0xA5);
    on(devices(), |device| {
        for len in [0, 1, 3, 4, 257, 4096, 65_536, 65_540, 300_001, 5 * MIB + 1, 20 * MIB + 3] {
            for start in [0, 1, 4] {
                let whole = device.zeros::<u8>(len + 9)?;
                let mut view = whole.view(start..start + len)?;
                view.write(&data[..len])?;
                assert!(view.to_vec()? == data[..len], "{len} bytes at {start}");
                let expected = [&[0; 9][..start], &data[..len], &[0; 9][start..]].concat();
                assert!(whole.duplicate()?.to_vec()? == expected, "around {len} bytes at {start}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_reused_buffer_reads_as_zero() {
    on(devices(), |device| {
        for len in [10, 100_000] {
            drop(device.upload(&vec![7u32; len])?);
            assert_eq!(device.zeros::<u32>(len)?.to_vec()?, vec![0; len]);
            drop(device.upload(&vec![7u32; len])?);
            let partly_written = device.zeros::<u32>(len)?;
            partly_written.view(1..)?.fill(2)?;
            assert_eq!(partly_written.view(..2)?.to_vec()?, [0, 2]);
            drop(partly_written);
            assert_eq!(device.counters::<u32>(len)?.to_vec()?, vec![0; len]);
        }
        Ok(())
    });
}

#[test]
fn fills_repeat_any_element() {
    fn check<T: isokern::Element + PartialEq>(device: &Device, value: T) -> isokern::Result<()> {
        for len in [1, 7, 100_003] {
            let buffer = device.zeros::<T>(len + 2)?;
            buffer.view(1..=len)?.fill(value)?;
            let expected = [vec![T::zeroed()], vec![value; len], vec![T::zeroed()]].concat();
            assert!(buffer.to_vec()? == expected, "{buffer:?}");
        }
        Ok(())
    }
    on(devices(), |device| {
        check(device, -3i8)?;
        check(device, f16::from_f32(1.5))?;
        check(device, bf16::from_f32(-2.5))?;
        check(device, 0.1f32)?;
        check(device, 0.1f64)?;
        check(device, [1u8, 2, 3, 4])?;
        check(device, [1.0f32, 2.0, 3.0])
    });
}

#[test]
fn views_and_casts_share_memory_and_check_their_bounds() {
    on(devices(), |device| {
        let buffer = device.upload(&[1u32, 2, 3, 4, 5, 6])?;
        buffer.view(1..)?.copy_from(&buffer.view(..5)?)?;
        assert_eq!(buffer.cast::<[u32; 2]>()?.to_vec()?, [[1, 1], [2, 3], [4, 5]]);
        buffer.cast::<f32>()?.view(2..)?.view(..1)?.write(&[1.0])?;
        assert_eq!(buffer.get(2)?, 0x3f80_0000);
        assert_eq!(buffer.view(6..)?.to_vec()?, [0u32; 0]);
        let untyped = device.upload_dyn(Scalar::I16, &[1, 0, 255, 255])?;
        assert_eq!(untyped.typed::<i16>()?.to_vec()?, [1, -1]);

        fails(untyped.typed::<u16>(), &["i16", "u16"]);
        fails(buffer.view(2..7), &["2..7", "6"]);
        fails(buffer.get(usize::MAX), &["6 elements"]);
        fails(buffer.view(..3)?.cast::<u64>(), &["12 bytes", "8"]);
        fails(buffer.cast::<u8>()?.view(1..5)?.cast::<u32>(), &["aligned to 1", "4"]);
        fails(buffer.clone().write(&[1]), &["1 elements", "[u32; 6]"]);
        fails(buffer.read(&mut [0; 7]), &["7 elements"]);
        fails(buffer.clone().copy_from(&buffer.view(1..)?), &["[u32; 5]", "[u32; 6]"]);
        let elsewhere = Device::open("check")?.zeros(6)?;
        fails(buffer.clone().copy_from(&elsewhere), &["another device"]);
        Ok(())
    });
}

#[test]
fn a_download_holds_what_was_there_when_it_started() {
    on(devices(), |device| {
        for len in [0, 5, 5 * MIB] {
            let mut buffer = device.upload(&vec![3u32; len])?;
            let download = buffer.download()?;
            buffer.fill(4)?;
            device.sync()?;
            assert!(download.is_ready()?);
            assert!(download.wait()? == vec![3; len]);
        }
        Ok(())
    });
}

#[test]
fn running_out_of_memory_is_an_error_that_passes() {
    on(devices(), |device| {
        for len in [1 << 45, usize::MAX / 4, usize::MAX] {
            assert!(matches!(device.zeros::<u32>(len), Err(Error::OutOfMemory { .. })));
        }
        device.set_memory_cap(Some(64 * MIB));
        fails(device.zeros::<u8>(128 * MIB), &["134217728", "67108864"]);
        drop(device.zeros::<u8>(48 * MIB)?);
        let large = device.zeros::<u8>(60 * MIB)?;
        fails(device.zeros::<u8>(5 * MIB), &["62914560 are in use"]);
        assert_eq!(large.get(60 * MIB - 1)?, 0);
        drop(large);
        let stats = device.memory_stats();
        assert_eq!((stats.used, stats.held, stats.peak), (0, 60 * MIB, 60 * MIB));
        device.trim();
        assert_eq!(device.memory_stats().held, 0);
        Ok(())
    });
}

#[test]
fn the_pool_reuses_memory_and_does_not_hoard_it() {
    on(devices(), |device| {
        for _ in 0..100 {
            device.zeros::<u8>(MIB)?;
        }
        assert_eq!(device.memory_stats().system_allocations, 1);
        for size in 1..100 {
            let buffer = device.zeros::<u8>(size * MIB + 1)?;
            assert!(device.memory_stats().used <= buffer.len() + buffer.len() / 8);
        }
        let stats = device.memory_stats();
        assert!(stats.held <= 2 * stats.peak, "{stats:?}");
        Ok(())
    });
}

#[test]
fn host_memory_is_lent_without_a_copy() -> isokern::Result<()> {
    let device = Device::open_with("check", Options { cache_dir: None, ..Options::default() })?;
    let mut buffer = device.upload(&[3, 1, 2])?;
    buffer.with_host_mut(|elements| elements.sort())?.unwrap();
    let alias = buffer.clone();
    assert_eq!(buffer.with_host(|elements| (elements[0], alias.get(2).unwrap()))?, Some((1, 3)));
    fails(buffer.with_host_mut(|_| alias.get(0))?.unwrap(), &["in use"]);

    let ours = std::sync::Arc::new([5u32, 6]);
    // SAFETY: the owner keeps the elements alive, and they are only read.
    let borrowed =
        unsafe { device.borrow_raw(Scalar::U32, ours.as_ptr() as u64, 2, ours.clone())? };
    assert_eq!(borrowed.typed::<u32>()?.to_vec()?, [5, 6]);
    assert_eq!(borrowed.view(1..)?.raw_address()?, ours.as_ptr() as u64 + 4);
    drop(borrowed);
    assert_eq!(std::sync::Arc::strong_count(&ours), 1);
    Ok(())
}

#[cfg(feature = "ndarray")]
#[test]
fn arrays_of_any_strides_travel_in_row_major_order() {
    on(devices(), |device| {
        let buffer = device.upload_array(&ndarray::array![[1, 2, 3], [4, 5, 6]].t())?;
        assert_eq!(buffer.to_array((3, 2))?, ndarray::array![[1, 4], [2, 5], [3, 6]]);
        fails(buffer.to_array((2, 2)), &["[2, 2]", "6"]);
        Ok(())
    });
}
