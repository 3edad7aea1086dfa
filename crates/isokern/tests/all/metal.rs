//! What only Metal does. On Linux these run against the stand-in in `tests/metal`.

use std::sync::Arc;

use isokern::{
    Buffer, Device, Error, Grid, Kernel, Native, NativeCode, Options, Origin, Parameter, Scalar,
    args,
};
use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSRange;
use objc2_metal::*;

use crate::common::skip;

const IS_STAND_IN: bool = cfg!(target_os = "linux");

const ADD_ONE: &str = "
    @group(0) @binding(0) var<storage, read_write> x: array<u32>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] += 1; }";

const SCALE: &str = "
    #include <metal_stdlib>
    kernel void scale(device float *x [[buffer(0)]], constant float &a [[buffer(1)]],
                      metal::uint3 id [[thread_position_in_grid]]) {
        x[2 * id.y + id.x] = x[2 * id.y + id.x] * a - 1.00048828125;
    }";

fn open_with(options: Options) -> Option<Device> {
    let device = Device::open_with("metal", options);
    assert!(device.is_ok() || !IS_STAND_IN, "{device:?}");
    device.inspect_err(|error| skip(&error.to_string()).unwrap()).ok()
}

fn open() -> Option<Device> {
    open_with(Options { cache_dir: None, ..Options::default() })
}

fn native(device: &Device, code: NativeCode, entry: &str) -> isokern::Result<Kernel> {
    let parameters =
        &[("x", Parameter::ReadWrite(Scalar::F32)), ("a", Parameter::Value(Scalar::F32))];
    let native = Native { code, entry, parameters, workgroup_size: [2, 2, 1], shared_bytes: 0 };
    // SAFETY: these are its parameters, and each launch is one workgroup over four elements.
    unsafe { device.native_kernel(&native) }
}

#[test]
fn the_probe_finds_the_device_exact() {
    let Some(device) = open() else { return };
    assert_eq!(device.inexactness(), None);
    assert!(device.capabilities().exact);
}

#[test]
fn native_kernels_run_unfused_and_their_errors_come_back() {
    let Some(device) = open() else { return };
    let a = 1.0 + 0.5f32.powi(12);
    let mut x = device.upload(&[a, 0.0, 0.0, a]).unwrap();
    let scale = native(&device, NativeCode::Msl(SCALE), "scale").unwrap();
    scale.launch(Grid::groups(1), args! { x: &mut x, a: a }).unwrap();
    assert_eq!(x.to_vec().unwrap(), [0.0, -1.000_488_3, -1.000_488_3, 0.0]);

    let message = |code, entry| native(&device, code, entry).unwrap_err().to_string();
    let wrong = SCALE.replace("* a", "* no_such_name");
    assert!(message(NativeCode::Msl(&wrong), "scale").contains("no_such_name"));
    assert!(message(NativeCode::Msl(SCALE), "other").contains("no kernel `other`"));
    assert!(message(NativeCode::Ptx(""), "scale").contains("only MSL"));
    assert!(!message(NativeCode::Metallib(b"rubbish"), "scale").is_empty());
    let narrow = SCALE.replace("kernel", "[[max_total_threads_per_threadgroup(2)]] kernel");
    assert!(message(NativeCode::Msl(&narrow), "scale").contains("4 invocations"));
    if IS_STAND_IN {
        native(&device, NativeCode::Metallib(format!("MTLB{SCALE}").as_bytes()), "scale").unwrap();
    }
}

#[test]
fn failed_work_fails_every_later_call() {
    if !IS_STAND_IN {
        return skip("only the stand-in fails on request").unwrap();
    }
    let (device, entry) = (open().unwrap(), "killed_by_the_watchdog");
    let doomed = native(&device, NativeCode::Msl(&SCALE.replace("scale", entry)), entry).unwrap();
    let mut x = device.zeros::<f32>(4).unwrap();
    doomed.launch(Grid::groups(1), args! { x: &mut x, a: 1.0f32 }).unwrap();
    device.flush().unwrap();
    x.fill(0.0).unwrap();
    let results = [
        x.to_vec().map(drop),
        device.sync(),
        device.flush(),
        device.zeros::<f32>(4).map(drop),
        x.write(&[1.0; 4]),
        doomed.launch(Grid::groups(1), args! { x: &mut x, a: 1.0f32 }),
    ];
    for result in results {
        assert!(matches!(result, Err(Error::Device(why)) if why.contains("Interactivity")));
    }
}

#[test]
fn the_host_uses_buffers_in_place_and_in_order() {
    let Some(device) = open() else { return };
    let add_one = device.kernel(ADD_ONE, "main").unwrap();
    // One length is queued as a copy, and the other waits.
    for len in [100, 100_000] {
        let mut x = device.zeros::<u32>(len).unwrap();
        let add_one =
            |x: &mut Buffer<u32>| add_one.launch(Grid::threads(len), args! { x: x }).unwrap();
        add_one(&mut x);
        let before = x.duplicate().unwrap();
        x.write(&vec![10; len]).unwrap();
        add_one(&mut x);
        assert_eq!(x.with_host_mut(|x| x[0] *= 2).unwrap(), Some(()));
        add_one(&mut x);
        assert_eq!(x.with_host(|x| [x[0], x[len - 1]]).unwrap(), Some([23, 12]));
        assert_eq!(before.to_vec().unwrap(), vec![1; len]);
    }
}

