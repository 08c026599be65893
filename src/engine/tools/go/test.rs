use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;

use super::events::{Events, PackageRun};
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::adapter::line_for_each;
use crate::engine::tools::executor::{Command, Watch};
use crate::engine::tools::formats::json_lines;
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError, open_title};

/// A panic ends a package's tests, so the rest are restarted, at most this many times.
const MAX_RESTARTS: usize = 20;

const LOG: &str = "go.jsonl";

pub struct GoTest;

impl Tool for GoTest {
    fn name(&self) -> &str {
        "go test"
    }

    fn program(&self) -> &str {
        "go"
    }

    fn detect(&self, package: &Package) -> bool {
        package.files().any(|path| path.as_str().ends_with("_test.go"))
    }
}

impl Runner for GoTest {
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let (filter, mut folders) = selection(context.package, chosen.unwrap_or_default());
        // A single missing folder would make the whole command fail.
        folders.retain(|folder| {
            folder == "./..." || !context.package.snapshot.under(context.package.path(folder).as_str()).is_empty()
        });
        let test = Command::new("go").args(["test", "-json", "-count=1", "-timeout=0", "-failfast=false"]);
        let mut test = test.args(context.package.arguments.flags()).args(&context.runner_options).args(filter);
        test = test.args(context.mode.is_lenient.then_some("-vet=off"));
        let mut run = TestRun::default();
        if folders.is_empty() {
            return Ok(run);
        }
        let mut packages = run_packages(context, test.clone().args(&folders))?;
        if let Some(minor) = needed_language(&packages).filter(|_| context.mode.is_lenient) {
            test = test.arg(format!("-gcflags=-lang=go1.{minor}"));
            packages = run_packages(context, test.clone().args(&folders))?;
        }
        for (import_path, mut package) in packages {
            let tests = TestFiles::of(context.package, &import_path);
            let mut done = BTreeSet::new();
            for restart in 0.. {
                let has_crashed = package.has_failed && !package.has_finished;
                let is_explained = tests.take_results(&mut package, &mut done, &mut run);
                if has_crashed && is_explained && restart < MAX_RESTARTS {
                    let skip = format!("-skip={}", any_of(done.iter().map(String::as_str)));
                    package = run_packages(context, test.clone().args([&skip, &import_path]))?
                        .remove(&import_path)
                        .unwrap_or_default();
                    continue;
                }
                if has_crashed || (package.has_failed && !is_explained) {
                    let message =
                        package.output.lines().find(|line| !line.starts_with('#')).unwrap_or("The package failed");
                    let failure = Failure::new(message, &package.output);
                    run.load_failures.push(LoadFailure { scope: tests.folder.clone(), failure });
                }
                break;
            }
        }
        Ok(run)
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        let (finished, mut events) = (context.last_failed_run()?, Events::default());
        json_lines::read(context, &context.scratch().join(LOG), &finished, |event| events.add(event)).ok()?;
        let mut partial = PartialRun::default();
        for (import_path, package) in &events.packages {
            TestFiles::of(context.package, import_path).add_partial_results(package, &mut partial);
        }
        Some(partial)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        // One command for each folder, since two packages may have tests with the same name.
        line_for_each(
            package,
            chosen,
            |test| test.id.file.folder(),
            |tests| {
                let (filter, folders) = selection(package, tests);
                let filter = subtest_filter(tests).or(filter);
                ["go".into(), "test".into()]
                    .into_iter()
                    .chain(package.arguments.options.clone())
                    .chain(filter)
                    .chain(folders)
                    .collect()
            },
        )
    }
}

/// The `18` of the compiler's "predeclared any requires go1.18 or later".
fn needed_language(packages: &BTreeMap<String, PackageRun>) -> Option<u32> {
    let demands = packages.values().flat_map(|package| package.output.split(" requires go1.").skip(1));
    demands.filter_map(|rest| rest.split_once(" or later")?.0.parse().ok()).max()
}

