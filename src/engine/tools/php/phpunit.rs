use std::collections::BTreeSet;

use regex::Regex;

use crate::engine::model::TestId;
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::tools::executor::{Command, Finished, Watch};
use crate::engine::tools::formats::junit::{self, Case};
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError};

/// In the order in which PHPUnit looks for them.
pub const SETTINGS: [&str; 3] = ["phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"];

/// How PHP's and PHPUnit's messages about code that cannot be loaded begin.
const FATAL: [&str; 5] =
    ["Fatal error", "Parse error", "Error in bootstrap", "error occurred inside PHPUnit", "ParseError"];

/// Unlike the JUnit report, this log is written as the tests run.
const PROGRESS_LOG: &str = "teamcity.txt";

pub struct Phpunit;

impl Tool for Phpunit {
    fn name(&self) -> &str {
        "PHPUnit"
    }

    fn program(&self) -> &str {
        "phpunit"
    }

    fn detect(&self, _: &Package) -> bool {
        true
    }
}

impl Runner for Phpunit {
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let (report, mut run) = (context.scratch().join("phpunit.xml"), TestRun::default());
        // No flag disables stopping at the first failure, so edit a copy of the settings. It goes beside the original,
        // since its paths are relative.
        let settings = SETTINGS.iter().find_map(|name| context.package.text(name)).unwrap_or_default();
        let early_stops = Regex::new(r#"\bstopOn\w+\s*=\s*("[^"]*"|'[^']*')"#).expect("a valid pattern");
        let copy = context.absolute(&context.package.path(".sprag-phpunit.xml"));
        context.workspace.write(&copy, early_stops.replace_all(&settings, "").as_bytes())?;
        let phpunit = Command::new("phpunit").args(["--order-by=default", "--do-not-cache-result", "--no-coverage"]);
        let phpunit = phpunit.arg("--configuration").arg(copy.display()).arg("--log-junit").arg(report.display());
        let log = context.scratch().join(PROGRESS_LOG);
        let phpunit = phpunit.arg("--log-teamcity").arg(log.display()).watched(Watch::file(log).with_stack_dump());
        let phpunit = if context.mode.runs_only_chosen_tests { with_stack_dump(context, phpunit)? } else { phpunit };
        let finished = context.run(phpunit.args(chosen.and_then(filter)));
        context.workspace.remove(&copy)?;
        let finished = finished?;
        match junit::cases(context, &report, &finished) {
            Ok(cases) => cases.into_iter().for_each(|case| add(context, case, &mut run)),
            Err(error) => run.load_failures.push(fatal_error(context, &finished).ok_or(error)?),
        }
        Ok(run)
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        let log = context.workspace.text(&context.scratch().join(PROGRESS_LOG))?;
        let last = log.lines().rfind(|line| line.contains("[testStarted ") || line.contains("[testFinished "))?;
        // `locationHint='php_qn://tests/CartTest.php::\Shop\CartTest::testAdds with data set #1'`
        let (_, location) = last.split_once("php_qn://")?;
        let mut parts = location.split('\'').next()?.splitn(3, "::");
        let file = context.repo_path(parts.next()?)?;
        let class = parts.next()?.rsplit('\\').next()?.to_owned();
        let name = parts.next()?.split(' ').next()?;
        let running = TestResult::new(TestId::new(file, vec![class], name), Outcome::Errored);
        Some(PartialRun { running: vec![running], ..PartialRun::default() })
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        let manifest = package.text("composer.json").unwrap_or_default();
        if manifest.contains("pestphp/pest") {
            let files: BTreeSet<&str> = chosen.iter().map(|test| package.relative(&test.id.file)).collect();
            return package.shell_line(&["vendor/bin/pest"].into_iter().chain(files).collect::<Vec<_>>());
        }
        let is_installed = manifest.contains("phpunit/phpunit");
        let program = if is_installed { "vendor/bin/phpunit" } else { "phpunit" };
        package.shell_line(&[program.to_owned()].into_iter().chain(filter(chosen)).collect::<Vec<_>>())
    }
}

fn with_stack_dump(context: &ToolContext, phpunit: Command) -> Result<Command, ToolError> {
    let script = context.write("stack_dump.php", include_str!("stack_dump.php"))?;
    context.write("stack_dump.ini", format!("auto_prepend_file=\"{}\"\n", script.display()))?;
    // An empty entry stands for PHP's own folder of settings.
    let own = context.environment.variables.get("PHP_INI_SCAN_DIR").map_or("", String::as_str);
    Ok(phpunit.env("PHP_INI_SCAN_DIR", format!("{own}:{}", context.scratch().display())))
}

fn filter(chosen: &[Chosen]) -> Option<String> {
    let class = |test: &Chosen| test.id.groups.last().map(|class| regex::escape(class)).unwrap_or_default();
    let names: BTreeSet<_> =
        chosen.iter().map(|test| format!("{}::{}", class(test), regex::escape(&test.id.name))).collect();
    (!names.is_empty()).then(|| format!(r"--filter=/({})\b/", Vec::from_iter(names).join("|")))
}

/// A fatal error ends the whole process before it writes any report.
fn fatal_error(context: &ToolContext, finished: &Finished) -> Option<LoadFailure> {
    let output = format!("{}\n{}", finished.stderr, finished.stdout);
    // That is a crash in the middle of a test, not code that cannot be loaded.
    if ["Allowed memory size", "Maximum execution time"].iter().any(|words| output.contains(words)) {
        return None;
    }
    let cause = &output[FATAL.iter().filter_map(|words| output.find(words)).min()?..];
    let message = cause.split("Stack trace").next().unwrap_or(cause).lines().take(4).collect::<Vec<_>>().join("\n");
    Some(LoadFailure { scope: context.package.root.clone(), failure: Failure::new(&message, cause) })
}

fn add(context: &ToolContext, mut case: Case, run: &mut TestRun) {
    let class = case.class.rsplit(['.', '\\']).next().unwrap_or("").to_owned();
    let written_in = case.file.as_ref().and_then(|file| context.repo_path(file));
    // An inherited test is reported with the file of its parent class.
    let own = written_in.clone().filter(|file| file.stem() == class);
    let own =
        own.or_else(|| context.package.files().find(|file| file.stem() == class && file.extension() == "php").cloned());
    case.line = case.line.filter(|_| own.is_none() || own == written_in);
    let file = own.or(written_in).unwrap_or_else(|| context.package.root.clone());
    let (name, data_set) = case.name_and_parameters();
    let id = TestId { file, groups: vec![class], name: name.to_owned(), case: data_set.map(str::to_owned) };
    if let Some(Failure { trace, .. }) = case.failure.take() {
        // The text begins with the test's name and ends with the stack.
        let told = trace.split_once('\n').map_or(&*trace, |(_, rest)| rest);
        case.failure = Some(Failure::new(told.split("\n\n/").next().unwrap_or(told), &trace));
        // PHPUnit reports every exception other than a failed assertion as an error, so an error does not imply that
        // set-up failed. Treat it as an ordinary failure.
        case.outcome = Outcome::Failed;
    }
    run.results.push(case.into_result(id));
}
