use super::known::KnownRunner;
use super::launch::{Coverage, Launch};
use super::titles;
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::{Chosen, Package, ToolContext, ToolError, events};

#[rustfmt::skip]
pub(super) const VITEST: KnownRunner = KnownRunner {
    name: "Vitest",
    programs: &["vitest"],
    mode: None,
    settings: &["vitest.config.", "vitest.workspace."],
    switches: &[
        "allowOnly", "coverage", "dom", "globals", "isolate", "passWithNoTests", "run", "silent", "typecheck", "u", "ui",
        "update", "w", "watch",
    ],
    single_valued: None,
    subcommands: &["run", "watch", "dev"],
    other_commands: &[],
    dropped: &[
        "allowOnly", "bail", "changed", "coverage", "outputFile", "passWithNoTests", "reporter", "run", "u", "ui",
        "update", "w", "watch", "no-watch", "no-coverage",
    ],
    file_arguments_only_filter: true,
    run,
    choose: |chosen, _| ["--run".into()].into_iter().chain(filter(chosen)).collect(),
};

/// Whether the package's config extends that of a parent folder that lists Vitest projects. Such a config works only
/// from the parent folder, and the parent's test run includes this package.
pub(super) fn is_run_from_above(package: &Package) -> bool {
    let settings = |package: &Package| {
        ["ts", "mts", "js", "mjs"].iter().find_map(|ending| package.text(&format!("vitest.config.{ending}")))
    };
    let lists_projects = |root| {
        let outer = package.at(&RepoPath::new(root));
        outer.has("package.json") && settings(&outer).is_some_and(|text| text.contains("projects:"))
    };
    settings(package).is_some_and(|text| text.contains("../vitest.config"))
        && package.root.ancestors().any(lists_projects)
}

fn run(context: &ToolContext, launch: &Launch, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
    // Recent Vites refuse to load a file from outside the project. One under `node_modules` is left to Node.
    let reporter = context.write("node_modules/reporter.mjs", include_str!("vitest_reporter.mjs"))?;
    let mut options: Vec<String> = ["--run", "--allowOnly", "--passWithNoTests", "--bail=0"].map(String::from).into();
    if launch.coverage == Coverage::Dropped {
        options.push("--coverage.enabled=false".into());
    }
    options.push(format!("--reporter={}", reporter.display()));
    options.extend((!launch.mentions("--sequence.seed")).then(|| "--sequence.seed=1".into()));
    options.extend(filter(chosen.unwrap_or_default()));
    let targets = launch.targets_for(context.package, chosen);
    let mut finished = launch.run(context, &options, targets.as_deref())?;
    // Before 0.31, Vitest never bails, and refuses the option.
    if !finished.succeeded() && finished.stderr.contains("Unknown option `--bail`") {
        options.retain(|option| option != "--bail=0");
        finished = launch.run(context, &options, targets.as_deref())?;
    }
    events::read(context, &finished)
}

fn filter(chosen: &[Chosen]) -> Option<String> {
    // Before version 1, a full title began with a space. From version 5 on, its parts are joined with ` > `.
    let pattern = |test| format!(" ?{}", titles::joined(test, " > ").replace(" > ", " (> )?"));
    titles::option("--testNamePattern", chosen.iter().map(pattern))
}
