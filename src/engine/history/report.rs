//! A compact form of one report's results, from which a job run is built.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::FxHashSet;

use super::names::Definition;
use crate::engine::index::Index;
use crate::engine::model::TestId;
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun, excerpt};

/// How many bytes of complete failure text one import keeps. After that, only a short excerpt of each message is kept,
/// until the same number of bytes has been used again.
const WHOLE_FAILURES: usize = 256 << 10;

/// Matches addresses, UUIDs and times, which would make a case's name differ in every run.
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"0x[0-9a-fA-F]{8,}|[0-9a-f]{8}-[0-9a-f-]{27}|[0-9]{4}-[0-9-]{5}[T ][0-9]{2}:[0-9:.]+|1[5-9][0-9]{8,}";
    Regex::new(pattern).expect("a valid pattern")
});

#[derive(Debug, Default)]
pub struct Report {
    /// The report's path, with `/` separators. It distinguishes the reports of different matrix jobs.
    pub path: String,
    /// A hash of the report that does not depend on its path.
    pub digest: String,
    pub(super) rows: Vec<Row>,
    pub(super) unloaded: Vec<LoadFailure>,
    pub(super) seconds: f64,
}

#[derive(Debug)]
pub(super) struct Row {
    pub test: Arc<Definition>,
    pub case: Option<Box<str>>,
    pub outcome: Outcome,
    pub passed_on_retry: bool,
    pub seconds: f32,
    pub failure: Option<Box<Failure>>,
}

/// Each result is counted in exactly one of the first four fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub passed: usize,
    /// A file that fails to load counts as one failure.
    pub failed: usize,
    pub skipped: usize,
    /// They passed when the runner tried again.
    pub flaky: usize,
    /// Results that match no test in the repository.
    pub unjoined: usize,
}

impl Tally {
    pub fn total(&self) -> usize {
        self.passed + self.failed + self.skipped + self.flaky
    }
}

impl Report {
    /// Builds a report from a run whose ids already match the index.
    pub fn of_run(run: &TestRun, index: &Index) -> Self {
        let parsed: FxHashSet<&TestId> = index.tests().iter().map(|test| &test.id).collect();
        let (mut report, mut packer) = (Self::default(), Packer::default());
        for result in &run.results {
            packer.add(&mut report, result.clone(), parsed.contains(&result.id.definition()));
        }
        run.load_failures.iter().for_each(|unloaded| packer.add_unloaded(&mut report, unloaded.clone()));
        report
    }

    pub fn tally(&self) -> Tally {
        let mut tally = Tally { failed: self.unloaded.len(), ..Tally::default() };
        for row in &self.rows {
            tally.unjoined += usize::from(!row.test.is_joined);
            *match row.outcome {
                Outcome::Passed if row.passed_on_retry => &mut tally.flaky,
                Outcome::Passed => &mut tally.passed,
                Outcome::Failed | Outcome::Errored => &mut tally.failed,
                Outcome::Skipped => &mut tally.skipped,
            } += 1;
        }
        tally
    }

    pub fn first_unjoined(&self) -> Option<&TestId> {
        self.rows.iter().find(|row| !row.test.is_joined).map(|row| &row.test.id)
    }
}

/// Interns the names in one import's rows, and limits how much text they keep.
#[derive(Default)]
pub(super) struct Packer {
    definitions: FxHashSet<Arc<Definition>>,
    text: usize,
}

impl Packer {
    pub fn add(&mut self, report: &mut Report, mut result: TestResult, is_joined: bool) {
        let case = result.id.case.take().map(|case| without_volatile_parts(&case).into());
        let test = Definition { id: result.id, is_joined };
        let test = self.definitions.get(&test).cloned().unwrap_or_else(|| {
            let test = Arc::new(test);
            self.definitions.insert(test.clone());
            test
        });
        let failure = result.failure.and_then(|failure| self.fit_to_text_budget(failure)).map(Box::new);
        report.seconds += result.seconds;
        let TestResult { outcome, passed_on_retry, seconds, .. } = result;
        report.rows.push(Row { test, case, outcome, passed_on_retry, seconds: seconds as f32, failure });
    }

    pub fn add_unloaded(&mut self, report: &mut Report, unloaded: LoadFailure) {
        report
            .unloaded
            .push(LoadFailure { failure: self.fit_to_text_budget(unloaded.failure).unwrap_or_default(), ..unloaded });
    }

    fn fit_to_text_budget(&mut self, failure: Failure) -> Option<Failure> {
        let kept = match self.text / WHOLE_FAILURES {
            0 => failure,
            1 => Failure { message: excerpt(&failure.message, 200), trace: String::new() },
            _ => return None,
        };
        self.text += kept.message.len() + kept.trace.len();
        Some(kept)
    }
}

fn without_volatile_parts(case: &str) -> Cow<'_, str> {
    // Skip names that cannot match. For most imports, compiling the regex costs more than processing all their cases.
    if case.len() < 10 || !case.contains(|letter: char| letter.is_ascii_digit()) {
        return case.into();
    }
    VOLATILE.replace_all(case, "#")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_from_run_to_run_is_no_part_of_a_case() {
        assert_eq!(
            without_volatile_parts("<Cart at 0x7f3a2c0119d0>-2026-03-01T10:22:07.5-1772360527"),
            "<Cart at #>-#-#"
        );
        assert_eq!(without_volatile_parts("0xff-2026-03-01-1000000"), "0xff-2026-03-01-1000000");
    }
}
