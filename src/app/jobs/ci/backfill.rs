use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::artifacts;
use crate::app::jobs::forget::WAS_REMOVED;
use crate::app::jobs::resume::ResumeRepository;
use crate::app::jobs::{Identity, Job, JobError, Run, TRIES_FOR_LAG};
use crate::app::key_of;
use crate::github::{Artifact, Repo};
use crate::store::{Lane, Urgency};

/// The limit on API calls in one run of the backfill job. It leaves most of an installation's 5,000 calls an hour for
/// its pull requests.
const CALLS_A_TURN: usize = 150;
/// The time limit for one run of the backfill job. It is well below the limit for jobs, since exceeding that would
/// abandon the backfill.
const LONGEST_TURN: Duration = Duration::from_mins(5);
const BETWEEN_TURNS: Duration = Duration::from_mins(5);
/// How many times the import of one workflow run is tried. Its commit may no longer exist.
const TRIES_OF_A_RUN: u32 = 3;

const FACT: &str = "history-backfill";

/// Imports the artifacts that GitHub still holds for repositories that have just installed the App.
#[derive(Serialize, Deserialize)]
pub struct Backfill {
    pub installation: i64,
    /// Their default branches are missing, since the installation event does not include them.
    pub repos: Vec<Repo>,
}

/// What is left to do for one repository.
#[derive(Serialize, Deserialize)]
struct Rest {
    repo: Repo,
    /// Oldest first. They are imported from the end, since the newest runs serve as baselines.
    runs: Vec<u64>,
    failures: u32,
}

impl Job for Backfill {
    const KIND: &'static str = "backfill";
    const LANE: Lane = Lane::Analysis;
    const URGENCY: Urgency = Urgency::Background;

    fn identity(&self) -> Identity {
        let ids: Vec<u64> = self.repos.iter().map(|repo| repo.id).collect();
        Identity::of_some(self.installation, &ids)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let mut calls = 0;
        let mut open = Vec::new();
        let began = Instant::now();
        let is_over = |calls| calls >= CALLS_A_TURN || began.elapsed() >= LONGEST_TURN;
        for repo in &self.repos {
            let was_removed = was_removed(run, repo).await?;
            match run.app.store.fact::<Rest>(&key_of(repo), FACT).await?.filter(|_| !was_removed) {
                Some(rest) => open.push(rest),
                None if is_over(calls) => return Err(JobError::Wait(BETWEEN_TURNS)),
                None => open.extend(list(run, repo, &mut calls).await?),
            }
        }
        open.retain(|rest| !rest.runs.is_empty());
        while !open.is_empty() {
            for rest in &mut open {
                if is_over(calls) {
                    return Err(JobError::Wait(BETWEEN_TURNS));
                }
                calls += rest.import_next(run).await?;
            }
            open.retain(|rest| !rest.runs.is_empty());
        }
        Ok(())
    }
}

/// `None` if the repository does not let the App read its runs.
async fn list(run: &Run, repo: &Repo, calls: &mut usize) -> Result<Option<Rest>, JobError> {
    let github = &run.app.github;
    let listed = async {
        let repo = github.describe(repo.clone()).await?;
        github.on(&repo).artifacts(None).await.map(|artifacts| (repo, artifacts))
    };
    let (repo, artifacts) = match listed.await {
        Err(error) if error.may_be_lag() && run.failures + 1 < TRIES_FOR_LAG => return Err(error.into()),
        Err(error) if error.is_refusal() => {
            tracing::warn!(%error, "no history of {}/{} is imported", repo.owner, repo.name);
            return Ok(None);
        }
        listed => listed?,
    };
    *calls += 2 + artifacts.len() / 100;
    let mut runs: Vec<u64> =
        artifacts.iter().filter(|at| artifacts::may_hold_reports(at)).filter_map(Artifact::own_run).collect();
    runs.sort_unstable();
    runs.dedup();
    tracing::info!(runs = runs.len(), "importing the history of {}/{}", repo.owner, repo.name);
    run.app.store.remember_repository(&key_of(&repo), repo.installation).await?;
    let rest = Rest { repo, runs, failures: 0 };
    rest.save(run).await?;
    if was_removed(run, &rest.repo).await? {
        let resume = ResumeRepository { repo: rest.repo.clone(), since: jiff::Timestamp::now(), has_lost_jobs: true };
        run.enqueue(&resume).await?;
        run.app.store.set_fact(&key_of(&rest.repo), WAS_REMOVED, &false).await?;
    }
    Ok(Some(rest))
}

async fn was_removed(run: &Run, repo: &Repo) -> Result<bool, JobError> {
    Ok(run.app.store.fact(&key_of(repo), WAS_REMOVED).await? == Some(true))
}

impl Rest {
    /// Returns the number of API calls that it made.
    async fn import_next(&mut self, run: &Run) -> Result<usize, JobError> {
        let Some(&id) = self.runs.last() else { return Ok(0) };
        let import = async {
            let workflow = run.app.github.on(&self.repo).workflow_run(id).await?;
            artifacts::import(run, &self.repo, &workflow).await
        };
        let imported = import.await;
        match &imported {
            Err(JobError::Wait(_) | JobError::Stopped) => return imported,
            Err(JobError::Transient(_) | JobError::Lagging(_)) if self.failures + 1 < TRIES_OF_A_RUN => {
                self.failures += 1;
                self.save(run).await?;
                return Err(JobError::Wait(Duration::from_secs(5 << self.failures)));
            }
            Err(cause) => tracing::warn!(%cause, "the workflow run {id} is left out of history"),
            Ok(_) => {}
        }
        self.runs.pop();
        self.failures = 0;
        self.save(run).await?;
        Ok(2 + imported.unwrap_or(0))
    }

    async fn save(&self, run: &Run) -> Result<(), JobError> {
        Ok(run.app.store.set_fact(&key_of(&self.repo), FACT, self).await?)
    }
}
