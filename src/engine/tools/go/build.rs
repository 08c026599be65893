use crate::engine::model::RepoPath;
use crate::engine::model::test_run::excerpt;
use crate::engine::tools::executor::Command;
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Severity, Tool, ToolContext, ToolError};

pub struct GoBuild;

impl Tool for GoBuild {
    fn name(&self) -> &str {
        "go build"
    }

    fn program(&self) -> &str {
        "go"
    }

    fn detect(&self, _: &Package) -> bool {
        true
    }
}

impl Checker for GoBuild {
    fn kind(&self) -> CheckKind {
        CheckKind::Types
    }

    fn reads(&self, path: &RepoPath) -> bool {
        path.extension() == "go" && !path.stem().ends_with("_test")
    }

    /// Packages that import a broken one are not compiled.
    fn stops_at(&self, _: &Finding) -> bool {
        true
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let build = Command::new("go").args(["build", "-o", "/dev/null"]);
        let mut finished = context.run(build.clone().arg("./..."))?;
        if finished.stderr.contains("too many errors") {
            // Add the flag only on this second run, since it disables the build cache.
            finished = context.run(build.args(["-gcflags=-e", "./..."]))?;
        }
        if finished.succeeded() {
            return Ok(Vec::new());
        }
        let findings = finished.stderr.lines().filter_map(compiler_error).filter_map(|(path, line, message)| {
            let (rule, message) = ("compile".into(), excerpt(message, 2000));
            Some(Finding { file: context.repo_path(path)?, line, rule, severity: Severity::Error, message })
        });
        let findings: Vec<_> = findings.collect();
        if findings.is_empty() {
            Err(ToolError::unreadable(&finished, "it names no error in the code"))
        } else {
            Ok(findings)
        }
    }
}

/// The compiler's only format is `path.go:LINE:COLUMN: message`. Indented lines continue the previous one.
fn compiler_error(line: &str) -> Option<(&str, u32, &str)> {
    let (place, message) = line.split_once(": ").filter(|_| !line.starts_with(char::is_whitespace))?;
    let (path, numbers) = place.split_at(place.find(".go:")? + ".go".len());
    Some((path, numbers.split(':').nth(1)?.parse().ok()?, message))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn an_error_reads_back(path in "[a-zé][a-z /.]{0,8}\\.go", line: u32, column in "(:[0-9]{1,2})?", message in "[a-z: .]{0,20}") {
            let text = format!("{path}:{line}{column}: {message}");
            prop_assert_eq!(compiler_error(&text), Some((&*path, line, &*message)));
            let continued = format!("\t{text}");
            prop_assert_eq!(compiler_error(&continued), None);
        }
    }
}
