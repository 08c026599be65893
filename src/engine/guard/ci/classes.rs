//! Sorts the tests by what became of them in CI. History stands in for the reruns.

use jiff::SignedDuration;
use rustc_hash::FxHashMap;

use super::side::Merged;
use crate::engine::guard::ledger::Ledger;
use crate::engine::guard::{FailedTest, FlakyTest, Inputs, LostTest, NamedTest};
use crate::engine::index::protective_label;
use crate::engine::model::history::History;
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{Gap, TestId};
use crate::engine::runs::{Instance, Pair};
use crate::engine::tools::{self, Chosen, Detected};

/// A test that has been steady for so long has been mended.
const FLAKES_COUNT_FOR: SignedDuration = SignedDuration::from_hours(90 * 24);

pub(super) fn sort(
    inputs: &Inputs,
    history: &History,
    [base, head]: [&Merged; 2],
    pairs: &[Pair],
    ledger: &mut Ledger,
) {
    let mut failing_cases: FxHashMap<TestId, usize> = FxHashMap::default();
    for result in head.run.results.iter().filter(|result| result.outcome.is_failure()) {
        *failing_cases.entry(result.id.definition()).or_default() += 1;
    }
    let packages = if head.run.has_failures() { tools::detect(inputs.impact.head().snapshot()) } else { Vec::new() };
    let sorter = Sorter { inputs, history, base, head, failing_cases, packages };
    let (mut unknown, mut excused) = (Vec::new(), Vec::new());
    for pair in pairs {
        let (test, tests) = (pair.latest(), &mut ledger.report.tests);
        let flaky = |is_only_on_head| FlakyTest { id: test.id.clone(), line: test.line, is_only_on_head };
        match sorter.class(pair) {
            Class::Regression => tests.regressions.push(sorter.failed(pair)),
            Class::NewFailure => tests.new_failures.push(sorter.failed(pair)),
            Class::PreExisting => tests.pre_existing.push(sorter.failed(pair)),
            Class::Improved => tests.improved.push(named(test)),
            Class::Flaked => tests.flaky.push(flaky(!sorter.has_flaked_before(test))),
            Class::KnownFlake => {
                tests.flaky.push(flaky(false));
                excused.push(&test.id);
            }
            Class::Removed => tests.removed.push(sorter.lost(pair)),
            Class::NewlySkipped => tests.newly_skipped.push(sorter.lost(pair)),
            Class::Unknown => unknown.push(&test.id),
            Class::Unchanged => {}
        }
        tests.added.extend(sorter.is_added(pair).then(|| named(test)));
    }
    if let Some(tests) = some_of(&unknown) {
        let message = format!("On the head {tests} failed, and the base has no result to tell whether that is new.");
        ledger.add_doubt(Gap::new("no-baseline", message));
    }
    if let Some(tests) = some_of(&excused) {
        let message = format!("On the head {tests} failed, which is put down to known flakiness. A re-run would tell.");
        ledger.add_gap(Gap::new("known-flake", message));
    }
}

enum Class {
    Regression,
    NewFailure,
    PreExisting,
    Improved,
    /// It failed and passed on the head.
    Flaked,
    KnownFlake,
    Removed,
    NewlySkipped,
    /// It fails, and the base says nothing of it.
    Unknown,
    Unchanged,
}

struct Sorter<'a> {
    inputs: &'a Inputs<'a>,
    history: &'a History,
    base: &'a Merged<'a>,
    head: &'a Merged<'a>,
    /// By definition.
    failing_cases: FxHashMap<TestId, usize>,
    packages: Vec<Detected>,
}

