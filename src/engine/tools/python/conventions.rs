//! Python in workflows and version files.

use super::{install, task_runners, tox};
use crate::engine::tools::Package;
use crate::engine::tools::conventions::{
    CheckCommand, Conventions, Role, TestArguments, ToolchainSources, find_in, pick_options, plain_test,
};
use crate::engine::tools::package::shell_words;

pub(super) const CONVENTIONS: Conventions = Conventions {
    toolchains: &[
        ToolchainSources {
            files: &[".python-version", ".python-version-default"],
            actions: &[
                ("actions/setup-python", "python-version"),
                ("astral-sh/setup-uv", "python-version"),
                ("pdm-project/setup-pdm", "python-version"),
            ],
            range: required_python,
            ..ToolchainSources::named("python")
        },
        ToolchainSources {
            actions: &[("astral-sh/setup-uv", "version"), ("hynek/setup-cached-uv", "version")],
            ..ToolchainSources::named("uv")
        },
        ToolchainSources {
            actions: &[("snok/install-poetry", "version"), ("abatilo/actions-poetry", "poetry-version")],
            ..ToolchainSources::named("poetry")
        },
    ],
    manifests: &["pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", "requirements.txt"],
    lists_dependencies: install::lists_dependencies,
    role,
    expand,
    calls_script: |_| false,
    bypassed_launchers: &["poe", "pdm", "hatch", "pipenv"],
    install_with: Some(install::install_with),
    preparation: super::django::preparation,
};

const LINTERS: [&str; 9] = ["ruff", "flake8", "mypy", "pylint", "pyright", "bandit", "ty", "codespell", "pycodestyle"];
/// Packages that only install or start other things.
const INSTALLERS: [&str; 9] = ["pip", "wheel", "tox", "nox", "pipenv", "pdm", "hatch", "virtualenv", "pipx"];

