//! Fingerprints the compiler for the disk cache, and lists the self-test's cases.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{env, fs, io};

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        hasher.write(&fs::read(path)?);
        return Ok(());
    }
    let mut entries =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash(entry, hasher))
}

/// Names the code that shapes compiled kernels, so that the disk cache tells two checkouts of one
/// version apart. A published crate has no compiler beside it; its version pins that.
fn name_build() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in ["src/backend", "../isokern-compiler/src"].map(Path::new) {
        if folder.exists() {
            println!("cargo::rerun-if-changed={}", folder.display());
            hash(folder, &mut hasher)?;
        }
    }
    println!("cargo::rustc-env=ISOKERN_BUILD={:016x}", hasher.finish());
    Ok(())
}

/// Writes the names of the files under `cases/`, for the self-test to embed.
fn list_cases() -> io::Result<()> {
    println!("cargo::rerun-if-changed=cases");
    let mut names = Vec::new();
    for topic in fs::read_dir("cases")? {
        let topic = topic?;
        for file in fs::read_dir(topic.path()).into_iter().flatten() {
            if let Some(name) = file?.file_name().to_string_lossy().strip_suffix(".wgsl") {
                names.push(format!("{}/{name}", topic.file_name().display()));
            }
        }
    }
    names.sort();
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("cases.rs"), format!("embed!{names:?}"))
}

fn main() -> io::Result<()> {
    name_build()?;
    list_cases()
}
