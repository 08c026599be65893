//! Finds the commands that a call of Task (`task test`) runs.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::expression::{WORKSPACE, as_text};
use super::shell::Variables;
use super::yaml::YamlFile;
use crate::engine::tools::Package;
use crate::engine::tools::package::shell_words;

const NAMES: [&str; 4] = ["Taskfile", "taskfile", "Taskfile.dist", "taskfile.dist"];
/// How often a template is expanded, since one variable may be defined by another.
const TEMPLATE_PASSES: usize = 3;
const LONGEST_LINE: usize = 4_000;

static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{\s*\.(\w+)\s*\}\}").expect("a valid pattern"));

/// One script for each command. `environment` holds the variables that are already set, which Task does not override.
pub(super) fn scripts(folder: &Package, arguments: &[&str], environment: &Variables) -> Option<Vec<String>> {
    let mut paths = NAMES.iter().flat_map(|name| ["yml", "yaml"].map(|extension| format!("{name}.{extension}")));
    let file = paths.find_map(|path| YamlFile::read(&folder.snapshot, folder.path(&path).as_str(), &mut Vec::new()))?;
    let mut parts = arguments.splitn(2, |word| *word == "--");
    let own = parts.next().unwrap_or_default();
    if own.iter().any(|word| ["-d", "--dir", "-t", "--taskfile"].contains(word)) {
        return None;
    }
    let mut given: Variables =
        own.iter().filter_map(|word| word.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect();
    given.insert("CLI_ARGS".to_owned(), shell_words(parts.next().unwrap_or_default()));
    given.insert("ROOT_DIR".to_owned(), format!("{WORKSPACE}/{}", folder.root));

    let mut scripts = Vec::new();
    for name in own.iter().filter(|word| !word.starts_with('-') && !word.contains('=')) {
        let task = file.value["tasks"].get(name)?;
        let mut variables = plain_entries(&file.value["vars"]);
        variables.extend(given.clone());
        variables.extend(plain_entries(&task["vars"]));

        let mut exported = plain_entries(&file.value["env"]);
        exported.extend(plain_entries(&task["env"]));
        exported.retain(|name, _| !environment.contains_key(name));
        let mut start = String::new();
        for (name, value) in exported {
            start.push_str(&format!("export {}\n", shell_words(&[format!("{name}={}", fill(&value, &variables))])));
        }
        if let Some(directory) = task["dir"].as_str() {
            start.push_str(&format!("cd {}\n", shell_words(&[fill(directory, &variables)])));
        }

        let commands = task.get("cmds").or(task.get("cmd")).unwrap_or(task);
        let call = |name: &Value| Some(shell_words(&["task", name.as_str()?]));
        scripts
            .extend(items(&task["deps"]).filter_map(|dependency| call(dependency.get("task").unwrap_or(dependency))));
        for command in items(commands) {
            match command.get("cmd").unwrap_or(command).as_str() {
                Some(line) => scripts.push(format!("{start}{}", fill(line, &variables))),
                None => scripts.extend(call(&command["task"])),
            }
        }
    }
    (!scripts.is_empty()).then_some(scripts)
}

/// The items of a list, or else the value itself.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}

/// Leaves out the values that a shell command computes.
fn plain_entries(mapping: &Value) -> Variables {
    let entries = mapping.as_object().into_iter().flatten();
    entries.filter(|(_, value)| !value.is_object()).map(|(name, value)| (name.clone(), as_text(value))).collect()
}

/// Templates other than a known variable stay as they are.
fn fill(text: &str, variables: &Variables) -> String {
    let mut text = text.to_owned();
    for _ in 0..TEMPLATE_PASSES {
        let value = |found: &Captures| {
            let known = variables.get(&found[1]).filter(|value| value.len() < LONGEST_LINE);
            known.map_or(&found[0], String::as_str).to_owned()
        };
        if text.len() < LONGEST_LINE {
            text = TEMPLATE.replace_all(&text, value).into_owned();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_variable_that_names_itself_grows_only_so_far(copies in 1..400usize, plain in "[a-z {}.]{0,20}") {
            let variables = Variables::from([("A".to_owned(), "{{.A}}".repeat(copies))]);
            prop_assert!(fill("{{ .A }}", &variables).len() <= LONGEST_LINE * LONGEST_LINE);
            prop_assert_eq!(fill(&plain, &variables), plain);
        }
    }
}
