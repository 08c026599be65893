use std::sync::Arc;

use tokio::runtime::{Builder, Handle, Runtime};

use super::{Database, Store, StoreError};

/// The store for synchronous code: a command, or an analysis on one of the server's blocking threads.
#[derive(Clone)]
pub struct BlockingStore {
    store: Store,
    handle: Handle,
    /// The runtime, if the store owns it. A CLI command has no other.
    _runtime: Option<Arc<Runtime>>,
}

impl BlockingStore {
    /// Opens the store from outside any runtime.
    pub fn open(database: Database) -> Result<Self, StoreError> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|cause| StoreError::Open(cause.into()))?;
        let store = runtime.block_on(Store::open(database))?;
        Ok(Self { store, handle: runtime.handle().clone(), _runtime: Some(Arc::new(runtime)) })
    }

    /// Shares the connections of a store that is open in the current runtime.
    pub fn of(store: &Store) -> Self {
        Self { store: store.clone(), handle: Handle::current(), _runtime: None }
    }

    pub fn run<T>(&self, work: impl AsyncFnOnce(&Store) -> T) -> T {
        self.handle.block_on(work(&self.store))
    }
}
