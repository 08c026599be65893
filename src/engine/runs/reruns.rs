//! Runs tests again on one commit.

use std::time::Duration;

use super::suite_run::Definitions;
use super::{Attempt, Checkout, Instance, RunError, StoppedTest, Unit, Watched};
use crate::engine::model::test_run::{Outcome, TestRun};
use crate::engine::tools::{Chosen, RunMode, Runner};

/// With more tests than this, the names may not fit on a command line, and selecting them is barely faster than running
/// the whole suite.
pub const MAX_CHOSEN: usize = 1_000;

/// What else runs together with the tests that are rerun.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Alone,
    Suite,
    /// The whole suite in a new checkout, without the files that earlier runs have left.
    FreshCheckout,
}

pub trait Rerun {
    /// Runs the tests once more. An outcome is `None` where the test did not run.
    fn outcomes(&self, tests: &[&Instance], scope: Scope) -> Result<Attempt<Vec<Option<Outcome>>>, RunError>;
}

pub struct Rerunner<'a> {
    pub checkout: &'a Checkout<'a>,
    /// `None` where the commit lacks the package.
    pub unit: Option<&'a Unit<'a>>,
    /// The tests that hung or crashed on either side. Their time limits apply to both.
    pub stopped: &'a [StoppedTest],
    /// Whether they hung or crashed on this side. If so, each runs separately, so that it cannot stop the others.
    pub isolates: bool,
}

impl Rerun for Rerunner<'_> {
    fn outcomes(&self, tests: &[&Instance], scope: Scope) -> Result<Attempt<Vec<Option<Outcome>>>, RunError> {
        let mut outcomes = vec![None; tests.len()];
        let Some((unit, runner)) = self.unit.and_then(|unit| Some((unit, unit.runner?))) else {
            return Ok(Ok(outcomes));
        };
        let (apart, together): (Vec<usize>, Vec<usize>) = (0..tests.len())
            .partition(|&place| self.isolates && scope == Scope::Alone && self.stop_of(tests[place]).is_some());
        let mut groups: Vec<Vec<usize>> = apart.into_iter().map(|place| vec![place]).collect();
        if !together.is_empty() {
            groups.push(together);
        }
        for places in groups {
            let group: Vec<&Instance> = places.iter().map(|&place| tests[place]).collect();
            match read(&group, self.run(unit, runner, &group, scope)?, scope) {
                Ok(found) => places.into_iter().zip(found).for_each(|(place, outcome)| outcomes[place] = outcome),
                Err(_) if scope == Scope::Alone => {}
                Err(obstacle) => return Ok(Err(obstacle)),
            }
        }
        Ok(Ok(outcomes))
    }
}

impl Rerunner<'_> {
    fn stop_of(&self, test: &Instance) -> Option<&StoppedTest> {
        self.stopped.iter().find(|stopped| stopped.id == test.id.definition())
    }

    fn run(&self, unit: &Unit, runner: &dyn Runner, tests: &[&Instance], scope: Scope) -> Result<Watched, RunError> {
        let selectors: Vec<_> = tests.iter().map(|test| test.selector()).collect();
        let chosen: Vec<Chosen> = selectors.iter().map(|(id, native_name)| Chosen { id, native_name }).collect();
        let chosen = Some(&*chosen).filter(|chosen| scope == Scope::Alone && chosen.len() <= MAX_CHOSEN);
        let limits: Option<Vec<Duration>> = self.stopped.iter().map(|stopped| stopped.stall_limit).collect();
        let mode = RunMode {
            stall_limit: limits.and_then(|limits| limits.into_iter().max()),
            runs_only_chosen_tests: chosen.is_some() && !self.stopped.is_empty(),
            runs_steps: chosen.is_none() && tests.iter().any(|test| test.id.is_step()),
            ..RunMode::default()
        };
        match scope {
            Scope::FreshCheckout => self.checkout.afresh().run_watched(unit, runner, chosen, mode),
            Scope::Alone | Scope::Suite => self.checkout.run_watched(unit, runner, chosen, mode),
        }
    }
}

/// A test that was running when the run hung or crashed counts as failed.
fn read(tests: &[&Instance], watched: Watched, scope: Scope) -> Attempt<Vec<Option<Outcome>>> {
    let Some(interruption) = watched.interruption else {
        let suite = watched.result?;
        let again = Definitions::of(&suite.run);
        return Ok(tests.iter().map(|test| again.outcome_of(test)).collect());
    };
    let finished = TestRun { results: interruption.finished, ..TestRun::default() };
    let again = Definitions::of(&finished);
    let ran_alone = scope == Scope::Alone && tests.len() == 1;
    let outcome = |test: &&Instance| {
        let is_guilty = match interruption.running.as_slice() {
            [] => ran_alone,
            [running] => running.id.definition() == test.id.definition(),
            _ => ran_alone,
        };
        if is_guilty { Some(Outcome::Failed) } else { again.outcome_of(test) }
    };
    let outcomes: Vec<Option<Outcome>> = tests.iter().map(outcome).collect();
    match watched.result {
        Err(obstacle) if outcomes.iter().all(Option::is_none) => Err(obstacle),
        _ => Ok(outcomes),
    }
}
