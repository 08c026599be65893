//! How a long background job frees its worker for a guard.

use super::Run;
use crate::engine::runs::Preemption;
use crate::store::BlockingStore;

/// Stops the job at its next yield point if a guard is waiting.
pub(super) fn yield_to_guards(run: &Run) -> Preemption {
    let store = BlockingStore::of(&run.app.store);
    Preemption::when(move || store.run(async |store| store.is_awaited_work_waiting().await).unwrap_or(false))
}
