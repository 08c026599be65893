//! Gaps in planning and providing what tests run with: workflows, toolchains and services.

use std::fmt::Display;

use crate::engine::model::{Gap, GapKind};

/// What a commit asks for and does not get. A `source` is the place that asks for it.
pub enum EnvironmentGap<'a> {
    UnparsedYaml { path: &'a str, error: &'a str },
    Unevaluated { key: &'a str, source: &'a str, expression: &'a str },
    NoSuchJob { file: &'a str },
    RemoteWorkflow { source: &'a str, called: &'a str },
    DetectionPassesMore { problem: Option<&'a WorkflowProblem> },
    NoIsolation,
    UnknownToolchain { name: &'a str },
    UnknownVersion { source: &'a str, name: &'a str, version: &'a str },
    ToolchainUnavailable { source: &'a str, name: &'a str, version: &'a dyn Display, cause: &'a str },
    NearestVersion { source: &'a str, name: &'a str, version: &'a dyn Display, used: &'a str },
    DependencyLeftOut { name: &'a str, missing: &'a str },
    ScriptNeedsBrowser { script: &'a str },
    UnknownImage { source: &'a str, image: &'a str },
    ServiceFailed { source: &'a str, service: &'a dyn Display, cause: &'a str },
}

/// What went wrong when the base's tests ran with the workflow's steps.
#[derive(serde::Serialize, serde::Deserialize)]
pub enum WorkflowProblem {
    NoRun {
        cause: String,
    },
    /// `quote` is the first error in backticks, after a colon.
    TestsFail {
        quote: String,
    },
}

impl From<EnvironmentGap<'_>> for Gap {
    fn from(cause: EnvironmentGap) -> Self {
        match cause {
            EnvironmentGap::UnparsedYaml { path, error } => {
                let cause = error.lines().next().unwrap_or_default();
                Gap::new(GapKind::Workflow, format!("`{path}` was not used, since it does not parse: `{cause}`."))
            }
            EnvironmentGap::Unevaluated { key, source, expression } => Gap::new(
                GapKind::Workflow,
                format!("`{key}` in `{source}` was left out, since `{expression}` cannot be evaluated here."),
            ),
            EnvironmentGap::NoSuchJob { file } => Gap::new(
                GapKind::Workflow,
                format!(
                    "`guard.workflow` names no Linux job of `{file}` that runs on pull requests or pushes and \
                     does not publish, so detection was used."
                ),
            ),
            EnvironmentGap::RemoteWorkflow { source, called } => Gap::new(
                GapKind::Workflow,
                format!(
                    "`{source}` calls `{called}` of another repository, which Sprag does not read, so detection was \
                     used. If the tests need a server, name it in `guard.services`."
                ),
            ),
            EnvironmentGap::DetectionPassesMore { problem } => {
                let problem = match problem {
                    Some(WorkflowProblem::NoRun { cause }) => format!(" With those, {}.", cause.trim_end_matches('.')),
                    Some(WorkflowProblem::TestsFail { quote }) => format!(" With those, tests fail{quote}."),
                    None => String::new(),
                };
                let message = format!(
                    "Detection was used, since more tests pass with it on the base than with the workflow's \
                     steps.{problem} Name another job in `guard.workflow`, or set it to `false`."
                );
                Gap::new(GapKind::Workflow, message)
            }
            EnvironmentGap::DependencyLeftOut { name, missing } => Gap::new(
                GapKind::InstallFailed,
                format!(
                    "The tests ran without `{name}`, since it compiles against a C library, and its build could not \
                     find `{missing}`. Install that library's development package where Sprag runs."
                ),
            ),
            EnvironmentGap::ScriptNeedsBrowser { script } => Gap::new(
                GapKind::NotRun,
                format!("`{script}` needs a browser, so only the workflow's own test command was run."),
            ),
            EnvironmentGap::NoIsolation => Gap::new(
                GapKind::Workflow,
                "Detection was used, since a workflow's steps and services run only under bubblewrap. \
                 Install it, and pass `--sandbox bwrap`.",
            ),
            EnvironmentGap::UnknownToolchain { name } => Gap::new(
                GapKind::Toolchain,
                format!("`{name}` in `guard.toolchains` is not a toolchain that Sprag can fetch."),
            ),
            EnvironmentGap::UnknownVersion { source, name, version } => Gap::new(
                GapKind::Toolchain,
                format!(
                    "`{source}` asks for {name} `{version}`, which is not a version that Sprag can fetch, so the \
                     installed one is used. Name another in `guard.toolchains`."
                ),
            ),
            EnvironmentGap::ToolchainUnavailable { source, name, version, cause } => {
                let cause = cause.trim_end_matches('.');
                Gap::new(GapKind::Toolchain, format!("`{source}` asks for {name} `{version}`: {cause}."))
            }
            EnvironmentGap::NearestVersion { source, name, version, used } => Gap::new(
                GapKind::Toolchain,
                format!("`{source}` asks for {name} `{version}`; the nearest to be had, {used}, was used."),
            ),
            EnvironmentGap::UnknownImage { source, image } => Gap::new(
                GapKind::Service,
                format!(
                    "Sprag cannot start the image `{image}` of `{source}`. If the tests need it, set \
                     `guard.source: ci`."
                ),
            ),
            EnvironmentGap::ServiceFailed { source, service, cause } => {
                let cause = cause.trim_end_matches('.');
                Gap::new(GapKind::Service, format!("`{source}` asks for {service}: {cause}."))
            }
        }
    }
}
