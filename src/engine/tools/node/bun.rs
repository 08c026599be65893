//! `bun test`. Results come from its JUnit report. Older versions print why something failed only on the console.

use std::sync::LazyLock;

use regex::Regex;

use super::known::{KnownRunner, names_tests};
use super::launch::Launch;
use super::{EXTENSIONS, jest, titles};
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::formats::junit::{self, Case};
use crate::engine::tools::package::is_foreign;
use crate::engine::tools::{Chosen, Package, ToolContext, ToolError};

/// How many test files are read to tell whether a package uses Bun's runner.
const SAMPLED_FILES: usize = 20;
/// The names under which the report lists a file that did not load, and a hook that failed.
const NOT_TESTS: [&str; 2] = ["(unhandled error)", "(unnamed)"];
const UNHANDLED_ERROR: &str = "# Unhandled error between tests";

static FILE_HEADING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:::group::)?(\S.*[._](?:test|spec)\.[cm]?[jt]sx?):$").expect("a valid pattern"));
static RESULT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\((pass|fail|skip|todo)\) (.*?)(?: \[[0-9.]+m?s\])?$").expect("a valid pattern"));

#[rustfmt::skip]
pub(super) const BUN: KnownRunner = KnownRunner {
    name: "bun test",
    programs: &["bun"],
    mode: Some("test"),
    settings: &[],
    switches: &[
        "bail", "changed", "concurrent", "coverage", "dots", "isolate", "only", "only-failures", "parallel",
        "pass-with-no-tests", "randomize", "smol", "todo", "u", "update-snapshots", "watch",
    ],
    single_valued: None,
    subcommands: &[],
    other_commands: &[],
    dropped: &[
        "bail", "changed", "coverage", "coverage-dir", "coverage-reporter", "dots", "only-failures", "reporter",
        "reporter-junit-suites", "reporter-outfile", "u", "update-snapshots", "watch",
    ],
    file_arguments_only_filter: false,
    run,
    choose: |chosen, _| Vec::from_iter(filter(chosen)),
};

/// Whether the tests import `bun:test`. Bun is not listed as a dependency and needs no config file, so the imports are
/// the only sign that it is used.
pub(super) fn is_imported(package: &Package) -> bool {
    let is_test =
        |path: &&RepoPath| EXTENSIONS.contains(&path.extension()) && !is_foreign(path) && names_tests(path.file_name());
    let files = package.files().filter(is_test).take(SAMPLED_FILES);
    let mut sources = files.filter_map(|path| package.snapshot.text(path.as_str()));
    sources.any(|source| source.contains("\"bun:test\"") || source.contains("'bun:test'"))
}

fn run(context: &ToolContext, launch: &Launch, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
    let report = context.scratch().join("bun.xml");
    context.workspace.remove(&report)?;
    let progress = context.write("progress.cjs", include_str!("bun_progress.cjs"))?;
    let mut options = vec![
        "--reporter=junit".to_owned(),
        format!("--reporter-outfile={}", report.display()),
        format!("--preload={}", progress.display()),
    ];
    if launch.mentions("--randomize") && !launch.mentions("--seed") {
        options.push("--seed=1".to_owned());
    }
    if context.mode.runs_only_chosen_tests {
        options.extend(filter(chosen.unwrap_or_default()));
    }
    // Without `./`, an argument chooses every file whose path contains it.
    let as_paths = |files: Vec<String>| Vec::from_iter(files.iter().map(|file| format!("./{file}")));
    let targets = launch.targets_for(context.package, chosen).map(as_paths);
    let finished = launch.run(context, &options, targets.as_deref())?;

    // Older versions write no report if no file loads.
    let has_ended = finished.stderr.lines().any(|line| line.starts_with("Ran "));
    let has_no_tests = has_ended && !context.workspace.exists(&report) && finished.stderr.contains(UNHANDLED_ERROR);
    let cases = if has_no_tests { Vec::new() } else { junit::cases(context, &report, &finished)? };
    let locate = |file: &str| context.repo_path(&launch.path_of(file)).unwrap_or_else(|| context.package.root.clone());
    Ok(read(context.package, cases, &printed_errors(&finished.stderr), locate))
}

