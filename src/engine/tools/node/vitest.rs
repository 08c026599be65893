use super::launch::{Grammar, Launch};
use super::titles;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::{Chosen, Package, Runner, Site, Tool, ToolError, events};

#[rustfmt::skip]
pub(super) const GRAMMAR: Grammar = Grammar {
    programs: &["vitest"],
    mode: None,
    settings: &["vitest.config.", "vitest.workspace."],
    switches: &[
        "allowOnly", "coverage", "dom", "globals", "isolate", "passWithNoTests", "run", "silent", "typecheck", "u", "ui",
        "update", "w", "watch",
    ],
    dropped: &[
        "allowOnly", "bail", "changed", "coverage", "outputFile", "passWithNoTests", "reporter", "run", "u", "ui",
        "update", "w", "watch", "no-watch", "no-coverage",
    ],
};

pub(super) struct Vitest;

impl Tool for Vitest {
    fn name(&self) -> &str {
        "Vitest"
    }

    fn program(&self) -> &str {
        "vitest"
    }

    fn detect(&self, package: &Package) -> bool {
        GRAMMAR.detect(package)
    }
}

impl Runner for Vitest {
    fn run(&self, site: &Site, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let launch = Launch::of(site.package, &GRAMMAR);
        let reporter = site.write("reporter.mjs", include_str!("vitest_reporter.mjs"))?;
        let fixed = ["--run", "--allowOnly", "--passWithNoTests", "--bail=0", "--coverage.enabled=false"];
        let mut options: Vec<String> = fixed.map(String::from).into();
        options.push(format!("--reporter={}", reporter.display()));
        options.extend((!launch.mentions("--sequence.seed")).then(|| "--sequence.seed=1".into()));
        options.extend(filter(chosen.unwrap_or_default()));
        events::read(site, &launch.run(site, &options, titles::targets(site.package, chosen).as_deref())?)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        let options = |tests: &[Chosen]| ["--run".into()].into_iter().chain(filter(tests)).collect();
        Launch::of(package, &GRAMMAR).command_line(package, chosen, options)
    }
}

fn filter(chosen: &[Chosen]) -> Option<String> {
    // Before version 1, a full title began with a space.
    titles::option("--testNamePattern", chosen.iter().map(|test| format!(" ?{}", titles::full(test))))
}
