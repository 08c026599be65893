//! Uses reruns to decide whether a difference between two commits is real or flaky.
//!
//! A result that repeats in a few reruns on both sides is stable. If the reruns disagree, both sides keep running until
//! the head's failure rate is significantly higher, is clearly not higher, or time runs out.

#[cfg(test)]
mod simulation;

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::significance::p_value;
use super::{Instance, Obstacle, ObstacleKind, Rerun, RunError, Scope};
use crate::engine::model::test_run::Outcome;

/// Running the whole suite is costly, and two runs make it unlikely that a flake is mistaken for order dependence.
const MAX_SUITE_RUNS: u32 = 2;
/// The p-value threshold. It is strict because the failure rates are tested again after every round.
const SIGNIFICANCE: f64 = 0.001;
/// If time runs out with a p-value at this level, the test is neither blamed nor cleared.
const SUSPICION: f64 = 0.05;
const MAX_SAMPLES: u32 = 60;
/// A test that fails less than once in this many runs cannot be distinguished from a flake within the time budget.
const RAREST_FAILURE: u32 = 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Stability {
    Stable,
    /// The result repeats in the whole suite, but is the opposite when the test runs without the others.
    StableInSuite,
    /// It both passed and failed under the same conditions.
    Mixed,
    /// Every rerun gave the opposite result. If the first result is old, the environment may have changed since.
    Reversed,
    Unknown(Obstacle),
}

