//! The cache of installs.
//!
//! An entry holds a master copy that no command ever sees, and spare copies that checkouts have finished with. A
//! restore takes a spare and undoes whatever happened to it, which costs one `stat` a file instead of one copy.

mod manifest;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

use self::manifest::{Manifest, Stamp};
use super::folder::{Folder, remove_tree};
use super::host::children;
use super::scratch::Scratch;
use super::{Job, Mode, Settings};
use crate::engine::model::CacheKey;

/// Enough for the base and the head to have two each: one for the tests, and one for work that runs alongside them.
const MAX_SPARES: usize = 4;
const BASE: &str = "base";
const BASE_LIFETIME: Duration = Duration::from_hours(14 * 24);
const CHANGE_LIFETIME: Duration = Duration::from_hours(2 * 24);

pub struct InstallCache {
    folder: PathBuf,
    mode: Mode,
    /// The size limit for all master copies together.
    most_bytes: u64,
    /// Owns the cache's folder when the cache must be deleted at the end of the job.
    _scratch: Option<Scratch>,
}

impl InstallCache {
    pub fn new(job: &Job, settings: &Settings) -> Option<Self> {
        let scratch = (!job.uses_cache).then(|| Scratch::new(&job.state_dir.join("scratch"))).transpose().ok()?;
        let folder = scratch.as_ref().map_or(job.state_dir.as_path(), Scratch::path).join("installs");
        Some(Self { folder, mode: settings.mode, most_bytes: settings.limits.installs, _scratch: scratch })
    }

    fn entry(&self, change: Option<&str>, key: &CacheKey) -> PathBuf {
        let owner = change.map_or(BASE.to_owned(), |name| hex::encode(&Sha256::digest(name)[..16]));
        self.folder.join(format!("{owner}-{:?}-{}-{}", self.mode, key.kind, hex::encode(&key.digest[..20])))
    }

    /// Copies these paths, which are relative to `top`, into an entry that replaces any other of this key.
    pub fn keep(
        &self,
        key: &CacheKey,
        change: Option<&str>,
        top: &Folder,
        paths: &[PathBuf],
    ) -> io::Result<RestoredInstall> {
        let (staging, entry) = (Scratch::new(&self.folder)?, self.entry(change, key));
        let new = staging.path().join("new");
        let (manifest, stamps) =
            Manifest::record(top, paths, &new.join("files"), self.mode == Mode::None, self.most_bytes)?;
        fs::create_dir_all(new.join("spares"))?;
        fs::write(new.join("size"), manifest.size().to_string())?;
        write_checked(&new.join("manifest"), &manifest)?;
        self.evict(staging.path());
        let _ = fs::rename(&entry, staging.path().join("old"));
        fs::rename(new, &entry)?;
        Ok(self.restored_install(entry, manifest, stamps))
    }

    /// `scratch` is a folder beside `top` that commands cannot reach.
    pub fn restore(
        &self,
        key: &CacheKey,
        change: Option<&str>,
        top: &Folder,
        scratch: &Path,
    ) -> Option<RestoredInstall> {
        let owners = [None].into_iter().chain(change.map(Some));
        owners.map(|owner| self.entry(owner, key)).filter(|entry| entry.exists()).find_map(|entry| {
            let staging = scratch.join("restoring");
            let restored = remove_tree(&staging).and_then(|()| self.restore_entry(entry, top, &staging));
            restored.inspect_err(|error| tracing::debug!(%error, "a cached install is unusable")).ok()
        })
    }

    fn restore_entry(&self, entry: PathBuf, top: &Folder, staging: &Path) -> io::Result<RestoredInstall> {
        let manifest: Manifest = read_checked(&entry.join("manifest"))?;
        File::open(entry.join("size"))?.set_modified(SystemTime::now())?;
        children(&entry.join("spares")).iter().find(|spare| fs::rename(spare, staging).is_ok());
        let spare: Option<(u128, Vec<Stamp>)> = read_checked(&staging.join("stamps")).ok();
        let stamps = spare.filter(|(id, _)| *id == manifest.id).map(|(_, stamps)| stamps).unwrap_or_default();
        let stamps = manifest.repair(&entry.join("files"), &staging.join("files"), &stamps, &top.0)?;
        for (number, root) in manifest.roots.iter().enumerate() {
            merge(&staging.join("files").join(number.to_string()), &top.checked(root, true)?)?;
        }
        Ok(self.restored_install(entry, manifest, stamps))
    }

