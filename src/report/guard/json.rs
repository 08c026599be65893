use serde::Serialize;

use super::recommendations::recommendations;
use super::verdict_name;
use crate::engine::guard::{self, Evidence, FailedTest, FindingChanges, GuardReport, LostTest, NamedTest, ToolFinding};
use crate::engine::model::CommitId;
use crate::engine::runs::{FailureRates, Rate, UsedEnvironment};
use crate::engine::tools::Severity;
use crate::report::json::TestRow;

#[derive(Serialize)]
struct Body<'a> {
    verdict: &'static str,
    base: CommitId,
    head: CommitId,
    /// `sandbox`, or `ci`, whose failures were not reproduced.
    source: &'static str,
    reused_from: Option<CommitId>,
    environment: &'a UsedEnvironment,
    tests: Tests<'a>,
    changed_lines: Option<ChangedLines<'a>>,
    known_flakes: Vec<KnownFlake>,
    types: Findings<'a>,
    lint: Findings<'a>,
    files: Vec<File<'a>>,
    /// The gaps that make the verdict inconclusive.
    doubts: Vec<Doubt<'a>>,
    reached_only_by_failing_tests: bool,
    selection: SelectionRecord,
    recommendations: Vec<String>,
}

#[derive(Serialize)]
struct SelectionRecord {
    regressions: usize,
    missed: usize,
    missed_here: Vec<String>,
}

#[derive(Serialize)]
struct Tests<'a> {
    tools: &'a [String],
    before: Counts,
    after: Counts,
    regressions: Vec<Failed<'a>>,
    new_failures: Vec<Failed<'a>>,
    pre_existing: Vec<Failed<'a>>,
    improved: Vec<TestRow<'a>>,
    flaky: Vec<Flaky<'a>>,
    quarantined: Vec<Quarantined<'a>>,
    added: Vec<Added<'a>>,
    rewritten: Vec<Rewritten<'a>>,
    use_old_names: Vec<String>,
    removed: Vec<Lost<'a>>,
    newly_skipped: Vec<Lost<'a>>,
    silenced_packages: Vec<&'a str>,
}

#[derive(Serialize)]
struct ChangedLines<'a> {
    executable: usize,
    run: usize,
    unrun: Vec<Unrun<'a>>,
}

#[derive(Serialize)]
struct Unrun<'a> {
    file: &'a str,
    start_line: u32,
    end_line: u32,
    reason: guard::UnrunReason,
}

#[derive(Serialize)]
struct Added<'a> {
    #[serde(flatten)]
    test: TestRow<'a>,
    fails_on_base: Option<bool>,
}

#[derive(Serialize)]
struct Rewritten<'a> {
    #[serde(flatten)]
    test: TestRow<'a>,
    message: &'a str,
    protected_by: Option<&'a str>,
    waiver: Option<Waiver<'a>>,
}

#[derive(Serialize)]
struct Counts {
    total: usize,
    passed: usize,
    failed: usize,
    errored: usize,
    skipped: usize,
    seconds: f64,
}

#[derive(Serialize)]
struct Failed<'a> {
    #[serde(flatten)]
    test: TestRow<'a>,
    message: &'a str,
    reproduce: &'a str,
    unloaded: Option<&'a str>,
    fails_only_in_suite: bool,
    formerly: Option<String>,
    former_message: Option<&'a str>,
    failure_rates: Option<FailureRates>,
    suspects: Vec<Suspect<'a>>,
    waiver: Option<Waiver<'a>>,
}

#[derive(Serialize)]
struct Suspect<'a> {
    file: &'a str,
    line: Option<u32>,
    /// Both null where the hunk only deletes.
    start_line: Option<u32>,
    end_line: Option<u32>,
    evidence: &'static str,
    commits: Vec<CommitId>,
}

#[derive(Serialize)]
struct Waiver<'a> {
    user: &'a str,
    reason: &'a str,
}

#[derive(Serialize)]
struct Flaky<'a> {
    #[serde(flatten)]
    test: TestRow<'a>,
    only_on_head: bool,
    failure_rate: Option<Rate>,
}

