//! Finds the command with which tox runs the tests, in one of its environments.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::conventions::role;
use super::install::ini_list;
use crate::engine::tools::Package;
use crate::engine::tools::conventions::Role;

static SUBSTITUTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\S*\{[^}]*\}\S*").expect("a valid pattern"));
static ALTERNATIVES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([^}]*)\}").expect("a valid pattern"));
static CONDITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^([\w{},.!-]+):\s").expect("a valid pattern"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{env:(\w+):([^{}]*)\}").expect("a valid pattern"));

/// The first command that starts a known runner, with its variables before it and without tox's substitutions.
/// `arguments` are tox's own.
pub(super) fn test_command(folder: &Package, arguments: &[&str]) -> Option<String> {
    let Some(settings) = folder.text("tox.ini") else {
        let settings = folder.text("tox.toml").or_else(|| folder.text("pyproject.toml"))?;
        return settings.contains("\"pytest\"").then(|| "pytest".to_owned());
    };
    let mut is_in_commands = false;
    for line in settings.lines() {
        let mut command = line;
        if !line.starts_with([' ', '\t']) && !line.is_empty() {
            let (key, value) = line.split_once('=').unwrap_or((line, ""));
            is_in_commands = key.trim() == "commands";
            command = value;
        }
        let command = command.replace("{envpython}", "python").replace("{envbindir}/", "");
        let command = SUBSTITUTION.replace_all(&command, "").into_owned();
        // A leading `py312:` says in which environments the command runs.
        let words: Vec<&str> = command.split_whitespace().skip_while(|word| word.ends_with(':')).collect();
        if is_in_commands && matches!(role(&words), Some(Role::Test(_))) {
            let assignments = assignments(&settings, &environment(&settings, arguments));
            return Some(assignments + words.join(" ").trim_end_matches('\\'));
        }
    }
    None
}

/// The extras that the first environment installs.
pub(super) fn extras(settings: &str) -> Vec<String> {
    let (lines, environment) = (ini_list(settings, "[testenv]", "extras"), environment(settings, &[]));
    let lines = lines.iter().filter_map(|line| if_it_applies(line, &environment)).filter(|line| !line.contains('{'));
    lines.flat_map(|line| line.split(',')).map(|name| name.trim().to_owned()).collect()
}

/// The environment that `-e` names, or else the first that the settings list. Of several databases it takes SQLite,
/// which needs no server.
fn environment(settings: &str, arguments: &[&str]) -> String {
    let named = arguments.windows(2).find(|pair| pair[0] == "-e").map(|pair| pair[1].to_owned());
    let mut listed = ["envlist", "env_list"].into_iter().flat_map(|key| ini_list(settings, "[tox]", key));
    let pattern =
        named.filter(|name| name != "py").or_else(|| listed.find(|line| line.starts_with("py"))).unwrap_or_default();
    let pick = |group: &Captures| {
        let mut names = group[1].split(',').map(str::trim);
        names.clone().find(|name| name.contains("sqlite")).or(names.next()).unwrap_or_default().to_owned()
    };
    ALTERNATIVES.replace_all(&pattern, pick).split(',').next().unwrap_or_default().to_owned()
}

/// The line without its condition, such as `py312,!sqlite: `. `None` if the environment does not meet that.
fn if_it_applies<'a>(line: &'a str, environment: &str) -> Option<&'a str> {
    let Some(condition) = CONDITION.captures(line) else { return Some(line) };
    let has = |factor: &str| environment.split('-').any(|own| own == factor);
    let holds = |factor: &str| factor.strip_prefix('!').map_or_else(|| has(factor), |absent| !has(absent));
    condition[1].split(',').any(|all| all.split('-').all(holds)).then(|| line[condition[0].len()..].trim_start())
}

/// The variables of `setenv`, as a prefix for a command.
fn assignments(settings: &str, environment: &str) -> String {
    let lines = ["setenv", "set_env"].into_iter().flat_map(|key| ini_list(settings, "[testenv]", key));
    let assignment = |line: String| {
        let (name, value) = if_it_applies(&line, environment)?.split_once('=')?;
        let value =
            VARIABLE.replace_all(value.trim(), "$2").replace("{toxinidir}", "$PWD").replace("{tox_root}", "$PWD");
        let is_plain = !name.contains([':', '{']) && !value.contains(['{', '`', '\\']);
        is_plain.then(|| format!("{}=\"{}\" ", name.trim(), value.replace('"', "\\\"")))
    };
    lines.filter_map(assignment).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SETTINGS: &str = "[tox]\nenvlist =\n  docs\n  py{311,312}-{mysql,sqlite}, lint\n[testenv]\nsetenv =\n  \
        HOST = {env:HOST:localhost}\n  sqlite: DB = memory\n  mysql,pg: DB = server\n  py311-!mysql: OLD = 1\n";

    #[test]
    fn variables_are_those_of_one_environment() {
        let of = |arguments| assignments(SETTINGS, &environment(SETTINGS, arguments));
        assert_eq!(of(&[]), r#"HOST="localhost" DB="memory" OLD="1" "#);
        assert_eq!(of(&["-e", "py312-pg"]), r#"HOST="localhost" DB="server" "#);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_line_applies_with_a_factor_or_with_its_negation(factor in "[ab]", environment in "[abc](-[abc]){0,2}") {
            let applies = |sign| if_it_applies(&format!("{sign}{factor}: X = 1"), &environment) == Some("X = 1");
            prop_assert_ne!(applies(""), applies("!"));
        }
    }
}
