//! Turns the failures between two commits into regressions: bisects each, and groups those with one cause.

use std::cmp::Reverse;
use std::ops::Range;

use super::benchmarks::Metric;
use super::symptoms::{BrokenContract, FailingTest, MissingEndpoint, ScannerError, Symptom};
use super::{BisectOutcome, Bisection, HeadContext, InvestigationError, Investigator, Regression, RegressionSubject};
use crate::engine::index::{ContractChange, EndpointImpact, EndpointStatus};
use crate::engine::model::{CommitId, Gap, Location, RepoPath, TestId};
use crate::engine::wording::{AnalystGap, NotBisected, SymptomMessage};

/// The most bisections for each source of regressions (tests, metrics and so on). Each one costs a dozen runs or more.
const MAX_BISECTED: usize = 10;

/// A test that fails on the head.
#[derive(Clone, Debug)]
pub struct TestFailure {
    pub id: TestId,
    pub line: u32,
    pub message: String,
    /// Its file or package does not load.
    pub fails_to_load: bool,
    /// It fails only when the whole suite runs.
    pub needs_suite: bool,
    /// The file and lines of the hunk that most likely broke it.
    pub suspect: Option<(RepoPath, Range<u32>)>,
}

impl TestFailure {
    /// Whether the two failures are cases of the same test, or both fail to load with the same error.
    pub(super) fn is_related_to(&self, other: &Self) -> bool {
        let has_same_load_error = self.fails_to_load && other.fails_to_load && self.message == other.message;
        self.id.definition() == other.id.definition() || has_same_load_error
    }
}

pub struct RegressionFinder<'a> {
    investigator: &'a Investigator<'a>,
    head_context: &'a HeadContext<'a>,
    base: CommitId,
    head: CommitId,
    found: Vec<(RegressionSubject, Bisection)>,
    gaps: Vec<Gap>,
}

impl<'a> RegressionFinder<'a> {
    pub fn new(
        investigator: &'a Investigator<'a>,
        head_context: &'a HeadContext<'a>,
        base: CommitId,
        head: CommitId,
    ) -> Self {
        Self { investigator, head_context, base, head, found: Vec::new(), gaps: Vec::new() }
    }

    /// The regressions, most severe first, and the gaps.
    pub fn finish(self) -> (Vec<Regression>, Vec<Gap>) {
        let mut regressions = Vec::new();
        for (subject, bisection) in self.found {
            regressions.push(self.head_context.regression(subject, bisection));
        }
        regressions.sort_by_key(|regression| Reverse(regression.severity));
        (regressions, self.gaps)
    }

    /// Adds tests that pass on the base and fail on the head.
    pub fn add_regressed_tests(&mut self, tests: &[TestFailure]) -> Result<(), InvestigationError> {
        let mut bisected: Vec<(&TestFailure, usize)> = Vec::new();
        let mut unbisected = Vec::new();
        for test in tests {
            if self.join_by_fix(&test.id, test.line) {
                continue;
            }
            let named = (test.id.clone(), test.line);
            // The cases of one test count as one regression, unless a fix shows that they differ.
            let is_unfixed =
                |place: usize| self.found[place].1.cause.fix.as_ref().is_none_or(|fix| fix.passing.is_empty());
            let related = bisected.iter().find(|(earlier, place)| earlier.is_related_to(test) && is_unfixed(*place));
            if let Some(&(_, place)) = related
                && self.may_share_culprit(test, place)?
            {
                if let RegressionSubject::Tests(tests) = &mut self.found[place].0 {
                    tests.push(named);
                }
            } else if bisected.len() < MAX_BISECTED {
                bisected.push((test, self.found.len()));
                let mut bisection = self.bisect_test(0, &test.id, test.needs_suite, self.base)?;
                if bisection.message.is_empty() {
                    bisection.message.clone_from(&test.message);
                }
                self.found.push((RegressionSubject::Tests(vec![named]), bisection));
            } else {
                unbisected.push(named);
            }
        }
        let head_context = self.head_context;
        unbisected.sort_by_cached_key(|(id, _)| head_context.kind_of(id));
        for of_kind in unbisected.chunk_by(|a, b| head_context.kind_of(&a.0) == head_context.kind_of(&b.0)) {
            let bisection = self.bisect_test(MAX_BISECTED, &of_kind[0].0, false, self.base)?;
            self.found.push((RegressionSubject::Tests(of_kind.to_vec()), bisection));
        }
        Ok(())
    }

