//! What lies outside the tools' results, and limits what they show.

use super::Trial;
use super::counterparts::Counterparts;
use super::ledger::Ledger;
use crate::engine::index::FileRole;
use crate::engine::model::{Gap, RepoPath};
use crate::engine::runs::{Lab, RunError};
use crate::engine::tools::broken_manifests;
use crate::engine::tools::package::{is_foreign, is_sample};

pub(super) fn note(lab: &Lab, trial: &Trial, packages: &[Counterparts], ledger: &mut Ledger) -> Result<(), RunError> {
    for folder in lab.command_folders() {
        if [&trial.base, &trial.head].iter().all(|side| side.index().snapshot().under(folder.as_str()).is_empty()) {
            let message =
                format!("The settings run a command in `{folder}`, which does not exist. Correct its `folder`.");
            ledger.add_doubt(Gap::new("no-such-folder", message));
        }
    }
    if let Some(sample) = changed_sample(trial, packages) {
        ledger.add_gap(Gap::new("not-run", format!("`{sample}` was taken for a sample project, and was not run.")));
    }
    note_broken_manifests(trial, ledger);
    note_missing_files(trial, ledger)
}

/// The tools that a broken manifest sets up are not found. That leaves a doubt if the change lies in its package.
fn note_broken_manifests(trial: &Trial, ledger: &mut Ledger) {
    for (manifest, reason) in broken_manifests(trial.head.index().snapshot()) {
        let message =
            format!("`{manifest}` does not parse ({reason}), so the tools that it sets up cannot run. Fix it.");
        let gap = Gap::new("invalid-manifest", message);
        let mut changed = trial.inputs.impact.files().iter().filter(|file| file.role != FileRole::Docs);
        if changed.any(|file| file.path().is_under(manifest.folder())) {
            ledger.add_doubt(gap);
        } else {
            ledger.add_gap(gap);
        }
    }
}

fn changed_sample(trial: &Trial, packages: &[Counterparts]) -> Option<RepoPath> {
    let is_run = |folder: &RepoPath| packages.iter().any(|package| package.latest().package.root == *folder);
    let mut changed = trial.inputs.impact.files().iter().filter(|file| file.role == FileRole::Source);
    changed.find_map(|file| {
        let mut samples = file.path().ancestors().map(RepoPath::new).filter(|at| is_sample(at) && !is_run(at));
        samples.find(|folder| {
            let entries = trial.head.index().snapshot().under(folder.as_str()).iter().map(|entry| &entry.path);
            let mut own = entries.filter(|path| path.parent() == *folder && !is_foreign(path));
            own.any(|path| FileRole::of(path) == FileRole::Dependencies)
        })
    })
}

/// A submodule or LFS object that only the head lacks may be what fails there.
fn note_missing_files(trial: &Trial, ledger: &mut Ledger) -> Result<(), RunError> {
    let report = &ledger.report;
    let has_failures = report.tests.blocking_failures().next().is_some() || report.types.errors().next().is_some();
    if has_failures && !trial.head.gaps().is_empty() {
        trial.base.workspace()?;
    }
    for gap in trial.head.gaps() {
        if !has_failures || trial.base.gaps().contains(gap) {
            ledger.add_gap(gap.clone());
            continue;
        }
        let report = &mut ledger.report;
        report.tests.regressions.clear();
        report.tests.new_failures.clear();
        report.types.new.clear();
        let message = format!("{} It exists on the base, so the failures may come from its absence.", gap.message);
        ledger.add_doubt(Gap { message, ..gap.clone() });
    }
    Ok(())
}
