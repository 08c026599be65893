//! Sorts a job's commands into installs, preparation, tests and what is left out.

use super::commands::{Classified, Kind};
use super::workflow::{Job, RunStep};
use super::{LeftOut, PackagePlan, Step, StepKind, compose, services, toolchains};
use crate::engine::tools::Package;
use crate::engine::tools::conventions::{InstallCommand, Role};

/// Actions whose work Sprag does itself, or that the tests do not need.
const UNNEEDED_ACTIONS: [&str; 4] = ["actions/checkout", "cache", "upload-artifact", "harden-runner"];

pub(super) const IS_A_CHECK: &str = "is a check; Sprag runs the checkers that it knows";

/// The position of a command in a job: the index of its step, and its index within that step.
pub(super) type Position = (usize, usize);

pub(super) fn positions(job: &Job) -> impl Iterator<Item = (Position, &Classified)> {
    job.steps
        .iter()
        .enumerate()
        .flat_map(|(step, run)| run.commands.iter().enumerate().map(move |(place, command)| ((step, place), command)))
}

fn words_of(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_lowercase).collect()
}

/// Whether a step's name or a command speaks of running tests, not of preparing them.
fn mentions_running_tests(text: &str) -> bool {
    const TESTS: [&str; 10] =
        ["test", "tests", "runtests", "unittest", "unittests", "ctest", "bats", "spec", "specs", "testsuite"];
    const PREPARING: [&str; 24] = [
        "install",
        "setup",
        "set",
        "prepare",
        "create",
        "createdb",
        "upload",
        "download",
        "start",
        "migrate",
        "report",
        "generate",
        "copy",
        "wait",
        "seed",
        "init",
        "configure",
        "env",
        "database",
        "db",
        "data",
        "lint",
        "results",
        "fixtures",
    ];
    let words = words_of(text);
    let has_any = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let only_builds = words.first().is_some_and(|first| first == "build") && !has_any(&["and"]);
    has_any(&TESTS) && !has_any(&PREPARING) && !only_builds
}

/// Whether a script is one short command whose words say that it builds or tests, such as `yarn build`.
pub(super) fn only_builds_or_tests(script: &str) -> bool {
    let is_short = script.split_whitespace().count() <= 3;
    let builds = words_of(script).iter().any(|word| word == "build" || word == "compile");
    is_short && (builds || mentions_running_tests(script))
}

/// Whether the name of a job or a workflow suggests that it runs the tests.
pub(super) fn name_suggests_tests(name: &str) -> bool {
    words_of(name).iter().any(|word| ["test", "tests", "ci", "build"].contains(&word.as_str()))
}

/// Whether a command runs tests with a runner that Sprag does not know.
pub(super) fn is_unknown_test(step: &RunStep, command: &Classified) -> bool {
    const UTILITIES: [&str; 15] = [
        "echo", "cp", "mv", "rm", "mkdir", "touch", "chmod", "cat", "ls", "test", "psql", "mysql", "git", "curl",
        "wget",
    ];
    if command.kind != Kind::Other || step.commands.iter().any(Classified::is_test) {
        return false;
    }
    let words: Vec<&str> = command.words.iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
    if words.first().is_some_and(|program| UTILITIES.contains(program)) {
        return false;
    }
    if words_of(&step.name).first().is_some_and(|verb| ["deploy", "publish", "release"].contains(&verb.as_str())) {
        return false;
    }
    let start = words[..words.len().min(3)].join(" ");
    mentions_running_tests(&step.name) || mentions_running_tests(&start) || words == ["make", "check"]
}

/// Whether the job seems to run tests in a way that Sprag cannot see, such as through an action.
pub(super) fn has_hidden_tests(job: &Job) -> bool {
    let mut names = job.actions.iter().map(|action| &action.name).chain([&job.id]);
    !job.commands().any(Classified::is_test) && names.any(|name| mentions_running_tests(name))
}

