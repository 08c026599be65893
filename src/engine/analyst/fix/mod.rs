//! Narrows a change to the hunks that cause a symptom, and checks that reverting them fixes the bad commit.

mod companions;
mod patch;
mod suite;

use std::cell::Cell;
use std::ops::Range;

pub use self::patch::Replacement;
pub use self::suite::SuiteResults;
use super::hints::Hints;
use super::investigator::{InvestigationError, Investigator};
use super::minimise::minimise;
use super::narrow::{self, GuiltyHunk, Part};
use super::symptoms::{Observation, PortStrategy, Symptom};
use crate::engine::index::{FileRole, Index};
use crate::engine::model::{CommitId, Gap, RepoPath, TestId};
use crate::engine::repo::Change;
use crate::engine::runs::{Overlay, PatchedCheckout};
use crate::engine::wording::AnalystGap;

/// How many times a result must repeat before hunks are blamed because of it.
const CONTROLS: u32 = 2;
/// How many passes are needed once the control runs have shown that the test is flaky.
const PASSES_IF_FLAKY: u32 = 10;

#[derive(Clone, Debug, Default)]
pub struct Cause {
    /// A minimal set of hunks whose reversal removes the symptom. Empty if none was found.
    pub hunks: Vec<GuiltyHunk>,
    /// The number of hunks in the whole change.
    pub of_hunks: usize,
    /// The files of the guilty hunks, or else of the whole change, by their names on the bad commit.
    pub files: Vec<RepoPath>,
    /// An edit that removes the symptom from the bad commit, if one was found.
    pub fix: Option<Fix>,
    pub runs: u32,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub struct Fix {
    /// For `git apply` on the bad commit.
    pub diff: String,
    /// The same fix as a replacement of lines. Set only if it changes lines of a single file.
    pub replacement: Option<Replacement>,
    /// It reverts a change to a test or a test helper.
    pub edits_tests: bool,
    /// Tests that pass on the bad commit, and no longer with the fix.
    pub breaks: Vec<TestId>,
    /// The tests that pass with the fix, sorted.
    pub passing: Vec<TestId>,
    /// The whole suite ran, and nothing broke.
    pub is_verified: bool,
}

/// A group of regressed tests, and the hunks of the change that were shown to break them.
#[derive(Clone, Debug)]
pub struct Proof {
    /// The first is the test that was used to find the hunks.
    pub tests: Vec<TestId>,
    pub cause: Cause,
}

impl Cause {
    pub fn fixes(&self, test: &TestId) -> bool {
        self.fix.as_ref().is_some_and(|fix| fix.passing.binary_search(test).is_ok())
    }
}

impl Investigator<'_> {
    /// Narrows a change whose head always shows the symptom. The suspected hunk is tried first.
    pub fn narrow(
        &self,
        symptom: &dyn Symptom,
        change: &Change,
        suspected: Option<(&RepoPath, &Range<u32>)>,
    ) -> Result<Cause, InvestigationError> {
        symptom.set_good_commit(change.base);
        let trial = Trial { suspected, ..Trial::new(self, symptom) };
        // If the unchanged head does not show the symptom, any reversal would seem to fix it.
        match self.observe(symptom, change.head, Overlay::default(), 1, &trial.runs)? {
            Observation::Present(_) | Observation::Broken(_) => trial.explain(change, change.head),
            Observation::Absent | Observation::Unknown(_) => Ok(Cause::default()),
        }
    }
}

pub(super) struct Trial<'a> {
    pub investigator: &'a Investigator<'a>,
    pub symptom: &'a dyn Symptom,
    /// How the test is ported to the culprit and to the bad commit.
    pub strategies: [PortStrategy; 2],
    /// How many runs in a row must pass for the symptom to count as fixed.
    pub passes: Cell<u32>,
    pub suspected: Option<(&'a RepoPath, &'a Range<u32>)>,
    pub runs: Cell<u32>,
}

impl<'a> Trial<'a> {
    pub fn new(investigator: &'a Investigator<'a>, symptom: &'a dyn Symptom) -> Self {
        Self {
            investigator,
            symptom,
            strategies: [PortStrategy::Own; 2],
            passes: Cell::new(1),
            suspected: None,
            runs: Cell::new(0),
        }
    }

    /// Whether the culprit fails in the control runs too.
    pub fn keeps_failing(&self, culprit: CommitId) -> Result<bool, InvestigationError> {
        let ports = self.symptom.port_to(self.investigator, culprit, &[self.strategies[0]], &Overlay::default())?;
        let Some((_, overlay)) = ports.into_iter().next() else { return Ok(true) };
        let control = |patched: &PatchedCheckout| {
            for _ in 0..CONTROLS {
                if self.symptom.observe(self.investigator, patched)? == Observation::Absent {
                    return Ok(false);
                }
                self.runs.set(self.runs.get() + 1);
            }
            Ok(true)
        };
        match self.investigator.with_checkout(culprit, overlay, control) {
            Err(InvestigationError::OutOfTime) => Ok(true),
            other => other,
        }
    }

