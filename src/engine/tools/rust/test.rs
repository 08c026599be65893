use std::collections::BTreeMap;

use super::command_line::{self, is_doctest};
use super::messages::Build;
use super::{cargo, libtest, stacks};
use crate::engine::model::test_run::{Failure, LoadFailure, TestRun};
use crate::engine::tools::executor::{Command, Watch};
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError};

pub struct CargoTest;

impl Tool for CargoTest {
    fn name(&self) -> &str {
        "cargo test"
    }

    fn program(&self) -> &str {
        "cargo"
    }

    fn detect(&self, _: &Package) -> bool {
        true
    }
}

impl Runner for CargoTest {
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let (test, mut run) = (test_command(context, chosen)?, TestRun::default());
        let targets = chosen.and_then(|chosen| command_line::targets(context.package, chosen)).unwrap_or_default();
        let mut build = Build::run(context, test.clone().arg("--workspace").args(&targets))?;
        if build.has_succeeded.is_none() && !targets.is_empty() {
            // Cargo does not know such a target, or the workflow's flags rule it out.
            build = Build::run(context, test.clone().arg("--workspace"))?;
        }
        match build.has_succeeded {
            Some(true) => return libtest::read(context, &build, &mut run).map(|()| run),
            None => return Err(ToolError::unreadable(&build.finished, "it did not begin to build")),
            Some(false) => {}
        }
        // `cargo test` runs nothing if anything fails to build, so find out what does build and run that.
        let build = Build::run(context, cargo(context, "build").args(["--workspace", "--tests", "--keep-going"]))?;
        run.load_failures = build_failures(context, &build);
        for arguments in built_targets(context, &build) {
            libtest::read(context, &Build::run(context, test.clone().args(arguments))?, &mut run)?;
        }
        Ok(run)
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        libtest::partial_run(context, &Build::read(context, context.last_failed_run()?).ok()?)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        command_line::of(package, chosen)
    }
}

fn filter<'a>(test: &Chosen<'a>) -> &'a str {
    // Filtering by one case's name would leave out the other cases.
    if test.native_name.ends_with(&test.id.name) { test.native_name } else { &test.id.name }
}

fn test_command(context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<Command, ToolError> {
    let filters = chosen.into_iter().flatten().map(|test| format!("{}\n", filter(test)));
    let mut filters: String = filters.collect();
    // A filter otherwise matches every test whose name contains it.
    let has_full_name = |test: &Chosen| filter(test) == test.native_name;
    if context.mode.runs_only_chosen_tests && chosen.is_some_and(|chosen| chosen.iter().all(has_full_name)) {
        filters.push_str("--exact\n");
    }
    context.write("filters", filters)?;
    let harness = context.write("harness.sh", include_str!("harness.sh"))?.display().to_string();
    context.run(Command::new("chmod").args(["+x", &harness]))?;
    let runner = format!("--config=target.'cfg(all())'.runner=[{}]", toml::Value::from(harness.as_str()));
    let test = cargo(context, "test").args(["--no-fail-fast", &runner]).env("RUSTDOC", harness);
    let test = test.args(context.package.arguments.flags()).watched(Watch::file(Build::log(context)).with_stack_dump());
    let test = stacks::dump_if_isolating(context, test)?;
    let is_asked_for = context.environment.variables.contains_key("RUST_BACKTRACE");
    let test = if context.mode.skips_traces && !is_asked_for { test.env("RUST_BACKTRACE", 0) } else { test };
    let skips_doctests = chosen.is_some_and(|chosen| !chosen.iter().any(is_doctest));
    Ok(test.env("SPRAG_INSIDE", "").env("SPRAG_SKIP_DOCTESTS", if skips_doctests { "1" } else { "" }))
}

/// One failure for each integration test that does not compile. Any other error may stop all of the workspace's tests.
fn build_failures(context: &ToolContext, build: &Build) -> Vec<LoadFailure> {
    let mut failures = BTreeMap::new();
    for (target, error) in build.errors() {
        let own = context.repo_path(&target.src_path).filter(|_| target.kind == ["test"]);
        let scope = own.map(|file| if file.stem() == "main" { file.parent() } else { file });
        let failure = Failure::new(&error.message, error.rendered.as_deref().unwrap_or(""));
        failures.entry(scope.unwrap_or_else(|| context.package.root.clone())).or_insert(failure);
    }
    if failures.is_empty() && !build.finished.succeeded() {
        let first = build.finished.stderr.lines().find(|line| line.starts_with("error")).unwrap_or("The build failed");
        failures.insert(context.package.root.clone(), Failure::new(first, &build.finished.last_lines(40)));
    }
    failures.into_iter().map(|(scope, failure)| LoadFailure { scope, failure }).collect()
}

/// The arguments of each `cargo test` needed to run the targets that were built.
fn built_targets(context: &ToolContext, build: &Build) -> Vec<Vec<String>> {
    let mut commands: BTreeMap<(&str, bool), Vec<String>> = BTreeMap::new();
    for artifact in
        build.artifacts.iter().filter(|it| it.profile.test && context.repo_path(&it.manifest_path).is_some())
    {
        let flag = match artifact.target.kind.first().map_or("lib", String::as_str) {
            kind @ ("test" | "bin" | "example" | "bench") => format!("--{kind}={}", artifact.target.name),
            _ => "--lib".into(),
        };
        commands.entry((&artifact.manifest_path, false)).or_default().push(flag);
        if artifact.target.doctest {
            commands.insert((&artifact.manifest_path, true), vec!["--doc".into()]);
        }
    }
    commands
        .into_iter()
        .map(|((manifest, _), flags)| [vec![format!("--manifest-path={manifest}")], flags].concat())
        .collect()
}
