//! Splits one sum among all the devices of this process, in two ways, and gets the same bits.
//!
//! `cargo run --release --example split_sum`

use isokern::array::ExactSum;
use isokern::{Device, Result};

/// Each device takes its share on a thread of its own. Exact sums add up in any order.
fn split_sum(devices: &[Device], values: &[f32]) -> Result<ExactSum> {
    let shares = values.chunks(values.len().div_ceil(devices.len()));
    std::thread::scope(|scope| {
        let threads: Vec<_> = (devices.iter().zip(shares))
            .map(|(device, share)| scope.spawn(|| device.upload(share)?.expr().exact_sum()))
            .collect();
        threads.into_iter().map(|thread| thread.join().expect("it does not panic")).sum()
    })
}

fn main() -> Result<()> {
    // Large terms that cancel, and small ones that an ordinary sum loses among them.
    let values: Vec<f32> = (0..30_000).map(|i| [1e20, 0.25, -1e20][i % 3]).collect();
    println!("Iterator::sum: {}", values.iter().sum::<f32>());

    let mut devices = Device::list().present;
    devices.retain(|device| device.capabilities().exact);
    for devices in [&devices[..1], &devices] {
        let total = split_sum(devices, &values)?.value();
        println!("{:?}: {total}", Vec::from_iter(devices.iter().map(Device::name)));
        assert_eq!(total, 2500.0);
    }
    Ok(())
}
