//! Builds and stores the coverage map, and finds the right one for a commit.

mod misses;

pub(super) use misses::selection_record;

use super::{Comparison, Context, SettingsSource, WorkflowError, history};
use crate::engine::index::Impact;
use crate::engine::model::CommitId;
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::history::RunOrigin;
use crate::engine::model::test_run::TestRun;
use crate::engine::repo::Snapshot;
use crate::engine::runs::mapping::{self, Mapping};
use crate::engine::runs::{Checkout, Preemption, RunContext};
use crate::engine::scope;
use crate::engine::selection::{self, Depends, Evidence};
use crate::engine::tools::executor::{Executor, Trust};
use crate::store::maps::PackedMap;

/// Runs the whole suite of a commit that is trusted, and stores the map and the results.
pub fn build(
    context: &Context,
    commit: CommitId,
    branch: Option<&str>,
    settings: &SettingsSource,
    executor: &dyn Executor,
    preemption: &Preemption,
) -> Result<Mapping, WorkflowError> {
    let snapshot = context.repository.snapshot(commit)?;
    let (settings, gaps) = settings.load(&snapshot)?;
    let index = context.indexer().index(&snapshot)?;
    let Context { cache, progress, cancellation, .. } = context;
    let run_context = RunContext::new(settings.guard.for_runs(), executor, &**cache, &**progress, cancellation);
    let mut mapping = mapping::measure_all(
        &run_context,
        &Checkout::new(&run_context, &index, Trust::Base, commit.short()),
        preemption,
    )?;
    mapping.gaps.splice(..0, gaps);
    if !mapping.map.tests.is_empty() {
        context.storage.save_map(PackedMap::of(&mapping.map))?;
    }
    let run = TestRun::whole(mapping.suites.iter().map(|suite| &suite.run));
    history::record(context, &index, &run, &RunOrigin { branch: branch.map(str::to_owned), ..RunOrigin::default() })?;
    Ok(mapping)
}

pub fn is_stored(context: &Context, commit: CommitId) -> Result<bool, WorkflowError> {
    Ok(context.storage.mapped_commits()?.contains(&commit))
}

/// The nearest stored map, with the paths and line numbers of this commit.
pub fn load(context: &Context, commit: CommitId) -> Result<Option<CoverageMap>, WorkflowError> {
    match nearest(context, commit)? {
        Some(map) if map.commit != commit => {
            let drift = context.repository.diff(map.commit, commit)?;
            Ok(Some(mapping::carry(map, &drift)))
        }
        found => Ok(found),
    }
}

/// Tells scope which tests ran each changed file, in the head's line numbers.
pub(super) fn add_coverage(comparison: &Comparison, evidence: &mut scope::Evidence) -> Result<(), WorkflowError> {
    let Some(map) = load(&comparison.context, comparison.change.head)? else { return Ok(()) };
    for path in comparison.change.files.iter().filter_map(|file| file.new_path()) {
        let ran = map.tests.iter().filter_map(|(test, ran)| Some((test.clone(), ran.lines(path)?.ranges().to_vec())));
        evidence.coverage.entry(path.clone()).or_default().extend(ran);
    }
    Ok(())
}

/// Like [`load`], but marks a test's coverage as partial if changes since the measurement could have affected it.
pub(super) fn load_for_selection(
    context: &Context,
    snapshot: &Snapshot,
    depends: &Depends,
) -> Result<Option<CoverageMap>, WorkflowError> {
    let measured = match nearest(context, snapshot.commit())? {
        Some(map) if map.commit != snapshot.commit() => map,
        found => return Ok(found),
    };
    let drift = context.repository.diff(measured.commit, snapshot.commit())?;
    let impact = Impact::new(&context.indexer(), &snapshot.before(&drift), snapshot, &drift)?;
    let outdated = selection::select(&impact, depends, Evidence { map: Some(&measured), ..Evidence::default() })?;
    let mut map = mapping::carry(measured, &drift);
    for test in outdated.tests {
        map.tests.entry(test.id).and_modify(|footprint| footprint.is_partial = true);
    }
    Ok(Some(map))
}

/// The nearest mapped commit, by number of commits. Commits that are no longer in the repository are skipped.
fn nearest(context: &Context, commit: CommitId) -> Result<Option<CoverageMap>, WorkflowError> {
    let mut mapped = context.storage.mapped_commits()?;
    mapped.retain(|&other| context.repository.commit(other).is_ok());
    let only_in = |one, other| context.repository.commits(Some(other), one).map_or(usize::MAX / 2, |log| log.len());
    if mapped.contains(&commit) {
        mapped.sort_by_key(|&other| other != commit);
    } else {
        mapped.sort_by_cached_key(|&other| only_in(commit, other) + only_in(other, commit));
    }
    let mut maps = mapped.into_iter().map(|at| Ok(context.storage.map(at)?.and_then(PackedMap::unpack)));
    maps.find_map(Result::transpose).transpose()
}
