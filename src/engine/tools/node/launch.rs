//! Starts a known test runner as the package's `test` script does, without the options that would spoil a comparison.

use std::path::Path;

use super::known::{KnownRunner, runner_of};
use super::manifest::has_dependencies;
use super::script::{Step, in_folder, is_assignment};
use super::{coverage_gate, steps, titles};
use crate::engine::tools::executor::{Command, Finished};
use crate::engine::tools::package::shell_words;
use crate::engine::tools::{Chosen, Package, ToolContext, ToolError, events};

/// Programs that start the runner with something that the tests need.
const LOADERS: [&str; 4] = ["node", "tsx", "dotenv", "env-cmd"];

/// Whether to keep the script's own coverage measurement, which is needed only to check a threshold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coverage {
    Dropped,
    Kept,
}

/// A runner's command, in the words of a shell.
#[derive(Clone)]
pub(super) struct Launch<'a> {
    pub runner: &'a KnownRunner,
    /// Its index among the script's steps.
    pub place: usize,
    pub coverage: Coverage,
    /// Set if replacing its targets with file names might run different tests than the script does.
    keeps_targets: bool,
    is_one_of_several: bool,
    folder: String,
    variables: Vec<String>,
    program: Vec<String>,
    options: Vec<String>,
    targets: Vec<String>,
}

impl<'a> Launch<'a> {
    pub fn plain(runner: &'a KnownRunner, files: &[String]) -> Self {
        Self {
            runner,
            place: 0,
            coverage: Coverage::Dropped,
            keeps_targets: false,
            is_one_of_several: false,
            folder: String::new(),
            variables: Vec::new(),
            program: [runner.programs[0]].into_iter().chain(runner.subcommand()).map(String::from).collect(),
            options: Vec::new(),
            targets: files.iter().map(|file| shell_words(&[file])).collect(),
        }
    }

    /// The steps that start a known runner, each once.
    pub fn of_steps(steps: &[Step], coverage: Coverage) -> Vec<Self> {
        let mut launches: Vec<Self> = Vec::new();
        for launch in (0..steps.len()).filter_map(|place| Self::of_step(steps, place, coverage)) {
            if launches.iter().all(|known| known.line(&[], None) != launch.line(&[], None)) {
                launches.push(launch);
            }
        }
        if launches.len() > 1 {
            // With several launches, each may run only the files that the script passes to it.
            for launch in &mut launches {
                launch.is_one_of_several = true;
                launch.keeps_targets |= !launch.runner.file_arguments_only_filter || !launch.targets.is_empty();
            }
        }
        launches
    }

    fn of_step(steps: &[Step], place: usize, coverage: Coverage) -> Option<Self> {
        let step = &steps[place];
        let (runner, position) = runner_of(step)?;
        let mut start = (step.words.len() - step.command().len()).min(position);
        if coverage == Coverage::Dropped && coverage_gate::WRAPPERS.contains(&step.program()) {
            let loader = (start..position).find(|&at| LOADERS.contains(&step.words[at].as_str()));
            start = loader.unwrap_or(position);
        }
        let mut variables = steps::sourcing(&steps[..place]);
        variables.extend(steps::exports(&steps[..place]));
        variables.extend(step.words[..start].iter().filter(|word| is_assignment(word)).cloned());
        let mut launch = Self {
            place,
            coverage,
            keeps_targets: !step.folder.is_empty(),
            is_one_of_several: false,
            folder: step.folder.clone(),
            variables,
            program: step.words[start..=position].to_vec(),
            ..Self::plain(runner, &[])
        };
        launch.read_arguments(&step.words[position + 1..]);
        Some(launch)
    }

