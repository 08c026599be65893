use std::pin::pin;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::{Identity, Job, JobError, Refresh, Run, base};
use crate::app::analysis::{Analysis, Revisions, Task};
use crate::app::checks::{self, Findings};
use crate::app::local::LocalCopy;
use crate::app::review::{Base, Basis, Review, ReviewSubject, Round};
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::report::publication::{self, Check, CheckResult};
use crate::store::{Lane, Overlap};
use crate::workflow::WorkflowError;

/// How long an analysis may run before its checks are shown as queued. If it finishes sooner, each check is created
/// with its result, which saves one write per check.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

/// Fetches a change, reads its settings, runs the scan and the scope, and decides whether the guard may run.
#[derive(Serialize, Deserialize)]
pub struct AnalyzeChange {
    pub repo: Repo,
    pub subject: ReviewSubject,
    pub serial: u64,
}

#[derive(Serialize, Deserialize)]
pub struct AnalyzeTask {
    revisions: Revisions,
    round: Round,
    cannot_execute: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Analyzed {
    findings: Findings,
    /// The recomputed scope, if the published one was stale.
    revisited_scope: Option<CheckResult>,
    basis: Basis,
}

impl Task for AnalyzeTask {
    const KIND: &'static str = "analyze";
    type Output = Analyzed;

    fn run(self, analysis: &Analysis) -> Result<Analyzed, WorkflowError> {
        let Self { revisions, round, cannot_execute } = self;
        let comparison = analysis.compare(&revisions)?;
        let findings =
            checks::analyze(&round, &comparison, cannot_execute.as_deref(), analysis.settings.largest_bytes)?;
        let is_revisited = round.is_scope_stale && round.result(Check::Scope).is_some();
        let revisited_scope = is_revisited.then(|| checks::scope(&round, &comparison)).transpose()?;
        let basis = base::basis(comparison.change.base, &analysis.context.repository.snapshot(revisions.base)?);
        // The process is about to end, and freeing a large index takes time.
        std::mem::forget(comparison);
        Ok(Analyzed { findings, revisited_scope, basis })
    }
}

impl Job for AnalyzeChange {
    const KIND: &'static str = "analyse";
    const LANE: Lane = Lane::Analysis;
    const OVERLAP: Overlap = Overlap::Interrupt;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.subject)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let Some(round) = run.review(&self.repo, self.subject).await?.round_at(self.serial).cloned() else {
            return Ok(());
        };
        let Some(base) = round.target.base.clone() else {
            return self.conclude_all(run, publication::first_release()).await;
        };
        let mut analysis = pin!(self.analyze(run, round, &base));
        let (analyzed, base_tip) = match timeout(LONGEST_SILENCE, &mut analysis).await {
            Ok(analyzed) => analyzed,
            Err(_) => tokio::join!(analysis, run.update(&self.repo, self.subject, Review::show_waiting_checks)).0,
        }?;
        run.update(&self.repo, self.subject, |review| self.record(review, &analyzed, base_tip)).await
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.conclude_all(run, publication::failed(cause)).await
    }
}

impl AnalyzeChange {
    async fn analyze(&self, run: &Run, round: Round, base: &Base) -> Result<(Analyzed, CommitId), JobError> {
        // An earlier try failed, so the result is already late. Show the checks as queued without waiting.
        if run.failures > 0 {
            run.update(&self.repo, self.subject, Review::show_waiting_checks).await?;
        }
        let copy = LocalCopy::open(run, &self.repo).await?;
        let base_tip = self.fetch(run, &copy, &round).await?;
        let is_range = matches!(self.subject, ReviewSubject::Release(_));
        let revisions = Revisions { is_range, ..Revisions::change(base.name(), base_tip, round.target.head) };
        let cannot_execute = run.app.sandbox_for(&self.repo).err();
        Ok((copy.analyze(AnalyzeTask { revisions, round, cannot_execute }).await?, base_tip))
    }

    /// Returns the base's tip. The one in a pull request's webhook may be long out of date.
    async fn fetch(&self, run: &Run, copy: &LocalCopy<'_>, round: &Round) -> Result<CommitId, JobError> {
        let target = &round.target;
        let base = round.target.base.as_ref();
        let refs = [Some(&target.head_ref), base.map(|base| &base.full_ref)].into_iter().flatten().cloned().collect();
        let tips = copy.fetch(refs).await?;
        let base_tip = base.and_then(|base| base.commit).or(tips.get(1).copied().flatten());
        if let Some(number) = self.subject.pull().filter(|_| tips[0] != Some(target.head) || base_tip.is_none()) {
            run.enqueue(&Refresh::of(&self.repo, number)).await?;
        }
        let base_tip = base_tip.ok_or_else(|| JobError::Transient("the base branch is gone".into()))?;
        match copy.ensure(&[target.head, base_tip]).await {
            // The fetch above worked, so GitHub is reachable, but its git server does not have the commit yet.
            Err(JobError::Transient(cause)) if tips[0] != Some(target.head) => Err(JobError::Lagging(cause)),
            ensured => ensured.map(|()| base_tip),
        }
    }

    fn record(&self, review: &mut Review, analyzed: &Analyzed, base_tip: CommitId) {
        let Analyzed { findings, revisited_scope, basis } = analyzed;
        let Some(round) = review.round_at(self.serial) else { return };
        round.skip_labels = Some(findings.skip_labels.clone());
        round.is_scope_stale = false;
        let has_base_changed = round.basis.replace(basis.clone()).is_some_and(|known| known != *basis);
        review.commenting = findings.commenting;
        for (check, attempt, result) in &findings.results {
            match result {
                Some(result) => review.conclude(*check, attempt, result.clone()),
                None if findings.is_guard_from_ci => {
                    review.await_ci(attempt, base_tip, jiff::Timestamp::now());
                }
                None => review.queue_guard(attempt, base_tip),
            }
        }
        if let Some(scope) = revisited_scope {
            review.update_scope(scope.clone());
        }
        if has_base_changed {
            let is_fresh = |check: &Check| findings.results.iter().any(|(fresh, ..)| fresh == check);
            review.judge_again(&Vec::from_iter(Check::ALL.into_iter().filter(|check| !is_fresh(check))));
        }
    }

    async fn conclude_all(&self, run: &Run, result: CheckResult) -> Result<(), JobError> {
        let conclude = |review: &mut Review| {
            let Some(round) = review.round_at(self.serial) else { return };
            let starting: Vec<_> = round.starting().map(|(check, attempt)| (check, attempt.id.clone())).collect();
            if std::mem::take(&mut round.is_scope_stale) && round.result(Check::Scope).is_some() {
                review.update_scope(result.clone());
            }
            for (check, attempt) in starting {
                review.conclude(check, &attempt, result.clone());
            }
        };
        run.update(&self.repo, self.subject, conclude).await
    }
}
