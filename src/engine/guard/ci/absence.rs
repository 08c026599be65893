//! Explains why tests that ran on the base have no result on the head: a shard is missing, or CI skipped a suite.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::side::Merged;
use super::{CiEvidence, Ending};
use crate::engine::guard::Inputs;
use crate::engine::guard::builder::ReportBuilder;
use crate::engine::history::JobResults;
use crate::engine::index::FileRole;
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{Gap, RepoPath, TestId};
use crate::engine::runs::Pair;
use crate::engine::wording::CiGap;

/// Explains why tests have no result on the head, and removes those tests from `pairs` so that they are not reported as
/// removed or skipped. Returns false if a shard is missing.
pub(super) fn explain(
    inputs: &Inputs,
    ci: &CiEvidence,
    [base, head]: [&Merged; 2],
    pairs: &mut Vec<Pair>,
    builder: &mut ReportBuilder,
) -> bool {
    let mut absent = Absent::default();
    for (old, new) in pairs.iter().filter_map(|pair| Some((pair.base.as_ref()?, pair.head.as_ref()))) {
        match new {
            Some(new) if head.has_reported(new) => false,
            Some(new) if head.has_file(&new.id.file) => absent.single.insert(&old.id),
            Some(_) => absent.with_file.insert(&old.id),
            None if base.is_joined(&old.id) && inputs.impact.head().test(&old.id).is_none() => false,
            None => absent.unsure.insert(&old.id),
        };
    }
    let (mut explained, mut is_whole) = (FxHashSet::default(), true);
    for parts in ci.base.chunk_by(|a, b| a.info.job == b.info.job) {
        let job = Job { name: &parts[0].info.job, parts, ci, head, absent: &absent };
        if let Some(doubt) = job.missing_shard() {
            doubt.into_iter().for_each(|gap| builder.add_doubt(gap));
            explained.extend(parts.iter().flat_map(tests).filter(|test| absent.has(test)).cloned());
            is_whole = false;
            continue;
        }
        let unreached: Vec<&TestId> = parts.iter().flat_map(|part| job.after_a_failure(part)).collect();
        if let Some(first) = unreached.iter().find(|test| ci.reached.contains(inputs.change.path_on_head(&test.file))) {
            builder.add_doubt(CiGap::StoppedAfterFailure { first });
            explained.extend(unreached.into_iter().cloned());
        }
        let left_out: Vec<&TestId> = parts.iter().flat_map(|part| job.left_out(part)).collect();
        if !left_out.is_empty() {
            note_left_out(inputs, &job, &left_out, base, builder);
        } else if let Some(part) = job.fewer_parts().next() {
            builder.add_gap(CiGap::ReportAbsent { report: &part.name, job: &part.info.job });
        }
        explained.extend(left_out.into_iter().cloned());
    }
    pairs.retain(|pair| pair.base.as_ref().is_none_or(|old| !explained.contains(&old.id)));
    is_whole
}

/// The tests without a result on the head, by their ids on the base.
#[derive(Default)]
struct Absent<'a> {
    /// Missing tests whose file has other results.
    single: FxHashSet<&'a TestId>,
    with_file: FxHashSet<&'a TestId>,
    /// Cases, and tests known only from reports. The head may or may not still have them.
    unsure: FxHashSet<&'a TestId>,
}

impl Absent<'_> {
    fn exists(&self, test: &TestId) -> bool {
        self.single.contains(test) || self.with_file.contains(test)
    }

    fn has(&self, test: &TestId) -> bool {
        self.exists(test) || self.unsure.contains(test)
    }
}

/// One workflow, with its shards and matrix jobs on the base.
struct Job<'a> {
    name: &'a str,
    parts: &'a [JobResults],
    ci: &'a CiEvidence<'a>,
    head: &'a Merged<'a>,
    absent: &'a Absent<'a>,
}

