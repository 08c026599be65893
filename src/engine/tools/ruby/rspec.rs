use std::collections::BTreeSet;

use serde::Deserialize;

use crate::engine::model::TestId;
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::tools::adapter::line_for_each;
use crate::engine::tools::executor::Command;
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError, events, open_title};

const LOAD_ERROR: &str = "An error occurred while loading ";

pub struct Rspec;

#[derive(Deserialize)]
struct Report {
    examples: Vec<Example>,
    messages: Vec<String>,
}

#[derive(Deserialize)]
struct Example {
    file: String,
    line: u32,
    groups: Vec<String>,
    name: String,
    /// `None` if it was not run.
    status: Option<String>,
    seconds: Option<f64>,
    message: String,
    trace: String,
}

impl Tool for Rspec {
    fn name(&self) -> &str {
        "RSpec"
    }

    fn program(&self) -> &str {
        "rspec"
    }

    fn detect(&self, package: &Package) -> bool {
        package.has(".rspec") || package.has("spec/spec_helper.rb")
    }
}

impl Runner for Rspec {
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let package = context.package;
        let mut files = chosen.map(|chosen| chosen.iter().map(|test| test.id.file.clone()).collect::<BTreeSet<_>>());
        let mut load_failures: Vec<LoadFailure> = Vec::new();
        // RSpec runs nothing once a file has failed to load, so it is started again without those.
        loop {
            let is_left = |file: &_| load_failures.iter().all(|failed| failed.scope != *file);
            files
                .iter_mut()
                .for_each(|files| files.retain(|file| is_left(file) && package.snapshot.contains(file.as_str())));
            if files.as_ref().is_some_and(BTreeSet::is_empty) {
                return Ok(TestRun { load_failures, ..TestRun::default() });
            }
            let unloadable: Vec<&str> = load_failures.iter().map(|failed| package.relative(&failed.scope)).collect();
            let excluded = (!unloadable.is_empty()).then(|| format!("--exclude-pattern={}", unloadable.join(",")));
            let named = files.iter().flatten().map(|file| format!("./{}", package.relative(file)));
            let report = run_rspec(context, excluded.into_iter().chain(named), chosen)?;

            let failed: Vec<_> = report.messages.iter().filter_map(|message| load_failure(context, message)).collect();
            let can_go_on =
                !failed.is_empty() && failed.iter().all(|it| it.scope != package.root && is_left(&it.scope));
            let has_failed = !failed.is_empty();
            load_failures.extend(failed);
            if !can_go_on {
                let examples = report.examples.into_iter().filter(|example| example.status.is_some() || !has_failed);
                let results = examples.filter_map(|example| example.into_result(context)).collect();
                // After `exit` in an example RSpec still writes its report, in which the rest look skipped.
                let running = events::partial_run(context).and_then(|mut partial| partial.running.pop());
                let cut_short = running.map(|test| format!("it exited during `{}`", test.id));
                return Ok(TestRun { results, load_failures, cut_short, ..TestRun::default() });
            }
        }
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        events::partial_run(context)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        let start: &[&str] = if package.has("Gemfile") { &["bundle", "exec", "rspec"] } else { &["rspec"] };
        // A title that is a line of code, or is only known at run time, matches nothing.
        let is_title = |title: &String| !title.contains(['{', '$']) && !title.ends_with(" do");
        let pattern = |test: &Chosen| {
            let groups = test.id.groups.last().filter(|group| is_title(group));
            let titles: Vec<_> = groups.into_iter().chain([&test.id.name]).map(|title| regex::escape(title)).collect();
            format!("--example-matches={}$", titles.join(" ?"))
        };
        line_for_each(
            package,
            chosen,
            |test| test.id.file.as_str(),
            |tests| {
                let file = tests.first().map(|test| package.relative(&test.id.file).to_owned());
                let patterns = tests.iter().filter(|_| tests.iter().all(|test| is_title(&test.id.name))).map(pattern);
                start.iter().map(|word| word.to_string()).chain(file).chain(patterns).collect()
            },
        )
    }
}