#[derive(Serialize)]
struct Quarantined<'a> {
    #[serde(flatten)]
    test: TestRow<'a>,
    message: &'a str,
    /// `user` and `reason` are both null if the test is quarantined in the settings file.
    user: Option<&'a str>,
    reason: Option<&'a str>,
}

#[derive(Serialize)]
struct KnownFlake {
    id: String,
    flakes: u32,
    runs: u32,
}

#[derive(Serialize)]
struct Lost<'a> {
    #[serde(flatten)]
    test: TestRow<'a>,
    protected_by: Option<&'a str>,
    waiver: Option<Waiver<'a>>,
}

#[derive(Serialize)]
struct Findings<'a> {
    status: &'static str,
    tools: &'a [String],
    new: Vec<Finding<'a>>,
    resolved: Vec<Finding<'a>>,
}

#[derive(Serialize)]
struct Finding<'a> {
    file: &'a str,
    line: u32,
    rule: &'a str,
    severity: &'static str,
    message: &'a str,
    tool: &'a str,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    parses: Option<bool>,
    tests: Vec<String>,
    lint_clean: Option<bool>,
    untested: Vec<Untested<'a>>,
}

#[derive(Serialize)]
struct Untested<'a> {
    name: &'a str,
    line: u32,
}

#[derive(Serialize)]
struct Doubt<'a> {
    kind: &'a str,
    message: &'a str,
    output: &'a str,
}

/// The document's body, without its envelope.
pub fn json(report: &GuardReport) -> impl Serialize {
    let tests = &report.tests;
    let flaky = tests.flaky.iter().map(|test| Flaky {
        test: TestRow::new(&test.id, test.line),
        only_on_head: test.is_only_on_head,
        failure_rate: test.rate,
    });
    let doubts =
        report.doubts.iter().map(|at| Doubt { kind: at.gap.kind.name(), message: &at.gap.message, output: &at.output });
    let known = report.known_flakes.iter();
    let known = known.map(|(id, record)| KnownFlake { id: id.to_string(), flakes: record.flakes, runs: record.runs });
    Body {
        source: if report.is_from_ci { "ci" } else { "sandbox" },
        reused_from: report.reused_from,
        environment: &report.environment,
        changed_lines: report.changed_lines.as_ref().map(changed_lines),
        known_flakes: known.collect(),
        verdict: verdict_name(report.verdict()),
        base: report.base,
        head: report.head,
        tests: Tests {
            tools: &tests.tools,
            before: counts(&tests.before),
            after: counts(&tests.after),
            regressions: tests.regressions.iter().map(failed).collect(),
            new_failures: tests.new_failures.iter().map(failed).collect(),
            pre_existing: tests.pre_existing.iter().map(failed).collect(),
            improved: tests.improved.iter().map(named).collect(),
            flaky: flaky.collect(),
            quarantined: tests.quarantined.iter().map(quarantined).collect(),
            added: tests.added.iter().map(added).collect(),
            rewritten: tests.rewritten.iter().map(rewritten).collect(),
            use_old_names: tests.use_old_names.iter().map(ToString::to_string).collect(),
            removed: tests.removed.iter().map(lost).collect(),
            newly_skipped: tests.newly_skipped.iter().map(lost).collect(),
            silenced_packages: tests
                .silenced
                .iter()
                .map(|root| if root.is_root() { "." } else { root.as_str() })
                .collect(),
        },
        types: findings(&report.types),
        lint: findings(&report.lint),
        files: report.files.iter().map(file).collect(),
        doubts: doubts.collect(),
        reached_only_by_failing_tests: report.is_reached_only_by_failing_tests,
        selection: SelectionRecord {
            regressions: report.selection.regressions,
            missed: report.selection.missed,
            missed_here: report.selection.missed_here.iter().map(ToString::to_string).collect(),
        },
        recommendations: recommendations(report),
    }
}

fn counts(counts: &guard::Counts) -> Counts {
    let guard::Counts { passed, failed, errored, skipped, seconds } = *counts;
    Counts { total: counts.total(), passed, failed, errored, skipped, seconds: (seconds * 1000.0).round() / 1000.0 }
}

