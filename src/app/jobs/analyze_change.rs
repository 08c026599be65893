use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Refresh, Run, base};
use crate::app::local::LocalCopy;
use crate::app::review::{Attempt, Basis, Commenting, Review, ReviewSubject, Round};
use crate::config::repository::{CommentPolicy, RepoSettings, Stage, settings_path};
use crate::engine::guard::Source;
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::report::publication::{self, Check, CheckResult};
use crate::store::{Lane, Overlap};
use crate::workflow::{self, Comparison, WorkflowError};

/// Fetches a change, reads its settings, runs the scan and the scope, and decides whether the guard may run.
#[derive(Serialize, Deserialize)]
pub struct AnalyzeChange {
    pub repo: Repo,
    pub subject: ReviewSubject,
    pub serial: u64,
}

struct Findings {
    settings: RepoSettings,
    /// Each check with its attempt id and its result. A guard with no result still has to run.
    results: Vec<(Check, String, Option<CheckResult>)>,
    /// The recomputed scope, if the published one was stale.
    revisited_scope: Option<CheckResult>,
    basis: Basis,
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
        let copy = LocalCopy::open(run, &self.repo).await?;
        let head = round.target.head;
        let base_tip = self.fetch(run, &copy, &round).await?;
        let cannot_execute = run.app.sandbox_for(&self.repo).err();
        let largest_settings = run.app.settings.limits.settings_bytes();
        let comparison = match self.subject {
            ReviewSubject::Release(_) => copy.compare_range(base.name(), base_tip, head).await?,
            ReviewSubject::Pull(_) | ReviewSubject::MergeGroup(_) => copy.compare(base.name(), base_tip, head).await?,
        };
        let findings = copy.analyze(move |context| {
            let mut results = Vec::new();
            for (check, attempt) in round.starting() {
                let mut result = result_of(check, attempt, &round, &comparison, cannot_execute.as_deref())?;
                if let Some(result) = result.as_mut().filter(|_| check == Check::Scan) {
                    note_mistake_in_settings(result, &comparison, largest_settings)?;
                }
                results.push((check, attempt.id.clone(), result));
            }
            let is_revisited = round.is_scope_stale && round.result(Check::Scope).is_some();
            let revisited_scope = is_revisited.then(|| scope(&round, &comparison)).transpose()?;
            let basis = base::basis(comparison.change.base, &context.repository.snapshot(base_tip)?);
            Ok(Findings { settings: comparison.settings.clone(), results, revisited_scope, basis })
        });
        let findings = findings.await?;
        run.update(&self.repo, self.subject, |review| self.record(review, &findings, base_tip)).await
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.conclude_all(run, publication::failed(cause)).await
    }
}

impl AnalyzeChange {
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

    fn record(&self, review: &mut Review, findings: &Findings, base_tip: CommitId) {
        let Some(round) = review.round_at(self.serial) else { return };
        round.skip_labels = Some(findings.settings.skip.labels.iter().map(|label| label.to_lowercase()).collect());
        round.is_scope_stale = false;
        let has_base_changed = round.basis.replace(findings.basis.clone()).is_some_and(|known| known != findings.basis);
        review.commenting = match findings.settings.comment {
            CommentPolicy::Auto => Commenting::Auto,
            CommentPolicy::Always => Commenting::Always,
            CommentPolicy::OnFailure => Commenting::OnFailure,
            CommentPolicy::Never => Commenting::Never,
        };
        for (check, attempt, result) in &findings.results {
            match result {
                Some(result) => review.conclude(*check, attempt, result.clone()),
                None if findings.settings.guard.source == Source::Ci => {
                    review.await_ci(attempt, base_tip, jiff::Timestamp::now());
                }
                None => review.queue_guard(attempt, base_tip),
            }
        }
        if let Some(scope) = &findings.revisited_scope {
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

fn result_of(
    check: Check,
    attempt: &Attempt,
    round: &Round,
    comparison: &Comparison,
    cannot_execute: Option<&str>,
) -> Result<Option<CheckResult>, WorkflowError> {
    if let Some(reason) = reason_to_skip(check, attempt, round, comparison) {
        return Ok(Some(publication::skipped(&reason)));
    }
    Ok(match check {
        Check::Scan => Some(publication::scan(&workflow::scan::run(comparison)?)),
        Check::Scope => Some(scope(round, comparison)?),
        // No code is executed, so a fork needs no approval.
        Check::Guard if comparison.settings.guard.source == Source::Ci => None,
        Check::Guard => cannot_execute
            .map(publication::cannot_execute)
            .or_else(|| round.needs_approval().then(publication::awaits_approval)),
    })
}

fn scope(round: &Round, comparison: &Comparison) -> Result<CheckResult, WorkflowError> {
    let inputs = workflow::scope::Inputs {
        description: round.proposal.as_ref().map_or("", |proposal| &proposal.text),
        failing: round.result(Check::Guard).map(|guard| guard.failing.clone()).unwrap_or_default(),
        waived: round.waivers.iter().map(|waiver| waiver.test.clone()).collect(),
        ..Default::default()
    };
    let report = workflow::scope::run(comparison, &inputs)?;
    Ok(publication::scope(&report, comparison.settings.scope.block_on_gaps))
}

fn reason_to_skip(check: Check, attempt: &Attempt, round: &Round, comparison: &Comparison) -> Option<String> {
    let settings = &comparison.settings;
    let stage = match check {
        Check::Scan => Stage::Scan,
        Check::Guard => Stage::Guard,
        Check::Scope => Stage::Scope,
    };
    if !settings.runs(stage) {
        return Some(format!("`stages` leaves out `{}`", check.word()));
    }
    if attempt.is_requested {
        return None;
    }
    let paths = comparison.change.files.iter().flat_map(|file| file.old_path().into_iter().chain(file.new_path()));
    let listed =
        round.proposal.as_ref().and_then(|pull| settings.skip.reason(pull.is_draft, &pull.author, &pull.labels));
    listed.or_else(|| settings.skip.covers(paths).then(|| "all changed files are in `skip.paths`".into()))
}

/// Reviews use the base's settings, so without this a mistake in the head's would appear only after the merge.
fn note_mistake_in_settings(
    result: &mut CheckResult,
    comparison: &Comparison,
    limit: usize,
) -> Result<(), WorkflowError> {
    let path = settings_path(&comparison.head);
    if comparison.change.file(&path.into()).is_some()
        && let Some(bytes) = comparison.head.read(path)?
        && let Err(mistake) = RepoSettings::parse_within(&bytes, limit)
    {
        result.add_mistake_in_settings(path, mistake.line, &mistake.message);
    }
    Ok(())
}
