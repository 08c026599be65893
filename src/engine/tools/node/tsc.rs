use std::sync::LazyLock;

use regex::Regex;

use crate::engine::model::RepoPath;
use crate::engine::tools::executor::Command;
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

const SETTINGS: &str = "tsconfig.json";
/// The parser's commonest errors. With any of these, tsc checks no types.
const SYNTAX_ERRORS: [&str; 9] =
    ["TS1002", "TS1003", "TS1005", "TS1109", "TS1110", "TS1127", "TS1128", "TS1136", "TS1160"];

/// tsc has no structured report, but editors rely on this form. Indented lines elaborate, and are left out.
static DIAGNOSTIC: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:(\S.*?)\((\d+),\d+\): )?error (TS\d+): (.*)$").expect("a valid pattern"));

pub(super) struct Tsc;

impl Tool for Tsc {
    fn name(&self) -> &str {
        "tsc"
    }

    fn program(&self) -> &str {
        "tsc"
    }

    fn detect(&self, package: &Package) -> bool {
        // If nested packages have their own `tsconfig.json`, this one usually holds only their shared options, unless
        // it lists files.
        let names_files = |text: String| ["\"include\"", "\"files\""].iter().any(|key| text.contains(key));
        let is_shared = package.nested.iter().any(|inner| package.snapshot.contains(&format!("{inner}/{SETTINGS}")));
        package.text(SETTINGS).is_some_and(|text| !is_shared || names_files(text))
    }
}

impl Checker for Tsc {
    fn kind(&self) -> CheckKind {
        CheckKind::Types
    }

    fn reads(&self, path: &RepoPath) -> bool {
        ["ts", "tsx", "mts", "cts"].contains(&path.extension())
    }

    fn stops_at(&self, finding: &Finding) -> bool {
        finding.file.extension() == "json" || SYNTAX_ERRORS.contains(&finding.rule.as_str())
    }

    fn builds(&self, package: &Package) -> bool {
        package.text(SETTINGS).is_some_and(|text| text.contains("\"references\""))
    }

    fn is_slow(&self) -> bool {
        true
    }

    fn is_incremental(&self) -> bool {
        true
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let has_references = self.builds(context.package);
        let mode = if has_references { "--build" } else { "--noEmit" };
        let report = context.scratch().join("tsc.txt");
        let plain = Command::new("tsc").args([mode, "--pretty", "false"]).stdout_to(&report);
        let run = |command| {
            let finished = context.run(command)?;
            Ok::<_, ToolError>((finished, context.workspace.text(&report).unwrap_or_default()))
        };
        let cache = context.cache_folder().join("tsconfig.tsbuildinfo");
        let incremental = plain.clone().args(["--incremental", "--tsBuildInfoFile"]).arg(cache.display());
        let (mut finished, mut printed) = run(if has_references { plain.clone() } else { incremental })?;
        // Before version 4.0, and with some other options, tsc refuses to be incremental.
        if !has_references && printed.lines().any(|line| line.contains("error TS5") && line.contains("ncremental'")) {
            (finished, printed) = run(plain)?;
        }
        let locate = |file: &str| context.repo_path(file).unwrap_or_else(|| context.package.path(SETTINGS));
        let mut findings = parse(&printed, locate);
        if findings.is_empty() && !finished.succeeded() {
            return Err(ToolError::unreadable(&finished, printed.lines().next().unwrap_or("it printed nothing")));
        }
        // Projects that share a file each report it.
        if has_references {
            findings.sort();
            findings.dedup();
        }
        Ok(findings)
    }
}

fn parse(printed: &str, locate: impl Fn(&str) -> RepoPath) -> Vec<Finding> {
    let finding = |parts: regex::Captures| Finding {
        file: locate(parts.get(1).map_or(SETTINGS, |file| file.as_str())),
        line: parts.get(2).and_then(|line| line.as_str().parse().ok()).unwrap_or(1),
        rule: parts[3].to_owned(),
        severity: Severity::Error,
        message: parts[4].to_owned(),
    };
    printed.lines().filter_map(|line| DIAGNOSTIC.captures(line)).map(finding).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_diagnostic_is_read_once(file in r"[a-z(][a-z()/ é]{0,9}\.ts", line in 1..9999u32, message in r"[A-Z][a-z'():,1 ]{0,30}") {
            let printed = format!("{file}({line},7): error TS2322: {message}\r\n  {file}(1,1): error TS1: why\r\n");
            let finding = Finding { file: file.as_str().into(), line, rule: "TS2322".into(), severity: Severity::Error, message };
            prop_assert_eq!(parse(&printed, |file| file.into()), [finding]);
        }
    }
}
