//! Problems outside the tools' results that limit what those results prove.

use super::Sides;
use super::builder::ReportBuilder;
use super::package_pair::PackagePair;
use crate::engine::index::FileRole;
use crate::engine::model::RepoPath;
use crate::engine::runs::{RunContext, RunError};
use crate::engine::tools::package::{is_foreign, is_sample};
use crate::engine::tools::{broken_manifests, unrun_checks};
use crate::engine::wording::GuardGap;

pub(super) fn note(
    run_context: &RunContext,
    sides: &Sides,
    packages: &[PackagePair],
    builder: &mut ReportBuilder,
) -> Result<(), RunError> {
    for folder in run_context.command_folders() {
        if [&sides.base, &sides.head].iter().all(|side| side.index().snapshot().under(folder.as_str()).is_empty()) {
            builder.add_doubt(GuardGap::NoSuchFolder { folder: &folder });
        }
    }
    if let Some(sample) = changed_sample(sides, packages) {
        builder.add_gap(GuardGap::SampleNotRun { sample: &sample });
    }
    if sides.inputs.settings.tests.is_none() {
        for (package, cause) in unrun_checks(sides.head.index().snapshot()) {
            builder.add_gap(GuardGap::CheckNotRun { package: &package, cause: &cause });
        }
    }
    note_broken_manifests(sides, builder);
    note_missing_files(sides, builder)
}

/// Reports manifests that do not parse, since the tools that they configure cannot be detected. The verdict is
/// inconclusive if the change touches that package.
fn note_broken_manifests(sides: &Sides, builder: &mut ReportBuilder) {
    for (manifest, reason) in broken_manifests(sides.head.index().snapshot()) {
        let gap = GuardGap::InvalidManifest { manifest: &manifest, cause: &reason };
        let mut changed = sides.inputs.impact.files().iter().filter(|file| file.role != FileRole::Docs);
        if changed.any(|file| file.path().is_under(manifest.folder())) {
            builder.add_doubt(gap);
        } else {
            builder.add_gap(gap);
        }
    }
}

fn changed_sample(sides: &Sides, packages: &[PackagePair]) -> Option<RepoPath> {
    let mut changed = sides.inputs.impact.files().iter().filter(|file| file.role == FileRole::Source);
    changed.find_map(|file| sample_around(file.path(), sides, packages))
}

/// The sample project that holds the file, if it has a manifest of its own and is not run.
pub(super) fn sample_around(file: &RepoPath, sides: &Sides, packages: &[PackagePair]) -> Option<RepoPath> {
    let is_run = |folder: &RepoPath| packages.iter().any(|package| package.latest().package.root == *folder);
    let mut samples = file.ancestors().map(RepoPath::new).filter(|at| is_sample(at) && !is_run(at));
    samples.find(|folder| {
        let entries = sides.head.index().snapshot().under(folder.as_str()).iter().map(|entry| &entry.path);
        let mut own = entries.filter(|path| path.parent() == *folder && !is_foreign(path));
        own.any(|path| FileRole::of(path) == FileRole::Dependencies)
    })
}

/// A submodule or LFS object that is missing only on the head may be the cause of failures there.
fn note_missing_files(sides: &Sides, builder: &mut ReportBuilder) -> Result<(), RunError> {
    let report = &builder.report;
    let has_failures = report.tests.blocking_failures().next().is_some() || report.types.errors().next().is_some();
    if has_failures && !sides.head.gaps().is_empty() {
        sides.base.workspace()?;
    }
    for gap in sides.head.gaps() {
        if !has_failures || sides.base.gaps().contains(gap) {
            builder.add_gap(gap.clone());
            continue;
        }
        let report = &mut builder.report;
        report.tests.regressions.clear();
        report.tests.new_failures.clear();
        report.types.new.clear();
        builder.add_doubt(GuardGap::MissingOnHeadOnly { gap });
    }
    Ok(())
}
