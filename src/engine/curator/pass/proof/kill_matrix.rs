//! The kill matrix: which tests kill which mutants. It is filled in on demand, by running tests.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ProofError;
use crate::engine::curator::parsed_tests::ParsedTests;
use crate::engine::curator::pass::gate::RetainedTests;
use crate::engine::curator::pass::initial_runs::InitialRuns;
use crate::engine::mutation::Position;
use crate::engine::mutation::runner::{Mutant, MutantResult, MutantRunner, Record};
use crate::engine::syntax::layout::FileId;

/// How many tests to run against a mutant at once. Starting the runner costs more than most tests do.
const TESTS_A_RUN: usize = 120;
/// The most retained tests to run singly against one mutant.
const MAX_TRIED_ALONE: usize = 3;

pub struct KillMatrix<'a> {
    parsed_tests: &'a ParsedTests<'a>,
    initial_runs: &'a InitialRuns<'a>,
    pub mutant_runner: MutantRunner<'a>,
    known: FxHashMap<Mutant, BTreeMap<usize, MutantResult>>,
    /// The results of running a test again, alone.
    repeated: FxHashMap<(Mutant, usize), Option<MutantResult>>,
    /// Mutants for which a run of several tests gave no result, as when it hung.
    unbatchable: FxHashSet<Mutant>,
    reaching: FxHashMap<(FileId, Position), Rc<[usize]>>,
    /// The tests whose kills a batch has shown to be reliable.
    proven_killers: FxHashMap<Mutant, Vec<usize>>,
    /// The mutants with results from a batch, whose tests do not run in the suite's order.
    batched: FxHashSet<Mutant>,
    forgotten: FxHashSet<Mutant>,
    unviable: FxHashSet<Mutant>,
}

impl<'a> KillMatrix<'a> {
    pub fn new(
        parsed_tests: &'a ParsedTests<'a>,
        initial_runs: &'a InitialRuns,
        mutant_runner: MutantRunner<'a>,
    ) -> Self {
        Self {
            parsed_tests,
            initial_runs,
            mutant_runner,
            known: FxHashMap::default(),
            repeated: FxHashMap::default(),
            unbatchable: FxHashSet::default(),
            reaching: FxHashMap::default(),
            proven_killers: FxHashMap::default(),
            batched: FxHashSet::default(),
            forgotten: FxHashSet::default(),
            unviable: FxHashSet::default(),
        }
    }