/// The flag and the folders for these tests, with all their subtests.
fn selection(package: &Package, chosen: &[Chosen]) -> (Option<String>, BTreeSet<String>) {
    if chosen.is_empty() {
        return (None, ["./...".into()].into());
    }
    let folder = |file: &RepoPath| if file.extension() == "go" { file.parent() } else { file.clone() };
    let folders = chosen.iter().map(|test| format!("./{}", package.relative(&folder(&test.id.file))));
    // A method of a testify suite is a subtest of the function that starts the suite.
    let has_unknown_parent = chosen.iter().any(|test| !test.id.groups.is_empty());
    let filter = format!("-run={}", any_of(chosen.iter().map(|test| test.id.name.as_str())));
    ((!has_unknown_parent).then_some(filter), folders.collect())
}

/// The flag for one subtest. Go matches each level of its name against a pattern of its own.
fn subtest_filter(chosen: &[Chosen]) -> Option<String> {
    let [Chosen { id, .. }] = chosen else { return None };
    let subtest = id.case.as_ref().filter(|_| id.groups.is_empty())?;
    let levels = [id.name.as_str()].into_iter().chain(subtest.split('/'));
    let patterns: Vec<String> = levels.map(|level| format!("^{}$", open_title::escape(level))).collect();
    Some(format!("-run={}", patterns.join("/")))
}

fn any_of<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!("^({})$", Vec::from_iter(names.collect::<BTreeSet<_>>()).join("|"))
}

fn run_packages(context: &ToolContext, command: Command) -> Result<BTreeMap<String, PackageRun>, ToolError> {
    let (log, mut events) = (context.scratch().join(LOG), Events::default());
    let finished = context.run(command.stdout_to(&log).watched(Watch::file(log.clone()).with_stack_dump()))?;
    json_lines::read(context, &log, &finished, |event| events.add(event))?;
    if !finished.succeeded() {
        // Before version 1.24, Go reports a failed build in plain text.
        for line in context.workspace.open(&log)?.lines().map_while(Result::ok) {
            if let Some((path, _)) = line.strip_prefix("FAIL\t").and_then(|rest| rest.split_once(" [")) {
                let failed = PackageRun { has_failed: true, output: finished.stderr.clone(), ..PackageRun::default() };
                events.packages.insert(path.to_owned(), failed);
            }
        }
        if events.packages.is_empty() {
            return Err(ToolError::unreadable(&finished, "it ran no package"));
        }
    }
    Ok(events.packages)
}

/// The test files of one Go package.
struct TestFiles {
    folder: RepoPath,
    /// The file of each function.
    functions: BTreeMap<String, RepoPath>,
    /// The places that call `t.Log`, as Go prints them: `fare_test.go:12`.
    log_calls: BTreeSet<String>,
}

