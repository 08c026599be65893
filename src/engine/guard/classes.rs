//! Sorts one package's tests by what became of them. A difference counts only once it has come again on both sides.

use super::counterparts::Counterparts;
use super::ledger::{Ledger, Where};
use super::reproduction::{differs, ran, reproduce};
use super::{FailedTest, FlakyTest, LostTest, NamedTest, TestChanges, Trial};
use crate::engine::index::protective_label;
use crate::engine::model::TestId;
use crate::engine::model::test_run::Outcome;
use crate::engine::runs::{Instance, Obstacle, Pair, RunError, Steadiness};
use crate::engine::tools::Chosen;

#[derive(Default)]
pub(super) struct Sorted {
    tests: TestChanges,
    unconfirmed: Vec<(TestId, Obstacle)>,
}

/// `None` if the base's results came from the cache and no longer hold.
pub(super) fn sort(
    trial: &Trial,
    package: &Counterparts,
    pairs: &[&Pair],
    is_cached: bool,
) -> Result<Option<Sorted>, RunError> {
    let Some(reproduced) = reproduce(trial, package, pairs, is_cached)? else { return Ok(None) };
    let mut sorter = Sorter { trial, package, sorted: Sorted::default() };
    reproduced.iter().for_each(|found| sorter.differing(found.pair, &found.on_base, &found.on_head));
    pairs.iter().for_each(|pair| sorter.plain(pair));
    Ok(Some(sorter.sorted))
}

struct Sorter<'a> {
    trial: &'a Trial<'a>,
    package: &'a Counterparts<'a>,
    sorted: Sorted,
}

impl Sorter<'_> {
    fn differing(&mut self, pair: &Pair, on_base: &Steadiness, on_head: &Steadiness) {
        let test = pair.latest();
        let is_mixed = |side: &Steadiness| matches!(side, Steadiness::Mixed | Steadiness::Reversed);
        let base_has_flaked = is_mixed(on_base) || pair.base.as_ref().is_some_and(|test| test.passed_on_retry);
        let never_loads = test.unloaded.is_some() && !is_mixed(on_head);
        if base_has_flaked && !never_loads || is_mixed(on_head) || test.passed_on_retry {
            self.sorted.tests.flaky.push(FlakyTest {
                id: test.id.clone(),
                line: test.line,
                is_only_on_head: !base_has_flaked,
            });
        } else if !test.outcome.is_failure() {
            self.sorted.tests.improved.push(named(test));
        } else if let (Steadiness::Unknown(obstacle), _) | (_, Steadiness::Unknown(obstacle)) = (on_head, on_base) {
            self.sorted.unconfirmed.push((test.id.clone(), obstacle.clone()));
        } else {
            let failed = self.failed(pair, *on_head == Steadiness::SteadyInSuite);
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
            suspects: Vec::new(),
            waiver: None,
        }
    }
}

impl Sorted {
    pub fn has_newly_skipped(&self) -> bool {
        !self.tests.newly_skipped.is_empty()
    }

    pub fn record(self, package: &Counterparts, ledger: &mut Ledger) {
        if let Some((first, obstacle)) = self.unconfirmed.first() {
            let more = if self.unconfirmed.len() > 1 {
                format!(" and {} more", self.unconfirmed.len() - 1)
            } else {
                String::new()
            };
            let clause = format!("`{first}`{more} failed, but that could not be reproduced: {}", obstacle.cause);
            ledger.doubt(package, Where::Head, "not-reproduced", &clause, &obstacle.output);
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
