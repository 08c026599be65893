use std::collections::BTreeSet;
use std::iter::successors;

use super::cargo;
use super::messages::{Build, CargoTarget, Diagnostic};
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::excerpt;
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

const EVERYTHING: [&str; 3] = ["--workspace", "--all-targets", "--keep-going"];

pub struct CargoCheck;

impl Tool for CargoCheck {
    fn name(&self) -> &str {
        "cargo check"
    }

    fn program(&self) -> &str {
        "cargo"
    }

    fn detect(&self, _: &Package) -> bool {
        true
    }
}

impl Checker for CargoCheck {
    fn kind(&self) -> CheckKind {
        CheckKind::Types
    }

    fn reads(&self, path: &RepoPath) -> bool {
        path.extension() == "rs"
    }

    /// After an error, the compiler skips its later passes, and cargo skips the crates that depend on this one.
    fn stops_at(&self, finding: &Finding) -> bool {
        finding.severity == Severity::Error
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        findings(context, &Build::run(context, cargo(context, "check").args(EVERYTHING))?)
    }
}

pub struct Clippy;

impl Tool for Clippy {
    fn name(&self) -> &str {
        "Clippy"
    }

    fn program(&self) -> &str {
        "cargo-clippy"
    }

    /// Clippy runs only if the project itself uses it.
    fn detect(&self, package: &Package) -> bool {
        let is_sign = |path: &&RepoPath| {
            ["Cargo.toml", "lib.rs", "main.rs", "Makefile", "justfile", ".pre-commit-config.yaml"]
                .contains(&path.file_name())
                || path.stem() == "rust-toolchain"
        };
        let workflows = package.snapshot.under(".github/workflows").iter().map(|entry| &entry.path);
        let mut signs = package.files().filter(is_sign).chain(workflows);
        package.has("clippy.toml")
            || package.has(".clippy.toml")
            || signs.any(|path| package.snapshot.text(path.as_str()).is_some_and(|text| text.contains("clippy")))
    }
}

impl Checker for Clippy {
    fn kind(&self) -> CheckKind {
        CheckKind::Lint
    }

    fn reads(&self, path: &RepoPath) -> bool {
        path.extension() == "rs"
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let build = Build::run(context, cargo(context, "clippy").args(EVERYTHING))?;
        let is_absent =
            ["no such command", "is not installed"].iter().any(|words| build.finished.stderr.contains(words));
        if build.has_succeeded.is_none() && is_absent {
            return Err(ToolError::Missing);
        }
        let is_clippys =
            |diagnostic: &Diagnostic| diagnostic.code.as_ref().is_some_and(|it| it.code.starts_with("clippy::"));
        let is_leaf =
            |target: &CargoTarget| target.kind.iter().any(|kind| ["test", "bench", "example"].contains(&kind.as_str()));
        if build.errors().any(|(target, error)| !is_clippys(error) && !is_leaf(target)) {
            let output = build.finished.last_lines(5);
            return Err(ToolError::Unreadable { cause: "cannot check code that does not compile".into(), output });
        }
        Ok(findings(context, &build)?.into_iter().filter(|finding| finding.rule.starts_with("clippy::")).collect())
    }
}

fn findings(context: &ToolContext, build: &Build) -> Result<Vec<Finding>, ToolError> {
    // Many projects have benchmarks that compile only on nightly.
    let is_nightly = |(target, error): &&(CargoTarget, Diagnostic)| {
        target.kind == ["bench"] && error.code.as_ref().is_some_and(|code| code.code == "E0554")
    };
    let nightly: Vec<_> = build.errors().filter(is_nightly).map(|(target, _)| &target.src_path).collect();
    let diagnostics = build.diagnostics.iter().filter(|(target, _)| !nightly.contains(&&target.src_path));
    // A library is compiled with and without its tests, so each diagnostic appears twice.
    let unique: BTreeSet<_> = diagnostics.filter_map(|(target, it)| finding(context, target, it)).collect();
    let is_explained = !nightly.is_empty() || unique.iter().any(|(finding, _)| finding.severity == Severity::Error);
    if !build.finished.succeeded() && !is_explained {
        return Err(ToolError::unreadable(&build.finished, "it names no error in the code"));
    }
    Ok(unique.into_iter().map(|(finding, _)| finding).collect())
}

/// Returns the finding and its column.
fn finding(context: &ToolContext, target: &CargoTarget, diagnostic: &Diagnostic) -> Option<(Finding, u32)> {
    let primary = diagnostic.spans.iter().find(|span| span.is_primary)?;
    // Inside another crate's macro, the place that matters is the call.
    let mut spans = successors(Some(primary), |span| Some(&span.expansion.as_ref()?.span));
    let tracked = |path: &str| context.repo_path(path).filter(|file| context.package.snapshot.contains(file.as_str()));
    let place = spans.find_map(|span| Some((tracked(&span.file_name)?, span.line_start, span.column_start)));
    let (file, line, column) = place.or_else(|| Some((tracked(&target.src_path)?, 1, 1)))?;
    let severity = match diagnostic.level.as_str() {
        "warning" => Severity::Warning,
        level if level.starts_with("error") => Severity::Error,
        _ => return None,
    };
    let rule = diagnostic.code.as_ref().map_or("rustc", |code| &code.code).to_owned();
    Some((Finding { file, line, rule, severity, message: excerpt(&diagnostic.message, 2000) }, column))
}
