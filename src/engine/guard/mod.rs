//! Runs tests, type checkers and linters on the merge base and on the head, and judges only the difference.

mod authorship;
mod baseline;
mod builder;
mod carried_over;
mod causes;
mod checks;
pub mod ci;
mod classes;
mod coverage;
mod environment;
mod expected;
mod findings;
mod hunks;
mod line_coverage;
mod new_tests;
mod observed;
mod package_pair;
mod reproduction;
mod result;
mod rewritten;
mod settings;
mod sorting;
mod suite;
mod surroundings;
mod suspects;
mod transfers;

use std::collections::BTreeSet;

pub use baseline::{Baseline, record_baseline};
pub use observed::Observed;
pub use result::*;
pub use settings::{Select, Settings, Source};

use self::builder::ReportBuilder;
use crate::engine::index::Impact;
use crate::engine::model::RepoPath;
use crate::engine::repo::Change;
use crate::engine::runs::{Checkout, RunContext, RunError};
use crate::engine::tools::executor::Trust;

pub struct Inputs<'a> {
    pub change: &'a Change,
    pub impact: &'a Impact,
    pub settings: &'a Settings,
    /// Labels that protect a test, in addition to the built-in ones.
    pub protect: &'a [String],
    pub waivers: &'a [Waiver],
    /// The only test files to run, by their names on either side. `None` runs all.
    pub test_files: Option<&'a BTreeSet<RepoPath>>,
}

/// The two sides of one change.
struct Sides<'a> {
    inputs: &'a Inputs<'a>,
    base: Checkout<'a>,
    head: Checkout<'a>,
}

pub fn run(run_context: &RunContext, inputs: &Inputs) -> Result<GuardReport, RunError> {
    run_context.choose_recipe(inputs.impact.base())?;
    let mut builder = ReportBuilder::new(inputs.change);
    let sides = Sides {
        inputs,
        base: Checkout::new(run_context, inputs.impact.base(), Trust::Base, "the base"),
        head: Checkout::new(run_context, inputs.impact.head(), Trust::Change, "the head"),
    };
    let packages = package_pair::of(run_context, inputs);
    // Checkers first, so that they never see what tests leave behind.
    for package in &packages {
        checks::judge(&sides, package, &packages, &mut builder)?;
    }
    let wanted = line_coverage::Wanted::find(&sides, &packages);
    let mut suites = Vec::new();
    for package in &packages {
        let lines = package.head.as_ref().and_then(|unit| wanted.by(unit));
        suites.push((package, suite::judge(&sides, package, lines, &mut builder)?));
    }
    builder.transfers.settle(&mut builder.report.tests, inputs.change);
    let tests = &mut builder.report.tests;
    // Deleting one package with its tests is allowed, but the head must still run some tests.
    let runs_none = tests.tools.is_empty() && builder.report.doubts.is_empty();
    if runs_none && tests.before.ran() > 0 && tests.silenced.is_empty() {
        tests.silenced.push(RepoPath::root());
    }
    surroundings::note(run_context, &sides, &packages, &mut builder)?;
    environment::note(run_context, &sides, &mut builder)?;
    builder.note_absent_kinds(&packages);
    let opaque =
        packages.iter().filter_map(|at| at.head.as_ref()).filter(|at| at.runner.is_some_and(|it| it.is_opaque()));
    let should_report = |file: &RepoPath| inputs.test_files.is_none() && !opaque.clone().any(|unit| unit.runs(file));
    coverage::summarise(inputs.impact, &should_report, &mut builder);
    builder.report.tests.waive(inputs.waivers);
    line_coverage::summarise(&sides, &wanted, &suites, &mut builder)?;
    // While tests fail, that is all the author needs to know, and the verdict should not wait.
    if builder.report.tests.blocking_failures().next().is_none() && builder.report.doubts.is_empty() {
        for (package, suite) in &suites {
            rewritten::find(&sides, package, suite, &mut builder)?;
        }
        let base = Checkout::new(run_context, inputs.impact.base(), Trust::Change, "the base");
        new_tests::try_on_base(&sides, &base, &suites, &mut builder)?;
    }
    let mut report = builder.report;
    for test in &report.tests.flaky {
        if test.is_only_on_head { &mut report.seen_on_head } else { &mut report.seen_on_base }.add_flake(test);
    }
    suspects::name(inputs, &mut report.tests.regressions);
    report.tests.waive(inputs.waivers);
    Ok(report)
}
