//! Tells what each command of a `run` step does.

use std::sync::LazyLock;

use regex::Regex;

use super::expression::WORKSPACE;
use super::scripts;
use super::shell::{self, ShellCommand, Variables};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::tools::conventions::Role;
use crate::engine::tools::{Ecosystem, Package};

const DEEPEST_SCRIPT: usize = 6;
/// Bounds the work on scripts that call each other.
const MAX_COMMANDS: usize = 2_000;
const MAX_EXPANDED_BYTES: usize = 1 << 20;
/// A longer command is not looked into.
const LONGEST_CALL: usize = 8_000;

/// Without it, a test whose output goes through `tee` always passes.
pub(super) const PIPEFAIL: &str = "set -o pipefail";

/// The state of the shell in which a command runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shell {
    pub folder: RepoPath,
    pub variables: Variables,
    /// Earlier commands of the step whose effect on the shell is known only by running them, such as `source`.
    pub prelude: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Known(Ecosystem, Role),
    /// `docker compose up`, with the arguments after `compose`.
    Compose(Vec<String>),
    /// It leaves a process running, such as the application that the tests send requests to.
    Background,
    /// It cannot run here, for this reason.
    LeftOut(&'static str),
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Classified {
    pub text: String,
    /// From the program on, with known variables filled in.
    pub words: Vec<String>,
    pub shell: Shell,
    pub kind: Kind,
    /// For a script that only checks: the commands that it runs.
    pub parts: Vec<Classified>,
}

impl Classified {
    /// The innermost commands that this one runs, or just this command if it has no parts.
    pub fn leaves(&self) -> Vec<&Self> {
        if self.parts.is_empty() { vec![self] } else { self.parts.iter().flat_map(Self::leaves).collect() }
    }

    pub fn is_test(&self) -> bool {
        matches!(self.kind, Kind::Known(_, Role::Test(_)))
    }
}

pub(super) fn classify(snapshot: &Snapshot, script: &str, shell: Shell) -> Vec<Classified> {
    Classifier { snapshot, seen: 0, expanded_bytes: 0 }.script(script, shell, 0)
}

struct Classifier<'a> {
    snapshot: &'a Snapshot,
    seen: usize,
    expanded_bytes: usize,
}

