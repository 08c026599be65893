//! What the guard found, and the verdict that follows from it.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Observed, Quarantine};
use crate::engine::model::history::TestRecord;
use crate::engine::model::test_run::{Failure, Outcome};
use crate::engine::model::{CommitId, Gap, Location, RepoPath, TestId};
use crate::engine::repo::Commit;
use crate::engine::runs::{FailureRates, Rate, UsedEnvironment};
use crate::engine::tools::{Finding, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
    Skipped,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GuardReport {
    /// The merge base, or the commit that CI merged the head with.
    pub base: CommitId,
    pub head: CommitId,
    pub tests: TestChanges,
    pub types: FindingChanges,
    pub lint: FindingChanges,
    /// The gaps that make the verdict inconclusive, unless a failure is proven. Each is also listed among the gaps.
    pub doubts: Vec<Doubt>,
    pub gaps: Vec<Gap>,
    pub files: Vec<FileSummary>,
    /// Tests reach the change, but all of them fail on the base too.
    pub is_reached_only_by_failing_tests: bool,
    /// The results come from the repository's CI, so Sprag has not rerun any failure to confirm it.
    pub is_from_ci: bool,
    /// The definitions that fail or flake here, and that have flaked on another commit.
    pub known_flakes: Vec<(TestId, TestRecord)>,
    #[serde(skip)]
    pub seen_on_base: Observed,
    #[serde(skip)]
    pub seen_on_head: Observed,
    pub selection: SelectionRecord,
    /// The toolchains and services of the head.
    #[serde(default)]
    pub environment: UsedEnvironment,
    /// `None` if none of the changed lines could be measured.
    #[serde(default)]
    pub changed_lines: Option<LineCoverage>,
    /// An earlier commit with the same files as the head, whose results these are.
    #[serde(default)]
    pub reused_from: Option<CommitId>,
    /// The report is shown somewhere that does not support slash commands, so it must not suggest any.
    #[serde(skip)]
    pub takes_no_commands: bool,
}

/// How many changed lines of production code a passing test ran.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LineCoverage {
    pub executable: usize,
    pub run: usize,
    pub unrun: Vec<UnrunLines>,
    /// Some changed files could not be measured, and are not counted.
    pub is_partial: bool,
    /// From `guard.require_tested`.
    pub required_share: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnrunLines {
    pub file: RepoPath,
    pub lines: Range<u32>,
    pub reason: UnrunReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnrunReason {
    NoTest,
    FailingTests,
    SkippedTests,
}

/// How often the scan's selection missed a regression in this repository, measured by runs of the whole suite.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SelectionRecord {
    pub regressions: usize,
    pub missed: usize,
    /// This change's regressions that the selection would have missed.
    pub missed_here: Vec<TestId>,
    /// The guard runs only the selected tests.
    #[serde(default)]
    pub is_in_use: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    pub gap: Gap,
    /// The end of what the tool printed.
    pub output: String,
    /// The base has the same problem, so the change did not cause it.
    pub is_on_base: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestChanges {
    /// The runners that gave results on the head.
    pub tools: Vec<String>,
    /// How many of the head's tests are whole commands, of which only the exit status is known.
    #[serde(default)]
    pub opaque_commands: usize,
    pub before: Counts,
    pub after: Counts,
    pub regressions: Vec<FailedTest>,
    pub new_failures: Vec<FailedTest>,
    pub pre_existing: Vec<FailedTest>,
    pub improved: Vec<NamedTest>,
    pub flaky: Vec<FlakyTest>,
    pub added: Vec<AddedTest>,
    pub removed: Vec<LostTest>,
    pub newly_skipped: Vec<LostTest>,
    /// The packages in which the base ran tests and the head runs none.
    pub silenced: Vec<RepoPath>,
    #[serde(default)]
    pub rewritten: Vec<RewrittenTest>,
    /// The tests whose version from the base fails on the head because it uses a name that is gone.
    #[serde(default)]
    pub use_old_names: Vec<TestId>,
    /// Production code changed, and every added or edited test passes on the base too.
    #[serde(default)]
    pub none_needs_the_change: bool,
    /// The quarantined tests that fail on the head. They are in no other class.
    #[serde(default)]
    pub quarantined: Vec<QuarantinedFailure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QuarantinedFailure {
    pub id: TestId,
    pub line: u32,
    pub message: String,
    pub quarantine: Quarantine,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddedTest {
    pub id: TestId,
    pub line: u32,
    /// `None` if it did not run there.
    #[serde(default)]
    pub fails_on_base: Option<bool>,
}

/// A test whose version from the base fails on the head.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RewrittenTest {
    pub id: TestId,
    pub line: u32,
    /// How that version fails.
    pub message: String,
    /// It was deleted or skipped, not edited.
    pub is_lost: bool,
    /// The protective label, if any, which makes rewriting this test a failure.
    pub label: Option<String>,
    pub waiver: Option<Waiver>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: usize,
    /// Includes tests that errored.
    pub failed: usize,
    pub errored: usize,
    pub skipped: usize,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedTest {
    pub id: TestId,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedTest {
    pub id: TestId,
    pub line: u32,
    pub failure: Arc<Failure>,
    /// The file or package that does not load. Its tests share one failure.
    pub unloaded: Option<RepoPath>,
    /// A shell command that reproduces the failure from the repository's root.
    pub reproduce: String,
    /// It passes when run without the other tests.
    pub fails_only_in_suite: bool,
    /// Its id on the base, if different.
    pub formerly: Option<TestId>,
    /// Its message on the base, if it failed there for another reason.
    #[serde(default)]
    pub former_message: Option<String>,
    /// For a regression that does not show in every run.
    #[serde(default)]
    pub failure_rates: Option<FailureRates>,
    /// The hunks that may have caused a regression, most likely first.
    pub suspects: Vec<Suspect>,
    pub waiver: Option<Waiver>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FlakyTest {
    pub id: TestId,
    pub line: u32,
    /// It was not seen to flake on the base.
    pub is_only_on_head: bool,
    /// For a test that the change adds or edits, how often it failed on the head.
    #[serde(default)]
    pub rate: Option<Rate>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LostTest {
    pub id: TestId,
    pub line: u32,
    /// The protective label, if any, which makes losing this test a failure.
    pub label: Option<String>,
    pub waiver: Option<Waiver>,
}

/// A maintainer's statement that breaking or removing a test is intended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiver {
    /// A test's id as reports show it. Without a case it covers all cases, and a file's path covers all its tests.
    pub test: String,
    pub user: String,
    pub reason: String,
}

/// A hunk that may have caused a regression. Nothing has proved it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suspect {
    pub file: RepoPath,
    /// The line to blame on the head, always visible in the diff: an added line, or one next to deleted lines. `None`
    /// if there is no such line, as in a deleted or binary file.
    pub line: Option<u32>,
    /// The hunk's lines on the head; empty where it only deletes.
    pub lines: Range<u32>,
    pub evidence: Evidence,
    /// The commits of the change that wrote it, newest first.
    pub commits: Vec<Commit>,
}

/// Why a hunk is suspected, from the weakest reason to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Evidence {
    /// It is changed, and nothing rules it out.
    Changed,
    /// It lies in the test itself.
    InTest,
    /// The test reaches it in the symbol graph.
    Reached,
    /// The stack trace passes through the function around it.
    NearTrace,
    /// The failure's message names what it removes.
    Named,
    /// The stack trace passes through it.
    InTrace,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FindingChanges {
    /// The tools that gave results on the head. With none, nothing was checked.
    pub tools: Vec<String>,
    pub new: Vec<ToolFinding>,
    /// With their locations on the base.
    pub resolved: Vec<ToolFinding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolFinding {
    pub tool: String,
    pub finding: Finding,
}

/// One changed file that the head has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileSummary {
    pub path: RepoPath,
    /// `None` for a file in no language that Sprag reads.
    pub parses: Option<bool>,
    /// The tests that reach what changed in it.
    pub tests: Vec<TestId>,
    /// The number of its lint findings, including old ones. `None` if no linter checked it.
    pub lint_findings: Option<usize>,
    /// Changed functions that no test reaches, by name.
    pub untested: Vec<(String, Location)>,
}

impl GuardReport {
    pub fn verdict(&self) -> Verdict {
        let has_run = [&self.tests.tools, &self.types.tools, &self.lint.tools].iter().any(|tools| !tools.is_empty());
        let is_undertested = self.lines_to_report().is_some_and(LineCoverage::is_below_required_share);
        if self.tests.blocks() || is_undertested || self.types.errors().chain(self.lint.errors()).next().is_some() {
            Verdict::Fail
        } else if !self.doubts.is_empty() {
            Verdict::Inconclusive
        } else if has_run {
            Verdict::Pass
        } else {
            Verdict::Skipped
        }
    }

    /// The coverage of the changed lines. `None` if the change makes tests fail, because those tests evidently do
    /// exercise it, even if their failures were accepted.
    pub fn lines_to_report(&self) -> Option<&LineCoverage> {
        self.changed_lines.as_ref().filter(|_| self.tests.regressions.is_empty() && self.tests.new_failures.is_empty())
    }

    /// Whether the verdict is a pass although no passing test ran any of the changed lines.
    pub fn is_unchecked(&self) -> bool {
        let has_none_run = |lines: &LineCoverage| lines.executable > 0 && lines.run == 0 && !lines.is_partial;
        self.verdict() == Verdict::Pass && self.lines_to_report().is_some_and(has_none_run)
    }

    /// Why the base cannot run, if that is what leaves the verdict inconclusive.
    pub fn base_obstacle(&self) -> Option<&Doubt> {
        let is_all = self.verdict() == Verdict::Inconclusive && self.doubts.iter().all(|doubt| doubt.is_on_base);
        self.doubts.first().filter(|_| is_all)
    }
}

impl LineCoverage {
    pub fn is_below_required_share(&self) -> bool {
        self.required_share.is_some_and(|share| (self.run as f64 / self.executable as f64) < share)
    }
}

impl TestChanges {
    /// All tests that fail on the head, whatever the cause.
    pub fn failing(&self) -> impl Iterator<Item = &TestId> {
        self.regressions.iter().chain(&self.new_failures).chain(&self.pre_existing).map(|test| &test.id)
    }

    /// The regressions and new failures that nobody has accepted.
    pub fn blocking_failures(&self) -> impl Iterator<Item = &FailedTest> {
        self.regressions.iter().chain(&self.new_failures).filter(|test| test.waiver.is_none())
    }

    /// The protected tests that were removed or skipped, and that nobody has accepted.
    pub fn blocking_losses(&self) -> impl Iterator<Item = &LostTest> {
        self.removed.iter().chain(&self.newly_skipped).filter(|test| test.label.is_some() && test.waiver.is_none())
    }

    /// The protected tests that were edited to fit the change, and that nobody has accepted.
    pub fn blocking_rewrites(&self) -> impl Iterator<Item = &RewrittenTest> {
        self.rewritten.iter().filter(|test| test.label.is_some() && !test.is_lost && test.waiver.is_none())
    }

    fn blocks(&self) -> bool {
        self.blocking_failures().next().is_some()
            || self.blocking_rewrites().next().is_some()
            || self.blocking_losses().next().is_some()
            || !self.silenced.is_empty()
    }

    pub(super) fn waive(&mut self, waivers: &[Waiver]) {
        let waiver_of = |id: &TestId| waivers.iter().find(|waiver| waiver.covers(id)).cloned();
        self.regressions.iter_mut().chain(&mut self.new_failures).for_each(|test| test.waiver = waiver_of(&test.id));
        self.removed.iter_mut().chain(&mut self.newly_skipped).for_each(|test| test.waiver = waiver_of(&test.id));
        self.rewritten.iter_mut().for_each(|test| test.waiver = waiver_of(&test.id));
        self.silenced.retain(|package| {
            let lost = self.removed.iter().chain(&self.newly_skipped);
            let mut lost = lost.filter(|test| test.id.file.is_under(package.as_str())).peekable();
            lost.peek().is_none() || lost.any(|test| test.waiver.is_none())
        });
    }
}

impl Waiver {
    pub fn covers(&self, id: &TestId) -> bool {
        self.test == id.to_string() || self.test == id.definition().to_string()
    }
}

impl FindingChanges {
    pub fn errors(&self) -> impl Iterator<Item = &ToolFinding> {
        self.new.iter().filter(|new| new.finding.severity == Severity::Error)
    }
}

impl Counts {
    pub fn total(&self) -> usize {
        self.passed + self.failed + self.skipped
    }

    pub(super) fn of(outcomes: impl Iterator<Item = Outcome>, seconds: f64) -> Self {
        outcomes.fold(Self { seconds, ..Self::default() }, |mut counts, outcome| {
            counts.passed += usize::from(outcome == Outcome::Passed);
            counts.failed += usize::from(outcome.is_failure());
            counts.errored += usize::from(outcome == Outcome::Errored);
            counts.skipped += usize::from(outcome == Outcome::Skipped);
            counts
        })
    }

    pub(super) fn ran(&self) -> usize {
        self.passed + self.failed
    }

    pub(super) fn mostly_cannot_start(&self) -> bool {
        2 * self.errored > self.ran()
    }

    /// Whether the suite's results are unusable as evidence about the code.
    pub(super) fn is_dead(&self) -> bool {
        self.passed == 0 || self.mostly_cannot_start()
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.passed += more.passed;
        self.failed += more.failed;
        self.errored += more.errored;
        self.skipped += more.skipped;
        self.seconds += more.seconds;
    }
}
