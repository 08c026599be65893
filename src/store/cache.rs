use std::fs;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use crate::engine::model::{Cache, CacheKey};

/// One file an entry, behind a checksum. Entries appear whole or not at all, so processes can share the folder.
pub struct DiskCache {
    folder: PathBuf,
}

impl DiskCache {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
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
