//! Runs the proofs of many tests in forks of one process, for a runner that has such a plugin.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{IsolatedCoverage, Mutant, MutantRunner, VERSION};
use crate::engine::model::coverage::Footprint;
use crate::engine::model::{CacheKey, RepoPath};
use crate::engine::runs::RunError;
use crate::engine::tools::Chosen;
use crate::engine::tools::warm::{WarmMutant, WarmPlugin, WarmRequest};

/// The time limit for one batch run. A waiting guard job can preempt this work only between runs.
const LONGEST_RUN: Duration = Duration::from_mins(2);

/// A batch of mutation proofs. Tests are identified by their indices in the `MutantRunner`, and all belong to one unit.
pub struct Batch<'a> {
    pub mutants: Vec<BatchMutant<'a>>,
    pub proofs: Vec<Proof>,
    /// Whether each candidate runs alone, and a test must fail twice for its kill to count.
    pub is_strict: bool,
}

pub struct BatchMutant<'a> {
    pub mutant: &'a Mutant,
    pub source: &'a str,
    /// The retained tests that reach it, the preferred killer first.
    pub tests: Vec<usize>,
    /// The tests that are already known to kill it.
    pub killers: Vec<usize>,
}

#[derive(Clone, Serialize)]
pub struct Proof {
    pub test: usize,
    /// Whether the test has already run alone. If not, this batch only runs it alone, to find out what else it covers.
    pub has_run_alone: bool,
    /// Positions in the batch, in the order in which to try them.
    pub mutants: Vec<usize>,
}

/// What the plugin found.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// These tests ran against the mutant in one fork, up to the first failure.
    Ran {
        mutant: usize,
        passed: Vec<usize>,
        failed: Option<usize>,
        has_hung: bool,
    },
    /// The test fails alone on the mutant, and passes alone without it.
    Killer {
        mutant: usize,
        test: usize,
    },
    Alone {
        test: usize,
        lines: BTreeMap<String, Vec<u32>>,
        opened: Vec<String>,
    },
    /// The mutant does not compile.
    Unviable(usize),
    PassedAlone(usize),
    ProofEnded(usize),
}

#[derive(Serialize)]
struct Request<'a> {
    #[serde(flatten)]
    warm: WarmRequest,
    root: &'a Path,
    proofs: Vec<Proof>,
    is_strict: bool,
}

