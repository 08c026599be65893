use std::sync::LazyLock;

use regex::Regex;

use super::EXTENSIONS;
use super::lint_command::{LintCommand, explained};
use crate::engine::model::RepoPath;
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

const SETTINGS: [&str; 2] = ["biome.json", "biome.jsonc"];

/// Biome's JSON report is experimental and differs between versions. Its annotations for GitHub do not.
static ANNOTATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^::(error|warning) title=([^,]*),file=(.*?),line=(\d+),[^:]*::(.*)$").expect("a valid pattern")
});

pub(super) struct Biome;

pub(super) fn command(package: &Package) -> LintCommand {
    let mut command = LintCommand::of(package, "biome", &["check", "ci", "lint"]);
    // Formatting counts only where a script checks it, and does not just rewrite the files.
    let rewrites = ["--write", "--fix", "--apply", "--apply-unsafe"].iter().any(|option| command.has_option(option));
    if !command.is_in_script() {
        command.arguments = vec!["lint".to_owned(), ".".to_owned()];
    } else if rewrites {
        command.arguments[0] = "lint".to_owned();
    }
    command
}

impl Tool for Biome {
    fn name(&self) -> &str {
        "Biome"
    }

    fn program(&self) -> &str {
        "biome"
    }

    fn detect(&self, package: &Package) -> bool {
        SETTINGS.iter().any(|name| package.has(name)) || command(package).is_in_script()
    }
}

impl Checker for Biome {
    fn kind(&self) -> CheckKind {
        CheckKind::Lint
    }

    fn reads(&self, path: &RepoPath) -> bool {
        let others = ["json", "jsonc", "css", "graphql", "vue", "svelte", "astro"];
        EXTENSIONS.contains(&path.extension()) || others.contains(&path.extension())
    }

    fn is_set_by(&self, path: &RepoPath) -> bool {
        SETTINGS.contains(&path.file_name())
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let command = command(context.package);
        let options = "--reporter=github --max-diagnostics=none --colors=off --no-errors-on-unmatched";
        let (finished, printed) = command.run(context, options)?;
        explained(parse(&printed, command.severity_of_warnings(), |file| context.repo_path(file)), &finished)
    }
}

fn parse(printed: &str, of_warnings: Severity, locate: impl Fn(&str) -> Option<RepoPath>) -> Vec<Finding> {
    let finding = |parts: regex::Captures| {
        let is_format = &parts[2] == "format";
        Some(Finding {
            file: locate(&unescape(&parts[3]))?,
            line: parts[4].parse::<u32>().unwrap_or(1).max(1),
            rule: unescape(&parts[2]),
            severity: if &parts[1] == "error" { Severity::Error } else { of_warnings },
            // Biome's own message announces a diff that the annotation lacks.
            message: if is_format { "The file is not formatted".to_owned() } else { unescape(&parts[5]) },
        })
    };
    printed.lines().filter_map(|line| ANNOTATION.captures(line)).filter_map(finding).collect()
}

fn unescape(text: &str) -> String {
    text.replace("%0A", "\n").replace("%0D", "\r").replace("%2C", ",").replace("%3A", ":").replace("%25", "%")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn an_annotation_is_read_back(file in "[a-z][a-z, é]{0,9}", line in 1..9999u32, message in "[a-z:,%0A\n]{0,20}") {
            let escaped = message.replace('%', "%25").replace('\n', "%0A");
            let printed = format!("::warning title=lint/a,file={file},line={line},endLine=1,col=1,endColumn=2::{escaped}\n");
            let finding = Finding { file: file.as_str().into(), line, rule: "lint/a".into(), severity: Severity::Warning, message };
            prop_assert_eq!(parse(&printed, Severity::Warning, |file| Some(file.into())), [finding]);
        }
    }
}