fn run_rspec(
    context: &ToolContext,
    arguments: impl Iterator<Item = String>,
    chosen: Option<&[Chosen]>,
) -> Result<Report, ToolError> {
    let is_bundled = context.environment.variables.contains_key("BUNDLE_GEMFILE")
        || (context.package.has("Gemfile")
            && context.run(Command::new("bundle").arg("check")).is_ok_and(|it| it.succeeded()));
    let rspec = if is_bundled { Command::new("bundle").args(["exec", "rspec"]) } else { Command::new("rspec") };
    let formatter = context.write("sprag_formatter.rb", include_str!("sprag_formatter.rb"))?;
    let report = context.write("rspec.json", "")?;
    let rspec = rspec.args(["--no-fail-fast", "--order=defined", "--no-color", "--require"]).arg(formatter.display());
    context.workspace.remove(&events::file(context))?;
    let mut rspec = rspec.env(events::VARIABLE, events::file(context).display());
    rspec = rspec.watched(events::watch(context).with_stack_dump());
    if let Some(chosen) = chosen.filter(|_| context.mode.runs_only_chosen_tests) {
        let pattern = |test: &Chosen| {
            let titles = test.id.groups.iter().chain([&test.id.name]).map(|title| title_pattern(title));
            titles.collect::<Vec<_>>().join("\n")
        };
        let patterns: serde_json::Value = chosen.iter().map(pattern).collect();
        rspec = rspec.env("SPRAG_CHOSEN", context.write("chosen.json", patterns.to_string())?.display());
    }
    let finished =
        context.run(rspec.args(["--format=SpragFormatter", "--out"]).arg(report.display()).args(arguments))?;
    // A file that `.rspec` requires is loaded before any formatter, so its load error appears only on standard output.
    match (context.read_json::<Report>(&report, &finished), finished.stdout.split_once(LOAD_ERROR)) {
        (Ok(report), _) if report.messages.iter().any(|message| message.contains(LOAD_ERROR)) => Ok(report),
        (Ok(report), _) if !report.examples.is_empty() => Ok(report),
        (_, Some((_, cause))) => Ok(Report { examples: Vec::new(), messages: vec![format!("{LOAD_ERROR}{cause}")] }),
        (report, None) => report,
    }
}

/// A title with `#{...}` in it is known only at run time.
fn title_pattern(title: &str) -> String {
    open_title::pattern(&title.replace("#{", "${"))
}

/// An error outside any example: in loading a spec file, or else in a helper or a hook that all depend on.
fn load_failure(context: &ToolContext, message: &str) -> Option<LoadFailure> {
    let (heading, cause) = message.trim().split_once('\n')?;
    if !heading.starts_with("An error occurred") && !heading.starts_with("While loading") {
        return None;
    }
    let file = heading.split(' ').map(|word| word.trim_end_matches('.')).find(|word| word.ends_with("_spec.rb"));
    let scope = file.and_then(|file| context.repo_path(file)).unwrap_or_else(|| context.package.root.clone());
    Some(LoadFailure { scope, failure: Failure::new(cause.split("\n# ").next().unwrap_or(cause), cause) })
}

impl Example {
    fn into_result(self, context: &ToolContext) -> Option<TestResult> {
        let outcome = match self.status.as_deref() {
            Some("passed") => Outcome::Passed,
            Some("failed") => Outcome::Failed,
            _ => Outcome::Skipped,
        };
        Some(TestResult {
            line: Some(self.line).filter(|line| *line > 0),
            seconds: self.seconds.unwrap_or(0.0),
            failure: outcome.is_failure().then(|| Failure::new(&self.message, &self.trace)),
            ..TestResult::new(TestId::new(context.repo_path(&self.file)?, self.groups, self.name), outcome)
        })
    }
}