    /// Adds failing tests that are new, or flaky only on the head. Each counts only if a commit is shown to break it.
    pub fn add_unconfirmed_tests(&mut self, tests: &[TestFailure]) -> Result<(), InvestigationError> {
        for (place, test) in tests.iter().enumerate() {
            let bisection = self.bisect_new_test(place, test)?;
            if let BisectOutcome::NotReproduced(reason) = &bisection.finding {
                if place <= MAX_BISECTED {
                    self.gaps.push(AnalystGap::NotARegression { test: &test.id, reason }.into());
                }
                continue;
            }
            let has_joined = bisection.failure_rate == 1.0 && self.join_by_fix(&test.id, test.line);
            if !has_joined {
                self.found.push((RegressionSubject::Tests(vec![(test.id.clone(), test.line)]), bisection));
            }
        }
        Ok(())
    }

    pub fn add_removed_endpoints(&mut self, endpoints: &[EndpointImpact]) -> Result<(), InvestigationError> {
        for (place, removed) in endpoints.iter().filter(|at| at.status == EndpointStatus::Removed).enumerate() {
            let missing = MissingEndpoint { name: removed.endpoint.name(), app: removed.endpoint.app.clone() };
            let work = || self.investigator.bisect(&missing, self.base, self.head);
            let bisection = self.within_limits(place, missing.name.clone(), work)?;
            self.found.push((RegressionSubject::Endpoint(removed.endpoint.site.clone()), bisection));
        }
        Ok(())
    }

    /// Adds one regression for each changed field, however many endpoints have it.
    pub fn add_contract_changes(&mut self, changes: &[ContractChange]) -> Result<(), InvestigationError> {
        let mut seen = Vec::new();
        for change in changes {
            let field = (change.kind, &change.location, change.name());
            if !seen.contains(&field) {
                let broken = BrokenContract(change);
                let work = || self.investigator.bisect(&broken, self.base, self.head);
                let bisection = self.within_limits(seen.len(), broken.name(), work)?;
                self.found.push((RegressionSubject::Contract(Box::new(change.clone())), bisection));
                seen.push(field);
            }
        }
        Ok(())
    }

    /// Adds the security errors among the lint commands' new errors, as one regression for each file and rule.
    pub fn add_scanner_errors(&mut self, mut errors: Vec<ScannerError>) -> Result<(), InvestigationError> {
        errors.retain(|error| is_about_security(&error.tool, &error.finding.rule));
        let key = |error: &ScannerError| (error.finding.file.clone(), error.finding.rule.clone());
        errors.sort_by_key(key);
        errors.dedup_by_key(|error| key(error));
        for (place, error) in errors.into_iter().enumerate() {
            let name = error.name();
            let location = Location::new(error.finding.file.clone(), error.finding.line);
            let work = || {
                self.investigator.bisect(&error.ignoring_existing(self.investigator, self.base)?, self.base, self.head)
            };
            let bisection = self.within_limits(place, name, work)?;
            self.found.push((RegressionSubject::Scanner(location), bisection));
        }
        Ok(())
    }

    /// Adds the metrics that regressed. `benchmarks` runs the benchmark commands.
    pub fn add_metrics(&mut self, benchmarks: &Investigator, metrics: &[Metric]) -> Result<(), InvestigationError> {
        for (place, metric) in metrics.iter().filter(|metric| metric.is_regression()).enumerate() {
            let work = || self.investigator.bisect_metric(benchmarks, metric, self.base, self.head);
            let bisection = self.within_limits(place, metric.name.clone(), work)?;
            self.found.push((RegressionSubject::Metric(Box::new(metric.clone())), bisection));
        }
        Ok(())
    }

    /// Runs the bisection. If its index `place` is past `MAX_BISECTED` or the time is up, returns a "not reproduced"
    /// result that gives the reason.
    fn within_limits(
        &self,
        place: usize,
        name: String,
        work: impl FnOnce() -> Result<Bisection, InvestigationError>,
    ) -> Result<Bisection, InvestigationError> {
        let reason = if place >= MAX_BISECTED {
            NotBisected::TooMany { most: MAX_BISECTED }
        } else {
            match work() {
                Err(InvestigationError::OutOfTime) => NotBisected::NoTimeToStart,
                done => return done,
            }
        };
        Ok(Bisection::not_reproduced(name, self.base, self.head, reason.to_string()))
    }

    fn bisect_test(
        &self,
        place: usize,
        id: &TestId,
        needs_suite: bool,
        good: CommitId,
    ) -> Result<Bisection, InvestigationError> {
        let test = || FailingTest::new(id.clone(), self.head_context.index, needs_suite);
        self.within_limits(place, id.to_string(), || self.investigator.bisect(&test(), good, self.head))
    }

