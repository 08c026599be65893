//! Commands named in the settings, which write JUnit XML or SARIF.

use std::path::PathBuf;

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use super::executor::{Command, Ending, Finished};
use super::{CheckKind, Checker, Chosen, Finding, Package, PartialRun, Runner, Tool, ToolContext, ToolError, formats};
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::TestRun;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomCommand {
    /// A shell command, run with `sh`.
    pub command: String,
    /// The report that it writes, relative to `folder`: a file, or a pattern with `*`. If unset, its output is read.
    pub report: Option<String>,
    /// The working folder, relative to the repository's root.
    #[serde(default)]
    pub folder: String,
}

impl CustomCommand {
    pub fn root(&self) -> RepoPath {
        RepoPath::root().join(&self.folder).unwrap_or_default()
    }

    /// Runs the command, and finds its reports. Old reports are removed first, so that they are not mistaken for its
    /// results.
    fn reports(&self, context: &ToolContext) -> Result<(Finished, Vec<PathBuf>), ToolError> {
        let Some(pattern) = &self.report else {
            let printed = context.scratch().join("report");
            return Ok((context.run(Command::shell(&self.command).stdout_to(&printed))?, vec![printed]));
        };
        matching_files(context, pattern).iter().try_for_each(|stale| context.workspace.remove(stale))?;
        let finished = context.run(Command::shell(&self.command))?;
        match matching_files(context, pattern) {
            reports if reports.is_empty() => Err(ToolError::unreadable(&finished, format!("there is no `{pattern}`"))),
            reports => Ok((finished, reports)),
        }
    }
}

fn matching_files(context: &ToolContext, pattern: &str) -> Vec<PathBuf> {
    let pattern = context.package.path(pattern);
    let Some(wildcard) = pattern.as_str().find('*') else {
        return Vec::from_iter(Some(context.absolute(&pattern)).filter(|file| context.workspace.open(file).is_ok()));
    };
    let Ok(glob) = GlobBuilder::new(pattern.as_str()).literal_separator(true).build() else { return Vec::new() };
    let (glob, top) = (glob.compile_matcher(), RepoPath::new(&pattern.as_str()[..=wildcard]).parent());
    let mut files = context.workspace.files(&context.absolute(&top));
    files.retain(|file| file.strip_prefix(context.workspace.root()).is_ok_and(|inside| glob.is_match(inside)));
    files
}

/// A custom command from the settings, used as a test runner or a checker. As a runner it always runs all its tests.
pub struct CustomTool {
    pub command: CustomCommand,
    /// `None` for a test runner.
    pub kind: Option<CheckKind>,
}

impl Tool for CustomTool {
    fn name(&self) -> &str {
        &self.command.command
    }

    fn program(&self) -> &str {
        self.name().split_whitespace().find(|word| !word.contains('=')).unwrap_or("sh")
    }

    fn detect(&self, package: &Package) -> bool {
        package.files().next().is_some()
    }
}

impl Runner for CustomTool {
    fn run(&self, context: &ToolContext, _: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let (finished, reports) = self.command.reports(context)?;
        let was_killed = matches!(finished.ending, Ending::Exited(129..=159));
        let mut run =
            TestRun { cut_short: was_killed.then(|| format!("it {}", finished.ending)), ..TestRun::default() };
        for report in reports {
            let part = formats::junit::results(context, &report, &finished)?;
            run.results.extend(part.results);
            run.load_failures.extend(part.load_failures);
        }
        Ok(run)
    }

    fn partial_run(&self, _: &ToolContext) -> Option<PartialRun> {
        None
    }

    fn can_isolate(&self) -> bool {
        false
    }

    fn command_line(&self, package: &Package, _: &[Chosen]) -> String {
        package.in_root(self.name())
    }
}

impl Checker for CustomTool {
    fn kind(&self) -> CheckKind {
        self.kind.unwrap_or(CheckKind::Lint)
    }

    /// It is unknown which files a custom command checks, so no file is reported as clean because of it.
    fn reads(&self, _: &RepoPath) -> bool {
        false
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let (finished, reports) = self.command.reports(context)?;
        let parts = reports.iter().map(|report| formats::sarif::findings(context, report, &finished));
        let findings = parts.collect::<Result<Vec<_>, _>>()?.concat();
        if findings.is_empty() && !finished.succeeded() {
            return Err(ToolError::unreadable(&finished, "it has no finding that explains the failure"));
        }
        Ok(findings)
    }
}
