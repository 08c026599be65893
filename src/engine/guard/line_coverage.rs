//! Measures which of the changed lines passing tests ran.

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::ReportBuilder;
use super::line_count::count_lines;
use super::package_pair::PackagePair;
use super::suite::SuiteResult;
use super::surroundings::sample_around;
use super::{Sides, Verdict};
use crate::engine::index::{ChangedLines, Index, SymbolId, changed_lines};
use crate::engine::model::coverage::Lines;
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::runs::{Instance, MAX_CHOSEN, RunError, Unit};
use crate::engine::tools::coverage::{FileHits, LineHits, WantedLines};
use crate::engine::tools::{Chosen, RunMode};
use crate::engine::wording::NotMeasured;

/// If the verdict is not a pass, the passing tests are rerun to measure coverage only if the suite takes at most this
/// many seconds.
const QUICK_SUITE: f64 = 10.0;

/// The lines to measure.
pub(super) struct Wanted(Vec<ChangedLines>);

/// What one package's tests ran.
struct Measured<'a> {
    unit: &'a Unit<'a>,
    hits: Result<LineHits, NotMeasured>,
    by_failing_tests: LineHits,
}

impl Wanted {
    /// The changed lines, without those that the project's coverage settings exclude.
    pub fn find(sides: &Sides, packages: &[PackagePair]) -> Self {
        let mut files = changed_lines(sides.inputs.impact);
        for unit in packages.iter().filter_map(|package| package.head.as_ref()) {
            let Some(instrument) = unit.line_instrument() else { continue };
            let exclusions = instrument.exclusions(&unit.package);
            for file in files.iter_mut().filter(|file| unit.runs(&file.path)) {
                let excluded =
                    exclusions.of(&file.path, &sides.head.index().source_text(file.file).unwrap_or_default());
                file.positions.retain(|position| !position.is_among(&excluded));
            }
        }
        files.retain(|file| !file.positions.is_empty() && sample_around(&file.path, sides, packages).is_none());
        Self(files)
    }

    /// The lines whose coverage this unit's run should record. `None` if there are none, or if the unit has no coverage
    /// instrumentation.
    pub fn by(&self, unit: &Unit) -> Option<WantedLines> {
        let lines_of =
            |file: &ChangedLines| file.positions.iter().flat_map(|at| [at.line, at.statement_line]).collect();
        let files = self.0.iter().filter(|file| unit.speaks(&file.path));
        let wanted: WantedLines = files.map(|file| (file.path.clone(), lines_of(file))).collect();
        (unit.line_instrument().is_some() && !wanted.is_empty()).then_some(wanted)
    }
}

pub(super) fn summarise<'a>(
    sides: &Sides,
    wanted: &'a Wanted,
    suites: &[(&PackagePair, SuiteResult)],
    builder: &mut ReportBuilder,
) -> Result<(), RunError> {
    let (index, verdict) = (sides.head.index(), builder.report.verdict());
    let mut measured = Vec::new();
    for (package, suite) in suites {
        let Some(unit) = package.head.as_ref().filter(|unit| unit.runner.is_some()) else { continue };
        measured.push(measure(sides, unit, wanted, suite, verdict)?);
    }
    let of_file = |file: &'a ChangedLines| {
        let by_failing_tests = measured.iter().filter_map(|run| run.by_failing_tests.get(&file.path));
        let by_failing_tests = by_failing_tests.fold(Lines::default(), |all, more| all.union(&more.ran));
        (file, hits_of(index, file, &measured, &builder.outcomes), by_failing_tests)
    };
    let files = wanted.0.iter().map(of_file).collect();
    count_lines(sides.inputs, files, builder);
    Ok(())
}

