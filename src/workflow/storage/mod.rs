//! How workflows access the database.

mod queries;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use self::queries::Query;
use super::WorkflowError;
use crate::store::{BlockingStore, Database, RepoKey, Store, StoreError};

/// Exists in the command line's state folder once that has a database. It is locked while tables are created or
/// migrated.
const LOCK_FILE: &str = "sprag.lock";

/// One repository's part of the database. Clones share a connection.
#[derive(Clone)]
pub struct Storage {
    key: RepoKey,
    place: Place,
}

#[derive(Clone)]
enum Place {
    Shared(BlockingStore),
    /// Opened on first use, so that it costs nothing if there is no database.
    Folder(PathBuf, Arc<OnceLock<BlockingStore>>),
    /// Another process has the database.
    Remote(Ask),
}

/// Sends a query to the process that has the database, which calls [`Storage::answer`].
pub type Ask = Arc<dyn Fn(Query) -> Result<Vec<u8>, WorkflowError> + Send + Sync>;

impl Storage {
    /// A database for this repository alone, in its folder of state.
    pub fn in_folder(state_dir: PathBuf) -> Self {
        Self { key: RepoKey::new("local"), place: Place::Folder(state_dir, Arc::default()) }
    }

    /// The App's database, which already knows the repository.
    pub fn shared(store: BlockingStore, key: RepoKey) -> Self {
        Self { key, place: Place::Shared(store) }
    }

    /// For a process that has no login to the database.
    pub fn remote(ask: Ask) -> Self {
        Self { key: RepoKey::new("remote"), place: Place::Remote(ask) }
    }

    /// If there is no database yet, returns the default and does not create one.
    fn read<T: Default>(
        &self,
        work: impl AsyncFnOnce(&Store, &RepoKey) -> Result<T, StoreError>,
    ) -> Result<T, WorkflowError> {
        match &self.place {
            Place::Folder(folder, _) if !folder.join(LOCK_FILE).exists() => Ok(T::default()),
            _ => self.write(work),
        }
    }

    fn write<T>(&self, work: impl AsyncFnOnce(&Store, &RepoKey) -> Result<T, StoreError>) -> Result<T, WorkflowError> {
        let store = match &self.place {
            Place::Shared(store) => store,
            Place::Remote(_) => unreachable!("a remote database is reached only by queries"),
            Place::Folder(folder, opened) => match opened.get() {
                Some(store) => store,
                None => self.open(folder).map(|store| opened.get_or_init(|| store))?,
            },
        };
        Ok(store.run(async |store| work(store, &self.key).await)?)
    }

    fn open(&self, folder: &Path) -> Result<BlockingStore, StoreError> {
        let lock = std::fs::create_dir_all(folder).and_then(|()| File::create(folder.join(LOCK_FILE)));
        let _lock = lock
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|cause| StoreError::Folder { folder: folder.to_owned(), cause })?;
        let store = BlockingStore::open(Database::Sqlite(folder.to_owned()))?;
        store.run(async |store| store.remember_repository(&self.key, 0).await)?;
        Ok(store)
    }
}

impl From<StoreError> for WorkflowError {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(Box::new(error))
    }
}
