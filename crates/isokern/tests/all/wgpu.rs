//! Sharing a device with an application that uses wgpu.

use isokern::wgpu::{self, BufferUsages, Features};
use isokern::{Device, Error, Grid, Options, Scalar, args};
use pollster::block_on;

use crate::common::skip;

const DOUBLE: &str = "
    @group(0) @binding(0) var<storage, read_write> x: array<u32>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] *= 2; }";

/// A device with WebGPU's default limits.
fn application(features: Features) -> Option<(wgpu::Device, wgpu::Queue)> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = block_on(instance.request_adapter(&Default::default()));
    let adapter = adapter.inspect_err(|error| skip(&error.to_string()).unwrap()).ok()?;
    let required_features = adapter.features() & features;
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    Some(block_on(adapter.request_device(&descriptor)).unwrap())
}

fn buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

#[test]
fn buffers_pass_both_ways() {
    let Some((theirs, queue)) = application(Device::WGPU_FEATURES) else { return };
    let device = Device::from_wgpu(&theirs, &queue, Options::default()).unwrap();
    assert_eq!(device.capabilities().max_workgroup_invocations, 256);
    assert!(!device.capabilities().exact && device.inexactness().is_some());

    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    let lent = buffer(&theirs, 12, usage);
    queue.write_buffer(&lent, 0, isokern::bytemuck::cast_slice(&[1u32, 2, 3]));
    let mut x = device.borrow_wgpu(Scalar::U32, &lent).unwrap().typed::<u32>().unwrap();
    let double = device.kernel(DOUBLE, "main").unwrap();
    double.launch(Grid::threads(3), args! { x: &mut x }).unwrap();

    let y = device.upload(&[9u32; 4]).unwrap();
    let (ours, bytes) = y.view(1..).unwrap().wgpu_buffer().unwrap();
    let mut encoder = theirs.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(&lent, 0, &ours, bytes.start, bytes.end - bytes.start);
    queue.submit([encoder.finish()]);
    assert_eq!(y.to_vec().unwrap(), [9, 2, 4, 6]);

    let message = |buffer| device.borrow_wgpu(Scalar::U8, &buffer).unwrap_err().to_string();
    assert!(message(buffer(&theirs, 8, BufferUsages::STORAGE)).contains("COPY_SRC"));
    assert!(message(buffer(&theirs, 6, usage)).contains("6 bytes"));
    let (stranger, _queue) = application(Features::empty()).unwrap();
    assert!(message(buffer(&stranger, 8, usage)).contains("unusable"));
    assert_eq!(x.to_vec().unwrap(), [2, 4, 6]);
}

#[test]
fn a_device_without_the_features_is_refused() {
    let Some((theirs, queue)) = application(Features::empty()) else { return };
    let refusal = Device::from_wgpu(&theirs, &queue, Options::default());
    assert!(matches!(refusal, Err(Error::Unsupported(why)) if why.contains("SHADER_INT64")));
}

#[test]
fn after_the_device_is_lost_every_call_says_so() {
    let Some((theirs, queue)) = application(Device::WGPU_FEATURES) else { return };
    let device = Device::from_wgpu(&theirs, &queue, Options::default()).unwrap();
    let (double, mut x) = (device.kernel(DOUBLE, "main").unwrap(), device.zeros(4).unwrap());
    double.launch(Grid::threads(4), args! { x: &mut x }).unwrap();
    theirs.destroy();
    let results = [
        x.to_vec().map(drop),
        device.sync(),
        device.flush(),
        device.zeros::<u32>(1000).map(drop),
        x.write(&[1u32; 4]),
        device.kernel(&DOUBLE.replace("*= 2", "*= 3"), "main").map(drop),
        double.launch(Grid::threads(4), args! { x: &mut x }),
    ];
    assert!(results.iter().all(|result| matches!(result, Err(Error::Device(_)))), "{results:#?}");
}
