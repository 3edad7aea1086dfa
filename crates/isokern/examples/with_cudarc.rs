//! Fits isokern into a cudarc program: each works on the other's memory, with no copy, and the two
//! streams are ordered without blocking the host.
//!
//! `cargo run --release --example with_cudarc`

use std::error::Error;
use std::sync::Arc;

use cudarc::driver::{CudaContext, DevicePtr, result};
use isokern::{Device, Scalar};

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::open("cuda:0")?;
    let stream = CudaContext::new(0)?.new_stream()?;
    let values: Vec<f32> = (0..1 << 24).map(|i| (i % 1000) as f32).collect();
    let theirs = Arc::new(stream.clone_htod(&values)?);

    let (pointer, len) = (theirs.device_ptr(&stream).0, theirs.len());
    // SAFETY: the owner keeps the memory alive, and our work waits for cudarc's upload.
    let borrowed = unsafe {
        device.wait_for_stream(stream.cu_stream() as usize)?;
        device.borrow_raw(Scalar::F32, pointer, len, theirs)?.typed::<f32>()?
    };
    let roots = borrowed.expr().sqrt().eval()?;

    let mut downloaded = vec![0.0f32; len];
    let address = roots.raw_address()?;
    // SAFETY: cudarc's download waits for our kernel, and both arrays outlive it.
    unsafe {
        device.signal_stream(stream.cu_stream() as usize)?;
        result::memcpy_dtoh_async(&mut downloaded, address, stream.cu_stream())?;
    }
    stream.synchronize()?;

    assert!(values.iter().zip(downloaded).all(|(value, root)| value.sqrt() == root));
    println!("{device:?} took {len} square roots of cudarc's values, and lent it the results");
    Ok(())
}