    fn restored_install(&self, entry: PathBuf, manifest: Manifest, stamps: Vec<Stamp>) -> RestoredInstall {
        let is_returnable = self.mode == Mode::None || !is_in_memory(&entry);
        RestoredInstall { entry, id: manifest.id, roots: manifest.roots, stamps, is_returnable }
    }

    /// Evicts entries by moving them to `bin`: those that have long been unused, and those over the size limit. For the
    /// size limit, entries of changes are evicted before those of the base, oldest first.
    fn evict(&self, bin: &Path) {
        let described = children(&self.folder).into_iter().filter_map(|entry| {
            let size: u64 = fs::read_to_string(entry.join("size")).ok()?.parse().ok()?;
            let age = entry.join("size").metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
            Some((!entry.file_name()?.to_str()?.starts_with(BASE), age, size, entry))
        });
        let mut entries: Vec<_> = described.collect();
        entries.sort();
        let mut total = 0;
        for (number, (is_of_change, age, size, entry)) in entries.into_iter().enumerate() {
            let lifetime = if is_of_change { CHANGE_LIFETIME } else { BASE_LIFETIME };
            if total + size > self.most_bytes || age > lifetime {
                let _ = fs::rename(entry, bin.join(number.to_string()));
            } else {
                total += size;
            }
        }
    }
}

/// A checkout's copy of a cache entry, with the stamps that its files had when they were known to be intact.
pub struct RestoredInstall {
    entry: PathBuf,
    id: u128,
    roots: Vec<PathBuf>,
    stamps: Vec<Stamp>,
    is_returnable: bool,
}

impl RestoredInstall {
    /// The restored paths, relative to the checkout's top.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// Returns the copy to the cache as a spare.
    pub fn give_back(self, top: &Folder, scratch: &Path) -> io::Result<()> {
        if !self.is_returnable || children(&self.entry.join("spares")).len() >= MAX_SPARES {
            return Ok(());
        }
        let name = uuid::Uuid::new_v4().simple().to_string();
        let spare = scratch.join(&name);
        fs::create_dir_all(spare.join("files"))?;
        for (number, root) in self.roots.iter().enumerate() {
            // Errors are ignored, since the next restore copies any missing part from the master.
            let _ = top.checked(root, false).and_then(|root| fs::rename(root, spare.join(format!("files/{number}"))));
        }
        write_checked(&spare.join("stamps"), &(self.id, self.stamps))?;
        fs::rename(spare, self.entry.join("spares").join(name))
    }
}

/// On tmpfs, writing through a memory map leaves no trace in a file's times, so no spare there can be trusted.
#[cfg(target_os = "linux")]
fn is_in_memory(path: &Path) -> bool {
    const TMPFS: rustix::fs::FsWord = 0x0102_1994;
    rustix::fs::statfs(path).map_or(true, |disk| disk.f_type == TMPFS)
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &Path) -> bool {
    false
}

/// Moves a tree into place without overwriting existing files, such as a tracked file or another package's download.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(present) = to.symlink_metadata() else { return fs::rename(from, to) };
    if present.is_dir() && from.symlink_metadata()?.is_dir() {
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            merge(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn write_checked(file: &Path, value: &impl serde::Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
    fs::write(file, [&xxhash_rust::xxh3::xxh3_64(&bytes).to_le_bytes()[..], &bytes].concat())
}

fn read_checked<T: serde::de::DeserializeOwned>(file: &Path) -> io::Result<T> {
    match fs::read(file)?.split_first_chunk() {
        Some((checksum, bytes)) if u64::from_le_bytes(*checksum) == xxhash_rust::xxh3::xxh3_64(bytes) => {
            postcard::from_bytes(bytes).map_err(io::Error::other)
        }
        _ => Err(io::Error::other(format!("{} is damaged", file.display()))),
    }
}
