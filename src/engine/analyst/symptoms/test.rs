use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::optional_steps::OptionalSteps;
use super::portable_test::PortableTest;
use super::{Observation, PortStrategy, Symptom};
use crate::engine::analyst::hints::Hints;
use crate::engine::analyst::investigator::{InvestigationError, Investigator};
use crate::engine::index::{GENERATED_TESTS, Index};
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::model::{CommitId, TestId};
use crate::engine::runs::{
    Cause, Interruption, ObstacleKind, Overlay, PatchedCheckout, Unit, Watched, confirmation_limit,
};
use crate::engine::tools::{Chosen, RunMode, Tool};
use crate::engine::wording::{BisectRefusal, NoResult};

pub struct FailingTest<'a> {
    /// If the id names no case, the test counts as failing when any of its cases fails.
    pub id: TestId,
    /// The test fails only when it runs with the other tests, so the whole suite must run.
    pub needs_suite: bool,
    /// The index of the commit that supplies the test's code: the bad commit, or one that the user chose.
    index: &'a Index,
    /// `None` if the test is not in the index, and is known only from the runner's output.
    portable: Option<PortableTest<'a>>,
    /// The runner's own name for the test, taken from the first run in which it fails.
    native_name: RefCell<String>,
    good_commit: Cell<Option<CommitId>>,
    stall_limit: Cell<StallLimit>,
    /// A run has hung or crashed, so later ones run nothing but this test.
    was_interrupted: Cell<bool>,
    has_hung: Cell<bool>,
    has_run_and_failed: Cell<bool>,
    pub(in crate::engine::analyst) optional_steps: OptionalSteps,
}

/// How long a run may go without progress before the test counts as hung.
#[derive(Clone, Copy, PartialEq)]
enum StallLimit {
    /// No run has ended yet. If one stalls, the test is timed on the good commit.
    Unmeasured,
    Measured(Duration),
    /// Only the time-out applies.
    None,
}

impl<'a> FailingTest<'a> {
    pub fn new(id: TestId, index: &'a Index, needs_suite: bool) -> Self {
        let portable = index.test(&id).map(|test| PortableTest::new(index, test));
        Self {
            id,
            index,
            needs_suite,
            portable,
            native_name: RefCell::default(),
            was_interrupted: Cell::new(false),
            has_hung: Cell::new(false),
            has_run_and_failed: Cell::new(false),
            optional_steps: OptionalSteps::default(),
            good_commit: Cell::new(None),
            stall_limit: Cell::new(StallLimit::Unmeasured),
        }
    }

    /// Finds the test whose id, as shown in reports, is `name`. Failing that, finds the only test whose id ends in
    /// `name`.
    pub fn named(name: &str, index: &'a Index, needs_suite: bool) -> Result<Self, InvestigationError> {
        let name = name.trim().trim_start_matches("./");
        let cases = name.match_indices('[').filter(|_| name.ends_with(']'));
        let cases = cases.map(|(at, _)| (&name[..at], Some(name[at + 1..name.len() - 1].to_owned())));
        let ids: Vec<(String, &TestId)> = index.tests().iter().map(|test| (test.id.to_string(), &test.id)).collect();
        for (stem, case) in [(name, None)].into_iter().chain(cases) {
            let is_ending =
                |id: &str| id.strip_suffix(stem).is_some_and(|rest| rest.ends_with("::") || rest.ends_with('/'));
            let mut found: Vec<&(String, &TestId)> = ids.iter().filter(|(id, _)| id == stem).collect();
            if found.is_empty() {
                found.extend(ids.iter().filter(|(id, _)| is_ending(id)));
            }
            found.dedup();
            match found[..] {
                [] => {}
                [(_, id)] => return Ok(Self::new(TestId { case, ..(*id).clone() }, index, needs_suite)),
                [(one, _), (other, _), ..] => {
                    return Err(InvestigationError::Refused(
                        BisectRefusal::AmbiguousTest { name, one, other }.to_string(),
                    ));
                }
            }
        }
        // Go prints a subtest as `TestFare/two_zones`.
        for (end, _) in name.match_indices('/').filter(|(end, _)| !name[end + 1..].contains("::")) {
            let parent = &name[..end];
            let mut found = ids.iter().filter(|(id, _)| id == parent || id.ends_with(&format!("::{parent}")));
            match (found.next(), found.next()) {
                (Some((_, id)), None) => {
                    return Ok(Self::new((*id).clone().with_case(&name[end + 1..]), index, needs_suite));
                }
                (Some((one, _)), Some((other, _))) => {
                    return Err(InvestigationError::Refused(
                        BisectRefusal::AmbiguousTest { name: parent, one, other }.to_string(),
                    ));
                }
                (None, _) => {}
            }
        }
        let doctests = name.split("::").next().and_then(|file| index.file(file)).map(|file| index.doctests_in(file));
        if let Some((id, _)) = doctests.into_iter().flatten().find(|(id, _)| id.to_string() == name) {
            return Ok(Self::new(id, index, needs_suite));
        }
        // Only the runner knows the tests of a file in a language that Sprag does not parse, or those that a file
        // generates as it loads.
        let generates_tests = |file: &str| index.test(&TestId::new(file, Vec::new(), GENERATED_TESTS)).is_some();
        if let [file, ref groups @ .., last] = name.split("::").collect::<Vec<_>>()[..]
            && (index.file(file).is_some_and(|file| index.language(file).is_none()) || generates_tests(file))
        {
            let id = TestId::new(file, groups.iter().map(ToString::to_string).collect(), last);
            return Ok(Self::new(id, index, needs_suite));
        }
        let nearest = ids.iter().min_by_key(|(id, _)| strsim::levenshtein(id, name));
        let nearest = nearest.map(|(id, _)| id.as_str());
        let commit = index.snapshot().commit();
        Err(InvestigationError::Refused(BisectRefusal::UnknownTest { name, commit, nearest }.to_string()))
    }

