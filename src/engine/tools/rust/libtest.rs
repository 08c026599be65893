//! Parses the events of Rust's test harness, between the markers that `harness.sh` prints.

use serde::Deserialize;

use super::messages::{Build, CargoTarget};
use crate::engine::model::test_run::{DOCTESTS, Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::repo::Snapshot;
use crate::engine::tools::formats::json_lines;
use crate::engine::tools::{PartialRun, ToolContext, ToolError};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Event {
    Begin { program: String },
    Suite { event: String },
    Test(Test),
    End { status: i32 },
}

#[derive(Deserialize)]
struct Test {
    event: String,
    name: String,
    exec_time: Option<f64>,
    stdout: Option<String>,
    message: Option<String>,
}

/// A test program that is running.
#[derive(Default)]
struct Program<'a> {
    /// `None` for rustdoc.
    target: Option<&'a CargoTarget>,
    results: Vec<TestResult>,
    running: Vec<String>,
    has_reported: bool,
    is_in_suite: bool,
}

pub fn read(context: &ToolContext, build: &Build, run: &mut TestRun) -> Result<(), ToolError> {
    let mut has_begun = false;
    read_programs(context, build, |program, status| {
        has_begun = true;
        if let Some(status) = status {
            program.finish(context, build, status, run);
        }
    })?;
    if !has_begun && build.has_succeeded == Some(true) && build.finished.stderr.contains("Running ") {
        return Err(ToolError::unreadable(&build.finished, "a `runner` in cargo's settings started the tests"));
    }
    Ok(())
}

/// `None` if every test program ran to its end.
pub fn partial_run(context: &ToolContext, build: &Build) -> Option<PartialRun> {
    let mut partial = PartialRun::default();
    let mut is_unfinished = build.has_succeeded.is_none();
    let read = read_programs(context, build, |mut program, status| {
        is_unfinished |= program.is_in_suite || status.is_none();
        program.number_examples();
        partial.finished.append(&mut program.results);
        for name in program.running {
            let test = Test { event: "failed".into(), name, exec_time: None, stdout: None, message: None };
            partial.running.extend(result(context, program.target, test));
        }
    });
    (read.is_ok() && is_unfinished).then_some(partial)
}

/// Yields each test program with its exit status, which is `None` if it was still running.
fn read_programs<'a>(
    context: &ToolContext,
    build: &'a Build,
    mut take: impl FnMut(Program<'a>, Option<i32>),
) -> Result<(), ToolError> {
    let mut current: Option<Program> = None;
    json_lines::read(context, &build.log, &build.finished, |event| match (event, &mut current) {
        (Event::Begin { program: name }, _) => {
            let is_it = |path: &std::path::PathBuf| !name.is_empty() && path.ends_with(&name);
            let artifact = build.artifacts.iter().find(|artifact| artifact.executable.as_ref().is_some_and(is_it));
            current = Some(Program { target: artifact.map(|it| &it.target), ..Program::default() });
        }
        (_, None) => {}
        (Event::Suite { event }, Some(program)) => {
            program.has_reported = true;
            program.is_in_suite = event == "started";
        }
        (Event::Test(test), Some(program)) if test.event == "started" => program.running.push(test.name),
        (Event::Test(test), Some(program)) => {
            program.running.retain(|name| *name != test.name || test.event == "timeout");
            program.results.extend(result(context, program.target, test));
        }
        (Event::End { status }, Some(_)) => take(current.take().unwrap_or_default(), Some(status)),
    })?;
    if let Some(program) = current {
        take(program, None);
    }
    Ok(())
}

