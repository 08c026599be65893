//! What one run of a test suite reported.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{RepoPath, TestId};

/// The group of the examples in a Rust file's documentation.
pub const DOCTESTS: &str = "doctests";
/// The test name for a file that reported no tests, and is judged by its exit status.
pub const WHOLE_FILE: &str = "(whole file)";
/// The group for the non-test steps of a test command. Each is judged by its exit status, and is not counted as a test.
pub const STEPS: &str = "(step)";
/// The name of the step that stands for the test command's coverage threshold.
pub const COVERAGE_THRESHOLD: &str = "coverage threshold";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Failed,
    /// It failed in loading, set-up or teardown.
    Errored,
    /// Skipped, deselected, excluded by `.only`, marked as to-do, or failing as expected.
    Skipped,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Errored)
    }
}

/// Why something failed, in the tool's words, of bounded length and without terminal escapes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    /// The stack trace or compiler output. It is searched for `file:line` locations.
    pub trace: String,
}

impl Failure {
    pub fn new(message: &str, trace: &str) -> Self {
        Self { message: excerpt(message, 2_000), trace: excerpt(trace, 6_000) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// If a report names no file, its parser puts the nearest known folder in `file`, and the parts of the class or
    /// module path in `groups`. `engine::runs` then matches the id to a parsed test.
    pub id: TestId,
    /// The runner's own name for the test, if the id is not enough to run it again. Otherwise empty.
    pub native_name: String,
    pub line: Option<u32>,
    pub outcome: Outcome,
    pub seconds: f64,
    pub failure: Option<Failure>,
    /// It failed, and passed when the runner itself tried again.
    pub passed_on_retry: bool,
}

impl TestResult {
    pub fn new(id: TestId, outcome: Outcome) -> Self {
        Self {
            id,
            native_name: String::new(),
            line: None,
            outcome,
            seconds: 0.0,
            failure: None,
            passed_on_retry: false,
        }
    }
}

/// A file or package that failed to load or build, or whose process died. This explains any missing tests inside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadFailure {
    /// A file, or a folder and everything in it.
    pub scope: RepoPath,
    pub failure: Failure,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    /// In the order of running. One entry for each test, however often it was tried; two tests may share an id.
    pub results: Vec<TestResult>,
    pub load_failures: Vec<LoadFailure>,
    /// Why the runner stopped early, if it did. Missing tests were then not run.
    pub cut_short: Option<String>,
    /// Something failed outside any test, so failing tests do not fully explain the exit status.
    pub has_stray_error: bool,
}

impl TestRun {
    pub fn has_failures(&self) -> bool {
        !self.load_failures.is_empty() || self.results.iter().any(|result| result.outcome.is_failure())
    }

    pub fn whole<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut whole = Self::default();
        parts.for_each(|part| whole.merge(part.clone()));
        whole
    }

    /// Adds another command's run. A test that both ran is listed once, and fails if it failed in either.
    pub fn merge(&mut self, other: Self) {
        let mut places: FxHashMap<TestId, VecDeque<usize>> = FxHashMap::default();
        self.results
            .iter()
            .enumerate()
            .for_each(|(at, known)| places.entry(known.id.clone()).or_default().push_back(at));
        let weight = |result: &TestResult| (result.outcome.is_failure(), result.outcome == Outcome::Passed);
        for result in other.results {
            match places.get_mut(&result.id).and_then(VecDeque::pop_front) {
                Some(at) if weight(&result) > weight(&self.results[at]) => self.results[at] = result,
                Some(_) => {}
                None => self.results.push(result),
            }
        }

        self.load_failures.extend(other.load_failures);
        self.has_stray_error |= other.has_stray_error;
        self.cut_short = self.cut_short.take().or(other.cut_short);
    }
}

/// A tool's output without escapes and control characters. If it exceeds about `bytes`, its middle is cut out.
pub fn excerpt(text: &str, bytes: usize) -> String {
    let text = text.trim();
    if text.len() <= bytes {
        return printable(text);
    }
    let (start, end) = (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes / 2));
    format!("{}\n[...]\n{}", printable(&text[..start]), printable(&text[end..]))
}

fn printable(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter == '\u{1b}' && letters.next_if_eq(&'[').is_some() {
            while letters.next_if(|letter| (' '..='?').contains(letter)).is_some() {}
            letters.next_if(|letter| ('@'..='~').contains(letter));
        } else if !letter.is_control() || matches!(letter, '\n' | '\t') {
            kept.push(letter);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn colours_leave_no_trace() {
        assert_eq!(excerpt("\u{1b}[1;31mexpected\u{1b}[0m 7\r\n\u{7}got 4\n", 100), "expected 7\ngot 4");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn an_excerpt_is_short_and_printable(text in "[a書\u{1b}\\[0m\r\n\u{9b}]{0,80}", bytes in 0..60usize) {
            let kept = excerpt(&text, bytes);
            prop_assert!(kept.len() <= bytes + "\n[...]\n".len());
            prop_assert!(kept.chars().all(|letter| !letter.is_control() || letter == '\n'));
        }
    }
}
