//! A cache of folders that all jobs share. Each entry is created once, is not used until it is complete, and is not
//! deleted while in use.
//!
//! Packages embed their install path in their files, so an entry is built at its final path. A marker file then shows
//! that it is complete. The marker's timestamp records the last use, and users of the entry hold a lock on it.

use std::fs::{self, File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{io, thread};

use crate::engine::model::Cancellation;
use crate::engine::tools::provision::ProvisionError;
use crate::sandbox::folder::{remove_tree, walk};
use crate::sandbox::host::children;

const ENTRIES: &str = "prefixes";
const MARKERS: &str = "complete";
const LONGEST_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Cache {
    pub folder: PathBuf,
    pub max_bytes: u64,
}

/// A cache entry, which cannot be pruned while this value exists.
pub struct Entry {
    pub path: PathBuf,
    _marker: File,
}

impl Cache {
    /// The names of the complete entries.
    pub fn names(&self) -> Vec<String> {
        names_in(&self.folder.join(MARKERS))
    }

    pub fn open(&self, name: &str) -> Option<Entry> {
        let (path, marker_path) = self.paths(name);
        let marker = File::open(&marker_path).ok()?;
        marker.lock_shared().ok()?;
        // The entry may have been pruned before the lock was acquired, or the whole cache may have been moved.
        let is_whole = marker.metadata().ok()?.nlink() > 0
            && fs::read(&marker_path).ok()? == path.as_os_str().as_bytes()
            && path.is_dir();
        let _ = marker.set_modified(SystemTime::now());
        is_whole.then_some(Entry { path, _marker: marker })
    }

    /// If there is no such entry, `make` gets a path at which to create it.
    pub fn open_or_make(
        &self,
        name: &str,
        cancellation: &Cancellation,
        make: impl FnOnce(&Path) -> Result<(), ProvisionError>,
    ) -> Result<Entry, ProvisionError> {
        if let Some(entry) = self.open(name) {
            return Ok(entry);
        }
        let _lock = self.lock(cancellation)?;
        if let Some(entry) = self.open(name) {
            return Ok(entry);
        }
        let (path, marker) = self.paths(name);
        self.remove(name)?;
        if let Err(error) = make(&path) {
            let _ = self.remove(name);
            return Err(error);
        }
        // Sync the files first. Otherwise a power failure could leave the marker on disk without them.
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(File::open(&path)?).map_err(io::Error::from)?;
        fs::write(marker, path.as_os_str().as_bytes())?;
        let entry = self.open(name).ok_or_else(|| io::Error::other(format!("{} has gone", path.display())))?;
        self.prune();
        Ok(entry)
    }

    /// Held by whoever writes to the cache, in any process.
    pub fn lock(&self, cancellation: &Cancellation) -> Result<File, ProvisionError> {
        [ENTRIES, MARKERS].iter().try_for_each(|folder| fs::create_dir_all(self.folder.join(folder)))?;
        let file = File::create(self.folder.join("lock"))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if cancellation.is_cancelled() => return Err(ProvisionError::Cancelled),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(50)),
            }
        }
    }

    fn paths(&self, name: &str) -> (PathBuf, PathBuf) {
        (self.folder.join(ENTRIES).join(name), self.folder.join(MARKERS).join(name))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let (path, marker) = self.paths(name);
        remove_tree(&marker)?;
        remove_tree(&path)
    }

    /// Deletes what is incomplete, long unused, or least recently used and over the limit.
    fn prune(&self) {
        let unused_for = |name: &str| {
            let used = self.paths(name).1.metadata().and_then(|marker| marker.modified());
            used.map_or(Duration::MAX, |used| used.elapsed().unwrap_or_default())
        };
        let names = names_in(&self.folder.join(ENTRIES));
        let mut entries: Vec<_> = names.into_iter().map(|name| (unused_for(&name), name)).collect();
        entries.sort();
        let mut bytes = 0;
        for (unused, name) in entries {
            let (path, marker) = self.paths(&name);
            walk(&path, |_, found| {
                bytes += found.blocks() * 512;
                true
            });
            if unused < LONGEST_UNUSED && bytes <= self.max_bytes {
                continue;
            }
            let marker = File::open(marker).ok();
            if marker.as_ref().is_none_or(|marker| marker.try_lock().is_ok())
                && let Err(error) = self.remove(&name)
            {
                tracing::warn!(%error, path = %path.display(), "could not delete an unused toolchain");
            }
        }
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    children(folder).iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn fill(path: &Path) -> Result<(), ProvisionError> {
        fs::create_dir(path)?;
        Ok(fs::write(path.join("file"), [1; 8192])?)
    }

    #[test]
    fn an_entry_is_made_once_and_a_half_written_one_is_not_used() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), max_bytes: u64::MAX };
        fs::create_dir_all(cache.paths("a").0.join("half")).unwrap();
        assert!(cache.open("a").is_none());

        let count = AtomicUsize::new(0);
        let want = || {
            let entry = cache.open_or_make("a", &Cancellation::default(), |path| {
                count.fetch_add(1, Ordering::Relaxed);
                thread::sleep(Duration::from_millis(50));
                fill(path)
            });
            assert_eq!(names_in(&entry.unwrap().path), ["file"]);
        };
        thread::scope(|scope| {
            scope.spawn(want);
            want();
        });
        assert_eq!(count.into_inner(), 1);
    }

    #[test]
    fn pruning_spares_what_is_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), max_bytes: 1 };
        let make = |name| cache.open_or_make(name, &Cancellation::default(), fill).unwrap();
        let _in_use = make("a");
        drop(make("b"));
        make("c");
        assert_eq!(cache.names(), ["a", "c"]);
    }
}
