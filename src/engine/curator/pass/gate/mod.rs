//! The removal gate: checks each test against the conditions for removal, which `docs/curator.md` lists along with the
//! classes of weak tests. Tests are checked one at a time, so that each is compared only with tests that really stay.

mod conditions;
mod retained;
mod vocabulary;

use std::collections::{BTreeMap, BTreeSet};

pub use self::retained::RetainedTests;
use self::vocabulary::Vocabulary;
use super::PassOptions;
use super::exemptions::Exemptions;
use super::initial_runs::{InitialRuns, TestStatus};
use super::proof::{Depth, ProofError, Prover};
use crate::engine::curator::Inputs;
use crate::engine::curator::decision::{Action, Condition, Decision, Gate, Pass, RulingKind};
use crate::engine::curator::evidence::{Evidence, Reason};
use crate::engine::curator::finding::{Basis, Class, Confidence, Finding};
use crate::engine::curator::parsed_tests::ParsedTests;
use crate::engine::curator::scan::MIN_TO_FOLD;
use crate::engine::curator::scan::mutation_blind_spots::BlindSpot;
use crate::engine::mutation::runner::MutantRunner;
use crate::engine::runs::RunError;

/// The order in which classes go through the gate. Those with the cheapest proofs come first. Their tests could not
/// serve as replacements for other tests anyway.
const ORDER: [Class; 5] = [Class::Tautology, Class::Orphan, Class::Duplicate, Class::Trivial, Class::DeadSignal];

/// The most tests whose mutants are run in one batch, before each test is decided separately.
const BATCH_SIZE: usize = 400;

/// The decision about one test, and the other tests that it involves.
pub struct Row {
    /// The test's position in the index's list of tests.
    pub test: usize,
    /// For a fold, the tests that are merged into one.
    pub group: Vec<usize>,
    /// The retained tests that replace it.
    pub replacements: Vec<usize>,
    pub decision: Decision,
}

pub struct RemovalGate<'a> {
    inputs: &'a Inputs<'a>,
    options: &'a PassOptions<'a>,
    parsed_tests: &'a ParsedTests<'a>,
    initial_runs: &'a InitialRuns<'a>,
    findings: &'a [Finding],
    exemptions: Exemptions<'a>,
    retained: RetainedTests<'a>,
    vocabulary: Vocabulary<'a>,
    prover: Prover<'a>,
}

/// The evidence for a condition, or against it.
type Verdict = Result<Evidence, Evidence>;

impl Row {
    /// Records a condition, and says whether it is met. A test that misses one is kept.
    pub fn note(&mut self, condition: Condition, verdict: Verdict) -> bool {
        let is_met = verdict.is_ok();
        self.decision.gates.push(Gate { condition, is_met, evidence: verdict.unwrap_or_else(|against| against) });
        if !is_met {
            self.decision.action = Action::Keep;
            if self.decision.class == Some(Class::Redundant) {
                self.decision.class = None;
                self.decision.reason = None;
            }
        }
        is_met
    }

    pub fn run_out_of_time(&mut self, condition: Condition) {
        self.decision.is_out_of_time = true;
        self.note(condition, Err(Evidence::OutOfTime));
    }
}

impl<'a> RemovalGate<'a> {
    pub fn new(
        inputs: &'a Inputs,
        options: &'a PassOptions,
        parsed_tests: &'a ParsedTests,
        mutant_runner: MutantRunner<'a>,
        initial_runs: &'a InitialRuns,
        findings: &'a [Finding],
    ) -> Self {
        let exemptions = Exemptions::new(inputs, options, initial_runs);
        let retained = RetainedTests::new(parsed_tests, options, initial_runs);
        let vocabulary = Vocabulary::new(parsed_tests, initial_runs);
        let prover = Prover::new(parsed_tests, initial_runs, mutant_runner);
        Self { inputs, options, parsed_tests, initial_runs, findings, exemptions, retained, vocabulary, prover }
    }

    pub fn mutants_run(&self) -> usize {
        self.prover.mutants_run()
    }

