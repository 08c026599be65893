//! The mutation proof: every mutant that a test kills must also be killed by a retained test.

mod batches;
mod kill_matrix;
mod source;
mod subsumption;
mod targets;

use std::collections::BTreeSet;

use self::kill_matrix::KillMatrix;
use self::source::Sources;
use self::targets::TargetLines;
use super::gate::RetainedTests;
use super::initial_runs::InitialRuns;
use crate::engine::curator::evidence::{Evidence, MutantSummary};
use crate::engine::curator::parsed_tests::ParsedTests;
use crate::engine::model::coverage::Lines;
use crate::engine::model::{Location, RepoPath};
use crate::engine::mutation::Mutation;
use crate::engine::mutation::runner::{Mutant, MutantError, MutantResult, MutantRunner};
use crate::engine::runs::RunError;
use crate::engine::syntax::layout::FileId;

/// Each mutant in code that runs at import needs a new start of the runner. For a [`Depth::Suggestion`], and for a test
/// whose statements and literals all appear in one retained test, such a mutant is tried only if at most this many
/// tests depend on it.
const MAX_DEPENDANTS: usize = 20;

/// What a proof is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Removal,
    /// The removal is only suggested to a person. If they confirm it, the test then gets the full proof.
    Suggestion,
}

/// Why a proof ended without clearing the test for removal.
pub enum ProofError {
    Disproven(Evidence),
    OutOfTime,
    Error(RunError),
}

impl From<MutantError> for ProofError {
    fn from(error: MutantError) -> Self {
        match error {
            MutantError::NotUtf8(file) => Self::Disproven(Evidence::NotUtf8(file)),
            MutantError::OutOfTime => Self::OutOfTime,
            MutantError::Run(error) => Self::Error(error),
        }
    }
}

pub struct Prover<'a> {
    parsed_tests: &'a ParsedTests<'a>,
    initial_runs: &'a InitialRuns<'a>,
    sources: Sources<'a>,
    kill_matrix: KillMatrix<'a>,
    /// The tests whose statements and literals all appeared in a single retained test at the last check.
    restated_exactly: BTreeSet<usize>,
}

impl<'a> Prover<'a> {
    pub fn new(
        parsed_tests: &'a ParsedTests<'a>,
        initial_runs: &'a InitialRuns,
        mutant_runner: MutantRunner<'a>,
    ) -> Self {
        Self {
            parsed_tests,
            initial_runs,
            sources: Sources::new(parsed_tests),
            kill_matrix: KillMatrix::new(parsed_tests, initial_runs, mutant_runner),
            restated_exactly: BTreeSet::new(),
        }
    }

    pub fn mutants_run(&self) -> usize {
        self.kill_matrix.mutants_run()
    }

    pub fn forget_results(&mut self) {
        self.kill_matrix.forget_batches();
    }

    /// Keeps this share of the remaining time for later proofs, until the next call.
    pub fn reserve_time(&mut self, share: f64) {
        self.kill_matrix.mutant_runner.reserve_time(share);
    }

