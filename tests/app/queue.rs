//! The queue, and each way in which apalis's defaults would lose a job or run it twice.

use std::sync::Arc;
use std::time::{Duration, Instant};

use secrecy::ExposeSecret;
use sprag::testing::store::queue::{Disposition, Handler, Queue, QueueOptions};
use sprag::testing::store::{Claim, Database, JobChange, Lane, NewJob, Overlap, RepoKey, Store, Urgency};
use sqlx::{AnyConnection, Connection, Executor};
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

const LEASE: Duration = Duration::from_secs(4);
/// By then apalis has given a silent worker's job to another.
const PAST_THE_LEASE: Duration = Duration::from_secs(8);
const PATIENCE: Duration = Duration::from_secs(90);

crate::on_both_databases!(
    a_long_blocking_job_runs_once_even_through_a_drain,
    the_job_of_a_dead_process_is_taken_up_and_counted,
    installations_take_turns_and_names_merge,
    cancelling_and_retrying_reach_across_processes,
    a_broken_queue_loses_nothing,
);

pub fn job(name: &str) -> NewJob {
    NewJob {
        name: name.into(),
        kind: "sample",
        payload: String::new(),
        lane: Lane::Events,
        urgency: Urgency::Awaited,
        overlap: Overlap::Finish,
        installation: 1,
        repository: Some(RepoKey::new(1)),
        delivery: String::new(),
    }
}

/// A run of a job, which lasts until the test ends it.
struct Running {
    claim: Claim,
    stop: CancellationToken,
    end: oneshot::Sender<Disposition>,
}

impl Running {
    fn end(self, disposition: Disposition) {
        self.end.send(disposition).unwrap();
    }

    async fn stopped(self) {
        timeout(PATIENCE, self.stop.cancelled()).await.expect("the job is stopped");
        self.end(Disposition::Postpone(Duration::ZERO));
    }
}

/// Workers with one slot and a runtime of their own. Dropping it is a crash.
struct Process {
    runtime: Option<Runtime>,
    shutdown: CancellationToken,
}

impl Drop for Process {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

struct Bench {
    database: Database,
    store: Store,
    started: mpsc::UnboundedSender<Running>,
    runs: mpsc::UnboundedReceiver<Running>,
}

impl Bench {
    async fn new(database: Database) -> Self {
        let (started, runs) = mpsc::unbounded_channel();
        Self { store: Store::open(database.clone()).await.unwrap(), database, started, runs }
    }

    async fn process(&self, drain: Duration) -> Process {
        let (database, started, shutdown) = (self.database.clone(), self.started.clone(), CancellationToken::new());
        let handler: Handler = Arc::new(move |claim, stop| {
            let (end, ended) = oneshot::channel();
            started.send(Running { claim, stop, end }).ok().unwrap();
            Box::pin(async { tokio::task::block_in_place(|| ended.blocking_recv()).unwrap_or(Disposition::Done) })
        });
        let (runtime, signal) = (Runtime::new().unwrap(), shutdown.clone());
        let options = QueueOptions { slots: vec![(Lane::Events, 1)], lease: LEASE, drain };
        let queue = runtime.spawn(async { Queue::open(&Store::open(database).await?, options).await });
        runtime.spawn(queue.await.unwrap().unwrap().run(handler, signal));
        Process { runtime: Some(runtime), shutdown }
    }

    async fn enqueue(&self, job: NewJob) {
        self.store.change_job(JobChange::Enqueue(job)).await.unwrap();
    }

    async fn next(&mut self) -> Running {
        timeout(PATIENCE, self.runs.recv()).await.expect("a job starts").unwrap()
    }

    async fn assert_empty(&mut self) {
        let emptied = async {
            while self.store.open_jobs(Lane::Events).await.unwrap() > 0 {
                sleep(Duration::from_millis(50)).await;
            }
        };
        timeout(PATIENCE, emptied).await.expect("no job is left");
        assert!(self.runs.is_empty(), "a job ran once too often");
    }

