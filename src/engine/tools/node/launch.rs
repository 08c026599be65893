//! Starts a known test runner as the package's own `test` script does, less the options that would spoil a comparison.

use super::manifest::Manifest;
use super::script::{Step, fans_out, is_assignment};
use super::titles;
use crate::engine::tools::executor::{Command, Finished};
use crate::engine::tools::package::{is_foreign, shell_words};
use crate::engine::tools::{Chosen, Package, Site, ToolError, events};

/// Words that mark a script before the runner as one that the tests need.
const PREPARATIONS: [&str; 6] = ["build", "compile", "generate", "codegen", "bundle", "prepare"];

/// How one runner is recognised and its options read. Options are named without their dashes.
pub(super) struct Grammar {
    pub programs: &'static [&'static str],
    /// An option without which the program is no test runner.
    pub mode: Option<&'static str>,
    /// The beginnings of its settings files' names.
    pub settings: &'static [&'static str],
    /// Options that take no value, so that the word after them names tests.
    pub switches: &'static [&'static str],
    /// Subcommands, and options that Sprag sets itself.
    pub dropped: &'static [&'static str],
}

const GRAMMARS: [&Grammar; 4] =
    [&super::vitest::GRAMMAR, &super::jest::GRAMMAR, &super::mocha::GRAMMAR, &super::node_test::GRAMMAR];

impl Grammar {
    /// Where in a step this runner is named.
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

    /// The `test` script decides. Where it names no known runner, settings or a dependency do.
    pub fn detect(&self, package: &Package) -> bool {
        let manifest = Manifest::of(package);
        let steps = manifest.test_steps();
        let named = steps.iter().find_map(|step| GRAMMARS.iter().find(|grammar| grammar.position(step).is_some()));
        let has_tests = || package.nested.is_empty() || owns_tests(package);
        match named {
            Some(grammar) => grammar.programs == self.programs && has_tests(),
            None if self.is_configured(package) => has_tests(),
            None => {
                let is_dependency = self.mode.is_none() && manifest.depends_on(self.programs[0]);
                is_dependency && owns_tests(package) && !self.is_configured_above(package)
            }
        }
    }

    fn is_configured_above(&self, package: &Package) -> bool {
        package.root.ancestors().any(|root| self.is_configured(&Package { root: root.into(), ..package.clone() }))
    }
}

fn owns_tests(package: &Package) -> bool {
    package.files().filter(|path| super::EXTENSIONS.contains(&path.extension()) && !is_foreign(path)).any(|path| {
        let mut names = package.relative(path).split(['/', '.', '-', '_']);
        names.any(|name| ["test", "tests", "spec", "specs"].contains(&name))
    })
}

/// A runner's command, in the words of a shell.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Launch {
    preparations: Vec<String>,
    variables: Vec<String>,
    program: Vec<String>,
    options: Vec<String>,
    targets: Vec<String>,
}

impl Launch {
    pub fn of(package: &Package, grammar: &Grammar) -> Self {
        Self::of_steps(&Manifest::of(package).test_steps(), grammar)
    }

    fn of_steps(steps: &[Step], grammar: &Grammar) -> Self {
        let found = steps.iter().enumerate().find_map(|(at, step)| Some((at, step, grammar.position(step)?)));
        let Some((at, step, position)) = found else {
            return Self { program: vec![grammar.programs[0].to_owned()], ..Self::default() };
        };
        let (before, program) = (&step.words[..position], &step.words[position]);
        // Coverage wrappers and the like are left out; Node's own options and loaders of variables are not.
        let starter = before.iter().position(|word| ["node", "tsx", "dotenv", "env-cmd"].contains(&word.as_str()));
        let variables = before[..starter.unwrap_or(position)].iter().filter(|word| is_assignment(word));
        let mut launch = Self {
            preparations: steps[..at].iter().filter(|step| prepares(step)).map(|step| step.words.join(" ")).collect(),
            variables: variables.cloned().collect(),
            program: before[starter.unwrap_or(position)..].iter().chain([program]).cloned().collect(),
            ..Self::default()
        };
        launch.read_arguments(&step.words[position + 1..], grammar);
        launch
    }

