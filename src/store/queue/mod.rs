//! Delivers jobs at least once to the workers of any number of processes, using the apalis crate.
//!
//! The `jobs` table is the source of truth, written in one transaction with whatever caused the job. apalis cannot join
//! that transaction, so afterwards it gets a *ticket* that refers to the job. It orders the tickets, hands each to one
//! worker, and hands it to another if the first stops sending heartbeats. A worker runs a job only while it holds the
//! job's lease, so a ticket that is delivered twice does no harm.

mod backend;
mod dispatch;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use tokio_util::sync::CancellationToken;

use self::backend::Backend;
use self::worker::Workers;
use super::{Claim, Lane, Store, StoreError};

/// The interval of a worker's heartbeats. It is also the longest that work from another process goes unnoticed.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// What is to become of a job after a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Done,
    /// Run it again after this long, and count a failure.
    Retry(Duration),
    /// Run it again after this long; nothing went wrong.
    Postpone(Duration),
}

/// Runs one job. It must return soon after the token is cancelled.
pub type Handler = Arc<dyn Fn(Claim, CancellationToken) -> BoxFuture<'static, Disposition> + Send + Sync>;

#[derive(Clone, Debug)]
pub struct QueueOptions {
    /// The lanes that this process works on, each with the number of jobs that it runs at once.
    pub slots: Vec<(Lane, usize)>,
    /// How long a process may be silent before its jobs go to another.
    pub lease: Duration,
    /// How long running jobs may go on after a shutdown begins. Then they are stopped and handed back.
    pub drain: Duration,
}

pub struct Queue {
    store: Store,
    backend: Backend,
    options: QueueOptions,
}

impl Queue {
    pub async fn open(store: &Store, options: QueueOptions) -> Result<Self, StoreError> {
        Ok(Self { store: store.clone(), backend: Backend::open(&store.database).await?, options })
    }

    /// Works until `shutdown` is cancelled, then drains.
    pub async fn run(self, handler: Handler, shutdown: CancellationToken) {
        let workers = |&(lane, slots): &(Lane, usize)| Workers::new(&self, lane, slots, handler.clone(), &shutdown);
        let lanes: Vec<Arc<Workers>> = self.options.slots.iter().map(workers).collect();
        let wake = |lane| lanes.iter().filter(|workers| workers.lane == lane).for_each(|workers| workers.wake());
        let working = lanes.iter().map(|workers| tokio::spawn(workers.clone().run(self.options.drain)));
        tokio::join!(join_all(working), shutdown.run_until_cancelled(self.dispatch_forever(wake)));
    }
}