/// Adds what the job does before the test command at `last_test`.
pub(super) fn add_job(plan: &mut PackagePlan, job: &Job, last_test: Position, package: &Package) {
    plan.services.extend(job.services.iter().cloned());
    plan.gaps.extend(job.gaps.iter().cloned());
    plan.left_out.extend(job.left_out.iter().cloned());
    for action in &job.actions {
        if let Some(service) = services::of_action(action) {
            plan.services.push(service);
        } else if !toolchains::is_setup_action(&action.name)
            && !UNNEEDED_ACTIONS.iter().any(|at| action.name.contains(at))
        {
            plan.left_out.push(LeftOut::new(&action.name, "is an action that Sprag does not know"));
        }
    }
    for (position, command) in positions(job) {
        let step = &job.steps[position.0];
        if position == last_test {
            plan.variables.extend(command.shell.variables.clone());
            continue;
        }
        if position < last_test {
            let container = services::of_container(&command.words, &command.shell.variables, &step.source);
            for service in services::of_system_command(&command.words, &step.source).into_iter().chain(container) {
                if plan.services.iter().all(|known| known.kind != service.kind) {
                    plan.services.push(service);
                }
            }
        }
        let kind = match &command.kind {
            Kind::Known(_, Role::Test(_) | Role::Toolchain(..) | Role::Redundant | Role::Publish) => continue,
            Kind::LeftOut(reason) => Err(*reason),
            Kind::Other | Kind::Background if step.needs_secret => Err("needs a secret"),
            _ if position > last_test => Err("comes after the tests"),
            Kind::Known(_, Role::Check(_)) => Err(IS_A_CHECK),
            // The commands that follow an unknown runner's test command in the same step count as part of that test.
            Kind::Other if step.commands[..=position.1].iter().any(|earlier| is_unknown_test(step, earlier)) => {
                Err("runs tests with a runner that Sprag does not know")
            }
            Kind::Background => Ok(StepKind::Background),
            Kind::Other => Ok(StepKind::Prepare),
            Kind::Known(ecosystem, Role::Install) => Ok(StepKind::Install(*ecosystem, None)),
            Kind::Known(ecosystem, Role::CustomInstall) => {
                let install = InstallCommand { folder: command.shell.folder.clone(), words: command.words.clone() };
                Ok(StepKind::Install(*ecosystem, Some(install)))
            }
            Kind::Compose(arguments) => {
                let folder = package.at(&command.shell.folder);
                let compose = compose::read(&folder, arguments, &command.shell.variables);
                plan.services.extend(compose.services);
                plan.steps.extend(compose.steps.into_iter().map(|(_, step)| step));
                plan.gaps.extend(compose.gaps);
                continue;
            }
        };
        match kind {
            Ok(kind) => add_step(plan, Step::new(step, command, kind)),
            Err(reason) => plan.left_out.push(LeftOut::new(&command.text, reason)),
        }
    }
}

fn add_step(plan: &mut PackagePlan, mut step: Step) {
    if step.kind == StepKind::Prepare && step.is_waiting() {
        if plan.steps.iter().any(|earlier| earlier.kind == StepKind::Background) {
            step.kind = StepKind::Wait;
        } else if step.command.strip_prefix("sleep ").is_some_and(|time| !time.contains(' ')) {
            // Drop a plain `sleep`, since Sprag's own services are ready before the first step.
            return;
        }
    }
    plan.steps.push(step);
}

/// Adds the checks that another job runs on this package to the plan's list of commands that are not run.
pub(super) fn list_checks(plan: &mut PackagePlan, job: &Job, package: &Package) {
    for command in job.commands().filter(|command| package.owns(&command.shell.folder)) {
        let is_listed = plan.left_out.iter().any(|other| other.command == command.text);
        if matches!(command.kind, Kind::Known(_, Role::Check(_))) && !is_listed {
            plan.left_out.push(LeftOut::new(&command.text, IS_A_CHECK));
        }
    }
}

impl Step {
    pub(super) fn new(step: &RunStep, command: &Classified, kind: StepKind) -> Self {
        Self { command: command.text.clone(), source: step.source.clone(), shell: command.shell.clone(), kind }
    }
}