fn required_python(package: &Package) -> Option<(&'static str, String)> {
    find_in(package, "pyproject.toml", r#"(?m)^requires-python\s*=\s*["']([^"']+)"#)
        .or_else(|| find_in(package, "pyproject.toml", r#"(?m)^python\s*=\s*["']([\^~>][^"']+)"#))
        .or_else(|| find_in(package, "Pipfile", r#"(?m)^python_version\s*=\s*["'](3\.\d+)"#))
}

fn is_python(program: &str) -> bool {
    program.strip_prefix("python").is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

pub(super) fn role(words: &[&str]) -> Option<Role> {
    match words {
        ["pytest" | "py.test", arguments @ ..] => Some(Role::Test(pytest_arguments(arguments))),
        ["manage.py" | "django-admin" | "django", "test", arguments @ ..] => {
            Some(Role::Test(django_arguments(arguments)))
        }
        ["unittest" | "nose2" | "nosetests", ..] => Some(plain_test()),
        ["pip" | "pip3" | "pipx", "install", arguments @ ..] | ["uv", "pip" | "tool", "install", arguments @ ..] => {
            Some(pip_role(arguments, words[0] == "pipx" || words[1] == "tool"))
        }
        ["uv", "sync", arguments @ ..] => {
            let names_more = arguments.iter().any(|word| word.contains("extra") || word.contains("group"));
            Some(if names_more { Role::CustomInstall } else { Role::Install })
        }
        ["poetry", "install" | "sync", arguments @ ..] if !poetry_additions(arguments).is_empty() => {
            Some(Role::CustomInstall)
        }
        ["poetry" | "pdm" | "pipenv", "install" | "sync", ..] => Some(Role::Install),
        ["uv", "python", "install" | "pin", version] => Some(Role::Toolchain("python", Some((*version).to_owned()))),
        ["twine", "upload", ..] | ["uv" | "poetry" | "pdm" | "hatch" | "flit", "publish", ..] => Some(Role::Publish),
        ["venv" | "virtualenv", ..]
        | ["uv", "venv" | "python" | "cache" | "lock", ..]
        | ["poetry", "config" | "env" | "check" | "self" | "lock", ..] => Some(Role::Redundant),
        ["source" | ".", script] if script.ends_with("/activate") => Some(Role::Redundant),
        ["coverage", verb, ..] if *verb != "run" => Some(Role::Check(CheckCommand::Other)),
        ["pre-commit", ..] => Some(Role::Check(CheckCommand::Other)),
        ["black" | "isort", ..] | ["ruff", "format", ..] => Some(Role::Check(CheckCommand::Formatter)),
        [program, ..] if LINTERS.contains(program) => Some(Role::Check(CheckCommand::Linter)),
        ["coverage", "run", rest @ ..] => role_of_module_or_script(rest),
        [program, rest @ ..] if is_python(program) => role_of_module_or_script(rest),
        _ => None,
    }
}

/// The options of `poetry install` that add extras or groups.
pub(super) fn poetry_additions(arguments: &[&str]) -> Vec<String> {
    pick_options(arguments, &["-E", "--extras", "--with"], &["--all-extras", "--all-groups"])
}

/// The role of what an interpreter with these arguments starts.
fn role_of_module_or_script(arguments: &[&str]) -> Option<Role> {
    let is_module_flag = |word: &str| ["-m", "-Im", "-um", "-bm"].contains(&word);
    let start = arguments.iter().position(|word| is_module_flag(word) || word.ends_with("manage.py"))?;
    let rest = &arguments[start + 1..];
    if is_module_flag(arguments[start]) { role(rest) } else { role(&[&["manage.py"], rest].concat()) }
}

fn pip_role(arguments: &[&str], is_tool: bool) -> Role {
    let packages: Vec<&str> = arguments.iter().copied().filter(|word| !word.starts_with('-')).collect();
    let name = |package: &str| package.split(['=', '<', '>', '~', '@']).next().unwrap_or_default().to_owned();
    let is_installer = |package: &&str| INSTALLERS.contains(&name(package).as_str()) || package.starts_with("tox-");
    let others: Vec<&str> = packages.into_iter().filter(|package| !is_installer(package)).collect();
    for toolchain in ["poetry", "uv"] {
        if let [only] = others[..]
            && name(only) == toolchain
        {
            return Role::Toolchain(toolchain, only.split_once("==").map(|(_, version)| version.to_owned()));
        }
    }
    if others.is_empty() || is_tool { Role::Redundant } else { Role::CustomInstall }
}

/// Options for coverage, reports and stopping early are dropped: they would spoil a comparison.
fn pytest_arguments(arguments: &[&str]) -> TestArguments {
    const FILTERS: [&str; 5] = ["-m", "-k", "--ignore", "--ignore-glob", "--deselect"];
    const KEPT: [&str; 9] =
        ["-c", "-p", "-o", "-W", "--ds", "--dc", "--import-mode", "--asyncio-mode", "--doctest-glob"];
    const SWITCHES: [&str; 5] = ["--doctest-modules", "--nomigrations", "--no-migrations", "--pyargs", "--runslow"];
    const PLAIN_SWITCHES: [&str; 9] = ["-v", "-vv", "-vvv", "-q", "-x", "-s", "-ra", "--verbose", "--strict-markers"];
    let mut targets = Vec::new();
    let mut previous = "";
    for &word in arguments {
        // After an unknown option, a word may be its value. No target at all is safer than a wrong one.
        let may_be_value = previous.starts_with('-')
            && !previous.contains('=')
            && !SWITCHES.contains(&previous)
            && !PLAIN_SWITCHES.contains(&previous);
        if !word.starts_with('-') && !may_be_value {
            targets.push(word.to_owned());
        }
        previous = word;
    }
    if targets.iter().any(|target| target.contains(['*', '{'])) {
        targets.clear();
    }
    TestArguments {
        runner: Some("pytest"),
        options: pick_options(arguments, &KEPT, &SWITCHES),
        filters: pick_options(arguments, &FILTERS, &[]),
        parallelism: xdist_options(arguments),
        targets,
        ..TestArguments::default()
    }
}

/// Each in the form `--name=value`. Values are checked, since one such as `$(nproc)` has been removed from `arguments`.
fn xdist_options(arguments: &[&str]) -> Vec<String> {
    const MODES: [&str; 5] = ["load", "loadscope", "loadfile", "loadgroup", "worksteal"];
    let mut options = Vec::new();
    for (place, word) in arguments.iter().enumerate() {
        let value_of = |option: &str| match word.strip_prefix(option)? {
            "" => arguments.get(place + 1).copied(),
            joined => Some(joined.trim_start_matches('=')),
        };
        let is_count = |count: &&str| ["auto", "logical"].contains(count) || count.parse::<u8>().is_ok();
        if let Some(count) = value_of("-n").or_else(|| value_of("--numprocesses")).filter(is_count) {
            options.push(format!("--numprocesses={count}"));
        } else if let Some(mode) = value_of("--dist").filter(|mode| MODES.contains(mode)) {
            options.push(format!("--dist={mode}"));
        }
    }
    if options.iter().any(|option| option.starts_with("--numprocesses")) { options } else { Vec::new() }
}

fn django_arguments(arguments: &[&str]) -> TestArguments {
    let labels = arguments.iter().take_while(|word| !word.starts_with('-'));
    TestArguments {
        runner: Some("manage.py test"),
        options: pick_options(arguments, &["--settings", "--pythonpath", "--pattern", "-p", "--configuration"], &[]),
        filters: pick_options(arguments, &["--tag", "--exclude-tag", "-k"], &[]),
        targets: labels.map(|label| (*label).to_owned()).collect(),
        ..TestArguments::default()
    }
}

fn expand(folder: &Package, words: &[&str]) -> Option<String> {
    if let Some(script) = task_runners::script(folder, words) {
        return Some(script);
    }
    match words {
        // The virtualenv is on `PATH` already.
        ["uv", "run", rest @ ..] => Some(uv_run(rest)),
        ["poetry" | "pipenv" | "pdm", "run", rest @ ..] | ["uvx", rest @ ..] => {
            Some(command_line(split_launcher(rest).1))
        }
        [program, "-m" | "-Im", rest @ ..] if is_python(program) && matches!(rest, ["tox" | "nox", ..]) => {
            expand(folder, rest)
        }
        ["tox" | "nox", arguments @ ..] => {
            let is_check = |word: &&str| {
                ["lint", "mypy", "docs", "typ", "style", "flake8", "format", "pre-commit"]
                    .iter()
                    .any(|name| word.contains(name))
            };
            if arguments.iter().any(is_check) {
                return Some("pre-commit".to_owned());
            }
            if words[0] == "tox" { tox::test_command(folder, arguments) } else { nox_test_command(folder) }
        }
        _ => None,
    }
}

/// The command that `uv run` starts, after the installs that its options ask for.
fn uv_run(arguments: &[&str]) -> String {
    let (options, command) = split_launcher(arguments);
    let mut lines = Vec::new();
    let additions = pick_options(options, &["--extra", "--group"], &["--all-extras", "--all-groups"]);
    if !additions.is_empty() {
        lines.push(format!("uv sync {}", shell_words(&additions)));
    }
    for package in pick_options(options, &["--with"], &[]).iter().filter(|word| *word != "--with") {
        lines.push(format!("uv pip install {}", shell_words(&[package.trim_start_matches("--with=")])));
    }
    lines.push(command_line(command));
    lines.join("\n")
}

/// Splits a launcher's arguments into its own options and the command.
fn split_launcher<'a>(arguments: &'a [&'a str]) -> (&'a [&'a str], &'a [&'a str]) {
    let mut words = arguments;
    const VALUED: [&str; 11] = [
        "--with",
        "--group",
        "--only-group",
        "--extra",
        "--python",
        "-p",
        "--package",
        "--from",
        "--env-file",
        "--resolution",
        "--no-group",
    ];
    while let [option, rest @ ..] = words
        && option.starts_with('-')
        && *option != "-m"
    {
        words = if VALUED.contains(option) { rest.get(1..).unwrap_or_default() } else { rest };
    }
    arguments.split_at(arguments.len() - words.len())
}

fn command_line(words: &[&str]) -> String {
    let needs_python = words.first().is_some_and(|first| *first == "-m" || first.ends_with(".py"));
    if needs_python { format!("python {}", shell_words(words)) } else { shell_words(words) }
}

fn nox_test_command(folder: &Package) -> Option<String> {
    let sessions = folder.text("noxfile.py")?.replace('\'', "\"");
    ["pytest", "unittest"].into_iter().find(|runner| sessions.contains(&format!("\"{runner}\""))).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_valid_number_of_workers_is_kept() {
        assert_eq!(xdist_options(&["-n", "auto", "--dist=loadfile"]), ["--numprocesses=auto", "--dist=loadfile"]);
        assert_eq!(xdist_options(&["-n2", "tests"]), ["--numprocesses=2"]);
        assert!(xdist_options(&["-n", "tests", "--dist", "load"]).is_empty());
    }
}
