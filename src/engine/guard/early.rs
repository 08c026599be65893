//! Runs the tests that are most likely to fail separately, so that a regression can be reported before the whole suite
//! has finished.
//!
//! These early runs use their own checkouts, and never count towards a passing verdict.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::builder::ReportBuilder;
use super::package_pair::{self, PackagePair};
use super::{GuardReport, Inputs, Sides, likelihood, suite, suspects};
use crate::engine::model::RepoPath;
use crate::engine::runs::{RunContext, RunError, SuiteRun};
use crate::engine::wording::GuardGap;

/// A suite counts as long from this duration. For a shorter one, early runs would hardly report a failure sooner.
const LONG_SUITE: Duration = Duration::from_secs(20);
/// The minimum time that a short suite runs before the early runs start alongside it. The next constant is the delay
/// for a suite of unknown duration.
const SHORTEST_DELAY: Duration = Duration::from_secs(5);
const DELAY_IF_UNKNOWN: Duration = Duration::from_secs(10);

pub(super) struct EarlyRuns<'a> {
    inputs: &'a Inputs<'a>,
    has_run: AtomicBool,
    has_reported: AtomicBool,
}

impl<'a> EarlyRuns<'a> {
    pub fn new(inputs: &'a Inputs<'a>) -> Self {
        Self { inputs, has_run: AtomicBool::new(false), has_reported: AtomicBool::new(false) }
    }

    /// How long to wait before starting the early runs alongside the whole suite.
    pub fn delay(&self, run_context: &RunContext) -> Duration {
        match self.base_runs(run_context).map(|runs| duration_of(&runs)) {
            _ if self.inputs.mode.stops_at_first_failure => Duration::ZERO,
            Some(usual) if usual >= LONG_SUITE => Duration::ZERO,
            Some(usual) => usual.saturating_mul(3).max(SHORTEST_DELAY),
            None => DELAY_IF_UNKNOWN,
        }
    }

    /// Does the early runs before the whole suite, if the suite is known to be long and there is no sandbox. Without a
    /// sandbox, concurrent runs could compete for a port or a database. Does nothing if services are shared, since the
    /// early runs could leave data behind that affects the whole suite.
    pub fn run_first(&self, run_context: &RunContext) -> Result<Option<GuardReport>, RunError> {
        if run_context.executor().is_isolated()
            || self.inputs.mode.shares_services
            || !self.delay(run_context).is_zero()
        {
            return Ok(None);
        }
        self.run(run_context)
    }

    /// Reports the first failures that are reproduced, and returns them. Only the first call does anything.
    pub fn run(&self, run_context: &RunContext) -> Result<Option<GuardReport>, RunError> {
        if self.has_run.swap(true, Ordering::Relaxed) {
            return Ok(None);
        }
        let impact = self.inputs.impact;
        let mut ranked = likelihood::rank(impact, &(self.inputs.suspicion)());
        ranked.retain(|(file, _)| self.inputs.test_files.is_none_or(|files| files.contains(*file)));
        let base_runs = self.base_runs(run_context);
        let mut costs: BTreeMap<&RepoPath, f64> = BTreeMap::new();
        match &base_runs {
            Some(runs) => {
                for result in runs.iter().flat_map(|suite| &suite.run.results).filter(|result| !result.id.is_step()) {
                    *costs.entry(&result.id.file).or_default() += result.seconds;
                }
            }
            // Without timings, each test counts as a tenth of a second.
            None => impact.head().tests().iter().for_each(|test| *costs.entry(&test.id.file).or_default() += 0.1),
        }
        let may_be_long = run_context.executor().is_isolated() || self.inputs.mode.stops_at_first_failure;
        let batches = likelihood::batches(&ranked, &costs, 1.0, may_be_long);

        let inputs: Vec<Inputs> =
            batches.iter().map(|files| Inputs { test_files: Some(files), ..*self.inputs }).collect();
        let mut sides = Sides::new(run_context, self.inputs).without_checks();
        let packages = package_pair::of(run_context, self.inputs);
        for inputs in &inputs {
            sides.inputs = inputs;
            if let Some(report) = self.judge(&sides, &packages)? {
                return Ok(Some(report));
            }
        }
        Ok(None)
    }

    fn judge(&self, sides: &Sides, packages: &[PackagePair]) -> Result<Option<GuardReport>, RunError> {
        for package in packages {
            let mut files = sides.inputs.test_files.into_iter().flatten();
            let unit = package.latest();
            if unit.runner.is_none_or(|runner| runner.is_opaque()) || !files.any(|file| unit.runs(file)) {
                continue;
            }
            let mut builder = ReportBuilder::new(self.inputs.change);
            suite::judge(sides, package, suite::run_base(sides, package)?, None, &mut builder)?;
            if let Some(report) = self.report(&builder) {
                return Ok(Some(report));
            }
        }
        Ok(None)
    }

    /// If there are blocking failures so far, returns a report that contains only the failures. The first such report
    /// is also passed to `on_first_failure`.
    pub fn report(&self, builder: &ReportBuilder) -> Option<GuardReport> {
        let so_far = &builder.report.tests;
        let mut report = ReportBuilder::new(self.inputs.change).report;
        let tests = &mut report.tests;
        tests.tools.clone_from(&so_far.tools);
        (tests.before, tests.after) = (so_far.before, so_far.after);
        tests.regressions.clone_from(&so_far.regressions);
        tests.new_failures.clone_from(&so_far.new_failures);
        tests.waive(self.inputs.waivers);
        tests.blocking_failures().next().filter(|_| builder.report.doubts.is_empty())?;
        suspects::name(self.inputs, &mut tests.regressions);
        if !self.has_reported.swap(true, Ordering::Relaxed) {
            (self.inputs.on_first_failure)(&report);
        }
        report.gaps.push(GuardGap::StoppedAtFirstFailure.into());
        Some(report)
    }

    /// The base's cached results, if every package has them.
    fn base_runs(&self, run_context: &RunContext) -> Option<Vec<SuiteRun>> {
        let base = Sides::base(run_context, self.inputs);
        let units = run_context.units(self.inputs.impact.base().snapshot());
        let tested = units.iter().filter_map(|unit| Some((unit, unit.runner?)));
        tested.map(|(unit, runner)| Some(base.recall(unit, runner, None)?.unwrap_or_default())).collect()
    }
}

fn duration_of(runs: &[SuiteRun]) -> Duration {
    Duration::try_from_secs_f64(runs.iter().map(|suite| suite.seconds).sum()).unwrap_or_default()
}
