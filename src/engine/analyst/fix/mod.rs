//! Narrows a change to its guilty hunks, and proves that reverting them mends the bad commit.

mod companions;
mod patch;
mod suite;

use std::cell::Cell;
use std::ops::Range;

pub use self::patch::Replacement;
pub use self::suite::SuiteResults;
use super::hints::Hints;
use super::minimise::minimise;
use super::narrow::{self, GuiltyHunk, Part};
use super::symptoms::{Carriage, Seen, Symptom};
use super::workshop::{Halt, Overlay, Rig, Workshop};
use crate::engine::index::{FileRole, Index};
use crate::engine::model::{CommitId, Gap, RepoPath, TestId};
use crate::engine::repo::Change;

/// How many more times a result must come before hunks are blamed on the strength of it.
const CONTROLS: u32 = 2;
/// For a failure that the controls have shown to come and go.
const PASSES_IF_UNSTEADY: u32 = 10;

#[derive(Clone, Debug, Default)]
pub struct Cause {
    /// Reverting these removes the symptom, and reverting all but any one does not. Empty if that was not shown.
    pub hunks: Vec<GuiltyHunk>,
    /// How many the change has.
    pub of_hunks: usize,
    /// The files of the guilty hunks, or else of the whole change, by their names on the bad commit.
    pub files: Vec<RepoPath>,
    /// It removes the symptom from the bad commit.
    pub fix: Option<Fix>,
    pub runs: u32,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub struct Fix {
    /// For `git apply` on the bad commit.
    pub diff: String,
    /// The same edit, if it changes lines of one file.
    pub replacement: Option<Replacement>,
    /// It takes back a change to a test, or to code that serves tests.
    pub edits_tests: bool,
    /// Tests that pass on the bad commit, and no longer with the fix.
    pub breaks: Vec<TestId>,
    /// The tests that pass with the fix, sorted.
    pub passing: Vec<TestId>,
    /// The whole suite ran, and nothing broke.
    pub is_verified: bool,
}

/// Regressions of a change, and the hunks of it that were shown to cause them.
#[derive(Clone, Debug)]
pub struct Proof {
    /// The hunks were narrowed down for the first.
    pub tests: Vec<TestId>,
    pub cause: Cause,
}

impl Cause {
    pub fn mends(&self, test: &TestId) -> bool {
        self.fix.as_ref().is_some_and(|fix| fix.passing.binary_search(test).is_ok())
    }
}

impl Workshop<'_> {
    /// Narrows a whole change, whose head is known to show the symptom steadily. A suspected hunk is tried first.
    pub fn narrow(
        &self,
        symptom: &dyn Symptom,
        change: &Change,
        suspected: Option<(&RepoPath, &Range<u32>)>,
    ) -> Result<Cause, Halt> {
        symptom.set_good_commit(change.base);
        let trial = Trial { suspected, ..Trial::new(self, symptom) };
        // If it does not show here as it is, any reversal would seem to mend it.
        match self.look(symptom, change.head, Overlay::default(), 1, &trial.runs)? {
            Seen::Present(_) | Seen::Broken(_) => trial.explain(change, change.head),
            Seen::Absent | Seen::Unknown(_) => Ok(Cause::default()),
        }
    }
}

pub(super) struct Trial<'a> {
    pub workshop: &'a Workshop<'a>,
    pub symptom: &'a dyn Symptom,
    /// How the culprit and the bad commit get the test.
    pub carriages: [Carriage; 2],
    /// How often the symptom must stay away to count as gone.
    pub passes: Cell<u32>,
    pub suspected: Option<(&'a RepoPath, &'a Range<u32>)>,
    pub runs: Cell<u32>,
}

impl<'a> Trial<'a> {
    pub fn new(workshop: &'a Workshop<'a>, symptom: &'a dyn Symptom) -> Self {
        Self {
            workshop,
            symptom,
            carriages: [Carriage::Own; 2],
            passes: Cell::new(1),
            suspected: None,
            runs: Cell::new(0),
        }
    }

    /// Whether the culprit fails in the control runs too.
    pub fn keeps_failing(&self, culprit: CommitId) -> Result<bool, Halt> {
        let ways = self.symptom.carry(self.workshop, culprit, &[self.carriages[0]], &Overlay::default())?;
        let Some((_, overlay)) = ways.into_iter().next() else { return Ok(true) };
        let control = |rig: &Rig| {
            for _ in 0..CONTROLS {
                if self.symptom.look(rig)? == Seen::Absent {
                    return Ok(false);
                }
                self.runs.set(self.runs.get() + 1);
            }
            Ok(true)
        };
        match self.workshop.with_rig(culprit, overlay, control) {
            Err(Halt::OutOfTime) => Ok(true),
            other => other,
        }
    }

