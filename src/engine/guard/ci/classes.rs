//! Classifies tests by their results in CI. Test history takes the place of reruns.

use jiff::SignedDuration;
use rustc_hash::FxHashMap;

use super::side::Merged;
use crate::engine::guard::builder::ReportBuilder;
use crate::engine::guard::classes::Class;
use crate::engine::guard::{AddedTest, FailedTest, Inputs};
use crate::engine::model::TestId;
use crate::engine::model::history::History;
use crate::engine::model::test_run::Outcome;
use crate::engine::runs::{Instance, Pair};
use crate::engine::tools::{self, Chosen, Detected};
use crate::engine::wording::CiGap;

/// A test that has not flaked for this long is considered fixed.
const FLAKES_COUNT_FOR: SignedDuration = SignedDuration::from_hours(90 * 24);

pub(super) fn sort(
    inputs: &Inputs,
    history: &History,
    [base, head]: [&Merged; 2],
    pairs: &[Pair],
    builder: &mut ReportBuilder,
) {
    let mut failing_cases: FxHashMap<TestId, usize> = FxHashMap::default();
    for result in head.run.results.iter().filter(|result| result.outcome.is_failure()) {
        *failing_cases.entry(result.id.definition()).or_default() += 1;
    }
    let packages = if head.run.has_failures() { tools::detect(inputs.impact.head().snapshot()) } else { Vec::new() };
    let sorter = Sorter { inputs, history, base, head, failing_cases, packages };
    let (mut unknown, mut excused) = (Vec::new(), Vec::new());
    for pair in pairs {
        let test = pair.latest();
        if sorter.is_added(pair) {
            builder.report.tests.added.push(AddedTest::of(test));
        }
        let Some(class) = sorter.class(pair) else {
            unknown.push(&test.id);
            continue;
        };
        if matches!(class, Class::Flaky { .. }) && test.outcome.is_failure() {
            excused.push(&test.id);
        }
        builder.report.tests.add(class, pair, inputs, || sorter.failed(pair));
    }
    if let Some(first) = unknown.first() {
        builder.add_doubt(CiGap::NoBaselineForFailures { first, count: unknown.len() });
    }
    if let Some(first) = excused.first() {
        builder.add_gap(CiGap::KnownFlakes { first, count: excused.len() });
    }
}

struct Sorter<'a> {
    inputs: &'a Inputs<'a>,
    history: &'a History,
    base: &'a Merged<'a>,
    head: &'a Merged<'a>,
    /// The number of failing cases of each definition.
    failing_cases: FxHashMap<TestId, usize>,
    packages: Vec<Detected>,
}

impl Sorter<'_> {
    /// `None` for a failing test that has no result on the base.
    fn class(&self, pair: &Pair) -> Option<Class> {
        let test = pair.latest();
        let on_base = |holds: &dyn Fn(&Instance) -> bool| pair.base.as_ref().is_some_and(holds);
        Some(match Class::of(pair) {
            Class::Improved | Class::Unchanged if test.passed_on_retry => {
                Class::Flaky { is_only_on_head: !self.has_flaked_before(test) }
            }
            Class::Improved if !on_base(&|old| self.is_fixed(old)) => Class::Unchanged,
            Class::PreExisting if !on_base(&|old| self.fails_in_another_job(old, test)) => Class::PreExisting,
            Class::PreExisting | Class::Regression | Class::NewFailure if self.is_known_flake(test) => {
                Class::Flaky { is_only_on_head: false }
            }
            Class::PreExisting => Class::Regression,
            Class::NewFailure => {
                let is_new = self.is_added(pair) && !self.base.jobs.is_empty();
                (is_new || on_base(&|old| self.base.has_reported(old))).then_some(Class::NewFailure)?
            }
            class => class,
        })
    }

    /// Whether this change added the test. False if the base branch added it after the merge base, or if it only seems
    /// new because there is no baseline.
    fn is_added(&self, pair: &Pair) -> bool {
        let (test, head) = (pair.latest(), self.inputs.impact.head());
        let is_own = head.test(&test.id).is_some() || test.is_placeholder();
        pair.base.is_none() && (is_own || !self.head.is_joined(&test.id) && !self.base.jobs.is_empty())
    }

    /// False if it failed only in matrix jobs that the head did not run.
    fn is_fixed(&self, old: &Instance) -> bool {
        let on_base = self.base.outcomes(&old.id);
        let comparable = || on_base.iter().filter(|(job, _)| self.head.counterpart(job).is_some());
        old.outcome.is_failure() && (comparable().next().is_none() || comparable().any(|(_, was)| was.is_failure()))
    }

    /// Whether it now fails in a matrix job where it passed on the base.
    fn fails_in_another_job(&self, old: &Instance, new: &Instance) -> bool {
        self.head.outcomes(&new.id).iter().filter(|(_, now)| now.is_failure()).any(|(job, _)| {
            let mut before = self.base.outcomes(&old.id).iter().filter(|(other, _)| other.is_like(job)).peekable();
            before.peek().is_some() && before.all(|(_, was)| *was == Outcome::Passed)
        })
    }

    fn has_flaked_before(&self, test: &Instance) -> bool {
        self.history.of(&test.id).is_some_and(|record| record.has_flaked_on_other_commit(self.inputs.change.head))
    }

    /// Whether the failure can be excused as a known flake. A flake affects a single case, once, so a test that fails
    /// in every attempt or in every job is not excused.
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
        // `#` replaces the parts of a case's name that vary between runs.
        let is_exact = test.id.case.as_ref().is_none_or(|case| !case.contains('#'));
        let id = if is_exact { test.id.clone() } else { test.id.definition() };
        let chosen = [Chosen { id: &id, native_name: "" }];
        let chosen: &[Chosen] = if self.inputs.impact.head().test(&id).is_some() { &chosen } else { &[] };
        let package = self.packages.iter().find(|package| package.runs(&id.file));
        let reproduce = package.and_then(|found| Some(found.runner?.command_line(&found.package, chosen)));
        FailedTest::of(pair, reproduce.unwrap_or_default(), false)
    }
}
