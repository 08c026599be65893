//! The results of a round's checks, as the App and the Action both publish them.

use serde::{Deserialize, Serialize};

use super::review::{Attempt, Commenting, Round};
use crate::config::repository::{CommentPolicy, RepoSettings, Stage, settings_path};
use crate::engine::guard::Source;
use crate::report::publication::{self, Check, CheckResult};
use crate::workflow::{self, Comparison, WorkflowError};

/// The results of a round that are available before any of the repository's code has run.
#[derive(Serialize, Deserialize)]
pub struct Findings {
    /// Each check that was starting, with its attempt's id and its result. A guard with no result still has to run.
    pub results: Vec<(Check, String, Option<CheckResult>)>,
    pub commenting: Commenting,
    /// In lower case.
    pub skip_labels: Vec<String>,
    pub is_guard_from_ci: bool,
}

/// Analyses the change for each check of the round that is starting. If the repository's code may not run,
/// `cannot_execute` holds the reason.
pub fn analyze(
    round: &Round,
    comparison: &Comparison,
    cannot_execute: Option<&str>,
    max_settings_bytes: usize,
) -> Result<Findings, WorkflowError> {
    let mut results = Vec::new();
    for (check, attempt) in round.starting() {
        let mut result = result_of(check, attempt, round, comparison, cannot_execute)?;
        if let Some(result) = result.as_mut().filter(|_| check == Check::Scan) {
            note_mistake_in_settings(result, comparison, max_settings_bytes)?;
        }
        results.push((check, attempt.id.clone(), result));
    }
    let settings = &comparison.settings;
    let commenting = match settings.comment {
        CommentPolicy::Auto => Commenting::Auto,
        CommentPolicy::Always => Commenting::Always,
        CommentPolicy::OnFailure => Commenting::OnFailure,
        CommentPolicy::Never => Commenting::Never,
    };
    let skip_labels = settings.skip.labels.iter().map(|label| label.to_lowercase()).collect();
    Ok(Findings { results, commenting, skip_labels, is_guard_from_ci: settings.guard.source == Source::Ci })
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

pub fn scope(round: &Round, comparison: &Comparison) -> Result<CheckResult, WorkflowError> {
    let quarantined = round.result(Check::Guard).into_iter().flat_map(|guard| &guard.quarantined);
    let inputs = workflow::scope::Inputs {
        description: round.proposal.as_ref().map_or("", |proposal| &proposal.text),
        failing: round.result(Check::Guard).map(|guard| guard.failing.clone()).unwrap_or_default(),
        waived: round.waivers.iter().map(|waiver| &waiver.test).chain(quarantined).cloned().collect(),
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

/// Reports an error in the head's settings file. Reviews use the base's settings, so the error would otherwise appear
/// only after the merge.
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