    fn read_arguments(&mut self, words: &[String]) {
        let is_redirection = |word: &String| word.trim_start_matches(['1', '2']).starts_with('>');
        let mut words = words.iter().take_while(|word| !is_redirection(word)).peekable();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                if !self.runner.subcommands.contains(&word.as_str()) {
                    self.targets.push(word.clone());
                }
                continue;
            }
            if word == "--" {
                continue;
            }
            let name = word.trim_start_matches('-').split(['=', '.']).next().unwrap_or_default();
            let is_switch = self.runner.switches.contains(&name) || name.starts_with("no-");
            let is_value = |next: &&String| match is_switch {
                true => ["true", "false"].contains(&next.as_str()) || next.parse::<u32>().is_ok(),
                false => !next.starts_with('-'),
            };
            let mut option = vec![word.clone()];
            option.extend(words.next_if(|next| !word.contains('=') && is_value(next)).cloned());
            // Further words may be values or targets. They stay where they are, so that the runner decides.
            let mut is_ambiguous = false;
            if !is_switch && self.runner.may_take_several_values(name) {
                while let Some(further) = words.next_if(is_value) {
                    option.push(further.clone());
                    is_ambiguous = true;
                }
            }
            let is_wanted = self.coverage == Coverage::Kept && name.contains("overage");
            if is_wanted || !self.runner.dropped.contains(&name) {
                self.options.append(&mut option);
                self.keeps_targets |= is_ambiguous;
            }
        }
    }

    pub fn mentions(&self, option: &str) -> bool {
        self.options.iter().any(|word| word.contains(option))
    }

    /// An instrument must load before whatever the script's own options load.
    pub fn attach(&mut self, instrument_options: &[String]) {
        self.options.insert(0, shell_words(instrument_options));
    }

    /// Has Node load this file first, besides whatever the script's own `NODE_OPTIONS` load.
    pub fn preloading(&self, file: &Path) -> Self {
        let mut launch = self.clone();
        launch.variables.push(preload_assignment(file));
        launch
    }

    /// The path from the package's root of a file that the runner names from its own folder.
    pub fn path_of(&self, file: &str) -> String {
        Path::new(&self.folder).join(file).display().to_string()
    }

    /// The files to name in place of the script's own targets, if these tests allow that.
    pub fn targets_for(&self, package: &Package, chosen: Option<&[Chosen]>) -> Option<Vec<String>> {
        titles::targets(package, chosen.filter(|_| !self.keeps_targets))
    }

    /// `targets` replace those of the script.
    fn words(&self, options: &[String], targets: Option<&[String]>) -> String {
        let targets = targets.map_or_else(|| self.targets.join(" "), shell_words);
        let parts = [self.program.join(" "), self.options.join(" "), shell_words(options), targets];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }

    fn line(&self, options: &[String], targets: Option<&[String]>) -> String {
        in_folder(&self.folder, format!("{} {}", self.variables.join(" "), self.words(options, targets)))
    }

    /// Whether the program that starts the runner, such as `c8`, is there.
    pub fn is_installed(&self, context: &ToolContext) -> bool {
        context.has_program(&self.program[0])
    }

    pub fn run(
        &self,
        context: &ToolContext,
        options: &[String],
        targets: Option<&[String]>,
    ) -> Result<Finished, ToolError> {
        let report = events::file(context);
        context.workspace.remove(&report)?;
        let launch = super::lines::preload(context).map_or_else(|| self.clone(), |file| self.preloading(file));
        let command = Command::shell(&launch.line(options, targets)).watched(events::watch(context));
        let command = command.env(events::VARIABLE, report.display());
        let ran = context.run(super::stacks::record_if_isolating(context, command)?);
        match ran {
            Err(ToolError::MissingProgram(name)) if self.runner.programs.contains(&name.as_str()) => {
                Err(ToolError::Missing)
            }
            other => other,
        }
    }

    /// The commands that a user would type to run these tests, or all if none is chosen.
    pub fn commands(&self, package: &Package, chosen: &[Chosen]) -> Vec<String> {
        let program = self.program[0].as_str();
        // Where the project installs nothing, the runner is on `PATH`, and `npx` would download another.
        let needs_npx = !["node", "bun"].contains(&program) && !program.contains('/') && has_dependencies(package);
        // With several launches, keep the script's targets: a runner fails if it is given only files that belong to
        // another launch.
        let keeps_targets = self.keeps_targets || self.is_one_of_several;
        let batches = if keeps_targets { vec![chosen.to_vec()] } else { titles::batches(package, chosen) };
        let runs = batches.into_iter().map(|tests| {
            let targets = self.targets_for(package, Some(&tests)).filter(|_| !keeps_targets);
            let mut options = (self.runner.choose)(&tests, targets.is_some());
            // An option that takes several values would consume the targets too.
            if options.is_empty()
                && self.runner.single_valued.is_some()
                && !self.options.is_empty()
                && !self.targets.is_empty()
            {
                options.push("--".to_owned());
            }
            let words = self.words(&options, targets.as_deref());
            let start = self.variables.iter().map(String::as_str).chain(needs_npx.then_some("npx"));
            in_folder(&self.folder, start.chain([words.as_str()]).collect::<Vec<_>>().join(" "))
        });
        runs.collect()
    }
}

