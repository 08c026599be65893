//! Sorts one package's tests by what became of them. A difference counts only once it has come again on both sides.

use rustc_hash::FxHashSet;

use super::causes::{self, OldCauses};
use super::counterparts::Counterparts;
use super::ledger::{Ledger, Where};
use super::reproduction::{differs, ran, reproduce};
use super::{FailedTest, FlakyTest, LostTest, NamedTest, TestChanges, Trial};
use crate::engine::index::protective_label;
use crate::engine::model::TestId;
use crate::engine::model::test_run::Outcome;
use crate::engine::runs::{Comparison, FailureRates, Instance, Obstacle, Pair, RunError, Stability, SuiteRun};
use crate::engine::tools::Chosen;

const LONGEST_QUOTE: usize = 200;

#[derive(Default)]
pub(super) struct Sorted {
    tests: TestChanges,
    unconfirmed: Vec<(TestId, Obstacle)>,
    /// Intermittent tests that looked worse on the head when the time ended.
    undecided: Vec<(TestId, FailureRates)>,
    /// New tests that fail just as others already do on the base.
    with_old_cause: Vec<Instance>,
    /// Steps that fail, and that the base did not run.
    new_failing_steps: Vec<Instance>,
    /// Why steps say nothing about the change.
    unjudged_steps: Vec<String>,
}

/// `None` if the base's results came from the cache and no longer hold.
pub(super) fn sort(
    trial: &Trial,
    package: &Counterparts,
    pairs: &[&Pair],
    head: &SuiteRun,
    causes: &OldCauses,
    is_cached: bool,
) -> Result<Option<Sorted>, RunError> {
    let mut sorter = Sorter { trial, package, sorted: Sorted::default() };
    let failing_parents = parents_of_failures(pairs);
    let mut comparable = Vec::new();
    for &pair in pairs {
        let test = pair.latest();
        let is_new_failure = ran(&pair.base).is_none() && test.outcome.is_failure();
        if is_new_failure && test.id.is_step() {
            sorter.sorted.new_failing_steps.push(test.clone());
        } else if is_new_failure && causes.explain(test) {
            sorter.sorted.with_old_cause.push(test.clone());
        } else if !failing_parents.contains(&test.id) {
            comparable.push(pair);
        }
    }
    let Some(reproduced) = reproduce(trial, package, &comparable, &head.stopped, is_cached)? else { return Ok(None) };
    reproduced.iter().for_each(|found| sorter.differing(found.pair, &found.comparison));
    for pair in pairs {
        if pair.latest().id.is_step() {
            sorter.step(pair);
        } else if !failing_parents.contains(&pair.latest().id) || pair.base.is_none() {
            sorter.plain(pair);
        }
    }
    Ok(Some(sorter.sorted))
}

/// The tests that fail on the head along with one of their subtests. The subtest is what is reported.
fn parents_of_failures(pairs: &[&Pair]) -> FxHashSet<TestId> {
    let failing = pairs.iter().filter_map(|pair| pair.head.as_ref()).filter(|test| test.outcome.is_failure());
    let failing: FxHashSet<&TestId> = failing.map(|test| &test.id).collect();
    let mut parents = FxHashSet::default();
    for id in &failing {
        let Some(case) = &id.case else { continue };
        // Only a runner that reports a test beside its cases has subtests.
        if failing.contains(&id.definition()) {
            parents.insert(id.definition());
            parents.extend(case.match_indices('/').map(|(end, _)| id.definition().with_case(&case[..end])));
        }
    }
    parents.retain(|parent| failing.contains(parent));
    parents
}

/// The start of a message, fit to stand in backticks.
pub(super) fn first_line(message: &str) -> String {
    message.lines().next().unwrap_or_default().trim().replace('`', "'").chars().take(LONGEST_QUOTE).collect()
}

struct Sorter<'a> {
    trial: &'a Trial<'a>,
    package: &'a Counterparts<'a>,
    sorted: Sorted,
}

