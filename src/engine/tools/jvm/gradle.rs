use std::collections::BTreeSet;

use super::gradle_install::{USES_WRAPPER, command};
use super::reports::{self, top_class};
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::executor::Watch;
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError};

/// Makes every test task rerun and continue after failures, limited to `SPRAG_TESTS` if that names tests. The log shows
/// progress. Gradle does not pass on a test JVM's thread dump, so that goes to a file in `SPRAG_DUMPS`.
const RUN_ALL: &str = "allprojects { project ->
    project.afterEvaluate {
        project.tasks.withType(Test).all { task ->
            task.ignoreFailures = true
            if (task.hasProperty('failFast')) task.failFast = false
            task.outputs.upToDateWhen { false }
            task.outputs.cacheIf { false }
            task.testLogging.events('started', 'failed')
            task.filter.failOnNoMatchingTests = false
            System.getenv('SPRAG_TESTS').tokenize(',').each { task.filter.includeTestsMatching(it) }
            def dumps = System.getenv('SPRAG_DUMPS')
            if (dumps) {
                task.jvmArgs('-XX:+UnlockDiagnosticVMOptions', '-XX:+LogVMOutput', '-XX:LogFile=' + dumps + '/jvm-%p.log')
            }
        }
    }
}
";

const REPORTS: &str = "test-results";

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
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let uses_wrapper = context.environment.variables.contains_key(USES_WRAPPER)
            || (!context.has_program("gradle") && context.package.has("gradlew"));
        let pattern = |test| {
            if context.mode.runs_only_chosen_tests { exact_pattern(test) } else { format!("*{}*", top_class(test)) }
        };
        let patterns: BTreeSet<_> = chosen.into_iter().flatten().map(pattern).collect();
        let test = command(uses_wrapper).arg("--init-script").arg(context.write("run.gradle", RUN_ALL)?.display());
        let test = test.args(context.package.arguments.flags());
        let test = test.args(["--continue", "test"]).env("SPRAG_TESTS", Vec::from_iter(patterns).join(","));
        let test = if context.mode.runs_only_chosen_tests {
            test.env("SPRAG_DUMPS", context.scratch().display())
        } else {
            test
        };
        let (mut run, finished) = reports::run(context, test.watched(Watch::default().with_stack_dump()), REPORTS)?;
        if finished.stderr.contains("Process 'Gradle Test Executor") {
            run.cut_short = Some("a forked JVM died".into());
        } else if !finished.succeeded() {
            if !finished.stderr.contains("Execution failed for task") || finished.stderr.contains("Could not resolve") {
                return Err(ToolError::unreadable(&finished, "the build could not start"));
            }
            let errors: Vec<&str> = finished.stderr.lines().filter(|line| !line.trim().is_empty()).collect();
            run.load_failures.push(reports::broken_build(context, &errors));
        }
        Ok(run)
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        let finished = context.last_failed_run()?;
        // `CartTest > adds() STARTED`
        let last_started = finished.stdout.lines().rfind(|line| line.ends_with(" STARTED"));
        let open_class = last_started.and_then(|line| line.split(" > ").next());
        let partial = reports::partial_run(context, &finished, REPORTS, open_class.as_slice());
        let files = context.workspace.files(context.scratch());
        let dumps = files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "log"));
        Some(PartialRun { stacks: dumps.filter_map(|file| context.workspace.text(file)).collect(), ..partial })
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        let patterns = chosen.iter().map(|test| format!("--tests={}", exact_pattern(test)));
        let start = [if package.has("gradlew") { "./gradlew" } else { "gradle" }, "test"].map(String::from);
        package.shell_line(
            &start
                .into_iter()
                .chain(package.arguments.options.clone())
                .chain(patterns.collect::<BTreeSet<_>>())
                .collect::<Vec<_>>(),
        )
    }
}

/// Matches the test's method, or its class where only a display name is known.
fn exact_pattern(test: &Chosen) -> String {
    if test.id.groups.is_empty() || test.id.name.contains(' ') {
        return format!("*{}", top_class(test));
    }
    format!("*{}.{}", test.id.groups.join("$"), test.id.name)
}
