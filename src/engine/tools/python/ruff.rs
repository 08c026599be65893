use serde::Deserialize;

use super::{has_section, is_source};
use crate::engine::model::RepoPath;
use crate::engine::tools::executor::Command;
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

pub(super) struct Ruff;

#[derive(Deserialize)]
struct Violation {
    filename: String,
    location: Option<Position>,
    code: Option<String>,
    message: String,
}

#[derive(Deserialize)]
struct Position {
    row: u32,
}

impl Tool for Ruff {
    fn name(&self) -> &str {
        "Ruff"
    }

    fn program(&self) -> &str {
        "ruff"
    }

    fn detect(&self, package: &Package) -> bool {
        package.has("ruff.toml") || package.has(".ruff.toml") || has_section(package, "pyproject.toml", "[tool.ruff")
    }
}

impl Checker for Ruff {
    fn kind(&self) -> CheckKind {
        CheckKind::Lint
    }

    fn reads(&self, path: &RepoPath) -> bool {
        is_source(path)
    }

    fn works_file_by_file(&self, _: &Package) -> bool {
        true
    }

    fn is_set_by(&self, path: &RepoPath) -> bool {
        ["ruff.toml", ".ruff.toml", "pyproject.toml"].contains(&path.file_name())
    }

    fn check(&self, context: &ToolContext, files: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let report = context.scratch().join("ruff.json");
        let command = Command::new("ruff")
            .args(["check", "--no-fix", "--no-fix-only", "--no-cache", "--force-exclude", "--output-format=json"])
            .args(context.targets(files));
        let finished = context.run(command.stdout_to(&report))?;
        let violations: Vec<Violation> = context.read_json(&report, &finished)?;
        let severity = if finished.succeeded() { Severity::Warning } else { Severity::Error };
        let finding = |violation: Violation| {
            Some(Finding {
                file: context.repo_path(&violation.filename)?,
                line: violation.location.map_or(1, |position| position.row.max(1)),
                rule: violation.code.unwrap_or_else(|| "invalid-syntax".into()),
                severity,
                message: violation.message,
            })
        };
        Ok(violations.into_iter().filter_map(finding).collect())
    }
}
