//! Builds the coverage map from one instrumented run, and updates it through diffs.

mod carry;

use std::time::Instant;

pub use carry::carry;

use super::{Attempt, Checkout, Obstacle, ObstacleKind, Preemption, RunContext, RunError, SuiteRun, Unit, join};
use crate::engine::index::Index;
use crate::engine::model::coverage::{CoverageMap, Footprint};
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::model::{Gap, GapKind, RepoPath, TestId};
use crate::engine::tools::coverage::{Measurement, RecordedScope, Recording, instrument_for};
use crate::engine::tools::{Chosen, RunMode, ToolContext};
use crate::engine::wording::CoverageGap;

/// One run of one unit.
pub struct Measured {
    pub suite: SuiteRun,
    pub map: CoverageMap,
}

/// One run of every unit that can be measured.
pub struct Mapping {
    pub map: CoverageMap,
    pub suites: Vec<SuiteRun>,
    pub gaps: Vec<Gap>,
}

pub fn can_measure(unit: &Unit) -> bool {
    unit.runner.and_then(instrument_for).is_some()
}

/// Runs the chosen tests, or all, on the checkout's files as they are now.
pub fn measure(
    checkout: &Checkout,
    unit: &Unit,
    chosen: Option<&[Chosen]>,
    files: Option<&[&RepoPath]>,
) -> Result<Attempt<Measured>, RunError> {
    let Some((runner, instrument)) = unit.runner.and_then(|runner| Some((runner, instrument_for(runner)?))) else {
        let name = unit.runner.map_or("the package", |runner| runner.name());
        let cause = format!("Sprag cannot measure per-test coverage with `{name}`");
        return Ok(Err(Obstacle::new(ObstacleKind::Missing, cause, "")));
    };
    let supply = checkout.run_context.setup.supply();
    checkout.build_for(unit)?;
    let mode = RunMode { skips_traces: true, ..RunMode::default() };
    checkout.with_tool_context_in(mode, unit, runner, |context| {
        let started = Instant::now();
        let Measurement { mut run, complaint, recording } =
            instrument.measure(context, runner, chosen, files, supply)?;
        let seconds = started.elapsed().as_secs_f64();
        join::tidy(&mut run, context, &unit.opaque_below);
        join::to_parsed_tests(&mut run, checkout.index());
        let mut map = assemble(recording, &run, context, checkout.index());
        if instrument.watches_files() {
            map.watched = map.tests.keys().map(|test| test.file.clone()).collect();
        }
        let complaint = complaint.map(|text| join::without_checkout(&text, context));
        Ok(Measured { suite: SuiteRun { run, seconds, complaint, ..SuiteRun::default() }, map })
    })
}

/// The work may be preempted between two units.
pub fn measure_all(
    run_context: &RunContext,
    checkout: &Checkout,
    preemption: &Preemption,
) -> Result<Mapping, RunError> {
    run_context.choose_recipe(checkout.index())?;
    let snapshot = checkout.index().snapshot();
    let mut mapping = Mapping { map: CoverageMap::empty(snapshot.commit()), suites: Vec::new(), gaps: Vec::new() };
    for (done, unit) in run_context.units(snapshot).iter().filter(|unit| unit.runner.is_some()).enumerate() {
        if done > 0 {
            preemption.yield_point()?;
        }
        let package = &unit.package.root;
        match measure(checkout, unit, None, None)? {
            Ok(Measured { suite, map }) => {
                mapping.gaps.extend(shortfalls(&suite, &map, checkout.index(), package));
                mapping.map.add(map);
                mapping.suites.push(suite);
            }
            Err(Obstacle { kind, cause, output }) => {
                let kind = if can_measure(unit) { kind.gap_kind() } else { GapKind::NoInstrument };
                mapping.gaps.push(CoverageGap::NotMapped { package, kind, cause: &cause, output: &output }.into());
            }
        }
    }
    if mapping.suites.is_empty() && mapping.gaps.is_empty() {
        mapping.gaps.push(CoverageGap::NoRunner.into());
    }
    mapping.gaps.extend_from_slice(checkout.gaps());
    Ok(mapping)
}

