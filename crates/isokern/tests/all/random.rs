//! Random programs, on every device present.

use isokern::selftest::{Outcome, random};

#[test]
fn every_device_agrees_with_the_interpreter_generic_and_specialised() {
    for device in crate::common::devices() {
        let mut passed = 0;
        let report = |seed, outcome| match outcome {
            Outcome::Passed(_) => passed += 1,
            Outcome::Skipped(why) => eprintln!("skipped seed {seed} on {device:?}: {why}"),
            Outcome::Failed(why) => panic!("seed {seed} on {device:?}: {why}"),
        };
        random::run(&device, 0..48, report).unwrap();
        assert!(passed >= 24, "only {passed} programs ran on {device:?}");
    }
}