    /// Decides what to do with each candidate test. The rows are sorted by file and line.
    pub fn decide_all(&mut self) -> Result<Vec<Row>, RunError> {
        let findings = self.findings;
        let mut rows: BTreeMap<usize, Row> = BTreeMap::new();
        let unlisted = self.unclassified_tests();
        let of_class = |class| findings.iter().filter(move |found| found.class == class);
        let listed: Vec<&Finding> = ORDER.into_iter().flat_map(of_class).collect();
        let progress = self.inputs.indexer.progress;
        progress.step("Putting tests through the gate", Some((listed.len() + unlisted.len()) as u64));
        for finding in listed {
            rows.insert(finding.test, self.decide(finding.test, Some(finding), Depth::Removal)?);
            progress.advance();
        }
        // Reserve half of the time, so that one long proof cannot use up the time for finding the removals that are
        // suggested to a person.
        self.prover.reserve_time(0.5);
        self.decide_redundant(&unlisted, Depth::Removal, &mut rows)?;
        self.prover.reserve_time(0.0);
        let unfinished: Vec<usize> =
            unlisted.iter().copied().filter(|test| rows[test].decision.is_out_of_time).collect();
        self.suggest_unsubsumed(&unlisted, &mut rows)?;
        // Discard the suggestions' mutant results, which are not checked strictly enough to justify a removal.
        self.prover.forget_results();
        progress.step("Finishing the longest proofs", Some(unfinished.len() as u64));
        self.decide_redundant(&unfinished, Depth::Removal, &mut rows)?;
        for finding in findings {
            if let Basis::Members(members) = &finding.basis
                && members[0] == finding.test
            {
                rows.extend(self.decide_fold(members).into_iter().map(|row| (row.test, row)));
            }
        }
        Ok(rows.into_values().collect())
    }

    /// The unclassified tests, which may turn out to be redundant. Small ones come first: their proofs are quicker, and
    /// another test is more likely to contain all their statements.
    fn unclassified_tests(&self) -> Vec<usize> {
        let listed: BTreeSet<usize> = self.findings.iter().map(|found| found.test).collect();
        let is_wanted = |test| self.options.pass == Pass::Quarterly || self.confirmation(test).is_ok();
        let all = (0..self.inputs.index.tests().len()).rev();
        let mut tests: Vec<usize> = all.filter(|test| !listed.contains(test) && is_wanted(*test)).collect();
        tests.sort_by_cached_key(|&test| {
            self.initial_runs.footprint(test).map(|ran| self.initial_runs.production_lines(ran))
        });
        tests
    }

    /// Runs the mutation proof for tests that were kept only because no retained test contains all their statements.
    /// Those that pass it are still kept, but are suggested for a person to confirm their removal.
    fn suggest_unsubsumed(&mut self, tests: &[usize], rows: &mut BTreeMap<usize, Row>) -> Result<(), RunError> {
        let objections = tests.iter().filter_map(|test| Some((*test, rows[test].decision.stopped_by()?.clone())));
        let (tests, objections): (Vec<usize>, Vec<Gate>) =
            objections.filter(|(_, gate)| gate.evidence.is_not_subsumed()).unzip();
        self.inputs.indexer.progress.step("Proving the tests that no other test restates", Some(tests.len() as u64));
        self.decide_redundant(&tests, Depth::Suggestion, rows)?;
        for (test, objection) in tests.iter().zip(objections) {
            if let Some(Row { decision, .. }) = rows.get_mut(test).filter(|row| row.decision.action == Action::Remove) {
                decision.action = Action::Keep;
                decision.gates.push(Gate { condition: Condition::Confirmed, ..objection });
            }
        }
        Ok(())
    }

    fn decide_redundant(
        &mut self,
        tests: &[usize],
        depth: Depth,
        rows: &mut BTreeMap<usize, Row>,
    ) -> Result<(), RunError> {
        let mut prepared = BTreeSet::new();
        for (at, &test) in tests.iter().enumerate() {
            if !prepared.contains(&test) && self.passes_cheap_checks(test, depth) {
                let is_due = |test: &usize| !prepared.contains(test) && self.passes_cheap_checks(*test, depth);
                let ahead: Vec<usize> = tests[at..].iter().copied().take(BATCH_SIZE).filter(is_due).collect();
                prepared.extend(self.prover.run_ahead(&ahead, depth, &self.retained)?);
            }
            rows.insert(test, self.decide(test, None, depth)?);
            self.inputs.indexer.progress.advance();
        }
        Ok(())
    }

