//! Classifies one package's tests by how their results changed. A difference counts only if reruns on both sides
//! confirm it.

use rustc_hash::FxHashSet;

use super::builder::ReportBuilder;
use super::causes::{OldCauses, is_lookup_failure, lacks_module};
use super::classes::Class;
use super::package_pair::PackagePair;
use super::quarantine;
use super::reproduction::reproduce;
use super::{AddedTest, FailedTest, Sides, TestChanges};
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{Gap, GapKind, TestId};
use crate::engine::runs::{Comparison, FailureRates, Instance, Obstacle, Pair, RunError, Stability, SuiteRun};
use crate::engine::tools::Chosen;
use crate::engine::wording::{Affected, PackageGap};

#[derive(Default)]
pub(super) struct Sorted {
    tests: TestChanges,
    unconfirmed: Vec<(TestId, Obstacle)>,
    /// Intermittent tests that were failing more often on the head when time ran out.
    undecided: Vec<(TestId, FailureRates)>,
    /// New tests that fail in the same way as others already do on the base.
    with_old_cause: Vec<Instance>,
    /// New tests that tried to reach another host from the sandbox.
    needing_network: Vec<Instance>,
    /// Tests that cannot import a module, on a head whose install left out a dependency.
    lacking_module: Vec<Instance>,
    /// Steps that fail, and that the base did not run.
    new_failing_steps: Vec<Instance>,
    /// Steps that were removed, were skipped, or fail on both sides.
    unjudged_steps: Vec<Pair>,
    gaps: Vec<Gap>,
    /// A test that passed on the base failed there after the head had used the same services.
    has_base_changed: bool,
}

/// Returns `None` if the base's cached results are stale.
pub(super) fn sort(
    sides: &Sides,
    package: &PackagePair,
    pairs: &[&Pair],
    head: &SuiteRun,
    causes: &OldCauses,
    is_cached: bool,
) -> Result<Option<Sorted>, RunError> {
    let mut sorter = Sorter { sides, package, sorted: Sorted::default() };
    let failing_parents = parents_of_failures(pairs);
    let mut comparable = Vec::new();
    let lacks_dependency = sides.head.plan_gaps().iter().any(|gap| gap.kind == GapKind::InstallFailed);
    for &pair in pairs {
        let test = pair.latest();
        let is_new_failure = Class::of(pair) == Class::NewFailure;
        sorter.sorted.gaps.extend(quarantine::refusal(sides.inputs, pair));
        if let Some(failure) = quarantine::excused_failure(sides.inputs, pair) {
            // If the test failed on the base too, `plain` lists it, so do not add it here.
            if Class::of(pair).is_difference() {
                sorter.sorted.tests.quarantined.push(failure);
            }
        } else if is_new_failure && test.id.is_step() {
            sorter.sorted.new_failing_steps.push(test.clone());
        } else if is_new_failure && sides.head.run_context().executor().is_isolated() && is_lookup_failure(test) {
            sorter.sorted.needing_network.push(test.clone());
        } else if lacks_dependency && Class::of(pair).is_difference() && lacks_module(test) {
            sorter.sorted.lacking_module.push(test.clone());
        } else if is_new_failure && causes.explain(test) {
            sorter.sorted.with_old_cause.push(test.clone());
        } else if !failing_parents.contains(&test.id) {
            comparable.push(pair);
        }
    }
    let Some(reproduced) = reproduce(sides, package, &comparable, &head.stopped, is_cached)? else { return Ok(None) };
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

/// The tests that fail on the head together with one of their subtests. Only the subtest is reported.
fn parents_of_failures(pairs: &[&Pair]) -> FxHashSet<TestId> {
    let failing = pairs.iter().filter_map(|pair| pair.head.as_ref()).filter(|test| test.outcome.is_failure());
    let failing: FxHashSet<&TestId> = failing.map(|test| &test.id).collect();
    let mut parents = FxHashSet::default();
    for id in &failing {
        let Some(case) = &id.case else { continue };
        // Subtests exist only if the runner reports a test as well as its cases.
        if failing.contains(&id.definition()) {
            parents.insert(id.definition());
            parents.extend(case.match_indices('/').map(|(end, _)| id.definition().with_case(&case[..end])));
        }
    }
    parents.retain(|parent| failing.contains(parent));
    parents
}

struct Sorter<'a> {
    sides: &'a Sides<'a>,
    package: &'a PackagePair<'a>,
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
        let mut class = Class::of(pair);
        if self.sides.inputs.mode.shares_services && class == Class::Regression && on_base.is_flaky() {
            self.sorted.has_base_changed = true;
            return;
        }
        if is_flaky && !(rates.is_some() && comparison.blames_head()) {
            if let Some(rates) = rates.filter(FailureRates::is_undecided) {
                self.sorted.undecided.push((test.id.clone(), rates));
            }
            class = Class::Flaky { is_only_on_head: !base_has_flaked };
        } else if let (Stability::Unknown(obstacle), _) | (_, Stability::Unknown(obstacle)) = (on_head, on_base)
            && class != Class::Improved
        {
            return self.sorted.unconfirmed.push((test.id.clone(), obstacle.clone()));
        }
        let fails_only_in_suite = *on_head == Stability::StableInSuite || comparison.was_sampled_in_suite;
        let failed = || FailedTest { failure_rates: *rates, ..failed(self.package, pair, fails_only_in_suite) };
        self.sorted.tests.add(class, pair, self.sides.inputs, failed);
        let is_new = pair.base.is_none() || self.sides.is_edited(&test.id);
        if let Some(flaky) = self.sorted.tests.flaky.last_mut().filter(|flaky| is_new && flaky.id == test.id) {
            flaky.rate = Some(comparison.rate_on_head).filter(|rate| (1..rate.runs).contains(&rate.failures));
        }
    }

    /// Handles a pair that needs no rerun.
    fn plain(&mut self, pair: &Pair) {
        let test = pair.latest();
        if pair.base.is_none() {
            self.sorted.tests.added.push(AddedTest::of(test));
        }
        let class = match Class::of(pair) {
            class if class.is_difference() => return,
            Class::Unchanged if test.passed_on_retry => {
                Class::Flaky { is_only_on_head: !pair.base.as_ref().is_some_and(|test| test.passed_on_retry) }
            }
            class => class,
        };
        self.sorted.tests.add(class, pair, self.sides.inputs, || failed(self.package, pair, false));
    }

    fn step(&mut self, pair: &Pair) {
        if step_gap(pair).is_some() {
            self.sorted.unjudged_steps.push(pair.clone());
        }
    }
}

