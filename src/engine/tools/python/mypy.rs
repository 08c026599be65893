use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::{has_section, imports, is_source};
use crate::engine::model::RepoPath;
use crate::engine::tools::executor::{Command, Ending, Finished};
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

const SECTIONS: [(&str, &str); 4] =
    [("mypy.ini", "[mypy"), (".mypy.ini", "[mypy"), ("pyproject.toml", "[tool.mypy"), ("setup.cfg", "[mypy")];

/// Before 1.11 mypy has no JSON output, and later versions still print fatal errors in this format.
static PLAIN_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.+?):(?:(\d+):)?(?:\d+:)* error: (.*?)(?:  \[([\w-]+)\])?$").expect("a valid pattern")
});

pub(super) struct Mypy;

#[derive(Debug, PartialEq, Deserialize)]
struct Message {
    file: String,
    line: i64,
    message: String,
    code: Option<String>,
    severity: String,
}

impl Tool for Mypy {
    fn name(&self) -> &str {
        "mypy"
    }

    fn program(&self) -> &str {
        "mypy"
    }

    fn detect(&self, package: &Package) -> bool {
        package.has("mypy.ini") || SECTIONS.iter().any(|(file, header)| has_section(package, file, header))
    }
}

impl Checker for Mypy {
    fn kind(&self) -> CheckKind {
        CheckKind::Types
    }

    fn reads(&self, path: &RepoPath) -> bool {
        is_source(path)
    }

    fn stops_at(&self, finding: &Finding) -> bool {
        finding.rule == "syntax" && !finding.message.contains("type comment")
    }

    fn is_slow(&self) -> bool {
        true
    }

    fn is_incremental(&self) -> bool {
        true
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let mut last_refusal = None;
        for targets in attempts(context.package) {
            let (finished, findings) = run(context, &targets)?;
            let has_checked = finished.succeeded() || (finished.ending == Ending::Exited(1) && !findings.is_empty());
            if has_checked || findings.iter().any(|finding| self.stops_at(finding)) {
                return Ok(findings);
            }
            let said: Vec<String> = findings.iter().map(|at| format!("{}: {}", at.file, at.message)).collect();
            last_refusal = Some(format!("{}\n{}", said.join("\n"), finished.last_lines(20)));
        }
        let cause = "stopped before checking anything; name what to check as `files` in its settings".into();
        Err(ToolError::Unreadable { cause, output: last_refusal.unwrap_or_default() })
    }
}

/// The lists of targets to try, best first. Fallbacks are needed because mypy rejects a tree in which two files have
/// the same module name.
fn attempts(package: &Package) -> Vec<Vec<String>> {
    let packages = package.files().filter_map(|path| package.relative(path).strip_suffix("/__init__.py"));
    let packages = packages.filter(|folder| !folder.contains('/') && !folder.starts_with("test")).map(String::from);
    let sources = imports::source_folders(package).into_iter().map(|folder| package.relative(&folder).to_owned());
    let own_code: Vec<String> = sources.chain(packages).collect();
    let named =
        [usual_targets(package), vec![".".to_owned()], own_code].into_iter().filter(|targets| !targets.is_empty());
    names_its_targets(package).then(Vec::new).into_iter().chain(named).collect()
}

/// The paths that the project's own scripts give to mypy, and the options that limit how far it checks. Its tests are
/// often not among them.
fn usual_targets(package: &Package) -> Vec<String> {
    let workflows = package.snapshot.under(".github/workflows").iter().filter(|_| package.root.is_root());
    let scripts = ["Makefile", "tox.ini", "justfile"].into_iter().chain(workflows.map(|entry| entry.path.as_str()));
    let text = scripts.filter_map(|name| package.text(name)).collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    let is_target = |word: &&str| {
        let is_folder = !package.snapshot.under(package.path(word).as_str()).is_empty();
        !word.starts_with(['-', '/'])
            && !word.contains("..")
            && (is_folder || word.ends_with(".py") && package.has(word))
    };
    // A command whose failure is ignored checks code that is not expected to pass yet.
    let is_binding = |line: &&str| !line.contains("install") && !line.contains("||") && !line.starts_with("\t-");
    let commands = text.lines().filter(is_binding).map(str::split_whitespace);
    let arguments: Vec<&str> = commands
        .flat_map(|words| words.skip_while(|word| *word != "mypy").skip(1).take_while(|word| *word != "&&"))
        .collect();
    let targets: BTreeSet<&str> =
        arguments.iter().copied().filter(is_target).map(|word| word.trim_end_matches('/')).collect();
    let limits_checking = |word: &&&str| word.starts_with("--follow-imports=") || **word == "--ignore-missing-imports";
    let options = arguments.iter().filter(limits_checking).filter(|_| !targets.is_empty());
    options.chain(&targets).map(|word| word.replace(['"', '\''], "")).collect()
}