    /// Whether an unclassified test currently meets all the conditions for removal as redundant that can be checked
    /// without running tests.
    fn passes_cheap_checks(&mut self, test: usize, depth: Depth) -> bool {
        let mut row = self.row(test, Class::Redundant, Action::Remove, None);
        self.check_static_conditions(&mut row, Class::Redundant, &Basis::None, false)
            && self.coverage(test, Class::Redundant, None, &mut Vec::new()).is_ok()
            && self.blind_spot(test).is_none()
            && (!self.needs_subsuming_test(test, depth)
                || self.prover.subsuming_test(test, false, &self.retained).is_ok())
    }

    /// Whether removing this redundant test requires a single retained test to contain all its statements.
    fn needs_subsuming_test(&self, test: usize, depth: Depth) -> bool {
        depth == Depth::Removal && self.confirmation(test).is_err()
    }

    /// The reason, if any, why mutation testing cannot show that this test is unnecessary.
    fn blind_spot(&self, test: usize) -> Option<BlindSpot> {
        self.parsed_tests.definition(test).and_then(|definition| BlindSpot::of(self.parsed_tests, definition))
    }

    /// Checks and records the conditions that need neither coverage nor mutants. Stops at the first that is not met,
    /// and returns whether all were met.
    fn check_static_conditions(&self, row: &mut Row, class: Class, basis: &Basis, is_guess: bool) -> bool {
        let test = row.test;
        let is_confirmed = class == Class::Redundant && self.confirmation(test).is_ok();
        (!is_confirmed && class != Class::DeadSignal || row.note(Condition::Confirmed, self.confirmation(test)))
            && row.note(Condition::NoLabel, self.label(test))
            && row.note(Condition::NotFlagged, self.flag(test))
            && row.note(Condition::NotExempt, self.exemption(test, is_guess, self.retained.leaving()))
            && row.note(Condition::History, self.history(test, class, basis))
    }

    fn row(&self, test: usize, class: Class, action: Action, reason: Option<&Reason>) -> Row {
        let id = self.inputs.index.tests()[test].id.clone();
        let line = self.inputs.index.tests()[test].line;
        let decision = Decision {
            id,
            line,
            class: Some(class),
            action,
            reason: reason.cloned(),
            gates: Vec::new(),
            is_out_of_time: false,
        };
        Row { test, group: Vec::new(), replacements: Vec::new(), decision }
    }

    fn decide(&mut self, test: usize, finding: Option<&Finding>, depth: Depth) -> Result<Row, RunError> {
        let (class, basis) = finding.map_or((Class::Redundant, &Basis::None), |found| (found.class, &found.basis));
        let reason = finding.map_or(&Reason::Redundant, |found| &found.reason);
        let mut row = self.row(test, class, Action::Remove, Some(reason));
        if class == Class::Tautology {
            row.decision.action = Action::Rewrite;
            return Ok(row);
        }
        let is_guess = finding.is_some_and(|found| found.confidence == Confidence::Low);
        if self.check_static_conditions(&mut row, class, basis, is_guess)
            && self.prove(&mut row, class, basis, depth)?
        {
            self.retained.remove(test);
        }
        row.decision.gates.sort_by_key(|gate| gate.condition);
        Ok(row)
    }

