//! Whether a result comes again when its test is run again on the same commit.

use super::suite_run::Definitions;
use super::{Checkout, Instance, Obstacle, ObstacleKind, RunError, Unit};
use crate::engine::model::TestId;
use crate::engine::model::test_run::Outcome;
use crate::engine::tools::{Chosen, Runner};

/// More names than this may not fit on a command line, and save little over the whole suite.
const MOST_CHOSEN: usize = 1_000;
/// The whole suite is costly, and a second run makes it unlikely that a flake passes for order dependence.
const MOST_SUITE_RUNS: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Steadiness {
    Steady,
    /// Apart from the other tests the result is the opposite; among them it comes again.
    SteadyInSuite,
    /// It both passed and failed under the same conditions.
    Mixed,
    /// Every further run gave the opposite. If the first is old, the surroundings may have changed since.
    Reversed,
    Unknown(Obstacle),
}

/// Runs the tests `reruns` times together, and those that then fare otherwise again within the whole suite.
pub fn steadiness(
    checkout: &Checkout,
    unit: &Unit,
    runner: &dyn Runner,
    tests: &[&Instance],
    reruns: u32,
) -> Result<Vec<Steadiness>, RunError> {
    let ids: Vec<TestId> =
        tests.iter().map(|at| if at.has_stable_id { at.id.clone() } else { at.id.definition() }).collect();
    let native_name = |test: &'_ Instance| test.has_stable_id || test.id.case.is_none();
    let chosen = ids.iter().zip(tests);
    let chosen: Vec<Chosen> = chosen
        .map(|(id, test)| Chosen { id, native_name: if native_name(test) { &test.native_name } else { "" } })
        .collect();

    let mut apart = vec![Tally::default(); tests.len()];
    for _ in 0..reruns {
        if apart.iter().all(|tally| tally.is_mixed() || tally.missed > 0) {
            break;
        }
        let again = checkout.run_tests(unit, runner, Some(&*chosen).filter(|chosen| chosen.len() <= MOST_CHOSEN))?;
        count(&mut apart, tests, &Definitions::of(&again.unwrap_or_default().run));
    }

    let mut in_suite = vec![Tally::default(); tests.len()];
    let mut obstacle = None;
    for _ in 0..reruns.min(MOST_SUITE_RUNS) {
        if !apart.iter().zip(&in_suite).any(|(apart, in_suite)| apart.needs_suite() && in_suite.opposite == 0) {
            break;
        }
        match checkout.run_tests(unit, runner, None)? {
            Ok(again) => count(&mut in_suite, tests, &Definitions::of(&again.run)),
            Err(found) => {
                obstacle = Some(found);
                break;
            }
        }
    }
    let vanished = || Obstacle::new(ObstacleKind::Unreadable, format!("`{}` did not run it again", runner.name()), "");
    let unknown = Steadiness::Unknown(obstacle.unwrap_or_else(vanished));
    Ok(apart.iter().zip(&in_suite).map(|(apart, in_suite)| judge(apart, in_suite).unwrap_or(unknown.clone())).collect())
}

/// Whether each result comes again every time that the suite runs in a new checkout. One that does, though reruns
/// contradicted it, was turned by files that an earlier run left behind.
pub fn holds_afresh(
    checkout: &Checkout,
    unit: &Unit,
    runner: &dyn Runner,
    tests: &[&Instance],
) -> Result<Vec<bool>, RunError> {
    let mut tallies = vec![Tally::default(); tests.len()];
    for round in 0..MOST_SUITE_RUNS {
        if tallies.iter().any(|tally| tally.same == round) {
            let again = checkout.afresh().run_tests(unit, runner, None)?;
            count(&mut tallies, tests, &Definitions::of(&again.unwrap_or_default().run));
        }
    }
    Ok(tallies.iter().map(|tally| tally.same == MOST_SUITE_RUNS).collect())
}

/// Further runs of one test, against its first.
#[derive(Clone, Debug, Default)]
struct Tally {
    same: u32,
    opposite: u32,
    missed: u32,
}

impl Tally {
    fn is_mixed(&self) -> bool {
        self.same > 0 && self.opposite > 0
    }

    fn needs_suite(&self) -> bool {
        self.same == 0
    }
}

fn count(tallies: &mut [Tally], tests: &[&Instance], again: &Definitions) {
    for (tally, test) in tallies.iter_mut().zip(tests) {
        match again.outcome_of(test) {
            None | Some(Outcome::Skipped) => tally.missed += 1,
            Some(outcome) if outcome.is_failure() == test.outcome.is_failure() => tally.same += 1,
            Some(_) => tally.opposite += 1,
        }
    }
}

fn judge(apart: &Tally, in_suite: &Tally) -> Option<Steadiness> {
    match () {
        () if in_suite.opposite > 0 && apart.same + in_suite.same == 0 => Some(Steadiness::Reversed),
        () if apart.is_mixed() || in_suite.opposite > 0 => Some(Steadiness::Mixed),
        () if apart.same > 0 => Some(Steadiness::Steady),
        () if in_suite.same == 0 => None,
        () if apart.opposite > 0 => Some(Steadiness::SteadyInSuite),
        () => Some(Steadiness::Steady),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tally() -> impl Strategy<Value = Tally> {
        (0..3u32, 0..3u32, 0..3u32).prop_map(|(same, opposite, missed)| Tally { same, opposite, missed })
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn nothing_is_steady_unless_it_came_again_and_the_suite_never_disagreed(apart in tally(), in_suite in tally()) {
            if matches!(judge(&apart, &in_suite), Some(Steadiness::Steady | Steadiness::SteadyInSuite)) {
                prop_assert!(apart.same + in_suite.same > 0 && in_suite.opposite == 0 && !apart.is_mixed());
            }
        }
    }
}
