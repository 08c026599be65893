//! One lane's workers in one process.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::backend::Backend;
use super::{Disposition, HEARTBEAT, Handler, Queue};
use crate::store::{Claim, Lane, Store, StoreError};

/// How long a job may take to stop at the end of a drain. One that takes longer is recovered as after a crash.
const STOPPING: Duration = Duration::from_secs(10);

pub(super) struct Workers {
    pub lane: Lane,
    pub slots: usize,
    pub lease: Duration,
    pub shutdown: CancellationToken,
    store: Store,
    backend: Backend,
    handler: Handler,
    /// Jobs keep running when their apalis worker fails, so apalis's concurrency limit is not enough.
    free_slots: Semaphore,
    ticket_pushed: Notify,
    stop_jobs: CancellationToken,
}

impl Workers {
    pub fn new(queue: &Queue, lane: Lane, slots: usize, handler: Handler, shutdown: &CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            lane,
            slots,
            lease: queue.options.lease,
            shutdown: shutdown.clone(),
            store: queue.store.clone(),
            backend: queue.backend.clone(),
            handler,
            free_slots: Semaphore::new(slots),
            ticket_pushed: Notify::new(),
            stop_jobs: CancellationToken::new(),
        })
    }

    pub fn wake(&self) {
        self.ticket_pushed.notify_one();
    }

    pub async fn run(self: Arc<Self>, drain: Duration) {
        let all_ended = async {
            self.supervise().await;
            drop(self.free_slots.acquire_many(u32::try_from(self.slots).unwrap_or(u32::MAX)).await);
        };
        let out_of_time = async {
            self.shutdown.cancelled().await;
            sleep(drain).await;
            self.stop_jobs.cancel();
            sleep(STOPPING).await;
        };
        tokio::select! {
            () = all_ended => {}
            () = out_of_time => tracing::warn!(lane = self.lane.name(), "a job did not stop in time"),
        }
    }

    async fn supervise(self: &Arc<Self>) {
        while !self.shutdown.is_cancelled() {
            let mut worker = self.backend.work(self.clone());
            let ended = loop {
                // An idle apalis worker checks for a ticket only when it is polled or sends a heartbeat, so poll it
                // whenever a ticket is pushed.
                tokio::select! {
                    ended = &mut worker => break ended,
                    () = self.ticket_pushed.notified() => {}
                    // apalis misses a heartbeat that falls due while it looks for a ticket, and would then sleep
                    // forever.
                    () = sleep(HEARTBEAT) => {}
                }
            };
            drop(worker);
            if let Err(error) = ended {
                tracing::warn!(%error, lane = self.lane.name(), "a worker ended, and is started again");
                sleep(HEARTBEAT).await;
            }
        }
    }

    pub async fn redeem(self: Arc<Self>, ticket: String) {
        let _slot = self.free_slots.acquire().await;
        if let Err(error) = self.run_job(&ticket).await {
            tracing::warn!(%error, "a job's state could not be stored, so it will run again");
        }
    }

    async fn run_job(&self, ticket: &str) -> Result<(), StoreError> {
        let Some(claim) = self.store.claim(ticket, self.lease).await? else { return Ok(()) };
        let disposition = if self.shutdown.is_cancelled() {
            Disposition::Postpone(Duration::ZERO)
        } else {
            let stop = self.stop_jobs.child_token();
            let mut job = pin!(tokio::spawn((self.handler)(claim.clone(), stop.clone())));
            let ended = tokio::select! {
                ended = &mut job => ended,
                never = self.hold(&claim, &stop) => never,
            };
            match ended {
                // The process is exiting, and the job's lease will expire.
                Err(error) if error.is_cancelled() => return Ok(()),
                ended => ended.unwrap_or(Disposition::Retry(self.lease)),
            }
        };
        match disposition {
            Disposition::Done => self.store.finish(&claim).await,
            Disposition::Retry(wait) => self.store.release(&claim, wait, claim.failures + 1).await,
            Disposition::Postpone(wait) => self.store.release(&claim, wait, claim.failures).await,
        }
    }

    /// Renews the lease, even while apalis drains and sends no heartbeats. Stops the job before the lease can expire.
    async fn hold(&self, claim: &Claim, stop: &CancellationToken) -> ! {
        let mut renewed = Instant::now();
        loop {
            sleep(HEARTBEAT).await;
            let asked = Instant::now();
            let left = self.lease.saturating_sub(renewed.elapsed() + HEARTBEAT);
            match timeout(left.max(HEARTBEAT), self.store.renew(claim, self.lease)).await {
                Ok(Ok(true)) => renewed = asked,
                Ok(Err(_)) if !left.is_zero() => {}
                _ => stop.cancel(),
            }
        }
    }
}