    /// Proves that the test can go. The retained tests that kill its mutants are added to `replacements`.
    pub fn prove(
        &mut self,
        test: usize,
        is_trivial: bool,
        depth: Depth,
        retained: &RetainedTests,
        replacements: &mut Vec<usize>,
    ) -> Result<Evidence, ProofError> {
        // Do the checks that need no run first.
        let in_suite = self.lines_of(test, &[]);
        self.targets(test, &in_suite)?;
        let alone = self.kill_matrix.mutant_runner.alone(test)?.ok_or(ProofError::Disproven(Evidence::FailsAlone))?;
        if let Some(file) = alone.opened.first() {
            return Err(ProofError::Disproven(Evidence::ReadsDataAlone(file.clone())));
        }
        let ran = self.lines_of(test, &alone.lines);
        let targets = self.targets(test, &ran)?;
        let mut mutants = self.mutants(test, &targets, depth, retained);
        // Known results are free, so they come first. Then come mutants that few tests reach, which most likely end the
        // proof early.
        let kill_matrix = &mut self.kill_matrix;
        mutants.sort_by_cached_key(|mutant| {
            (kill_matrix.known(mutant, test).is_none(), kill_matrix.reaching(mutant, retained).len())
        });
        let (mut killed, mut killed_by_others, mut killers) = (Vec::new(), Vec::new(), BTreeSet::new());
        for mutant in &mutants {
            let proven =
                self.kill_matrix.proven_killers(mutant).iter().find(|&&other| retained.can_replace(other, test));
            if let Some(&killer) =
                proven.filter(|_| self.kill_matrix.known(mutant, test).is_none_or(MutantResult::is_kill))
            {
                killed_by_others.push(mutant);
                killers.insert(killer);
                continue;
            }
            let Some(result) = self.kill_matrix.of(mutant, test, retained)? else {
                return Err(ProofError::Disproven(Evidence::NoResult(self.describe(mutant))));
            };
            if result.is_kill() {
                killed.push(mutant);
                if self.kill_matrix.killers(mutant, test, retained, replacements)?.is_empty() {
                    return Err(ProofError::Disproven(Evidence::OnlyKiller(self.describe(mutant))));
                }
            }
        }
        if killed.is_empty() && !is_trivial && !self.kills_any(test, &killed_by_others, retained)? {
            return Err(ProofError::Disproven(Evidence::KillsNone { mutants: mutants.len() }));
        }
        // If no mutant of a file is killed, the suite may be running a built or installed copy of it.
        let is_killed =
            |file: &FileId| mutants.iter().any(|mutant| mutant.file == *file && self.kill_matrix.is_killed(mutant));
        if let Some(&file) = ran.keys().find(|file| depth == Depth::Removal && !is_killed(file)) {
            return Err(ProofError::Disproven(Evidence::NoMutantKilledIn(self.parsed_tests.index.path(file).clone())));
        }
        for mutant in &killed {
            let preferred: Vec<usize> = replacements.iter().chain(&killers).copied().collect();
            let found = self.kill_matrix.killers(mutant, test, retained, &preferred)?;
            let Some(killer) = self.kill_matrix.reliable_killer(mutant, test, &found)? else {
                return Err(ProofError::Disproven(Evidence::NoReliableKiller(self.describe(mutant))));
            };
            killers.insert(killer);
        }
        let killers = Vec::from_iter(killers);
        replacements.extend(&killers);
        let killed = killed.len() + killed_by_others.len();
        Ok(Evidence::Killed { killed, mutants: mutants.len(), by: retained.names(&killers, test) })
    }