impl Sorter<'_> {
    fn class(&self, pair: &Pair) -> Class {
        let Some(new) = &pair.head else { return Class::Removed };
        let old = pair.base.as_ref().filter(|old| old.outcome != Outcome::Skipped);
        match (old, new.outcome) {
            (Some(_), Outcome::Skipped) => Class::NewlySkipped,
            (_, Outcome::Passed) if new.passed_on_retry => Class::Flaked,
            (Some(old), Outcome::Passed) if self.is_mended(old) => Class::Improved,
            (_, Outcome::Passed | Outcome::Skipped) => Class::Unchanged,
            (Some(old), _) if old.outcome.is_failure() && !self.fails_in_another_job(old, new) => Class::PreExisting,
            _ if self.is_known_flake(new) => Class::KnownFlake,
            (Some(_), _) => Class::Regression,
            (None, _) if self.is_added(pair) && !self.base.jobs.is_empty() => Class::NewFailure,
            (None, _) if pair.base.as_ref().is_some_and(|old| self.base.has_reported(old)) => Class::NewFailure,
            (None, _) => Class::Unknown,
        }
    }

    /// Not by the base since the merge base, nor merely unknown for want of a baseline.
    fn is_added(&self, pair: &Pair) -> bool {
        let (test, head) = (pair.latest(), self.inputs.impact.head());
        let is_own = head.test(&test.id).is_some() || test.is_placeholder();
        pair.base.is_none() && (is_own || !self.head.is_joined(&test.id) && !self.base.jobs.is_empty())
    }

    /// Not if it failed only in jobs of a matrix that the head did not run.
    fn is_mended(&self, old: &Instance) -> bool {
        let on_base = self.base.outcomes(&old.id);
        let comparable = || on_base.iter().filter(|(job, _)| self.head.counterpart(job).is_some());
        old.outcome.is_failure() && (comparable().next().is_none() || comparable().any(|(_, was)| was.is_failure()))
    }

    /// In a job of a matrix where it passed on the base.
    fn fails_in_another_job(&self, old: &Instance, new: &Instance) -> bool {
        self.head.outcomes(&new.id).iter().filter(|(_, now)| now.is_failure()).any(|(job, _)| {
            let mut before = self.base.outcomes(&old.id).iter().filter(|(other, _)| other.is_like(job)).peekable();
            before.peek().is_some() && before.all(|(_, was)| *was == Outcome::Passed)
        })
    }

    fn has_flaked_before(&self, test: &Instance) -> bool {
        self.history.of(&test.id).is_some_and(|record| record.has_flaked_beside(self.inputs.change.head))
    }

    /// A flake strikes one case, once. Chance is no excuse for failing in every attempt or in every job.
    fn is_known_flake(&self, test: &Instance) -> bool {
        let last_flake = self.history.of(&test.id).and_then(|record| record.last_flake).zip(self.history.period);
        let is_recent = last_flake.is_some_and(|(flake, all)| all.last.duration_since(flake.at) < FLAKES_COUNT_FOR);
        let jobs = self.head.outcomes(&test.id);
        let is_persistent = jobs.iter().any(|(job, _)| job.failed_again.contains(&test.id))
            || jobs.len() > 1 && jobs.iter().all(|(_, outcome)| outcome.is_failure());
        let is_alone = self.failing_cases.get(&test.id.definition()) == Some(&1);
        is_recent && is_alone && !is_persistent && self.has_flaked_before(test)
    }

    fn failed(&self, pair: &Pair) -> FailedTest {
        let test = pair.latest();
        // `#` stands for what differs from run to run.
        let is_exact = test.id.case.as_ref().is_none_or(|case| !case.contains('#'));
        let id = if is_exact { test.id.clone() } else { test.id.definition() };
        let chosen = [Chosen { id: &id, native_name: "" }];
        let chosen: &[Chosen] = if self.inputs.impact.head().test(&id).is_some() { &chosen } else { &[] };
        let package = self.packages.iter().find(|package| package.runs(&id.file));
        let reproduce = package.and_then(|found| Some(found.runner?.command_line(&found.package, chosen)));
        FailedTest::of(pair, reproduce.unwrap_or_default(), false)
    }

    fn lost(&self, pair: &Pair) -> LostTest {
        let (base, test) = (self.inputs.impact.base(), pair.latest());
        let label = pair.base.as_ref().and_then(|old| protective_label(base, &old.id, self.inputs.protect));
        LostTest { id: test.id.clone(), line: test.line, label, waiver: None }
    }
}

fn named(test: &Instance) -> NamedTest {
    NamedTest { id: test.id.clone(), line: test.line }
}

fn some_of(tests: &[&TestId]) -> Option<String> {
    let (first, others) = tests.split_first()?;
    Some(if others.is_empty() { format!("`{first}`") } else { format!("`{first}` and {} more", others.len()) })
}
