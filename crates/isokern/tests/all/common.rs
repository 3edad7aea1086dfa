//! What the tests share.

use std::fmt::Debug;
use std::process::Command;
use std::sync::OnceLock;

use isokern::{Device, Options, Result};

/// `y = a * x + y` over `u32`.
pub const AXPY: &str = "
@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<uniform> a: u32;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] += a * x[id.x]; }
}";

/// Every device present, or the one that `ISOKERN_DEVICE` names: newly opened, with no disk cache.
pub fn devices() -> Vec<Device> {
    devices_with(Options { cache_dir: None, ..Options::default() })
}

pub fn devices_with(options: Options) -> Vec<Device> {
    static NAMES: OnceLock<Vec<String>> = OnceLock::new();
    let list = || match std::env::var("ISOKERN_DEVICE") {
        Ok(name) => vec![name],
        Err(_) => Device::list().present.iter().map(|device| device.name().into()).collect(),
    };
    let open = |name: &String| Device::open_with(name, options.clone()).unwrap();
    NAMES.get_or_init(list).iter().map(open).collect()
}

/// Runs a test on each of these devices, and names the one that it fails on.
pub fn on(devices: impl IntoIterator<Item = Device>, test: impl Fn(&Device) -> Result<()>) {
    let mut ran = false;
    for device in devices {
        println!("on {device:?}");
        test(&device).unwrap_or_else(|error| panic!("on {device:?}: {error}"));
        ran = true;
    }
    if !ran {
        skip("no device that it needs is present").unwrap();
    }
}

/// The devices that compile to machine code, for work that is too much to interpret.
pub fn compiled(devices: Vec<Device>) -> impl Iterator<Item = Device> {
    devices.into_iter().filter(|device| device.name() != "check" && device.capabilities().exact)
}

/// Says so past the harness, which hides what a passing test prints.
pub fn skip(reason: &str) -> Result<()> {
    let thread = std::thread::current();
    let line = format!("skipped {}: {reason}\n", thread.name().unwrap_or("a test"));
    std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
    Ok(())
}

/// Asserts an error whose message has each of these parts.
#[track_caller]
pub fn fails<T: Debug>(result: Result<T>, parts: &[&str]) {
    let message = result.expect_err("this should be refused").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "`{message}` lacks one of {parts:?}");
}

const ORDERS: &str = "ISOKERN_TEST_ORDERS";

/// A process that runs the calling test alone, where [`orders`] gives this text.
pub fn child(orders: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let thread = std::thread::current();
    command.args([thread.name().unwrap(), "--exact", "--nocapture"]).env(ORDERS, orders);
    command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
    command
}

pub fn orders() -> Option<String> {
    std::env::var(ORDERS).ok()
}

/// Waits for a [`child`] to pass, and returns what it printed between `<<` and `>>`.
#[track_caller]
pub fn answer(child: std::io::Result<std::process::Child>) -> String {
    let output = child.unwrap().wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{}: {text}", output.status);
    text.split_once("<<").and_then(|(_, rest)| rest.split_once(">>")).expect(&text).0.into()
}