impl Sorter<'_> {
    fn differing(&mut self, pair: &Pair, comparison: &Comparison) {
        let test = pair.latest();
        let Comparison { on_base, on_head, rates, .. } = comparison;
        let base_has_flaked = on_base.is_flaky()
            || pair.base.as_ref().is_some_and(|test| test.passed_on_retry)
            || rates.is_some_and(|rates| rates.base.failures > 0);
        let never_loads = test.unloaded.is_some() && !on_head.is_flaky();
        let is_flaky = base_has_flaked && !never_loads || on_head.is_flaky() || test.passed_on_retry;
        if is_flaky && !(rates.is_some() && comparison.blames_head()) {
            if let Some(rates) = rates.filter(FailureRates::is_undecided) {
                self.sorted.undecided.push((test.id.clone(), rates));
            }
            self.sorted.tests.flaky.push(FlakyTest {
                id: test.id.clone(),
                line: test.line,
                is_only_on_head: !base_has_flaked,
            });
        } else if !test.outcome.is_failure() {
            self.sorted.tests.improved.push(named(test));
        } else if let (Stability::Unknown(obstacle), _) | (_, Stability::Unknown(obstacle)) = (on_head, on_base) {
            self.sorted.unconfirmed.push((test.id.clone(), obstacle.clone()));
        } else {
            let fails_only_in_suite = *on_head == Stability::StableInSuite || comparison.was_sampled_in_suite;
            let failed = FailedTest { failure_rates: *rates, ..self.failed(pair, fails_only_in_suite) };
            let tests = &mut self.sorted.tests;
            if ran(&pair.base).is_some() { &mut tests.regressions } else { &mut tests.new_failures }.push(failed);
        }
    }

    /// What needs no second run.
    fn plain(&mut self, pair: &Pair) {
        let test = pair.latest();
        match pair.outcomes() {
            (None, _) => self.sorted.tests.added.push(named(test)),
            (Some(_), None) => self.sorted.tests.removed.push(self.lost(pair)),
            (Some(old), Some(Outcome::Skipped)) if old != Outcome::Skipped => {
                self.sorted.tests.newly_skipped.push(self.lost(pair))
            }
            (Some(old), Some(new)) if old.is_failure() && new.is_failure() => {
                self.sorted.tests.pre_existing.push(self.failed(pair, false))
            }
            _ => {}
        }
        if test.passed_on_retry && pair.head.is_some() && !differs(pair) {
            let is_only_on_head = !pair.base.as_ref().is_some_and(|test| test.passed_on_retry);
            self.sorted.tests.flaky.push(FlakyTest { id: test.id.clone(), line: test.line, is_only_on_head });
        }
    }

    /// A step has only an exit status. If that is bad on both sides, it says nothing about the change.
    fn step(&mut self, pair: &Pair) {
        let step = pair.latest();
        let name = &step.id.name;
        let clause = match (pair.outcomes(), &step.failure) {
            ((Some(_), None), _) => format!("the step `{name}` is no longer part of the test command"),
            ((_, Some(Outcome::Skipped)), _) => format!("the test command's {name} could not be checked"),
            ((Some(old), _), Some(failure)) if old.is_failure() => {
                format!(
                    "the step `{name}` fails, as on the base, so it checks nothing: `{}`",
                    first_line(&failure.message)
                )
            }
            _ => return,
        };
        self.sorted.unjudged_steps.push(clause);
    }

    fn failed(&self, pair: &Pair, fails_only_in_suite: bool) -> FailedTest {
        let (test, unit) = (pair.latest(), self.package.latest());
        let is_exact = test.has_stable_id || test.id.case.is_none();
        let id = if is_exact { test.id.clone() } else { test.id.definition() };
        let chosen = [Chosen { id: &id, native_name: if is_exact { &test.native_name } else { "" } }];
        let needs_suite = fails_only_in_suite || test.is_placeholder();
        let reproduce =
            unit.runner.map(|runner| runner.command_line(&unit.package, if needs_suite { &[] } else { &chosen }));
        FailedTest::of(pair, reproduce.unwrap_or_default(), fails_only_in_suite)
    }

    /// Labels are read on the base, since the change may have taken them off.
    fn lost(&self, pair: &Pair) -> LostTest {
        let label = pair
            .base
            .as_ref()
            .and_then(|old| protective_label(self.trial.base.index(), &old.id, self.trial.inputs.protect));
        LostTest { id: pair.latest().id.clone(), line: pair.latest().line, label, waiver: None }
    }
}