/// The stand-in fails on a missing pool, a 65th command buffer, or many live objects.
#[test]
fn many_launches_on_a_spawned_thread_leave_nothing_behind() {
    let Some(device) = open() else { return };
    let launches = move || {
        let (add_one, mut x) = (device.kernel(ADD_ONE, "main")?, device.zeros::<u32>(1)?);
        for _ in 0..60_000 {
            add_one.launch(Grid::groups(1), args! { x: &mut x })?;
            device.flush()?;
        }
        x.get(0)
    };
    assert_eq!(std::thread::spawn(launches).join().unwrap().unwrap(), 60_000);
}

#[test]
fn a_long_kernel_comes_from_the_disk_cache_with_or_without_its_archive() {
    let folder = tempfile::tempdir().unwrap();
    let source = ADD_ONE
        .replace("x[id.x] += 1;", &"x[id.x] = x[id.x] * 3 + 1;\n x[id.x + 64] += 1;".repeat(100));
    for origin in [Origin::Compiled, Origin::Disk] {
        let options = Options { cache_dir: Some(folder.path().into()), ..Options::default() };
        let Some(device) = open_with(options) else { return };
        let (kernel, mut x) =
            (device.kernel(&source, "main").unwrap(), device.zeros::<u32>(1).unwrap());
        assert_eq!(kernel.origin(), origin);
        kernel.launch(Grid::groups(1), args! { x: &mut x }).unwrap();
        let expected = (0..100).fold(0u32, |x, _| x.wrapping_mul(3).wrapping_add(1));
        assert_eq!(x.get(0).unwrap(), expected);
    }
}

fn fill_on(
    queue: &ProtocolObject<dyn MTLCommandQueue>,
    buffer: &ProtocolObject<dyn MTLBuffer>,
    range: NSRange,
) {
    let commands = queue.commandBuffer().unwrap();
    let encoder = commands.blitCommandEncoder().unwrap();
    encoder.fillBuffer_range_value(buffer, range, 1);
    encoder.endEncoding();
    commands.commit();
}

#[test]
fn an_application_lends_its_buffers() {
    let Some(device) = open() else { return };
    let add_one = device.kernel(ADD_ONE, "main").unwrap();
    autoreleasepool(|_| {
        let metal = MTLCopyAllDevices().objectAtIndex(0);
        let (queue, owner) = (metal.newCommandQueue().unwrap(), Arc::new(()));
        let borrow = |options, len| {
            let buffer = metal.newBufferWithLength_options(16, options).unwrap();
            fill_on(&queue, &buffer, NSRange::new(0, 16));
            // SAFETY: a live queue and buffer, whose fill is ordered before our work.
            unsafe {
                device.wait_for_stream(Retained::as_ptr(&queue) as usize)?;
                device.borrow_raw(Scalar::U32, Retained::as_ptr(&buffer) as u64, len, owner.clone())
            }
        };
        for storage in
            [MTLResourceOptions::StorageModeShared, MTLResourceOptions::StorageModePrivate]
        {
            let mut x = borrow(storage, 4).unwrap().typed::<u32>().unwrap();
            x.cast::<u8>().unwrap().view(5..6).unwrap().write(&[7]).unwrap();
            add_one.launch(Grid::groups(1), args! { x: &mut x }).unwrap();
            assert_eq!(x.view(..2).unwrap().to_vec().unwrap(), [0x0101_0102, 0x0101_0702]);
            assert_eq!(Arc::strong_count(&owner), 2);
        }
        let message = |options, len| borrow(options, len).unwrap_err().to_string();
        assert!(message(MTLResourceOptions::StorageModeShared, 5).contains("20 bytes"));
        assert!(message(MTLResourceOptions::HazardTrackingModeUntracked, 4).contains("untracked"));
        assert_eq!(Arc::strong_count(&owner), 1);
    });
}

#[test]
fn an_application_borrows_a_buffer_and_the_queue() {
    let Some(device) = open() else { return };
    let x = device.upload(&[5u32; 4]).unwrap();
    let (buffer, offset) = x.view(2..).unwrap().metal_buffer().unwrap();
    let queue = device.raw_stream().unwrap() as *const ProtocolObject<dyn MTLCommandQueue>;
    // SAFETY: both live as long as `x`.
    let (queue, buffer) = unsafe { (&*queue, &*buffer.cast()) };
    autoreleasepool(|_| fill_on(queue, buffer, NSRange::new(offset, 4)));
    assert_eq!(x.to_vec().unwrap(), [5, 5, 0x0101_0101, 5]);
}
