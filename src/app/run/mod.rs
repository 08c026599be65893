//! One run of a job: its context, its blocking threads, and the ways in which it can fail.

mod error;

use std::sync::Arc;

use tokio::sync::RwLock;

pub use self::error::{A_DAY_OF_TRIES, JobError, LONGEST_BACKOFF, TRIES_FOR_LAG};
use super::App;
use crate::engine::model::Cancellation;
use crate::store::Claim;

pub struct Run {
    pub app: Arc<App>,
    /// The webhook that led to this job.
    pub delivery: String,
    /// How many earlier runs of this job failed.
    pub failures: u32,
    pub cancellation: Cancellation,
    /// Each blocking thread of this run holds a read lock, so taking the write lock waits for all of them.
    threads: Arc<RwLock<()>>,
}

impl Run {
    pub(in crate::app) fn new(app: &Arc<App>, claim: &Claim) -> Self {
        let delivery = claim.delivery.clone();
        let failures = claim.failures;
        Self { app: app.clone(), delivery, failures, cancellation: Cancellation::default(), threads: Arc::default() }
    }

    /// Runs git, a parser or a test suite on a thread of its own. Long work must watch `cancellation`.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, JobError> {
        let running = self.threads.clone().read_owned().await;
        let span = tracing::Span::current();
        let thread = tokio::task::spawn_blocking(move || {
            let _running = running;
            span.in_scope(work)
        });
        thread.await.map_err(|_| JobError::panicked())
    }

    /// Cancels this run's threads and waits for them, so that the worker's slot is really free.
    pub async fn cancel_and_wait(&self) {
        self.cancellation.cancel();
        drop(self.threads.write().await);
    }
}
