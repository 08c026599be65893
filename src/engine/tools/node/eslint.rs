use serde::Deserialize;

use super::EXTENSIONS;
use super::manifest::Manifest;
use crate::engine::model::RepoPath;
use crate::engine::tools::executor::Command;
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

/// Text in the settings that indicates rules which use types or follow imports.
const CROSS_FILE_SIGNS: [&str; 6] = ["project", "TypeChecked", "type-check", "import/", "import-x/", "plugin-import"];

pub(super) struct Eslint;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FileReport {
    file_path: String,
    messages: Vec<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    rule_id: Option<String>,
    severity: u8,
    message: String,
    line: Option<u32>,
    #[serde(default)]
    fatal: bool,
}

fn settings(package: &Package) -> String {
    let is_settings = |name: &&str| name.starts_with("eslint.config.") || name.starts_with(".eslintrc");
    let files = package.files().map(|path| package.relative(path)).filter(is_settings);
    let inline = Manifest::of(package).field("eslintConfig").map(ToString::to_string);
    files.filter_map(|name| package.text(name)).chain(inline).collect()
}

impl Tool for Eslint {
    fn name(&self) -> &str {
        "ESLint"
    }

    fn program(&self) -> &str {
        "eslint"
    }

    fn detect(&self, package: &Package) -> bool {
        package.has_file_starting("eslint.config.")
            || package.has_file_starting(".eslintrc")
            || Manifest::of(package).field("eslintConfig").is_some()
    }
}

impl Checker for Eslint {
    fn kind(&self) -> CheckKind {
        CheckKind::Lint
    }

    fn reads(&self, path: &RepoPath) -> bool {
        EXTENSIONS.contains(&path.extension()) || ["vue", "svelte"].contains(&path.extension())
    }

    fn works_file_by_file(&self, package: &Package) -> bool {
        let settings = settings(package);
        !CROSS_FILE_SIGNS.iter().any(|sign| settings.contains(sign))
    }

    fn is_set_by(&self, path: &RepoPath) -> bool {
        ["eslint.config.", ".eslintrc"].iter().any(|start| path.file_name().starts_with(start))
    }

    fn is_slow(&self) -> bool {
        true
    }

    fn check(&self, context: &ToolContext, files: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let report = context.scratch().join("eslint.json");
        let mut command = Command::new("eslint").arg("--format=json");
        let mut targets = context.targets(files);
        if !context.package.has_file_starting("eslint.config.") {
            // The legacy config format does not say which files it applies to, and would parse any file as JavaScript.
            let settings = settings(context.package);
            let extensions_by_keyword =
                [("typescript", ["ts", "tsx"].as_slice()), ("vue", &["vue"]), ("react", &["jsx"])];
            let mentioned = extensions_by_keyword.into_iter().filter(|(keyword, _)| settings.contains(keyword));
            let further = mentioned.flat_map(|(_, extensions)| extensions);
            let extensions: Vec<&str> = ["js", "cjs", "mjs"].iter().chain(further).copied().collect();
            targets.retain(|target| target == "." || extensions.contains(&RepoPath::new(target).extension()));
            command = command.arg(format!("--ext=.{}", extensions.join(",."))).env("ESLINT_USE_FLAT_CONFIG", false);
        }
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        let command = command.args(targets).stdout_to(&report);
        let mut finished = context.run(command.clone().arg("--no-error-on-unmatched-pattern"))?;
        // ESLint before 6.8 does not know the option.
        if finished.stderr.contains("Invalid option '--error-on-unmatched-pattern'") {
            finished = context.run(command)?;
        }
        Ok(findings(context, context.read_json(&report, &finished)?))
    }
}

pub(super) fn findings(context: &ToolContext, files: Vec<FileReport>) -> Vec<Finding> {
    let located = files.into_iter().filter_map(|file| Some((context.repo_path(&file.file_path)?, file.messages)));
    located.flat_map(|(file, messages)| messages.into_iter().filter_map(move |at| finding(&file, at))).collect()
}

fn finding(file: &RepoPath, message: Message) -> Option<Finding> {
    let rule = match message.rule_id {
        Some(rule) => rule,
        None if message.fatal => "syntax".into(),
        None if message.message.starts_with("File ignored") => return None,
        None => "directive".into(),
    };
    let severity = if message.severity > 1 { Severity::Error } else { Severity::Warning };
    Some(Finding {
        file: file.clone(),
        line: message.line.unwrap_or(1).max(1),
        rule,
        severity,
        message: message.message,
    })
}