    /// Checks that retained tests cover all the test's lines and branches, and kill every mutant that it kills
    /// (conditions 2 and 5). Those replacement tests are then pinned, so that they cannot be removed later.
    fn prove(&mut self, row: &mut Row, class: Class, basis: &Basis, depth: Depth) -> Result<bool, RunError> {
        let test = row.test;
        if let Basis::Deleted { commit, checks_existing_code, .. } = basis {
            if *checks_existing_code {
                row.note(Condition::Coverage, Err(Evidence::ChecksExistingCode));
                row.decision.action = Action::Rewrite;
                return Ok(false);
            }
            let is_failing = self.initial_runs.statuses[test] == TestStatus::Failing;
            let verdict =
                || if is_failing { Ok(Evidence::BrokenSince(*commit)) } else { Err(Evidence::NotSeenFailing) };
            return Ok(row.note(Condition::Coverage, verdict()) && row.note(Condition::Mutation, verdict()));
        }
        let twin = match *basis {
            Basis::Twin { test: twin, is_exact } => Some((twin, is_exact && self.retained.is_covered_by(test, twin))),
            _ => None,
        };
        let mut replacements = Vec::new();
        if !row.note(Condition::Coverage, self.coverage(test, class, twin, &mut replacements)) {
            let is_weak =
                class == Class::Trivial && self.initial_runs.is_measured(test) && !self.retained.is_pinned(test);
            row.decision.action = if is_weak { Action::Rewrite } else { Action::Keep };
            return Ok(false);
        }
        let proof = match (twin, self.blind_spot(test)) {
            (Some((twin, true)), _) => self.prover.prove_twin(test, twin, &self.retained, &mut replacements),
            (_, Some(blind_spot)) => Err(ProofError::Disproven(Evidence::BlindSpot(blind_spot))),
            (_, None) => self.prove_by_mutation(test, class, depth, &mut replacements),
        };
        let verdict = match proof {
            Ok(evidence) => Ok(evidence),
            Err(ProofError::Disproven(against)) => Err(against),
            Err(ProofError::Error(error)) => return Err(error),
            Err(ProofError::OutOfTime) => {
                row.run_out_of_time(Condition::Mutation);
                return Ok(false);
            }
        };
        let is_proven = row.note(Condition::Mutation, verdict);
        if is_proven {
            for &replacement in &replacements {
                self.retained.pin(replacement);
            }
        }
        row.replacements = replacements;
        Ok(is_proven)
    }

    fn prove_by_mutation(
        &mut self,
        test: usize,
        class: Class,
        depth: Depth,
        replacements: &mut Vec<usize>,
    ) -> Result<Evidence, ProofError> {
        let is_trivial = class == Class::Trivial;
        if is_trivial || class == Class::Redundant && self.needs_subsuming_test(test, depth) {
            replacements.extend(self.prover.subsuming_test(test, is_trivial, &self.retained)?);
        }
        self.prover.prove(test, is_trivial, depth, &self.retained, replacements)
    }

    /// Whether a person has confirmed the test's removal, has chosen to keep it, or has not decided yet.
    fn confirmation(&self, test: usize) -> Verdict {
        let id = self.inputs.index.tests()[test].id.to_string();
        let ruling =
            self.options.rulings.iter().find(|ruling| ruling.test == id && ruling.word != RulingKind::Declined);
        match ruling {
            Some(ruling) if ruling.word == RulingKind::Confirm => Ok(Evidence::ConfirmedBy(ruling.by.clone())),
            Some(ruling) => Err(Evidence::KeptBy(ruling.by.clone())),
            None => Err(Evidence::AwaitsConfirmation),
        }
    }

    fn decide_fold(&self, members: &[usize]) -> Vec<Row> {
        let merging: BTreeSet<usize> = members.iter().chain(self.retained.leaving()).copied().collect();
        let decide = |&test: &usize| {
            let reason = self.findings.iter().find(|found| found.test == test).map(|found| &found.reason);
            let mut row = self.row(test, Class::Fold, Action::Fold, reason);
            let _ = row.note(Condition::NotFlagged, self.flag(test))
                && row.note(Condition::NotExempt, self.exemption(test, false, &merging))
                && row.note(Condition::History, self.history_of_merged_test(test))
                && (self.options.pass == Pass::Sprint || row.note(Condition::Coverage, self.shares_all_lines(test)));
            row
        };
        let mut rows: Vec<Row> = members.iter().map(decide).collect();
        let group: Vec<usize> =
            rows.iter().filter(|row| row.decision.action == Action::Fold).map(|row| row.test).collect();
        for row in rows.iter_mut().filter(|row| row.decision.action == Action::Fold) {
            row.group.clone_from(&group);
            if group.len() < MIN_TO_FOLD {
                row.note(Condition::Trial, Err(Evidence::TooFewToFold));
            }
        }
        rows
    }
}