    pub fn explain(&self, change: &Change, bad: CommitId) -> Result<Cause, InvestigationError> {
        let since = self.investigator.repository.diff(change.head, bad)?;
        let parts = narrow::parts(change);
        let mut cause = Cause { of_hunks: parts.len(), ..Cause::default() };
        match self.symptom.read_hunks(self.investigator, change)? {
            Some(hunks) => cause.hunks = hunks,
            None => match self.prove(change, &parts, &since, &mut cause) {
                Err(InvestigationError::OutOfTime) => cause.gaps.push(AnalystGap::FixOutOfTime.into()),
                other => other?,
            },
        }
        let files: Vec<&RepoPath> = match cause.hunks.is_empty() {
            true => change.files.iter().map(|file| file.path()).collect(),
            false => cause.hunks.iter().map(|hunk| &hunk.file).collect(),
        };
        cause.files = files.into_iter().map(|file| since.path_on_head(file).clone()).collect();
        cause.files.dedup();
        Ok(Cause { runs: self.runs.get(), ..cause })
    }

    fn prove(
        &self,
        change: &Change,
        parts: &[Part],
        since: &Change,
        cause: &mut Cause,
    ) -> Result<(), InvestigationError> {
        let repository = self.investigator.repository;
        let name = self.symptom.name();
        let index = self.investigator.index(change.head)?;
        let hints = self.symptom.hints();
        let Some(guilty) = self.narrow_and_confirm(&index, &hints, parts)? else {
            cause.gaps.push(AnalystGap::NotNarrowed { culprit: change.head, symptom: &name }.into());
            return Ok(());
        };
        cause.hunks =
            guilty.iter().map(|part| GuiltyHunk::read(repository, part.file, part.hunk)).collect::<Result<_, _>>()?;
        let reverted = companions::with_required_hunks(&guilty, parts, &self.investigator.index(change.base)?, &index)?;
        let patch = patch::carry_forward(repository, &reverted, since)?;
        let is_tried = since.files.is_empty() && reverted.len() == guilty.len();
        let fixes = !patch.overlay.written.is_empty()
            && (is_tried || self.is_fixed(since.head, self.strategies[1], &patch.overlay, self.passes.get())?);
        if !fixes {
            cause.gaps.push(AnalystGap::NoFix { symptom: &name }.into());
            return Ok(());
        }
        let fix = cause.fix.insert(Fix {
            diff: patch.diff,
            replacement: patch.replacement,
            edits_tests: guilty.iter().any(|part| serves_tests(&index, &hints, part)),
            breaks: Vec::new(),
            passing: Vec::new(),
            is_verified: false,
        });
        let doubt = suite::verify(self, since.head, patch.overlay, fix)?;
        cause.gaps.extend(doubt.map(|cause| AnalystGap::UnverifiedFix { cause: &cause }.into()));
        Ok(())
    }

    fn is_fixed(
        &self,
        commit: CommitId,
        strategy: PortStrategy,
        edits: &Overlay,
        times: u32,
    ) -> Result<bool, InvestigationError> {
        let Some((_, overlay)) = self.symptom.port_to(self.investigator, commit, &[strategy], edits)?.pop() else {
            return Ok(false);
        };
        Ok(self.investigator.observe(self.symptom, commit, overlay, times, &self.runs)? == Observation::Absent)
    }

    /// Narrows, then repeats the passing run. If that fails, the test is flaky, and narrowing starts again with more
    /// runs for each set of hunks.
    fn narrow_and_confirm<'p>(
        &self,
        culprit: &Index,
        hints: &Hints,
        parts: &[Part<'p>],
    ) -> Result<Option<Vec<Part<'p>>>, InvestigationError> {
        let guilty = self.narrow(culprit, hints, parts)?;
        if let Some(guilty) = guilty.as_ref().filter(|_| self.passes.get() == 1 && self.symptom.test().is_some()) {
            let edits = narrow::revert(self.investigator.repository, guilty, Overlay::default())?;
            if !self.is_fixed(culprit.snapshot().commit(), self.strategies[0], &edits, CONTROLS)? {
                self.passes.set(PASSES_IF_FLAKY);
                return self.narrow(culprit, hints, parts);
            }
        }
        Ok(guilty)
    }

    /// Tries the suspected hunk first, then production code that the test reaches, then other code. Tests come last,
    /// since reverting a test is no real fix.
    fn narrow<'p>(
        &self,
        culprit: &Index,
        hints: &Hints,
        parts: &[Part<'p>],
    ) -> Result<Option<Vec<Part<'p>>>, InvestigationError> {
        let rank = |part: &Part| match part.file.path() {
            path if serves_tests(culprit, hints, part) || FileRole::of(path) == FileRole::Docs => 3,
            path if part.hunk.is_some_and(|hunk| self.suspected == Some((path, &hunk.new))) => 0,
            path if hints.reaches(path) => 1,
            _ => 2,
        };
        let chosen = |places: &[usize]| places.iter().map(|&at| parts[at]).collect::<Vec<_>>();
        let suffices = |places: &[usize]| {
            let edits = narrow::revert(self.investigator.repository, &chosen(places), Overlay::default())?;
            self.is_fixed(culprit.snapshot().commit(), self.strategies[0], &edits, self.passes.get())
        };
        let ranks = Vec::from_iter(parts.iter().map(rank));
        let mut tried = 0;
        for most in 0..=3 {
            let places: Vec<usize> = (0..parts.len()).filter(|&at| ranks[at] <= most).collect();
            if places.len() > std::mem::replace(&mut tried, places.len()) && suffices(&places)? {
                return Ok(Some(chosen(&minimise(places, suffices)?)));
            }
        }
        Ok(None)
    }
}

fn serves_tests(index: &Index, hints: &Hints, part: &Part) -> bool {
    let path = part.file.path();
    let symbol = part.hunk.and_then(|hunk| index.symbol_at(path, hunk.new.start));
    hints.is_test_code(path)
        || symbol.is_some_and(|symbol| !index.is_test_code(symbol.file) && index.serves_tests(symbol))
}
