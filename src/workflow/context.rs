use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Storage;
use crate::engine::index::Indexer;
use crate::engine::model::{Cache, Cancellation, NoCache, ParseLimits, Progress, Silent};
use crate::engine::repo::Repository;
use crate::store::DiskCache;

/// One repository, and the resources that workflows use on it.
#[derive(Clone)]
pub struct Context {
    pub repository: Repository,
    /// The folder for this repository's state. It may not exist yet.
    pub state_dir: PathBuf,
    pub storage: Storage,
    pub cache: Arc<dyn Cache>,
    /// False if the cache must not be read or written.
    pub uses_cache: bool,
    pub progress: Arc<dyn Progress>,
    pub cancellation: Cancellation,
    pub parse_limits: ParseLimits,
}

impl Context {
    pub fn new(repository: Repository, state_dir: PathBuf) -> Self {
        Self {
            repository,
            storage: Storage::in_folder(state_dir.clone()),
            cache: Arc::new(Self::cache_in(&state_dir)),
            uses_cache: true,
            state_dir,
            progress: Arc::new(Silent),
            cancellation: Cancellation::default(),
            parse_limits: ParseLimits::default(),
        }
    }

    pub fn cache_in(state_dir: &Path) -> DiskCache {
        DiskCache::new(state_dir.join("cache"))
    }

    pub fn indexer(&self) -> Indexer<'_> {
        Indexer { cache: Arc::clone(&self.cache), limits: self.parse_limits, progress: &*self.progress }
    }

    pub fn without_cache(self) -> Self {
        Self { cache: Arc::new(NoCache), uses_cache: false, ..self }
    }
}