    /// Bisects from the base. If the test does not pass there, tries again from the commit that added it.
    fn bisect_new_test(&self, place: usize, test: &TestFailure) -> Result<Bisection, InvestigationError> {
        let is_reproduced = |bisection: &Bisection| !matches!(bisection.finding, BisectOutcome::NotReproduced(_));
        let from_base = self.bisect_test(place, &test.id, test.needs_suite, self.base)?;
        if place >= MAX_BISECTED || is_reproduced(&from_base) || from_base.message.is_empty() {
            return Ok(from_base);
        }
        let first = self.investigator.first_with(&test.id, self.base, self.head)?;
        if first == self.head {
            return Ok(from_base);
        }
        let from_first = self.bisect_test(place, &test.id, test.needs_suite, first)?;
        Ok(if is_reproduced(&from_first) { from_first } else { from_base })
    }

    /// Whether the test starts to fail at the culprit commit of `found[place]`. Also returns true if the check is
    /// skipped or runs out of time.
    fn may_share_culprit(&self, test: &TestFailure, place: usize) -> Result<bool, InvestigationError> {
        let (RegressionSubject::Tests(joined), bisection) = &self.found[place] else { return Ok(false) };
        if test.fails_to_load || joined.len() >= MAX_BISECTED {
            return Ok(true);
        }
        let Some(culprit) = bisection.culprit() else { return Ok(true) };
        let Some(&parent) = culprit.parents.first() else { return Ok(true) };
        let symptom = FailingTest::new(test.id.clone(), self.head_context.index, test.needs_suite);
        let passes = |commit| self.investigator.is_free_of(&symptom, commit, false);
        match passes(culprit.id).and_then(|passes_on_culprit| Ok(!passes_on_culprit && passes(parent)?)) {
            Err(InvestigationError::OutOfTime) => Ok(true),
            other => other,
        }
    }

    /// If the fix of an earlier regression also fixes this test, records the test and returns true. A test of the same
    /// kind joins that regression. One of another kind becomes a new regression with the same cause.
    fn join_by_fix(&mut self, id: &TestId, line: u32) -> bool {
        let head_context = self.head_context;
        let mut same_cause = None;
        for (subject, bisection) in &mut self.found {
            let RegressionSubject::Tests(tests) = subject else { continue };
            let is_fixed = bisection.cause.fixes(id);
            if is_fixed && head_context.kind_of(&tests[0].0) == head_context.kind_of(id) {
                tests.push((id.clone(), line));
                return true;
            }
            same_cause = same_cause.or(is_fixed.then(|| bisection.clone()));
        }
        let Some(bisection) = same_cause else { return false };
        let message = SymptomMessage::FixedWith { symptom: &bisection.symptom }.to_string();
        self.found.push((
            RegressionSubject::Tests(vec![(id.clone(), line)]),
            Bisection { symptom: id.to_string(), message, ..bisection },
        ));
        true
    }
}

/// Whether a lint error is about security. A command that is not a known general-purpose linter is assumed to be a
/// security scanner, so all its errors count. For a known linter, only its security rules count.
fn is_about_security(command: &str, rule: &str) -> bool {
    const LINTERS: [&str; 7] = ["eslint", "ruff", "pylint", "flake8", "clippy", "golangci", "rubocop"];
    let has_word = |text: &str, wanted: &[&str]| {
        text.to_lowercase().split(|letter: char| !letter.is_alphanumeric()).any(|word| wanted.contains(&word))
    };
    // Bandit's rules start with `S`, and gosec's with `G`. In Python's linters, `G` is for logging.
    let prefix = if has_word(command, &["golangci"]) { 'G' } else { 'S' };
    let is_numbered = rule.strip_prefix(prefix).is_some_and(|number| number.parse::<u16>().is_ok());
    !has_word(command, &LINTERS) || is_numbered || has_word(rule, &["security", "gosec", "secret", "secrets"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_general_linters_other_rules_are_not_about_security() {
        let errors =
            [("sh trufflehog.sh", "AWS"), ("ruff check", "S105"), ("ruff check", "F401"), ("eslint", "bisect")];
        assert_eq!(errors.map(|(command, rule)| is_about_security(command, rule)), [true, true, false, false]);
        assert!(is_about_security("golangci-lint run", "G101"));
        assert!(!is_about_security("ruff check", "G004") && !is_about_security("golangci-lint run", "S1002"));
    }
}
