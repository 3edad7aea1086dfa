//! The disk cache of compiled kernels.
//!
//! An entry is one file in the subfolder `kernels`, named by the digest of everything that shapes
//! its code. It holds a checksum, then the payload. Entries are executed, so only files and folders
//! that nobody but the user can write are used. No failure here is more than a miss.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use crate::{Error, Result};

const FOLDER: &str = "kernels";
const ENTRY: &str = "kernel";
const PARTIAL: &str = "partial";

/// A partial file this old has lost its writer.
const ABANDONED: Duration = Duration::from_secs(600);

/// `ISOKERN_CACHE_DIR`, or else `isokern` in the platform's cache folder.
pub fn default_dir() -> Option<PathBuf> {
    let chosen = std::env::var_os("ISOKERN_CACHE_DIR").filter(|path| !path.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("isokern")))
}

/// What a cache holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CacheInfo {
    /// The number of kernels.
    pub entries: usize,
    /// Their size.
    pub bytes: u64,
}

/// Counts the entries of the cache in `dir`.
pub fn info(dir: &Path) -> Result<CacheInfo> {
    let files = our_files(&dir.join(FOLDER)).map_err(|error| failure("read", dir, error))?;
    let sizes = files.iter().filter(|file| !file.partial).map(|file| file.bytes);
    Ok(CacheInfo { entries: sizes.clone().count(), bytes: sizes.sum() })
}

/// Removes the entries of the cache in `dir`, and no other file. Returns what it held.
pub fn clear(dir: &Path) -> Result<CacheInfo> {
    let held = info(dir)?;
    our_files(&dir.join(FOLDER))
        .and_then(|files| {
            files.iter().try_for_each(|file| unless_gone(fs::remove_file(&file.path)))
        })
        .map_err(|error| failure("clear", dir, error))?;
    Ok(held)
}

fn failure(action: &str, dir: &Path, error: io::Error) -> Error {
    Error::Call(format!("cannot {action} the cache in {}: {error}", dir.display()))
}

/// Another process may remove any file at any time.
fn unless_gone<T: Default>(result: io::Result<T>) -> io::Result<T> {
    result.or_else(|e| if e.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(e) })
}

struct OurFile {
    path: PathBuf,
    partial: bool,
    bytes: u64,
    used: SystemTime,
}

fn our_files(folder: &Path) -> io::Result<Vec<OurFile>> {
    let ours = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let name = entry.file_name().into_string().ok()?;
        let (digest, extension) = (name.split_once('.')?.0, name.rsplit_once('.')?.1);
        let metadata = entry.metadata().ok().filter(Metadata::is_file)?;
        let (bytes, used) = (metadata.len(), metadata.modified().ok()?);
        let named = digest.len() == 32 && u128::from_str_radix(digest, 16).is_ok();
        (named && [ENTRY, PARTIAL].contains(&extension)).then(|| OurFile {
            path: entry.path(),
            partial: extension == PARTIAL,
            bytes,
            used,
        })
    };
    unless_gone(fs::read_dir(folder).map(|entries| entries.filter_map(ours).collect()))
}

fn require_private(_metadata: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        // SAFETY: `geteuid` has no preconditions.
        if _metadata.uid() != unsafe { libc::geteuid() } || _metadata.mode() & 0o022 != 0 {
            return Err(io::Error::other("other users can write it"));
        }
    }
    Ok(())
}

/// It depends on the key, so that an entry under another's name is not believed.
fn checksum(key: u128, payload: &[u8]) -> [u8; 16] {
    (xxh3_128(payload) ^ key).to_le_bytes()
}

pub(crate) struct Disk {
    folder: PathBuf,
    cap: u64,
    /// How much may be written before the size is looked at again.
    slack: AtomicU64,
}

impl Disk {
    pub fn new(dir: &Path, cap: u64) -> Self {
        let folder = dir.join(FOLDER);
        Self { folder: std::path::absolute(&folder).unwrap_or(folder), cap, slack: 0.into() }
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:032x}.{ENTRY}"))
    }

    pub fn load(&self, key: u128) -> io::Result<Vec<u8>> {
        require_private(&fs::metadata(&self.folder)?)?;
        let mut file = File::open(self.path(key))?;
        require_private(&file.metadata()?)?;
        let (mut sum, mut payload) = ([0; 16], Vec::new());
        file.read_exact(&mut sum)?;
        file.read_to_end(&mut payload)?;
        if sum != checksum(key, &payload) {
            return Err(io::Error::other("the entry is damaged"));
        }
        // Eviction goes by this time. A read-only cache is still a cache.
        let _ = file.set_modified(SystemTime::now());
        Ok(payload)
    }

    pub fn store(&self, key: u128, payload: &[u8]) -> io::Result<()> {
        let (mut folder, mut file) = (fs::DirBuilder::new(), File::options());
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
        }
        folder.recursive(true).create(&self.folder)?;
        require_private(&fs::metadata(&self.folder)?)?;

        // Readers see a whole entry or none, as the rename is atomic.
        let unique = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ());
        let partial = self.folder.join(format!("{key:032x}.{unique:x}.{PARTIAL}"));
        let mut file = file.write(true).create_new(true).open(&partial)?;
        let written = file.write_all(&[&checksum(key, payload), payload].concat());
        drop(file);
        if let Err(error) = written.and_then(|()| fs::rename(&partial, self.path(key))) {
            let _ = fs::remove_file(&partial);
            return Err(error);
        }
        let size = payload.len() as u64 + 16;
        let spend = |slack: u64| slack.checked_sub(size);
        if self.slack.try_update(Relaxed, Relaxed, spend).is_ok() { Ok(()) } else { self.evict() }
    }

    /// Removes abandoned files, and the least recently used past the cap.
    fn evict(&self) -> io::Result<()> {
        let mut files = our_files(&self.folder)?;
        files.sort_by_key(|file| std::cmp::Reverse(file.used));
        let slack = self.cap / 16;
        let mut total = 0;
        for file in files {
            let unwanted = if file.partial {
                file.used.elapsed().is_ok_and(|age| age > ABANDONED)
            } else {
                total += file.bytes;
                total > self.cap - slack
            };
            if unwanted {
                unless_gone(fs::remove_file(file.path))?;
            }
        }
        self.slack.store(slack, Relaxed);
        Ok(())
    }
}
