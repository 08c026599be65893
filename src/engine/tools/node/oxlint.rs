use serde::Deserialize;

use super::EXTENSIONS;
use super::lint_command::LintCommand;
use crate::engine::model::RepoPath;
use crate::engine::tools::context::parse_json;
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

/// The beginnings of its settings files' names.
const SETTINGS: [&str; 2] = [".oxlintrc.", "oxlint.config."];

pub(super) struct Oxlint;

#[derive(Deserialize)]
struct Report {
    diagnostics: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    code: Option<String>,
    severity: String,
    #[serde(default)]
    filename: String,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Label {
    span: Span,
}

#[derive(Deserialize)]
struct Span {
    line: Option<u32>,
}

pub(super) fn command(package: &Package) -> LintCommand {
    LintCommand::of(package, "oxlint", &[])
}

impl Tool for Oxlint {
    fn name(&self) -> &str {
        "oxlint"
    }

    fn program(&self) -> &str {
        "oxlint"
    }

    fn detect(&self, package: &Package) -> bool {
        SETTINGS.iter().any(|name| package.has_file_starting(name)) || command(package).is_in_script()
    }
}

impl Checker for Oxlint {
    fn kind(&self) -> CheckKind {
        CheckKind::Lint
    }

    fn reads(&self, path: &RepoPath) -> bool {
        EXTENSIONS.contains(&path.extension()) || ["vue", "svelte", "astro"].contains(&path.extension())
    }

    fn is_set_by(&self, path: &RepoPath) -> bool {
        SETTINGS.iter().any(|name| path.file_name().starts_with(name))
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let command = command(context.package);
        let (finished, printed) = command.run(context, "--format=json")?;
        // Notices come before the report, and an error in the settings comes in its place.
        let json = printed.find("{ \"diagnostics\"").map_or(printed.as_str(), |start| &printed[start..]);
        let report: Report = parse_json(json.as_bytes()).map_err(|_| {
            ToolError::unreadable(&finished, printed.trim().lines().next().unwrap_or("it printed nothing"))
        })?;
        let finding = |diagnostic: Diagnostic| {
            Some(Finding {
                file: context.repo_path(&diagnostic.filename)?,
                line: diagnostic.labels.first().and_then(|label| label.span.line).unwrap_or(1).max(1),
                rule: diagnostic.code.unwrap_or_else(|| "syntax".into()),
                severity: if diagnostic.severity == "error" { Severity::Error } else { command.severity_of_warnings() },
                message: diagnostic.message,
            })
        };
        Ok(report.diagnostics.into_iter().filter_map(finding).collect())
    }
}
