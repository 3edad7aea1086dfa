//! A stand-in for Metal, Foundation and the Objective-C runtime on x86-64 Linux.
//!
//! The real back end and objc2 link against it, and `.ci/run metal` runs the tests that way. It compiles
//! MSL with clang and runs it on the CPU, as late as Metal's rules allow. A broken rule prints
//! `Metal stand-in: ...` and ends the process. It holds our beliefs about Metal, and so cannot show
//! that they are true.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `STAND_IN_FOLDER` | Where compiled kernels are kept |
//! | `STAND_IN_MACOS` | The version to claim, as `major.minor`; 15.4 by default |
//! | `STAND_IN_LEAKS` | If set, objects that are alive at exit are a fault |
//! | `STAND_IN_IGNORE` | `barrier`, `pragma`, `wait` or `pool`: acts as if the caller left those out |
#![allow(clippy::missing_safety_doc, reason = "only Objective-C's conventions call these")]

mod commands;
mod compile;
mod device;
mod fibres;
mod foundation;
mod runtime;

use std::sync::LazyLock;

/// Ends the process unless a rule of the API holds.
#[macro_export]
macro_rules! rule {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            $crate::fault(&format!($($message)*))
        }
    };
}

fn fault(message: &str) -> ! {
    eprintln!("Metal stand-in: {message}");
    // SAFETY: nothing is left to do.
    unsafe { libc::_exit(70) }
}

fn ignores(what: &str) -> bool {
    static IGNORED: LazyLock<String> =
        LazyLock::new(|| std::env::var("STAND_IN_IGNORE").unwrap_or_default());
    *IGNORED == what
}

fn macos() -> [usize; 2] {
    let text = std::env::var("STAND_IN_MACOS").unwrap_or("15.4".into());
    let (major, minor) = text.split_once('.').expect("a version is major.minor");
    [major, minor].map(|number| number.parse().expect("a version is two numbers"))
}