fn names_its_targets(package: &Package) -> bool {
    SECTIONS.iter().any(|(file, header)| {
        let text = package.text(file).unwrap_or_default();
        let section = text.lines().skip_while(|line| line.trim() != format!("{header}]")).skip(1);
        let mut keys = section.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
        keys.any(|(key, _)| matches!(key.trim(), "files" | "packages" | "modules"))
    })
}

fn run(context: &ToolContext, targets: &[String]) -> Result<(Finished, Vec<Finding>), ToolError> {
    let report = context.scratch().join("mypy.txt");
    let command = Command::new("mypy")
        .args(["--no-pretty", "--no-color-output", "--no-error-summary", "--show-error-codes"])
        .arg("--soft-error-limit=-1")
        // Not /dev/null: with `num_workers`, mypy's processes share their results through the cache.
        .arg(format!("--cache-dir={}", context.cache_folder().join("mypy").display()))
        .args(targets)
        .stdout_to(&report);
    let mut finished = context.run(command.clone().arg("--output=json"))?;
    if finished.stderr.contains("--output=json") {
        finished = context.run(command)?;
    }
    let printed = context.workspace.text(&report).unwrap_or_default();
    let finding = |message: Message| {
        Some(Finding {
            file: context.repo_path(&message.file)?,
            line: u32::try_from(message.line).unwrap_or(1).max(1),
            rule: message.code.unwrap_or_else(|| "error".into()),
            severity: Severity::Error,
            message: message.message,
        })
    };
    let findings: Vec<Finding> = printed.lines().filter_map(parse_error).filter_map(finding).collect();
    // Status 2 means that an error kept mypy from checking. Other targets would not help if it lies in a dependency.
    if finished.ending == Ending::Exited(2)
        && findings.is_empty()
        && let Some(error) = printed.lines().filter_map(parse_error).find(|it| it.code.as_deref() == Some("syntax"))
    {
        let file = error.file.rsplit("site-packages/").next().unwrap_or_default();
        let cause = format!("cannot parse `{file}`, which is outside the repository: {}", error.message);
        return Err(ToolError::Unreadable { cause, output: String::new() });
    }
    Ok((finished, findings))
}

fn parse_error(line: &str) -> Option<Message> {
    if line.starts_with('{') {
        return serde_json::from_str(line).ok().filter(|message: &Message| message.severity == "error");
    }
    let parts = PLAIN_ERROR.captures(line)?;
    Some(Message {
        file: parts[1].to_owned(),
        line: parts.get(2).and_then(|line| line.as_str().parse().ok()).unwrap_or(1),
        message: parts[3].to_owned(),
        code: parts.get(4).map(|code| code.as_str().to_owned()),
        severity: "error".into(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn both_forms_read_alike(file in "[a-zé /]{1,9}\\.py", line in 1..9999i64, message in r#"[A-Z][a-z":\[\]]{1,20}"#) {
            let json = serde_json::json!({"file": file, "line": line, "message": message, "code": "arg-type", "severity": "error"});
            let plain = parse_error(&format!("{file}:{line}:7: error: {message}  [arg-type]"));
            prop_assert!(plain.is_some());
            prop_assert_eq!(plain, parse_error(&json.to_string()));
        }
    }
}