impl Classifier<'_> {
    fn script(&mut self, script: &str, mut shell: Shell, depth: usize) -> Vec<Classified> {
        let mut found = Vec::new();
        for command in shell::commands(script) {
            self.seen += 1;
            if self.seen > MAX_COMMANDS {
                break;
            }
            if !command.parts.is_empty() {
                found.extend(self.compound(&command, &shell, depth));
            } else if !self.changes_shell(&command.text, &mut shell) {
                found.extend(self.simple(&command.text, shell.clone(), depth));
            }
        }
        found
    }

    fn package(&self, shell: &Shell) -> Package {
        Package::new(self.snapshot, shell.folder.clone())
    }

    /// Applies a command such as `cd` or `export`. False for any other.
    fn changes_shell(&self, text: &str, shell: &mut Shell) -> bool {
        let words = words_in(text, shell);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let assignments = words.strip_prefix(&["export"]).unwrap_or(&words);
        match words[..] {
            ["set", ..] if text.contains("pipefail") && !text.contains("+o") => shell.prelude.push(PIPEFAIL.to_owned()),
            ["set", ..] => {}
            ["cd", target] => shell.folder = enter(&shell.folder, target).unwrap_or_else(|| shell.folder.clone()),
            ["source" | ".", file] if !file.ends_with("/activate") => shell.prelude.push(text.to_owned()),
            [first, ..] if shell::assignment(first).is_some() && first.contains("$(") => {
                shell.prelude.push(text.to_owned());
            }
            _ if words.first() == Some(&"export") || words.iter().all(|word| shell::assignment(word).is_some()) => {
                if assignments.iter().all(|word| is_literal(word)) {
                    shell.variables.extend(assignments.iter().filter_map(|word| owned_assignment(word)));
                } else {
                    shell.prelude.push(text.to_owned());
                }
            }
            _ => return false,
        }
        true
    }

    fn compound(&mut self, command: &ShellCommand, shell: &Shell, depth: usize) -> Vec<Classified> {
        let body = command.parts[1..].iter().map(|part| without_keyword(part)).collect::<Vec<_>>().join("\n");
        let inner = if depth < DEEPEST_SCRIPT { self.script(&body, shell.clone(), depth + 1) } else { Vec::new() };
        let condition = shell::words(&command.parts[0]);
        let has_branches = command.parts.iter().any(|part| part.starts_with("else") || part.starts_with("elif"));
        // GitHub's starter workflow for Python installs its requirements this way.
        if let [keyword, _, test, file, _] = &condition[..]
            && keyword == "if"
            && test == "-f"
            && !has_branches
            && inner.iter().all(|command| matches!(command.kind, Kind::Known(..)))
        {
            return if self.package(shell).has(file) { inner } else { Vec::new() };
        }
        if inner.iter().any(Classified::is_test) {
            return inner.into_iter().filter(Classified::is_test).take(1).collect();
        }
        let mut words = shell::words(without_keyword(&command.parts[0]));
        words.extend(inner.iter().flat_map(|command| command.words.clone()));
        let kind = left_out(&command.text, &words).map_or_else(|| summary(&inner), Kind::LeftOut);
        vec![Classified {
            text: command.text.clone(),
            words: Vec::new(),
            shell: shell.clone(),
            kind,
            parts: Vec::new(),
        }]
    }

    fn simple(&mut self, text: &str, mut shell: Shell, depth: usize) -> Vec<Classified> {
        let mut words = words_in(text, &shell);
        let is_prefix = |word: &&String| {
            shell::assignment(word).is_some() || ["env", "time", "exec", "xvfb-run"].contains(&word.as_str())
        };
        let prefix = words.iter().take_while(is_prefix).count();
        let own_variables: Vec<String> = words.drain(..prefix).filter(|word| is_literal(word)).collect();
        let outer_shell = shell.clone();
        shell.variables.extend(own_variables.iter().filter_map(|word| owned_assignment(word)));
        words.retain(|word| !word.contains('$'));
        let mut names: Vec<&str> = words.iter().map(String::as_str).collect();
        let path = names.first().copied().unwrap_or_default();
        if let Some(program) = names.first_mut() {
            *program = path.rsplit('/').next().unwrap_or_default();
        }
        let known = Ecosystem::all().find_map(|at| Some(Kind::Known(at, (at.conventions.role)(&names)?)));
        let mut parts = Vec::new();
        let mut kind = match (&names[..], left_out(text, &words), known) {
            (["docker", "compose", rest @ ..] | ["docker-compose", rest @ ..], ..) if rest.contains(&"up") => {
                Kind::Compose(rest.iter().map(|word| (*word).to_owned()).collect())
            }
            (_, Some(reason), _) => Kind::LeftOut(reason),
            _ if starts_background_process(text) => Kind::Background,
            (_, None, Some(known)) => known,
            _ if deploys(&words) => Kind::LeftOut("deploys or uploads"),
            _ if depth >= DEEPEST_SCRIPT || self.expanded_bytes > MAX_EXPANDED_BYTES => Kind::Other,
            _ if words.iter().map(String::len).sum::<usize>() > LONGEST_CALL => Kind::Other,
            _ => {
                let mut inner = Vec::new();
                let scripts =
                    scripts::expand(&self.package(&shell), path, &names, &shell.variables).unwrap_or_default();
                self.expanded_bytes += scripts.iter().map(String::len).sum::<usize>();
                for script in scripts {
                    inner.extend(self.script(&script, shell.clone(), depth + 1));
                }
                match test_of_manifest_script(&names, &shell, &inner) {
                    Some(test) => test,
                    None if inner.iter().any(needs_sprag) => return inner,
                    None if !inner.is_empty() && scripts::is_bypassed_launcher(names[0]) => return inner,
                    None => {
                        parts = inner;
                        summary(&parts)
                    }
                }
            }
        };
        if let Kind::Known(_, Role::Test(arguments)) = &mut kind {
            arguments.lines = vec![text.to_owned()];
        }
        parts.retain(|_| matches!(kind, Kind::Known(_, Role::Check(_))));
        let shell = if matches!(kind, Kind::Other | Kind::Background) { outer_shell } else { shell };
        vec![Classified { text: text.to_owned(), words, shell, kind, parts }]
    }
}

fn starts_background_process(text: &str) -> bool {
    shell::all_words(text).iter().any(|word| word.ends_with('&') && !word.ends_with("&&"))
}

/// Classifies a call of a manifest script, such as `npm test`, as a test command, provided that the package's runner
/// can run the whole script. `inner` holds the script's commands.
fn test_of_manifest_script(words: &[&str], shell: &Shell, inner: &[Classified]) -> Option<Kind> {
    let test = inner.iter().find(|command| command.is_test())?;
    let Kind::Known(ecosystem, _) = test.kind else { return None };
    let suits_runner = |command: &Classified| match command.kind {
        Kind::Known(own, Role::Test(_)) => own == ecosystem && command.shell.folder == shell.folder,
        Kind::Known(_, Role::Check(_)) | Kind::Other => true,
        _ => false,
    };
    ((ecosystem.conventions.calls_script)(words) && inner.iter().all(suits_runner)).then(|| test.kind.clone())
}

