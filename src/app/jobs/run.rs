//! What a running job may draw on.

use std::sync::Arc;

use tokio::sync::RwLock;

use super::analyse::Analyse;
use super::ci::WatchCi;
use super::guard::Guard;
use super::prove::Prove;
use super::publish::Publish;
use super::{Identity, Job, JobError, Refresh};
use crate::app::review::{FollowUp, Review, Subject};
use crate::app::{App, key_of};
use crate::engine::model::Cancellation;
use crate::github::Repo;
use crate::store::{Claim, JobChange, NewJob, ReviewRow};

pub struct Run {
    pub app: Arc<App>,
    /// The webhook that led to this job.
    pub delivery: String,
    /// Earlier runs of this job that failed.
    pub failures: u32,
    pub cancellation: Cancellation,
    /// Each blocking thread of this run holds it for reading.
    threads: Arc<RwLock<()>>,
}

impl Run {
    pub(in crate::app) fn new(app: &Arc<App>, claim: &Claim) -> Self {
        let (delivery, failures) = (claim.delivery.clone(), claim.failures);
        Self { app: app.clone(), delivery, failures, cancellation: Cancellation::default(), threads: Arc::default() }
    }

    /// Runs git, a parser or a test suite on a thread of its own. Long work must watch `cancellation`.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, JobError> {
        let (running, span) = (self.threads.clone().read_owned().await, tracing::Span::current());
        let thread = tokio::task::spawn_blocking(move || {
            let _running = running;
            span.in_scope(work)
        });
        thread.await.map_err(|_| JobError::panicked())
    }

    /// Stops this run's threads and waits for them, so that its slot is truly free.
    pub async fn wind_down(&self) {
        self.cancellation.cancel();
        drop(self.threads.write().await);
    }

    pub async fn enqueue(&self, job: &impl Job) -> Result<(), JobError> {
        Ok(self.app.store.change_job(self.enqueuing(job)).await?)
    }

    fn enqueuing(&self, job: &impl Job) -> JobChange {
        JobChange::Enqueue(NewJob { delivery: self.delivery.clone(), ..job.queued() })
    }

    /// An empty review if there is none.
    pub async fn review(&self, repo: &Repo, subject: Subject) -> Result<Review, JobError> {
        Ok(self.revision(repo, subject).await?.1)
    }

    async fn revision(&self, repo: &Repo, subject: Subject) -> Result<(i64, Review), JobError> {
        let stored = self.app.store.review(&key_of(repo), &subject.to_string()).await?;
        let read =
            |state: &str| serde_json::from_str(state).inspect_err(|error| tracing::warn!(%error, "starting afresh"));
        Ok(stored.map(|stored| (stored.revision, read(&stored.state).unwrap_or_default())).unwrap_or_default())
    }

    /// Changes a review, and in the same transaction the jobs that follow. `change` runs again if another came first.
    pub async fn update<T>(
        &self,
        repo: &Repo,
        subject: Subject,
        mut change: impl FnMut(&mut Review) -> T,
    ) -> Result<T, JobError> {
        loop {
            let (replaces, before) = self.revision(repo, subject).await?;
            let mut review = before.clone();
            let answer = change(&mut review);
            if review == before {
                return Ok(answer);
            }
            let jobs: Vec<_> =
                review.follow_ups().iter().filter_map(|next| self.job_change(repo, subject, next)).collect();
            let row = ReviewRow {
                repository: &key_of(repo),
                installation: repo.installation,
                subject: &subject.to_string(),
                replaces,
                head: &review.round.as_ref().map(|round| round.target.head.to_string()).unwrap_or_default(),
                state: &serde_json::to_string(&review).expect("a review is plain data"),
                keep_for: review.keep_for(subject),
            };
            if self.app.store.save_review(row, &jobs).await? {
                return Ok(answer);
            }
        }
    }

    fn job_change(&self, repo: &Repo, subject: Subject, follow_up: &FollowUp) -> Option<JobChange> {
        let (identity, repo) = (Identity::within(repo, subject), repo.clone());
        Some(match follow_up.clone() {
            FollowUp::Refresh => self.enqueuing(&Refresh { repo, number: subject.pull()?, former_head: None }),
            FollowUp::Analyse { serial } => self.enqueuing(&Analyse { repo, subject, serial }),
            FollowUp::Guard { attempt, base_tip } => self.enqueuing(&Guard { repo, subject, attempt, base_tip }),
            FollowUp::WatchCi { attempt } => self.enqueuing(&WatchCi { repo, subject, attempt }),
            FollowUp::Publish => self.enqueuing(&Publish { repo, subject }),
            FollowUp::StopAnalysis => JobChange::Cancel(identity.name::<Analyse>()),
            FollowUp::StopProof => JobChange::Cancel(identity.name::<Prove>()),
            FollowUp::StopGuard => JobChange::Cancel(identity.name::<Guard>()),
        })
    }
}
