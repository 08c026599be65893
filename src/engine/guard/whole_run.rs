//! Runs every package's checkers and whole suite, and puts the report together.

use std::thread;

use super::builder::ReportBuilder;
use super::early::EarlyRuns;
use super::line_coverage::Wanted;
use super::package_pair::{self, PackagePair};
use super::suite::{self, SuiteResult};
use super::{
    GuardReport, Inputs, Sides, checks, coverage, environment, join, line_coverage, new_flakes, new_tests, rewritten,
    spawn, surroundings, suspects,
};
use crate::engine::model::{RepoPath, Silent};
use crate::engine::runs::{Checkout, RunContext, RunError};
use crate::engine::tools::executor::Trust;

type Suites<'a> = Vec<(&'a PackagePair<'a>, SuiteResult)>;

enum Tested<'a> {
    All(Suites<'a>),
    /// The run was asked to stop at the first failure.
    Stopped(Box<GuardReport>),
}

pub(super) fn run(run_context: &RunContext, inputs: &Inputs, early: &EarlyRuns) -> Result<GuardReport, RunError> {
    if let Some(report) = early.run_first(run_context)?.filter(|_| inputs.mode.stops_at_first_failure) {
        return Ok(report);
    }
    let mut builder = ReportBuilder::new(inputs.change);
    let sides = Sides::new(run_context, inputs);
    let packages = package_pair::of(run_context, inputs);
    let wanted = Wanted::find(&sides, &packages);
    let tested = if may_check_beside_tests(run_context, &sides, &packages) {
        let stop_checkers = run_context.cancellation().child();
        thread::scope(|scope| {
            let checkers = spawn(scope, || {
                let run_context = run_context.for_part(&Silent, &stop_checkers);
                let mut builder = ReportBuilder::new(inputs.change);
                check(&Sides::new(&run_context, inputs), &package_pair::of(&run_context, inputs), &mut builder)?;
                Ok::<_, RunError>(builder)
            });
            let tested = test(run_context, &sides, &packages, &wanted, early, &mut builder);
            match tested {
                Ok(Tested::All(_)) => builder.add_checks(join(checkers)?),
                _ => stop_checkers.cancel(),
            }
            tested
        })?
    } else {
        // Checkers first, so that they never see what tests leave behind.
        check(&sides, &packages, &mut builder)?;
        test(run_context, &sides, &packages, &wanted, early, &mut builder)?
    };
    match tested {
        Tested::All(suites) => conclude(run_context, &sides, &packages, &wanted, &suites, builder),
        Tested::Stopped(report) => Ok(*report),
    }
}

/// Whether to run the type checkers and linters in parallel with the tests. They must be slow enough to justify
/// separate checkouts, and the tests must not depend on anything that they build.
fn may_check_beside_tests(run_context: &RunContext, sides: &Sides, packages: &[PackagePair]) -> bool {
    let units = || packages.iter().flat_map(|package| package.base.iter().chain(&package.head));
    let has_slow_checker = units().flat_map(|unit| &unit.checkers).any(|checker| checker.is_slow());
    let are_independent = units().all(|unit| {
        let builds = unit.checkers.iter().any(|checker| checker.builds(&unit.package));
        unit.runner.is_some() && !builds && sides.head.is_cheap_to_repeat(unit)
    });
    has_slow_checker && are_independent && run_context.executor().has_free_core()
}

fn check(sides: &Sides, packages: &[PackagePair], builder: &mut ReportBuilder) -> Result<(), RunError> {
    packages.iter().try_for_each(|package| checks::judge(sides, package, packages, builder))
}

/// Runs the tests of all packages. All base runs come before any head run, because a head run could change the state of
/// shared services.
fn test<'a>(
    run_context: &RunContext,
    sides: &Sides,
    packages: &'a [PackagePair<'a>],
    wanted: &Wanted,
    early: &EarlyRuns,
    builder: &mut ReportBuilder,
) -> Result<Tested<'a>, RunError> {
    let stops = sides.inputs.mode.stops_at_first_failure;
    let bases: Vec<_> = packages.iter().map(|package| suite::run_base(sides, package)).collect::<Result<_, _>>()?;
    // Try again to run the tests that are most likely to fail ahead of the suite. Whether that is worthwhile depends on
    // the suite's duration, which may have been unknown until the base ran.
    early.run_first(run_context)?;
    let mut suites = Vec::new();
    for (package, base) in packages.iter().zip(bases) {
        let lines = package.head.as_ref().and_then(|unit| wanted.by(unit));
        suites.push((package, suite::judge(sides, package, base, lines, builder)?));
        if suites.len() < packages.len()
            && let Some(report) = early.report(builder).filter(|_| stops)
        {
            return Ok(Tested::Stopped(report.into()));
        }
    }
    Ok(Tested::All(suites))
}

/// Completes the report once all suites have run: adds gaps and coverage, checks new and edited tests, names the
/// suspected hunks and applies waivers.
fn conclude(
    run_context: &RunContext,
    sides: &Sides,
    packages: &[PackagePair],
    wanted: &Wanted,
    suites: &Suites,
    mut builder: ReportBuilder,
) -> Result<GuardReport, RunError> {
    let inputs = sides.inputs;
    // A test that only moved to another package does not count as removed, skipped or added.
    builder.transfers.settle(&mut builder.report.tests, inputs.change);
    let tests = &mut builder.report.tests;
    // Deleting one package with its tests is allowed, but the head must still run some tests. `silenced` lists the
    // packages in which the base ran tests and the head runs none.
    let runs_none = tests.tools.is_empty() && builder.report.doubts.is_empty();
    if runs_none && tests.before.ran() > 0 && tests.silenced.is_empty() {
        tests.silenced.push(RepoPath::root());
    }
    // Report problems that the tools' results do not show, such as a manifest that does not parse.
    surroundings::note(run_context, sides, packages, &mut builder)?;
    environment::note(run_context, sides, &mut builder)?;
    builder.note_absent_kinds(packages);
    // An opaque runner gives only an exit status, so no results are expected for the test files that it runs.
    let opaque =
        packages.iter().filter_map(|at| at.head.as_ref()).filter(|at| at.runner.is_some_and(|it| it.is_opaque()));
    let should_report = |file: &RepoPath| inputs.test_files.is_none() && !opaque.clone().any(|unit| unit.runs(file));
    coverage::summarise(inputs.impact, &should_report, &mut builder);
    builder.report.tests.waive(inputs.waivers);
    line_coverage::summarise(sides, wanted, suites, &mut builder)?;
    // Skip these extra checks if tests fail or the verdict is inconclusive. The author needs that result first, and it
    // should not be delayed.
    if builder.report.tests.blocking_failures().next().is_none() && builder.report.doubts.is_empty() {
        for (package, suite) in suites {
            new_flakes::find(sides, package, suite, &mut builder)?;
            rewritten::find(sides, package, suite, &mut builder)?;
        }
        let base = Checkout::new(run_context, inputs.impact.base(), Trust::Change, "the base").without_checks();
        new_tests::try_on_base(sides, &base, suites, &mut builder)?;
    }
    let mut report = builder.report;
    for test in &report.tests.flaky {
        if test.is_only_on_head { &mut report.seen_on_head } else { &mut report.seen_on_base }.add_flake(test);
    }
    suspects::name(inputs, &mut report.tests.regressions);
    report.tests.waive(inputs.waivers);
    Ok(report)
}