impl Program<'_> {
    fn finish(mut self, context: &ToolContext, build: &Build, status: i32, run: &mut TestRun) {
        let root = self.target.and_then(|target| context.repo_path(&target.src_path));
        let failure =
            || Failure::new(&format!("The test program exited with status {status}"), &build.finished.last_lines(40));
        match (self.target, root) {
            (Some(target), Some(file)) if !self.has_reported => {
                let outcome = if status == 0 { Outcome::Passed } else { Outcome::Failed };
                let whole = TestResult::new(TestId::new(file, Vec::new(), &target.name), outcome);
                self.results.push(TestResult { failure: (status != 0).then(failure), ..whole });
            }
            (target, _) if self.is_in_suite => {
                let (program, during) = (target.map_or("rustdoc", |it| &it.name), self.running.join("` or `"));
                let during = if during.is_empty() { during } else { format!(" during `{during}`") };
                run.cut_short.get_or_insert(format!("the program `{program}` exited with status {status}{during}"));
            }
            _ if !self.has_reported && status != 0 => {
                run.load_failures.push(LoadFailure { scope: context.package.root.clone(), failure: failure() });
            }
            _ => {}
        }
        self.number_examples();
        run.results.append(&mut self.results);
    }

    /// Numbers the second and later doctests of an item as cases, so that each has a unique id.
    fn number_examples(&mut self) {
        // Threads finish in any order.
        self.results.sort_by(|a, b| (&a.id, a.line).cmp(&(&b.id, b.line)));
        for same_item in self.results.chunk_by_mut(|a, b| a.id == b.id && a.line.is_some()) {
            same_item
                .iter_mut()
                .zip(1..)
                .skip(1)
                .for_each(|(example, number)| example.id.case = Some(format!("{number}")));
        }
    }
}

fn result(context: &ToolContext, target: Option<&CargoTarget>, test: Test) -> Option<TestResult> {
    let outcome = match test.event.as_str() {
        "ok" => Outcome::Passed,
        "failed" => Outcome::Failed,
        "ignored" => Outcome::Skipped,
        _ => return None,
    };
    let mut result = match target {
        Some(target) => {
            let id = test_id(&context.package.snapshot, &context.repo_path(&target.src_path)?, &test.name);
            TestResult { native_name: test.name, ..TestResult::new(id, outcome) }
        }
        None => doctest(context, &test.name, outcome)?,
    };
    let output = test.stdout.unwrap_or_default() + test.message.as_deref().unwrap_or("");
    result.seconds = test.exec_time.unwrap_or(0.0);
    result.failure = outcome.is_failure().then(|| Failure::new(panic_message(&output), &output));
    Some(result)
}

fn panic_message(output: &str) -> &str {
    let after =
        output.split_once(" panicked at ").and_then(|(_, rest)| Some(rest.split_once('\n')?.1)).unwrap_or(output);
    ["\nnote: run with", "\nstack backtrace:"].iter().fold(after, |text, end| text.split(end).next().unwrap_or(text))
}

/// Follows a path of modules from the crate's root as far as they have files. The rest are inline modules.
fn test_id(snapshot: &Snapshot, root: &RepoPath, path: &str) -> TestId {
    let mut names: Vec<&str> = path.split("::").collect();
    // rstest makes a module of each parametrised function.
    let is_case = |name: &&str| name.strip_prefix("case_").is_some_and(|rest| rest.starts_with(char::is_numeric));
    let case = (names.len() > 1 && names.last().is_some_and(is_case)).then(|| names.pop()).flatten();
    let name = names.pop().unwrap_or(path);
    let (mut file, mut folder, mut groups) = (root.clone(), root.parent(), Vec::new());
    for module in names {
        let candidates = [format!("{module}.rs"), format!("{module}/mod.rs")].map(|name| folder.join(&name));
        match candidates.into_iter().flatten().find(|path| path != root && snapshot.contains(path.as_str())) {
            Some(found) => (file, groups) = (found, Vec::new()),
            None => groups.push(module.to_owned()),
        }
        folder = folder.join(module).unwrap_or(folder);
    }
    TestId { file, groups, name: name.into(), case: case.map(str::to_owned) }
}

/// Rustdoc's names read `src/lib.rs - Cart::total (line 12)`. The line moves, so it is no part of the id.
fn doctest(context: &ToolContext, name: &str, outcome: Outcome) -> Option<TestResult> {
    let (path, rest) = name.split_once(" - ")?;
    let (item, line) = rest.rsplit_once("(line ")?;
    let file = context.repo_path(path).unwrap_or_else(|| context.package.root.clone());
    let item = if item.trim().is_empty() { file.file_name() } else { item.trim() }.to_owned();
    let line = line.split(')').next()?.parse().ok();
    Some(TestResult { line, ..TestResult::new(TestId::new(file, vec![DOCTESTS.into()], item), outcome) })
}