fn named(test: &Instance) -> NamedTest {
    NamedTest { id: test.id.clone(), line: test.line }
}

impl FailedTest {
    pub(super) fn of(pair: &Pair, reproduce: String, fails_only_in_suite: bool) -> Self {
        let (test, former) = (pair.latest(), pair.base.as_ref().map(|old| &old.id));
        Self {
            id: test.id.clone(),
            line: test.line,
            failure: test.failure.clone().unwrap_or_default(),
            unloaded: test.unloaded.clone(),
            reproduce,
            fails_only_in_suite,
            formerly: former.filter(|old| old.definition() != test.id.definition()).cloned(),
            former_message: pair
                .base
                .as_ref()
                .filter(|_| causes::has_changed(pair))
                .and_then(|old| Some(old.failure.as_ref()?.message.clone())),
            failure_rates: None,
            suspects: Vec::new(),
            waiver: None,
        }
    }
}

impl Sorted {
    pub fn has_newly_skipped(&self) -> bool {
        !self.tests.newly_skipped.is_empty()
    }

    fn record_doubts(&self, package: &Counterparts, ledger: &mut Ledger) {
        let and_more = |count: usize| if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        let message_of = |test: &Instance| test.failure.as_ref().map(|it| it.message.clone()).unwrap_or_default();
        if let Some((first, obstacle)) = self.unconfirmed.first() {
            let more = and_more(self.unconfirmed.len());
            let clause = format!("`{first}`{more} failed, but that could not be reproduced: {}", obstacle.cause);
            ledger.doubt(package, Where::Head, "not-reproduced", &clause, &obstacle.output);
        }
        for (test, FailureRates { base, head }) in &self.undecided {
            let clause = format!(
                "`{test}` failed {} of {} runs, against {} of {} on the base. The time for reruns ended before that \
                 was significant; raise `guard.timeout`",
                head.failures, head.runs, base.failures, base.runs
            );
            ledger.doubt(package, Where::Head, "not-reproduced", &clause, "");
        }
        if let Some(first) = self.with_old_cause.first() {
            let message = message_of(first);
            let clause = format!(
                "the new test `{}`{} could not be judged: several old tests fail in the same way on the base, with `{}`",
                first.id,
                and_more(self.with_old_cause.len()),
                first_line(&message)
            );
            ledger.doubt(package, Where::Head, "no-baseline", &clause, &message);
        }
        for step in &self.new_failing_steps {
            let clause = format!("the step `{}` fails, and the base has no result to compare it with", step.id.name);
            ledger.doubt(package, Where::Head, "no-baseline", &clause, &message_of(step));
        }
    }

    pub fn record(self, package: &Counterparts, ledger: &mut Ledger) {
        self.record_doubts(package, ledger);
        for clause in &self.unjudged_steps {
            ledger.gap(package, Where::Head, "not-run", clause);
        }
        let (all, own) = (&mut ledger.report.tests, self.tests);
        all.regressions.extend(own.regressions);
        all.new_failures.extend(own.new_failures);
        all.pre_existing.extend(own.pre_existing);
        all.improved.extend(own.improved);
        all.flaky.extend(own.flaky);
        all.added.extend(own.added);
        all.removed.extend(own.removed);
        all.newly_skipped.extend(own.newly_skipped);
    }
}