    /// Whether a commit lacks the test, or has another version of it.
    pub(in crate::engine::analyst) fn is_newer_than(&self, other: &Index) -> Result<bool, InvestigationError> {
        self.portable.as_ref().map_or(Ok(false), |portable| Ok(!portable.is_in(other)?))
    }

    /// Whether a reported id refers to this test. A test that was inserted into another commit's file is not in that
    /// commit's index, so its result may name only a folder and a module path.
    pub(in crate::engine::analyst) fn is_own(&self, other: &TestId) -> bool {
        let own = &self.id;
        let is_unjoined = own.file != other.file && own.file.is_under(other.file.as_str());
        let is_in_place = if is_unjoined {
            other.groups.ends_with(&own.groups)
        } else {
            own.file == other.file && own.groups == other.groups
        };
        own.name == other.name && is_in_place && (own.case.is_none() || own.case == other.case)
    }

    fn read(&self, run: &TestRun) -> Observation {
        let own: Vec<&TestResult> = run.results.iter().filter(|result| self.is_own(&result.id)).collect();
        if let Some(result) = own.iter().find(|result| result.outcome.is_failure()) {
            let message = result.failure.as_ref().map(|failure| failure.message.clone()).unwrap_or_default();
            if result.id.case == self.id.case {
                self.native_name.replace(result.native_name.clone());
            }
            return if result.outcome == Outcome::Errored {
                Observation::Broken(message)
            } else {
                self.has_run_and_failed.set(true);
                Observation::Present(message)
            };
        }
        if own.iter().any(|result| result.outcome == Outcome::Passed) {
            return Observation::Absent;
        }
        match run.load_failures.iter().find(|failure| self.id.file.is_under(failure.scope.as_str())) {
            Some(unloaded) => Observation::Broken(unloaded.failure.message.clone()),
            None if own.is_empty() => {
                Observation::Unknown(run.cut_short.clone().unwrap_or(NoResult::NotRun.to_string()))
            }
            None => Observation::Unknown(NoResult::Skipped.to_string()),
        }
    }

    fn run(&self, investigator: &Investigator, patched: &PatchedCheckout) -> Result<Observation, InvestigationError> {
        let provisional = confirmation_limit(Duration::ZERO, 0.0);
        let limit = match self.stall_limit.get() {
            StallLimit::Unmeasured => self.good_commit.get().map(|_| provisional),
            // The test has already hung once, so a shorter wait is enough to recognise the hang again.
            StallLimit::Measured(limit) if self.has_hung.get() => Some(limit * 3 / 5),
            StallLimit::Measured(limit) => Some(limit),
            StallLimit::None => None,
        };
        let (observation, has_stalled) = self.run_within(patched, limit)?;
        if has_stalled && self.stall_limit.get() != StallLimit::Unmeasured {
            self.has_hung.set(true);
        }
        if !has_stalled || self.stall_limit.get() != StallLimit::Unmeasured {
            return Ok(observation);
        }
        self.time_on_good_commit(investigator)?;
        if self.stall_limit.get() == StallLimit::Measured(provisional) {
            Ok(observation)
        } else {
            self.run(investigator, patched)
        }
    }

    fn time_on_good_commit(&self, investigator: &Investigator) -> Result<(), InvestigationError> {
        self.stall_limit.set(StallLimit::None);
        let Some(good) = self.good_commit.get() else { return Ok(()) };
        for (_, overlay) in self.port_to(investigator, good, &PortStrategy::PINNED, &Overlay::default())? {
            if investigator.with_checkout(good, overlay, |patched| self.run_within(patched, None))?.0
                == Observation::Absent
            {
                break;
            }
        }
        Ok(())
    }

