use std::collections::BTreeSet;

use super::reports::{self, top_class};
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::installs::gradle::{USES_WRAPPER, command};
use crate::engine::tools::{Chosen, Package, Runner, Site, Tool, ToolError};

/// Has every test task run anew and to its end, on the classes in `SPRAG_CLASSES` if it names any.
const RUN_ALL: &str = "allprojects { project ->
    project.afterEvaluate {
        project.tasks.withType(Test).all { task ->
            task.ignoreFailures = true
            if (task.hasProperty('failFast')) task.failFast = false
            task.outputs.upToDateWhen { false }
            task.outputs.cacheIf { false }
            task.filter.failOnNoMatchingTests = false
            System.getenv('SPRAG_CLASSES').tokenize(',').each { task.filter.includeTestsMatching(it) }
        }
    }
}
";

pub struct Gradle;

impl Tool for Gradle {
    fn name(&self) -> &str {
        "Gradle"
    }

    fn program(&self) -> &str {
        "gradle"
    }

    fn detect(&self, package: &Package) -> bool {
        reports::has_tests(package)
    }
}

impl Runner for Gradle {
    fn run(&self, site: &Site, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let uses_wrapper = site.environment.variables.contains_key(USES_WRAPPER)
            || (!site.has_program("gradle") && site.package.has("gradlew"));
        let classes: BTreeSet<_> = chosen.into_iter().flatten().map(|test| format!("*{}*", top_class(test))).collect();
        let test = command(uses_wrapper).arg("--init-script").arg(site.write("run.gradle", RUN_ALL)?.display());
        let test = test.args(["--continue", "test"]).env("SPRAG_CLASSES", Vec::from_iter(classes).join(","));
        let (mut run, finished) = reports::run(site, test, "test-results")?;
        if finished.stderr.contains("Process 'Gradle Test Executor") {
            run.cut_short = Some("a forked JVM died".into());
        } else if !finished.succeeded() {
            if !finished.stderr.contains("Execution failed for task") || finished.stderr.contains("Could not resolve") {
                return Err(ToolError::unreadable(&finished, "the build could not start"));
            }
            let errors: Vec<&str> = finished.stderr.lines().filter(|line| !line.trim().is_empty()).collect();
            run.load_failures.push(reports::broken_build(site, &errors));
        }
        Ok(run)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        let patterns = chosen.iter().map(|test| match (&test.id.groups[..], &test.id.name) {
            (groups, name) if groups.is_empty() || name.contains(' ') => format!("--tests=*{}", top_class(test)),
            (groups, name) => format!("--tests=*{}.{name}", groups.join("$")),
        });
        let start = [if package.has("gradlew") { "./gradlew" } else { "gradle" }, "test"].map(String::from);
        package.shell_line(&start.into_iter().chain(patterns.collect::<BTreeSet<_>>()).collect::<Vec<_>>())
    }
}
