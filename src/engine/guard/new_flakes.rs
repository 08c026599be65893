//! Reruns the added and edited tests, so that a flaky one is noticed before it is merged.

use std::time::{Duration, Instant};

use super::builder::ReportBuilder;
use super::package_pair::PackagePair;
use super::suite::SuiteResult;
use super::{FlakyTest, Sides, quarantine};
use crate::engine::model::test_run::Outcome;
use crate::engine::runs::{Instance, MAX_CHOSEN, Pair, Rate, Rerun, Rerunner, RunError, Scope, StoppedTest};

/// No further rerun starts after this share of the suite's time, or after `SHORTEST_BUDGET` if that is longer.
const SHARE_OF_SUITE: f64 = 0.1;
const SHORTEST_BUDGET: Duration = Duration::from_secs(10);

pub(super) fn find(
    sides: &Sides,
    package: &PackagePair,
    suite: &SuiteResult,
    builder: &mut ReportBuilder,
) -> Result<(), RunError> {
    let known = &builder.report.tests.flaky;
    let is_wanted = |pair: &&Pair| {
        let test = pair.latest();
        pair.outcomes().1 == Some(Outcome::Passed)
            && !test.id.is_step()
            && (pair.base.is_none() || sides.is_edited(&test.id))
            && known.iter().all(|flaky| flaky.id != test.id)
            && quarantine::entry_of(sides.inputs, pair).is_none()
    };
    let tests: Vec<&Instance> = suite.pairs.iter().filter(is_wanted).map(Pair::latest).take(MAX_CHOSEN).collect();
    let unit = package.head.as_ref().filter(|unit| unit.runner.is_some_and(|runner| !runner.is_opaque()));
    let Some(first) = tests.first().filter(|_| unit.is_some()) else { return Ok(()) };

    // Listing a test as stopped gives the reruns a stall limit, so that a test that hangs occasionally does not run
    // until the full time-out.
    let limit =
        [StoppedTest { id: first.id.definition(), stall_limit: Some(suite.stall_limit()), has_hung_twice: false }];
    let head = Rerunner { checkout: &sides.head, unit, stopped: &limit, isolates: false };
    let budget = Duration::try_from_secs_f64(suite.seconds * SHARE_OF_SUITE).unwrap_or_default().max(SHORTEST_BUDGET);
    let began = Instant::now();
    let mut rates = vec![Rate::default(); tests.len()];
    for _ in 0..sides.inputs.settings.new_test_reruns {
        let outcomes = head.outcomes(&tests, Scope::Alone)?.unwrap_or_default();
        for (rate, outcome) in rates.iter_mut().zip(outcomes) {
            let Some(outcome) = outcome.filter(|outcome| *outcome != Outcome::Skipped) else { continue };
            rate.runs += 1;
            rate.failures += u32::from(outcome.is_failure());
        }
        if began.elapsed() >= budget {
            break;
        }
    }
    for (test, rate) in tests.iter().zip(rates) {
        // A test that fails every rerun is not flaky: it needs the rest of its suite, or a clean checkout.
        if (1..rate.runs).contains(&rate.failures) {
            let rate = Some(Rate { runs: rate.runs + 1, ..rate });
            let flaky = FlakyTest { id: test.id.clone(), line: test.line, is_only_on_head: true, rate };
            builder.report.tests.flaky.push(flaky);
        }
    }
    Ok(())
}
