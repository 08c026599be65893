//! Requests for a curation pass. A repository has one curation job, which holds every unanswered request.

use serde::{Deserialize, Serialize};

use crate::app::jobs::{CommandComment, Job, JobError, Run};
use crate::app::key_of;
use crate::engine::curator::Pass;
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::store::NewJob;

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub origin: CommandComment,
    /// The unique id of the command.
    #[serde(rename = "request")]
    pub id: String,
    pub pass: Pass,
}

/// A pass that was paused so that other work could run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PausedPass {
    /// Its test runs are cached by commit, so it resumes on this commit even if the branch has moved.
    pub commit: CommitId,
    pub seconds: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct Curate {
    pub(super) repo: Repo,
    /// The oldest first.
    pub(super) requests: Vec<Request>,
    pub(super) begun: Option<PausedPass>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Stored {
    Several {
        repo: Repo,
        requests: Vec<Request>,
        begun: Option<PausedPass>,
    },
    /// The payload that earlier versions queued.
    One(Request),
}

impl From<Stored> for Curate {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Several { repo, requests, begun } => Self { repo, requests, begun },
            Stored::One(request) => Self { repo: request.origin.repo.clone(), requests: vec![request], begun: None },
        }
    }
}

impl Curate {
    pub async fn ask(run: &Run, request: Request) -> Result<(), JobError> {
        Self::amend(run, &request.origin.repo.clone(), |job| job.requests.push(request)).await
    }

    /// Applies `change` to the repository's queued curation job, and queues that job to run again.
    pub(super) async fn amend(run: &Run, repo: &Repo, change: impl FnOnce(&mut Self) + Send) -> Result<(), JobError> {
        let blank = || Self { repo: repo.clone(), requests: Vec::new(), begun: None };
        let amend = |stored: Option<String>| {
            let stored = stored.and_then(|payload| serde_json::from_str(&payload).ok()).unwrap_or_else(blank);
            let mut job = Self { repo: repo.clone(), ..stored };
            change(&mut job);
            NewJob { delivery: run.delivery.clone(), ..job.queued() }
        };
        Ok(run.app.store.amend_job(&key_of(repo), &blank().queued().name, amend).await?)
    }
}
