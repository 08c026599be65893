//! Checks the conditions for removing or merging a test that can be decided from existing data, without running more
//! tests. Their numbers are those of "Conditions for removal" in `docs/curator.md`. Each check returns `Ok` with the
//! evidence that the condition is met, or `Err` with the reason to keep the test.

use std::collections::BTreeSet;
use std::path::Path;

use super::{RemovalGate, Verdict};
use crate::engine::curator::decision::Pass;
use crate::engine::curator::evidence::{Evidence, RecordLength};
use crate::engine::curator::finding::{Basis, Class};
use crate::engine::curator::has_long_record;
use crate::engine::curator::pass::initial_runs::TestStatus;
use crate::engine::model::RepoPath;
use crate::engine::model::history::{Occurrence, TestRecord};

const FAILURE_WINDOW_DAYS: u32 = 365;

impl RemovalGate<'_> {
    pub(super) fn label(&self, test: usize) -> Verdict {
        match self.inputs.label_of(test) {
            Some(label) => Err(Evidence::Labelled(label)),
            None => Ok(Evidence::NoLabel),
        }
    }

    pub(super) fn flag(&self, test: usize) -> Verdict {
        if self.retained.is_flagged(test) { Err(Evidence::Flagged) } else { Ok(Evidence::NotFlagged) }
    }

    pub(super) fn exemption(&self, test: usize, is_guess: bool, leaving: &BTreeSet<usize>) -> Verdict {
        let tests = self.inputs.index.tests();
        let own = &self.inputs.index.tests()[test];
        if is_guess
            || self.parsed_tests.definition(test).is_none()
            || tests.iter().filter(|at| at.symbol == own.symbol).count() > 1
        {
            return Err(Evidence::NotEditable);
        }
        self.exemptions.reason(test, leaving).map_or(Ok(Evidence::NotExempt), Err)
    }

    fn record(&self, test: usize) -> Option<&TestRecord> {
        self.inputs.history.of(&self.inputs.index.tests()[test].id)
    }

    fn passes_now(&self, test: usize) -> Result<(), Evidence> {
        match self.initial_runs.statuses[test] {
            TestStatus::Passing => Ok(()),
            TestStatus::Failing => Err(Evidence::FailsNow),
            TestStatus::Flaky => Err(Evidence::Flaky),
            TestStatus::NotRun => Err(Evidence::NotRun),
        }
    }

    fn length(&self, test: usize) -> RecordLength {
        let (runs, days) = self.record(test).map_or((0, 0), |record| (record.runs, record.days()));
        RecordLength { runs, days }
    }

    /// Condition 1: the test has never failed.
    pub(super) fn history(&self, test: usize, class: Class, basis: &Basis) -> Verdict {
        let failures = self.record(test).map_or(&[][..], |record| &record.failed_on);
        let failed = |at: &Occurrence| Evidence::FailedAt(at.at, at.commit);
        if let Basis::Deleted { commit, time, .. } = *basis {
            let repository = self.inputs.index.snapshot().repository();
            let is_before = |failure: &&Occurrence| match repository.merge_base(commit, failure.commit) {
                Ok(shared) => shared != commit,
                Err(_) => failure.at.as_second() < time,
            };
            return match failures.iter().find(is_before) {
                Some(failure) => Err(failed(failure)),
                None => Ok(Evidence::NoFailureBefore(commit, self.length(test))),
            };
        }
        if let Some(failure) = failures.last() {
            return Err(failed(failure));
        }
        self.passes_now(test)?;
        let may_be_short = self.options.pass == Pass::Sprint && matches!(class, Class::Duplicate | Class::Trivial);
        if !may_be_short && !self.record(test).is_some_and(has_long_record) {
            return Err(Evidence::ShortRecord(self.length(test)));
        }
        Ok(Evidence::NeverFailed(self.length(test)))
    }

    pub(super) fn history_of_merged_test(&self, test: usize) -> Verdict {
        self.passes_now(test)?;
        let since = self.inputs.days_ago(FAILURE_WINDOW_DAYS);
        let has_failed = self.record(test).is_some_and(|record| record.has_failed_since(since));
        if self.options.pass == Pass::Quarterly && has_failed {
            return Err(Evidence::FailedWithinYear);
        }
        Ok(Evidence::PassedBothRuns)
    }

    /// Checks that other tests cover every line and branch that this one does. The quarterly pass requires this before
    /// it merges ("folds") a test into a parametrised one.
    pub(super) fn shares_all_lines(&self, test: usize) -> Verdict {
        let footprint = self.initial_runs.footprint(test).ok_or(Evidence::NoMap)?;
        self.retained.cover(test, footprint, None).map(|_| Evidence::SharesAllLines)
    }

    /// Finds a repository file or folder that a string literal in the test names. This is a fallback: it returns `None`
    /// if the coverage map tracked which files the test opened.
    fn named_data_file(&self, test: usize) -> Option<&RepoPath> {
        let index = self.inputs.index;
        if self.initial_runs.map.watched.contains(&index.tests()[test].id.file) {
            return None;
        }
        let literals = self.parsed_tests.definition(test)?.body.all().filter(|node| node.is_literal());
        let names = literals.map(|node| node.text().trim_matches(['"', '\'', '.', '/']));
        names.filter(|name| name.contains(['.', '/'])).find_map(|name| {
            let mut paths = index.snapshot().files().map(|entry| &entry.path);
            paths.find(|path| Path::new(path.as_str()).ends_with(name) || path.is_under(name))
        })
    }

    /// Condition 2: other tests cover all the lines and branches that this test covers. Those tests are written to
    /// `replacements`. `twin` is the test that this one duplicates, if any, and whether it is an exact duplicate.
    pub(super) fn coverage(
        &self,
        test: usize,
        class: Class,
        twin: Option<(usize, bool)>,
        replacements: &mut Vec<usize>,
    ) -> Verdict {
        if self.retained.is_pinned(test) {
            return Err(Evidence::NeededByRemoval);
        }
        let footprint = self.initial_runs.footprint(test).filter(|_| self.initial_runs.is_measured(test));
        let footprint = footprint.ok_or(Evidence::NoMap)?;
        let is_exact = matches!(twin, Some((_, true)));
        let twin = twin.map(|(twin, _)| twin);
        let lines = self.initial_runs.production_lines(footprint);
        if let Some(twin) = twin.filter(|&twin| !self.retained.stays_and_passes(twin)) {
            return Err(Evidence::UnreliableOriginal(self.retained.name(twin, test)));
        }
        if !is_exact {
            if self.retained.has_duplicate_id(test) {
                return Err(Evidence::SharedId);
            }
            if footprint.is_partial {
                return Err(Evidence::PartlyMeasured);
            }
            if let Some(file) = footprint.opened.first().or_else(|| self.named_data_file(test)) {
                return Err(Evidence::ReadsData(file.clone()));
            }
            if lines == 0 && class != Class::Trivial {
                return Err(Evidence::CoversNothing);
            }
        }
        *replacements = self.retained.cover(test, footprint, twin)?;
        let evidence = Evidence::Covered { lines, by: self.retained.names(replacements, test) };
        if twin.is_none() {
            replacements.extend(self.vocabulary.shared(test, class == Class::Trivial, &self.retained, replacements)?);
        }
        Ok(evidence)
    }
}
