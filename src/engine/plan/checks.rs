//! Selects the checks in a job that Sprag has no built-in checker for, and therefore runs as written. Also finds which
//! paths the jobs lint.

use super::commands::{Classified, Kind};
use super::workflow::Job;
use super::{Step, StepKind};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::tools::conventions::{CheckCommand, Role};
use crate::engine::tools::{Ecosystem, Package};

/// The arguments that make a formatter report problems without rewriting files.
const REPORTING: [&str; 8] = ["--check", "--check-only", "--diff", "--list-different", "-c", "-d", "-l", "ci"];
const REWRITING: [&str; 4] = ["--fix", "--write", "-w", "--apply"];

pub struct FurtherCheck {
    pub step: Step,
    /// The job's command as written in the workflow. The check is either this command or a part of it.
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

/// The paths that the jobs pass to a linter.
#[derive(Default)]
pub struct LintScope {
    /// The working folders in which the jobs run the linter.
    folders: Vec<RepoPath>,
    targets: Vec<RepoPath>,
}

impl LintScope {
    /// Whether the linter surely does not see this file.
    pub fn leaves_out(&self, file: &RepoPath) -> bool {
        let is_in = |paths: &[RepoPath]| paths.iter().any(|path| file.is_under(path.as_str()));
        is_in(&self.folders) && !is_in(&self.targets)
    }
}

/// `None` if the jobs may lint files that they do not name.
pub(super) fn lint_scope(jobs: &[Job], linter: &str, snapshot: &Snapshot) -> Option<LintScope> {
    let hooks = snapshot.text(".pre-commit-config.yaml").unwrap_or_default();
    let name = linter.to_lowercase();
    let has_action = jobs.iter().flat_map(|job| &job.actions).any(|action| action.name.contains(&name));
    // Loops and conditionals are not split into commands, so the linter's arguments inside one are unknown.
    let has_compound = jobs.iter().flat_map(Job::commands).any(|it| it.words.is_empty() && it.text.contains(&name));
    if has_action || has_compound || hooks.to_lowercase().contains(&name) {
        return None;
    }
    let is_linter = |command: &&Classified| matches!(command.kind, Kind::Known(_, Role::Check(CheckCommand::Linter)));
    let commands = jobs.iter().flat_map(Job::commands).flat_map(Classified::leaves);
    let mut scope = LintScope::default();
    for command in commands.filter(is_linter).filter(|command| starts(command, linter)) {
        let exists = |path: &RepoPath| snapshot.contains(path.as_str()) || !snapshot.under(path.as_str()).is_empty();
        let path_of = |word: &String| command.shell.folder.join(word).filter(exists);
        let named: Vec<RepoPath> = command.words[1..].iter().filter_map(path_of).collect();
        // A path that follows an option may be the option's value, such as a config file or an exclusion, so it does
        // not prove that the command has a target.
        let is_target = |pair: &[String]| !pair[0].starts_with('-') && path_of(&pair[1]).is_some();
        if !command.words.windows(2).any(is_target) || command.text.contains(['*', '$']) {
            return None;
        }
        scope.folders.push(command.shell.folder.clone());
        scope.targets.extend(named);
    }
    Some(scope)
}

fn starts(command: &Classified, checker: &str) -> bool {
    checker
        .split(' ')
        .all(|name| command.words.iter().any(|word| word.rsplit('/').next() == Some(&name.to_lowercase())))
}

fn needs_own_run(command: &Classified, ecosystem: Ecosystem, checkers: &[&str]) -> bool {
    let has_any = |wanted: &[&str]| command.words.iter().any(|word| wanted.contains(&word.as_str()));
    match command.kind {
        Kind::Known(own, _) if own != ecosystem || has_any(&REWRITING) => false,
        Kind::Known(_, Role::Check(CheckCommand::Linter)) => !checkers.iter().any(|checker| starts(command, checker)),
        Kind::Known(_, Role::Check(CheckCommand::Formatter)) => has_any(&REPORTING),
        _ => false,
    }
}
