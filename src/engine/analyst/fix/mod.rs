//! Narrows a change to its guilty hunks, and proves that reverting them mends the bad commit.

mod patch;
mod suite;

use std::cell::Cell;

pub use self::patch::Replacement;
use super::minimise::minimise;
use super::narrow::{self, GuiltyHunk, Part};
use super::symptoms::{Carriage, Seen, Symptom};
use super::workshop::{Halt, Workshop};
use crate::engine::index::FileRole;
use crate::engine::model::{CommitId, Gap, RepoPath, TestId};
use crate::engine::repo::Change;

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
    /// The same edits, if all of them replace lines of files that stay.
    pub replacements: Option<Vec<Replacement>>,
    /// Tests that pass on the bad commit, and no longer with the fix.
    pub breaks: Vec<TestId>,
    /// The tests that pass with the fix.
    pub passing: Vec<TestId>,
    /// The whole suite ran, and nothing broke.
    pub is_verified: bool,
}

pub(super) struct Proof<'a> {
    pub workshop: &'a Workshop<'a>,
    pub symptom: &'a dyn Symptom,
    pub carriage: Carriage,
    /// How often the symptom must stay away to count as gone.
    pub passes: u32,
    pub runs: Cell<u32>,
}

impl Proof<'_> {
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
        let Some(guilty) = self.narrow(change, parts)? else {
            let why = "A dependency, a link or a file's mode may be the cause";
            let message = format!("Reverting the hunks of {} does not mend `{name}`. {why}.", change.head.short());
            cause.gaps.push(Gap::new("not-narrowed", message));
            return Ok(());
        };
        cause.hunks =
            guilty.iter().map(|part| GuiltyHunk::read(repository, part.file, part.hunk)).collect::<Result<_, _>>()?;
        let patch = patch::carry_forward(repository, &guilty, since)?;
        let is_tried = since.files.is_empty() && self.carriage == Carriage::Own;
        let mends = !patch.overlay.written.is_empty()
            && (is_tried
                || self.workshop.look(self.symptom, since.head, patch.overlay.clone(), self.passes, &self.runs)?
                    == Seen::Absent);
        if !mends {
            let message = format!(
                "The code has changed since, and reverting the hunks on the bad commit does not mend `{name}`."
            );
            cause.gaps.push(Gap::new("no-fix", message));
            return Ok(());
        }
        let mut fix = Fix {
            diff: patch.diff,
            replacements: patch.replacements,
            breaks: Vec::new(),
            passing: Vec::new(),
            is_verified: false,
        };
        let doubt = suite::verify(self, since.head, patch.overlay, &mut fix)?;
        cause.gaps.extend(doubt.map(|cause| Gap::new("unverified-fix", format!("The fix was not verified: {cause}."))));
        cause.fix = Some(fix);
        Ok(())
    }

    /// Production code that the test reaches is tried first, and tests last: to revert a test mends nothing.
    fn narrow<'p>(&self, change: &Change, parts: &[Part<'p>]) -> Result<Option<Vec<Part<'p>>>, Halt> {
        let Self { workshop, symptom, .. } = *self;
        let (carried, hints) = (symptom.overlay(workshop, change.head, self.carriage)?, symptom.hints());
        let rank = |part: &Part| match FileRole::of(part.file.path()) {
            FileRole::Test | FileRole::Docs => 2,
            _ => u8::from(!hints.reaches(part.file.path())),
        };
        let is_carried = |path: &RepoPath| carried.borrowed.iter().any(|entry| entry.path == *path);
        let chosen = |places: &[usize]| places.iter().map(|&at| parts[at]).collect::<Vec<_>>();
        let suffices = |places: &[usize]| {
            let overlay = narrow::revert(workshop.repository, &chosen(places), carried.clone())?;
            Ok::<_, Halt>(workshop.look(symptom, change.head, overlay, self.passes, &self.runs)? == Seen::Absent)
        };
        let mut tried = 0;
        for most in 0..=2 {
            let is_open = |&at: &usize| rank(&parts[at]) <= most && !is_carried(parts[at].file.path());
            let places: Vec<usize> = (0..parts.len()).filter(is_open).collect();
            if places.len() > std::mem::replace(&mut tried, places.len()) && suffices(&places)? {
                return Ok(Some(chosen(&minimise(places, suffices)?)));
            }
        }
        Ok(None)
    }
}
