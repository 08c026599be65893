//! The gate. Tests go through it one at a time, so that each is judged against those that really stay.

mod conditions;
mod survivors;
mod vocabulary;

use std::collections::{BTreeMap, BTreeSet};

pub use self::survivors::Survivors;
use self::vocabulary::Vocabulary;
use super::Brief;
use super::exemptions::Exemptions;
use super::proof::{Halt, Prover};
use super::survey::{Standing, Survey};
use crate::engine::curator::Inputs;
use crate::engine::curator::decision::{Action, Condition, Decision, Gate, Pass, Word};
use crate::engine::curator::evidence::{Evidence, Reason};
use crate::engine::curator::finding::{Basis, Class, Confidence, Finding};
use crate::engine::curator::library::Library;
use crate::engine::curator::scan::FEWEST_TO_FOLD;
use crate::engine::curator::scan::quirks::Quirk;
use crate::engine::mutation::runner::Seeder;
use crate::engine::runs::RunError;

/// The cheapest proofs come first, and take away tests that could not have stood in for others anyway.
const ORDER: [Class; 5] = [Class::Tautology, Class::Orphan, Class::Duplicate, Class::Trivial, Class::DeadSignal];

pub struct Row {
    /// Its place among the index's tests.
    pub test: usize,
    /// For a fold, its members.
    pub group: Vec<usize>,
    /// The survivors that its removal rests on.
    pub witnesses: Vec<usize>,
    pub decision: Decision,
}

pub struct Judge<'a> {
    inputs: &'a Inputs<'a>,
    brief: &'a Brief<'a>,
    library: &'a Library<'a>,
    survey: &'a Survey<'a>,
    findings: &'a [Finding],
    exemptions: Exemptions<'a>,
    survivors: Survivors<'a>,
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

impl<'a> Judge<'a> {
    pub fn new(
        inputs: &'a Inputs,
        brief: &'a Brief,
        library: &'a Library,
        seeder: Seeder<'a>,
        survey: &'a Survey,
        findings: &'a [Finding],
    ) -> Self {
        let (exemptions, survivors) = (Exemptions::new(inputs, brief, survey), Survivors::new(library, brief, survey));
        let (vocabulary, prover) = (Vocabulary::new(library, survey), Prover::new(library, survey, seeder));
        Self { inputs, brief, library, survey, findings, exemptions, survivors, vocabulary, prover }
    }

    pub fn faults_seeded(&self) -> usize {
        self.prover.faults_seeded()
    }

    /// By file and line.
    pub fn decide_all(&mut self) -> Result<Vec<Row>, RunError> {
        let findings = self.findings;
        let mut rows: BTreeMap<usize, Row> = BTreeMap::new();
        let mut queue: Vec<(usize, Option<&Finding>)> = Vec::new();
        for class in ORDER {
            queue.extend(findings.iter().filter(|found| found.class == class).map(|found| (found.test, Some(found))));
        }
        let listed: BTreeSet<usize> = findings.iter().map(|found| found.test).collect();
        let mut others: Vec<usize> =
            (0..self.inputs.index.tests().len()).rev().filter(|at| !listed.contains(at)).collect();
        // The fewer lines a test runs, the sooner its proof is done, and the likelier another does all that it does.
        others.sort_by_cached_key(|&test| self.survey.footprint(test).map(|ran| self.survey.production_lines(ran)));
        if self.brief.pass == Pass::Quarterly {
            queue.extend(others.into_iter().map(|test| (test, None)));
        }
        let progress = self.inputs.indexer.progress;
        progress.step("Putting tests through the gate", Some(queue.len() as u64));
        for (test, finding) in queue {
            rows.insert(test, self.decide(test, finding)?);
            progress.advance();
        }
        for finding in findings {
            if let Basis::Members(members) = &finding.basis
                && members[0] == finding.test
            {
                rows.extend(self.decide_fold(members).into_iter().map(|row| (row.test, row)));
            }
        }
        Ok(rows.into_values().collect())
    }

    fn row(&self, test: usize, class: Class, action: Action, reason: Option<&Reason>) -> Row {
        let (id, line) = (self.inputs.index.tests()[test].id.clone(), self.inputs.index.tests()[test].line);
        let decision = Decision {
            id,
            line,
            class: Some(class),
            action,
            reason: reason.cloned(),
            gates: Vec::new(),
            is_out_of_time: false,
        };
        Row { test, group: Vec::new(), witnesses: Vec::new(), decision }
    }

    fn decide(&mut self, test: usize, finding: Option<&Finding>) -> Result<Row, RunError> {
        let (class, basis) = finding.map_or((Class::Redundant, &Basis::None), |found| (found.class, &found.basis));
        let reason = finding.map_or(&Reason::Redundant, |found| &found.reason);
        let mut row = self.row(test, class, Action::Remove, Some(reason));
        if class == Class::Tautology {
            row.decision.action = Action::Rewrite;
            return Ok(row);
        }
        let is_guess = finding.is_some_and(|found| found.confidence == Confidence::Low);
        let is_cleared = (class != Class::DeadSignal || row.note(Condition::Confirmed, self.confirmation(test)))
            && row.note(Condition::NoLabel, self.label(test))
            && row.note(Condition::NotFlagged, self.flag(test))
            && row.note(Condition::NotExempt, self.exemption(test, is_guess, self.survivors.leaving()))
            && row.note(Condition::History, self.history(test, class, basis));
        if is_cleared && self.prove(&mut row, class, basis)? {
            self.survivors.remove(test);
        }
        row.decision.gates.sort_by_key(|gate| gate.condition);
        Ok(row)
    }

