//! How a job queues other jobs, and how it reads and changes stored reviews.

use std::collections::BTreeSet;

use super::analyze_change::AnalyzeChange;
use super::ci::WatchCi;
use super::guard::Guard;
use super::mutate::Mutate;
use super::prove::Prove;
use super::publish::Publish;
use super::{Identity, Job, JobError, Refresh, Run};
use crate::app::key_of;
use crate::app::review::{FollowUp, Review, ReviewSubject};
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::store::{JobChange, NewJob, ReviewRow};

impl Run {
    pub async fn enqueue(&self, job: &impl Job) -> Result<(), JobError> {
        Ok(self.app.store.change_job(self.enqueuing(job)).await?)
    }

    fn enqueuing(&self, job: &impl Job) -> JobChange {
        JobChange::Enqueue(NewJob { delivery: self.delivery.clone(), ..job.queued() })
    }

    /// Returns an empty review if none is stored.
    pub async fn review(&self, repo: &Repo, subject: ReviewSubject) -> Result<Review, JobError> {
        Ok(self.revision(repo, subject).await?.1)
    }

    async fn revision(&self, repo: &Repo, subject: ReviewSubject) -> Result<(i64, Review), JobError> {
        let stored = self.app.store.review(&key_of(repo), &subject.to_string()).await?;
        let Some(stored) = stored else { return Ok((0, Review::default())) };
        let review = serde_json::from_str(&stored.state).map_err(|error| {
            tracing::error!(
                %error,
                "the stored review `{subject}` of the repository {} cannot be read. Run the version of Sprag that \
                 wrote it, or restore its row of the table `reviews`. Deleting the row drops its waivers and its mute",
                repo.id
            );
            JobError::UnreadableReview(subject)
        })?;
        Ok((stored.revision, review))
    }

    /// The subjects whose head is this commit, closed ones too.
    pub async fn subjects_on(&self, repo: &Repo, head: CommitId) -> Result<Vec<ReviewSubject>, JobError> {
        let subjects = self.app.store.reviews_of_head(&key_of(repo), &head.to_string()).await?;
        Ok(subjects.iter().filter_map(|subject| subject.parse().ok()).collect())
    }

    /// Changes the review of each open pull request. One that cannot be read does not hold up the others.
    pub async fn update_open_pulls(&self, repo: &Repo, change: impl Fn(&mut Review)) -> Result<(), JobError> {
        for subject in self.app.store.open_reviews(&key_of(repo)).await? {
            let Ok(subject) = subject.parse() else { continue };
            match self.update(repo, subject, &change).await {
                Ok(()) | Err(JobError::UnreadableReview(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Changes a review and queues its follow-up jobs in one transaction. `change` is retried after a concurrent write.
    pub async fn update<T>(
        &self,
        repo: &Repo,
        subject: ReviewSubject,
        mut change: impl FnMut(&mut Review) -> T,
    ) -> Result<T, JobError> {
        loop {
            let (replaces, before) = self.revision(repo, subject).await?;
            let mut review = before.clone();
            let answer = change(&mut review);
            if review == before {
                return Ok(answer);
            }
            let mut jobs: Vec<_> =
                review.follow_ups().iter().filter_map(|next| self.job_change(repo, subject, next)).collect();
            // Other subjects with this head share its checks, and one of them may now have the most severe result.
            if let Some(round) = review.round.as_ref().filter(|_| review.follow_ups().contains(&FollowUp::Publish)) {
                let former = before.round.as_ref().map(|round| round.target.head);
                for head in BTreeSet::from_iter(former.into_iter().chain([round.target.head])) {
                    for other in self.subjects_on(repo, head).await?.into_iter().filter(|other| *other != subject) {
                        jobs.push(self.enqueuing(&Publish { repo: repo.clone(), subject: other }));
                    }
                }
            }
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

    fn job_change(&self, repo: &Repo, subject: ReviewSubject, follow_up: &FollowUp) -> Option<JobChange> {
        let identity = Identity::within(repo, subject);
        let repo = repo.clone();
        Some(match follow_up.clone() {
            FollowUp::Refresh => self.enqueuing(&Refresh::of(&repo, subject.pull()?)),
            FollowUp::AnalyzeChange { serial } => self.enqueuing(&AnalyzeChange { repo, subject, serial }),
            FollowUp::Guard { attempt, base_tip } => self.enqueuing(&Guard { repo, subject, attempt, base_tip }),
            FollowUp::WatchCi { attempt } => self.enqueuing(&WatchCi { repo, subject, attempt }),
            FollowUp::Publish => self.enqueuing(&Publish { repo, subject }),
            FollowUp::StopAnalysis => JobChange::Cancel(identity.name::<AnalyzeChange>()),
            FollowUp::StopProof => JobChange::Cancel(identity.name::<Prove>()),
            FollowUp::StopMutants => JobChange::Cancel(identity.name::<Mutate>()),
            FollowUp::StopGuard => JobChange::Cancel(identity.name::<Guard>()),
        })
    }
}
