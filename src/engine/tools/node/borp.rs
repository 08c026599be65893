//! borp, which starts Node's own test runner and accepts its reporters.

use super::known::KnownRunner;
use super::launch::Launch;
use super::node_test::write_reporter;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::{Chosen, ToolContext, ToolError, events};

#[rustfmt::skip]
pub(super) const BORP: KnownRunner = KnownRunner {
    name: "borp",
    programs: &["borp"],
    mode: None,
    settings: &[".borp.y"],
    switches: &["C", "check-coverage", "coverage", "expose-gc", "o", "only", "T", "w", "watch"],
    single_valued: None,
    subcommands: &[],
    other_commands: &[],
    dropped: &["check-coverage", "coverage", "r", "reporter", "w", "watch"],
    file_arguments_only_filter: false,
    run,
    // It has no option that filters tests by name.
    choose: |_, _| Vec::new(),
};

fn run(context: &ToolContext, launch: &Launch, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
    let option = format!("--reporter={}:{}", write_reporter(context)?.display(), events::file(context).display());
    let targets = launch.targets_for(context.package, chosen);
    events::read(context, &launch.run(context, &[option], targets.as_deref())?)
}
