use std::collections::{BTreeMap, BTreeSet};

use super::failsafe;
use super::maven_install::{UNRESOLVED, for_short_run, test_command};
use super::reports::{self, top_class};
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::executor::{Ending, Finished, Watch};
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError};

/// In a build of several modules, most have none of the chosen tests. The second is for Surefire before version 3.
pub const ALLOW_NO_MATCH: [&str; 2] = ["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"];

/// The plugins that only check or measure the code, by the prefix of their `skip` property.
const CHECKING_PLUGINS: [&str; 10] = [
    "animal.sniffer",
    "checkstyle",
    "enforcer",
    "forbiddenapis",
    "jacoco",
    "japicmp",
    "pmd",
    "rat",
    "spotbugs",
    "spotless.check",
];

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
        // Select whole classes when possible, since each Surefire provider matches method names differently.
        let patterns = if context.mode.runs_only_chosen_tests { method_patterns } else { class_patterns };
        let selection = Selection::of(context.package, chosen, patterns);
        let mut flags = selection.flags;
        if chosen.is_some() {
            flags.extend(ALLOW_NO_MATCH.iter().chain(&failsafe::ALLOW_NO_MATCH).map(|flag| flag.to_string()));
        }
        if !selection.needs_failsafe {
            return build(context, "test", &flags);
        }
        let mut run = build(context, failsafe::PHASE, &flags)?;
        // A module that cannot be packaged must not keep the unit tests of later modules from running.
        if has_modules(context.package) && run.load_failures.iter().any(|failure| failure.scope == context.package.root)
        {
            run.merge(TestRun { results: build(context, "test", &flags)?.results, ..TestRun::default() });
        }
        Ok(run)
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        let crashed = failsafe::crashed_classes(context);
        let finished = match context.last_failed_run() {
            Some(finished) => finished,
            None if crashed.is_empty() => return None,
            None => Finished::unstarted(Ending::Exited(0)),
        };
        let mut open_classes: Vec<&str> = crashed.iter().map(String::as_str).collect();
        for line in finished.stdout.lines() {
            if let Some((_, class)) = line.split_once("Running ") {
                open_classes.push(class.trim());
            } else if line.contains("Tests run: ") {
                open_classes.retain(|class| !line.trim_end().ends_with(class));
            }
        }
        let mut partial = reports::partial_run(context, &finished, REPORTS, &open_classes);
        let integration = reports::partial_run(context, &finished, failsafe::REPORTS, &open_classes).finished;
        partial.finished.extend(integration.into_iter().map(failsafe::marked));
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
        let selection = Selection::of(package, Some(chosen).filter(|chosen| !chosen.is_empty()), method_patterns);
        let phase = if selection.needs_failsafe { "verify" } else { "test" };
        let mut words = vec![if package.has("mvnw") { "./mvnw" } else { "mvn" }.to_owned(), phase.into()];
        words.extend(package.arguments.options.clone());
        words.extend(selection.flags);
        if !chosen.is_empty() && selection.needs_failsafe {
            words.extend(ALLOW_NO_MATCH.iter().chain(&failsafe::ALLOW_NO_MATCH).map(|flag| flag.to_string()));
        } else if !chosen.is_empty() && has_modules(package) {
            words.extend(ALLOW_NO_MATCH.map(String::from));
        }
        package.shell_line(&words)
    }

    fn leaves_out(&self, package: &Package) -> Vec<String> {
        let poms = package.files().filter(|path| path.file_name() == "pom.xml");
        let poms: String = poms.filter_map(|path| package.snapshot.text(path.as_str())).collect();
        let mut left_out = Vec::new();
        if poms.contains("maven-failsafe-plugin") && !failsafe::is_active(package) {
            let remedy = "name `mvn verify` with its profile in `guard.tests`";
            left_out.push(format!(
                "Failsafe's integration tests were not run, since the default build leaves them out; {remedy}"
            ));
        }
        if poms.contains("jacoco-maven-plugin") && poms.contains("<minimum>") {
            left_out.push("JaCoCo's coverage threshold was not checked".to_owned());
        }
        left_out
    }
}

fn build(context: &ToolContext, phase: &str, flags: &[String]) -> Result<TestRun, ToolError> {
    let mut maven = test_command(phase, context.has_program("mvn"), context.package.has("mvnw"));
    // Without a sandbox, the user's own `MAVEN_OPTS` must stay.
    if context.workspace.home().is_some() && !has_modules(context.package) {
        maven = for_short_run(maven, context.environment);
    }
    let test = maven
        .args(["--fail-at-end", "-Dsurefire.skipAfterFailureCount=0", "-Dfailsafe.skipAfterFailureCount=0"])
        .arg("-DtrimStackTrace=false")
        .args(context.package.arguments.flags())
        .args(CHECKING_PLUGINS.iter().filter(|_| context.mode.is_lenient).map(|plugin| format!("-D{plugin}.skip=true")))
        .args(flags);
    let runs_failsafe = phase == failsafe::PHASE;
    if runs_failsafe {
        failsafe::remove_stale(context)?;
    }
    let (mut run, finished) = reports::run(context, test.watched(Watch::default().with_stack_dump()), REPORTS)?;
    if runs_failsafe {
        run.merge(failsafe::read(context, &finished)?);
    }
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

fn has_modules(package: &Package) -> bool {
    package.text("pom.xml").is_some_and(|pom| pom.contains("<module>"))
}

/// The flags that give each chosen test to the plugin that runs it.
struct Selection {
    flags: Vec<String>,
    needs_failsafe: bool,
}

impl Selection {
    fn of(package: &Package, chosen: Option<&[Chosen]>, patterns: fn(&[Chosen]) -> String) -> Self {
        let has_failsafe = failsafe::is_active(package);
        let Some(chosen) = chosen else { return Self { flags: Vec::new(), needs_failsafe: has_failsafe } };
        let (integration, unit): (Vec<Chosen>, Vec<Chosen>) =
            chosen.iter().partition(|test| has_failsafe && failsafe::runs(test));
        let mut flags = Vec::new();
        if unit.is_empty() {
            flags.push(failsafe::NO_UNIT_TESTS.to_owned());
        } else {
            flags.push(format!("-Dtest={}", patterns(&unit)));
        }
        if !integration.is_empty() {
            flags.push(format!("-Dit.test={}", patterns(&integration)));
        }
        Self { flags, needs_failsafe: !integration.is_empty() }
    }
}

fn class_patterns(chosen: &[Chosen]) -> String {
    joined(chosen.iter().map(|test| format!("{0},{0}$*", top_class(test))))
}

/// Chooses exactly these methods.
fn method_patterns(chosen: &[Chosen]) -> String {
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
    joined(methods.into_iter().map(|(class, names)| format!("{class}#{}", Vec::from_iter(names).join("+"))))
}

fn joined(patterns: impl Iterator<Item = String>) -> String {
    Vec::from_iter(patterns.collect::<BTreeSet<_>>()).join(",")
}
