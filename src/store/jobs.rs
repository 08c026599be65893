//! The table of jobs, with their leases and cancellation. `queue` delivers the jobs to the workers.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use sqlx::{AnyConnection, Row};

use super::database::{after, now, over_json_list};
use super::{RepoKey, Store, StoreError};

/// If a job has been due for this long without starting, all workers are assumed to be busy.
const PATIENCE_MILLIS: i64 = 2_000;

/// Each lane has workers of its own, so that quick work never waits behind slow work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// Talks to GitHub, and no more.
    Events,
    /// Reads code.
    Analysis,
    /// Runs code.
    Execution,
}

impl Lane {
    pub const ALL: [Self; 3] = [Self::Events, Self::Analysis, Self::Execution];

    pub fn name(self) -> &'static str {
        match self {
            Self::Events => "events",
            Self::Analysis => "analysis",
            Self::Execution => "execution",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// Starts only when no `Awaited` job is waiting in its lane.
    Background = 0,
    Awaited = 1,
}

/// What happens to a running job when another job with the same name is queued. In both cases the job then runs again
/// with the newer payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Finish,
    Interrupt,
}

#[derive(Clone, Debug)]
pub struct NewJob {
    /// Jobs with the same name are merged while they wait, and never run at the same time.
    pub name: String,
    pub kind: &'static str,
    pub payload: String,
    pub lane: Lane,
    pub urgency: Urgency,
    pub overlap: Overlap,
    /// Used for fair scheduling: installations take turns.
    pub installation: i64,
    pub repository: Option<RepoKey>,
    /// The webhook that led to it, for the log.
    pub delivery: String,
}

#[derive(Clone, Debug)]
pub enum JobChange {
    Enqueue(NewJob),
    /// Drops the job of this name, and stops it if it runs.
    Cancel(String),
}

/// A job whose lease this process holds.
#[derive(Clone, Debug)]
pub struct Claim {
    pub name: String,
    pub kind: String,
    pub payload: String,
    pub delivery: String,
    /// How many earlier runs failed.
    pub failures: u32,
    /// How many runs in a row ended with the death of their process.
    pub crashes: u32,
    version: i64,
    holder: String,
}

/// The id starts with the time, so that new ids are adjacent in an index.
pub(super) fn unique_id() -> String {
    format!("{:012x}{}", now(), uuid::Uuid::new_v4().simple())
}

/// Of several jobs with one name, the last counts.
pub(super) async fn enqueue<'a>(
    connection: &mut AnyConnection,
    jobs: impl IntoIterator<Item = &'a NewJob>,
) -> Result<(), StoreError> {
    // An existing job keeps its due time, since GitHub may have asked for that delay. The inserted `wanted_version` is
    // 1 if the job should interrupt a running one, and 0 otherwise. Neither value stops the first run of a new job.
    let upsert = sqlx::query(over_json_list!(
        connection,
        "INSERT INTO jobs (name, kind, payload, lane, repository, delivery, ticket, urgency, installation,
             wanted_version, due_at)
         SELECT value->>0, value->>1, value->>2, value->>3, value->>4, value->>5, value->>6,
             CAST(value->>7 AS BIGINT), CAST(value->>8 AS BIGINT), CAST(value->>9 AS BIGINT), $2",
        "WHERE TRUE ON CONFLICT (name) DO UPDATE SET payload = excluded.payload, installation = excluded.installation,
             delivery = excluded.delivery, version = jobs.version + 1,
             wanted_version = CASE WHEN excluded.wanted_version = 1 THEN jobs.version + 1 ELSE jobs.wanted_version END,
             failures = CASE WHEN excluded.wanted_version = 1 THEN 0 ELSE jobs.failures END"
    ));
    // Sort by name: two processes that lock rows in the same order cannot deadlock.
    let by_name: BTreeMap<&str, &NewJob> = jobs.into_iter().map(|job| (job.name.as_str(), job)).collect();
    let row = |job: &NewJob| {
        let NewJob { name, kind, payload, lane, urgency, overlap, installation, repository, delivery } = job;
        let repository = repository.as_ref().map_or("", RepoKey::as_str);
        let interrupts = *overlap == Overlap::Interrupt;
        json!([
            name,
            kind,
            payload,
            lane.name(),
            repository,
            delivery,
            unique_id(),
            *urgency as i64,
            installation,
            i64::from(interrupts)
        ])
    };
    upsert.bind(by_name.into_values().map(row).collect::<Value>().to_string()).bind(now()).execute(connection).await?;
    Ok(())
}

pub(super) async fn apply(connection: &mut AnyConnection, change: &JobChange) -> Result<(), StoreError> {
    match change {
        JobChange::Enqueue(job) => enqueue(connection, [job]).await,
        JobChange::Cancel(name) => {
            sqlx::query("DELETE FROM jobs WHERE name = $1").bind(name).execute(connection).await?;
            Ok(())
        }
    }
}