fn changed_lines(lines: &guard::LineCoverage) -> ChangedLines<'_> {
    let unrun = lines.unrun.iter().map(|stretch| Unrun {
        file: stretch.file.as_str(),
        start_line: stretch.lines.start,
        end_line: stretch.lines.end - 1,
        reason: stretch.reason,
    });
    ChangedLines { executable: lines.executable, run: lines.run, unrun: unrun.collect() }
}

fn added(test: &guard::AddedTest) -> Added<'_> {
    Added { test: TestRow::new(&test.id, test.line), fails_on_base: test.fails_on_base }
}

fn quarantined(test: &guard::QuarantinedFailure) -> Quarantined<'_> {
    let guard::Quarantine { user, reason, .. } = &test.quarantine;
    let row = TestRow::new(&test.id, test.line);
    Quarantined { test: row, message: &test.message, user: user.as_deref(), reason: reason.as_deref() }
}

fn rewritten(test: &guard::RewrittenTest) -> Rewritten<'_> {
    Rewritten {
        test: TestRow::new(&test.id, test.line),
        message: &test.message,
        protected_by: test.label.as_deref(),
        waiver: test.waiver.as_ref().map(waiver),
    }
}

fn named(test: &NamedTest) -> TestRow<'_> {
    TestRow::new(&test.id, test.line)
}

fn failed(test: &FailedTest) -> Failed<'_> {
    Failed {
        test: TestRow::new(&test.id, test.line),
        message: &test.failure.message,
        reproduce: &test.reproduce,
        unloaded: test.unloaded.as_ref().map(|scope| if scope.is_root() { "." } else { scope.as_str() }),
        fails_only_in_suite: test.fails_only_in_suite,
        formerly: test.formerly.as_ref().map(ToString::to_string),
        former_message: test.former_message.as_deref(),
        failure_rates: test.failure_rates,
        suspects: test.suspects.iter().map(suspect).collect(),
        waiver: test.waiver.as_ref().map(waiver),
    }
}

fn suspect(suspect: &guard::Suspect) -> Suspect<'_> {
    Suspect {
        file: suspect.file.as_str(),
        line: suspect.line,
        start_line: suspect.lines.clone().next(),
        end_line: suspect.lines.clone().next_back(),
        evidence: match suspect.evidence {
            Evidence::InTrace => "in-trace",
            Evidence::NearTrace => "near-trace",
            Evidence::Named => "named",
            Evidence::Reached => "reached",
            Evidence::InTest => "in-test",
            Evidence::Changed => "changed",
        },
        commits: suspect.commits.iter().map(|commit| commit.id).collect(),
    }
}

fn waiver(waiver: &guard::Waiver) -> Waiver<'_> {
    Waiver { user: &waiver.user, reason: &waiver.reason }
}

fn lost(test: &LostTest) -> Lost<'_> {
    Lost {
        test: TestRow::new(&test.id, test.line),
        protected_by: test.label.as_deref(),
        waiver: test.waiver.as_ref().map(waiver),
    }
}

fn findings(changes: &FindingChanges) -> Findings<'_> {
    let status = match changes.errors().next() {
        Some(_) => "fail",
        None if changes.tools.is_empty() => "skipped",
        None => "pass",
    };
    let [new, resolved] = [&changes.new, &changes.resolved].map(|found| found.iter().map(finding).collect());
    Findings { status, tools: &changes.tools, new, resolved }
}

fn finding(ToolFinding { tool, finding }: &ToolFinding) -> Finding<'_> {
    let (file, severity) = (finding.file.as_str(), severity_name(finding.severity));
    Finding { file, line: finding.line, rule: &finding.rule, severity, message: &finding.message, tool }
}

pub(super) fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

fn file(file: &guard::FileSummary) -> File<'_> {
    File {
        path: file.path.as_str(),
        parses: file.parses,
        tests: file.tests.iter().map(ToString::to_string).collect(),
        lint_clean: file.lint_findings.map(|count| count == 0),
        untested: file.untested.iter().map(|(name, place)| Untested { name, line: place.line }).collect(),
    }
}
