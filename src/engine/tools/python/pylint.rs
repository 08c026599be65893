use serde::Deserialize;

use super::{has_section, imports};
use crate::engine::model::RepoPath;
use crate::engine::tools::executor::Command;
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

pub(super) struct Pylint;

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "type")]
    category: String,
    path: String,
    line: Option<u32>,
    #[serde(rename = "message-id")]
    code: String,
    message: String,
}

impl Tool for Pylint {
    fn name(&self) -> &str {
        "Pylint"
    }

    fn program(&self) -> &str {
        "pylint"
    }

    fn detect(&self, package: &Package) -> bool {
        package.has(".pylintrc") || package.has("pylintrc") || has_section(package, "pyproject.toml", "[tool.pylint")
    }
}

impl Checker for Pylint {
    fn kind(&self) -> CheckKind {
        CheckKind::Lint
    }

    fn reads(&self, path: &RepoPath) -> bool {
        path.extension() == "py"
    }

    fn is_slow(&self) -> bool {
        true
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let report = context.scratch().join("pylint.json");
        let command = Command::new("pylint")
            .args(["--recursive=y", "--persistent=n", "--output-format=json"])
            .arg(format!("--output={}", report.display()))
            .arg(".")
            .env("PYTHONPATH", imports::search_path(context));
        let messages: Vec<Message> = context.read_json(&report, &context.run(command)?)?;
        let finding = |message: Message| {
            let is_error = matches!(message.category.as_str(), "fatal" | "error");
            Some(Finding {
                file: context.repo_path(&message.path)?,
                line: message.line.unwrap_or(1).max(1),
                rule: message.code,
                severity: if is_error { Severity::Error } else { Severity::Warning },
                message: message.message,
            })
        };
        Ok(messages.into_iter().filter_map(finding).collect())
    }
}
