use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::investigate::{effort, time_limit};
use super::{Identity, Job, JobError, Run};
use crate::app::local::LocalCopy;
use crate::app::review::Subject;
use crate::config::server::Limits;
use crate::engine::guard::GuardReport;
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::report::publication::{self, Check};
use crate::store::{Lane, Overlap, Urgency};
use crate::workflow;

/// A larger report is not put into the queue, and its hunks stay suspected.
const LARGEST_REPORT: usize = 16 << 20;

/// Follows a guard that has found regressions, and adds their guilty hunks and fixes to what it published.
#[derive(Serialize, Deserialize)]
pub struct Prove {
    pub repo: Repo,
    pub subject: Subject,
    pub attempt: String,
    pub base_tip: CommitId,
    pub report: GuardReport,
}

impl Prove {
    pub(super) fn is_called_for(&self) -> bool {
        self.subject.pull().is_some()
            && self.report.tests.regressions.iter().any(|test| test.waiver.is_none())
            && serde_json::to_vec(&self.report).is_ok_and(|stored| stored.len() <= LARGEST_REPORT)
    }
}

impl Job for Prove {
    const KIND: &'static str = "prove";
    const LANE: Lane = Lane::Execution;
    const URGENCY: Urgency = Urgency::Background;
    const OVERLAP: Overlap = Overlap::Interrupt;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.subject)
    }

    fn time_limit(limits: &Limits) -> (NonZeroU32, &'static str) {
        time_limit(limits)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let review = run.review(&self.repo, self.subject).await?;
        let guard = review.round.as_ref().and_then(|round| round.attempts.get(&Check::Guard));
        if review.is_closed || guard.is_none_or(|guard| guard.id != self.attempt) {
            return Ok(());
        }
        let (copy, report) = (LocalCopy::open(run, &self.repo).await?, self.report.clone());
        copy.ensure(&[report.head, self.base_tip]).await?;
        let comparison = copy.compare("", self.base_tip, report.head).await?;
        let (executor, effort) =
            (copy.executor(self.subject.change()).await?, effort(run, format!("prove {}", self.attempt)));
        let proved = copy.analyse(move |_| {
            let proofs = workflow::analyst::prove(&comparison, &report, &executor, effort)?;
            Ok((!proofs.is_empty()).then(|| publication::proved(&report, &comparison.change, &proofs)))
        });
        let Some(result) = proved.await? else { return Ok(()) };
        run.update(&self.repo, self.subject, |review| review.amend_guard(&self.attempt, result.clone())).await
    }
}