impl MutantRunner<'_> {
    /// The test's unit, if its proof can be part of a batch.
    pub fn batch_unit(&self, test: usize) -> Option<usize> {
        self.tests[test].unit.filter(|&unit| self.fork_server(unit).is_some())
    }

    /// The test's coverage when run alone. `None` unless it has passed alone in a forked process.
    pub fn alone_in_fork(&self, test: usize) -> Option<&IsolatedCoverage> {
        self.alone.get(&test)?.as_ref().filter(|_| self.passed_in_fork.contains(&test))
    }

    fn fork_server(&self, unit: usize) -> Option<&'static WarmPlugin> {
        self.patched.units[unit].runner?.warm_plugin().filter(|plugin| !plugin.uses_switches)
    }

    /// Returns what was found within the time. `at_import` is what the unchanged suite ran while it loaded.
    pub fn run_batch(&mut self, unit: usize, batch: &Batch, at_import: &Footprint) -> Result<Vec<Record>, RunError> {
        let edits = batch.mutants.iter().map(|BatchMutant { mutant, tests, killers, .. }| {
            (mutant.file, &mutant.mutation.edit.bytes, &mutant.mutation.edit.text, tests, killers)
        });
        let what = (Vec::from_iter(edits), &batch.proofs, batch.is_strict);
        let key = CacheKey::new("proofs", &(VERSION, self.patched.index().snapshot().commit(), self.setup, what));
        let records = match self.cache.load(&key) {
            Some(records) => records,
            None => self.run_plugin(unit, batch)?,
        };
        if !records.is_empty() {
            self.cache.save(&key, &records);
        }
        self.note_runs_alone(&records, at_import);
        Ok(records)
    }

    fn run_plugin(&self, unit: usize, batch: &Batch) -> Result<Vec<Record>, RunError> {
        let left = self.budget.left();
        let own = &self.patched.units[unit];
        let Some((runner, plugin)) = own.runner.zip(self.fork_server(unit)).filter(|_| !left.is_zero()) else {
            return Ok(Vec::new());
        };
        let peers = batch.mutants.iter().flat_map(|mutant| mutant.tests.iter().chain(&mutant.killers).copied());
        let tests = Vec::from_iter(BTreeSet::from_iter(peers.chain(batch.proofs.iter().map(|proof| proof.test))));
        let place = |test: &usize| tests.partition_point(|other| other < test);
        let chosen: Vec<Chosen> = tests.iter().map(|&test| self.tests[test].chosen).collect();
        let slowest = tests.iter().map(|&test| self.tests[test].seconds).fold(0.0, f64::max);

        self.patched.yield_point()?;
        self.patched.checkout.limit_runs(Some(left.min(LONGEST_RUN)));
        let records = self.patched.checkout.with_tool_context(own, runner, |context| {
            let mut warm = WarmRequest::new(context, chosen.iter().map(|test| test.id), slowest);
            for (id, BatchMutant { mutant: Mutant { file, mutation }, source, tests, killers }) in
                batch.mutants.iter().enumerate()
            {
                let mutant = WarmMutant {
                    id,
                    file: context.absolute(self.patched.index().path(*file)),
                    line: mutation.at.line,
                    bytes: mutation.edit.bytes.clone(),
                    text: mutation.edit.text.clone(),
                    tests: tests.iter().map(place).collect(),
                    killers: killers.iter().map(place).collect(),
                };
                warm.add(mutant, source);
            }
            let proofs = batch.proofs.iter().map(|proof| Proof { test: place(&proof.test), ..proof.clone() });
            let root = context.workspace.root();
            let request = Request { warm, root, proofs: proofs.collect(), is_strict: batch.is_strict };
            plugin.try_mutants::<Record>(context, runner, &request, &chosen)
        });
        self.patched.checkout.limit_runs(None);
        let records = records?.unwrap_or_default().into_iter();
        Ok(records.filter_map(|record| record.renumbered(&tests, batch.mutants.len())).collect())
    }

    /// A test that did not pass in a fork gets an ordinary run later, since the fork may be the cause.
    fn note_runs_alone(&mut self, records: &[Record], at_import: &Footprint) {
        let snapshot = self.patched.index().snapshot();
        let committed = |path: &String| Some(snapshot.entry(path)?.path.clone());
        for pair in records.windows(2) {
            let [Record::Alone { test, lines, opened }, Record::PassedAlone(_)] = pair else { continue };
            let of_file = |(path, lines): (&String, &Vec<u32>)| {
                let path: RepoPath = committed(path)?;
                let lines =
                    lines.iter().copied().filter(|&line| !at_import.ran(&path, &(line..line.saturating_add(1))));
                Some((path.clone(), lines.collect()))
            };
            let (lines, opened) =
                (lines.iter().filter_map(of_file).collect(), opened.iter().filter_map(committed).collect());
            self.passed_in_fork.insert(*test);
            self.alone.entry(*test).or_insert(Some(IsolatedCoverage { lines, opened }));
        }
    }
}

impl Record {
    /// Converts the test indices from those of the plugin's request to those of the `MutantRunner`. Returns `None` if
    /// an index is out of range.
    fn renumbered(mut self, tests: &[usize], mutant_count: usize) -> Option<Self> {
        let (mutant, own): (Option<usize>, Vec<&mut usize>) = match &mut self {
            Self::Ran { mutant, passed, failed, .. } => (Some(*mutant), passed.iter_mut().chain(failed).collect()),
            Self::Killer { mutant, test } => (Some(*mutant), vec![test]),
            Self::Unviable(mutant) => (Some(*mutant), Vec::new()),
            Self::Alone { test, .. } | Self::PassedAlone(test) | Self::ProofEnded(test) => (None, vec![test]),
        };
        for test in own {
            *test = *tests.get(*test)?;
        }
        mutant.is_none_or(|mutant| mutant < mutant_count).then_some(self)
    }
}