impl TestFiles {
    fn of(package: &Package, import_path: &str) -> Self {
        let manifest = package.text("go.mod").unwrap_or_default();
        let module = manifest.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next());
        let relative = import_path.strip_prefix(module.unwrap_or("").trim_matches('"'));
        let folder = package.path(relative.unwrap_or(import_path));
        let (mut functions, mut log_calls) = (BTreeMap::new(), BTreeSet::new());
        for entry in package.snapshot.under(folder.as_str()) {
            if entry.path.folder() == folder.as_str() && entry.path.as_str().ends_with("_test.go") {
                let text = package.snapshot.text(entry.path.as_str()).unwrap_or_default();
                let names = text.lines().filter_map(|line| Some(line.strip_prefix("func ")?.split_once('(')?.0));
                functions.extend(names.map(|name| (name.to_owned(), entry.path.clone())));
                let logging =
                    (1..).zip(text.lines()).filter(|(_, line)| line.contains(".Log(") || line.contains(".Logf("));
                log_calls.extend(logging.map(|(number, _)| format!("{}:{number}", entry.path.file_name())));
            }
        }
        Self { folder, functions, log_calls }
    }

    /// For `TestFare` or `TestFare/two_zones`.
    fn id(&self, path: &str) -> TestId {
        let (function, subtest) = path.split_once('/').map_or((path, None), |(top, rest)| (top, Some(rest)));
        let file = self.functions.get(function).unwrap_or(&self.folder).clone();
        TestId { case: subtest.map(str::to_owned), ..TestId::new(file, Vec::new(), function) }
    }

    fn add_partial_results(&self, package: &PackageRun, partial: &mut PartialRun) {
        for (path, test) in &package.tests {
            let id = self.id(path);
            if let Some(outcome) = test.outcome {
                let failure = outcome.is_failure().then(|| self.failure(package, path));
                partial.finished.push(TestResult { seconds: test.seconds, failure, ..TestResult::new(id, outcome) });
            } else if !test.is_paused {
                // Names are sorted, so a subtest comes after its parent, and replaces it.
                partial.running.retain(|parent| parent.id.definition() != id.definition());
                partial.running.push(TestResult::new(id, Outcome::Errored));
                partial.stacks.push_str(&test.output);
            }
        }
        if !package.has_finished {
            partial.stacks.push_str(&package.output);
        }
    }

    /// Adds the tests that ended, and their functions to `done`. Returns whether a new failure is among them.
    fn take_results(&self, package: &mut PackageRun, done: &mut BTreeSet<String>, run: &mut TestRun) -> bool {
        // A program that exits or dies in another goroutine reports no failure, so blame the tests that were running.
        if package.tests.values().all(|test| test.outcome != Some(Outcome::Failed) || !test.output.contains("panic: "))
        {
            for test in package.tests.values_mut().filter(|test| test.outcome.is_none() && !test.is_paused) {
                test.outcome = Some(Outcome::Failed);
                test.output.push_str(&package.output);
            }
        }
        let (first, earlier) = (run.results.len(), done.clone());
        for (path, test) in &package.tests {
            let id = self.id(path);
            let function = id.name.as_str();
            let has_ended = package.tests.get(function).is_some_and(|top| top.outcome.is_some());
            let Some(outcome) = test.outcome.filter(|_| has_ended && !earlier.contains(function)) else { continue };
            done.insert(function.to_owned());
            let failure = outcome.is_failure().then(|| self.failure(package, path));
            run.results.push(TestResult { seconds: test.seconds, failure, ..TestResult::new(id, outcome) });
        }
        run.results[first..].iter().any(|result| result.outcome.is_failure())
    }

    /// Builds a test's failure. If the test printed nothing, uses the output of a failed subtest, or of its parent,
    /// under which Go prints panics.
    fn failure(&self, package: &PackageRun, path: &str) -> Failure {
        let is_kin = |other: &str| {
            [(other, path), (path, other)].iter().any(|(long, short)| long.starts_with(&format!("{short}/")))
        };
        let kin = package.tests.iter().filter(|(other, test)| is_kin(other) && test.outcome == Some(Outcome::Failed));
        let mut outputs =
            package.tests.get(path).into_iter().chain(kin.map(|(_, test)| test)).map(|test| test.output.trim());
        let output = outputs.find(|output| !output.is_empty()).unwrap_or("The test failed without a message");
        Failure::new(self.after_logs(output.split("\n\ngoroutine ").next().unwrap_or(output)), output)
    }

    /// Go prints a test's logs and its errors alike. The message starts at the first error, if that can be told.
    fn after_logs<'o>(&self, output: &'o str) -> &'o str {
        let is_log = |line: &str| line.trim_start().split_once(": ").is_some_and(|(at, _)| self.log_calls.contains(at));
        let lines = output.split_inclusive('\n');
        // Go indents the further lines of an entry by eight spaces.
        let skipped: usize = lines.take_while(|line| is_log(line) || line.starts_with("        ")).map(str::len).sum();
        if output[skipped..].trim().is_empty() { output } else { &output[skipped..] }
    }
}
