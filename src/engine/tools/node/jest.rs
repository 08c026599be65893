use std::cell::LazyCell;

use serde::Deserialize;

use super::known::KnownRunner;
use super::launch::{Coverage, Launch};
use super::titles;
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::{Chosen, Package, ToolContext, ToolError, events};

const FILE_FAILED: &str = "● Test suite failed to run";

#[rustfmt::skip]
pub(super) const JEST: KnownRunner = KnownRunner {
    name: "Jest",
    programs: &["jest"],
    mode: None,
    settings: &["jest.config."],
    switches: &[
        "bail", "b", "ci", "colors", "coverage", "collectCoverage", "detectOpenHandles", "forceExit", "i", "json",
        "logHeapUsage", "o", "onlyChanged", "passWithNoTests", "randomize", "runInBand", "silent", "u", "updateSnapshot",
        "verbose", "watch", "watchAll",
    ],
    single_valued: Some(&[
        "c", "cacheDirectory", "collectCoverageFrom", "config", "coverageDirectory", "coverageProvider",
        "coverageThreshold", "env", "maxWorkers", "outputFile", "rootDir", "seed", "shard", "t", "testEnvironment",
        "testNamePattern", "testTimeout", "w",
    ]),
    subcommands: &[],
    other_commands: &[],
    dropped: &[
        "bail", "b", "ci", "colors", "coverage", "collectCoverage", "json", "o", "onlyChanged", "outputFile",
        "passWithNoTests", "reporters", "u", "updateSnapshot", "watch", "watchAll", "watchman", "no-coverage",
        "collectCoverageFrom", "coverageProvider", "coverageReporters", "coverageThreshold",
    ],
    file_arguments_only_filter: false,
    run,
    choose: filter,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<FileReport>,
    #[serde(default)]
    was_interrupted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileReport {
    name: String,
    status: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Assertion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Assertion {
    ancestor_titles: Vec<String>,
    title: String,
    full_name: String,
    status: String,
    duration: Option<f64>,
    failure_messages: Option<Vec<String>>,
    invocations: Option<u32>,
    /// Declared with `test.failing`. Only from Jest 30 on.
    failing: Option<bool>,
}

fn run(context: &ToolContext, launch: &Launch, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
    let file = context.scratch().join("jest.json");
    context.workspace.remove(&file)?;
    let progress = context.write("reporter.cjs", include_str!("jest_reporter.cjs"))?;
    let mut options = vec!["--reporters=default".to_owned(), format!("--reporters={}", progress.display())];
    options.extend(["--ci", "--json", "--bail=0", "--watchman=false", "--passWithNoTests"].map(String::from));
    if launch.coverage == Coverage::Dropped && !launch.mentions("--coverage=true") {
        options.push("--coverage=false".into());
    }
    options.push(format!("--outputFile={}", file.display()));
    if shuffles(context.package, launch) && !launch.mentions("--seed") {
        options.push("--seed=1".into());
    }
    let targets = launch.targets_for(context.package, chosen);
    options.extend(filter(chosen.unwrap_or_default(), targets.is_some()));
    let finished = launch.run(context, &options, targets.as_deref())?;
    let report: Report = context.read_json(&file, &finished)?;
    let mut run =
        TestRun { cut_short: report.was_interrupted.then(|| "it was interrupted".into()), ..TestRun::default() };
    for file in report.test_results {
        let path = context.repo_path(&file.name).unwrap_or_else(|| context.package.root.clone());
        read_file(&mut run, context.package, path, file);
    }
    // Jest reports the death of a worker as a file that does not load.
    if let Some(test) = events::partial_run(context).and_then(|mut partial| partial.running.pop()) {
        run.cut_short = Some(format!("its worker died during `{}`", test.id));
    }
    Ok(run)
}

fn filter(chosen: &[Chosen], names_files: bool) -> Vec<String> {
    let pattern = titles::option("--testNamePattern", chosen.iter().map(titles::full));
    pattern.into_iter().chain(names_files.then(|| "--runTestsByPath".into())).collect()
}

/// Only versions that can shuffle know `--seed`.
fn shuffles(package: &Package, launch: &Launch) -> bool {
    let settings = ["js", "cjs", "mjs", "ts", "json"].map(|extension| format!("jest.config.{extension}"));
    let mut texts = settings.iter().map(String::as_str).chain(["package.json"]).filter_map(|name| package.text(name));
    launch.mentions("--randomize") || texts.any(|text| text.contains("randomize:") || text.contains("\"randomize\""))
}

fn read_file(run: &mut TestRun, package: &Package, path: RepoPath, file: FileReport) {
    let has_failed_test = file.assertion_results.iter().any(|test| test.status == "failed");
    if file.status == "failed" && !has_failed_test {
        let trace = file.message.trim().trim_start_matches(FILE_FAILED);
        run.load_failures.push(LoadFailure { scope: path, failure: failure_of(trace) });
        return;
    }
    run.has_stray_error |= file.message.contains(FILE_FAILED);
    let source = LazyCell::new(|| package.snapshot.text(path.as_str()).unwrap_or_default());
    for test in file.assertion_results {
        let is_expected_to_fail = test.failing.unwrap_or_else(|| is_declared_failing(&source, &test.title));
        let trace = test.failure_messages.unwrap_or_default().join("\n");
        let outcome = match test.status.as_str() {
            "passed" if !is_expected_to_fail => Outcome::Passed,
            "failed" if trace.contains("_callCircusHook") => Outcome::Errored,
            "failed" => Outcome::Failed,
            _ => Outcome::Skipped,
        };
        run.results.push(TestResult {
            native_name: test.full_name,
            seconds: test.duration.unwrap_or_default() / 1000.0,
            failure: outcome.is_failure().then(|| failure_of(&trace)),
            passed_on_retry: outcome == Outcome::Passed && test.invocations.is_some_and(|count| count > 1),
            ..TestResult::new(TestId::new(path.clone(), test.ancestor_titles, test.title), outcome)
        });
    }
}

/// Whether the source has `.failing("title"`.
pub(super) fn is_declared_failing(source: &str, title: &str) -> bool {
    source.split(".failing(").skip(1).any(|call| {
        let quotes = ['"', '\'', '`'];
        let after_title = call.trim_start().strip_prefix(quotes).and_then(|rest| rest.strip_prefix(title));
        after_title.is_some_and(|rest| rest.starts_with(quotes))
    })
}

/// The message is what stands before the first frame.
pub(super) fn failure_of(trace: &str) -> Failure {
    let message: Vec<&str> = trace.lines().take_while(|line| !line.trim_start().starts_with("at ")).collect();
    Failure::new(&message.join("\n"), trace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expected_failure_is_found_in_the_source_where_jest_does_not_report_it() {
        let source = "test('adds', a);\ntest.failing(\n  'adds two', b);";
        assert!(is_declared_failing(source, "adds two"));
        assert!(!is_declared_failing(source, "adds"));
    }
}