impl Stability {
    pub fn is_flaky(&self) -> bool {
        matches!(self, Self::Mixed | Self::Reversed)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub failures: u32,
    pub runs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailureRates {
    pub base: Rate,
    pub head: Rate,
}

impl FailureRates {
    pub fn is_significant(&self) -> bool {
        p_value(self.base, self.head) <= SIGNIFICANCE
    }

    /// Whether more runs could still show a difference.
    fn is_open(&self) -> bool {
        let Self { base, head } = *self;
        let is_rare = head.failures * RAREST_FAILURE < head.runs;
        let is_common_on_base = base.failures >= 2 && 2 * base.failures * head.runs >= head.failures * base.runs;
        !self.is_significant() && !is_rare && !is_common_on_base && head.runs < MAX_SAMPLES
    }

    /// Whether time ran out while the head was failing more often.
    pub fn is_undecided(&self) -> bool {
        let fails_only_on_head = self.head.failures >= 2 && self.base.failures == 0;
        self.is_open() && (fails_only_on_head || p_value(self.base, self.head) <= SUSPICION)
    }
}

/// A test whose first results differ.
pub struct Candidate<'a> {
    /// `None` where it did not run on the base.
    pub base: Option<&'a Instance>,
    pub head: &'a Instance,
    /// Whether the test has hung twice on the head. If so, it is not retried there, and gets extra runs on the base
    /// instead, where it finishes quickly.
    pub has_hung_twice: bool,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    /// Also `Stable` if the test did not run on the base.
    pub on_base: Stability,
    pub on_head: Stability,
    /// For a test that passed first on the base, failed first on the head, and then gave mixed results.
    pub rates: Option<FailureRates>,
    pub was_sampled_in_suite: bool,
    /// Over all its runs on the head.
    pub rate_on_head: Rate,
}

#[derive(Clone, Copy)]
pub struct RerunPlan {
    pub reruns: u32,
    /// The time allowed for extra runs of tests with mixed results.
    pub time_budget: Duration,
    pub is_base_cached: bool,
}

/// Returns `None` if the base's cached results are stale.
pub fn compare(
    base: &dyn Rerun,
    head: &dyn Rerun,
    candidates: &[Candidate],
    plan: RerunPlan,
) -> Result<Option<Vec<Comparison>>, RunError> {
    let mut on_base = Side::new(base, candidates.iter().map(|candidate| candidate.base));
    on_base.rerun(plan.reruns)?;
    if plan.is_base_cached && on_base.stabilities().contains(&Stability::Reversed) {
        return Ok(None);
    }
    // Leftover files show up as `Reversed` if the first run used this checkout. If the first results came from the
    // cache, the first rerun had a clean checkout and only later ones can differ, so they show up as `Mixed`.
    on_base.rule_out_leftover_files(if plan.is_base_cached { Stability::Mixed } else { Stability::Reversed })?;

    let mut on_head = Side::new(head, candidates.iter().map(|candidate| Some(candidate.head)));
    for (candidate, record) in candidates.iter().zip(&mut on_head.records) {
        if let Some(record) = record.as_mut().filter(|_| candidate.has_hung_twice) {
            record.alone.same = 1;
        }
    }
    on_head.rerun(plan.reruns)?;
    on_head.rule_out_leftover_files(Stability::Reversed)?;

    let worsened = (0..candidates.len()).filter(|&place| {
        let Candidate { base, head, .. } = &candidates[place];
        base.is_some_and(|base| !base.outcome.is_failure()) && head.outcome.is_failure()
    });
    let worsened: Vec<usize> = worsened.collect();
    confirm_weak_evidence(&mut on_base, &mut on_head, &worsened, candidates, plan.reruns)?;

    let mut comparisons: Vec<Comparison> = (on_base.stabilities().into_iter().zip(on_head.stabilities()))
        .map(|(on_base, on_head)| Comparison {
            on_base,
            on_head,
            rates: None,
            was_sampled_in_suite: false,
            rate_on_head: Rate::default(),
        })
        .collect();
    let is_unsettled = |place: &usize| {
        let Comparison { on_base, on_head, .. } = &comparisons[*place];
        let was_retried = candidates[*place].base.is_some_and(|base| base.passed_on_retry);
        on_base.is_flaky() || on_head.is_flaky() || was_retried
    };
    let unsettled = worsened.into_iter().filter(is_unsettled);
    let (in_suite, alone): (Vec<usize>, Vec<usize>) = unsettled.partition(|&place| on_head.fails_only_in_suite(place));
    let deadline = Instant::now() + plan.time_budget;
    for (scope, places) in [(Scope::Alone, alone), (Scope::Suite, in_suite)] {
        sample(&mut on_base, &mut on_head, &places, scope, deadline)?;
        for place in places {
            comparisons[place].rates = Some(rates(&on_base, &on_head, place, scope));
            comparisons[place].was_sampled_in_suite = scope == Scope::Suite;
        }
    }
    for (place, comparison) in comparisons.iter_mut().enumerate() {
        comparison.rate_on_head = on_head.rate(place, Scope::Alone);
    }
    Ok(Some(comparisons))
}

/// Runs the tests `reruns` times together, and those that then give the opposite result again within the whole suite.
pub fn stability(runner: &dyn Rerun, tests: &[&Instance], reruns: u32) -> Result<Vec<Stability>, RunError> {
    let mut side = Side::new(runner, tests.iter().copied().map(Some));
    side.rerun(reruns)?;
    Ok(side.stabilities())
}

/// Gathers more evidence when one side counts as stable despite runs that disagree, or after only two runs. It reruns
/// the other side more often, so that a flaky test is no more likely than usual to be blamed on the change.
fn confirm_weak_evidence(
    base: &mut Side,
    head: &mut Side,
    worsened: &[usize],
    candidates: &[Candidate],
    reruns: u32,
) -> Result<(), RunError> {
    for round in 0..2 * reruns {
        let is_weak_on_head =
            |place: usize| candidates[place].has_hung_twice || (round < reruns && head.is_weak(place));
        let places = worsened.iter().copied().filter(|&place| base.is_plain(place) && is_weak_on_head(place));
        base.run(&places.collect::<Vec<_>>(), Scope::Alone)?;
    }
    for _ in 0..reruns {
        let places = worsened.iter().copied().filter(|&place| head.is_plain(place) && base.is_weak(place));
        head.run(&places.collect::<Vec<_>>(), Scope::Alone)?;
    }
    Ok(())
}

fn sample(base: &mut Side, head: &mut Side, places: &[usize], scope: Scope, deadline: Instant) -> Result<(), RunError> {
    let mut open = places.to_vec();
    for _ in 0..2 * MAX_SAMPLES {
        open.retain(|&place| rates(base, head, place, scope).is_open() && !head.has_missed(place, scope));
        if open.is_empty() || Instant::now() >= deadline {
            break;
        }
        // Run the base only if it has fewer runs and the head has failed at least twice. A single failure on the head
        // is too little to compare.
        let (base_is_behind, others): (Vec<usize>, Vec<usize>) = open.iter().partition(|&&place| {
            let FailureRates { base, head } = rates(base, head, place, scope);
            head.failures >= 2 && base.runs < head.runs
        });
        base.run(&base_is_behind, scope)?;
        head.run(&others, scope)?;
    }
    Ok(())
}

fn rates(base: &Side, head: &Side, place: usize, scope: Scope) -> FailureRates {
    FailureRates { base: base.rate(place, scope), head: head.rate(place, scope) }
}

/// The reruns on one commit.
struct Side<'a> {
    runner: &'a dyn Rerun,
    /// `None` for a test that did not run on this commit.
    records: Vec<Option<Record<'a>>>,
    obstacle: Option<Obstacle>,
}