    async fn tamper(&self, sqlite: &'static str, postgres: &'static str) {
        let (url, statement) = match &self.database {
            Database::Sqlite(folder) => {
                (format!("sqlite://{}", url::Url::from_file_path(folder.join("queue.db")).unwrap().path()), sqlite)
            }
            Database::Postgres(url) => (url.expose_secret().to_owned(), postgres),
        };
        AnyConnection::connect(&url).await.unwrap().execute(statement).await.unwrap();
    }
}

/// Prefetching, a blocked handler and a graceful shutdown each silence apalis's heartbeats.
async fn a_long_blocking_job_runs_once_even_through_a_drain(database: Database) {
    let mut bench = Bench::new(database).await;
    bench.enqueue(job("long")).await;
    bench.enqueue(job("waiting")).await;
    let first = bench.process(PATIENCE).await;
    let long = bench.next().await;
    let _second = bench.process(PATIENCE).await;
    let other = bench.next().await;
    assert_ne!(other.claim.name, long.claim.name);
    other.end(Disposition::Done);

    first.shutdown.cancel();
    sleep(PAST_THE_LEASE).await;
    assert!(!long.stop.is_cancelled());
    long.end(Disposition::Done);
    bench.assert_empty().await;
}

/// apalis strands the job of a worker that starts again under its old name, and does not count crashes.
async fn the_job_of_a_dead_process_is_taken_up_and_counted(database: Database) {
    let mut bench = Bench::new(database).await;
    bench.enqueue(job("fatal")).await;
    let (dying, lost) = (bench.process(PATIENCE).await, bench.next().await);
    drop(dying);

    let (draining, again) = (bench.process(Duration::ZERO).await, bench.next().await);
    assert_eq!((lost.claim.crashes, again.claim.crashes), (0, 1));
    draining.shutdown.cancel();
    again.stopped().await;

    let (_last, handed_back) = (bench.process(PATIENCE).await, bench.next().await);
    assert_eq!((handed_back.claim.crashes, handed_back.claim.failures), (0, 0), "a drain is no fault of the job");
    handed_back.end(Disposition::Done);
    bench.assert_empty().await;
}

/// apalis refuses or ignores a key that it has seen, even after that job is done.
async fn installations_take_turns_and_names_merge(database: Database) {
    let mut bench = Bench::new(database).await;
    bench.enqueue(NewJob { urgency: Urgency::Background, installation: 3, ..job("background") }).await;
    for name in ["busy 1", "busy 2", "busy 3", "busy 4", "busy 4"] {
        bench.enqueue(job(name)).await;
    }
    bench.enqueue(NewJob { installation: 2, ..job("quiet") }).await;
    let _process = bench.process(PATIENCE).await;
    let mut order = Vec::new();
    for _ in 0..6 {
        let running = bench.next().await;
        order.push(running.claim.name.clone());
        running.end(Disposition::Done);
    }
    assert!(order[..2].contains(&"quiet".into()) && order[5] == "background", "{order:?}");
    bench.assert_empty().await;

    bench.enqueue(job("quiet")).await;
    bench.next().await.end(Disposition::Done);
    bench.assert_empty().await;
}

/// apalis retries at once, or never.
async fn cancelling_and_retrying_reach_across_processes(database: Database) {
    let mut bench = Bench::new(database).await;
    let _processes = (bench.process(PATIENCE).await, bench.process(PATIENCE).await);
    let version = |payload: &str, overlap| NewJob { payload: payload.into(), overlap, ..job("guard") };
    bench.enqueue(version("old", Overlap::Interrupt)).await;
    let old = bench.next().await;
    bench.enqueue(version("new", Overlap::Interrupt)).await;
    old.stopped().await;

    let (new, wait) = (bench.next().await, Duration::from_secs(2));
    assert_eq!(new.claim.payload, "new");
    let failed_at = Instant::now();
    new.end(Disposition::Retry(wait));
    let retried = bench.next().await;
    assert!(failed_at.elapsed() + Duration::from_millis(10) >= wait && retried.claim.failures == 1);

    bench.enqueue(version("newest", Overlap::Finish)).await;
    retried.end(Disposition::Done);
    let newest = bench.next().await;
    assert_eq!(newest.claim.payload, "newest", "what is asked for during a run is not lost");
    bench.store.change_job(JobChange::Cancel("guard".into())).await.unwrap();
    newest.stopped().await;
    bench.assert_empty().await;
}

/// An error of the database ends an apalis worker, and a ticket can be lost between the two transactions.
async fn a_broken_queue_loses_nothing(database: Database) {
    let mut bench = Bench::new(database).await;
    let _process = bench.process(PATIENCE).await;
    bench.tamper("ALTER TABLE Jobs RENAME TO away", "ALTER TABLE apalis.jobs RENAME TO away").await;
    bench.enqueue(job("patient")).await;
    sleep(Duration::from_secs(3)).await;
    assert!(bench.runs.is_empty());
    bench.tamper("ALTER TABLE away RENAME TO Jobs", "ALTER TABLE apalis.away RENAME TO jobs").await;
    bench.next().await.end(Disposition::Done);
    bench.assert_empty().await;
}
