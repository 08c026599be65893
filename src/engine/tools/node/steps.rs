//! The steps of a `test` script that start no known runner. Each is either run and judged by its exit status, or
//! reported as a gap.

use super::known::runner_of;
use super::manifest::Manifest;
use super::script::{Operator, Step, in_folder, is_assignment};
use super::{biome, coverage_gate, eslint, oxlint, tsc, xo};
use crate::engine::model::TestId;
use crate::engine::model::test_run::{Failure, Outcome, STEPS, TestResult};
use crate::engine::tools::executor::{Command, Finished};
use crate::engine::tools::{Package, Tool, ToolContext, ToolError};

/// Words that mark a step before the runner as a build that the tests need.
const BUILD_WORDS: [&str; 6] = ["build", "compile", "generate", "codegen", "bundle", "prepare"];
/// Words that mark a step as one that only checks, so that tests can run without it.
const CHECK_WORDS: [&str; 13] = [
    "lint", "check", "format", "prettier", "standard", "biome", "xo", "tsc", "tsd", "tstyche", "types", "knip", "audit",
];
pub(super) const BROWSER_RUNNERS: [&str; 6] = ["cypress", "karma", "playwright", "testcafe", "wdio", "nightwatch"];
const NO_OPS: [&str; 6] = ["echo", "printf", "true", ":", "export", "set"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It comes before the tests, and they may need it. It runs once in a checkout, and is judged too.
    Setup,
    /// Only its exit status matters. The tests do not need it.
    Check,
}

/// One command of the script, with the rest of its pipeline.
#[derive(Clone, Debug)]
pub(super) struct OtherStep {
    pub role: Role,
    /// The index of its first command in the script.
    pub place: usize,
    folder: String,
    /// Commands that run first, to set the variables that earlier steps of the script have set.
    preamble: Vec<String>,
    command: String,
}

#[derive(Default)]
pub(super) struct OtherSteps {
    pub to_run: Vec<OtherStep>,
    /// A clause for each step that is not run.
    pub left_out: Vec<String>,
}

impl OtherSteps {
    pub fn of(package: &Package, steps: &[Step]) -> Self {
        let last_runner = steps.iter().rposition(|step| runner_of(step).is_some());
        let mut found = Self::default();
        let mut next_place = 0;
        for pipeline in steps.split_inclusive(|step| !matches!(step.operator, Operator::Pipe | Operator::Or)) {
            let place = next_place;
            next_place += pipeline.len();
            let first = &pipeline[0];
            if pipeline.iter().any(|step| runner_of(step).is_some()) || needs_no_run(package, pipeline) {
                continue;
            }
            let step = OtherStep {
                role: role(first, last_runner.is_some_and(|runner| place < runner)),
                place,
                folder: first.folder.clone(),
                preamble: preamble(&steps[..place]),
                command: join(pipeline),
            };
            let name = step.name();
            if BROWSER_RUNNERS.contains(&first.program()) {
                let remedy = "have it write JUnit XML, and name it in `guard.tests`";
                if first.command().get(1).is_none_or(|word| word != "install") {
                    found.left_out.push(format!("`{name}` was not run; {remedy}"));
                }
            } else if pipeline.iter().any(|step| step.operator == Operator::Background) {
                found
                    .left_out
                    .push(format!("`{name}` was not run, since the `test` script starts it in the background"));
            } else if first.is_fragment {
                found.left_out.push("the conditions and loops of the `test` script were not run".to_owned());
            } else if found.to_run.iter().all(|known| known.name() != name) {
                found.to_run.push(step);
            }
        }
        found.left_out.dedup();
        found
    }
}

fn preamble(earlier: &[Step]) -> Vec<String> {
    let exported = exports(earlier).into_iter().map(|assignment| format!("export {assignment} &&"));
    sourcing(earlier).into_iter().chain(exported).collect()
}

/// For a workspace's root that has no runner of its own: what its `test` script does besides testing the members.
pub(super) fn unrun_in_workspace_root(package: &Package) -> Vec<String> {
    let steps = Manifest::of(package).test_steps();
    let OtherSteps { to_run, mut left_out } = OtherSteps::of(package, &steps);
    let clause = |step: &OtherStep| format!("the step `{}` of the `test` script was not run", step.name());
    left_out.extend(to_run.iter().map(clause));
    left_out
}

/// The assignments that these steps export.
pub(super) fn exports(steps: &[Step]) -> Vec<String> {
    let words = steps.iter().filter(|step| step.program() == "export").flat_map(|step| &step.words);
    words.filter(|word| is_assignment(word)).cloned().collect()
}

