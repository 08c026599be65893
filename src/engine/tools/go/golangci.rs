use serde::Deserialize;

use crate::engine::model::RepoPath;
use crate::engine::model::test_run::excerpt;
use crate::engine::tools::executor::Command;
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

/// These flags report every finding, including those on old lines, and modify no file.
const FLAGS: [&str; 8] = [
    "--max-issues-per-linter=0",
    "--max-same-issues=0",
    "--uniq-by-line=false",
    "--new=false",
    "--new-from-rev=",
    "--fix=false",
    "--issues-exit-code=0",
    "--allow-parallel-runners",
];

pub struct Golangci;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Report {
    issues: Option<Vec<Issue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issue {
    from_linter: String,
    text: String,
    severity: Option<String>,
    pos: Position,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Position {
    filename: String,
    line: u32,
}

impl Tool for Golangci {
    fn name(&self) -> &str {
        "golangci-lint"
    }

    fn program(&self) -> &str {
        "golangci-lint"
    }

    fn detect(&self, package: &Package) -> bool {
        let mut folders = [package.root.as_str()].into_iter().chain(package.root.ancestors());
        folders.any(|folder| Package { root: folder.into(), ..package.clone() }.has_file_starting(".golangci."))
    }
}

impl Checker for Golangci {
    fn kind(&self) -> CheckKind {
        CheckKind::Lint
    }

    fn reads(&self, path: &RepoPath) -> bool {
        path.extension() == "go"
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let report = context.scratch().join("golangci.json");
        let version = context.run(Command::new("golangci-lint").arg("--version"))?.stdout;
        let output = match version.contains("version 1.") || version.contains("version v1.") {
            true => vec![format!("--out-format=json:{}", report.display())],
            false => vec![format!("--output.json.path={}", report.display()), "--path-mode=abs".into()],
        };
        // Use a private cache, since a shared one would hold another checkout's paths.
        let cache = context.workspace.tool_folder().join("golangci-cache");
        let lint = Command::new("golangci-lint")
            .arg("run")
            .args(FLAGS)
            .args(output)
            .env("GOLANGCI_LINT_CACHE", cache.display());
        let finished = context.run(lint)?;
        let issues = context.read_json::<Report>(&report, &finished)?.issues.unwrap_or_default();
        if !finished.succeeded() || issues.iter().any(|issue| issue.from_linter == "typecheck") {
            let cause = "could not analyse the code, which must compile first".into();
            return Err(ToolError::Unreadable { cause, output: finished.last_lines(20) });
        }
        let findings = issues.into_iter().filter_map(|issue| {
            // It fails on any finding, unless the project has given some a lesser severity.
            let is_minor = matches!(issue.severity.as_deref(), Some("warning" | "info" | "low" | "minor"));
            Some(Finding {
                file: context.repo_path(&issue.pos.filename)?,
                line: issue.pos.line.max(1),
                rule: issue.from_linter,
                severity: if is_minor { Severity::Warning } else { Severity::Error },
                message: excerpt(&issue.text, 2000),
            })
        });
        Ok(findings.collect())
    }
}
