use super::launch::{Grammar, Launch};
use super::titles;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::{Chosen, Package, Runner, Site, Tool, ToolError, events};

#[rustfmt::skip]
pub(super) const GRAMMAR: Grammar = Grammar {
    programs: &["mocha", "_mocha", "ts-mocha"],
    mode: None,
    settings: &[".mocharc"],
    switches: &[
        "A", "allow-uncaught", "async-only", "b", "bail", "c", "check-leaks", "color", "colors", "enable-source-maps",
        "exit", "expose-gc", "forbid-only", "forbid-pending", "full-trace", "inline-diffs", "p", "parallel", "recursive",
        "S", "sort", "throw-deprecation", "trace-deprecation", "trace-warnings", "w", "watch",
    ],
    dropped: &[
        "b", "bail", "c", "color", "colors", "forbid-only", "O", "p", "parallel", "R", "reporter", "reporter-option",
        "reporter-options", "w", "watch",
    ],
};

pub(super) struct Mocha;

impl Tool for Mocha {
    fn name(&self) -> &str {
        "Mocha"
    }

    fn program(&self) -> &str {
        "mocha"
    }

    fn detect(&self, package: &Package) -> bool {
        GRAMMAR.detect(package)
    }
}

impl Runner for Mocha {
    fn run(&self, site: &Site, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let reporter = site.write("reporter.cjs", include_str!("mocha_reporter.cjs"))?;
        let mut options: Vec<String> =
            ["--no-bail", "--no-parallel", "--no-forbid-only", "--no-watch"].map(String::from).into();
        options.push(format!("--reporter={}", reporter.display()));
        options.extend(filter(chosen.unwrap_or_default()));
        // Mocha's files share one process and their root hooks, so all of them load, whichever tests run.
        events::read(site, &Launch::of(site.package, &GRAMMAR).run(site, &options, None)?)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        Launch::of(package, &GRAMMAR).command_line(package, chosen, |tests| Vec::from_iter(filter(tests)))
    }
}

fn filter(chosen: &[Chosen]) -> Option<String> {
    titles::option("--grep", chosen.iter().map(titles::full))
}
