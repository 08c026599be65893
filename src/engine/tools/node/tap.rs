//! node-tap. It runs each file in a process of its own, and reports the file as a subtest.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::known::KnownRunner;
use super::launch::{Coverage, Launch};
use super::titles;
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::formats::tap::{self, Point, Status};
use crate::engine::tools::{Chosen, ToolContext, ToolError, open_title};

/// The name of the test that stands for a file's assertions outside any subtest.
const WHOLE_FILE: &str = "(whole file)";
/// The first version with the current options for coverage.
const REWRITTEN_IN: u32 = 18;

static ERROR_HEADING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\w*Error\b.*").expect("a valid pattern"));

#[rustfmt::skip]
pub(super) const TAP: KnownRunner = KnownRunner {
    name: "tap",
    programs: &["tap"],
    mode: None,
    settings: &[".taprc"],
    switches: &[
        "100", "allow-empty-coverage", "allow-incomplete-coverage", "B", "b", "bail", "browser", "C", "c", "changed",
        "check-coverage", "color", "comments", "cov", "coverage", "diag", "disable-coverage", "expose-gc", "F",
        "fail-only", "fail-skip", "fail-todo", "flow", "gc", "harmony", "I", "i", "invert", "J", "jobs-auto", "jsx", "n",
        "O", "only", "passes", "S", "save-fixture", "show-full-coverage", "shuffle", "snapshot", "strict", "T", "ts",
        "type-strip-only", "typecheck", "w", "watch",
    ],
    single_valued: None,
    subcommands: &["run"],
    other_commands: &["build", "config", "list", "plugin", "replay", "report"],
    dropped: &["b", "bail", "changed", "n", "o", "output-file", "S", "s", "save", "shuffle", "snapshot", "w", "watch"],
    file_arguments_only_filter: false,
    run,
    choose: |chosen, _| Vec::from_iter(filter(chosen)),
};

fn run(context: &ToolContext, launch: &Launch, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
    let report = context.scratch().join("report.tap");
    context.workspace.remove(&report)?;
    let mut options = vec!["--no-bail".to_owned(), format!("--output-file={}", report.display())];
    if launch.coverage == Coverage::Dropped {
        let without_coverage = match major_version(context) {
            Some(..REWRITTEN_IN) => ["--no-coverage", "--no-check-coverage"],
            _ => ["--disable-coverage", "--allow-empty-coverage"],
        };
        options.extend(without_coverage.map(String::from));
    }
    if context.mode.runs_only_chosen_tests {
        options.extend(filter(chosen.unwrap_or_default()));
    }
    let targets = launch.targets_for(context.package, chosen);
    let finished = launch.run(context, &options, targets.as_deref())?;

    let text = context.workspace.text(&report).unwrap_or_default();
    let report = tap::parse(&text);
    if report.points.is_empty() {
        return Err(ToolError::unreadable(&finished, "it holds no test"));
    }
    let mut run = TestRun::default();
    // Newer versions leave the plan out of the file, but every version ends it with the total time.
    let has_ended = text.lines().any(|line| line.starts_with("# time="));
    if !has_ended || report.has_bailed_out || report.planned.is_some_and(|planned| planned != report.points.len()) {
        run.cut_short = Some(format!("it {} before the last test", finished.ending));
    }
    for point in &report.points {
        let file = context.repo_path(&launch.path_of(&point.name)).unwrap_or_else(|| context.package.root.clone());
        read_file(&file, point, &finished.stderr, &mut run);
    }
    Ok(run)
}

fn major_version(context: &ToolContext) -> Option<u32> {
    let folder = context.absolute(&context.package.root);
    let read = |folder: &std::path::Path| context.workspace.text(&folder.join("node_modules/tap/package.json"));
    let manifest: Value = serde_json::from_str(&folder.ancestors().find_map(read)?).ok()?;
    manifest["version"].as_str()?.split('.').next()?.parse().ok()
}

/// One `--grep` filters only the outermost subtests of each file.
fn filter(chosen: &[Chosen]) -> Option<String> {
    let title = |test: &Chosen| match test.native_name {
        "" => open_title::pattern(test.id.groups.first().unwrap_or(&test.id.name)),
        native => open_title::escape(native),
    };
    titles::option("--grep", chosen.iter().map(title))
}