    fn kills_any(&mut self, test: usize, mutants: &[&Mutant], retained: &RetainedTests) -> Result<bool, ProofError> {
        // The mutants with a known result come first.
        for mutant in mutants {
            if self.kill_matrix.of(mutant, test, retained)?.is_some_and(MutantResult::is_kill) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn runs_at_import(&self, Mutant { file, mutation }: &Mutant) -> bool {
        let at_import = self.initial_runs.map.at_import.lines(self.parsed_tests.index.path(*file));
        let facts = self.parsed_tests.index.facts(*file);
        at_import.is_some_and(|lines| mutation.at.is_among(lines))
            || !facts.symbol(facts.symbol_at_line(mutation.at.line)).is_function()
    }

    /// An exact duplicate kills the same mutants as its original, unless it depends on state that earlier tests leave
    /// behind. So only statements that change such state are mutated.
    pub fn prove_twin(
        &mut self,
        test: usize,
        twin: usize,
        retained: &RetainedTests,
        replacements: &mut Vec<usize>,
    ) -> Result<Evidence, ProofError> {
        let tests = self.parsed_tests.index.tests();
        let before = (twin..test).rev().take_while(|&other| tests[other].id.file == tests[test].id.file);
        let mut company: Vec<usize> = before.chain([twin]).filter(|&other| retained.stays_and_passes(other)).collect();
        company.dedup();
        let mut mutants = Vec::new();
        for (file, lines) in company.iter().flat_map(|&other| self.lines_of(other, &[])).collect::<Vec<_>>() {
            let source = self.sources.of(file);
            let drops_a_change =
                |mutation: &&Mutation| mutation.at.is_among(&lines) && source.changes.contains(&mutation.edit.bytes);
            let found = source
                .mutations
                .iter()
                .filter(drops_a_change)
                .map(|mutation| Mutant { file, mutation: mutation.clone() });
            mutants.extend(found.filter(|mutant| !mutants.contains(mutant)).collect::<Vec<_>>());
        }
        for mutant in &mutants {
            self.kill_matrix.run(mutant, company.iter().copied().chain([test]).collect())?;
            let is_kill = |other: &usize| self.kill_matrix.known(mutant, *other).map(|result| result.is_kill());
            match (is_kill(&test), company.iter().copied().find(|other| is_kill(other) == Some(true))) {
                (Some(false), _) => {}
                (Some(true), Some(killer)) => replacements.push(killer),
                (None, _) => return Err(ProofError::Disproven(Evidence::NoResult(self.describe(mutant)))),
                (Some(true), None) => {
                    return Err(ProofError::Disproven(Evidence::OnlyKillerAfterOthers(self.describe(mutant))));
                }
            }
        }
        Ok(Evidence::ExactCopyOf(retained.name(twin, test)))
    }

    /// The production lines that the test covered in the suite, plus `more`.
    fn lines_of(&self, test: usize, more: &[(RepoPath, Lines)]) -> TargetLines {
        let index = self.parsed_tests.index;
        let mut ran = TargetLines::new();
        let in_suite = self
            .initial_runs
            .footprint(test)
            .into_iter()
            .flat_map(|at| &at.files)
            .map(|(path, ran)| (path, &ran.lines));
        for (path, lines) in in_suite.chain(more.iter().map(|(path, lines)| (path, lines))) {
            if let Some(file) = index.file(path.as_str()).filter(|&file| !index.is_test_code(file) && !lines.is_empty())
            {
                let known = ran.entry(file).or_default();
                *known = known.union(lines);
            }
        }
        ran
    }

    /// The lines to mutate. Fails if any of them cannot be checked by mutation.
    fn targets(&mut self, test: usize, ran: &TargetLines) -> Result<TargetLines, ProofError> {
        let targets = targets::of(self.parsed_tests, &mut self.sources, test, ran, &self.initial_runs.map);
        for (&file, lines) in &targets {
            let path = self.parsed_tests.index.path(file);
            let source = self.sources.of(file);
            if self.parsed_tests.open(file).is_none() {
                return Err(ProofError::Disproven(Evidence::CannotMutate(path.clone())));
            } else if let Some(&(at, what)) = source.blind_spots.iter().find(|(at, _)| at.is_among(lines)) {
                return Err(ProofError::Disproven(Evidence::OpaqueCode {
                    at: Location::new(path.clone(), at.line),
                    what,
                }));
            }
        }
        Ok(targets)
    }

    fn mutants(&mut self, test: usize, targets: &TargetLines, depth: Depth, retained: &RetainedTests) -> Vec<Mutant> {
        let own = self.parsed_tests.definition(test).map_or("", |definition| definition.region.whole().text());
        let mut mutants = Vec::new();
        for (&file, lines) in targets {
            let text = self.parsed_tests.open(file).map_or("", |parsed| &parsed.suite.tree.text);
            let is_wanted = |Mutation { edit, at }: &&Mutation| {
                at.is_among(lines) && (!edit.is_of_word || own.contains(&text[edit.bytes.clone()]))
            };
            mutants.extend(
                self.sources
                    .of(file)
                    .mutations
                    .iter()
                    .filter(is_wanted)
                    .map(|mutation| Mutant { file, mutation: mutation.clone() }),
            );
        }
        mutants.dedup_by(|next, kept| (next.file, &next.mutation.edit) == (kept.file, &kept.mutation.edit));
        let needs_all = depth == Depth::Removal && !self.restated_exactly.contains(&test);
        mutants.retain(|mutant| {
            needs_all
                || !self.runs_at_import(mutant)
                || self.kill_matrix.reaching(mutant, retained).len() <= MAX_DEPENDANTS
        });
        mutants
    }

    fn describe(&self, Mutant { file, mutation }: &Mutant) -> MutantSummary {
        let old =
            self.parsed_tests.open(*file).map_or("", |parsed| &parsed.suite.tree.text[mutation.edit.bytes.clone()]);
        MutantSummary {
            old: old.to_owned(),
            new: mutation.edit.text.clone(),
            meaning: mutation.edit.meaning,
            at: Location::new(self.parsed_tests.index.path(*file).clone(), mutation.at.line),
        }
    }
}
