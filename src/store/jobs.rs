//! The record of work to do, with its leases and its cancellation. `queue` carries it to the workers.

use std::time::Duration;

use sqlx::{AnyConnection, Row};

use super::database::{after, now};
use super::{RepoKey, Store, StoreError};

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
    /// Starts only when nothing in its lane is awaited.
    Background = 0,
    Awaited = 1,
}

/// What becomes of a running job when its name is asked for again. Either way it then runs with the newer payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Finish,
    Interrupt,
}

#[derive(Clone, Debug)]
pub struct NewJob {
    /// Jobs of one name are one job: they merge while waiting, and never run at the same time.
    pub name: String,
    pub kind: &'static str,
    pub payload: String,
    pub lane: Lane,
    pub urgency: Urgency,
    pub overlap: Overlap,
    /// Installations take turns.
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

/// A job that this process holds.
#[derive(Clone, Debug)]
pub struct Claim {
    pub name: String,
    pub kind: String,
    pub payload: String,
    pub delivery: String,
    /// Earlier runs that failed.
    pub failures: u32,
    /// Earlier runs in a row whose process died.
    pub crashes: u32,
    version: i64,
    holder: String,
}

pub(super) fn unique_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

pub(super) async fn enqueue(connection: &mut AnyConnection, job: &NewJob) -> Result<(), StoreError> {
    // The due time stays, since GitHub may have asked for the wait.
    let upsert = sqlx::query(
        "INSERT INTO jobs (name, kind, payload, lane, urgency, installation, repository, delivery, due_at, ticket)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
         ON CONFLICT (name) DO UPDATE SET payload = $3, installation = $6, delivery = $8, version = jobs.version + 1,
             wanted_version = CASE WHEN $11 = 1 THEN jobs.version + 1 ELSE jobs.wanted_version END,
             failures = CASE WHEN $11 = 1 THEN 0 ELSE jobs.failures END",
    );
    let upsert = upsert.bind(&job.name).bind(job.kind).bind(&job.payload).bind(job.lane.name());
    let upsert = upsert.bind(job.urgency as i64).bind(job.installation);
    let upsert = upsert.bind(job.repository.as_ref().map_or("", RepoKey::as_str)).bind(&job.delivery).bind(now());
    upsert.bind(unique_id()).bind(i64::from(job.overlap == Overlap::Interrupt)).execute(connection).await?;
    Ok(())
}

pub(super) async fn apply(connection: &mut AnyConnection, change: &JobChange) -> Result<(), StoreError> {
    match change {
        JobChange::Enqueue(job) => enqueue(connection, job).await,
        JobChange::Cancel(name) => {
            sqlx::query("DELETE FROM jobs WHERE name = $1").bind(name).execute(connection).await?;
            Ok(())
        }
    }
}

impl Store {
    pub async fn change_job(&self, change: JobChange) -> Result<(), StoreError> {
        apply(&mut *self.pool.acquire().await?, &change).await?;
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

    /// Extends the lease, and tells whether this run is still wanted.
    pub(super) async fn renew(&self, claim: &Claim, lease: Duration) -> Result<bool, StoreError> {
        let update = "UPDATE jobs SET held_until = $3 WHERE name = $1 AND holder = $2 RETURNING wanted_version";
        let update = sqlx::query_scalar(update).bind(&claim.name).bind(&claim.holder).bind(after(lease));
        let wanted: Vec<i64> = update.fetch_all(&self.pool).await?;
        Ok(wanted.first().is_some_and(|&wanted| wanted <= claim.version))
    }

    /// Ends a job, unless it was asked for again meanwhile.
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