fn read_file(file: &RepoPath, point: &Point, stderr: &str, run: &mut TestRun) {
    let children = point.children.as_deref().unwrap_or_default();
    let first = run.results.len();
    children.iter().for_each(|child| read_subtest(file, &[], child, &mut run.results));

    let mut whole_file = TestResult::new(TestId::new(file.clone(), Vec::new(), WHOLE_FILE), Outcome::Passed);
    whole_file.failure = failed_assertion(children);
    if whole_file.failure.is_some() {
        whole_file.outcome = Outcome::Failed;
    }
    // A plain script reports nothing. It passes if its process exits with status 0.
    let is_plain_script = point.status == Status::Skipped("no tests found".to_owned());
    if is_plain_script || children.iter().any(is_assertion) {
        run.results.push(whole_file);
    }

    let unfinished = children.iter().find(|child| child.status == Status::Unfinished);
    let has_failure = run.results[first..].iter().any(|test| test.outcome.is_failure());
    if matches!(point.status, Status::NotOk | Status::Unfinished) && (unfinished.is_some() || !has_failure) {
        let own_failure = unfinished.and_then(|test| failed_assertion(test.children.as_deref()?));
        let failure = own_failure.unwrap_or_else(|| crash(file, point, stderr));
        run.load_failures.push(LoadFailure { scope: file.clone(), failure });
    }
}

/// Adds a result for the subtest and for each one inside it. A subtest does not fail because an inner one does.
fn read_subtest(file: &RepoPath, groups: &[String], point: &Point, results: &mut Vec<TestResult>) {
    let is_filtered = matches!(&point.status, Status::Skipped(reason) if reason.starts_with("filter"));
    if is_assertion(point) || is_filtered || point.status == Status::Unfinished {
        return;
    }
    let titles = [groups, std::slice::from_ref(&point.name)].concat();
    let children = point.children.as_deref().unwrap_or_default();
    let first = results.len();
    children.iter().for_each(|child| read_subtest(file, &titles, child, results));

    let mut test = TestResult::new(TestId::new(file.clone(), groups.to_vec(), &point.name), Outcome::Passed);
    test.native_name.clone_from(&titles[0]);
    test.seconds = point.seconds;
    if matches!(point.status, Status::Skipped(_)) {
        test.outcome = Outcome::Skipped;
    } else if point.status == Status::NotOk {
        let has_inner_failure = results[first..].iter().any(|test| test.outcome.is_failure());
        test.failure = failed_assertion(children).or_else(|| (!has_inner_failure).then(|| failure_of(point)));
        if test.failure.is_some() {
            test.outcome = Outcome::Failed;
        }
    }
    results.push(test);
}

/// A skipped subtest has no body either, and counts as a test.
fn is_assertion(point: &Point) -> bool {
    point.children.is_none() && !matches!(point.status, Status::Skipped(_))
}

fn failed_assertion(points: &[Point]) -> Option<Failure> {
    points.iter().find(|point| is_assertion(point) && point.status == Status::NotOk).map(failure_of)
}

/// An assertion's name is often just "should be equal", so the message includes the diff.
fn failure_of(point: &Point) -> Failure {
    let diagnostics: Value = serde_saphyr::from_str(&point.diagnostics).unwrap_or_default();
    let text = |field: &str| diagnostics[field].as_str().unwrap_or_default();
    let is_change =
        |line: &&str| line.starts_with(['-', '+']) && !line.starts_with("--- ") && !line.starts_with("+++ ");
    let message: Vec<&str> = [point.name.as_str()].into_iter().chain(text("diff").lines().filter(is_change)).collect();
    // tap strips the `at` that marks a frame in Node's stack traces.
    let frames: String = text("stack").lines().map(|frame| format!("    at {frame}\n")).collect();
    Failure::new(&message.join("\n"), &format!("{}\n{}{frames}", point.name, text("diff")))
}

/// The errors of all files are mixed in the runner's output. This takes the one whose stack names the file.
fn crash(file: &RepoPath, point: &Point, stderr: &str) -> Failure {
    let headings: Vec<regex::Match> = ERROR_HEADING.find_iter(stderr).collect();
    let ends = headings.iter().skip(1).map(regex::Match::start).chain([stderr.len()]);
    let mut errors = headings.iter().zip(ends).map(|(heading, end)| (heading.as_str(), &stderr[heading.start()..end]));
    match errors.find(|(_, text)| text.contains(file.file_name())) {
        Some((heading, text)) => Failure::new(heading, text),
        None => Failure::new("Its process failed outside any test", &point.diagnostics),
    }
}
