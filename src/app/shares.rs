//! Keeps one installation from holding all the slots for jobs that talk to GitHub.
//!
//! Installations take turns at starting jobs, but a job keeps its slot while it waits for its installation's write rate
//! limit. So each installation may run only a few jobs at once, and its other jobs are postponed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

const JOBS_AT_ONCE: usize = 4;
/// How long a job waits for a permit: enough for jobs that are not rate-limited to finish.
const LONGEST_WAIT_IN_SLOT: Duration = Duration::from_secs(1);
/// The interval between the retries of postponed jobs, which roughly matches the rate at which they can be completed.
const BETWEEN_RETURNS: Duration = Duration::from_millis(500);
const LONGEST_POSTPONEMENT: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Shares(Mutex<HashMap<i64, Share>>);

struct Share {
    running: Arc<Semaphore>,
    /// When the most recently postponed job is due to run again.
    last_return: Instant,
}

impl Shares {
    /// A permit to run, or how long to postpone the job.
    pub async fn admit(&self, installation: i64) -> Result<OwnedSemaphorePermit, Duration> {
        let running = self.with(installation, |share| share.running.clone());
        if let Ok(Ok(permit)) = timeout(LONGEST_WAIT_IN_SLOT, running.acquire_owned()).await {
            return Ok(permit);
        }
        Err(self.with(installation, |share| {
            let now = Instant::now();
            share.last_return = (share.last_return.max(now) + BETWEEN_RETURNS).min(now + LONGEST_POSTPONEMENT);
            share.last_return - now
        }))
    }

    fn with<T>(&self, installation: i64, change: impl FnOnce(&mut Share) -> T) -> T {
        let mut shares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || Share { running: Arc::new(Semaphore::new(JOBS_AT_ONCE)), last_return: Instant::now() };
        change(shares.entry(installation).or_insert_with(new))
    }
}
