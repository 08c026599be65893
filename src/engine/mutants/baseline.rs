//! Runs the suite once without mutants, to find the passing tests and the mutants that each of them may execute.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::candidates::Candidate;
use super::trials::Trials;
use crate::engine::index::{Impact, Reason, SymbolId};
use crate::engine::model::coverage::{CoverageMap, Footprint};
use crate::engine::model::test_run::{Outcome, TestRun};
use crate::engine::model::words::lowercase_words;
use crate::engine::model::{Gap, RepoPath, TestId};
use crate::engine::runs::{Obstacle, PatchedCheckout, RunError, mapping};
use crate::engine::tools::Chosen;
use crate::engine::wording::MutantGap;

/// A test of which at least one case passes.
#[derive(Serialize, Deserialize)]
pub(super) struct PassingTest {
    pub id: TestId,
    /// The runner's names for its cases.
    native_names: BTreeSet<String>,
    /// Its time in the last run that it passed. Coverage makes the first one slower.
    pub seconds: Cell<f64>,
}

/// What is known of whether a mutant's line runs.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Execution {
    #[default]
    Unknown,
    InTests,
    AtImport,
}

/// The tests of one unit that may run one mutant.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reach {
    /// Positions among the passing tests, the likeliest killer first.
    pub tests: Vec<usize>,
    /// How many of them are known to run the mutant, or reach it in the graph.
    pub likely: usize,
    pub execution: Execution,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Baseline {
    pub unit: usize,
    pub tests: Vec<PassingTest>,
    /// The cases that fail without a mutant.
    pub failing: BTreeSet<TestId>,
    pub has_stray_error: bool,
    /// For each candidate.
    pub reach: Vec<Reach>,
}

pub(super) struct Baselines {
    pub units: Vec<Baseline>,
    /// The candidates that have no runner, or whose tests did not all run.
    pub blocked: FxHashSet<usize>,
}

impl Baseline {
    pub fn chosen(&self, tests: &[usize]) -> Vec<Chosen<'_>> {
        let tests = tests.iter().map(|&test| &self.tests[test]);
        tests.flat_map(|test| test.native_names.iter().map(|name| Chosen { id: &test.id, native_name: name })).collect()
    }

    pub fn seconds(&self, tests: &[usize]) -> f64 {
        tests.iter().map(|&test| self.tests[test].seconds.get()).sum()
    }
}

/// Runs each unit that owns a mutated file, or has a test that reaches one.
pub(super) fn record(
    trials: &Trials,
    impact: &Impact,
    candidates: &[Candidate],
    gaps: &mut Vec<Gap>,
) -> Result<Baselines, RunError> {
    let graph = Graph::new(impact, candidates);
    let mut baselines = Baselines { units: Vec::new(), blocked: FxHashSet::default() };
    let files = Vec::from_iter(BTreeSet::from_iter(candidates.iter().map(|candidate| &candidate.file.path)));
    let mut without_runner: BTreeSet<usize> = (0..candidates.len()).collect();
    for (position, unit) in trials.patched.units.iter().enumerate() {
        let mut is_reached: FxHashMap<SymbolId, bool> = FxHashMap::default();
        for (symbol, tests) in &graph.reaching {
            is_reached.insert(*symbol, tests.iter().any(|test| unit.runs(&test.file)));
        }
        let concerns = |candidate: &Candidate| unit.runs(&candidate.file.path) || is_reached[&candidate.symbol];
        let concerned: BTreeSet<usize> = (0..candidates.len()).filter(|&id| concerns(&candidates[id])).collect();
        if concerned.is_empty() {
            continue;
        }
        without_runner.retain(|id| !concerned.contains(id));
        let recorded = trials.run_suite(position, || {
            Ok(run_unit(trials.patched, position, &files)?.map(|(run, map)| {
                let mut baseline = of_run(position, &run);
                for (id, candidate) in candidates.iter().enumerate() {
                    let reach =
                        concerned.contains(&id).then(|| reach(candidate, &baseline.tests, map.as_ref(), &graph));
                    baseline.reach.push(reach.unwrap_or_default());
                }
                baseline
            }))
        })?;
        match recorded {
            Ok(baseline) => baselines.units.push(baseline),
            Err(gap) => {
                gaps.push(gap);
                baselines.blocked.extend(concerned);
            }
        }
    }
    if !without_runner.is_empty() {
        let files: BTreeSet<&RepoPath> = without_runner.iter().map(|&id| &candidates[id].file.path).collect();
        gaps.push(MutantGap::NoRunner { files: &Vec::from_iter(files) }.into());
        baselines.blocked.extend(without_runner);
    }
    Ok(baselines)
}

/// Runs the whole suite, with coverage of these files if the instrument works.
fn run_unit(
    patched: &PatchedCheckout,
    unit: usize,
    files: &[&RepoPath],
) -> Result<Result<(TestRun, Option<CoverageMap>), Gap>, RunError> {
    let has_passes = |run: &TestRun| run.results.iter().any(|result| result.outcome == Outcome::Passed);
    if mapping::can_measure(&patched.units[unit])
        && let Ok((suite, map)) = patched.measure_files(unit, None, Some(files))?
        && has_passes(&suite.run)
        && suite.run.cut_short.is_none()
    {
        return Ok(Ok((suite.run, Some(map).filter(|map| !map.tests.is_empty()))));
    }
    let package = &patched.units[unit].package.root;
    Ok(match patched.run_unit(unit, None)?.map(|suite| suite.run) {
        Err(Obstacle { kind, cause, output }) => {
            Err(MutantGap::NoBaseline { package, kind: kind.gap_kind(), cause: &cause, output: &output }.into())
        }
        Ok(TestRun { cut_short: Some(cause), .. }) => Err(MutantGap::CutShort { package, cause: &cause }.into()),
        Ok(run) if !has_passes(&run) => Err(MutantGap::NoPassingTest { package }.into()),
        Ok(run) => Ok((run, None)),
    })
}

