//! Starts a linter as the package's own scripts do. Biome, oxlint and xo often get their rules and paths there.

use super::manifest::Manifest;
use super::script::{Step, is_assignment};
use crate::engine::tools::executor::{Command, Finished};
use crate::engine::tools::{Finding, Package, Severity, ToolContext, ToolError};

/// The scripts in which a linter is looked for, in this order.
const SCRIPTS: [&str; 3] = ["test", "lint", "check"];
/// Options that rewrite files, choose them by git's state or only change the output.
#[rustfmt::skip]
const DROPPED_SWITCHES: [&str; 14] = [
    "--apply", "--apply-unsafe", "--changed", "--fix", "--fix-dangerously", "--fix-suggestions",
    "--no-errors-on-unmatched", "--open", "--silent", "--staged", "--unsafe", "--verbose", "--watch", "--write",
];
const DROPPED_WITH_VALUE: [&str; 6] = ["--colors", "--format", "--max-diagnostics", "--reporter", "--since", "-f"];

pub(super) struct LintCommand {
    program: &'static str,
    /// The step that it comes from.
    step: Option<Step>,
    /// In the words of a shell.
    pub arguments: Vec<String>,
}

impl LintCommand {
    /// From the first step that starts the program, with one of these subcommands if it has any.
    pub fn of(package: &Package, program: &'static str, subcommands: &[&str]) -> Self {
        let starts_linter = |step: &Step| {
            let subcommand = step.command().get(1).map_or("", String::as_str);
            step.folder.is_empty()
                && step.program() == program
                && (subcommands.is_empty() || subcommands.contains(&subcommand))
        };
        let manifest = Manifest::of(package);
        let step = SCRIPTS.iter().flat_map(|script| manifest.steps_of(script)).find(starts_linter);
        let arguments = step.as_ref().map(|step| kept_arguments(&step.command()[1..])).unwrap_or_default();
        Self { program, step, arguments }
    }

    pub fn is_in_script(&self) -> bool {
        self.step.is_some()
    }

    /// Whether the script passes this option, even if Sprag does not.
    pub fn has_option(&self, option: &str) -> bool {
        self.step.iter().flat_map(|step| &step.words).any(|word| word.split('=').next() == Some(option))
    }

    /// Whether running this command makes the script's step redundant. It does not if the step has `--max-warnings`,
    /// since the findings do not show whether that limit is exceeded.
    pub fn covers(&self, step: &Step) -> bool {
        self.step.as_ref().is_some_and(|own| own.words == step.words) && !self.has_option("--max-warnings")
    }

    pub fn severity_of_warnings(&self) -> Severity {
        let fails = self.has_option("--error-on-warnings") || self.has_option("--deny-warnings");
        if fails { Severity::Error } else { Severity::Warning }
    }

    /// Runs it with these further options, and returns its standard output too.
    pub fn run(&self, context: &ToolContext, options: &str) -> Result<(Finished, String), ToolError> {
        if !context.has_program(self.program) {
            return Err(ToolError::Missing);
        }
        let prefix = self.step.iter().flat_map(|step| &step.words[..step.words.len() - step.command().len()]);
        let variables: Vec<&str> = prefix.map(String::as_str).filter(|word| is_assignment(word)).collect();
        let line = format!("{} {} {} {options}", variables.join(" "), self.program, self.arguments.join(" "));
        let report = context.scratch().join("lint.txt");
        let finished = context.run(Command::shell(&line).env("NO_COLOR", 1).stdout_to(&report))?;
        Ok((finished, context.workspace.text(&report).unwrap_or_default()))
    }
}

/// Returns an error if the linter failed without reporting any finding, which means that it checked nothing.
pub(super) fn explained(findings: Vec<Finding>, finished: &Finished) -> Result<Vec<Finding>, ToolError> {
    if findings.is_empty() && !finished.succeeded() {
        return Err(ToolError::unreadable(finished, "it names no finding"));
    }
    Ok(findings)
}

fn kept_arguments(words: &[String]) -> Vec<String> {
    let is_redirection = |word: &String| word.trim_start_matches(['1', '2']).starts_with('>');
    let mut words = words.iter().take_while(|word| !is_redirection(word));
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or_default();
        if DROPPED_WITH_VALUE.contains(&word.as_str()) {
            words.next();
        } else if !DROPPED_WITH_VALUE.contains(&name) && !DROPPED_SWITCHES.contains(&name) && word != "--" {
            kept.push(word.clone());
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linter_keeps_its_rules_and_paths_and_never_fixes() {
        let line = "--fix -D no-var -f unix --reporter=summary src > log";
        let words: Vec<String> = line.split(' ').map(String::from).collect();
        assert_eq!(kept_arguments(&words), ["-D", "no-var", "src"]);
    }
}
