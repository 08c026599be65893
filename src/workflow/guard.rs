//! The guard of one change, and the baseline that makes it quick.

use std::collections::BTreeSet;

use super::{Comparison, Context, SettingsSource, WorkflowError};
use crate::engine::guard::{self, Baseline, GuardReport, Inputs, Select, Settings, Source, Waiver};
use crate::engine::model::{CommitId, RepoPath};
use crate::engine::runs::{Lab, RunError};
use crate::engine::tools::executor::{ExecError, Executor};

pub fn run(comparison: &Comparison, executor: &dyn Executor, waivers: &[Waiver]) -> Result<GuardReport, WorkflowError> {
    let settings = &comparison.settings;
    let test_files = match settings.guard.select {
        Select::All => None,
        Select::Scan => selected_files(comparison)?,
    };
    let inputs = Inputs {
        change: &comparison.change,
        impact: comparison.impact()?,
        settings: &settings.guard,
        protect: &settings.curator.protect,
        waivers,
        test_files: test_files.as_ref(),
    };
    let mut report = guard::run(&lab(&comparison.context, &settings.guard, executor), &inputs)?;
    report.gaps.extend_from_slice(&comparison.gaps);
    report.selection = super::map::selection_record(comparison, &report)?;
    Ok(report)
}

/// Runs and caches the tools' results for a commit of the base branch, so that changes to it run only their own side.
pub fn baseline(
    context: &Context,
    commit: CommitId,
    settings: &SettingsSource,
    executor: &dyn Executor,
) -> Result<Baseline, WorkflowError> {
    let snapshot = context.repository.snapshot(commit)?;
    let (settings, _) = settings.load(&snapshot)?;
    if settings.guard.source == Source::Ci {
        return Ok(Baseline::default());
    }
    let index = context.indexer().index(&snapshot)?;
    Ok(guard::record_baseline(&lab(context, &settings.guard, executor), &index)?)
}

fn lab<'a>(context: &'a Context, settings: &Settings, executor: &'a dyn Executor) -> Lab<'a> {
    Lab::new(settings.for_runs(), executor, &*context.cache, &*context.progress, &context.cancellation)
}

/// The files of the selected tests, and the changed ones, which may have lost tests. `None` if all must run.
fn selected_files(comparison: &Comparison) -> Result<Option<BTreeSet<RepoPath>>, WorkflowError> {
    let (impact, selection) = (comparison.impact()?, super::scan::run(comparison)?.selection);
    if selection.widened_by.is_some() {
        return Ok(None);
    }
    let selected = selection.tests.iter().map(|test| &test.id.file);
    let changed = comparison.change.files.iter().flat_map(|file| file.old_path().into_iter().chain(file.new_path()));
    let has_tests =
        |file: &&RepoPath| [impact.base(), impact.head()].iter().any(|side| !side.tests_in(file).is_empty());
    Ok(Some(selected.chain(changed.filter(has_tests)).cloned().collect()))
}

impl From<RunError> for WorkflowError {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Cancelled => Self::Cancelled,
            RunError::Executor(ExecError::Checkout(error)) => Self::Repo(error),
            RunError::Executor(error @ ExecError::Unavailable(_)) => Self::Refused(error.to_string()),
            RunError::Executor(error @ ExecError::Scratch(_)) => Self::Unavailable(Box::new(error)),
        }
    }
}