/// One test's reruns, compared with its first result.
struct Record<'a> {
    first: &'a Instance,
    alone: Tally,
    in_suite: Tally,
    afresh: Tally,
}

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    same: u32,
    opposite: u32,
    missed: u32,
}

impl Tally {
    fn is_mixed(&self) -> bool {
        self.same > 0 && self.opposite > 0
    }
}

impl Record<'_> {
    /// `None` if it never ran again.
    fn stability(&self) -> Option<Stability> {
        let Self { alone, in_suite, afresh, .. } = self;
        if afresh.same == MAX_SUITE_RUNS {
            Some(Stability::Stable)
        } else if in_suite.opposite > 0 && alone.same + in_suite.same == 0 {
            Some(Stability::Reversed)
        } else if alone.is_mixed() || in_suite.opposite > 0 {
            Some(Stability::Mixed)
        } else if alone.same + in_suite.same == 0 {
            None
        } else if alone.opposite > 0 {
            Some(Stability::StableInSuite)
        } else {
            Some(Stability::Stable)
        }
    }
}

impl<'a> Side<'a> {
    fn new(runner: &'a dyn Rerun, tests: impl Iterator<Item = Option<&'a Instance>>) -> Self {
        let record =
            |first| Record { first, alone: Tally::default(), in_suite: Tally::default(), afresh: Tally::default() };
        Self { runner, records: tests.map(|test| test.map(record)).collect(), obstacle: None }
    }

    fn places(&self, is_wanted: impl Fn(&Record) -> bool) -> Vec<usize> {
        (0..self.records.len()).filter(|&place| self.holds(place, &is_wanted)).collect()
    }

    fn holds(&self, place: usize, condition: impl Fn(&Record) -> bool) -> bool {
        self.records[place].as_ref().is_some_and(condition)
    }

    fn run(&mut self, places: &[usize], scope: Scope) -> Result<(), RunError> {
        let tests: Vec<&Instance> = places.iter().flat_map(|&place| &self.records[place]).map(|at| at.first).collect();
        if tests.is_empty() {
            return Ok(());
        }
        let outcomes = self.runner.outcomes(&tests, scope)?.unwrap_or_else(|obstacle| {
            self.obstacle = Some(obstacle);
            vec![None; tests.len()]
        });
        for (&place, outcome) in places.iter().zip(outcomes) {
            let Some(record) = &mut self.records[place] else { continue };
            let tally = match scope {
                Scope::Alone => &mut record.alone,
                Scope::Suite => &mut record.in_suite,
                Scope::FreshCheckout => &mut record.afresh,
            };
            match outcome {
                None | Some(Outcome::Skipped) => tally.missed += 1,
                Some(outcome) if outcome.is_failure() == record.first.outcome.is_failure() => tally.same += 1,
                Some(_) => tally.opposite += 1,
            }
        }
        Ok(())
    }

