//! Looks through `make`, task runners and shell scripts for the commands that they run.

use std::collections::BTreeMap;

use super::shell::Variables;
use super::taskfile;
use crate::engine::tools::package::shell_words;
use crate::engine::tools::{Ecosystem, Package};

const DEEPEST_PREREQUISITE: usize = 4;
const MAX_LINES: usize = 200;

/// Expands a command into the scripts that it runs, each in a separate shell. `path` is the command's first word,
/// including any folders.
pub(super) fn expand(folder: &Package, path: &str, words: &[&str], variables: &Variables) -> Option<Vec<String>> {
    match words {
        ["make", arguments @ ..] => recipes(folder, &["GNUmakefile", "Makefile", "makefile"], arguments),
        ["just", arguments @ ..] => recipes(folder, &["justfile", "Justfile", ".justfile"], arguments),
        ["task", arguments @ ..] => taskfile::scripts(folder, arguments, variables),
        ["devbox", "run", "--", command @ ..] | ["mise", "exec" | "x", "--", command @ ..] => {
            Some(vec![shell_words(command)])
        }
        ["sh" | "bash", arguments @ ..] => {
            let file = arguments.iter().find(|word| !word.starts_with('-'))?;
            Some(vec![folder.text(file)?])
        }
        _ if path.contains('/') => {
            let script = folder.text(path)?;
            let is_shell = script.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("sh"));
            (is_shell || path.ends_with(".sh")).then(|| vec![script])
        }
        _ => Ecosystem::all().find_map(|ecosystem| (ecosystem.conventions.expand)(folder, words)).map(|one| vec![one]),
    }
}

/// Whether the program only starts other commands, and is not installed in the sandbox.
pub(super) fn is_bypassed_launcher(program: &str) -> bool {
    ["just", "task", "devbox", "mise"].contains(&program)
        || Ecosystem::all().any(|ecosystem| ecosystem.conventions.bypassed_launchers.contains(&program))
}

#[derive(Default)]
struct Rule {
    targets: Vec<String>,
    prerequisites: Vec<String>,
    lines: Vec<String>,
}

fn recipes(folder: &Package, files: &[&str], arguments: &[&str]) -> Option<Vec<String>> {
    if arguments.iter().any(|word| ["-C", "-f"].contains(word)) {
        return None;
    }
    let (file, text) = files.iter().find_map(|file| Some((file, folder.text(file)?)))?;
    let rules = rules(&text, file.to_lowercase().ends_with("justfile"));
    let mut lines = Vec::new();
    for target in arguments.iter().filter(|word| !word.starts_with('-') && !word.contains('=')) {
        collect_lines(&rules, target, 0, &mut lines);
    }
    (!lines.is_empty()).then_some(lines)
}

fn collect_lines(rules: &[Rule], target: &str, depth: usize, lines: &mut Vec<String>) {
    for rule in rules.iter().filter(|rule| rule.targets.iter().any(|own| own == target)) {
        if depth > DEEPEST_PREREQUISITE || lines.len() > MAX_LINES {
            return;
        }
        for prerequisite in rule.prerequisites.iter().take(20) {
            collect_lines(rules, prerequisite, depth + 1, lines);
        }
        // Make prints these itself, and passes nothing to the shell.
        let is_message = |line: &&String| line.starts_with("$(info ") || line.starts_with("$(warning ");
        lines.extend(rule.lines.iter().filter(|line| !is_message(line)).cloned());
    }
}

/// Reads plain variables and rules, which Makefiles and justfiles write alike. Make keeps a value's quotes.
fn rules(text: &str, strips_quotes: bool) -> Vec<Rule> {
    let mut variables = BTreeMap::from([("MAKE".to_owned(), "make".to_owned())]);
    let mut rules: Vec<Rule> = Vec::new();
    let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    for line in text.replace("\\\n", " ").lines().filter(|line| !line.trim_start().starts_with('#')) {
        let mut line = line.to_owned();
        for (name, value) in &variables {
            if line.contains(name.as_str()) && line.len() < 4_000 {
                for form in [format!("$({name})"), format!("${{{name}}}"), format!("{{{{{name}}}}}")] {
                    line = line.replace(&form, value);
                }
            }
        }
        let line = line.split(" #").next().unwrap_or_default();
        if line.starts_with([' ', '\t']) {
            if let Some(rule) = rules.last_mut() {
                rule.lines
                    .push(line.trim().trim_start_matches(['@', '-']).replace("$(shell ", "$(").replace("$$", "$"));
            }
        } else if let Some((name, value)) = line.split_once('=')
            && !name.trim_end_matches(':').contains(':')
        {
            let name = name.trim_end_matches([':', '?', ' ', '\t']);
            let value = if strips_quotes { value.trim().trim_matches('"') } else { value.trim() };
            // A variable such as `$(shell which go)` stands for the program that it looks up.
            let lookup = ["$(shell which ", "$(shell command -v "].iter().find_map(|start| value.strip_prefix(start));
            let value = lookup.and_then(|rest| rest.split([' ', ')']).next()).unwrap_or(value);
            variables.insert(name.to_owned(), value.chars().take(500).collect());
        } else if let Some((targets, prerequisites)) = line.split_once(':') {
            rules.push(Rule { targets: words(targets), prerequisites: words(prerequisites), lines: Vec::new() });
        }
    }
    rules
}
