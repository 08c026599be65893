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
mod early;
mod environment;
mod expected;
mod findings;
mod hunks;
mod judged_trees;
mod likelihood;
mod line_count;
mod line_coverage;
mod new_flakes;
mod new_tests;
mod observed;
mod package_pair;
mod quarantine;
mod reproduction;
mod result;
mod rewritten;
mod settings;
mod sorting;
mod suite;
mod surroundings;
mod suspects;
mod transfers;
mod whole_run;

use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

pub use baseline::{Baseline, record_baseline};
pub use likelihood::Suspicion;
pub use observed::Observed;
pub use quarantine::Quarantine;
pub use result::*;
use rustc_hash::FxHashSet;
pub use settings::{Select, Settings, Source};

use self::early::EarlyRuns;
use crate::engine::index::Impact;
use crate::engine::languages::PARSER_STACK_BYTES;
use crate::engine::model::{RepoPath, Silent, TestId};
use crate::engine::repo::Change;
use crate::engine::runs::{Checkout, RunContext, RunError};
use crate::engine::tools::executor::Trust;

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub change: &'a Change,
    pub impact: &'a Impact,
    pub settings: &'a Settings,
    /// Labels that protect a test, in addition to the built-in ones.
    pub protect: &'a [String],
    pub waivers: &'a [Waiver],
    pub quarantine: &'a [Quarantine],
    /// The only test files to run, by their names on either side. `None` runs all.
    pub test_files: Option<&'a BTreeSet<RepoPath>>,
    pub mode: Mode<'a>,
    /// Called only if the likeliest failures are run first.
    pub suspicion: &'a (dyn Fn() -> Suspicion + Sync),
    /// Gets the first failures that were reproduced, if other tests are still to run.
    pub on_first_failure: &'a (dyn Fn(&GuardReport) + Sync),
}

/// What differs between the App, the command line and the Action.
#[derive(Clone, Copy, Default)]
pub struct Mode<'a> {
    pub stops_at_first_failure: bool,
    /// Runs the tools even if another commit with the same files has been judged.
    pub is_rerun: bool,
    /// Identifies the change if it comes from a fork. Verdicts for a fork are never reused for any other change.
    pub fork: Option<&'a str>,
    /// The base and the head use the same services, so data that the head leaves behind can break the base's tests.
    pub shares_services: bool,
    /// `Base` if the head is on the base branch, so that later changes can use its results.
    pub head_trust: Trust,
}

/// The two sides of one change.
struct Sides<'a> {
    inputs: &'a Inputs<'a>,
    base: Checkout<'a>,
    head: Checkout<'a>,
    /// The definitions that the change adds or edits.
    edited: FxHashSet<&'a TestId>,
}

impl<'a> Sides<'a> {
    fn new(run_context: &'a RunContext<'a>, inputs: &'a Inputs<'a>) -> Self {
        let head = Checkout::new(run_context, inputs.impact.head(), inputs.mode.head_trust, "the head");
        Self { inputs, base: Self::base(run_context, inputs), head, edited: new_tests::edited_tests(inputs.impact) }
    }

    fn without_checks(self) -> Self {
        Self { base: self.base.without_checks(), head: self.head.without_checks(), ..self }
    }

    fn is_edited(&self, test: &TestId) -> bool {
        test.enclosing_definitions().any(|definition| self.edited.contains(&definition))
    }

    fn base(run_context: &'a RunContext<'a>, inputs: &Inputs<'a>) -> Checkout<'a> {
        Checkout::new(run_context, inputs.impact.base(), Trust::Base, "the base")
    }
}

pub fn run(run_context: &RunContext, inputs: &Inputs) -> Result<GuardReport, RunError> {
    run_context.choose_recipe(inputs.impact.base())?;
    let key = judged_trees::key(run_context, inputs);
    let reusable = key.as_ref().filter(|_| !inputs.mode.is_rerun);
    if let Some(report) = reusable.and_then(|key| judged_trees::recall(run_context, key, inputs)) {
        return Ok(report);
    }
    let early = EarlyRuns::new(inputs);
    let report = match run_context.executor().is_isolated() {
        true => run_with_early_runs_beside(run_context, inputs, &early)?,
        false => whole_run::run(run_context, inputs, &early)?,
    };
    if let Some(key) = key.filter(|_| !inputs.mode.stops_at_first_failure) {
        judged_trees::remember(run_context, &key, &report);
    }
    Ok(report)
}

fn run_with_early_runs_beside(
    run_context: &RunContext,
    inputs: &Inputs,
    early: &EarlyRuns,
) -> Result<GuardReport, RunError> {
    let [stop_whole, stop_early] = [(); 2].map(|()| run_context.cancellation().child());
    let (is_running, whole_run) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let (stop_whole, stop_early) = (&stop_whole, &stop_early);
        let beside = spawn(scope, move || {
            if whole_run.recv_timeout(early.delay(run_context)) != Err(RecvTimeoutError::Timeout) {
                return None;
            }
            // Ignore errors here: the run of the whole suite hits the same error, and reports it.
            let found = early.run(&run_context.for_part(&Silent, stop_early)).ok()??;
            inputs.mode.stops_at_first_failure.then(|| {
                stop_whole.cancel();
                found
            })
        });
        let whole = whole_run::run(&run_context.for_part(run_context.progress(), stop_whole), inputs, early);
        drop(is_running);
        stop_early.cancel();
        match (whole, join(beside)) {
            (Err(RunError::Cancelled), Some(first_failure)) => Ok(first_failure),
            (whole, _) => whole,
        }
    })
}

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> thread::ScopedJoinHandle<'scope, T> {
    let thread = thread::Builder::new().stack_size(PARSER_STACK_BYTES);
    thread.spawn_scoped(scope, work).expect("the system can start a thread")
}

fn join<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
