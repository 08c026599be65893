//! Runs one job: enforces its time limit, retries it, and reports when it has failed for good.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::App;
use super::commands::RunCommand;
use super::jobs::{self, Job};
use super::run::{JobError, LONGEST_BACKOFF, Run, TRIES_FOR_LAG};
use crate::store::queue::{Disposition, Handler};
use crate::store::{Claim, Lane};

/// Event jobs rarely cause crashes, and dropping one loses a webhook, so they get ten times the crash limit.
const EVENT_CRASH_FACTOR: u32 = 10;

const KINDS: &[Kind] = &[
    Kind::of::<jobs::AnalyzeChange>(),
    Kind::of::<jobs::Backfill>(),
    Kind::of::<jobs::Baseline>(),
    Kind::of::<jobs::CatchUp>(),
    Kind::of::<jobs::CheckBase>(),
    Kind::of::<jobs::CheckInstallation>(),
    Kind::of::<jobs::CiVerdict>(),
    Kind::of::<jobs::Curate>(),
    Kind::of::<jobs::Dashboard>(),
    Kind::of::<jobs::Forget>(),
    Kind::of::<jobs::Guard>(),
    Kind::of::<jobs::Map>(),
    Kind::of::<jobs::Investigate>(),
    Kind::of::<jobs::MergeGroup>(),
    Kind::of::<jobs::Mutate>(),
    Kind::of::<jobs::MutateOnRequest>(),
    Kind::of::<RunCommand>(),
    Kind::of::<jobs::Prove>(),
    Kind::of::<jobs::Publish>(),
    Kind::of::<jobs::Pushed>(),
    Kind::of::<jobs::RangeScope>(),
    Kind::of::<jobs::Refresh>(),
    Kind::of::<jobs::Release>(),
    Kind::of::<jobs::Rerun>(),
    Kind::of::<jobs::Resume>(),
    Kind::of::<jobs::ResumeRepository>(),
    Kind::of::<jobs::RunFinished>(),
    Kind::of::<jobs::Suspend>(),
    Kind::of::<jobs::WatchCi>(),
    Kind::of::<jobs::Risk>(),
    Kind::of::<jobs::Watch>(),
];

/// An entry in the registry of job kinds.
struct Kind {
    name: &'static str,
    work: fn(Arc<App>, Claim, CancellationToken) -> BoxFuture<'static, Disposition>,
}

impl Kind {
    const fn of<J: Job>() -> Self {
        Self { name: J::KIND, work: |app, claim, stop| Box::pin(work::<J>(app, claim, stop)) }
    }
}

pub fn handler(app: Arc<App>) -> Handler {
    Arc::new(move |claim, stop| {
        let span = tracing::info_span!("job", name = claim.name, delivery = claim.delivery);
        match KINDS.iter().find(|kind| kind.name == claim.kind) {
            Some(kind) => (kind.work)(app.clone(), claim, stop).instrument(span).boxed(),
            // Keep the job: a newer Sprag on the same database may know its kind.
            None => std::future::ready(Disposition::Postpone(LONGEST_BACKOFF)).boxed(),
        }
    })
}

async fn work<J: Job>(app: Arc<App>, claim: Claim, stop: CancellationToken) -> Disposition {
    let Ok(job) = serde_json::from_str::<J>(&claim.payload) else {
        // During an upgrade, a newer Sprag on the same database may be able to read it.
        tracing::error!("this version of Sprag cannot read the job's payload");
        return if claim.failures < J::TRIES { Disposition::Retry(LONGEST_BACKOFF) } else { Disposition::Done };
    };
    let _permit = match J::LANE {
        Lane::Events => match app.event_shares.admit(job.identity().installation).await {
            Ok(permit) => Some(permit),
            Err(wait) => return Disposition::Postpone(wait),
        },
        Lane::Analysis | Lane::Execution => None,
    };
    let began = Instant::now();
    if claim.crashes > 0 {
        tracing::warn!(times = claim.crashes, "taken over from a process that died or lost its database");
    }
    let crash_factor = if J::LANE == Lane::Events { EVENT_CRASH_FACTOR } else { 1 };
    let most_crashes = app.settings.limits.max_crashes.get().saturating_mul(crash_factor);
    let result = match claim.crashes {
        crashes if crashes < most_crashes => attempt(&job, &Run::new(&app, &claim), &stop).await,
        // Even reporting the failure has crashed repeatedly, so drop the job.
        crashes if crashes > most_crashes.saturating_add(EVENT_CRASH_FACTOR) => Ok(()),
        crashes => Err(JobError::Permanent(format!(
            "Sprag's process died {crashes} times during this work, perhaps for lack of memory. Its log may say more"
        ))),
    };
    let (outcome, disposition) = match result {
        Ok(()) => ("done", Disposition::Done),
        Err(JobError::Stopped) => ("stopped", Disposition::Postpone(Duration::ZERO)),
        Err(JobError::Wait(wait)) => ("postponed", Disposition::Postpone(wait)),
        Err(error) => match error.backoff(claim.failures, J::TRIES) {
            Some(backoff) => {
                tracing::warn!(cause = error.to_string(), "failed, and will be tried again in {} s", backoff.as_secs());
                ("retried", Disposition::Retry(backoff))
            }
            None => give_up(&job, &Run::new(&app, &claim), &error.to_string()).await,
        },
    };
    tracing::info!(seconds = began.elapsed().as_millis() as f64 / 1000.0, "{outcome}");
    app.metrics.count_job(J::KIND, outcome, began.elapsed());
    disposition
}

async fn give_up<J: Job>(job: &J, run: &Run, cause: &str) -> (&'static str, Disposition) {
    tracing::error!(cause, "given up");
    // Reporting the failure has its own retry allowance, in addition to the maximum number of tries that the job itself
    // can have used.
    let tries = J::TRIES + J::TRIES.max(TRIES_FOR_LAG);
    match job.give_up(run, cause).await {
        Err(JobError::Wait(wait)) => ("postponed", Disposition::Postpone(wait)),
        Err(error) if let Some(backoff) = error.backoff(run.failures, tries) => {
            ("retried", Disposition::Retry(backoff))
        }
        _ => ("failed", Disposition::Done),
    }
}

async fn attempt<J: Job>(job: &J, run: &Run, stop: &CancellationToken) -> Result<(), JobError> {
    let (minutes, setting) = J::time_limit(&run.app.settings.limits);
    let result = tokio::select! {
        biased;
        () = stop.cancelled() => Err(JobError::Stopped),
        ended = AssertUnwindSafe(job.run(run)).catch_unwind() => ended.unwrap_or_else(|_| Err(JobError::panicked())),
        () = tokio::time::sleep(Duration::from_mins(minutes.get().into())) => Err(JobError::Permanent(format!(
            "the work took more than {minutes} minutes. The operator can raise `{setting}`"
        ))),
    };
    run.cancel_and_wait().await;
    result
}