fn measure<'a>(
    sides: &Sides,
    unit: &'a Unit<'a>,
    wanted: &Wanted,
    suite: &SuiteResult,
    verdict: Verdict,
) -> Result<Measured<'a>, RunError> {
    let runner = unit.runner.map_or("", |runner| runner.name()).to_owned();
    let hits = match (&suite.lines, unit.line_instrument()) {
        (Some(lines), _) => lines.clone().map_err(|cause| NotMeasured::Failed { runner, cause }),
        (None, None) => Err(NotMeasured::NoInstrument { runner }),
        (None, Some(_)) => Err(NotMeasured::NoCompleteRun { runner }),
    };
    let mut measured = Measured { unit, hits, by_failing_tests: LineHits::new() };
    if let (Ok(hits), Some(lines)) = (&mut measured.hits, wanted.by(unit)) {
        match run_only_by_failing_tests(sides, unit, &lines, suite, verdict)? {
            Some(by_failing_tests) => {
                for (path, file) in hits {
                    by_failing_tests.get(path).iter().for_each(|failing| file.ran = file.ran.without(&failing.ran));
                }
                measured.by_failing_tests = by_failing_tests;
            }
            None => measured.hits = Err(NotMeasured::AmongFailingTests),
        }
    }
    Ok(measured)
}

/// Finds the lines that only failing tests ran. The first run does not record which test ran a line, so this reruns the
/// failing tests, and then reruns passing tests until they have covered the same lines or none are left. Returns `None`
/// if that cannot be done.
fn run_only_by_failing_tests(
    sides: &Sides,
    unit: &Unit,
    wanted: &WantedLines,
    suite: &SuiteResult,
    verdict: Verdict,
) -> Result<Option<LineHits>, RunError> {
    let tests = || suite.head_tests().filter(|test| test.unloaded.is_none());
    let failing: Vec<&Instance> = tests().filter(|test| test.outcome.is_failure()).collect();
    let has_run_any = |hits: &LineHits| hits.values().any(|file| !file.ran.is_empty());
    if failing.is_empty() || !suite.lines.iter().flatten().any(has_run_any) {
        return Ok(Some(LineHits::new()));
    }
    let Some(mut left) = record(sides, unit, wanted, suite, &failing)?.map(|(hits, _)| hits) else { return Ok(None) };
    let failing_ids: FxHashSet<TestId> = failing.iter().map(|test| test.id.definition()).collect();
    let failing_files: FxHashSet<&RepoPath> = failing.iter().map(|test| &test.id.file).collect();
    // Passing cases of a failing test run last, since some runners cannot select a single case.
    let passing = tests().filter(|test| test.outcome == Outcome::Passed);
    let (siblings, passing): (Vec<&Instance>, Vec<&Instance>) =
        passing.partition(|test| failing_ids.contains(&test.id.definition()));
    let (near, far): (Vec<&Instance>, Vec<&Instance>) =
        passing.into_iter().partition(|test| failing_files.contains(&test.id.file));
    for batch in [near, far, siblings].iter().filter(|batch| !batch.is_empty()) {
        if !has_run_any(&left) {
            break;
        }
        if verdict != Verdict::Pass && suite.seconds > QUICK_SUITE {
            return Ok(None);
        }
        let Some((hits, false)) = record(sides, unit, wanted, suite, batch)? else { return Ok(None) };
        for (path, file) in &mut left {
            hits.get(path).iter().for_each(|passing| file.ran = file.ran.without(&passing.ran));
        }
    }
    Ok(Some(left))
}

