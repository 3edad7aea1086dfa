//! NVIDIA's assembler accepts the PTX of every kernel, which is as far as one gets without a GPU.

use std::fs;
use std::path::Path;
use std::process::Command;

use isokern::{Emit, Error, Math, Program, selftest};
use rayon::prelude::*;

fn assemble(program: &Program, arch: u32) -> Result<(), String> {
    let ptx = match isokern::emit(program, Emit::Ptx { arch }) {
        // Some cases need more workgroup memory than the oldest GPUs have.
        Err(Error::Unsupported(why)) if arch == 75 && why.contains("workgroup memory") => {
            return Ok(());
        }
        ptx => ptx.map_err(|error| error.to_string())?,
    };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.ptx"), ptx).unwrap();
    let mut ptxas = Command::new("ptxas");
    ptxas.args(["--warning-as-error", &format!("-arch=sm_{arch}"), "kernel.ptx"]);
    let output = ptxas.current_dir(&folder).output().expect("ptxas is on PATH");
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

pub fn assemble_all(programs: &[Program]) {
    assert!(!programs.is_empty());
    let failures: Vec<_> = (programs.par_iter().flat_map(|program| [(program, 75), (program, 90)]))
        .filter_map(|(program, arch)| {
            let why = assemble(program, arch).err()?;
            Some(format!("{} for sm_{arch}: {why}", program.sources[0].name))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs ptxas on PATH"]
fn conformance_cases() {
    let cases = selftest::cases();
    assemble_all(&cases.iter().filter_map(|case| case.program().cloned()).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs ptxas on PATH"]
fn examples_and_benchmarks() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut programs = Vec::new();
    for folder in ["examples", "bench/kernels"] {
        for entry in fs::read_dir(root.join(folder)).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "wgsl") {
                let program =
                    Program::new(path.to_string_lossy(), fs::read_to_string(&path).unwrap());
                programs.extend([program.clone().math(Math::Fast), program]);
            }
        }
    }
    assemble_all(&programs);
}