    pub fn explain(&self, change: &Change, bad: CommitId) -> Result<Cause, Halt> {
        let (since, parts) = (self.workshop.repository.diff(change.head, bad)?, narrow::parts(change));
        let mut cause = Cause { of_hunks: parts.len(), ..Cause::default() };
        match self.symptom.read_hunks(self.workshop, change)? {
            Some(hunks) => cause.hunks = hunks,
            None => match self.prove(change, &parts, &since, &mut cause) {
                Err(Halt::OutOfTime) => {
                    cause.gaps.push(Gap::new("out-of-time", "The time ran out before a fix was verified."))
                }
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

    fn prove(&self, change: &Change, parts: &[Part], since: &Change, cause: &mut Cause) -> Result<(), Halt> {
        let (repository, name) = (self.workshop.repository, self.symptom.name());
        let (index, hints) = (self.workshop.index(change.head)?, self.symptom.hints());
        let Some(guilty) = self.narrow_surely(&index, &hints, parts)? else {
            let why = "A dependency, a link or a file's mode may be the cause";
            let message = format!("Reverting the hunks of {} does not mend `{name}`. {why}.", change.head.short());
            cause.gaps.push(Gap::new("not-narrowed", message));
            return Ok(());
        };
        cause.hunks =
            guilty.iter().map(|part| GuiltyHunk::read(repository, part.file, part.hunk)).collect::<Result<_, _>>()?;
        let reverted = companions::with_those_needed(&guilty, parts, &self.workshop.index(change.base)?, &index)?;
        let patch = patch::carry_forward(repository, &reverted, since)?;
        let is_tried = since.files.is_empty() && reverted.len() == guilty.len();
        let mends = !patch.overlay.written.is_empty()
            && (is_tried || self.is_mended(since.head, self.carriages[1], &patch.overlay, self.passes.get())?);
        if !mends {
            let message = format!(
                "The code has changed since, and reverting the hunks on the bad commit does not mend `{name}`."
            );
            cause.gaps.push(Gap::new("no-fix", message));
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
        cause.gaps.extend(doubt.map(|cause| Gap::new("unverified-fix", format!("The fix was not verified: {cause}."))));
        Ok(())
    }

    fn is_mended(&self, commit: CommitId, carriage: Carriage, edits: &Overlay, times: u32) -> Result<bool, Halt> {
        let Some((_, overlay)) = self.symptom.carry(self.workshop, commit, &[carriage], edits)?.pop() else {
            return Ok(false);
        };
        Ok(self.workshop.look(self.symptom, commit, overlay, times, &self.runs)? == Seen::Absent)
    }

    /// One pass may have been luck. If the hunks do not mend the test again, each set must pass many times.
    fn narrow_surely<'p>(
        &self,
        culprit: &Index,
        hints: &Hints,
        parts: &[Part<'p>],
    ) -> Result<Option<Vec<Part<'p>>>, Halt> {
        let guilty = self.narrow(culprit, hints, parts)?;
        if let Some(guilty) = guilty.as_ref().filter(|_| self.passes.get() == 1 && self.symptom.test().is_some()) {
            let edits = narrow::revert(self.workshop.repository, guilty, Overlay::default())?;
            if !self.is_mended(culprit.snapshot().commit(), self.carriages[0], &edits, CONTROLS)? {
                self.passes.set(PASSES_IF_UNSTEADY);
                return self.narrow(culprit, hints, parts);
            }
        }
        Ok(guilty)
    }

    /// Production code that the test reaches is tried first, and tests last: to revert a test mends nothing.
    fn narrow<'p>(&self, culprit: &Index, hints: &Hints, parts: &[Part<'p>]) -> Result<Option<Vec<Part<'p>>>, Halt> {
        let rank = |part: &Part| match part.file.path() {
            path if serves_tests(culprit, hints, part) || FileRole::of(path) == FileRole::Docs => 3,
            path if part.hunk.is_some_and(|hunk| self.suspected == Some((path, &hunk.new))) => 0,
            path if hints.reaches(path) => 1,
            _ => 2,
        };
        let chosen = |places: &[usize]| places.iter().map(|&at| parts[at]).collect::<Vec<_>>();
        let suffices = |places: &[usize]| {
            let edits = narrow::revert(self.workshop.repository, &chosen(places), Overlay::default())?;
            self.is_mended(culprit.snapshot().commit(), self.carriages[0], &edits, self.passes.get())
        };
        let (ranks, mut tried) = (Vec::from_iter(parts.iter().map(rank)), 0);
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
