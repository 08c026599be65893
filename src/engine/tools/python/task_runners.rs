//! The scripts that Poe, PDM, Hatch and Pipenv run by name.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use toml::Value;

use crate::engine::tools::Package;
use crate::engine::tools::package::shell_words;

/// These two limit how far a task that calls itself can grow.
const MAX_ITEMS: usize = 100;
const MAX_PLACEHOLDERS: usize = 4;

/// Where PDM and Hatch insert the caller's arguments, with the default for when there are none.
static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{args(?::([^{}]*))?\}").expect("a valid pattern"));

/// The shell script that a command stands for, if it names a task of the project.
pub(super) fn script(folder: &Package, words: &[&str]) -> Option<String> {
    let read = |file: &str| folder.text(file)?.parse().ok().map(Value::Table);
    let tool = |name: &str| read("pyproject.toml")?.get("tool")?.get(name).cloned();
    match words {
        ["poe", name, arguments @ ..] => lines(tool("poe")?.get("tasks")?.get(name)?, "poe", arguments),
        ["pdm", "run", name, arguments @ ..] | ["pdm", name, arguments @ ..] => {
            lines(tool("pdm")?.get("scripts")?.get(name)?, "pdm run", arguments)
        }
        ["pipenv", "run", name, arguments @ ..] => lines(read("Pipfile")?.get("scripts")?.get(name)?, "", arguments),
        ["hatch", "test", arguments @ ..] => Some(format!("pytest {}", shell_words(&without_hatch_options(arguments)))),
        ["hatch", "run", rest @ ..] => {
            // Words such as `+py=3.12` choose from the environment's matrix.
            let [call, arguments @ ..] = &rest[rest.iter().position(|word| !word.starts_with(['+', '-']))?..] else {
                return None;
            };
            let (environment, name) = call.split_once(':').unwrap_or(("default", call));
            let settings = read("hatch.toml").or_else(|| tool("hatch"));
            let script_in =
                |environment: &str| settings.as_ref()?.get("envs")?.get(environment)?.get("scripts")?.get(name);
            match script_in(environment).or_else(|| script_in("default")) {
                Some(script) => lines(script, &format!("hatch run {environment}:"), arguments),
                None => Some(shell_words(&[&[name], arguments].concat())),
            }
        }
        _ => None,
    }
}

/// The arguments that `hatch test` passes on to pytest.
fn without_hatch_options<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    const VALUED: [&str; 8] = ["-py", "--python", "-i", "--include", "-x", "--exclude", "--retries", "--retry-delay"];
    const SWITCHES: [&str; 10] =
        ["-a", "--all", "-c", "--cover", "--cover-quiet", "-p", "--parallel", "-r", "--randomize", "--"];
    let mut kept = Vec::new();
    let mut words = arguments.iter().copied();
    while let Some(word) = words.next() {
        if VALUED.contains(&word) {
            words.next();
        } else if !SWITCHES.contains(&word) && !word.split_once('=').is_some_and(|(name, _)| VALUED.contains(&name)) {
            kept.push(word);
        }
    }
    kept
}

/// `caller` is the command that runs another task by its name. The items of a list are such calls.
fn lines(task: &Value, caller: &str, arguments: &[&str]) -> Option<String> {
    let call = |name: &str| if caller.ends_with(':') { format!("{caller}{name}") } else { format!("{caller} {name}") };
    match task {
        Value::String(line) => Some(with_arguments(line, arguments)),
        Value::Array(items) => {
            let line = |item: &Value| match item.as_str() {
                Some(name) if ARGUMENTS.is_match(name) => Some(call(&with_arguments(name, arguments))),
                Some(name) => Some(call(name)),
                None => lines(item, caller, &[]),
            };
            Some(items.iter().take(MAX_ITEMS).map(line).collect::<Option<Vec<_>>>()?.join("\n"))
        }
        Value::Table(table) => {
            let body = match ["cmd", "shell", "sequence", "composite", "ref"]
                .into_iter()
                .find(|key| table.contains_key(*key))?
            {
                "ref" => with_arguments(&call(table["ref"].as_str()?), arguments),
                // PDM also accepts a command as a list of words.
                "cmd" if table["cmd"].is_array() => {
                    let words: Vec<String> = table["cmd"].clone().try_into().ok()?;
                    with_arguments(&shell_words(&words), arguments)
                }
                key => lines(&table[key], caller, arguments)?,
            };
            let variables = table.get("env").and_then(Value::as_table).into_iter().flatten();
            let exports = variables.filter_map(|(name, value)| {
                let value = value.get("default").unwrap_or(value).as_str()?;
                Some(format!("export {}\n", shell_words(&[format!("{name}={value}")])))
            });
            Some(exports.chain([body]).collect())
        }
        _ => None,
    }
}

fn with_arguments(line: &str, arguments: &[&str]) -> String {
    if !ARGUMENTS.is_match(line) {
        return format!("{} {}", line.trim_end(), shell_words(arguments));
    }
    let value = |found: &Captures| match found.get(1) {
        Some(default) if arguments.is_empty() => default.as_str().to_owned(),
        _ => shell_words(arguments),
    };
    ARGUMENTS.replacen(line, MAX_PLACEHOLDERS, value).into_owned()
}