/// The commands among these steps that read variables from a file, each with its `&&`.
pub(super) fn sourcing(steps: &[Step]) -> Vec<String> {
    steps.iter().filter(|step| is_sourcing(step)).map(|step| format!("{} &&", step.words.join(" "))).collect()
}

fn is_sourcing(step: &Step) -> bool {
    [".", "source"].contains(&step.program()) || step.words == ["set", "-a"] || step.words == ["set", "+a"]
}

/// Whether it does nothing, or only what Sprag does in another way.
fn needs_no_run(package: &Package, pipeline: &[Step]) -> bool {
    let step = &pipeline[0];
    let writes_file = step.words.iter().any(|word| word.starts_with('>'));
    let is_no_op = NO_OPS.contains(&step.program()) && pipeline.len() == 1 && !writes_file;
    let is_in_nested_package =
        package.nested.contains(&package.path(&step.folder)) && step.words.contains(&"test".into());
    is_no_op
        || ["", "exit"].contains(&step.program())
        || is_in_nested_package
        || (step.runs_members_tests() && !package.nested.is_empty())
        || is_sourcing(step)
        || pipeline.iter().any(coverage_gate::is_coverage_step)
        || is_run_as_checker(package, step)
}

/// Whether Sprag's own run of a checker covers the step. Options such as `--project` make it another check.
fn is_run_as_checker(package: &Package, step: &Step) -> bool {
    let Some((program, arguments)) = step.command().split_first().filter(|_| step.folder.is_empty()) else {
        return false;
    };
    let mut options = arguments.iter().filter(|word| word.starts_with('-')).map(String::as_str);
    match program.as_str() {
        "eslint" => eslint::Eslint.detect(package) && options.all(|it| ["--cache", "--fix", "--quiet"].contains(&it)),
        "tsc" => tsc::Tsc.detect(package) && arguments == ["--noEmit"],
        "biome" => biome::command(package).covers(step),
        "oxlint" => oxlint::command(package).covers(step),
        "xo" => xo::command(package).covers(step),
        _ => false,
    }
}

fn role(step: &Step, is_before_runner: bool) -> Role {
    let only_checks = is_named_with(step, &CHECK_WORDS) && !is_build(step);
    if is_before_runner && !only_checks { Role::Setup } else { Role::Check }
}

fn is_build(step: &Step) -> bool {
    let emits = step.program() == "tsc" && !step.words.iter().any(|word| word == "--noEmit");
    emits || is_named_with(step, &BUILD_WORDS)
}

/// Whether the step's script, program or first argument holds one of these words.
fn is_named_with(step: &Step, words: &[&str]) -> bool {
    let mut names = step.command().iter().take(2).chain([&step.script]);
    names.any(|name| words.iter().any(|word| name.contains(word)))
}

fn join(pipeline: &[Step]) -> String {
    let mut line = String::new();
    for step in pipeline {
        line.push_str(&step.words.join(" "));
        line.push_str(match step.operator {
            Operator::Pipe => " | ",
            Operator::Or => " || ",
            Operator::Sequence | Operator::Background => "",
        });
    }
    line
}

impl OtherStep {
    pub fn name(&self) -> String {
        in_folder(&self.folder, self.command.clone())
    }

    pub fn line(&self) -> String {
        if self.preamble.is_empty() { self.name() } else { format!("({} {})", self.preamble.join(" "), self.name()) }
    }

    /// The command for a user's shell, which does not have the package's own programs on `PATH`.
    pub fn line_for_people(&self, package: &Package) -> String {
        let program = self.command.split(' ').find(|word| !is_assignment(word)).unwrap_or_default();
        let is_dependency = program == "tsc" || Manifest::of(package).depends_on(program);
        if !is_dependency {
            return self.line();
        }
        Self { command: self.command.replacen(program, &format!("npx {program}"), 1), ..self.clone() }.line()
    }

    pub fn run(&self, context: &ToolContext) -> Result<TestResult, ToolError> {
        let finished = context.run_to_exit(Command::shell(&self.line()))?;
        Ok(result(id(context.package, &self.name()), &finished))
    }
}

pub(super) fn id(package: &Package, name: &str) -> TestId {
    TestId::new(package.path("package.json"), vec![STEPS.to_owned()], name)
}

/// The result of a command that is judged by its exit status.
pub(super) fn result(id: TestId, finished: &Finished) -> TestResult {
    let mut result = TestResult::new(id, Outcome::Passed);
    result.seconds = finished.duration.as_secs_f64();
    if !finished.succeeded() {
        let mut message = finished.lines_around_error();
        if message.is_empty() {
            message = format!("It {}.", finished.ending);
        }
        result.outcome = Outcome::Failed;
        result.failure = Some(Failure::new(&message, &finished.last_lines(200)));
    }
    result
}
