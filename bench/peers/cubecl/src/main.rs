//! Prints the seconds that CubeCL takes on a CUDA GPU, as lines of a key and a number.
//!
//! Kernels are unchecked and vectorised, and the sum takes the best of several grids.

use std::time::{Instant, SystemTime};

use cubecl::bytes::Bytes;
use cubecl::cuda::CudaRuntime;
use cubecl::future::block_on;
use cubecl::prelude::*;
use cubecl::server::Handle;

type Client = ComputeClient<CudaRuntime>;

#[cube(launch_unchecked)]
fn axpy(x: &Array<u32>, y: &mut Array<u32>, #[comptime] a: u32) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] += a * x[ABSOLUTE_POS];
    }
}

#[cube(launch_unchecked)]
fn exponential<N: Size>(x: &Array<Vector<f32, N>>, y: &mut Array<Vector<f32, N>>) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = x[ABSOLUTE_POS].exp();
    }
}

/// By the method of the benchmarks' `timing::seconds`.
fn seconds<R>(client: &Client, mut work: impl FnMut() -> R) -> f64 {
    let mut batch = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| drop(std::hint::black_box(work())));
        block_on(client.sync()).expect("the GPU works");
        start.elapsed().as_secs_f64()
    };
    batch(1);
    let (mut calls, mut times) = (1, vec![batch(1)]);
    while times[0] < 0.004 {
        calls *= 4;
        times[0] = batch(calls);
    }
    while times.len() < 3 || times.iter().sum::<f64>() < 0.06 {
        times.push(batch(calls));
    }
    times.into_iter().fold(f64::INFINITY, f64::min) / f64::from(calls)
}

fn launch_axpy(client: &Client, [x, y]: [&Handle; 2], a: u32) {
    // SAFETY: both hold 256 words, and the kernel checks its index.
    unsafe {
        let [x, y] = [x, y].map(|handle| ArrayArg::from_raw_parts(handle.clone(), 256));
        axpy::launch_unchecked(client, CubeCount::Static(1, 1, 1), CubeDim::new_1d(256), x, y, a);
    }
}

fn launch_exponential(client: &Client, [x, y]: [&Handle; 2], len: usize) {
    let (grid, block) = (CubeCount::Static(len as u32 / 1024, 1, 1), CubeDim::new_1d(256));
    // SAFETY: both hold `len` floats, and the kernel checks its index.
    unsafe {
        let [x, y] = [x, y].map(|handle| ArrayArg::from_raw_parts(handle.clone(), len));
        exponential::launch_unchecked(client, grid, block, 4, x, y);
    }
}

fn sum(client: &Client, x: &Handle, len: usize, cubes: u32) -> f32 {
    let total = client.create_from_slice(f32::as_bytes(&[0.0]));
    // SAFETY: each holds that many floats.
    let [input, output] = [(x, len), (&total, 1)].map(|(handle, len)| unsafe {
        TensorBinding::from_raw_parts(handle.clone(), [1].into(), [len].into())
    });
    let element = f32::as_type_native_unchecked().elem_type();
    cubek_reduce::shared_sum(client, input, output, cubes, element).expect("f32 has atomics");
    f32::from_bytes(&client.read_one_unchecked(total))[0]
}

fn main() {
    let client = &CudaRuntime::client(&Default::default());
    let words = [1, 0].map(|word| client.create_from_slice(u32::as_bytes(&[word; 256])));
    let salt = SystemTime::UNIX_EPOCH.elapsed().expect("it is after 1970").subsec_nanos();
    let compile = |round| {
        let start = Instant::now();
        launch_axpy(client, words.each_ref(), salt + round);
        block_on(client.sync()).expect("the GPU works");
        start.elapsed().as_secs_f64()
    };
    let mut times: Vec<_> = (0..10).map(compile).skip(1).collect();
    times.sort_by(f64::total_cmp);
    println!("small {}", times[times.len() / 2]);
    println!("launch {}", seconds(client, || launch_axpy(client, words.each_ref(), salt)));
    println!("allocate {}", seconds(client, || client.empty(1 << 20)));

    let spread = |index: u32| (index.wrapping_mul(0x9e37_79b9) >> 8) as f32 / (1 << 24) as f32;
    let values: Vec<_> = (0..1 << 28).map(spread).collect();
    let trip = || {
        let (x, y) = (client.create_from_slice(f32::as_bytes(&values[..1024])), client.empty(4096));
        launch_exponential(client, [&x, &y], 1024);
        client.read_one_unchecked(y)
    };
    assert!((f32::from_bytes(&trip())[1023] / values[1023].exp() - 1.0).abs() < 1e-5);
    println!("trip {}", seconds(client, trip));

    // It is many times faster from a vector that it may keep than from a slice.
    let (owned, start) = (Bytes::from_elems(values.clone()), Instant::now());
    let x = client.create(owned);
    block_on(client.sync()).expect("the GPU works");
    println!("upload30 {}", start.elapsed().as_secs_f64());
    println!("download30 {}", seconds(client, || client.read_one_unchecked(x.clone())));

    let y = client.empty(4 << 28);
    println!("map {}", seconds(client, || launch_exponential(client, [&x, &y], 1 << 28)));
    for power in [10, 14, 17, 20, 28] {
        let (len, expected) = (1 << power, values[..1 << power].iter().map(|&x| f64::from(x)));
        let x = x.clone().offset_end((4 << 28) - 4 * len as u64);
        assert!((f64::from(sum(client, &x, len, 512)) / expected.sum::<f64>() - 1.0).abs() < 1e-3);
        let times =
            [4, 64, 1056, 8192].map(|cubes| seconds(client, || sum(client, &x, len, cubes)));
        println!("sum {power} {}", times.into_iter().fold(f64::INFINITY, f64::min));
    }
}