    fn rerun(&mut self, reruns: u32) -> Result<(), RunError> {
        let untried = self.places(|record| record.alone.same == 0);
        for _ in 0..reruns {
            if untried.iter().all(|&place| self.holds(place, |at| at.alone.is_mixed() || at.alone.missed > 0)) {
                break;
            }
            self.run(&untried, Scope::Alone)?;
        }
        for _ in 0..reruns.min(MAX_SUITE_RUNS) {
            if self.obstacle.is_none() {
                self.run(&self.places(|at| at.alone.same == 0 && at.in_suite.opposite == 0), Scope::Suite)?;
            }
        }
        Ok(())
    }

    /// Reruns, in clean checkouts, the tests whose stability is `sign`. If the first result repeats every time,
    /// leftover files caused the difference, and the test is marked stable.
    fn rule_out_leftover_files(&mut self, sign: Stability) -> Result<(), RunError> {
        for round in 0..MAX_SUITE_RUNS {
            let places = self.places(|at| at.stability().as_ref() == Some(&sign) && at.afresh.same == round);
            self.run(&places, Scope::FreshCheckout)?;
        }
        Ok(())
    }

    fn stabilities(&self) -> Vec<Stability> {
        let vanished = || Obstacle::new(ObstacleKind::Unreadable, "the runner did not run it again".to_owned(), "");
        let unknown = || Stability::Unknown(self.obstacle.clone().unwrap_or_else(vanished));
        let of = |record: &Record| record.stability().unwrap_or_else(unknown);
        self.records.iter().map(|record| record.as_ref().map_or(Stability::Stable, of)).collect()
    }

    /// Every rerun agreed with the first.
    fn is_plain(&self, place: usize) -> bool {
        self.holds(place, |at| at.alone.same > 0 && at.alone.opposite + at.in_suite.opposite == 0)
    }

    /// It counts as stable, though some reruns disagreed.
    fn is_weak(&self, place: usize) -> bool {
        let is_stable = |at: &Record| matches!(at.stability(), Some(Stability::Stable | Stability::StableInSuite));
        self.holds(place, |at| is_stable(at) && at.alone.opposite + at.in_suite.opposite > 0)
    }

    fn fails_only_in_suite(&self, place: usize) -> bool {
        self.holds(place, |at| at.alone.same == 0 && at.in_suite.same + at.afresh.same > 0)
    }

    fn has_missed(&self, place: usize, scope: Scope) -> bool {
        self.holds(place, |at| if scope == Scope::Alone { at.alone.missed > 0 } else { at.in_suite.missed > 0 })
    }

    /// The failure rate over all runs. If `scope` is not [`Scope::Alone`], the runs of the test in isolation are not
    /// counted.
    fn rate(&self, place: usize, scope: Scope) -> Rate {
        let Some(record) = &self.records[place] else { return Rate::default() };
        let alone = if scope == Scope::Alone { record.alone } else { Tally::default() };
        let same = 1 + alone.same + record.in_suite.same + record.afresh.same;
        let opposite = alone.opposite + record.in_suite.opposite + record.afresh.opposite;
        let failed_try = u32::from(record.first.passed_on_retry);
        let failures = if record.first.outcome.is_failure() { same } else { opposite + failed_try };
        Rate { failures, runs: same + opposite + failed_try }
    }
}

impl Comparison {
    /// Whether a test that failed first on the head is the change's fault.
    pub fn blames_head(&self) -> bool {
        match self.rates {
            Some(rates) => rates.is_significant(),
            None => [&self.on_base, &self.on_head]
                .iter()
                .all(|side| matches!(side, Stability::Stable | Stability::StableInSuite)),
        }
    }
}
