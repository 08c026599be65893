//! Picks the checks of a job that Sprag runs as they are written, since it has no checker for them.

use super::commands::{Classified, Kind};
use super::workflow::Job;
use super::{Step, StepKind};
use crate::engine::tools::conventions::{CheckCommand, Role};
use crate::engine::tools::{Ecosystem, Package};

/// The arguments with which a formatter only reports.
const REPORTING: [&str; 8] = ["--check", "--check-only", "--diff", "--list-different", "-c", "-d", "-l", "ci"];
const REWRITING: [&str; 4] = ["--fix", "--write", "-w", "--apply"];

pub struct FurtherCheck {
    pub step: Step,
    /// The job's command that it is, or is a part of.
    pub written_as: String,
}

/// `checkers` are the names of those that Sprag runs on the package.
pub(super) fn of_job(job: &Job, ecosystem: Ecosystem, package: &Package, checkers: &[&str]) -> Vec<FurtherCheck> {
    let mut checks: Vec<FurtherCheck> = Vec::new();
    for step in job.steps.iter().filter(|step| !step.needs_secret && !step.may_fail) {
        for command in &step.commands {
            for part in command.leaves() {
                let is_new = checks.iter().all(|known| known.step.command != part.text);
                if is_new && package.owns(&part.shell.folder) && needs_own_run(part, ecosystem, checkers) {
                    let step = Step::new(step, part, StepKind::Check);
                    checks.push(FurtherCheck { step, written_as: command.text.clone() });
                }
            }
        }
    }
    checks
}

fn needs_own_run(command: &Classified, ecosystem: Ecosystem, checkers: &[&str]) -> bool {
    let has_any = |wanted: &[&str]| command.words.iter().any(|word| wanted.contains(&word.as_str()));
    let is_run_by = |checker: &&str| {
        let mut names = checker.split(' ');
        names.all(|name| command.words.iter().any(|word| word.rsplit('/').next() == Some(&name.to_lowercase())))
    };
    match command.kind {
        Kind::Known(own, _) if own != ecosystem || has_any(&REWRITING) => false,
        Kind::Known(_, Role::Check(CheckCommand::Linter)) => !checkers.iter().any(is_run_by),
        Kind::Known(_, Role::Check(CheckCommand::Formatter)) => has_any(&REPORTING),
        _ => false,
    }
}
