//! Names the code that shapes compiled kernels, so that the disk cache tells two checkouts of one
//! version apart. A published crate has no compiler beside it; its version pins that.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{fs, io};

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

fn main() -> io::Result<()> {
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