fn filter(chosen: &[Chosen]) -> Option<String> {
    // Some versions put a space before the first title.
    titles::option("--test-name-pattern", chosen.iter().map(|test| format!(" ?{}", titles::full(test))))
}

fn read(package: &Package, cases: Vec<Case>, errors: &[PrintedError], locate: impl Fn(&str) -> RepoPath) -> TestRun {
    let mut run = TestRun::default();
    // The source of the last case's file.
    let mut source = (RepoPath::root(), String::new());
    for mut case in cases {
        let name = case.file.clone().or_else(|| case.suites.first().cloned()).unwrap_or_default();
        let file = locate(&name);
        if case.outcome.is_failure() && NOT_TESTS.contains(&case.name.as_str()) {
            run.load_failures.push(LoadFailure { scope: file, failure: case.failure.unwrap_or_default() });
            continue;
        }
        let groups: Vec<String> = case.suites.iter().skip(1).cloned().collect();
        let titles = [groups.as_slice(), std::slice::from_ref(&case.name)].concat();
        if source.0 != file {
            source = (file.clone(), package.snapshot.text(file.as_str()).unwrap_or_default());
        }
        if case.outcome == Outcome::Passed && jest::is_declared_failing(&source.1, &case.name) {
            case.outcome = Outcome::Skipped;
        }
        if case.outcome.is_failure() && case.failure.as_ref().is_none_or(|failure| failure.trace.is_empty()) {
            let test = Some(titles.join(" > "));
            let printed = errors.iter().find(|error| error.file == name && error.test == test);
            case.failure = printed.map(PrintedError::failure).or(case.failure.take());
        }
        let id = TestId::new(file, groups, case.name.as_str());
        run.results.push(TestResult { native_name: titles.join(" "), ..case.into_result(id) });
    }
    for error in errors.iter().filter(|error| error.test.is_none()) {
        let scope = locate(&error.file);
        if run.results.iter().any(|result| result.id.file == scope) {
            run.has_stray_error = true;
        } else if run.load_failures.iter().all(|known| known.scope != scope) {
            run.load_failures.push(LoadFailure { scope, failure: error.failure() });
        }
    }
    run
}

#[derive(Debug, PartialEq)]
struct PrintedError {
    file: String,
    /// Its titles, joined by ` > `. `None` for an error outside any test.
    test: Option<String>,
    text: String,
}

impl PrintedError {
    /// The message comes after an excerpt of the source, which ends with a caret.
    fn failure(&self) -> Failure {
        let after_excerpt = self.text.split_once("^\n").map_or(self.text.as_str(), |(_, rest)| rest);
        jest::failure_of(after_excerpt)
    }
}

fn printed_errors(console: &str) -> Vec<PrintedError> {
    let mut errors = Vec::new();
    let mut file = String::new();
    let mut text = String::new();
    let mut lines = console.lines();
    while let Some(line) = lines.next() {
        if let Some(heading) = FILE_HEADING.captures(line) {
            file = heading[1].to_owned();
            text.clear();
        } else if let Some(result) = RESULT.captures(line) {
            let text = std::mem::take(&mut text);
            if &result[1] == "fail" {
                errors.push(PrintedError { file: file.clone(), test: Some(result[2].to_owned()), text });
            }
        } else if line == UNHANDLED_ERROR {
            let between_rules: Vec<&str> =
                lines.by_ref().skip(1).take_while(|line| !line.starts_with("-----")).collect();
            errors.push(PrintedError { file: file.clone(), test: None, text: between_rules.join("\n") });
        } else {
            text.push_str(line);
            text.push('\n');
        }
    }
    errors
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_printed_error_belongs_to_its_file_and_test(title in "[a-z(][a-z >é)]{0,12}", message in "error: [a-z]{1,9}") {
            let console = format!(
                "b.test.ts:\n\n{UNHANDLED_ERROR}\n------\n{message}\n------\n\na.test.ts:\nnoise\n(pass) first\n\
                 1 | code\n    ^\n{message}\n      at a.test.ts:1:5\n(fail) {title} [0.09ms]\n"
            );
            let errors = printed_errors(&console);
            let read: Vec<_> = errors.iter().map(|at| (at.file.as_str(), at.test.clone(), at.failure().message)).collect();
            prop_assert_eq!(read, [("b.test.ts", None, message.clone()), ("a.test.ts", Some(title), message)]);
        }
    }
}