impl<'a> Job<'a> {
    fn on_head(&self) -> impl Iterator<Item = &'a JobResults> {
        self.ci.head.iter().filter(|part| part.info.job == self.name)
    }

    fn has_ended(&self, ending: Ending) -> bool {
        self.ci.workflows.iter().any(|workflow| workflow.job == self.name && workflow.ending == ending)
    }

    /// The base's shards or matrix jobs that the head lacks. Empty if the head has as many, since they may only have
    /// been renamed.
    fn fewer_parts(&self) -> impl Iterator<Item = &'a JobResults> {
        let has_fewer = (1..self.parts.len()).contains(&self.on_head().count());
        self.parts.iter().filter(move |part| has_fewer && self.head.counterpart(part).is_none())
    }

    fn is_gone(&self, part: &JobResults) -> bool {
        let absent = tests(part).filter(|test| self.absent.has(test)).count();
        let is_missed = absent > 0 && self.fewer_parts().any(|other| other.is_like(part));
        self.head.counterpart(part).is_none() && (is_missed || 2 * absent > tests(part).count())
    }

    /// `Some` if a shard is missing. It holds the gap to report, unless the cause was already reported.
    fn missing_shard(&self) -> Option<Option<Gap>> {
        let has_no_run = self.ci.head.is_empty() && self.ci.workflows.is_empty();
        if has_no_run || self.has_ended(Ending::Unfinished) || self.on_head().any(|part| !part.gaps.is_empty()) {
            return Some(None);
        }
        let has_failed = self.has_ended(Ending::Failed);
        let is_beside_others = |test: &TestId| self.absent.exists(test) && self.head.has_folder_of(&test.file);
        let is_missing = |part: &&JobResults| match self.head.counterpart(part) {
            None if has_failed => self.is_gone(part) || self.fewer_parts().any(|other| other.is_like(part)),
            None => {
                let is_shard =
                    |other: &JobResults| are_siblings(&other.name, &part.name) || tests(part).any(is_beside_others);
                self.is_gone(part) && self.on_head().any(is_shard)
            }
            Some(same) => {
                let has_fewer_reports = same.reports < part.reports && tests(part).any(is_beside_others);
                has_fewer_reports || has_failed && tests(part).any(|test| self.absent.with_file.contains(test))
            }
        };
        let part = self.parts.iter().find(is_missing)?;
        let is_partial = self.head.counterpart(part).is_some();
        let example = tests(part).find(|test| self.absent.has(test));
        Some(Some(CiGap::MissingShard { report: &part.name, job: &part.info.job, is_partial, example }.into()))
    }

    /// The tests that may not have run because the runner stopped at the first failure.
    fn after_a_failure(&self, part: &'a JobResults) -> impl Iterator<Item = &'a TestId> {
        let has_failures = self.head.counterpart(part).is_some_and(|same| same.run.has_failures());
        tests(part).filter(move |test| has_failures && self.absent.single.contains(test))
    }

    fn left_out(&self, part: &'a JobResults) -> impl Iterator<Item = &'a TestId> {
        let is_gone = self.is_gone(part);
        tests(part).filter(move |test| self.absent.with_file.contains(test) || is_gone && self.absent.has(test))
    }
}

fn note_left_out(inputs: &Inputs, job: &Job, tests: &[&TestId], base: &Merged, builder: &mut ReportBuilder) {
    let joined = tests.iter().filter(|test| base.is_joined(test));
    let files: BTreeSet<&RepoPath> = joined.map(|test| inputs.change.path_on_head(&test.file)).collect();
    let reached = files.iter().find(|file| job.ci.reached.contains(**file));
    let may_reach_any = files.is_empty() && inputs.impact.files().iter().any(|file| file.role != FileRole::Docs);
    let is_affected = reached.is_some() || may_reach_any;
    let file = reached.or(files.first()).copied();
    let gap = CiGap::LeftOut { job: job.name, test: tests[0], file, files: files.len(), is_affected };
    if is_affected {
        builder.add_doubt(gap);
    } else {
        builder.add_gap(gap);
    }
}

/// The tests that ran.
fn tests(part: &JobResults) -> impl Iterator<Item = &TestId> {
    part.run.results.iter().filter(|result| result.outcome != Outcome::Skipped).map(|result| &result.id)
}

/// Whether two names differ only in their numbers, or both say that they are shards.
fn are_siblings(one: &str, other: &str) -> bool {
    let words = |name: &str| name.to_lowercase().replace(|letter: char| letter.is_ascii_digit(), "");
    let (one, other) = (words(one), words(other));
    one == other || one.contains("shard") && other.contains("shard")
}
