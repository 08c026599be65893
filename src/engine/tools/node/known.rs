//! The runners that Sprag knows, and which of them a package's `test` script starts.

use super::launch::{Coverage, Launch};
use super::manifest::Manifest;
use super::script::{Step, fans_out};
use super::script_run::ScriptRun;
use super::steps::{OtherSteps, Role};
use crate::engine::model::test_run::{COVERAGE_THRESHOLD, TestRun};
use crate::engine::tools::package::is_foreign;
use crate::engine::tools::warm::WarmPlugin;
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError, events};

/// Programs that take a runner's name as an argument without starting it.
const NOT_LAUNCHERS: [&str; 10] = ["echo", "printf", "rm", "rimraf", "mkdir", "cp", "mv", "eslint", "prettier", "tsc"];

/// The word after these names an output format, as in `lab -r tap`.
const REPORTER_OPTIONS: [&str; 4] = ["-r", "-R", "--reporter", "--reporters"];

/// Runs one step of the script, and reads its report.
type RunStep = fn(&ToolContext, &Launch, Option<&[Chosen]>) -> Result<TestRun, ToolError>;

/// Options are named without their dashes.
pub(super) struct KnownRunner {
    pub name: &'static str,
    pub programs: &'static [&'static str],
    /// An option that the program needs in order to act as a test runner.
    pub mode: Option<&'static str>,
    /// The beginnings of its settings files' names.
    pub settings: &'static [&'static str],
    /// Options that take no value, so that the word after them names tests.
    pub switches: &'static [&'static str],
    /// For a runner whose options can take several values: those that are known to take one.
    pub single_valued: Option<&'static [&'static str]>,
    /// Words that choose between running once and watching.
    pub subcommands: &'static [&'static str],
    /// Subcommands with which it runs no tests.
    pub other_commands: &'static [&'static str],
    /// Options that Sprag sets itself.
    pub dropped: &'static [&'static str],
    /// Whether a file name on the command line only narrows what its settings and options select.
    pub file_arguments_only_filter: bool,
    pub run: RunStep,
    /// The options that a user would pass to run just these tests. The `bool` says whether their files follow the
    /// options.
    pub choose: fn(&[Chosen], bool) -> Vec<String>,
}

const KNOWN: [&KnownRunner; 8] = [
    &super::bun::BUN,
    &super::vitest::VITEST,
    &super::jest::JEST,
    &super::mocha::MOCHA,
    &super::node_test::NODE_TEST,
    &super::ava::AVA,
    &super::tap::TAP,
    &super::borp::BORP,
];

/// The runner that a step starts, and its index among the step's words.
pub(super) fn runner_of(step: &Step) -> Option<(&'static KnownRunner, usize)> {
    KNOWN.into_iter().filter_map(|runner| Some((runner, runner.position(step)?))).min_by_key(|(_, position)| *position)
}

impl KnownRunner {
    fn position(&self, step: &Step) -> Option<usize> {
        let is_program = |word: &String| {
            let name = word.trim_matches(['"', '\'']).rsplit('/').next().unwrap_or_default();
            let is_other_path = word.contains('/') && !word.contains("node_modules/") && !word.contains("bin/");
            !is_other_path && self.programs.contains(&name.trim_end_matches(".js").trim_end_matches(".mjs"))
        };
        if let Some(subcommand) = self.subcommand() {
            let start = step.words.windows(2).position(|pair| is_program(&pair[0]) && pair[1] == subcommand)?;
            return (!NOT_LAUNCHERS.contains(&step.program())).then_some(start + 1);
        }
        let is_in_mode =
            self.mode.is_none_or(|mode| step.words.iter().any(|word| word.strip_prefix("--") == Some(mode)));
        if !is_in_mode || fans_out(&step.words) || NOT_LAUNCHERS.contains(&step.program()) {
            return None;
        }
        let position = step.words.iter().position(is_program)?;
        let names_reporter =
            step.words[..position].last().is_some_and(|word| REPORTER_OPTIONS.contains(&word.as_str()));
        let runs_no_tests =
            step.words.get(position + 1).is_some_and(|word| self.other_commands.contains(&word.as_str()));
        (!names_reporter && !runs_no_tests).then_some(position)
    }

