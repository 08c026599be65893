//! Queries that read the test history.
//!
//! A job run is one CI job's results on one commit, stored as a row of `history_sheets`. A commit's position is a
//! number, derived from commit times, that increases from parent to child.

use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{Any, Executor, Row};

use crate::engine::history::ancestry::Visit;
use crate::engine::history::{JobRun, Names, RunInfo};
use crate::engine::model::CommitId;
use crate::store::database::{damaged, decode};
use crate::store::{RepoKey, Store, StoreError};

macro_rules! select_job_runs {
    ($rest:literal) => {
        sqlx::query(concat!(
            "SELECT run, commit_id, commit_position, ran_at, branch, job, is_fork, is_merge, name, results",
            $rest
        ))
    };
}

impl Store {
    /// The test ids and renames that job runs refer to. Call this after reading the job runs, so that a concurrent
    /// import cannot leave a job run that refers to a missing name.
    pub async fn history_names(&self, repository: &RepoKey) -> Result<Names, StoreError> {
        Ok(names(&self.pool, repository).await?.0)
    }

    /// The reports and artifacts that have been imported for a run.
    pub async fn history_sources(&self, repository: &RepoKey, run: &str) -> Result<Vec<String>, StoreError> {
        sources(&self.pool, repository, run).await
    }

    /// All job runs except those of forks, without their failure details.
    pub async fn history_job_runs(&self, repository: &RepoKey) -> Result<Vec<JobRun>, StoreError> {
        let select = select_job_runs!(" FROM history_sheets WHERE repository = $1 AND is_fork = 0 ORDER BY number");
        select.bind(repository.as_str()).fetch_all(&self.pool).await?.iter().map(job_run).collect()
    }

    pub async fn history_job_runs_at(&self, repository: &RepoKey, commit: CommitId) -> Result<Vec<JobRun>, StoreError> {
        let select = select_job_runs!(
            ", COALESCE(details, '') FROM history_sheets s
             LEFT JOIN history_details d ON d.repository = s.repository AND d.sheet = s.number
             WHERE s.repository = $1 AND commit_id = $2 ORDER BY number + 0"
        );
        let rows = select.bind(repository.as_str()).bind(commit.to_string()).fetch_all(&self.pool).await?;
        let with_details = |row: &AnyRow| match row.try_get(10)? {
            "" => job_run(row),
            details => Ok(JobRun { details: decode(details)?, ..job_run(row)? }),
        };
        rows.iter().map(with_details).collect()
    }

    /// The latest pairs of commit and job, at or before `position`, whose test reports can serve as a baseline. Leaves
    /// out runs from forks, and runs that tested a commit merged with its base instead of the commit itself.
    pub async fn history_visits(&self, repository: &RepoKey, position: i64) -> Result<Vec<Visit>, StoreError> {
        let select = sqlx::query_as(
            "SELECT commit_id, job FROM history_sheets
             WHERE repository = $1 AND commit_position <= $2 AND is_fork = 0 AND is_merge = 0 AND has_reports = 1
             GROUP BY commit_position, commit_id, job ORDER BY commit_position DESC LIMIT 2000",
        );
        let rows: Vec<(String, String)> = select.bind(repository.as_str()).bind(position).fetch_all(&self.pool).await?;
        rows.into_iter().map(|(commit, job)| Ok(Visit { commit: commit.parse().map_err(damaged)?, job })).collect()
    }

    /// The first recorded commit of a branch after a position.
    pub async fn history_commit_after(
        &self,
        repository: &RepoKey,
        branch: &str,
        position: i64,
    ) -> Result<Option<CommitId>, StoreError> {
        let select = sqlx::query_scalar(
            "SELECT commit_id FROM history_sheets
             WHERE repository = $1 AND commit_position > $2 AND branch = $3 AND is_fork = 0
             ORDER BY commit_position LIMIT 1",
        );
        let select = select.bind(repository.as_str()).bind(position).bind(branch);
        let commit: Option<String> = select.fetch_optional(&self.pool).await?;
        commit.map(|commit| commit.parse().map_err(damaged)).transpose()
    }

    /// Whether a commit with the same tests has been recorded. `suite` is a hash of all of a commit's test ids.
    pub async fn history_has_suite(&self, repository: &RepoKey, suite: &str) -> Result<bool, StoreError> {
        let select = sqlx::query(
            "SELECT number FROM history_sheets WHERE repository = $1 AND suite = $2 AND is_fork = 0 LIMIT 1",
        );
        Ok(select.bind(repository.as_str()).bind(suite).fetch_optional(&self.pool).await?.is_some())
    }
}

/// Reads the test ids and renames. Also returns the number of rows that they are stored in.
pub(super) async fn names(
    database: impl Executor<'_, Database = Any>,
    repository: &RepoKey,
) -> Result<(Names, i64), StoreError> {
    let select = sqlx::query("SELECT names FROM history_names WHERE repository = $1 ORDER BY number");
    let rows = select.bind(repository.as_str()).fetch_all(database).await?;
    let mut names = Names::default();
    for row in &rows {
        names.append(decode(row.try_get(0)?)?);
    }
    Ok((names, rows.len() as i64))
}

pub(super) async fn sources(
    database: impl Executor<'_, Database = Any>,
    repository: &RepoKey,
    run: &str,
) -> Result<Vec<String>, StoreError> {
    let select = sqlx::query_scalar("SELECT sources FROM history_runs WHERE repository = $1 AND run = $2");
    let stored: Option<String> = select.bind(repository.as_str()).bind(run).fetch_optional(database).await?;
    stored.map_or_else(|| Ok(Vec::new()), |stored| decode(&stored))
}

fn job_run(row: &AnyRow) -> Result<JobRun, StoreError> {
    let run = RunInfo {
        key: row.try_get(0)?,
        commit: row.try_get::<&str, _>(1)?.parse().map_err(damaged)?,
        position: row.try_get(2)?,
        at: Timestamp::from_millisecond(row.try_get(3)?).map_err(damaged)?,
        branch: row.try_get(4)?,
        job: row.try_get(5)?,
        is_fork: row.try_get::<i64, _>(6)? != 0,
        is_merge: row.try_get::<i64, _>(7)? != 0,
    };
    Ok(JobRun { run, name: row.try_get(8)?, results: decode(row.try_get(9)?)?, details: Default::default() })
}
