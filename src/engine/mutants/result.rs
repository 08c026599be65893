//! What became of the mutants of a change.

use std::collections::BTreeSet;
use std::time::Duration;

use super::candidates::Candidate;
use crate::engine::index::Impact;
use crate::engine::model::{CommitId, Gap, Location};
use crate::engine::wording::MutantGap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Killed,
    Survived,
    /// The mutant is not counted: its line does not run, it does not build, or a surviving mutant already shows the
    /// same weakness.
    LeftOut,
    /// The mutant's tests do not run even on the unchanged code.
    Blocked,
    /// The tests pass even if the code around the mutant is deliberately broken, so they do not execute it.
    Unnoticed,
    Hung,
    Crashed,
    OutOfTime,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct MutantReport {
    pub base: CommitId,
    pub head: CommitId,
    pub killed: usize,
    /// The number of mutants that were not tried. The gaps give the reasons.
    pub untried: usize,
    /// At most one for each line. Those on lines with conditions come first.
    pub survived: Vec<Survivor>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Survivor {
    pub location: Location,
    /// A whole expression or statement.
    pub original: String,
    /// Empty if the statement was removed.
    pub replacement: String,
}

impl MutantReport {
    pub fn tried(&self) -> usize {
        self.killed + self.survived.len()
    }

    pub(super) fn empty(impact: &Impact) -> Self {
        let [base, head] = [impact.base(), impact.head()].map(|index| index.snapshot().commit());
        Self { base, head, killed: 0, untried: 0, survived: Vec::new(), gaps: Vec::new() }
    }

    pub(super) fn new(
        impact: &Impact,
        candidates: &[Candidate],
        verdicts: &[Verdict],
        budget: Duration,
        mut gaps: Vec<Gap>,
    ) -> Self {
        let with = |wanted: Verdict| {
            let all = candidates.iter().zip(verdicts);
            all.filter(move |(_, verdict)| **verdict == wanted).map(|(candidate, _)| candidate)
        };
        let places = |verdict| {
            let places: BTreeSet<_> = with(verdict).map(|at| (&at.file.path, at.mutant.at.line)).collect();
            Vec::from_iter(places.into_iter().map(|(path, line)| format!("{path}:{line}")))
        };
        let unloaded: BTreeSet<_> = with(Verdict::Unnoticed).map(|candidate| &candidate.file.path).collect();
        if !unloaded.is_empty() {
            gaps.push(MutantGap::NotLoaded { files: &Vec::from_iter(unloaded) }.into());
        }
        if verdicts.contains(&Verdict::Hung) {
            gaps.push(MutantGap::Hung { places: &places(Verdict::Hung) }.into());
        }
        if verdicts.contains(&Verdict::Crashed) {
            gaps.push(MutantGap::Crashed { places: &places(Verdict::Crashed) }.into());
        }
        if verdicts.contains(&Verdict::OutOfTime) {
            gaps.push(MutantGap::OutOfTime { seconds: budget.as_secs() }.into());
        }
        let survivor = |Candidate { file, mutant, .. }: &Candidate| Survivor {
            location: Location::new(file.path.clone(), mutant.at.line),
            original: file.text[mutant.edit.bytes.clone()].to_owned(),
            replacement: mutant.replacement.clone(),
        };
        let is_untried =
            |verdict: &&Verdict| !matches!(verdict, Verdict::Killed | Verdict::Survived | Verdict::LeftOut);
        Self {
            killed: with(Verdict::Killed).count(),
            untried: verdicts.iter().filter(is_untried).count(),
            survived: with(Verdict::Survived).map(survivor).collect(),
            gaps,
            ..Self::empty(impact)
        }
    }
}
