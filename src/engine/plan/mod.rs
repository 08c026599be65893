//! Reads how a repository runs its tests from its workflows, version files and Compose files. Nothing is run here.

mod addresses;
mod checks;
mod commands;
mod compose;
mod expression;
mod matrix;
mod planner;
mod polling;
mod scripts;
mod services;
mod settings;
mod shell;
mod steps;
mod taskfile;
mod toolchains;
mod workflow;
mod yaml;

use std::collections::BTreeMap;

pub use checks::LintScope;
pub use commands::Shell;
pub use expression::WORKSPACE;
pub use planner::{Planner, Sources, is_left_to_sprag, plan_inputs};
pub use settings::{PlanSettings, WorkflowSetting};

use crate::engine::model::Gap;
use crate::engine::tools::Ecosystem;
use crate::engine::tools::conventions::InstallCommand;
use crate::engine::tools::provision::{ServiceRequest, ToolchainRequest};

/// The `source` of a plan entry that Sprag detected and that no file names.
pub const DETECTED: &str = "detected";
/// The `source` of a plan entry that comes from the settings.
pub const SETTINGS: &str = "settings";

/// What one package needs before its tools can run.
#[derive(Clone, Debug, Default)]
pub struct PackagePlan {
    /// Whether the plan is based on a workflow job.
    pub follows_workflow: bool,
    pub toolchains: Vec<ToolchainRequest>,
    pub services: Vec<ServiceRequest>,
    pub variables: BTreeMap<String, String>,
    pub steps: Vec<Step>,
    pub left_out: Vec<LeftOut>,
    pub gaps: Vec<Gap>,
}

impl PackagePlan {
    /// Whether the workflows have a linter or a similar check for the package, whether or not Sprag runs it.
    pub fn has_checks(&self) -> bool {
        self.steps.iter().any(|step| step.kind == StepKind::Check) || self.left_out.iter().any(LeftOut::is_check)
    }

    /// Whether it may be carried out only under bubblewrap.
    pub fn needs_isolation(&self) -> bool {
        self.follows_workflow || !self.services.is_empty() || !self.steps.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub command: String,
    /// A file and line, or [`DETECTED`].
    pub source: String,
    pub shell: Shell,
    pub kind: StepKind,
}

impl Step {
    /// The file that it stands in.
    pub fn file(&self) -> &str {
        self.source.rsplit_once(':').map_or("", |(file, _)| file)
    }

    pub fn first_line(&self) -> &str {
        self.command.lines().next().unwrap_or_default()
    }

    /// Whether it waits for something, such as a server.
    pub fn is_waiting(&self) -> bool {
        let is_sign = |word: &str| word == "sleep" || word.starts_with("wait-") || word.starts_with("--retry");
        self.command.split([' ', '\n', ';', '/']).any(is_sign)
    }

    /// Whether it calls a script or target with a name such as `lint`, whatever that runs.
    pub fn is_named_as_check(&self) -> bool {
        const NAMES: [&str; 6] = ["lint", "typecheck", "type-check", "check-types", "format:check", "check-format"];
        let words: Vec<&str> = self.command.split_whitespace().filter(|word| *word != "run").collect();
        matches!(words[..], [_, name] if NAMES.contains(&name))
    }

    /// The script for bash.
    pub fn script(&self) -> String {
        let may_poll = matches!(self.kind, StepKind::Prepare | StepKind::Wait);
        let mut lines = if may_poll { polling::substitutes(&self.command) } else { Vec::new() };
        lines.extend(self.shell.prelude.iter().chain([&self.command]).cloned());
        lines.join("\n")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// An install, which Sprag's cached install replaces. It holds the workflow's command if the detected install would
    /// miss something.
    Install(Ecosystem, Option<InstallCommand>),
    Prepare,
    /// Starts a process that the tests need. It runs anew with each run of the tests.
    Background,
    /// Waits for that process.
    Wait,
    /// One test, judged by its exit status.
    Test,
    /// A linter or the like, judged by its exit status.
    Check,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftOut {
    pub command: String,
    /// Why the command is not run, as a phrase that can follow "it", such as "needs a secret".
    pub reason: &'static str,
}

impl LeftOut {
    fn is_check(&self) -> bool {
        self.reason == steps::IS_A_CHECK
    }

    fn new(command: &str, reason: &'static str) -> Self {
        Self { command: command.to_owned(), reason }
    }
}
