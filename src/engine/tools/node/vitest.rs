use std::path::PathBuf;

use super::known::KnownRunner;
use super::launch::{Coverage, Launch};
use super::titles;
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::version_range::Version;
use crate::engine::tools::{Chosen, Package, ToolContext, ToolError, events};

/// Older versions refuse the option.
const FIRST_WITH_BAIL: Version = Version([0, 31, 0]);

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
    dropped: &[
        "allowOnly", "bail", "changed", "coverage", "outputFile", "passWithNoTests", "reporter", "run", "u", "ui",
        "update", "w", "watch", "no-watch", "no-coverage",
    ],
    run,
    choose: |chosen, _| ["--run".into()].into_iter().chain(filter(chosen)).collect(),
};

/// Whether the package's settings extend those of a folder above that lists Vitest's projects. They then work only
/// from that folder, whose own run includes the package.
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
    let mut options: Vec<String> = ["--run", "--allowOnly", "--passWithNoTests"].map(String::from).into();
    options
        .extend(installed_version(context).is_none_or(|version| version >= FIRST_WITH_BAIL).then(|| "--bail=0".into()));
    if launch.coverage == Coverage::Dropped {
        options.push("--coverage.enabled=false".into());
    }
    options.push(format!("--reporter={}", reporter.display()));
    options.extend((!launch.mentions("--sequence.seed")).then(|| "--sequence.seed=1".into()));
    options.extend(filter(chosen.unwrap_or_default()));
    events::read(context, &launch.run(context, &options, launch.targets_for(context.package, chosen).as_deref())?)
}

fn installed_version(context: &ToolContext) -> Option<Version> {
    let root = &context.package.root;
    let manifest = |folder| context.absolute(&RepoPath::new(folder).join("node_modules/vitest/package.json")?).into();
    let text = [root.as_str()].into_iter().chain(root.ancestors()).find_map(|folder| {
        let path: Option<PathBuf> = manifest(folder);
        context.workspace.text(&path?)
    })?;
    Version::find_in(serde_json::from_str::<serde_json::Value>(&text).ok()?["version"].as_str()?)
}

fn filter(chosen: &[Chosen]) -> Option<String> {
    // Before version 1, a full title began with a space. From version 5 on, its parts are joined with ` > `.
    let pattern = |test| format!(" ?{}", titles::joined(test, " > ").replace(" > ", " (> )?"));
    titles::option("--testNamePattern", chosen.iter().map(pattern))
}
