use super::launch::{Grammar, Launch};
use super::titles;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::{Chosen, Package, Runner, Site, Tool, ToolError, events, open_title};

#[rustfmt::skip]
pub(super) const GRAMMAR: Grammar = Grammar {
    programs: &["node", "tsx"],
    mode: Some("test"),
    settings: &[],
    switches: &[
        "enable-source-maps", "experimental-strip-types", "experimental-test-coverage", "experimental-test-module-mocks",
        "experimental-transform-types", "experimental-vm-modules", "expose-gc", "test", "test-force-exit", "test-only",
        "test-update-snapshots", "trace-warnings", "watch",
    ],
    dropped: &["experimental-test-coverage", "test-reporter", "test-reporter-destination", "test-update-snapshots", "watch"],
};

pub(super) struct NodeTest;

impl Tool for NodeTest {
    fn name(&self) -> &str {
        "node --test"
    }

    fn program(&self) -> &str {
        "node"
    }

    fn detect(&self, package: &Package) -> bool {
        GRAMMAR.detect(package)
    }
}

impl Runner for NodeTest {
    fn run(&self, site: &Site, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let reporter = site.write("reporter.mjs", include_str!("node_reporter.mjs"))?;
        let options = [
            format!("--test-reporter={}", reporter.display()),
            format!("--test-reporter-destination={}", events::file(site).display()),
        ];
        // Whole files: what a pattern for names selects among subtests differs from one version of Node to the next.
        let targets = titles::targets(site.package, chosen);
        events::read(site, &Launch::of(site.package, &GRAMMAR).run(site, &options, targets.as_deref())?)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        // Node 20 matches a test's own title only.
        let title = |test: &Chosen| match test.native_name {
            "" => open_title::pattern(&test.id.name),
            native => open_title::escape(native),
        };
        let options = |tests: &[Chosen]| Vec::from_iter(titles::option("--test-name-pattern", tests.iter().map(title)));
        Launch::of(package, &GRAMMAR).command_line(package, chosen, options)
    }
}