/// Runs these tests with coverage instrumentation. Returns the lines that ran, and whether any test failed.
fn record(
    sides: &Sides,
    unit: &Unit,
    wanted: &WantedLines,
    suite: &SuiteResult,
    tests: &[&Instance],
) -> Result<Option<(LineHits, bool)>, RunError> {
    let Some(runner) = unit.runner.filter(|_| tests.len() <= MAX_CHOSEN) else { return Ok(None) };
    let selectors: Vec<_> = tests.iter().map(|test| test.selector()).collect();
    let chosen: Vec<Chosen> = selectors.iter().map(|(id, native_name)| Chosen { id, native_name }).collect();
    let mode = RunMode { stall_limit: Some(suite.stall_limit()), runs_only_chosen_tests: true, ..RunMode::default() };
    sides.head.record_lines(Some(wanted.clone()));
    let Ok(again) = sides.head.run_watched(unit, runner, Some(&chosen), mode)?.result else { return Ok(None) };
    let has_failed = again.run.results.iter().any(|result| result.outcome.is_failure());
    Ok(again.lines.and_then(Result::ok).map(|hits| (hits, has_failed)))
}

/// Combines the runs of all packages, since the tests of one may run the code of another.
fn hits_of(
    index: &Index,
    file: &ChangedLines,
    measured: &[Measured],
    outcomes: &FxHashMap<TestId, Outcome>,
) -> Result<FileHits, NotMeasured> {
    let speakers: Vec<&Measured> = measured.iter().filter(|run| run.unit.speaks(&file.path)).collect();
    let seen = || speakers.iter().filter_map(|run| run.hits.as_ref().ok()?.get(&file.path));
    let mut hits = FileHits::default();
    seen().for_each(|more| hits.add(more));
    let is_seen = seen().next().is_some();
    if is_seen && !hits.is_partial {
        hits.executable = hits.executable.union(&unused_functions(index, file, &hits.executable));
    }
    if is_seen && !(hits.is_partial && hits.ran.is_empty()) && hits.executable.without(&hits.ran).is_empty() {
        return Ok(hits);
    }
    let reaching = index.tests_reaching(index.symbols_of(file.file));
    let passing = || reaching.iter().map(|(test, _)| &test.id).filter(|id| outcomes.get(id) == Some(&Outcome::Passed));
    let is_reached_by = |unit: &Unit| passing().any(|id| unit.runs(&id.file));
    for run in &speakers {
        match (&run.hits, run.unit.line_instrument()) {
            (Err(cause), _) if run.unit.package.owns(&file.path) || is_reached_by(run.unit) => {
                return Err(cause.clone());
            }
            (Ok(_), Some(instrument)) if !is_seen && !instrument.sees_every_file() && is_reached_by(run.unit) => {
                return Err(NotMeasured::Transformed);
            }
            _ => {}
        }
        // A script with no known runner may have run the file in another runtime, or as part of a bundle.
        if let Some(runner) = run.unit.runner.filter(|runner| runner.is_opaque())
            && !is_seen
            && run.unit.package.owns(&file.path)
        {
            return Err(NotMeasured::NoInstrument { runner: runner.name().to_owned() });
        }
    }
    match speakers.iter().any(|run| run.hits.is_ok()) {
        false => Err(NotMeasured::NoRunner),
        // A background process may run these lines without the coverage tool recording it.
        true if hits.is_partial || speakers.iter().any(|run| run.unit.has_background_process()) => {
            Err(NotMeasured::Transformed)
        }
        true if is_seen => Ok(hits),
        true => Ok(FileHits { executable: file.statements.clone(), ..hits }),
    }
}

/// The statement lines of changed functions that no test reaches. A compiler may drop such a function, so that it is
/// missing from the coverage data.
fn unused_functions(index: &Index, file: &ChangedLines, executable: &Lines) -> Lines {
    let symbols = file.positions.iter().map(|at| index.facts(file.file).symbol_at_line(at.line));
    let symbols = symbols.collect::<FxHashSet<u32>>().into_iter().map(|symbol| SymbolId { file: file.file, symbol });
    let is_unseen = |&id: &SymbolId| index.symbol(id).is_function() && !executable.overlaps(&index.symbol(id).lines);
    let unused = symbols.filter(is_unseen).filter(|&id| index.tests_reaching([id]).is_empty());
    unused.flat_map(|id| index.symbol(id).lines.clone()).filter(|&line| file.statements.contains(line)).collect()
}
