//! Tests each mutant by the cheapest reliable method: in a runner process that is already started (a warm runner), in
//! one build with a run-time switch for each mutant, or by editing its file.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::baseline::{Baseline, Baselines, Execution, Reach};
use super::candidates::{self, Candidate, SourceFile};
use super::result::Verdict;
use super::trials::{Observation, Trials, Variant};
use crate::engine::model::RepoPath;
use crate::engine::mutation::review::schema::{self, Control};
use crate::engine::runs::RunError;
use crate::engine::tools::warm::WarmResult;

/// The mutants that share a warm runner or a build. The survivors of one batch are found before the next begins.
const BATCH_SIZE: usize = 60;
/// The tests most likely to kill a mutant run first, in a separate stage that lasts this share of the runner's start-up
/// time. The stage is skipped if the remaining tests take no longer than that.
const FIRST_STAGE_SHARE: f64 = 0.3;
const MIN_FIRST_STAGE_SECONDS: f64 = 0.1;
const MAX_FIRST_STAGE_SECONDS: f64 = 1.0;
/// It is a syntax error in every language.
const BROKEN_SOURCE: &str = ") broken on purpose (\n";

/// How a mutant gets into the code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Edit,
    Switch,
}

pub(super) struct Search<'a> {
    trials: &'a Trials<'a>,
    candidates: &'a [Candidate],
    baselines: &'a [Baseline],
    verdicts: Vec<Option<Verdict>>,
    /// For each file that has been checked, whether the tests load it.
    is_loaded: FxHashMap<&'a RepoPath, bool>,
    /// Whether the statement that starts at this offset runs.
    probed: FxHashMap<(&'a RepoPath, usize), bool>,
    /// The tests, by unit, that have passed without a mutant and without the rest of the suite.
    independent: FxHashSet<(usize, usize)>,
    killers: FxHashSet<(usize, usize)>,
}

impl<'a> Search<'a> {
    pub fn new(trials: &'a Trials<'a>, candidates: &'a [Candidate], baselines: &'a Baselines) -> Self {
        let known = |id: usize| {
            if baselines.blocked.contains(&id) {
                return Some(Verdict::Blocked);
            }
            baselines.units.iter().all(|unit| unit.reach[id].tests.is_empty()).then_some(Verdict::LeftOut)
        };
        Self {
            trials,
            candidates,
            baselines: &baselines.units,
            verdicts: (0..candidates.len()).map(known).collect(),
            is_loaded: FxHashMap::default(),
            probed: FxHashMap::default(),
            independent: FxHashSet::default(),
            killers: FxHashSet::default(),
        }
    }

    pub fn run(mut self) -> Result<Vec<Verdict>, RunError> {
        let all = self.undecided(&Vec::from_iter(0..self.candidates.len()));
        for batch in all.chunks(BATCH_SIZE) {
            if self.trials.left().is_zero() {
                break;
            }
            let likely_survivors = self.try_warm(batch)?;
            self.confirm_together(&likely_survivors)?;
            self.try_behind_switches(batch)?;
            self.decide_each(batch, Method::Edit)?;
        }
        let settle = |(verdict, candidate): (&Option<Verdict>, &Candidate)| match verdict {
            // The tests do load the file, so the mutant went unnoticed because its statement never runs.
            Some(Verdict::Unnoticed) if self.is_loaded.get(&candidate.file.path) == Some(&true) => Verdict::LeftOut,
            _ => verdict.unwrap_or(Verdict::OutOfTime),
        };
        Ok(self.verdicts.iter().zip(self.candidates).map(settle).collect())
    }

    fn undecided(&self, ids: &[usize]) -> Vec<usize> {
        ids.iter().copied().filter(|&id| self.verdicts[id].is_none()).collect()
    }

