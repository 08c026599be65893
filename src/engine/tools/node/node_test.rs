//! Runs tests with Node's built-in runner, `node --test`, and reads the results through Sprag's own reporter.
use super::known::KnownRunner;
use super::launch::Launch;
use super::titles;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::{Chosen, ToolContext, ToolError, events, open_title};

#[rustfmt::skip]
pub(super) const NODE_TEST: KnownRunner = KnownRunner {
    name: "node --test",
    programs: &["node", "tsx"],
    mode: Some("test"),
    settings: &[],
    switches: &[
        "enable-source-maps", "experimental-strip-types", "experimental-test-coverage", "experimental-test-module-mocks",
        "experimental-transform-types", "experimental-vm-modules", "expose-gc", "test", "test-force-exit", "test-only",
        "test-update-snapshots", "trace-warnings", "watch",
    ],
    single_valued: None,
    subcommands: &[],
    other_commands: &[],
    dropped: &["experimental-test-coverage", "test-reporter", "test-reporter-destination", "test-update-snapshots", "watch"],
    file_arguments_only_filter: false,
    run,
    choose: filter,
};

fn run(context: &ToolContext, launch: &Launch, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
    let reporter = write_reporter(context)?;
    let mut options = vec![
        format!("--test-reporter={}", reporter.display()),
        format!("--test-reporter-destination={}", events::file(context).display()),
    ];
    // Run whole files if possible, since Node versions differ in which subtests a pattern selects.
    if context.mode.runs_only_chosen_tests {
        options.extend(filter(chosen.unwrap_or_default(), true));
    }
    let targets = launch.targets_for(context.package, chosen);
    events::read(context, &launch.run(context, &options, targets.as_deref())?)
}

pub(super) fn write_reporter(context: &ToolContext) -> std::io::Result<std::path::PathBuf> {
    context.write("reporter.mjs", include_str!("node_reporter.mjs"))
}

/// The options that select these tests by title. If the runner's own name for a test is unknown, its title in the
/// source is used, and placeholders such as `${name}` match any text.
fn filter(chosen: &[Chosen], _: bool) -> Vec<String> {
    // Node 20 matches a test's own title only.
    let title = |test: &Chosen| match test.native_name {
        "" => open_title::pattern(&test.id.name),
        native => open_title::escape(native),
    };
    Vec::from_iter(titles::option("--test-name-pattern", chosen.iter().map(title)))
}
