use super::known::KnownRunner;
use super::launch::Launch;
use super::titles;
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::{Chosen, Package, ToolContext, ToolError, events};

#[rustfmt::skip]
pub(super) const MOCHA: KnownRunner = KnownRunner {
    name: "Mocha",
    programs: &["mocha", "_mocha", "ts-mocha"],
    mode: None,
    settings: &[".mocharc"],
    switches: &[
        "A", "allow-uncaught", "async-only", "b", "bail", "c", "check-leaks", "color", "colors", "enable-source-maps",
        "exit", "expose-gc", "forbid-only", "forbid-pending", "full-trace", "inline-diffs", "p", "parallel", "recursive",
        "S", "sort", "throw-deprecation", "trace-deprecation", "trace-warnings", "w", "watch",
    ],
    single_valued: None,
    subcommands: &[],
    other_commands: &[],
    dropped: &[
        "b", "bail", "c", "color", "colors", "forbid-only", "O", "p", "parallel", "R", "reporter", "reporter-option",
        "reporter-options", "w", "watch",
    ],
    file_arguments_only_filter: false,
    run,
    choose: |chosen, _| Vec::from_iter(filter(chosen)),
};

fn run(context: &ToolContext, launch: &Launch, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
    let reporter = context.write("reporter.cjs", include_str!("mocha_reporter.cjs"))?;
    let mut options: Vec<String> =
        ["--no-bail", "--no-parallel", "--no-forbid-only", "--no-watch"].map(String::from).into();
    options.push(format!("--reporter={}", reporter.display()));
    options.extend(filter(chosen.unwrap_or_default()));
    // Mocha's files share one process and their root hooks, so all of them load, whichever tests run.
    events::read(context, &launch.run(context, &options, None)?)
}

/// With no script and no settings, Mocha looks only in `test/`. If there is no such folder, these are the files to name.
pub(super) fn files_outside_default_folder(package: &Package) -> Vec<String> {
    const BROWSER_TESTS: [&str; 2] = ["@playwright/test", "cy."];
    if !package.snapshot.under(package.path("test").as_str()).is_empty() {
        return Vec::new();
    }
    let is_test = |path: &&RepoPath| {
        ["js", "cjs", "mjs"].contains(&path.extension())
            && [".test", ".spec"].iter().any(|ending| path.stem().ends_with(ending))
            && !path.folder_names().any(|name| ["node_modules", "vendor"].contains(&name))
            && package.snapshot.text(path.as_str()).is_some_and(|text| {
                let mut words = text.split([' ', '\t', '\n', '"', '\'']);
                !words.any(|word| BROWSER_TESTS.iter().any(|sign| word.starts_with(sign)))
            })
    };
    package.files().filter(is_test).map(|path| format!("./{}", package.relative(path))).collect()
}

fn filter(chosen: &[Chosen]) -> Option<String> {
    titles::option("--grep", chosen.iter().map(titles::full))
}
