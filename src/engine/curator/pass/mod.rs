//! A pass: run the suite, put each candidate through the gate, and try each change set before proposing it.

mod budget;
mod change_sets;
mod editing;
mod exemptions;
mod gate;
mod proof;
mod survey;
mod trial;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use self::gate::Judge;
use self::survey::Survey;
use super::decision::{Action, Curation, Pass, Ruling};
use super::library::Library;
use super::{FEWEST_DAYS, Inputs, scan};
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::test_run::TestRun;
use crate::engine::model::{Cancellation, Gap, Silent};
use crate::engine::mutation::runner::Seeder;
use crate::engine::repo::RepoError;
use crate::engine::requirements::Trace;
use crate::engine::runs::{Budget, Checkout, Lab, Overlay, PatchedCheckout, Preemption, RunError, Schedule, Setup};
use crate::engine::tools::executor::{Executor, Trust};

/// What a pass needs beyond what a scan does.
pub struct Brief<'a> {
    pub pass: Pass,
    pub setup: Setup,
    pub executor: &'a dyn Executor,
    pub cancellation: &'a Cancellation,
    pub preemption: Preemption,
    /// For the whole pass. `None` follows from the time that the suite takes.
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

/// The unchanged suite's run, which is worth keeping.
pub struct Observed {
    pub run: TestRun,
    pub map: CoverageMap,
}

#[derive(Debug, thiserror::Error)]
pub enum PassError {
    #[error(
        "the quarterly pass needs {FEWEST_DAYS} days of test history, and there are {0} days on record. \
         The sprint pass works with any history"
    )]
    TooLittleHistory(u32),
    #[error("no test ran, so nothing can be proven. {0}")]
    NothingRan(String),
    #[error(transparent)]
    Repo(#[from] RepoError),
    #[error(transparent)]
    Run(#[from] RunError),
}

pub fn run(inputs: &Inputs, brief: &Brief) -> Result<(Curation, Observed), PassError> {
    let (index, days_on_record, started) = (inputs.index, inputs.history.days(), Instant::now());
    if brief.pass == Pass::Quarterly && days_on_record < FEWEST_DAYS {
        return Err(PassError::TooLittleHistory(days_on_record));
    }
    let (cache, progress) = (&*inputs.indexer.cache, inputs.indexer.progress);
    // Runs are many and short: a pass tells of its own steps instead.
    let lab = Lab::new(brief.setup.clone(), brief.executor, cache, &Silent, brief.cancellation);
    let checkout = Checkout::new(&lab, index, Trust::Base, index.snapshot().commit().short());
    let library = Library::new(index);
    // The budget depends on the suite's time, so it is set below and not in the schedule.
    let schedule = Schedule::new(None, brief.preemption.clone(), inputs.indexer.cache.clone());
    let mut rig = PatchedCheckout::new(checkout, &schedule, Overlay::default());
    rig.units.retain(|unit| unit.runner.is_some());
    let survey = Survey::take(&rig, inputs.history, progress)?;
    let inputs = &Inputs { map: Some(&survey.map), ..*inputs };
    let found = scan::classify(&library, inputs)?;

    let allowed = brief.budget.unwrap_or_else(|| budget::default_time(&survey));
    let budget = Budget::new(started, allowed).less(brief.spent);
    let for_faults =
        budget.less(Duration::from_secs_f64(change_sets::time_for_trials(&found.findings, brief.pass, &survey)));
    let seeder = Seeder::new(&rig, survey.runnable_tests(), &brief.setup, cache, for_faults);
    let mut judge = Judge::new(inputs, brief, &library, seeder, &survey, &found.findings);
    let mut rows = judge.decide_all()?;
    let (change_sets, after) = change_sets::build(&library, &rig, &survey, budget, progress, &mut rows)?;
    let mut gaps = [found.gaps.clone(), survey.gaps.clone(), rig.checkout.gaps().to_vec()].concat();
    if let late @ 1.. = rows.iter().filter(|row| row.decision.is_out_of_time).count() {
        let message = format!(
            "The time budget ended before the proof of {late} of the tests, and they are kept. \
             Run the pass again to go on from there."
        );
        gaps.push(Gap::new("out-of-time", message));
    }
    let is_wanted = |row: &gate::Row| row.decision.class.is_some() && row.decision.action == Action::Keep;
    let is_unproven = |row: &&gate::Row| row.decision.is_out_of_time || is_wanted(row) && !survey.is_measured(row.test);
    let curation = Curation {
        pass: brief.pass,
        commit: index.snapshot().commit(),
        days_on_record,
        unproven: rows.iter().filter(is_unproven).map(|row| row.decision.id.clone()).collect(),
        decisions: rows.into_iter().map(|row| row.decision).collect(),
        change_sets,
        before: survey.figures(),
        after,
        executable_lines: survey.executable_lines(),
        faults_seeded: judge.faults_seeded(),
        flaky: survey.flaky(),
        untested: survey.untested(),
        gaps,
    };
    Ok((curation, Observed { run: survey.whole_run(), map: survey.map.clone() }))
}
