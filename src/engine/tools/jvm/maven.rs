use std::collections::{BTreeMap, BTreeSet};

use super::maven_install::{UNRESOLVED, test_command};
use super::reports::{self, top_class};
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::executor::Watch;
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError};

/// In a build of several modules, most have none of the chosen tests. The second is for Surefire before version 3.
const ALLOW_NO_MATCH: [&str; 2] = ["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"];

const REPORTS: &str = "surefire-reports";

pub struct Maven;

impl Tool for Maven {
    fn name(&self) -> &str {
        "Maven"
    }

    fn program(&self) -> &str {
        "mvn"
    }

    fn detect(&self, package: &Package) -> bool {
        reports::has_tests(package)
    }
}

impl Runner for Maven {
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let test = test_command(context.has_program("mvn"), context.package.has("mvnw"));
        let mut test = test.args(["--fail-at-end", "-Dsurefire.skipAfterFailureCount=0", "-DtrimStackTrace=false"]);
        if let Some(chosen) = chosen {
            // Whole classes where that will do, since each of Surefire's providers matches methods in its own way.
            let classes = chosen.iter().map(|test| format!("{0},{0}$*", top_class(test)));
            let flag = if context.mode.is_isolating { method_flag(chosen) } else { test_flag(classes) };
            test = test.arg(flag).args(ALLOW_NO_MATCH);
        }
        let (mut run, finished) = reports::run(context, test.watched(Watch::default().with_stack_dump()), REPORTS)?;
        let errors: Vec<&str> =
            finished.stdout.lines().filter_map(|line| line.split_once("[ERROR] ")).map(|it| it.1).collect();
        let from = |words: &str| errors.iter().position(|line| line.contains(words)).map(|first| &errors[first..]);
        let failed_goal =
            from("Failed to execute goal").filter(|lines| !UNRESOLVED.iter().any(|words| lines[0].contains(words)));
        match failed_goal.filter(|_| !finished.succeeded()) {
            _ if from("The forked VM terminated").is_some() => {
                let class = from("Crashed tests:").and_then(|lines| lines.get(1));
                let during = class.map(|class| format!(" during `{}`", class.trim())).unwrap_or_default();
                run.cut_short = Some(format!("a forked JVM died{during}"));
            }
            Some(errors) => run.load_failures.push(reports::broken_build(context, errors)),
            None if !finished.succeeded() => return Err(ToolError::unreadable(&finished, "the build could not start")),
            None => {}
        }
        Ok(run)
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        let finished = context.last_failed_run()?;
        let mut open_classes = Vec::new();
        for line in finished.stdout.lines() {
            if let Some((_, class)) = line.split_once("Running ") {
                open_classes.push(class.trim());
            } else if line.contains("Tests run: ") {
                open_classes.retain(|class| !line.trim_end().ends_with(class));
            }
        }
        let mut partial = reports::partial_run(context, &finished, REPORTS, &open_classes);
        // Surefire diverts what a forked JVM prints natively, such as a thread dump, to these files.
        let files = context.workspace.files(&context.absolute(&context.package.root));
        let dumps = files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "dumpstream"));
        for dump in dumps.filter_map(|file| context.workspace.text(file)) {
            let printed = dump.lines().filter_map(|line| line.split_once(" Stream '")?.1.strip_suffix("'."));
            partial.stacks.extend(printed.flat_map(|line| [line, "\n"]));
        }
        Some(partial)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        let mut words = vec![if package.has("mvnw") { "./mvnw" } else { "mvn" }.to_owned(), "test".into()];
        if !chosen.is_empty() {
            words.push(method_flag(chosen));
            let has_modules = package.text("pom.xml").is_some_and(|pom| pom.contains("<module>"));
            words.extend(ALLOW_NO_MATCH.iter().filter(|_| has_modules).map(|flag| flag.to_string()));
        }
        package.shell_line(&words)
    }

    fn leaves_out(&self, package: &Package) -> Vec<String> {
        let poms = package.files().filter(|path| path.file_name() == "pom.xml");
        let poms: String = poms.filter_map(|path| package.snapshot.text(path.as_str())).collect();
        let mut left_out = Vec::new();
        if poms.contains("maven-failsafe-plugin") {
            left_out.push("Failsafe's integration tests were not run; name `mvn verify` in `guard.tests`".to_owned());
        }
        if poms.contains("jacoco-maven-plugin") && poms.contains("<minimum>") {
            left_out.push("JaCoCo's coverage threshold was not checked".to_owned());
        }
        left_out
    }
}

/// Chooses exactly these methods.
fn method_flag(chosen: &[Chosen]) -> String {
    let mut methods: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for test @ Chosen { id, .. } in chosen {
        let class = if id.groups.is_empty() { top_class(test).to_owned() } else { id.groups.join("$") };
        let method = match id.case {
            _ if id.name.contains(' ') => "*".into(),
            Some(_) => format!("{}*", id.name),
            None => id.name.clone(),
        };
        methods.entry(class).or_default().insert(method);
    }
    test_flag(methods.into_iter().map(|(class, names)| format!("{class}#{}", Vec::from_iter(names).join("+"))))
}

fn test_flag(patterns: impl Iterator<Item = String>) -> String {
    format!("-Dtest={}", Vec::from_iter(patterns.collect::<BTreeSet<_>>()).join(","))
}