    fn reaches(&self, id: usize) -> impl Iterator<Item = (&'a Baseline, &'a Reach)> + use<'a> {
        let reaches = self.baselines.iter().map(move |baseline| (baseline, &baseline.reach[id]));
        reaches.filter(|(_, reach)| !reach.tests.is_empty())
    }

    /// Tries the mutants in a warm runner, and returns those that no test killed. Skips lines that run at import, since
    /// they have already run by the time a warm runner activates a mutant.
    fn try_warm(&mut self, batch: &[usize]) -> Result<Vec<usize>, RunError> {
        let (trials, candidates) = (self.trials, self.candidates);
        let mut passed = BTreeSet::new();
        for baseline in self.baselines {
            let Some(plugin) = trials.warm_plugin(baseline) else { continue };
            let mut ids = self.undecided(batch);
            ids.retain(|&id| baseline.reach[id].execution == Execution::InTests);
            let mut texts = Vec::new();
            if plugin.uses_switches {
                ids.retain(|&id| matches!(self.control_of(id), Some(Control::Plugin { .. })));
                texts = self.with_switches(&ids)?;
            }
            let mutants = Vec::from_iter(ids.iter().map(|&id| (id, &candidates[id])));
            for (id, result) in trials.with_texts(texts, || trials.run_warm(baseline, &mutants))? {
                match result {
                    WarmResult::Passed => drop(passed.insert(id)),
                    WarmResult::Killed => self.record(id, Verdict::Killed),
                    WarmResult::Hung => self.verdicts[id] = self.verdicts[id].or(Some(Verdict::Hung)),
                }
            }
        }
        Ok(self.undecided(&Vec::from_iter(passed)))
    }

    /// Confirms several likely survivors in one run, by writing them all to their files at once. If any test then
    /// fails, they all stay undecided.
    fn confirm_together(&mut self, likely_survivors: &[usize]) -> Result<(), RunError> {
        let candidates = self.candidates;
        let mut ids: Vec<usize> = Vec::new();
        for &id in likely_survivors {
            if ids.iter().all(|&other| candidates[other].can_be_combined_with(&candidates[id])) {
                ids.push(id);
            }
        }
        if ids.len() < 2 {
            return Ok(());
        }
        let variant = Variant::Edited(candidates::texts_with(ids.iter().map(|&id| &candidates[id])));
        for baseline in self.baselines {
            let tests: BTreeSet<usize> = ids.iter().flat_map(|&id| &baseline.reach[id].tests).copied().collect();
            if !tests.is_empty() && self.trials.run(&variant, baseline, &Vec::from_iter(tests))? != Observation::Passed
            {
                return Ok(());
            }
        }
        for id in ids {
            let verdict =
                if self.never_runs(id) { Verdict::Unnoticed } else { self.confirm_survivor(id, Method::Edit)? };
            self.record(id, verdict);
        }
        Ok(())
    }

    /// The mechanism that activates the mutant at run time. `None` if the mutant cannot be put behind a switch.
    fn control_of(&self, id: usize) -> Option<&'static Control> {
        let Candidate { file, mutant, .. } = &self.candidates[id];
        file.rules.switch.as_ref().filter(|_| mutant.is_switchable).map(|switch| &switch.control)
    }

    /// The texts of the files, with these mutants behind switches.
    fn with_switches(&self, ids: &[usize]) -> Result<Vec<(&'a SourceFile, String)>, RunError> {
        let candidates = self.candidates;
        let mut by_file: BTreeMap<&RepoPath, Vec<usize>> = BTreeMap::new();
        for &id in ids {
            by_file.entry(&candidates[id].file.path).or_default().push(id);
        }
        let switch_file = self.trials.switch_file()?.display().to_string();
        let text = |ids: Vec<usize>| {
            let file = &*candidates[ids[0]].file;
            let mutants = Vec::from_iter(ids.iter().map(|&id| (id, &candidates[id].mutant)));
            Some((file, schema::with_switches(&file.text, &mutants, file.rules.switch.as_ref()?, &switch_file)))
        };
        Ok(by_file.into_values().filter_map(text).collect())
    }

    /// Tries the mutants in one build with run-time switches. A single mutant that does not compile breaks that build,
    /// so a second attempt leaves out the mutants that might not compile.
    fn try_behind_switches(&mut self, batch: &[usize]) -> Result<(), RunError> {
        let mut ids = self.undecided(batch);
        ids.retain(|&id| matches!(self.control_of(id), Some(Control::File { .. })));
        let mut safe = ids.clone();
        safe.retain(|&id| !self.candidates[id].mutant.may_not_compile);
        if !self.try_one_build(&ids)? && safe != ids {
            self.try_one_build(&safe)?;
        }
        Ok(())
    }

    /// Returns whether the tests pass on the build while every switch is off.
    fn try_one_build(&mut self, ids: &[usize]) -> Result<bool, RunError> {
        let Some((baseline, reach)) = ids.first().and_then(|&id| self.reaches(id).next()) else { return Ok(false) };
        self.trials.with_texts(self.with_switches(ids)?, || {
            let tests = &self.stages(baseline, reach)[0];
            let works = self.control(Method::Switch, baseline, tests)? == Observation::Passed;
            if works {
                self.decide_each(ids, Method::Switch)?;
            }
            Ok(works)
        })
    }

    fn decide_each(&mut self, ids: &[usize], method: Method) -> Result<(), RunError> {
        for &id in ids {
            if self.verdicts[id].is_none() {
                let verdict = self.decide(id, method)?;
                self.record(id, verdict);
            }
        }
        Ok(())
    }

    /// Records a verdict. If the mutant survived, the mutants next to it and those in a branch that it disables are
    /// skipped, since they would add no information.
    fn record(&mut self, id: usize, verdict: Verdict) {
        let candidates = self.candidates;
        let own = &candidates[id];
        self.verdicts[id] = Some(verdict);
        if verdict == Verdict::Killed {
            self.is_loaded.insert(&own.file.path, true);
        }
        if verdict != Verdict::Survived {
            return;
        }
        for (other, known) in candidates.iter().zip(&mut self.verdicts) {
            if own.disables(other) || own.is_beside(other) {
                known.get_or_insert(Verdict::LeftOut);
            }
        }
    }

    /// Whether an earlier run proved that the tests do not load the mutant's file, or do not run its statement.
    fn never_runs(&self, id: usize) -> bool {
        let Candidate { file, mutant, .. } = &self.candidates[id];
        self.is_loaded.get(&file.path) == Some(&false)
            || self.probed.get(&(&file.path, mutant.statement.start)) == Some(&false)
    }

    fn decide(&mut self, id: usize, method: Method) -> Result<Verdict, RunError> {
        if self.never_runs(id) {
            return Ok(Verdict::Unnoticed);
        }
        let variant = match method {
            Method::Edit => Variant::Edited(candidates::texts_with([&self.candidates[id]])),
            Method::Switch => Variant::Switched(schema::mutant_setting(id)),
        };
        for (baseline, reach) in self.reaches(id) {
            for tests in self.stages(baseline, reach) {
                match self.run_mutant(&variant, method, baseline, &tests)? {
                    Observation::Passed => {}
                    Observation::Failed(killers) => {
                        self.killers.extend(killers.into_iter().map(|test| (baseline.unit, test)));
                        return Ok(Verdict::Killed);
                    }
                    Observation::Unviable => return Ok(Verdict::LeftOut),
                    Observation::Incomplete => return Ok(Verdict::Crashed),
                    Observation::Hung => return Ok(Verdict::Hung),
                    Observation::OutOfTime => return Ok(Verdict::OutOfTime),
                }
            }
        }
        self.confirm_survivor(id, method)
    }

    /// The tests of one unit, in the groups in which they run. Those that have killed a mutant come first.
    fn stages(&self, baseline: &Baseline, reach: &Reach) -> Vec<Vec<usize>> {
        let mut tests = reach.tests.clone();
        tests[..reach.likely].sort_by_key(|&test| !self.killers.contains(&(baseline.unit, test)));
        let limit = self.trials.quickest_start(baseline.unit).map_or(MAX_FIRST_STAGE_SECONDS, |start| {
            (start * FIRST_STAGE_SHARE).clamp(MIN_FIRST_STAGE_SECONDS, MAX_FIRST_STAGE_SECONDS)
        });
        let (mut likeliest, mut others, mut left) = (Vec::new(), Vec::new(), limit);
        for (at, &test) in tests.iter().enumerate() {
            let seconds = baseline.seconds(&[test]);
            if at < reach.likely && seconds <= left {
                left -= seconds;
                likeliest.push(test);
            } else {
                others.push(test);
            }
        }
        if likeliest.is_empty() && reach.likely > 0 {
            likeliest.push(others.remove(0));
        }
        // Without coverage, the symbol graph may miss a test that runs the mutant. So if the likely tests pass, run all
        // tests to confirm the survivor.
        if reach.execution == Execution::Unknown && !likeliest.is_empty() && !others.is_empty() {
            return vec![likeliest, tests];
        }
        if likeliest.is_empty() || baseline.seconds(&others) <= limit {
            return vec![tests];
        }
        vec![likeliest, others]
    }

    /// Runs the tests against a mutant. If they also fail without the mutant when run apart from the rest of the suite,
    /// runs the whole suite instead.
    fn run_mutant(
        &mut self,
        variant: &Variant,
        method: Method,
        baseline: &Baseline,
        tests: &[usize],
    ) -> Result<Observation, RunError> {
        let observation = self.trials.run(variant, baseline, tests)?;
        let is_explained = match &observation {
            Observation::Failed(killers) => {
                killers.iter().any(|&test| self.independent.contains(&(baseline.unit, test)))
            }
            Observation::Incomplete => tests.iter().all(|&test| self.independent.contains(&(baseline.unit, test))),
            _ => true,
        };
        if is_explained || tests.len() == baseline.tests.len() {
            return Ok(observation);
        }
        match self.control(method, baseline, tests)? {
            Observation::Passed => Ok(observation),
            _ => self.trials.run(variant, baseline, &Vec::from_iter(0..baseline.tests.len())),
        }
    }

    /// Runs the tests without a mutant.
    fn control(&mut self, method: Method, baseline: &Baseline, tests: &[usize]) -> Result<Observation, RunError> {
        let variant = if method == Method::Switch { Variant::Switched(String::new()) } else { Variant::Unchanged };
        let observation = self.trials.run(&variant, baseline, tests)?;
        if observation == Observation::Passed {
            self.independent.extend(tests.iter().map(|&test| (baseline.unit, test)));
        }
        Ok(observation)
    }

    /// Proves that the tests load the mutant's file and, if coverage does not show it, that they run its statement.
    fn confirm_survivor(&mut self, id: usize, method: Method) -> Result<Verdict, RunError> {
        let candidates = self.candidates;
        let Candidate { file, mutant, .. } = &candidates[id];
        let statement = (&file.path, mutant.statement.start);
        let is_covered = self.reaches(id).any(|(_, reach)| reach.execution != Execution::Unknown);
        if self.probed.contains_key(&statement) || is_covered && self.is_loaded.contains_key(&file.path) {
            return Ok(Verdict::Survived);
        }
        let edited = |text: String| Variant::Edited([(file.path.clone(), text)].into());
        let breaks_whole_file = is_covered && method == Method::Edit;
        let variant = match method {
            Method::Switch => Variant::Switched(schema::probe_setting(id)),
            Method::Edit if breaks_whole_file => edited(BROKEN_SOURCE.to_owned()),
            Method::Edit => edited(mutant.probe(&file.text, file.rules).made_in(&file.text)),
        };
        for (baseline, reach) in self.reaches(id) {
            for tests in self.stages(baseline, reach) {
                match self.trials.run(&variant, baseline, &tests)? {
                    Observation::Passed => {}
                    Observation::OutOfTime => return Ok(Verdict::OutOfTime),
                    Observation::Hung => return Ok(Verdict::Hung),
                    Observation::Failed(_) | Observation::Unviable | Observation::Incomplete => {
                        self.is_loaded.insert(&file.path, true);
                        self.probed.insert(statement, true);
                        return Ok(Verdict::Survived);
                    }
                }
            }
        }
        self.probed.insert(statement, false);
        if breaks_whole_file {
            self.is_loaded.insert(&file.path, false);
        }
        Ok(Verdict::Unnoticed)
    }
}
