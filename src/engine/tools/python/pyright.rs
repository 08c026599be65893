use serde::Deserialize;

use super::{has_section, imports, is_source};
use crate::engine::model::RepoPath;
use crate::engine::tools::executor::{Command, Ending};
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

pub(super) struct Pyright;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    general_diagnostics: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Diagnostic {
    file: String,
    severity: String,
    message: String,
    range: Option<Range>,
    rule: Option<String>,
}

#[derive(Deserialize)]
struct Range {
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    /// From 0.
    line: u32,
}

impl Tool for Pyright {
    fn name(&self) -> &str {
        "Pyright"
    }

    fn program(&self) -> &str {
        "pyright"
    }

    fn detect(&self, package: &Package) -> bool {
        package.has("pyrightconfig.json") || has_section(package, "pyproject.toml", "[tool.pyright")
    }
}

impl Checker for Pyright {
    fn kind(&self) -> CheckKind {
        CheckKind::Types
    }

    fn reads(&self, path: &RepoPath) -> bool {
        is_source(path)
    }

    fn is_set_by(&self, path: &RepoPath) -> bool {
        ["pyrightconfig.json", "pyproject.toml"].contains(&path.file_name())
    }

    fn is_slow(&self) -> bool {
        true
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let report = context.scratch().join("pyright.json");
        // Pyright uses the Python on `PATH` to resolve imports. `PYRIGHT_PYTHON_IGNORE_WARNINGS` stops the PyPI
        // launcher from checking online for a newer version.
        let command = Command::new("pyright")
            .arg("--outputjson")
            .env("PYTHONPATH", imports::search_path(context))
            .env("PYRIGHT_PYTHON_IGNORE_WARNINGS", 1);
        let finished = context.run(command.stdout_to(&report))?;
        if !matches!(finished.ending, Ending::Exited(0 | 1)) {
            return Err(ToolError::unreadable(&finished, "it crashed, or cannot read its settings"));
        }
        let report: Report = context.read_json(&report, &finished)?;
        let finding = |diagnostic: Diagnostic| {
            let severity = match diagnostic.severity.as_str() {
                "error" => Severity::Error,
                "warning" => Severity::Warning,
                _ => return None,
            };
            Some(Finding {
                file: context.repo_path(&diagnostic.file)?,
                line: diagnostic.range.map_or(1, |range| range.start.line.saturating_add(1)),
                rule: diagnostic.rule.unwrap_or_else(|| "syntax".into()),
                severity,
                // Further lines elaborate, and may hold the checkout's path.
                message: diagnostic.message.lines().next().unwrap_or_default().to_owned(),
            })
        };
        Ok(report.general_diagnostics.into_iter().filter_map(finding).collect())
    }
}