/// A step has only an exit status. If it fails on both sides, it says nothing about the change.
fn step_gap(pair: &Pair) -> Option<PackageGap<'_>> {
    let step = &pair.latest().id.name;
    match (pair.outcomes(), &pair.latest().failure) {
        ((Some(_), None), _) => Some(PackageGap::StepRemoved { step }),
        ((_, Some(Outcome::Skipped)), _) => Some(PackageGap::StepSkipped { step }),
        ((Some(old), _), Some(failure)) if old.is_failure() => {
            Some(PackageGap::StepStillFails { step, failure: &failure.message })
        }
        _ => None,
    }
}

/// With the command that reproduces the failure.
fn failed(package: &PackagePair, pair: &Pair, fails_only_in_suite: bool) -> FailedTest {
    let (test, unit) = (pair.latest(), package.latest());
    let (id, native_name) = test.selector();
    let chosen = [Chosen { id: &id, native_name }];
    let chosen: &[Chosen] = if fails_only_in_suite || test.is_placeholder() { &[] } else { &chosen };
    FailedTest::of(pair, unit.command_line(chosen).unwrap_or_default(), fails_only_in_suite)
}

impl Sorted {
    pub fn has_newly_skipped(&self) -> bool {
        !self.tests.newly_skipped.is_empty()
    }

    fn record_doubts(&self, package: &PackagePair, builder: &mut ReportBuilder) {
        let message_of = |test: &Instance| test.failure.as_ref().map(|it| it.message.clone()).unwrap_or_default();
        if self.has_base_changed {
            builder.doubt(package, Affected::Base, PackageGap::BaseChangedAfterHead, "");
        }
        if let Some((first, obstacle)) = self.unconfirmed.first() {
            let cause = PackageGap::NotReproduced { first, count: self.unconfirmed.len(), cause: &obstacle.cause };
            builder.doubt(package, Affected::Head, cause, &obstacle.output);
        }
        for (test, FailureRates { base, head }) in &self.undecided {
            let cause = PackageGap::Undecided {
                test,
                failures: head.failures,
                runs: head.runs,
                base_failures: base.failures,
                base_runs: base.runs,
            };
            builder.doubt(package, Affected::Head, cause, "");
        }
        if let Some(first) = self.with_old_cause.first() {
            let message = message_of(first);
            let cause = PackageGap::NewTestsWithOldCause {
                first: &first.id,
                count: self.with_old_cause.len(),
                failure: &message,
            };
            builder.doubt(package, Affected::Head, cause, &message);
        }
        if let Some(first) = self.needing_network.first() {
            let cause = PackageGap::NewTestsNeedNetwork { first: &first.id, count: self.needing_network.len() };
            builder.doubt(package, Affected::Head, cause, &message_of(first));
        }
        if let Some(first) = self.lacking_module.first() {
            let cause = PackageGap::TestsLackModule { first: &first.id, count: self.lacking_module.len() };
            builder.doubt(package, Affected::Head, cause, &message_of(first));
        }
        for step in &self.new_failing_steps {
            builder.doubt(package, Affected::Head, PackageGap::NewStepFails { step: &step.id.name }, &message_of(step));
        }
    }

    pub fn record(self, package: &PackagePair, builder: &mut ReportBuilder) {
        self.record_doubts(package, builder);
        for cause in self.unjudged_steps.iter().filter_map(step_gap) {
            builder.gap(package, Affected::Head, cause);
        }
        self.gaps.into_iter().for_each(|gap| _ = builder.add_gap(gap));
        let (all, own) = (&mut builder.report.tests, self.tests);
        all.regressions.extend(own.regressions);
        all.new_failures.extend(own.new_failures);
        all.pre_existing.extend(own.pre_existing);
        all.improved.extend(own.improved);
        all.flaky.extend(own.flaky);
        all.quarantined.extend(own.quarantined);
        all.added.extend(own.added);
        all.removed.extend(own.removed);
        all.newly_skipped.extend(own.newly_skipped);
    }
}