    /// The runner's `mode` if it is a subcommand, as in `bun test`, and not an option.
    pub fn subcommand(&self) -> Option<&'static str> {
        self.mode.filter(|mode| self.name.split(' ').nth(1) == Some(*mode))
    }

    pub fn may_take_several_values(&self, option: &str) -> bool {
        self.single_valued.is_some_and(|known| !known.contains(&option))
    }

    fn is_configured(&self, package: &Package) -> bool {
        self.settings.iter().any(|name| package.has_file_starting(name))
            || (self.mode.is_none() && Manifest::of(package).field(self.programs[0]).is_some())
    }

    fn is_configured_above(&self, package: &Package) -> bool {
        package.root.ancestors().any(|root| self.is_configured(&Package { root: root.into(), ..package.clone() }))
    }

    /// One launch for each step of the script that starts a known runner. If there is no such step, a single launch of
    /// this runner with no options.
    pub fn launches(&self, package: &Package, steps: &[Step], coverage: Coverage) -> Vec<Launch<'_>> {
        let launches = Launch::of_steps(steps, coverage);
        if !launches.is_empty() {
            return launches;
        }
        let needs_files = self.name == super::mocha::MOCHA.name && !self.is_configured(package);
        let files = if needs_files { super::mocha::files_outside_default_folder(package) } else { Vec::new() };
        vec![Launch::plain(self, &files)]
    }
}

impl Tool for KnownRunner {
    fn name(&self) -> &str {
        self.name
    }

    fn program(&self) -> &str {
        self.programs[0]
    }

    /// The `test` script decides. If it names no known runner, a settings file or a dependency decides.
    fn detect(&self, package: &Package) -> bool {
        let manifest = Manifest::of(package);
        let has_tests = || package.nested.is_empty() || owns_tests(package);
        let steps = manifest.test_steps();
        // Only the shell knows which runner such a script starts, so it is run whole, as one test.
        if steps.iter().any(|step| step.is_fragment && runner_of(step).is_some())
            || super::vitest::is_run_from_above(package)
        {
            return false;
        }
        match steps.iter().find_map(runner_of) {
            Some((first, _)) => first.name == self.name && has_tests(),
            None if self.is_configured(package) => has_tests(),
            None if self.name == super::bun::BUN.name => super::bun::is_imported(package),
            None => {
                let is_dependency = self.mode.is_none() && manifest.depends_on(self.programs[0]);
                is_dependency && owns_tests(package) && !self.is_configured_above(package)
            }
        }
    }
}

impl Runner for KnownRunner {
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        ScriptRun::new(self, context, chosen).run()
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        let partial = events::partial_run(context)?;
        Some(PartialRun { stacks: super::stacks::read(context), ..partial })
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        if chosen.iter().any(|test| test.id.is_step() && test.id.name == COVERAGE_THRESHOLD) {
            let lines = &package.arguments.lines;
            return package.in_root(&if lines.is_empty() { "npm test".to_owned() } else { lines.join(" && ") });
        }
        let steps = Manifest::of(package).test_steps();
        let (chosen_steps, tests): (Vec<Chosen>, Vec<Chosen>) = chosen.iter().partition(|test| test.id.is_step());
        let mut commands: Vec<(usize, String)> = Vec::new();
        for step in OtherSteps::of(package, &steps).to_run {
            if step.role != Role::Check || chosen_steps.iter().any(|test| test.id.name == step.name()) {
                commands.push((step.place, step.line_for_people(package)));
            }
        }
        if chosen.is_empty() || !tests.is_empty() {
            for launch in self.launches(package, &steps, Coverage::Dropped) {
                commands.extend(launch.commands(package, &tests).into_iter().map(|command| (launch.place, command)));
            }
        }
        commands.sort_by_key(|(place, _)| *place);
        package.in_root(&commands.into_iter().map(|(_, command)| command).collect::<Vec<_>>().join(" && "))
    }

    fn warm_plugin(&self) -> Option<&'static WarmPlugin> {
        super::warm::plugin_for(self.name)
    }

    fn leaves_out(&self, package: &Package) -> Vec<String> {
        OtherSteps::of(package, &Manifest::of(package).test_steps()).left_out
    }
}

fn owns_tests(package: &Package) -> bool {
    let is_code = |extension| super::EXTENSIONS.contains(&extension);
    package.files().any(|path| is_code(path.extension()) && !is_foreign(path) && names_tests(package.relative(path)))
}

pub(super) fn names_tests(path: &str) -> bool {
    path.split(['/', '.', '-', '_']).any(|name| ["test", "tests", "spec", "specs"].contains(&name))
}
