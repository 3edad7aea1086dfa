//! The conformance cases, on every device present.

use isokern::selftest::{self, Outcome};
use isokern::{Device, Options};

#[test]
fn every_device_passes_every_case_and_the_exact_ones_agree() {
    let cases = selftest::cases();
    let mut first_bits = std::collections::HashMap::new();
    let mut failures = Vec::new();
    let options = Options { cache_dir: None, keep_prints: true, ..Options::default() };
    let mut devices = crate::common::devices_with(options.clone());
    if devices.iter().all(|device| device.name() != "check") {
        devices.push(Device::open_with("check", options).unwrap());
    }
    for device in devices {
        selftest::run(&device, &cases, |case, outcome| {
            let name = format!("{} on {}", case.name(), device.name());
            match outcome {
                Outcome::Failed(why) => failures.push(format!("{name}: {why}")),
                Outcome::Skipped(need) => eprintln!("skipped {name}: it needs {need}"),
                Outcome::Passed(bits) if device.capabilities().exact => {
                    if *first_bits.entry(case.name().to_owned()).or_insert(bits.clone()) != bits {
                        failures.push(format!("{name}: the bits differ from another device's"));
                    }
                }
                Outcome::Passed(_) => {}
            }
        });
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(first_bits.len(), cases.len(), "some cases ran on no device");
}
