//! Starts a known test runner as the package's own `test` script does, less the options that would spoil a comparison.

use super::known::{KnownRunner, runner_of};
use super::script::{Step, in_folder, is_assignment};
use super::titles;
use crate::engine::tools::executor::{Command, Finished};
use crate::engine::tools::package::shell_words;
use crate::engine::tools::{Chosen, Package, Site, ToolError, events};

/// Words that mark a script before the runner as one that the tests need.
const PREPARATIONS: [&str; 6] = ["build", "compile", "generate", "codegen", "bundle", "prepare"];

/// A runner's command, in the words of a shell.
pub(super) struct Launch<'a> {
    pub runner: &'a KnownRunner,
    /// Its place in the script, if that starts several runners. Only each one's own targets then tell what it runs.
    place: Option<usize>,
    folder: String,
    preparations: Vec<String>,
    variables: Vec<String>,
    program: Vec<String>,
    options: Vec<String>,
    targets: Vec<String>,
}

impl<'a> Launch<'a> {
    pub fn plain(runner: &'a KnownRunner) -> Self {
        let [preparations, variables, options, targets] = Default::default();
        let program = vec![runner.programs[0].to_owned()];
        Self { runner, place: None, folder: String::new(), preparations, variables, program, options, targets }
    }

    /// The steps that start a known runner, each once.
    pub fn of_steps(steps: &[Step]) -> Vec<Self> {
        let mut launches: Vec<Self> = Vec::new();
        for stretch in steps.split_inclusive(|step| runner_of(step).is_some()) {
            let launch = stretch.split_last().and_then(|(step, earlier)| Self::of_step(step, earlier));
            let is_new = |new: &Self| launches.iter().all(|known| known.line(&[], None) != new.line(&[], None));
            launches.extend(launch.filter(is_new));
        }
        if launches.len() > 1 {
            launches.iter_mut().enumerate().for_each(|(place, launch)| launch.place = Some(place));
        }
        launches
    }

    fn of_step(step: &Step, earlier: &[Step]) -> Option<Self> {
        let (runner, position) = runner_of(step)?;
        let (before, program) = (&step.words[..position], &step.words[position]);
        // Coverage wrappers and the like are left out; Node's own options and loaders of variables are not.
        let starter = before.iter().position(|word| ["node", "tsx", "dotenv", "env-cmd"].contains(&word.as_str()));
        let exported = earlier.iter().filter(|step| step.words[0] == "export").flat_map(|step| &step.words);
        let variables = exported.chain(&before[..starter.unwrap_or(position)]).filter(|word| is_assignment(word));
        let mut launch = Self {
            preparations: earlier.iter().filter(|step| prepares(step)).map(Step::line).collect(),
            folder: step.folder.clone(),
            variables: variables.cloned().collect(),
            program: before[starter.unwrap_or(position)..].iter().chain([program]).cloned().collect(),
            ..Self::plain(runner)
        };
        launch.read_arguments(&step.words[position + 1..]);
        Some(launch)
    }

    fn read_arguments(&mut self, words: &[String]) {
        let is_redirection = |word: &String| word.trim_start_matches(['1', '2']).starts_with('>');
        let mut words = words.iter().take_while(|word| !is_redirection(word)).filter(|word| *word != "--").peekable();
        while let Some(word) = words.next() {
            let name = word.trim_start_matches('-').split(['=', '.']).next().unwrap_or_default();
            if !word.starts_with('-') {
                self.targets.extend((!["run", "watch", "dev"].contains(&word.as_str())).then(|| word.clone()));
                continue;
            }
            let is_switch = self.runner.switches.contains(&name) || name.starts_with("no-");
            let is_value = |next: &&String| match is_switch {
                true => ["true", "false"].contains(&next.as_str()) || next.parse::<u32>().is_ok(),
                false => !next.starts_with('-'),
            };
            let value = words.next_if(|next| !word.contains('=') && is_value(next));
            if !self.runner.dropped.contains(&name) {
                self.options.extend([word].into_iter().chain(value).cloned());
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

    /// The files to name in place of the script's own targets, if these tests allow that.
    pub fn targets_for(&self, package: &Package, chosen: Option<&[Chosen]>) -> Option<Vec<String>> {
        titles::targets(package, chosen.filter(|_| self.place.is_none() && self.folder.is_empty()))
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

    /// Builds what the tests need, once a checkout. Gives the complaint of a build that failed, now or earlier.
    pub fn prepare(&self, site: &Site) -> Result<Option<String>, ToolError> {
        let marks = site.workspace.aside().join("prepared").join(site.package.root.as_str());
        let prepared = marks.join(format!(".done-{}", self.place.unwrap_or(0)));
        if !self.preparations.is_empty() && !site.workspace.exists(&prepared) {
            let steps: String = self.preparations.iter().map(|step| format!("{step} || failed=1; ")).collect();
            let built = site.run(Command::shell(&format!("failed=0; {steps}exit $failed")))?;
            let complaint = site.complaint().filter(|_| !built.succeeded()).unwrap_or_default();
            site.workspace.write(&prepared, complaint.as_bytes())?;
        }
        Ok(site.workspace.text(&prepared).filter(|complaint| !complaint.is_empty()))
    }

    pub fn run(&self, site: &Site, options: &[String], targets: Option<&[String]>) -> Result<Finished, ToolError> {
        let report = events::file(site);
        site.workspace.remove(&report)?;
        site.run(
            Command::shell(&self.line(options, targets)).env(events::VARIABLE, report.display()).env("NO_COLOR", 1),
        )
    }

    /// What a person types to run these tests, or with none, all.
    pub fn commands(&self, package: &Package, chosen: &[Chosen]) -> Vec<String> {
        let is_found = self.program.first().is_some_and(|program| program == "node" || program.contains('/'));
        let batches = if self.place.is_some() { vec![chosen.to_vec()] } else { titles::batches(package, chosen) };
        let runs = batches.into_iter().map(|tests| {
            let targets = self.targets_for(package, Some(&tests));
            let words = self.words(&(self.runner.choose)(&tests, targets.is_some()), targets.as_deref());
            let start = self.variables.iter().map(String::as_str).chain((!is_found).then_some("npx"));
            in_folder(&self.folder, start.chain([words.as_str()]).collect::<Vec<_>>().join(" "))
        });
        self.preparations.iter().cloned().chain(runs).collect()
    }
}

fn prepares(step: &Step) -> bool {
    let emits = step.words[0] == "tsc" && !step.words.iter().any(|word| word == "--noEmit");
    let is_named_so = |name: &str| PREPARATIONS.iter().any(|word| name.contains(word));
    emits || is_named_so(&step.script) || step.words.iter().take(2).any(|word| is_named_so(word))
}

#[cfg(test)]
mod tests {
    use super::super::script;
    use super::*;

    fn rerun(line: &'static str) -> String {
        let launches = Launch::of_steps(&script::expand("test", &|name| (name == "test").then_some(line), &|_| false));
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
        assert_eq!(rerun("export RATE=2 && mocha"), "RATE=2 mocha --ours a.js");
        assert_eq!(rerun("jest && jest --coverage; CI=1 mocha"), "jest --ours a.js;CI=1 mocha --ours a.js");
    }
}
