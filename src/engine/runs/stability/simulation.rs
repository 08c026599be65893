//! Simulates the rerun policy on tests that fail at random.

use std::cell::{Cell, RefCell};

use super::*;
use crate::engine::model::TestId;
use crate::engine::runs::Attempt;

const SIMULATIONS: u32 = 1_000;

struct Random<'a> {
    failure_rate: f64,
    dice: &'a RefCell<fastrand::Rng>,
    runs: Cell<u32>,
}

impl Random<'_> {
    fn outcome(&self) -> Outcome {
        self.runs.set(self.runs.get() + 1);
        if self.dice.borrow_mut().f64() < self.failure_rate { Outcome::Failed } else { Outcome::Passed }
    }

    fn first_run(&self) -> Instance {
        Instance::unreported(TestId::new("t.py", Vec::new(), "test"), 1, self.outcome())
    }
}

impl Rerun for Random<'_> {
    fn outcomes(&self, tests: &[&Instance], _: Scope) -> Result<Attempt<Vec<Option<Outcome>>>, RunError> {
        Ok(Ok(tests.iter().map(|_| Some(self.outcome())).collect()))
    }
}

#[derive(Debug, Default)]
struct Totals {
    /// The simulations in which the base passed first and the head failed first.
    differing: u32,
    blamed: u32,
    most_runs: u32,
}

/// With `hangs`, each failure is a hang, which counts only if it repeats immediately when the test runs alone.
fn simulate(base_rate: f64, head_rate: f64, hangs: bool) -> Totals {
    let dice = RefCell::new(fastrand::Rng::with_seed((base_rate * 1e4 + head_rate * 1e2) as u64));
    let mut totals = Totals::default();
    for _ in 0..SIMULATIONS {
        let [base, head] =
            [base_rate, head_rate].map(|failure_rate| Random { failure_rate, dice: &dice, runs: 0.into() });
        let (before, after) = (base.first_run(), head.first_run());
        if before.outcome.is_failure() || !after.outcome.is_failure() || (hangs && !head.outcome().is_failure()) {
            continue;
        }
        let candidate = Candidate { base: Some(&before), head: &after, has_hung_twice: hangs };
        let plan = RerunPlan { reruns: 3, time_budget: Duration::from_secs(3_600), is_base_cached: false };
        let comparisons = compare(&base, &head, &[candidate], plan).unwrap().unwrap();
        totals.differing += 1;
        totals.blamed += u32::from(comparisons[0].blames_head());
        totals.most_runs = totals.most_runs.max(base.runs.get() + head.runs.get());
    }
    totals
}

#[test]
fn a_test_that_is_equally_flaky_on_both_sides_is_blamed_at_most_once_in_a_hundred() {
    for percent in [1, 2, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50] {
        for hangs in [false, true] {
            let rate = f64::from(percent) / 100.0;
            let totals = simulate(rate, rate, hangs);
            println!("{percent}%, hangs: {hangs}: {totals:?}");
            assert!(totals.blamed <= SIMULATIONS / 100, "at {percent}%, hangs: {hangs}: {totals:?}");
        }
    }
}

#[test]
fn a_stable_test_that_becomes_intermittent_is_blamed_once_it_has_failed() {
    for (base_rate, head_rate, least_percent) in [(0.0, 0.5, 98), (0.0, 0.3, 90), (0.05, 1.0, 95)] {
        let totals = simulate(base_rate, head_rate, false);
        println!("{base_rate} to {head_rate}: {totals:?}");
        assert!(totals.blamed * 100 >= totals.differing * least_percent, "{base_rate} to {head_rate}: {totals:?}");
    }
}

#[test]
fn a_plain_regression_costs_no_more_than_its_reruns() {
    let totals = simulate(0.0, 1.0, false);
    assert_eq!((totals.blamed, totals.most_runs), (SIMULATIONS, 8));
}