/// A shell assignment that adds this file to those that Node loads first.
pub(super) fn preload_assignment(file: &Path) -> String {
    let option = shell_words(&[format!(" --require \"{}\"", file.display())]);
    format!("NODE_OPTIONS=\"$NODE_OPTIONS\"{option}")
}

#[cfg(test)]
mod tests {
    use super::super::script;
    use super::*;

    fn rerun(line: &'static str) -> String {
        let launches =
            Launch::of_steps(&script::expand("test", &[("test", line)].into(), &|_| false), Coverage::Dropped);
        let lines = launches.iter().map(|launch| launch.line(&["--ours".into()], Some(&["a.js".into()])));
        lines.collect::<Vec<_>>().join(";").trim().into()
    }

    #[test]
    fn a_script_keeps_its_settings_and_loses_what_stops_or_hides_tests() {
        let line = "eslint . && cross-env TZ=UTC nyc --reporter=lcov mocha -R dot --bail -r ./env --check-leaks test/";
        assert_eq!(rerun(line), "TZ=UTC mocha -r ./env --check-leaks --ours a.js");
        let line = "node --experimental-vm-modules node_modules/jest/bin/jest.js --bail 1 -c unit.js --coverage src";
        assert_eq!(rerun(line), "node --experimental-vm-modules node_modules/jest/bin/jest.js -c unit.js --ours a.js");
        assert_eq!(rerun("vitest watch --coverage.enabled --dom src"), "vitest --dom --ours a.js");
        let line = "c8 node --import tsx --test test/*.ts > log";
        assert_eq!(rerun(line), "node --import tsx --test --ours a.js");
        assert_eq!(rerun("set -a; . ./test.env && mocha test/jest"), "set -a && . ./test.env && mocha --ours a.js");
        assert_eq!(rerun("export RATE=2 && mocha"), "RATE=2 mocha --ours a.js");
        assert_eq!(rerun("jest && jest --coverage; CI=1 mocha"), "jest --ours a.js;CI=1 mocha --ours a.js");
    }

    #[test]
    fn an_option_keeps_all_its_values_and_an_unknown_wrapper_stays() {
        assert_eq!(rerun("jest --roots a b --reporters default junit"), "jest --roots a b --ours a.js");
        assert_eq!(rerun("jest --projects=a b --someNewList c d"), "jest --projects=a b --someNewList c d --ours a.js");
        assert_eq!(rerun("TZ=UTC xvfb-run -a npx mocha"), "TZ=UTC xvfb-run -a npx mocha --ours a.js");
        assert_eq!(rerun("echo running mocha && rimraf .cache/jest && pnpm exec vitest run"), "vitest --ours a.js");
    }
}
