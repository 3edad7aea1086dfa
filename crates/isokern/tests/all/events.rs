//! What the runtime tells `tracing`.

use std::fmt::Debug;
use std::sync::Mutex;

use isokern::{Device, Grid, Options, args};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata};

use crate::common::{answer, child, compiled, devices, on, orders};

static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Listener;

impl tracing::Subscriber for Listener {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("isokern")
    }

    fn event(&self, event: &Event) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "message" {
                MESSAGES.lock().unwrap().push(format!("{value:?}"));
            }
        });
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn compiles_hits_misses_and_swaps_are_events() {
    let source = "
        @group(0) @binding(0) var<uniform> n: u32;
        @group(0) @binding(1) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = n; }";
    if let Some(name) = orders() {
        tracing::subscriber::set_global_default(Listener).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let options = Options { cache_dir: Some(folder.path().into()), ..Options::default() };
        let open = || Device::open_with(&name, options.clone()).unwrap();
        open().kernel(source, "main").unwrap();
        let device = open();
        let (kernel, mut out) =
            (device.kernel(source, "main").unwrap(), device.zeros::<u32>(1).unwrap());
        kernel.specialise(args! { n: 3u32 }).unwrap();
        kernel.launch(Grid::groups(1), args! { n: 3u32, out: &mut out }).unwrap();
        return println!("<<{}>>", MESSAGES.lock().unwrap().join(", "));
    }
    on(compiled(devices()), |device| {
        let expected = "cache miss, compiled, cache hit, cache miss, compiled, swapped in a specialised variant";
        assert_eq!(answer(child(device.name()).spawn()), expected);
        Ok(())
    });
}