fn of_run(unit: usize, run: &TestRun) -> Baseline {
    let mut tests: BTreeMap<TestId, PassingTest> = BTreeMap::new();
    for case in run.results.iter().filter(|case| case.outcome == Outcome::Passed && !case.id.is_step()) {
        let new = |id: &TestId| PassingTest { id: id.clone(), native_names: BTreeSet::new(), seconds: Cell::default() };
        let test = tests.entry(case.id.definition()).or_insert_with_key(new);
        test.native_names.insert(case.native_name.clone());
        *test.seconds.get_mut() += case.seconds;
    }
    let failing = run.results.iter().filter(|case| case.outcome.is_failure()).map(|case| case.id.clone()).collect();
    let tests = tests.into_values().collect();
    Baseline { unit, tests, failing, has_stray_error: run.has_stray_error, reach: Vec::new() }
}

/// What the symbol graph says about the tests.
struct Graph<'a> {
    reaching: FxHashMap<SymbolId, FxHashSet<&'a TestId>>,
    /// The words in the name of each mutated symbol.
    words: FxHashMap<SymbolId, Vec<String>>,
    /// The tests that the change adds or edits.
    edited: FxHashSet<&'a TestId>,
}

impl<'a> Graph<'a> {
    fn new(impact: &'a Impact, candidates: &[Candidate]) -> Self {
        let index = impact.head();
        let symbols: FxHashSet<SymbolId> = candidates.iter().map(|candidate| candidate.symbol).collect();
        let reaching = |symbol| index.tests_reaching([symbol]).into_iter().map(|(test, _)| &test.id).collect();
        let affected = impact.tests_reaching(impact.files()).into_iter();
        Self {
            reaching: symbols.iter().map(|&symbol| (symbol, reaching(symbol))).collect(),
            words: symbols.iter().map(|&symbol| (symbol, lowercase_words(&index.name(symbol)))).collect(),
            edited: affected.filter(|(_, reason)| matches!(reason, Reason::Edited)).map(|(test, _)| &test.id).collect(),
        }
    }
}

fn reach(candidate: &Candidate, tests: &[PassingTest], map: Option<&CoverageMap>, graph: &Graph) -> Reach {
    let reaches = |test: &PassingTest| graph.reaching[&candidate.symbol].contains(&test.id);
    let (path, at) = (&candidate.file.path, candidate.mutant.at);
    let covers = |footprint: &Footprint| footprint.lines(path).is_some_and(|lines| at.is_among(lines));
    let footprint = |test: &PassingTest| map.and_then(|map| map.of(&test.id));
    let is_unmeasured = |test: &PassingTest| footprint(test).is_none_or(|footprint| footprint.is_partial);

    let mut execution = Execution::Unknown;
    let mut concerns_all = false;
    if let Some(map) = map {
        // A tool may count only the first line of a statement.
        let executable = map.executable.get(path);
        let line = if executable.is_some_and(|lines| lines.contains(at.line)) { at.line } else { at.statement_line };
        let mut footprints = tests.iter().filter_map(footprint).chain([&map.at_import, &map.shared]);
        if footprints.any(|footprint| footprint.ran(path, &(line..line + 1))) {
            execution = if covers(&map.at_import) { Execution::AtImport } else { Execution::InTests };
            concerns_all = covers(&map.at_import) || covers(&map.shared);
        } else if executable.is_some() {
            return Reach::default();
        }
    }
    let is_likely = |test: &PassingTest| match execution {
        Execution::InTests if !concerns_all => footprint(test).is_some_and(covers),
        _ => reaches(test) || footprint(test).is_some_and(covers),
    };
    let may_get_cached_result = |test| execution != Execution::Unknown && candidate.file.may_cache && reaches(test);
    let may_run = |test| concerns_all || is_likely(test) || is_unmeasured(test) || may_get_cached_result(test);
    let skipped = candidate.disabled_lines();
    let loses_lines = |test| skipped.as_ref().zip(footprint(test)).is_some_and(|(lines, own)| own.ran(path, lines));
    let mut chosen: Vec<usize> = (0..tests.len()).filter(|&test| may_run(&tests[test])).collect();
    chosen.sort_by_cached_key(|&test| {
        let test = &tests[test];
        let is_named_after_it =
            lowercase_words(&test.id.name).iter().any(|at| graph.words[&candidate.symbol].contains(at));
        let signs = [is_likely(test), loses_lines(test), graph.edited.contains(&test.id), is_named_after_it];
        (Reverse(signs), (test.seconds.get() * 100.0) as u64)
    });
    let likely = chosen.partition_point(|&test| is_likely(&tests[test]));
    Reach { tests: chosen, likely, execution }
}
