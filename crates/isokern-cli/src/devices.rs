//! `isokern devices`, and the `--device` option.

use anyhow::{Result, bail};
use isokern::{Device, Options};
use serde_json::{Value, json};

use crate::output::{self, list, size};
use crate::{Common, Usage};

/// Checks the form of a name, so that a wrong one is wrong usage and an absent device a failure.
pub fn parse_name(name: &str) -> Result<String> {
    match name.split_once(':').unwrap_or((name, "0")) {
        ("auto" | "all" | "cpu" | "check", _) if !name.contains(':') => {}
        ("cuda" | "metal" | "wgpu", index) if index.parse::<usize>().is_ok() => {}
        _ => bail!("the devices are auto, cpu, cuda[:N], metal[:N], wgpu[:N] and check"),
    }
    Ok(name.into())
}

impl Common {
    pub fn wants_all(&self) -> bool {
        self.device.as_deref() == Some("all")
    }

    /// Opens the one device that was asked for.
    pub fn open(&self, options: Options) -> Result<Device> {
        if self.wants_all() {
            bail!(Usage("only `run` and `selftest` take `--device all`".into()));
        }
        Ok(Device::open_with(self.device.as_deref().unwrap_or("auto"), options)?)
    }

    /// Opens the device that was asked for or, for `all`, every exact one.
    pub fn open_each(&self, options: Options) -> Result<Vec<Device>> {
        if !self.wants_all() {
            return Ok(vec![self.open(options)?]);
        }
        let exact = Device::list().present.into_iter().filter(|device| device.capabilities().exact);
        exact.map(|device| Ok(Device::open_with(device.name(), options.clone())?)).collect()
    }
}

fn describe(device: &Device) -> String {
    let can = device.capabilities();
    let matrices = can.matrices.iter().map(|shape| {
        let unit = if shape.accelerated { " (matrix units)" } else { "" };
        format!("{0}x{0} {1} to {2}{unit}", shape.size, shape.input, shape.output)
    });
    let features = [
        (can.subgroups, "subgroups of 32"),
        (can.device_fence, "device fence"),
        (can.forward_progress, "forward progress"),
        (!can.flushes_subnormals, "f32 subnormals"),
        (can.hardware_maths, "hardware maths in fast mode"),
    ];
    let (invocations, shared) = (can.max_workgroup_invocations, can.max_workgroup_bytes.into());
    let rows = [
        ("exact", device.inexactness().map_or("yes".into(), |why| format!("no: {why}"))),
        ("compute units", can.compute_units.to_string()),
        ("memory", can.memory_bytes.map_or("not known".into(), size)),
        (
            "buffers",
            format!("{} a kernel, each up to {}", can.max_buffers, size(can.max_buffer_bytes)),
        ),
        ("workgroup", format!("{invocations} invocations, {} of memory", size(shared))),
        ("private memory", format!("{} an invocation", size(can.max_private_bytes.into()))),
        ("types", list(&can.types)),
        ("storage atomics", list(&can.storage_atomics)),
        ("workgroup atomics", list(&can.workgroup_atomics)),
        ("matrix shapes", list(matrices)),
        ("features", list(features.iter().filter(|(has, _)| *has).map(|(_, name)| name))),
    ];
    let rows = rows.map(|(label, value)| vec![format!("  {label}"), value]);
    format!("{}: {}\n{}\n", device.name(), can.name, output::table(&rows))
}

pub fn execute(common: &Common) -> Result<()> {
    let (present, absent) = match common.device {
        Some(_) if !common.wants_all() => (vec![common.open(Options::default())?], Vec::new()),
        _ => {
            let devices = Device::list();
            (devices.present, devices.absent)
        }
    };
    let mut text: Vec<_> = present.iter().map(describe).collect();
    text.extend(absent.iter().map(|it| format!("{}: absent: {}", it.backend, it.reason)));
    let present: Vec<Value> = (present.iter())
        .map(|device| json!({ "device": device.name(), "capabilities": device.capabilities() }))
        .collect();
    let absent: Vec<Value> =
        absent.iter().map(|it| json!({ "backend": it.backend, "reason": it.reason })).collect();
    common.report(json!({ "devices": present, "absent": absent }), text.join("\n").trim_end())
}