    pub fn source(&self, mutant: &Mutant) -> &'a str {
        &self.parsed_tests.open(mutant.file).expect("mutants are made only of parsed files").suite.tree.text
    }

    pub fn mutants_run(&self) -> usize {
        let has_results =
            |(mutant, known): &(&Mutant, &BTreeMap<_, _>)| !known.is_empty() && !self.forgotten.contains(mutant);
        self.forgotten.len() + self.known.iter().filter(has_results).count()
    }

    pub fn forget_batches(&mut self) {
        self.proven_killers.clear();
        for mutant in self.batched.drain() {
            self.known.remove(&mutant);
            self.forgotten.insert(mutant);
        }
    }

    /// How many results are known, of all mutants and tests.
    pub fn results(&self) -> usize {
        self.known.values().map(BTreeMap::len).sum()
    }

    pub fn known(&self, mutant: &Mutant, test: usize) -> Option<MutantResult> {
        if self.unviable.contains(mutant) {
            return Some(MutantResult::Unviable);
        }
        self.known.get(mutant)?.get(&test).copied()
    }

    pub fn proven_killers(&self, mutant: &Mutant) -> &[usize] {
        self.proven_killers.get(mutant).map_or(&[], Vec::as_slice)
    }

    /// Adds one result from a batch to the matrix. `mutants` are the batch's mutants, which the record refers to by
    /// index.
    pub fn add(&mut self, mutants: &[&Mutant], record: Record) {
        match record {
            Record::Ran { mutant, passed, failed, has_hung } => {
                self.batched.insert(mutants[mutant].clone());
                let known = self.known.entry(mutants[mutant].clone()).or_default();
                known.extend(passed.into_iter().map(|test| (test, MutantResult::Survived)));
                known.extend(
                    failed.map(|test| (test, if has_hung { MutantResult::TimedOut } else { MutantResult::Killed })),
                );
            }
            Record::Killer { mutant, test } => {
                self.proven_killers.entry(mutants[mutant].clone()).or_default().push(test)
            }
            Record::Unviable(mutant) => drop(self.unviable.insert(mutants[mutant].clone())),
            Record::Alone { .. } | Record::PassedAlone(_) | Record::ProofEnded(_) => {}
        }
    }

    /// Whether any test has killed the mutant so far.
    pub fn is_killed(&self, mutant: &Mutant) -> bool {
        self.known.get(mutant).is_some_and(|known| known.values().any(|result| result.is_kill()))
    }

    /// The tests that could kill the mutant: those that cover its line. If the line runs at import, also those that
    /// depend on its symbol.
    pub fn reaching(&mut self, mutant: &Mutant, retained: &RetainedTests) -> Rc<[usize]> {
        let index = self.parsed_tests.index;
        let at = mutant.mutation.at;
        let at_import = &self.initial_runs.map.at_import;
        let find = || {
            let path = index.path(mutant.file);
            let mut tests: Vec<usize> = retained.running(path, at).collect();
            if at_import.ran(path, &(at.statement_line..at.line + 1)) || tests.is_empty() {
                let reaching = index.tests_reaching(index.symbol_at(path, at.line)).into_iter();
                tests.extend(reaching.filter_map(|(found, _)| index.tests().element_offset(found)));
            }
            tests.sort_unstable();
            tests.dedup();
            tests.into()
        };
        Rc::clone(self.reaching.entry((mutant.file, at)).or_insert_with(find))
    }

    /// The retained tests that reach the mutant and share this test's runner, nearest first.
    fn peers(&mut self, mutant: &Mutant, test: usize, retained: &RetainedTests) -> Vec<usize> {
        let mut peers = self.reaching(mutant, retained).to_vec();
        let units = &self.initial_runs.units;
        peers.retain(|&other| other != test && units[other] == units[test] && retained.stays_and_passes(other));
        peers.sort_by_key(|&other| other.abs_diff(test));
        peers
    }

    pub fn run(&mut self, mutant: &Mutant, mut tests: Vec<usize>) -> Result<(), ProofError> {
        if tests.len() > 1 && self.unbatchable.contains(mutant) {
            return Ok(());
        }
        tests.sort_unstable();
        let results = self.mutant_runner.run_mutant(mutant, self.source(mutant), &tests, false)?;
        if results.is_empty() {
            self.unbatchable.insert(mutant.clone());
        }
        self.known.entry(mutant.clone()).or_default().extend(results);
        Ok(())
    }

    /// The test's result for the mutant, running it if needed. `None` if it gives no result.
    pub fn of(
        &mut self,
        mutant: &Mutant,
        test: usize,
        retained: &RetainedTests,
    ) -> Result<Option<MutantResult>, ProofError> {
        if self.known(mutant, test).is_none() {
            let peers =
                self.peers(mutant, test, retained).into_iter().filter(|&other| self.known(mutant, other).is_none());
            self.run(mutant, [test].into_iter().chain(peers).take(TESTS_A_RUN).collect())?;
        }
        if self.known(mutant, test).is_none() {
            self.run(mutant, vec![test])?;
        }
        Ok(self.known(mutant, test))
    }

    /// Retained tests that kill the mutant, with those in `preferred` first. Stops running tests once there is one.
    pub fn killers(
        &mut self,
        mutant: &Mutant,
        test: usize,
        retained: &RetainedTests,
        preferred: &[usize],
    ) -> Result<Vec<usize>, ProofError> {
        let mut peers = self.peers(mutant, test, retained);
        peers.retain(|&other| retained.can_replace(other, test));
        peers.sort_by_key(|other| (!preferred.contains(other), !retained.is_pinned(*other)));
        let own = self.known(mutant, test);
        let mut tried_alone = 0;
        loop {
            let counts = |other: &usize| {
                self.known(mutant, *other).is_some_and(|at| at == MutantResult::Killed || Some(at) == own)
            };
            let killers: Vec<usize> = peers.iter().copied().filter(counts).collect();
            let untried: Vec<usize> =
                peers.iter().copied().filter(|&other| self.known(mutant, other).is_none()).collect();
            if !killers.is_empty() || untried.is_empty() || tried_alone == MAX_TRIED_ALONE {
                return Ok(killers);
            }
            let count = if self.unbatchable.contains(mutant) { 1 } else { TESTS_A_RUN.min(untried.len()) };
            tried_alone += usize::from(count == 1);
            self.run(mutant, untried[..count].to_vec())?;
            peers.retain(|other| {
                count > 1 && self.unbatchable.contains(mutant)
                    || !untried[..count].contains(other)
                    || self.known(mutant, *other).is_some()
            });
        }
    }

    /// The first killer whose failure is caused by the mutant, and not by flakiness or by state that `test` left
    /// behind.
    pub fn reliable_killer(
        &mut self,
        mutant: &Mutant,
        test: usize,
        killers: &[usize],
    ) -> Result<Option<usize>, ProofError> {
        let failed_first = |other: &usize| *other < test && self.known(mutant, *other) == Some(MutantResult::Killed);
        let earlier: Vec<usize> = killers.iter().copied().filter(failed_first).collect();
        if earlier.len() > 1 && !self.batched.contains(mutant) && self.mutant_runner.alone(earlier[0])?.is_some() {
            return Ok(Some(earlier[0]));
        }
        for &other in killers.iter().take(MAX_TRIED_ALONE) {
            let key = (mutant.clone(), other);
            if !self.repeated.contains_key(&key) {
                let result = self
                    .mutant_runner
                    .run_mutant(mutant, self.source(mutant), &[other], true)?
                    .pop()
                    .map(|(_, result)| result);
                self.repeated.insert(key.clone(), result);
            }
            let is_sure = match self.repeated[&key] {
                Some(MutantResult::Killed) => self.mutant_runner.alone(other)?.is_some(),
                Some(MutantResult::TimedOut) => {
                    self.known(mutant, test) == Some(MutantResult::TimedOut) && self.mutant_runner.is_quick(other)?
                }
                _ => false,
            };
            if is_sure {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }
}