/// Whether the name of an unrecognised command suggests that it publishes a release. Database migration tools also use
/// the word `deploy`, which does not count.
fn deploys(words: &[String]) -> bool {
    let names_release =
        |word: &String| word.split(['/', '.', ':']).any(|part| ["deploy", "publish", "upload"].contains(&part));
    let is_harmless =
        |word: &String| word.contains("prisma") || ["migrate", "echo", "mkdir", "cd"].contains(&word.as_str());
    words.iter().take(3).any(names_release) && !words.iter().any(is_harmless)
}

/// Whether Sprag must handle this command itself, in which case the script that contains it cannot be run as a whole.
fn needs_sprag(command: &Classified) -> bool {
    matches!(
        command.kind,
        Kind::Compose(_) | Kind::Background | Kind::Known(_, Role::Test(_) | Role::Install | Role::CustomInstall)
    )
}

/// Classifies a command, such as a script, by the commands that it runs.
fn summary(inner: &[Classified]) -> Kind {
    let decisive = |command: &&Classified| matches!(command.kind, Kind::LeftOut(_) | Kind::Known(_, Role::Publish));
    if let Some(command) = inner.iter().find(decisive) {
        return command.kind.clone();
    }
    let mut working = inner.iter().filter(|command| command.words.first().is_none_or(|program| program != "echo"));
    let is_check = |command: &Classified| matches!(command.kind, Kind::Known(_, Role::Check(_)));
    match working.next() {
        Some(first) if working.all(|command| command.kind == first.kind || (is_check(first) && is_check(command))) => {
            first.kind.clone()
        }
        _ => Kind::Other,
    }
}

fn left_out(text: &str, words: &[String]) -> Option<&'static str> {
    let is_program = |names: &[&str]| words.first().is_some_and(|program| names.contains(&program.as_str()));
    let has_pair = |first: &str, second: &str| words.windows(2).any(|pair| pair[0] == first && pair[1] == second);
    if is_program(&["sudo", "apt", "apt-get", "apk", "systemctl", "service"]) || text.contains("| sudo ") {
        Some("needs root")
    } else if is_program(&["docker", "docker-compose", "podman"]) {
        Some("needs Docker")
    } else if has_pair("playwright", "install") || has_pair("cypress", "install") {
        Some("downloads a browser")
    } else if has_pair("playwright", "test") || has_pair("cypress", "run") {
        Some("needs a browser")
    } else if is_program(&["gh", "codecov", "coveralls"]) || has_pair("git", "push") {
        Some("needs a secret")
    } else if is_program(&["aws", "gcloud", "az", "kubectl", "scp", "ssh", "vercel", "netlify"]) {
        Some("deploys or uploads")
    } else {
        None
    }
}

fn words_in(text: &str, shell: &Shell) -> Vec<String> {
    static WHICH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"`which ([\w.-]+)`|\$\(which ([\w.-]+)\)").expect("a valid pattern"));
    let mut known = shell.variables.clone();
    known.insert("GITHUB_WORKSPACE".to_owned(), WORKSPACE.to_owned());
    known.insert("PWD".to_owned(), format!("{WORKSPACE}/{}", shell.folder));
    let text = WHICH.replace_all(text, "$1$2");
    let mut words = Vec::new();
    for word in shell::words(&text.replace("$(pwd)", "${PWD}")) {
        let value = shell::substitute(&word, &known);
        // The shell splits the value of a variable that is not quoted.
        if word.starts_with('$') && !word.contains(' ') && !text.contains(&format!("\"{word}")) {
            words.extend(value.split_whitespace().map(str::to_owned));
        } else {
            words.push(value);
        }
    }
    words
}

fn without_keyword(part: &str) -> &str {
    let (first, rest) = part.split_once(char::is_whitespace).unwrap_or((part, ""));
    let keywords = ["if", "then", "else", "fi", "while", "until", "do", "done", "esac", "{", "}"];
    if keywords.contains(&first) { rest } else { part }
}

fn is_literal(word: &str) -> bool {
    !word.replace(WORKSPACE, "").contains(['$', '`'])
}

fn owned_assignment(word: &str) -> Option<(String, String)> {
    shell::assignment(word).map(|(name, value)| (name.to_owned(), value.to_owned()))
}

/// The folder that `cd` leads to, if it lies in the checkout.
pub(super) fn enter(folder: &RepoPath, target: &str) -> Option<RepoPath> {
    match target.strip_prefix(WORKSPACE) {
        Some(inside) => RepoPath::root().join(inside),
        None if target.starts_with(['/', '~', '-']) || target.contains('$') => None,
        None => folder.join(target),
    }
}