impl Store {
    /// Whether an `Awaited` job in the execution lane has found no free worker.
    pub async fn is_awaited_work_waiting(&self) -> Result<bool, StoreError> {
        let count = sqlx::query_scalar(
            "SELECT COUNT(*) FROM jobs WHERE lane = $1 AND urgency = $2 AND held_until < $3 AND due_at < $4",
        );
        let count = count.bind(Lane::Execution.name()).bind(Urgency::Awaited as i64).bind(now());
        let waiting: i64 = count.bind(now() - PATIENCE_MILLIS).fetch_one(&self.pool).await?;
        Ok(waiting > 0)
    }

    pub async fn change_job(&self, change: JobChange) -> Result<(), StoreError> {
        apply(&mut *self.pool.acquire().await?, &change).await?;
        self.job_due.notify_one();
        Ok(())
    }

    /// Makes all of an installation's postponed jobs due now.
    pub async fn hasten_jobs(&self, installation: i64) -> Result<(), StoreError> {
        let update =
            sqlx::query("UPDATE jobs SET due_at = $2 WHERE dispatched_at = 0 AND due_at > $2 AND installation = $1");
        update.bind(installation).bind(now()).execute(&self.pool).await?;
        self.job_due.notify_one();
        Ok(())
    }

    /// How many jobs of a lane wait or run.
    pub async fn open_jobs(&self, lane: Lane) -> Result<i64, StoreError> {
        let count = sqlx::query_scalar("SELECT COUNT(*) FROM jobs WHERE lane = $1");
        Ok(count.bind(lane.name()).fetch_one(&self.pool).await?)
    }

    /// Takes the lease on a ticket's job. `None` if the job is gone, has a newer ticket, or is held.
    pub(super) async fn claim(&self, ticket: &str, lease: Duration) -> Result<Option<Claim>, StoreError> {
        let holder = unique_id();
        let update = sqlx::query(
            "UPDATE jobs SET holder = $2, held_until = $3, crashes = crashes + CASE WHEN holder = '' THEN 0 ELSE 1 END
             WHERE ticket = $1 AND held_until < $4
             RETURNING name, kind, payload, delivery, failures, crashes, version",
        );
        let rows = update.bind(ticket).bind(&holder).bind(after(lease)).bind(now()).fetch_all(&self.pool).await?;
        let Some(row) = rows.first() else { return Ok(None) };
        let count = |column| row.try_get::<i64, _>(column).map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        Ok(Some(Claim {
            name: row.try_get("name")?,
            kind: row.try_get("kind")?,
            payload: row.try_get("payload")?,
            delivery: row.try_get("delivery")?,
            failures: count("failures")?,
            crashes: count("crashes")?,
            version: row.try_get("version")?,
            holder,
        }))
    }

    /// Extends the lease, and returns whether this run should continue.
    pub(super) async fn renew(&self, claim: &Claim, lease: Duration) -> Result<bool, StoreError> {
        let update = "UPDATE jobs SET held_until = $3 WHERE name = $1 AND holder = $2 RETURNING wanted_version";
        let update = sqlx::query_scalar(update).bind(&claim.name).bind(&claim.holder).bind(after(lease));
        let wanted: Vec<i64> = update.fetch_all(&self.pool).await?;
        Ok(wanted.first().is_some_and(|&wanted| wanted <= claim.version))
    }

    /// Deletes a finished job, unless it was queued again while it ran.
    pub(super) async fn finish(&self, claim: &Claim) -> Result<(), StoreError> {
        let delete = sqlx::query("DELETE FROM jobs WHERE name = $1 AND holder = $2 AND version = $3");
        let delete = delete.bind(&claim.name).bind(&claim.holder).bind(claim.version);
        if delete.execute(&self.pool).await?.rows_affected() == 0 {
            self.release(claim, Duration::ZERO, 0).await?;
        }
        Ok(())
    }

    /// Gives up the lease, so that the job runs again after `wait`.
    pub(super) async fn release(&self, claim: &Claim, wait: Duration, failures: u32) -> Result<(), StoreError> {
        let update = sqlx::query(
            "UPDATE jobs SET holder = '', held_until = 0, dispatched_at = 0, turn = -1, crashes = 0, ticket = $3,
                 due_at = $4, failures = CASE WHEN wanted_version > $6 THEN 0 ELSE $5 END
             WHERE name = $1 AND holder = $2",
        );
        let update = update.bind(&claim.name).bind(&claim.holder).bind(unique_id()).bind(after(wait));
        update.bind(i64::from(failures)).bind(claim.version).execute(&self.pool).await?;
        self.job_due.notify_one();
        Ok(())
    }
}
