use super::known::KnownRunner;
use super::launch::Launch;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::{Chosen, ToolContext, ToolError, events, open_title};

/// Beyond this many, whole files run, so that the command line stays short.
const MAX_TITLES: usize = 200;

#[rustfmt::skip]
pub(super) const AVA: KnownRunner = KnownRunner {
    name: "AVA",
    programs: &["ava"],
    mode: None,
    settings: &["ava.config."],
    switches: &["color", "fail-fast", "s", "serial", "t", "tap", "u", "update-snapshots", "v", "verbose", "w", "watch"],
    single_valued: None,
    subcommands: &[],
    other_commands: &[],
    dropped: &["color", "fail-fast", "t", "tap", "u", "update-snapshots", "w", "watch"],
    file_arguments_only_filter: false,
    run,
    choose: |chosen, _| filter(chosen),
};

fn run(context: &ToolContext, launch: &Launch, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
    let reporter = context.write("reporter.cjs", include_str!("ava_reporter.cjs"))?;
    let mut options = vec!["--no-fail-fast".to_owned()];
    if context.mode.runs_only_chosen_tests {
        // Sprag's own watch decides whether the test hangs. AVA's time-out would look like a crash.
        options.push("--timeout=24h".to_owned());
    }
    // A macro can give a test another title than the one in its source, so prefer titles that AVA has reported.
    let tests = chosen.unwrap_or_default();
    if context.mode.runs_only_chosen_tests || tests.iter().all(|test| !test.native_name.is_empty()) {
        options.extend(filter(tests));
    }
    // AVA reads a file's name as a glob.
    let is_literal = |file: &String| !file.contains(['[', '(', '{', '*', '?', '!']);
    let targets = launch.targets_for(context.package, chosen).filter(|files| files.iter().all(is_literal));
    events::read(context, &launch.preloading(&reporter).run(context, &options, targets.as_deref())?)
}

fn filter(chosen: &[Chosen]) -> Vec<String> {
    if chosen.len() > MAX_TITLES {
        return Vec::new();
    }
    let option = |test: &Chosen| {
        let title = match test.native_name {
            "" => open_title::wildcard(&test.id.name),
            native => native.to_owned(),
        };
        // In AVA's patterns `!` negates and a backslash escapes. The wildcard matches both.
        format!("--match={}", title.replace(['!', '\\'], "*"))
    };
    chosen.iter().map(option).collect()
}
