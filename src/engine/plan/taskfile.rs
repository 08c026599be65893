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
/// These limit the work on a Taskfile whose variables or tasks refer to themselves.
const LONGEST_TEXT: usize = 8_000;
const MAX_TASKS: usize = 10;
const MAX_ITEMS: usize = 100;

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
    for name in own.iter().filter(|word| !word.starts_with('-') && !word.contains('=')).take(MAX_TASKS) {
        let task = file.value["tasks"].get(name)?;
        let mut variables = plain_entries(&file.value["vars"]);
        variables.extend(given.clone());
        variables.extend(plain_entries(&task["vars"]));
        let start = preamble(&file.value, task, &variables, environment)?;

        for dependency in items(&task["deps"]).filter(|dependency| !dependency.is_null()) {
            scripts.push(call(dependency, &variables)?);
        }
        for command in items(task.get("cmds").or(task.get("cmd")).unwrap_or(task)) {
            if let Some(line) = command.get("cmd").unwrap_or(command).as_str() {
                let may_fail = command["ignore_error"] == true || task["ignore_error"] == true;
                let ending = if may_fail { " || true" } else { "" };
                scripts.push(format!("{start}{}{ending}", fill(line, &variables)?.trim_end()));
            } else if command.get("task").is_some() {
                scripts.push(call(command, &variables)?);
            }
        }
    }
    (!scripts.is_empty()).then_some(scripts)
}

/// The lines that set the task's variables and enter its folder. A variable that cannot be evaluated is left out.
fn preamble(file: &Value, task: &Value, variables: &Variables, environment: &Variables) -> Option<String> {
    let mut exported = plain_entries(&file["env"]);
    exported.extend(plain_entries(&task["env"]));
    let mut lines = String::new();
    for (name, value) in exported.iter().filter(|(name, _)| !environment.contains_key(*name)).take(MAX_ITEMS) {
        if let Some(value) = fill(value, variables) {
            lines.push_str(&format!("export {}\n", shell_words(&[format!("{name}={value}")])));
        }
    }
    if let Some(directory) = task["dir"].as_str() {
        lines.push_str(&format!("cd {}\n", shell_words(&[fill(directory, variables)?])));
    }
    (lines.len() <= LONGEST_TEXT).then_some(lines)
}

/// The command line for a call of another task, which is either a name or a mapping with `task` and `vars`.
fn call(call: &Value, variables: &Variables) -> Option<String> {
    let mut words = vec!["task".to_owned(), fill(call.get("task").unwrap_or(call).as_str()?, variables)?];
    for (name, value) in plain_entries(&call["vars"]).iter().take(MAX_ITEMS) {
        words.push(format!("{name}={}", fill(value, variables)?));
    }
    Some(shell_words(&words)).filter(|line| line.len() <= LONGEST_TEXT)
}

/// The items of a list, or else the value itself.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().take(MAX_ITEMS)
}

/// Leaves out the values that a shell command computes.
fn plain_entries(mapping: &Value) -> Variables {
    let entries = mapping.as_object().into_iter().flatten();
    entries.filter(|(_, value)| !value.is_object()).map(|(name, value)| (name.clone(), as_text(value))).collect()
}

/// `None` if the text has a template other than a known variable, or grows too long.
fn fill(text: &str, variables: &Variables) -> Option<String> {
    let mut text = text.to_owned();
    for _ in 0..TEMPLATE_PASSES {
        let values = TEMPLATE.captures_iter(&text).map(|found| variables.get(&found[1]).map(String::len));
        if text.len() + values.sum::<Option<usize>>()? > LONGEST_TEXT {
            return None;
        }
        text = TEMPLATE.replace_all(&text, |found: &Captures| variables[&found[1]].clone()).into_owned();
    }
    (!text.contains("{{")).then_some(text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_templates_that_resolve_are_filled_in(copies in 1..400usize, plain in "[a-z }.]{0,20}") {
            let variables = Variables::from([("A".to_owned(), "{{.A}}".repeat(copies)), ("B".to_owned(), plain.clone())]);
            prop_assert_eq!(fill("{{ .A }}", &variables), None);
            prop_assert_eq!(fill("{{.B | default 1}}", &variables), None);
            prop_assert_eq!(fill("{{ .B }}", &variables), Some(plain));
        }
    }
}
