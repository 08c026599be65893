use std::cmp::Reverse;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};
use xxhash_rust::xxh3::xxh3_64;

use crate::engine::model::{Cache, CacheKey};

/// One file per entry, with a checksum. Entries are written atomically, so processes can share the folder.
pub struct DiskCache {
    folder: PathBuf,
}

impl DiskCache {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Deletes the entries that were used longest ago, until the rest take no more than `most_bytes`.
    ///
    /// It follows no link, since the process that writes the entries is not trusted.
    pub fn trim(&self, most_bytes: u64) {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let open = |kind: &PathBuf| rustix::fs::open(kind, flags, Mode::empty()).ok();
        let kinds = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let kinds: Vec<PathBuf> = kinds.collect();
        let mut entries = Vec::new();
        for kind in &kinds {
            let Some(folder) = open(kind) else { continue };
            for entry in Dir::read_from(&folder).into_iter().flatten().flatten() {
                let Ok(file) = rustix::fs::statat(&folder, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW) else {
                    continue;
                };
                if FileType::from_raw_mode(file.st_mode).is_file() {
                    let used = Reverse(file.st_mtime.max(file.st_atime));
                    entries.push((used, file.st_blocks as u64 * 512, kind, entry.file_name().to_owned()));
                }
            }
        }
        entries.sort();
        let mut total = 0;
        for (_, bytes, kind, name) in entries {
            total += bytes;
            if total > most_bytes
                && let Some(folder) = open(kind)
            {
                let _ = rustix::fs::unlinkat(folder, name, AtFlags::empty());
            }
        }
    }

    /// The folder of the entries. It may not exist yet.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, key: &CacheKey) -> PathBuf {
        self.folder.join(key.kind).join(hex::encode(key.digest))
    }

    fn try_write(&self, key: &CacheKey, bytes: &[u8]) -> io::Result<()> {
        let folder = self.folder.join(key.kind);
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&xxh3_64(bytes).to_le_bytes())?;
        file.write_all(bytes)?;
        file.persist(self.path(key)).map(drop).map_err(|failed| failed.error)
    }
}

impl Cache for DiskCache {
    fn read(&self, key: &CacheKey) -> Option<Vec<u8>> {
        let mut file = fs::File::open(self.path(key)).ok()?;
        let (mut checksum, mut bytes) = ([0; 8], Vec::new());
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut bytes)).ok()?;
        (u64::from_le_bytes(checksum) == xxh3_64(&bytes)).then_some(bytes)
    }

    fn write(&self, key: &CacheKey, bytes: &[u8]) {
        if let Err(error) = self.try_write(key, bytes) {
            tracing::debug!(%error, kind = key.kind, "could not write to the cache");
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn trimming_keeps_what_was_used_last() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, keys) = (DiskCache::new(folder.path()), [1, 2, 3].map(|number| CacheKey::new("sample", &number)));
        for (key, (written, read)) in keys.iter().zip([(1, 9), (2, 2), (3, 3)]) {
            cache.write(key, &[7; 100_000]);
            let [written, read] =
                [written, read].map(|day| std::time::UNIX_EPOCH + std::time::Duration::from_hours(24 * day));
            let times = fs::FileTimes::new().set_modified(written).set_accessed(read);
            fs::File::open(cache.path(key)).unwrap().set_times(times).unwrap();
        }
        cache.trim(250_000);
        assert_eq!(keys.map(|key| cache.read(&key).is_some()), [true, false, true]);
    }

    #[test]
    fn trimming_deletes_nothing_through_a_link() {
        let (folder, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(other.path().join("key.pem"), "secret").unwrap();
        std::os::unix::fs::symlink(other.path(), folder.path().join("facts")).unwrap();
        DiskCache::new(folder.path()).trim(0);
        assert!(other.path().join("key.pem").exists());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_damaged_entry_reads_as_absent(value: Vec<u8>, at: prop::sample::Index, truncate: bool) {
            let folder = tempfile::tempdir().unwrap();
            let (cache, key) = (DiskCache::new(folder.path()), CacheKey::new("sample", &1));
            cache.write(&key, &value);
            prop_assert_eq!(cache.read(&key), Some(value));

            let mut stored = fs::read(cache.path(&key)).unwrap();
            let at = at.index(stored.len());
            if truncate { stored.truncate(at) } else { stored[at] ^= 1 }
            fs::write(cache.path(&key), stored).unwrap();
            prop_assert_eq!(cache.read(&key), None);
        }
    }
}
