//! A pass: run the suite, put each candidate through the gate, and try each change set before proposing it.

mod budget;
mod change_sets;
mod editing;
mod exemptions;
mod gate;
mod initial_runs;
mod proof;
mod trial;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use self::gate::RemovalGate;
use self::initial_runs::InitialRuns;
use super::decision::{Action, Curation, Pass, Ruling};
use super::parsed_tests::ParsedTests;
use super::{Inputs, MIN_DAYS, scan};
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::test_run::TestRun;
use crate::engine::model::{Cancellation, Gap, Silent};
use crate::engine::mutation::runner::MutantRunner;
use crate::engine::repo::RepoError;
use crate::engine::requirements::Trace;
use crate::engine::runs::{
    Budget, Checkout, Overlay, PatchedCheckout, Preemption, RunContext, RunError, Schedule, Setup,
};
use crate::engine::tools::executor::{Executor, Trust};
use crate::engine::wording::CuratorGap;

/// What a pass needs in addition to a scan's inputs.
pub struct PassOptions<'a> {
    pub pass: Pass,
    pub setup: Setup,
    pub executor: &'a dyn Executor,
    pub cancellation: &'a Cancellation,
    pub preemption: Preemption,
    /// For the whole pass. With `None`, it is derived from the time that the suite takes.
    pub budget: Option<Duration>,
    /// What earlier parts of this pass took, if it was interrupted.
    pub spent: Duration,
    pub trace: &'a Trace,
    /// Ids of tests that await a rewrite.
    pub flagged: &'a [String],
    /// Ids or names of the tests that guard entries of the register.
    pub registered: &'a [String],
    /// Ids of the tests that open pull requests would remove.
    pub proposed: &'a BTreeSet<String>,
    pub rulings: &'a [Ruling],
}

/// The results and coverage of the unchanged suite, for the caller to store.
pub struct Observed {
    pub run: TestRun,
    pub map: CoverageMap,
}

#[derive(Debug, thiserror::Error)]
pub enum PassError {
    #[error(
        "the quarterly pass needs {MIN_DAYS} days of test history, and there are {0} days on record. \
         The sprint pass works with any history"
    )]
    TooLittleHistory(u32),
    #[error("no test ran, so nothing can be proven. {}", .0.message)]
    NothingRan(Gap),
    #[error("no test ran, so nothing can be proven. No test runner was detected, or it found no tests.")]
    NoTests,
    #[error(transparent)]
    Repo(#[from] RepoError),
    #[error(transparent)]
    Run(#[from] RunError),
}

pub fn run(inputs: &Inputs, options: &PassOptions) -> Result<(Curation, Observed), PassError> {
    let index = inputs.index;
    let days_on_record = inputs.history.days();
    let started = Instant::now();
    if options.pass == Pass::Quarterly && days_on_record < MIN_DAYS {
        return Err(PassError::TooLittleHistory(days_on_record));
    }
    let cache = &*inputs.indexer.cache;
    let progress = inputs.indexer.progress;
    // The runs are many and short, so they report no progress. The pass reports its own steps.
    let run_context = RunContext::new(options.setup.clone(), options.executor, cache, &Silent, options.cancellation);
    run_context.choose_recipe(index)?;
    let checkout = Checkout::new(&run_context, index, Trust::Base, index.snapshot().commit().short());
    let parsed_tests = ParsedTests::new(index);
    // The budget depends on the suite's time, so it is set below and not in the schedule.
    let schedule = Schedule::new(None, options.preemption.clone(), inputs.indexer.cache.clone());
    let mut patched = PatchedCheckout::new(checkout, &schedule, Overlay::default());
    patched.units.retain(|unit| unit.runner.is_some());
    let initial_runs = InitialRuns::take(&patched, inputs.history, progress)?;
    let inputs = &Inputs { map: Some(&initial_runs.map), ..*inputs };
    let found = scan::classify(&parsed_tests, inputs)?;

    let allowed = options.budget.unwrap_or_else(|| budget::default_time(&initial_runs));
    let budget = Budget::new(started, allowed).less(options.spent);
    let trial_seconds = change_sets::time_for_trials(&found.findings, options.pass, &initial_runs);
    let for_mutants = budget.less(Duration::from_secs_f64(trial_seconds));
    let mutant_runner = MutantRunner::new(&patched, initial_runs.runnable_tests(), &options.setup, cache, for_mutants);
    let mut removal_gate =
        RemovalGate::new(inputs, options, &parsed_tests, mutant_runner, &initial_runs, &found.findings);
    let mut rows = removal_gate.decide_all()?;
    let (change_sets, after) = change_sets::build(&parsed_tests, &patched, &initial_runs, budget, progress, &mut rows)?;
    let mut gaps = [found.gaps.clone(), initial_runs.gaps.clone(), patched.checkout.gaps().to_vec()].concat();
    if let late @ 1.. = rows.iter().filter(|row| row.decision.is_out_of_time).count() {
        gaps.push(CuratorGap::OutOfTime { count: late }.into());
    }
    let is_wanted = |row: &gate::Row| row.decision.class.is_some() && row.decision.action == Action::Keep;
    let is_unproven =
        |row: &&gate::Row| row.decision.is_out_of_time || is_wanted(row) && !initial_runs.is_measured(row.test);
    let curation = Curation {
        pass: options.pass,
        commit: index.snapshot().commit(),
        days_on_record,
        unproven: rows.iter().filter(is_unproven).map(|row| row.decision.id.clone()).collect(),
        decisions: rows.into_iter().map(|row| row.decision).collect(),
        change_sets,
        before: initial_runs.figures(),
        after,
        executable_lines: initial_runs.executable_lines(),
        mutants_run: removal_gate.mutants_run(),
        flaky: initial_runs.flaky(),
        untested: initial_runs.untested(),
        gaps,
    };
    Ok((curation, Observed { run: initial_runs.whole_run(), map: initial_runs.map.clone() }))
}
