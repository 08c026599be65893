//! Applies edits and runs the suite, to check that it still loads and that only the listed tests are gone.

use std::collections::{BTreeMap, BTreeSet};

use super::editing::{self, Step};
use super::initial_runs::{Baseline, InitialRuns, cases};
use crate::engine::curator::decision::SuiteStats;
use crate::engine::curator::parsed_tests::ParsedTests;
use crate::engine::model::TestId;
use crate::engine::model::coverage::Footprint;
use crate::engine::model::test_run::{Outcome, TestRun};
use crate::engine::runs::{FileEdit, PatchedCheckout, RunError, SuiteRun, by_definition, fails_to_load};
use crate::engine::wording::UnsafeEdit;

pub struct Trials<'a> {
    pub parsed_tests: &'a ParsedTests<'a>,
    pub patched: &'a PatchedCheckout<'a>,
    pub initial_runs: &'a InitialRuns<'a>,
    /// By unit: what a second run of the unchanged suite covered.
    pub repeated: BTreeMap<usize, Footprint>,
}

type Ran = (SuiteRun, Option<Footprint>);

impl Trials<'_> {
    /// The suite's statistics with these steps applied, or a clause that says what went wrong.
    pub fn run(&mut self, steps: &[Step]) -> Result<Result<SuiteStats, String>, RunError> {
        let initial_runs = self.initial_runs;
        let mut after = BTreeMap::new();
        let edits = match editing::edits(self.parsed_tests, self.patched, steps) {
            Ok(edits) => edits,
            Err(cause) => return Ok(Err(cause.to_string())),
        };
        for unit in steps.iter().filter_map(|step| initial_runs.units[step.0[0]]).collect::<BTreeSet<usize>>() {
            let own: Vec<&Step> = steps.iter().filter(|step| initial_runs.units[step.0[0]] == Some(unit)).collect();
            let Some(baseline) = &initial_runs.baselines[unit] else {
                return Ok(Err(UnsafeEdit::SuiteDoesNotRun.to_string()));
            };
            match self.run_unit(unit, baseline, &own, &edits)? {
                Ok(ran) => after.insert(unit, ran),
                Err(cause) => return Ok(Err(cause)),
            };
        }
        let units = initial_runs.baselines.iter().enumerate().filter_map(|(unit, baseline)| match after.get(&unit) {
            Some((suite, total)) => Some((suite, total.as_ref())),
            None => baseline.as_ref().map(|baseline| (&baseline.suite, baseline.total.as_ref())),
        });
        Ok(Ok(initial_runs.figures_of(units)))
    }

    fn run_unit(
        &mut self,
        unit: usize,
        baseline: &Baseline,
        steps: &[&Step],
        edits: &[FileEdit],
    ) -> Result<Result<Ran, String>, RunError> {
        let patched = self.patched;
        let outcome = patched.with_edits(edits, || match baseline.total {
            Some(_) => Ok(patched.measure(unit, None)?.map(|(suite, map)| (suite, Some(map.total())))),
            None => Ok(patched.run_unit(unit, None)?.map(|suite| (suite, None))),
        })?;
        let (suite, total) = match outcome {
            Ok(ran) => ran,
            Err(obstacle) => return Ok(Err(UnsafeEdit::Obstacle { cause: &obstacle.cause }.to_string())),
        };
        if let Err(cause) = self.compare_results(&baseline.suite.run, &suite.run, steps) {
            return Ok(Err(cause));
        }
        if let Some((before, after)) = baseline.total.as_ref().zip(total.as_ref())
            && self.lost_line(unit, before, after).is_some()
        {
            // The unchanged suite may cover the line only in some runs, so measure it again before blaming the edit.
            if !self.repeated.contains_key(&unit) {
                self.repeated.extend(patched.measure(unit, None)?.map(|(_, map)| (unit, map.total())));
            }
            if let Some(line) = self.lost_line(unit, before, after) {
                return Ok(Err(UnsafeEdit::LineUncovered { line: &line }.to_string()));
            }
        }
        Ok(Ok((suite, total)))
    }

    fn lost_line(&self, unit: usize, before: &Footprint, after: &Footprint) -> Option<String> {
        before.files.iter().filter(|(path, _)| self.initial_runs.is_production(path)).find_map(|(path, ran)| {
            let is_in = |footprint: &Footprint, line: u32| footprint.ran(path, &(line..line + 1));
            let is_stable = |line: u32| self.repeated.get(&unit).is_none_or(|again| is_in(again, line));
            ran.lines.iter().find(|&line| !is_in(after, line) && is_stable(line)).map(|line| format!("{path}:{line}"))
        })
    }

    fn compare_results(&self, before: &TestRun, after: &TestRun, steps: &[&Step]) -> Result<(), String> {
        let tests = self.parsed_tests.index.tests();
        let listed = || steps.iter().flat_map(|step| &step.0).map(|&test| &tests[test].id);
        let is_new = |scope| before.load_failures.iter().all(|old| old.scope != scope);
        let unloadable = after
            .load_failures
            .iter()
            .find(|load| is_new(load.scope.clone()) || listed().any(|id| id.file.is_under(load.scope.as_str())));
        if let Some(load) = unloadable {
            return Err(UnsafeEdit::Unloadable { scope: &load.scope, failure: &load.failure.message }.to_string());
        }
        if let Some(cause) = &after.cut_short {
            return Err(UnsafeEdit::CutShort { cause }.to_string());
        }
        let had = passes(before);
        let has = passes(after);
        // Several tests may share an id. Removing one of them is allowed to reduce that id's passing cases only in
        // proportion.
        let may_lose = |id: &TestId| {
            let same_id_count = self.parsed_tests.index.tests_in(&id.file).iter().filter(|test| test.id == *id).count();
            had.get(id).unwrap_or(&0) * listed().filter(|listed| *listed == id).count() / same_id_count.max(1)
        };
        if let Some((id, _)) = had.iter().find(|(id, count)| has.get(id).unwrap_or(&0) + may_lose(id) < **count) {
            return Err(UnsafeEdit::NoLongerPasses { test: id }.to_string());
        }
        // Tests that are skipped or fail on this machine may pass on another, so they must not disappear either.
        let reported = by_definition(after);
        let listed_ids = BTreeSet::from_iter(listed());
        let is_lost = |id: &TestId| !reported.contains_key(id) && !listed_ids.contains(id);
        if let Some(id) = before
            .results
            .iter()
            .filter(|old| old.outcome != Outcome::Passed)
            .map(|old| old.id.definition())
            .find(is_lost)
        {
            return Err(UnsafeEdit::AlsoGone { test: &id }.to_string());
        } else if after.results.is_empty() && !before.results.is_empty() {
            return Err(UnsafeEdit::NoTestLeft.to_string());
        }
        let failed_before = |id: &TestId| {
            before.results.iter().any(|old| old.outcome.is_failure() && old.id.definition() == id.definition())
        };
        let mut failures = after.results.iter().filter(|result| result.outcome.is_failure());
        if let Some(new) = failures.find(|new| !failed_before(&new.id) && !fails_to_load(before, &new.id.file)) {
            return Err(UnsafeEdit::Fails { test: &new.id }.to_string());
        }
        let removed: BTreeSet<&TestId> =
            steps.iter().filter(|step| !step.is_fold()).map(|step| &tests[step.0[0]].id).collect();
        let wanted = had.values().sum::<usize>() - removed.into_iter().map(may_lose).sum::<usize>();
        // Removing an orphan may let its file load again. Those tests' passes are not counted.
        let got: usize = has
            .iter()
            .filter(|(id, _)| had.contains_key(id) || !fails_to_load(before, &id.file))
            .map(|(_, count)| count)
            .sum();
        if got == wanted { Ok(()) } else { Err(UnsafeEdit::WrongCount { got, wanted }.to_string()) }
    }
}

fn passes(run: &TestRun) -> BTreeMap<TestId, usize> {
    let mut counts = BTreeMap::new();
    cases(run)
        .filter(|case| case.outcome == Outcome::Passed)
        .for_each(|case| *counts.entry(case.id.definition()).or_default() += 1);
    counts
}
