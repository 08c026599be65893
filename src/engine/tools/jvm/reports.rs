//! The JUnit reports that a build leaves in its modules.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::EXTENSIONS;
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::executor::{Command, Finished};
use crate::engine::tools::formats::junit::{self, Case};
use crate::engine::tools::{Chosen, Package, PartialRun, ToolContext, ToolError};

pub fn has_tests(package: &Package) -> bool {
    let is_for_tests = |path: &RepoPath| path.folder_names().any(|name| name.to_lowercase().contains("test"));
    package.files().any(|path| EXTENSIONS.contains(&path.extension()) && is_for_tests(path))
}

/// The class that is declared at the top of a test's file, without its package.
pub fn top_class<'a>(test: &Chosen<'a>) -> &'a str {
    test.id.groups.first().map_or(test.id.file.stem(), String::as_str)
}

/// Runs a build, and reads the reports that it writes into folders of this name.
pub fn run(context: &ToolContext, build: Command, folder: &str) -> Result<(TestRun, Finished), ToolError> {
    remove_stale(context, folder)?;
    let finished = context.run(build)?;
    Ok((read(context, &finished, folder)?, finished))
}

pub fn remove_stale(context: &ToolContext, folder: &str) -> std::io::Result<()> {
    report_files(context, folder).iter().try_for_each(|stale| context.workspace.remove(stale))
}

/// The results of the classes that ended, and the files of those that did not.
pub fn partial_run(context: &ToolContext, finished: &Finished, folder: &str, open_classes: &[&str]) -> PartialRun {
    let is_open = |file: &&RepoPath| {
        let mut top_classes = open_classes.iter().filter_map(|class| class.rsplit('.').next()?.split('$').next());
        EXTENSIONS.contains(&file.extension()) && top_classes.any(|class| class == file.stem())
    };
    let open_files: Vec<RepoPath> = context.package.files().filter(is_open).cloned().collect();
    let mut results = read(context, finished, folder).unwrap_or_default().results;
    // Gradle reports the test that killed its JVM as skipped.
    results.retain(|result| !open_files.contains(&result.id.file) && result.outcome != Outcome::Skipped);
    PartialRun { finished: results, open_files, ..PartialRun::default() }
}

fn report_files(context: &ToolContext, folder: &str) -> Vec<PathBuf> {
    let mut files = context.workspace.files(&context.absolute(&context.package.root));
    files.retain(|file| {
        context.repo_path(&file.to_string_lossy()).is_some_and(|path| {
            path.file_name().starts_with("TEST-")
                && path.extension() == "xml"
                && path.folder_names().any(|name| name == folder)
                && !path.folder_names().any(|name| ["test-classes", "resources", "junitreports"].contains(&name))
                && !context.package.snapshot.contains(path.as_str())
        })
    });
    files
}

pub fn read(context: &ToolContext, finished: &Finished, folder: &str) -> Result<TestRun, ToolError> {
    let mut sources: BTreeMap<&str, Vec<&RepoPath>> = BTreeMap::new();
    for path in context.package.files().filter(|path| EXTENSIONS.contains(&path.extension())) {
        sources.entry(path.stem()).or_default().push(path);
    }
    let mut run = TestRun::default();
    for report in report_files(context, folder) {
        let report_path = context.repo_path(&report.to_string_lossy()).unwrap_or_default();
        for case in junit::cases(context, &report, finished)? {
            add(case, &report_path, &sources, context, &mut run);
        }
    }
    Ok(run)
}

fn add(
    mut case: Case,
    report: &RepoPath,
    sources: &BTreeMap<&str, Vec<&RepoPath>>,
    context: &ToolContext,
    run: &mut TestRun,
) {
    // A case may give a display name instead of its class, but the report file is named after the real class.
    let class_in_file_name = report.stem().trim_start_matches("TEST-");
    let class = if case.class.is_empty() || case.class.contains(' ') {
        class_in_file_name.to_owned()
    } else {
        case.class.clone()
    };
    let (package, classes) = class.rsplit_once('.').unwrap_or(("", &class));
    let groups: Vec<String> = classes.split('$').map(str::to_owned).collect();
    let candidates = sources.get(groups[0].as_str()).into_iter().flatten();
    let source = candidates.max_by_key(|path| {
        let shared_with_report = path.folder_names().zip(report.folder_names()).take_while(|(a, b)| a == b).count();
        (path.folder().ends_with(&package.replace('.', "/")), shared_with_report)
    });
    let file = source.map_or(context.package.root.clone(), |path| (*path).clone());
    let is_class_level = ["", &class, "initializationError", "classMethod"].contains(&case.name.as_str());
    if is_class_level && case.outcome.is_failure() {
        return run.load_failures.push(LoadFailure { scope: file, failure: case.failure.unwrap_or_default() });
    }
    let (name, parameters) = case.name_and_parameters();
    let id = TestId { file, groups, name: name.to_owned(), case: parameters.map(str::to_owned) };
    // Surefire reports every exception other than a failed assertion as an error. One thrown in the test is a failure.
    if case.outcome == Outcome::Errored
        && case.failure.as_ref().is_some_and(|it| it.trace.contains(&format!(".{}(", id.name)))
    {
        case.outcome = Outcome::Failed;
    }
    run.results.push(TestResult { native_name: class, ..case.into_result(id) });
}

/// A failed build explains every missing test, since it skips the later modules.
pub fn broken_build(context: &ToolContext, errors: &[&str]) -> LoadFailure {
    let has_location = |line: &&&str| EXTENSIONS.iter().any(|extension| line.contains(&format!(".{extension}:")));
    let message = errors.iter().find(has_location).or(errors.first()).unwrap_or(&"The build failed");
    // Maven writes a location as `Cart.java:[3,9]`.
    let plain = |text: &str| text.replace(".java:[", ".java:").replacen("] ", ": ", 1);
    let trace: Vec<String> = errors.iter().take(60).map(|line| plain(line)).collect();
    LoadFailure { scope: context.package.root.clone(), failure: Failure::new(&plain(message), &trace.join("\n")) }
}
