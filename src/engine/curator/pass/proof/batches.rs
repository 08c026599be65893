//! Fills the kill matrix for many candidates at once, where the runner can fork. The proofs then need few other runs.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Depth, Prover};
use crate::engine::curator::pass::gate::RetainedTests;
use crate::engine::mutation::runner::{Batch, BatchMutant, Mutant, MutantResult, Proof, Record};
use crate::engine::runs::RunError;

type Candidate = (usize, Vec<Mutant>);

impl Prover<'_> {
    /// Runs the mutants of the first test in advance, together with those of as many later tests as fit in a batch.
    /// `tests` must be in the order in which they will be proved. Returns the tests that need no further batch, because
    /// they are finished or cannot be batched.
    pub fn run_ahead(
        &mut self,
        tests: &[usize],
        depth: Depth,
        retained: &RetainedTests,
    ) -> Result<Vec<usize>, RunError> {
        let runner = &self.kill_matrix.mutant_runner;
        let unit = runner.batch_unit(tests[0]);
        let tests: Vec<usize> = tests.iter().copied().filter(|&test| runner.batch_unit(test) == unit).collect();
        let Some(unit) = unit else { return Ok(tests) };
        let has_not_run = |&&test: &&usize| runner.alone_in_fork(test).is_none();
        let new: Vec<Candidate> = tests.iter().filter(has_not_run).map(|&test| (test, Vec::new())).collect();
        if !new.is_empty() {
            self.run_batch(unit, &new, depth, retained)?;
        }
        let mut candidates: Vec<Candidate> =
            tests.iter().filter_map(|&test| Some((test, self.swappable_mutants(test, depth, retained)?))).collect();
        while candidates.first().is_some_and(|(test, _)| *test == tests[0]) {
            match self.run_batch(unit, &candidates, depth, retained)? {
                Some(ended) => candidates.retain(|(test, _)| !ended.contains(test)),
                None => candidates.clear(),
            }
        }
        let unfinished: FxHashSet<usize> = candidates.into_iter().map(|(test, _)| test).collect();
        Ok(tests.into_iter().filter(|test| !unfinished.contains(test)).collect())
    }

    /// The test's mutants that can be activated in a forked process. `None` if its proof cannot run in forks, or fails
    /// before any mutant is tried.
    fn swappable_mutants(&mut self, test: usize, depth: Depth, retained: &RetainedTests) -> Option<Vec<Mutant>> {
        let alone = self.kill_matrix.mutant_runner.alone_in_fork(test).filter(|alone| alone.opened.is_empty())?;
        let targets = self.targets(test, &self.lines_of(test, &alone.lines)).ok()?;
        let mut mutants = self.mutants(test, &targets, depth, retained);
        mutants.retain(|mutant| self.can_swap_in(mutant));
        mutants.sort_by_cached_key(|mutant| self.kill_matrix.reaching(mutant, retained).len());
        Some(mutants)
    }

    /// Whether a forked process can activate the mutant: it must lie within one function, in code that does not run at
    /// import.
    fn can_swap_in(&self, mutant: &Mutant) -> bool {
        let (facts, edit) = (self.parsed_tests.index.facts(mutant.file), &mutant.mutation.edit);
        let source = self.kill_matrix.source(mutant).as_bytes();
        let line_at = |offset: usize| 1 + memchr::memchr_iter(b'\n', &source[..offset]).count() as u32;
        let function = facts.symbol(facts.symbol_at_line(mutant.mutation.at.line));
        let is_inside =
            [edit.bytes.start, edit.bytes.end].iter().all(|&offset| function.lines.contains(&line_at(offset)));
        is_inside && !self.runs_at_import(mutant)
    }

    /// Runs one batch. Returns the tests whose proofs have finished, or `None` if the batch produced no new results.
    fn run_batch(
        &mut self,
        unit: usize,
        candidates: &[Candidate],
        depth: Depth,
        retained: &RetainedTests,
    ) -> Result<Option<FxHashSet<usize>>, RunError> {
        let initial_runs = self.initial_runs;
        let size = |test| initial_runs.footprint(test).map_or(0, |ran| initial_runs.production_lines(ran));
        let mut sizes: FxHashMap<usize, usize> = FxHashMap::default();
        let mut batch = Batch { mutants: Vec::new(), proofs: Vec::new(), is_strict: depth == Depth::Removal };
        let mut places: FxHashMap<&Mutant, usize> = FxHashMap::default();
        for (test, mutants) in candidates {
            let has_run_alone = self.kill_matrix.mutant_runner.alone_in_fork(*test).is_some();
            let mut proof = Proof { test: *test, has_run_alone, mutants: Vec::new() };
            for mutant in mutants {
                if self.kill_matrix.known(mutant, *test).is_some_and(|result| !result.is_kill()) {
                    continue;
                }
                let place = *places.entry(mutant).or_insert(batch.mutants.len());
                proof.mutants.push(place);
                if place < batch.mutants.len() {
                    continue;
                }
                let may_kill =
                    |&other: &usize| initial_runs.units[other] == Some(unit) && retained.is_replacement(other);
                let killers = self.kill_matrix.proven_killers(mutant).iter().copied().filter(may_kill).collect();
                let mut tests = self.kill_matrix.reaching(mutant, retained).to_vec();
                tests.retain(|other| {
                    may_kill(other) && self.kill_matrix.known(mutant, *other) != Some(MutantResult::Survived)
                });
                // A test that kills a mutant must then be kept. So prefer tests that are already pinned, and then large
                // tests, which are the least likely to be removed.
                tests.sort_by_cached_key(|&other| {
                    (!retained.is_pinned(other), Reverse(*sizes.entry(other).or_insert_with(|| size(other))))
                });
                batch.mutants.push(BatchMutant { mutant, source: self.kill_matrix.source(mutant), tests, killers });
            }
            batch.proofs.push(proof);
        }

        let records = self.kill_matrix.mutant_runner.run_batch(unit, &batch, &initial_runs.map.at_import)?;
        let mutants: Vec<&Mutant> = batch.mutants.iter().map(|it| it.mutant).collect();
        let known_before = self.kill_matrix.results();
        let mut ended = FxHashSet::default();
        for record in records {
            match record {
                Record::ProofEnded(test) => drop(ended.insert(test)),
                record => self.kill_matrix.add(&mutants, record),
            }
        }
        let has_ended_any = candidates.iter().any(|(test, _)| ended.contains(test));
        Ok((has_ended_any || self.kill_matrix.results() > known_before).then_some(ended))
    }
}
