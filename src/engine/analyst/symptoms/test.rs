use std::cell::RefCell;

use super::carry::Cargo;
use super::{Carriage, Seen, Symptom};
use crate::engine::analyst::hints::Hints;
use crate::engine::analyst::workshop::{Halt, Overlay, Rig, Workshop};
use crate::engine::index::Index;
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::model::{CommitId, TestId};
use crate::engine::runs::ObstacleKind;
use crate::engine::tools::{Chosen, Tool};

pub struct FailingTest<'a> {
    /// Without a case, it fails if any of its cases does.
    pub id: TestId,
    /// It fails only among the other tests, so all must run.
    pub needs_suite: bool,
    /// The commit that has the version to run: the bad one, or the one that was given.
    index: &'a Index,
    /// `None` for a test that only its runner knows.
    cargo: Option<Cargo<'a>>,
    /// Learnt from the first run.
    native_name: RefCell<String>,
}

impl<'a> FailingTest<'a> {
    pub fn new(id: TestId, index: &'a Index, needs_suite: bool) -> Self {
        let cargo = index.test(&id).map(|test| Cargo::new(index, test));
        Self { id, index, needs_suite, cargo, native_name: RefCell::default() }
    }

    /// The test with this id as reports show it, or the only one whose id ends so.
    pub fn named(name: &str, index: &'a Index, needs_suite: bool) -> Result<Self, Halt> {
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
                    return Err(Halt::Refused(format!("`{name}` may be `{one}` or `{other}`. Give the whole id")));
                }
            }
        }
        let doctests = name.split("::").next().and_then(|file| index.file(file)).map(|file| index.doctests_in(file));
        if let Some((id, _)) = doctests.into_iter().flatten().find(|(id, _)| id.to_string() == name) {
            return Ok(Self::new(id, index, needs_suite));
        }
        // A command of the settings may run tests in a language that Sprag does not read.
        if let [file, ref groups @ .., last] = name.split("::").collect::<Vec<_>>()[..]
            && index.file(file).is_some_and(|file| index.language(file).is_none())
        {
            let id = TestId::new(file, groups.iter().map(ToString::to_string).collect(), last);
            return Ok(Self::new(id, index, needs_suite));
        }
        let nearest = ids.iter().min_by_key(|(id, _)| strsim::levenshtein(id, name));
        let nearest = nearest.map(|(id, _)| format!(" The nearest is `{id}`.")).unwrap_or_default();
        let commit = index.snapshot().commit().short();
        Err(Halt::Refused(format!("`{name}` names no test at {commit}.{nearest} `sprag tests` lists them all")))
    }

    /// Whether a commit lacks the test, or has another version of it.
    pub(in crate::engine::analyst) fn is_newer_than(&self, other: &Index) -> Result<bool, Halt> {
        self.cargo.as_ref().map_or(Ok(false), |cargo| Ok(!cargo.is_in(other)?))
    }

    /// A grafted test is not in the index, so its result may name only a folder and a module path.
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

    fn read(&self, run: &TestRun) -> Seen {
        let own: Vec<&TestResult> = run.results.iter().filter(|result| self.is_own(&result.id)).collect();
        if let Some(result) = own.iter().find(|result| result.outcome.is_failure()) {
            let message = result.failure.as_ref().map(|failure| failure.message.clone()).unwrap_or_default();
            if result.id.case == self.id.case {
                self.native_name.replace(result.native_name.clone());
            }
            return if result.outcome == Outcome::Errored { Seen::Broken(message) } else { Seen::Present(message) };
        }
        if own.iter().any(|result| result.outcome == Outcome::Passed) {
            return Seen::Absent;
        }
        match run.load_failures.iter().find(|failure| self.id.file.is_under(failure.scope.as_str())) {
            Some(unloaded) => Seen::Broken(unloaded.failure.message.clone()),
            None if own.is_empty() => {
                Seen::Unknown(run.cut_short.clone().unwrap_or("the runner did not run it".into()))
            }
            None => Seen::Unknown("it was skipped".into()),
        }
    }

    fn run(&self, rig: &Rig) -> Result<Seen, Halt> {
        let units = rig.units.iter().filter(|unit| unit.runs(&self.id.file));
        let units: Vec<_> = units.filter_map(|unit| Some((unit, unit.runner?))).collect();
        rig.prepare(units.iter().map(|&(unit, runner)| (unit, runner as &dyn Tool)))?;
        let native_name = self.native_name.borrow().clone();
        let chosen = [Chosen { id: &self.id, native_name: &native_name }];
        let mut seen = Seen::Unknown(format!("no test runner was found for `{}`", self.id.file));
        for (unit, runner) in units {
            seen = match rig.checkout.run_tests(unit, runner, (!self.needs_suite).then_some(&chosen))? {
                Ok(suite) => self.read(&suite.run),
                Err(obstacle) if obstacle.kind == ObstacleKind::TimedOut => Seen::Broken(obstacle.cause),
                Err(obstacle) => Seen::Unknown(obstacle.cause),
            };
            if !matches!(seen, Seen::Unknown(_)) {
                break;
            }
        }
        Ok(seen)
    }
}

impl Symptom for FailingTest<'_> {
    fn name(&self) -> String {
        self.id.to_string()
    }

    fn look(&self, rig: &Rig) -> Result<Seen, Halt> {
        rig.run(("test", &self.name()), || self.run(rig))
    }

    fn test(&self) -> Option<&FailingTest<'_>> {
        Some(self)
    }

    fn carry(
        &self,
        workshop: &Workshop,
        commit: CommitId,
        carriages: &[Carriage],
        overlay: &Overlay,
    ) -> Result<Vec<(Carriage, Overlay)>, Halt> {
        let is_origin = commit == self.index.snapshot().commit();
        let Some(cargo) = self.cargo.as_ref().filter(|_| !is_origin) else {
            return Ok(vec![(Carriage::Own, overlay.clone())]);
        };
        let (index, mut ways) = (workshop.index(commit)?, Vec::new());
        for &carriage in carriages {
            ways.extend(cargo.carry(&index, carriage, overlay.clone())?.map(|overlay| (carriage, overlay)));
        }
        Ok(ways)
    }

    fn hints(&self) -> Hints {
        self.cargo.as_ref().map(|cargo| cargo.hints.clone()).unwrap_or_default()
    }
}
