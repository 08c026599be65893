//! The runners that Sprag knows, and which of them a package's `test` script starts.

use super::launch::Launch;
use super::manifest::Manifest;
use super::script::{Step, fans_out, is_assignment};
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::package::is_foreign;
use crate::engine::tools::{Chosen, Package, Runner, Site, Tool, ToolError};

/// Programs that run tests, and whose results Sprag cannot read.
const OTHER_RUNNERS: [&str; 10] =
    ["ava", "cucumber-js", "cypress", "jasmine", "karma", "playwright", "qunit", "tap", "tape", "uvu"];

/// Runs one step of the script, and reads its report.
type RunStep = fn(&Site, &Launch, Option<&[Chosen]>) -> Result<TestRun, ToolError>;

/// Options are named without their dashes.
pub(super) struct KnownRunner {
    pub name: &'static str,
    pub programs: &'static [&'static str],
    /// An option without which the program is no test runner.
    pub mode: Option<&'static str>,
    /// The beginnings of its settings files' names.
    pub settings: &'static [&'static str],
    /// Options that take no value, so that the word after them names tests.
    pub switches: &'static [&'static str],
    /// Subcommands, and options that Sprag sets itself.
    pub dropped: &'static [&'static str],
    pub run: RunStep,
    /// The options by which a person runs just these tests, and whether their files follow.
    pub choose: fn(&[Chosen], bool) -> Vec<String>,
}

const KNOWN: [&KnownRunner; 4] =
    [&super::vitest::VITEST, &super::jest::JEST, &super::mocha::MOCHA, &super::node_test::NODE_TEST];

/// The runner that a step starts, and where in its words.
pub(super) fn runner_of(step: &Step) -> Option<(&'static KnownRunner, usize)> {
    KNOWN.into_iter().find_map(|runner| Some((runner, runner.position(step)?)))
}

impl KnownRunner {
    fn position(&self, step: &Step) -> Option<usize> {
        let is_program = |word: &String| {
            let name = word.trim_matches(['"', '\'']).rsplit('/').next().unwrap_or_default();
            self.programs.contains(&name.trim_end_matches(".js").trim_end_matches(".mjs"))
        };
        let is_in_mode =
            self.mode.is_none_or(|mode| step.words.iter().any(|word| word.strip_prefix("--") == Some(mode)));
        step.words.iter().position(is_program).filter(|_| is_in_mode && !fans_out(&step.words))
    }

    fn is_configured(&self, package: &Package) -> bool {
        self.settings.iter().any(|name| package.has_file_starting(name))
            || (self.mode.is_none() && Manifest::of(package).field(self.programs[0]).is_some())
    }

    fn is_configured_above(&self, package: &Package) -> bool {
        package.root.ancestors().any(|root| self.is_configured(&Package { root: root.into(), ..package.clone() }))
    }

    /// One for each step of the script that starts a known runner, or else this one with no options.
    fn launches(&self, package: &Package) -> Vec<Launch<'_>> {
        let launches = Launch::of_steps(&Manifest::of(package).test_steps());
        if launches.is_empty() { vec![Launch::plain(self)] } else { launches }
    }
}

impl Tool for KnownRunner {
    fn name(&self) -> &str {
        self.name
    }

    fn program(&self) -> &str {
        self.programs[0]
    }

    /// The `test` script decides. Where it names no known runner, settings or a dependency do.
    fn detect(&self, package: &Package) -> bool {
        let manifest = Manifest::of(package);
        let has_tests = || package.nested.is_empty() || owns_tests(package);
        match manifest.test_steps().iter().find_map(runner_of) {
            Some((first, _)) => first.name == self.name && has_tests(),
            None if self.is_configured(package) => has_tests(),
            None => {
                let is_dependency = self.mode.is_none() && manifest.depends_on(self.programs[0]);
                is_dependency && owns_tests(package) && !self.is_configured_above(package)
            }
        }
    }
}

impl Runner for KnownRunner {
    fn run(&self, site: &Site, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let mut whole = TestRun::default();
        for mut launch in self.launches(site.package) {
            if launch.runner.name == self.name {
                launch.attach(&site.runner_options);
            }
            // The tests run after a failed build too.
            let failed_build = launch.prepare(site)?;
            whole.merge((launch.runner.run)(site, &launch, chosen)?);
            if let Some(complaint) = failed_build {
                whole.has_stray_error = true;
                site.complain(complaint);
            }
        }
        Ok(whole)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        let commands = self.launches(package).into_iter().flat_map(|launch| launch.commands(package, chosen));
        package.in_root(&commands.collect::<Vec<_>>().join(" && "))
    }

    fn leaves_out(&self, package: &Package) -> Vec<String> {
        let steps = Manifest::of(package).test_steps();
        let others = steps.iter().filter(|step| runner_of(step).is_none() && runs_tests(step));
        others.map(Step::line).collect()
    }
}

fn owns_tests(package: &Package) -> bool {
    let is_code = |extension| super::EXTENSIONS.contains(&extension);
    package.files().any(|path| is_code(path.extension()) && !is_foreign(path) && names_tests(package.relative(path)))
}

fn names_tests(path: &str) -> bool {
    path.split(['/', '.', '-', '_']).any(|name| ["test", "tests", "spec", "specs"].contains(&name))
}

fn runs_tests(step: &Step) -> bool {
    let mut words = step.words.iter().map(String::as_str).filter(|word| !is_assignment(word));
    match words.find(|word| !["npx", "cross-env", "nyc", "c8"].contains(word)).unwrap_or_default() {
        "node" | "tsx" | "ts-node" | "sh" | "bash" => words.any(names_tests),
        program => OTHER_RUNNERS.contains(&program) && words.next() != Some("install"),
    }
}
