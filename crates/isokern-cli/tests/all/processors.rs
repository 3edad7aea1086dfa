//! The code for lesser processors, which one with AVX-512 would otherwise never run.

use super::*;

fn selftest(features: &str, options: &str) -> Value {
    let folder = Folder::new();
    let mut command = folder.command(&format!("selftest --device cpu --json {options}"));
    let output = command.env("ISOKERN_CPU_FEATURES", features).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn lesser_processors_pass_the_cases_and_random_programs() {
    let levels = [
        Some(""),
        #[cfg(target_arch = "x86_64")]
        is_x86_feature_detected!("avx512f")
            .then_some("sse3,ssse3,sse4.1,sse4.2,popcnt,avx,avx2,fma,bmi1,bmi2,lzcnt"),
    ];
    let digest = Folder::new().json("selftest --device cpu")["digest"].take();
    for features in levels.into_iter().flatten() {
        assert_eq!(selftest(features, "")["digest"], digest, "with `{features}`");
        assert_eq!(selftest(features, "--random 60")["passed"], 60, "with `{features}`");
    }
}

#[test]
fn a_feature_that_the_processor_lacks_is_refused() {
    let folder = Folder::new();
    let mut command = folder.command("selftest --device cpu");
    let output = command.env("ISOKERN_CPU_FEATURES", "avx1024").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("`avx1024`"));
}