fn shortfalls(suite: &SuiteRun, map: &CoverageMap, index: &Index, package: &RepoPath) -> Vec<Gap> {
    let mut gaps: Vec<Gap> = Vec::new();
    for load in &suite.run.load_failures {
        gaps.push(CoverageGap::Unloadable { scope: &load.scope, failure: &load.failure.message }.into());
    }
    if let Some(cause) = &suite.run.cut_short {
        gaps.push(CoverageGap::CutShort { package, cause }.into());
    }
    let mut passed = suite.run.results.iter().filter(|result| result.outcome == Outcome::Passed);
    if let Some(missed) = passed.find(|result| map.of(&as_parsed(&result.id, index)).is_none()) {
        gaps.push(CoverageGap::Unmeasured { example: &missed.id }.into());
    } else if map.tests.is_empty() && gaps.is_empty() {
        gaps.push(CoverageGap::NoTestRan { package, complaint: suite.complaint.as_deref() }.into());
    }
    gaps
}

fn assemble(recording: Recording, run: &TestRun, context: &ToolContext, index: &Index) -> CoverageMap {
    let mut map = CoverageMap { executable: recording.executable, ..CoverageMap::empty(index.snapshot().commit()) };
    let mut tests = Vec::new();
    for (subject, footprint) in recording.footprints {
        match subject {
            RecordedScope::Import => map.at_import = footprint,
            RecordedScope::Shared => map.shared = footprint,
            RecordedScope::Test(id) => tests.push((id, footprint)),
        }
    }
    for (id, place) in definitions(tests.iter().map(|(id, _)| id), context, index) {
        map.tests.entry(id).or_default().add(&tests[place].1);
    }
    // A test that was skipped or failed here may cover more code in another run.
    let is_measured = !map.tests.is_empty();
    for result in run.results.iter().filter(|result| is_measured && result.outcome != Outcome::Passed) {
        map.tests.entry(as_parsed(&result.id, index)).or_default().is_partial = true;
    }
    for test in recording.skipped_files.iter().flat_map(|file| index.tests_in(file)) {
        map.tests.insert(test.id.clone(), Footprint { is_partial: true, ..Footprint::default() });
    }
    for (file, ran) in map.total().files {
        map.executable.entry(file).and_modify(|lines| *lines = lines.union(&ran.lines));
    }
    map
}

/// Matches names to parsed tests in the same way as results. Each is returned with its index in the input.
fn definitions<'a>(
    ids: impl Iterator<Item = &'a TestId>,
    context: &ToolContext,
    index: &Index,
) -> Vec<(TestId, usize)> {
    let numbered = ids.enumerate().map(|(place, id)| TestResult {
        native_name: place.to_string(),
        ..TestResult::new(id.clone(), Outcome::Passed)
    });
    let mut run = TestRun { results: numbered.collect(), ..TestRun::default() };
    join::tidy(&mut run, context, &[]);
    join::to_parsed_tests(&mut run, index);
    run.results
        .into_iter()
        .filter_map(|found| Some((as_parsed(&found.id, index), found.native_name.parse().ok()?)))
        .collect()
}

/// Finds the id of the parsed test for a reported id. The reported id can have extra groups, because a helper that
/// calls `describe` adds groups that the test's source does not show.
fn as_parsed(id: &TestId, index: &Index) -> TestId {
    let fitting = index.tests_in(&id.file).iter().map(|test| &test.id).filter(|parsed| {
        let mut reported = id.groups.iter();
        parsed.name == id.name && parsed.groups.iter().all(|group| reported.any(|other| other == group))
    });
    fitting.max_by_key(|parsed| parsed.groups.len()).unwrap_or(id).definition()
}