    /// Conditions 2 and 5. The tests that they rest on must stay from then on.
    fn prove(&mut self, row: &mut Row, class: Class, basis: &Basis) -> Result<bool, RunError> {
        let test = row.test;
        if let Basis::Deleted { commit, checks_living_code, .. } = basis {
            if *checks_living_code {
                row.note(Condition::Coverage, Err(Evidence::ChecksExistingCode));
                row.decision.action = Action::Rewrite;
                return Ok(false);
            }
            let is_failing = self.survey.standings[test] == Standing::Failing;
            let verdict =
                || if is_failing { Ok(Evidence::BrokenSince(*commit)) } else { Err(Evidence::NotSeenFailing) };
            return Ok(row.note(Condition::Coverage, verdict()) && row.note(Condition::Mutation, verdict()));
        }
        let twin = match *basis {
            Basis::Twin { test: twin, is_exact } => Some((twin, is_exact && self.survivors.did_the_same(test, twin))),
            _ => None,
        };
        let mut witnesses = Vec::new();
        if !row.note(Condition::Coverage, self.coverage(test, class, twin, &mut witnesses)) {
            let is_weak = class == Class::Trivial && self.survey.is_measured(test) && !self.survivors.is_pinned(test);
            row.decision.action = if is_weak { Action::Rewrite } else { Action::Keep };
            return Ok(false);
        }
        let quirk = self.library.subject(test).and_then(|subject| Quirk::of(self.library, subject));
        let proof = match (twin, quirk) {
            (Some((twin, true)), _) => self.prover.prove_twin(test, twin, &self.survivors, &mut witnesses),
            (_, Some(quirk)) => Err(Halt::Disproven(Evidence::BlindSpot(quirk))),
            (_, None) => self.seed_faults(test, class, &mut witnesses),
        };
        let verdict = match proof {
            Ok(evidence) => Ok(evidence),
            Err(Halt::Disproven(against)) => Err(against),
            Err(Halt::Error(error)) => return Err(error),
            Err(Halt::OutOfTime) => {
                row.run_out_of_time(Condition::Mutation);
                return Ok(false);
            }
        };
        let is_proven = row.note(Condition::Mutation, verdict);
        if is_proven {
            for &witness in &witnesses {
                self.survivors.pin(witness);
            }
        }
        row.witnesses = witnesses;
        Ok(is_proven)
    }

    fn seed_faults(&mut self, test: usize, class: Class, witnesses: &mut Vec<usize>) -> Result<Evidence, Halt> {
        let is_trivial = class == Class::Trivial;
        if is_trivial || class == Class::Redundant {
            witnesses.extend(self.prover.restater(test, is_trivial, &self.survivors)?);
        }
        self.prover.prove(test, is_trivial, &self.survivors, witnesses)
    }

    fn confirmation(&self, test: usize) -> Verdict {
        let id = self.inputs.index.tests()[test].id.to_string();
        let ruling = self.brief.rulings.iter().find(|ruling| ruling.test == id && ruling.word != Word::Declined);
        match ruling {
            Some(ruling) if ruling.word == Word::Confirm => Ok(Evidence::ConfirmedBy(ruling.by.clone())),
            Some(ruling) => Err(Evidence::KeptBy(ruling.by.clone())),
            None => Err(Evidence::AwaitsConfirmation),
        }
    }

    fn decide_fold(&self, members: &[usize]) -> Vec<Row> {
        let merging: BTreeSet<usize> = members.iter().chain(self.survivors.leaving()).copied().collect();
        let decide = |&test: &usize| {
            let reason = self.findings.iter().find(|found| found.test == test).map(|found| &found.reason);
            let mut row = self.row(test, Class::Fold, Action::Fold, reason);
            let _ = row.note(Condition::NotFlagged, self.flag(test))
                && row.note(Condition::NotExempt, self.exemption(test, false, &merging))
                && row.note(Condition::History, self.history_of_member(test))
                && (self.brief.pass == Pass::Sprint || row.note(Condition::Coverage, self.shares_all_lines(test)));
            row
        };
        let mut rows: Vec<Row> = members.iter().map(decide).collect();
        let group: Vec<usize> =
            rows.iter().filter(|row| row.decision.action == Action::Fold).map(|row| row.test).collect();
        for row in rows.iter_mut().filter(|row| row.decision.action == Action::Fold) {
            row.group.clone_from(&group);
            if group.len() < FEWEST_TO_FOLD {
                row.note(Condition::Trial, Err(Evidence::TooFewToFold));
            }
        }
        rows
    }
}
