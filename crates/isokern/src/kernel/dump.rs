//! `ISOKERN_DUMP_DIR`: leaves each compiled program where `isokern emit` can read it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use crate::{Math, Program};

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    std::env::var_os("ISOKERN_DUMP_DIR").filter(|name| !name.is_empty()).map(PathBuf::from)
});

/// Writes the program, if that was asked for, in a folder named by `key`.
pub(super) fn dump(program: &Program, key: impl FnOnce() -> u128) {
    if let Some(folder) = &*FOLDER
        && let Err(error) = write(program, &folder.join(format!("{:032x}", key())))
    {
        tracing::warn!(%error, "cannot write to ISOKERN_DUMP_DIR");
    }
}

fn write(program: &Program, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut args = Vec::new();
    for (index, source) in program.sources.iter().enumerate() {
        let stem = source.name.trim_end_matches(".wgsl");
        let stem: String = stem.chars().take(50).collect();
        let name = format!("{index}-{}.wgsl", stem.replace(|c: char| !c.is_alphanumeric(), "_"));
        fs::write(folder.join(&name), &*source.text)?;
        args.push(name);
    }
    args.extend(program.entry.iter().map(|entry| format!("--entry={entry}")));
    args.extend(program.defines.iter().map(|(name, text)| format!("--define={name}={text}")));
    for (name, &bits) in &program.overrides {
        args.push(format!("--set={name}={}", f64::from_bits(bits)));
    }
    args.extend((program.math == Math::Fast).then(|| "--math=fast".into()));
    fs::write(folder.join("args"), args.join("\0"))
}