    fn read_arguments(&mut self, words: &[String], grammar: &Grammar) {
        let is_redirection = |word: &String| word.trim_start_matches(['1', '2']).starts_with('>');
        let mut words = words.iter().take_while(|word| !is_redirection(word)).filter(|word| *word != "--").peekable();
        while let Some(word) = words.next() {
            let name = word.trim_start_matches('-').split(['=', '.']).next().unwrap_or_default();
            if !word.starts_with('-') {
                self.targets.extend((!["run", "watch", "dev"].contains(&word.as_str())).then(|| word.clone()));
                continue;
            }
            let is_switch = grammar.switches.contains(&name) || name.starts_with("no-");
            let is_value = |next: &&String| match is_switch {
                true => ["true", "false"].contains(&next.as_str()) || next.parse::<u32>().is_ok(),
                false => !next.starts_with('-'),
            };
            let value = words.next_if(|next| !word.contains('=') && is_value(next));
            if !grammar.dropped.contains(&name) {
                self.options.extend([word].into_iter().chain(value).cloned());
            }
        }
    }

    pub fn mentions(&self, option: &str) -> bool {
        self.options.iter().any(|word| word.contains(option))
    }

    /// `targets` replace those of the script.
    fn words(&self, options: &[impl AsRef<str>], targets: Option<&[String]>) -> String {
        let targets = targets.map_or_else(|| self.targets.join(" "), shell_words);
        let parts = [self.program.join(" "), self.options.join(" "), shell_words(options), targets];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// Builds what the tests need, once a checkout, and runs them.
    pub fn run(&self, site: &Site, options: &[String], targets: Option<&[String]>) -> Result<Finished, ToolError> {
        let prepared = site.workspace.aside().join("prepared").join(site.package.root.as_str()).join(".done");
        if !self.preparations.is_empty() && !site.workspace.exists(&prepared) {
            // A failed build shows in the tests that need it.
            site.run(Command::shell(&format!("{}; true", self.preparations.join("; "))))?;
            site.workspace.write(&prepared, b"")?;
        }
        // An instrument must load before whatever the script's own options load.
        let mut launch = self.clone();
        launch.options.insert(0, shell_words(&site.runner_options));
        let line = format!("{} {}", self.variables.join(" "), launch.words(options, targets));
        let report = events::file(site);
        site.run(Command::shell(&line).env(events::VARIABLE, report.display()).env("NO_COLOR", 1))
    }

    /// `options` gives those that choose some tests.
    pub fn command_line(
        &self,
        package: &Package,
        chosen: &[Chosen],
        options: impl Fn(&[Chosen]) -> Vec<String>,
    ) -> String {
        let is_found = self.program.first().is_some_and(|program| program == "node" || program.contains('/'));
        let runs = titles::batches(package, chosen).into_iter().map(|tests| {
            let words = self.words(&options(&tests), titles::targets(package, Some(&tests)).as_deref());
            let start = self.variables.iter().map(String::as_str).chain((!is_found).then_some("npx"));
            start.chain([words.as_str()]).collect::<Vec<_>>().join(" ")
        });
        package.in_root(&self.preparations.iter().cloned().chain(runs).collect::<Vec<_>>().join(" && "))
    }
}

fn prepares(step: &Step) -> bool {
    let emits = step.words[0] == "tsc" && !step.words.iter().any(|word| word == "--noEmit");
    let is_named_so = |name: &str| PREPARATIONS.iter().any(|word| name.contains(word));
    emits || is_named_so(&step.script) || step.words.iter().take(2).any(|word| is_named_so(word))
}

#[cfg(test)]
mod tests {
    use super::super::{jest, mocha, node_test, script, vitest};
    use super::*;

    fn rerun(line: &'static str, grammar: &Grammar) -> String {
        let launch = Launch::of_steps(&script::expand("test", &|name| (name == "test").then_some(line)), grammar);
        format!("{} {}", launch.variables.join(" "), launch.words(&["--ours"], Some(&["a.js".into()]))).trim().into()
    }

    #[test]
    fn a_script_keeps_its_settings_and_loses_what_stops_or_hides_tests() {
        let line = "eslint . && cross-env TZ=UTC nyc --reporter=lcov mocha -R dot --bail -r ./env --check-leaks test/";
        assert_eq!(rerun(line, &mocha::GRAMMAR), "TZ=UTC mocha -r ./env --check-leaks --ours a.js");
        let line = "node --experimental-vm-modules node_modules/jest/bin/jest.js --bail 1 -c unit.js --coverage src";
        assert_eq!(
            rerun(line, &jest::GRAMMAR),
            "node --experimental-vm-modules node_modules/jest/bin/jest.js -c unit.js --ours a.js"
        );
        assert_eq!(rerun("vitest watch --coverage.enabled --dom src", &vitest::GRAMMAR), "vitest --dom --ours a.js");
        let line = "c8 node --import tsx --test test/*.ts > log";
        assert_eq!(rerun(line, &node_test::GRAMMAR), "node --import tsx --test --ours a.js");
    }
}
