//! Native kernels, raw handles and faults, on NVIDIA GPUs.

use std::sync::Arc;

use isokern::Parameter::{Read, ReadWrite, Value};
use isokern::{Device, Error, Grid, Kernel, Native, NativeCode, Result, Scalar, args};

use crate::common::{answer, child, devices, fails, on, orders, skip};

/// `y[i] += a * x[i]`, which traps if `a` is zero.
const PTX: &str = ".version 7.0
.target sm_75
.address_size 64
.visible .entry axpy(.param .u64 x, .param .u32 a, .param .u64 y) {
    .reg .pred %p;
    .reg .u32 %r<4>;
    .reg .u64 %x, %y;
    ld.param.u64 %x, [x];
    ld.param.u64 %y, [y];
    ld.param.u32 %r0, [a];
    setp.eq.u32 %p, %r0, 0;
    @%p trap;
    mov.u32 %r1, %tid.x;
    mad.wide.u32 %x, %r1, 4, %x;
    mad.wide.u32 %y, %r1, 4, %y;
    ld.global.u32 %r2, [%x];
    ld.global.u32 %r3, [%y];
    mad.lo.u32 %r3, %r0, %r2, %r3;
    st.global.u32 [%y], %r3;
    ret;
}";

fn gpus() -> impl Iterator<Item = Device> {
    devices().into_iter().filter(|device| device.name().starts_with("cuda"))
}

fn axpy(device: &Device, code: NativeCode, entry: &str, scalar: Scalar) -> Result<Kernel> {
    let parameters = &[("x", Read(scalar)), ("a", Value(scalar)), ("y", ReadWrite(scalar))];
    let native = Native { code, entry, parameters, workgroup_size: [4, 1, 1], shared_bytes: 0 };
    // SAFETY: the tests launch one workgroup on four elements.
    unsafe { device.native_kernel(&native) }
}

#[test]
fn native_ptx_runs_in_queue_order_and_in_recordings() {
    let check = Device::open("check").unwrap();
    fails(axpy(&check, NativeCode::Ptx(PTX), "axpy", Scalar::U32), &["no native kernels"]);
    on(gpus(), |device| {
        let kernel = axpy(device, NativeCode::Ptx(PTX), "axpy", Scalar::U32)?;
        let (x, mut y) = (device.upload(&[1u32, 2, 3, 4])?, device.zeros::<u32>(4)?);
        y.fill(100)?;
        let mut launch = || kernel.launch(Grid::groups(1), args! { x: &x, y: &mut y, a: 2u32 });
        launch()?;
        let mut recording = device.record(launch)?;
        recording.set(args! { a: 8u32 })?;
        recording.replay()?;
        assert_eq!(y.to_vec()?, [110, 120, 130, 140]);

        let wide = Grid::groups([1, 70_000]);
        fails(kernel.launch(wide, args! { x: &x, y: &mut y, a: 2u32 }), &["native"]);
        fails(axpy(device, NativeCode::Ptx(PTX), "other", Scalar::U32), &["no kernel `other`"]);
        let wrong = PTX.replace("mad.lo", "mud.lo");
        fails(axpy(device, NativeCode::Ptx(&wrong), "axpy", Scalar::U32), &["line 18"]);
        Ok(())
    });
}

#[test]
fn cuda_source_is_compiled_without_fusion() {
    let source = "extern \"C\" __global__ void axpy(const float* x, float a, float* y) {
        y[threadIdx.x] += a * x[threadIdx.x];
    }";
    on(gpus(), |device| {
        let kernel = match axpy(device, NativeCode::Cuda(source), "axpy", Scalar::F32) {
            Err(Error::Unsupported(reason)) => return skip(&reason),
            other => other?,
        };
        let a = 1.0 + 2f32.powi(-12);
        let (x, mut y) = (device.upload(&[a; 4])?, device.upload(&[-1.0 - 2f32.powi(-11); 4])?);
        kernel.launch(Grid::groups(1), args! { x: &x, y: &mut y, a: a })?;
        assert_eq!(y.to_vec()?, [0.0; 4]);
        fails(axpy(device, NativeCode::Cuda("nonsense;"), "axpy", Scalar::F32), &["error"]);
        Ok(())
    });
}

#[test]
fn memory_is_lent_between_streams_in_order() {
    on(gpus(), |device| {
        let other = Device::open(device.name())?;
        let (mut lent, stream) = (other.zeros::<u32>(1 << 26)?, other.raw_stream().unwrap());
        let token = Arc::new(());
        // SAFETY: the owner keeps the memory alive, and the streams take turns.
        unsafe {
            let owner = (lent.clone(), token.clone());
            let borrowed =
                device.borrow_raw(Scalar::U32, lent.raw_address()?, lent.len(), owner)?;
            (1..=50).try_for_each(|value| lent.fill(value))?;
            device.wait_for_stream(stream)?;
            let mut borrowed = borrowed.typed::<u32>()?;
            assert_eq!(borrowed.get((1 << 26) - 1)?, 50);
            (51..=99).try_for_each(|value| borrowed.fill(value))?;
            device.signal_stream(stream)?;
        }
        assert_eq!(lent.get((1 << 26) - 1)?, 99);
        device.sync()?;
        assert_eq!(Arc::strong_count(&token), 1);
        Ok(())
    });
}

#[test]
fn a_full_gpu_gives_up_its_idle_memory() {
    on(gpus(), |device| {
        let most = device.capabilities().memory_bytes.unwrap() as usize;
        assert!(matches!(device.zeros::<u8>(most), Err(Error::OutOfMemory { .. })));
        match device.zeros::<u8>(most / 100 * 52) {
            Err(Error::OutOfMemory { .. }) => return skip("the GPU is in use"),
            other => drop(other?),
        }
        assert_eq!(device.zeros::<u8>(most / 100 * 62)?.get(most / 2)?, 0);
        Ok(())
    });
}

#[test]
fn after_a_fault_every_call_says_so() {
    let provoke = |device: Device| -> Result<()> {
        let kernel = axpy(&device, NativeCode::Ptx(PTX), "axpy", Scalar::U32)?;
        let (x, mut y) = (device.zeros::<u32>(4)?, device.zeros::<u32>(4)?);
        kernel.launch(Grid::groups(1), args! { x: &x, y: &mut y, a: 0u32 })?;
        let results = [
            y.to_vec().map(drop),
            device.sync(),
            device.flush(),
            device.zeros::<u32>(4).map(drop),
            y.write(&[1; 4]),
            y.download().map(drop),
            device.read_back(&mut [0u32], |out| out.fill(1)),
            kernel.launch(Grid::groups(1), args! { x: &x, y: &mut y, a: 1u32 }),
        ];
        assert!(
            results.iter().all(|result| matches!(result, Err(Error::Device(_)))),
            "{results:?}"
        );
        println!("<<{}>>", results[0].as_ref().unwrap_err());
        Ok(())
    };
    if let Some(name) = orders() {
        return provoke(Device::open(&name).unwrap()).unwrap();
    }
    on(gpus(), |device| {
        assert!(answer(child(device.name()).spawn()).contains("cannot be used"));
        Ok(())
    });
}
