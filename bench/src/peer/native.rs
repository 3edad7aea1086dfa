//! Plain Rust as `target-cpu=native` would build it, in a program that may be built elsewhere.

/// Runs a closure with the widest vectors that this processor has. Mark the closure
/// `#[inline(always)]`, and call this inside rayon's closures, not around them.
#[inline(always)]
pub fn native<R>(work: impl FnOnce() -> R) -> R {
    macro_rules! with_features {
        ($($feature:tt),*) => {
            #[cfg(target_arch = "x86_64")]
            if $(is_x86_feature_detected!($feature))&&* {
                $(#[target_feature(enable = $feature)])*
                fn run<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                // SAFETY: the processor has each feature that `run` enables.
                return unsafe { run(work) };
            }
        };
    }
    with_features!("avx512f", "avx512vl", "avx512bw", "avx512dq", "fma", "bmi2", "lzcnt", "popcnt");
    with_features!("avx2", "fma", "bmi2", "lzcnt", "popcnt");
    work()
}