    /// Runs the test with this stall limit. Returns the result, and whether the run was stopped for stalling.
    fn run_within(
        &self,
        patched: &PatchedCheckout,
        stall_limit: Option<Duration>,
    ) -> Result<(Observation, bool), InvestigationError> {
        let units = patched.units.iter().filter(|unit| unit.runs(&self.id.file) || self.is_command_of(unit));
        let units: Vec<_> = units.filter_map(|unit| Some((unit, unit.runner?))).collect();
        patched.prepare(units.iter().map(|&(unit, runner)| (unit, runner as &dyn Tool)))?;
        let native_name = self.native_name.borrow().clone();
        let chosen = [Chosen { id: &self.id, native_name: &native_name }];
        let mut observation = Observation::Unknown(NoResult::NoRunner { file: &self.id.file }.to_string());
        for (unit, runner) in units {
            let is_alone = !self.needs_suite && runner.can_isolate();
            let mode = RunMode {
                stall_limit,
                runs_only_chosen_tests: self.was_interrupted.get(),
                // Relax the build only once the test has run and failed. If the bad commit does not compile, the
                // compile error is the failure to bisect.
                is_lenient: self.has_run_and_failed.get(),
                runs_steps: self.needs_suite && self.id.is_step(),
                skips_traces: false,
            };
            let start = |mode| patched.checkout.run_watched(unit, runner, (!self.needs_suite).then_some(&chosen), mode);
            let mut watched = start(mode)?;
            // Another test of its file or class may be the one that stopped the run.
            if is_alone
                && !mode.runs_only_chosen_tests
                && watched.interruption.as_ref().is_some_and(|it| !self.is_running(it))
            {
                self.was_interrupted.set(true);
                watched = start(RunMode { runs_only_chosen_tests: true, ..mode })?;
            }
            let has_stalled = watched.interruption.as_ref().is_some_and(|it| matches!(it.cause, Cause::Stalled(_)));
            observation = self.read_watched(watched, is_alone);
            if has_stalled || !matches!(observation, Observation::Unknown(_)) {
                return Ok((observation, has_stalled));
            }
        }
        Ok((observation, false))
    }

    /// Whether this test id refers to the unit's test script, or to one step of it, and not to an ordinary test.
    fn is_command_of(&self, unit: &Unit) -> bool {
        let is_command = self.id.is_step() || unit.runner.is_some_and(|runner| runner.name() == self.id.name);
        (is_command && self.id.file.parent() == unit.package.root) || unit.workflow_check(&self.id).is_some()
    }

    fn is_running(&self, interruption: &Interruption) -> bool {
        interruption.running.iter().any(|test| self.is_own(&TestId { case: self.id.case.clone(), ..test.id.clone() }))
    }

    fn read_watched(&self, watched: Watched, is_alone: bool) -> Observation {
        if let Some(interruption) = watched.interruption {
            let finished = self.read(&TestRun { results: interruption.finished.clone(), ..TestRun::default() });
            let is_guilty = self.is_running(&interruption) || (is_alone && interruption.running.is_empty());
            let has_own_result = matches!(finished, Observation::Present(_))
                || (finished == Observation::Absent && self.id.case.is_some());
            if has_own_result || (finished == Observation::Absent && !is_guilty) {
                return finished;
            }
            if is_guilty && !matches!(interruption.cause, Cause::TimedOut(_)) {
                // Without the stack, which differs from run to run.
                return Observation::Present(
                    interruption.failure().message.lines().next().unwrap_or_default().to_owned(),
                );
            }
        }
        let suite = match watched.result {
            Ok(suite) => suite,
            Err(obstacle) if obstacle.kind == ObstacleKind::TimedOut => return Observation::Broken(obstacle.cause),
            Err(obstacle) => return Observation::Unknown(obstacle.cause),
        };
        let observation = self.read(&suite.run);
        if observation == Observation::Absent {
            let own = suite.run.results.iter().filter(|result| self.is_own(&result.id));
            let limit = confirmation_limit(suite.longest_stall, own.map(|result| result.seconds).sum());
            let known = if let StallLimit::Measured(known) = self.stall_limit.get() { known } else { Duration::ZERO };
            self.stall_limit.set(StallLimit::Measured(limit.max(known)));
        }
        observation
    }
}

impl Symptom for FailingTest<'_> {
    fn name(&self) -> String {
        self.id.to_string()
    }

    fn observe(
        &self,
        investigator: &Investigator,
        patched: &PatchedCheckout,
    ) -> Result<Observation, InvestigationError> {
        let run = || self.run(investigator, patched);
        patched.run(("test", &self.name()), || match self.needs_suite {
            true => run(),
            false => self.optional_steps.observe(patched, run),
        })
    }

    fn test(&self) -> Option<&FailingTest<'_>> {
        Some(self)
    }

    fn port_to(
        &self,
        investigator: &Investigator,
        commit: CommitId,
        strategies: &[PortStrategy],
        overlay: &Overlay,
    ) -> Result<Vec<(PortStrategy, Overlay)>, InvestigationError> {
        let is_origin = commit == self.index.snapshot().commit();
        let Some(portable) = self.portable.as_ref().filter(|_| !is_origin) else {
            return Ok(vec![(PortStrategy::Own, overlay.clone())]);
        };
        let (index, mut ports) = (investigator.index(commit)?, Vec::new());
        for &strategy in strategies {
            ports.extend(portable.port_to(&index, strategy, overlay.clone())?.map(|overlay| (strategy, overlay)));
        }
        Ok(ports)
    }

    fn set_good_commit(&self, commit: CommitId) {
        self.good_commit.set(self.good_commit.get().or(Some(commit)));
    }

    fn hints(&self) -> Hints {
        self.portable.as_ref().map(|portable| portable.hints.clone()).unwrap_or_default()
    }
}
