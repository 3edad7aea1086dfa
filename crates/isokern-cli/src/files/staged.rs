//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

/// A file being written beside its destination. If it is dropped, the destination stays as it was.
pub struct Staged {
    file: File,
    path: PathBuf,
    /// Its present name and its last one; `None` for a pipe or device, which is written in place.
    rename: Option<(TempPath, PathBuf)>,
}

impl Staged {
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Fails, before any work is done, if the file could not be made. It leaves nothing behind.
    pub fn check(path: &Path) -> Result<()> {
        // Opening a pipe and closing it again would tell its reader that the data had ended.
        let is_pipe = path.exists() && !path.is_file() && !path.is_dir();
        if is_pipe { Ok(()) } else { Self::create(path).map(drop) }
    }

    fn open(path: &Path) -> Result<Self> {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self { file: File::create(path)?, path: path.into(), rename: None });
        }
        // A link stays a link, and the file that it names is replaced.
        let target = if old.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
        let folder = target.parent().context("it names no file")?;
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        if old.is_some() {
            // Renaming would replace a file that the user may not write.
            File::options().append(true).open(&target)?;
        }
        // Unlike the usual temporary file, this one gets the permissions of any new file.
        let made =
            tempfile::Builder::new().prefix(".isokern-").make_in(folder, |it| File::create_new(it));
        let (file, name) = made?.into_parts();
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, path: path.into(), rename: Some((name, target)) })
    }

    /// The destination.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the file its name.
    pub fn publish(self) -> Result<()> {
        let Some((name, target)) = self.rename else { return Ok(()) };
        // The old contents may go only once the new ones would survive a crash.
        let safe = if target.exists() { self.file.sync_data() } else { Ok(()) };
        let renamed = safe.and_then(|()| Ok(name.persist(target)?));
        renamed.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
