//! How a long job in the background frees its worker for a guard.

use std::cell::Cell;

use crate::engine::model::Cancellation;
use crate::store::BlockingStore;

pub(super) struct Courtesy<'a> {
    store: BlockingStore,
    cancellation: &'a Cancellation,
    has_made_way: Cell<bool>,
}

impl<'a> Courtesy<'a> {
    pub fn new(store: BlockingStore, cancellation: &'a Cancellation) -> Self {
        Self { store, cancellation, has_made_way: Cell::new(false) }
    }

    /// Cancels the work if a guard waits.
    pub fn make_way(&self) {
        if self.store.run(async |store| store.is_awaited_work_waiting().await).unwrap_or(false) {
            self.has_made_way.set(true);
            self.cancellation.cancel();
        }
    }

    pub fn has_made_way(&self) -> bool {
        self.has_made_way.get()
    }
}
