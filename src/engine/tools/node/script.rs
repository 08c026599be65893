//! Reads a `package.json` script as the plain commands that it runs.

use std::collections::BTreeMap;

/// Scripts that call each other deeper than this are taken to be in a loop.
const DEEPEST_CALL: usize = 6;
/// Programs that run the rest of their command line.
const WRAPPERS: [&str; 6] = ["env", "nyc", "c8", "dotenv", "env-cmd", "xvfb-run"];
/// npm's options that make it run another package's script.
const FOLDER_OPTIONS: [&str; 3] = ["--prefix", "-C", "-w"];
/// The shell's keywords that open a compound command, that continue one, and that close one.
const OPENERS: [&str; 6] = ["if", "for", "while", "until", "case", "{"];
const CONTINUERS: [&str; 4] = ["then", "else", "elif", "do"];
const CLOSERS: [&str; 4] = ["fi", "done", "esac", "}"];
const MAX_STEPS: usize = 100;
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

/// One command. Its words keep their quotes, since globs and variables are the shell's to expand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Step {
    /// The script that contains it.
    pub script: String,
    /// The working folder after any `cd`, relative to the package's root. Empty for the root itself.
    pub folder: String,
    pub words: Vec<String>,
    /// What joins it to the next command.
    pub operator: Operator,
    /// Whether it is a piece of a condition, a loop or a group, which cannot run by itself.
    pub is_fragment: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Operator {
    /// `&&`, `;` or the end of a line.
    #[default]
    Sequence,
    Pipe,
    Or,
    Background,
}

/// A package's scripts by name.
pub(super) type Scripts<'a> = BTreeMap<&'a str, &'a str>;

impl Step {
    pub fn line(&self) -> String {
        in_folder(&self.folder, self.words.join(" "))
    }

    /// Its words from the program on, without variables and launchers such as `npx`.
    pub fn command(&self) -> &[String] {
        let launchers = ["npx", "pnpx", "bunx", "cross-env", "env", "exec", "--", "--no-install", "-y", "--yes"];
        let is_manager = |at: usize| PACKAGE_MANAGERS.contains(&self.words[at].as_str());
        let is_prefix = |at: &usize| {
            let word = &self.words[*at];
            is_assignment(word)
                || launchers.contains(&word.as_str())
                || (is_manager(*at) && self.words.get(at + 1).is_some_and(|next| next == "exec"))
        };
        &self.words[(0..self.words.len()).take_while(is_prefix).count()..]
    }

    /// Whether the step does nothing but run the `test` scripts of the workspace's packages.
    pub fn runs_members_tests(&self) -> bool {
        let command = self.command();
        let verbs = ["run", "run-many", "workspaces", "workspace", "foreach", "recursive", "test", "t"];
        let is_option_value =
            |at: usize| ["--filter", "-F", "--workspace", "-w", "workspace"].contains(&command[at - 1].as_str());
        let is_other_task =
            |at: usize| !command[at].starts_with('-') && !verbs.contains(&command[at].as_str()) && !is_option_value(at);
        fans_out(&self.words) && !(1..command.len()).any(is_other_task)
    }

    pub fn program(&self) -> &str {
        self.command().first().map_or("", String::as_str)
    }
}

pub(super) fn in_folder(folder: &str, line: String) -> String {
    if folder.is_empty() { line } else { format!("(cd {folder} && {line})") }
}

/// The steps of a script and of its `pre` and `post` scripts, with calls to other scripts expanded. `is_package` says
/// whether a folder has its own scripts.
pub(super) fn expand(name: &str, scripts: &Scripts, is_package: &dyn Fn(&str) -> bool) -> Vec<Step> {
    let mut steps = Vec::new();
    expand_into(&mut steps, name, scripts, is_package, 0);
    steps
}

fn expand_into(steps: &mut Vec<Step>, name: &str, scripts: &Scripts, is_package: &dyn Fn(&str) -> bool, depth: usize) {
    if !scripts.contains_key(name) || depth > DEEPEST_CALL || steps.len() > MAX_STEPS {
        return;
    }
    for script in [&format!("pre{name}"), name, &format!("post{name}")] {
        let [mut folder, mut former] = [String::new(), String::new()];
        let mut open_compounds = 0usize;
        for (words, operator) in split(scripts.get(script).copied().unwrap_or_default()) {
            let keywords = words.iter().map(String::as_str).skip_while(|word| CONTINUERS.contains(word));
            open_compounds += keywords.take_while(|word| OPENERS.contains(word)).count();
            let is_fragment = open_compounds > 0;
            open_compounds = open_compounds.saturating_sub(usize::from(CLOSERS.contains(&words[0].as_str())));
            if let [program, target] = &words[..]
                && program == "cd"
            {
                let next = if target == "-" { former } else { entered(&folder, target) };
                former = std::mem::replace(&mut folder, next);
                continue;
            }
            let prefix = prefix_length(&words);
            // A package manager uses the nearest manifest.
            let is_own = folder.is_empty() || !is_package(&folder);
            let (called, arguments) = if is_own { calls(&words[prefix..], scripts) } else { Default::default() };
            let first = steps.len();
            called.iter().for_each(|called| expand_into(steps, called, scripts, is_package, depth + 1));
            for step in &mut steps[first..] {
                step.words.splice(..0, words[..prefix].iter().cloned());
                step.is_fragment |= is_fragment;
            }
            // Arguments go to the script that was called, not to its `post` script.
            let post = called.last().map(|called| format!("post{called}"));
            if let Some(last) = steps[first..].iter_mut().rfind(|step| Some(&step.script) != post.as_ref()) {
                last.words.extend(arguments);
            }
            match steps[first..].last_mut() {
                Some(last) if operator != Operator::Sequence => last.operator = operator,
                Some(_) => {}
                None => {
                    steps.push(Step { script: script.to_owned(), folder: folder.clone(), words, operator, is_fragment })
                }
            }
        }
    }
}

fn entered(folder: &str, target: &str) -> String {
    let mut names: Vec<&str> = Vec::new();
    for name in folder.split('/').chain(target.split('/')).filter(|name| !["", "."].contains(name)) {
        if names.pop_if(|last| name == ".." && *last != "..").is_none() {
            names.push(name);
        }
    }
    if target.starts_with('/') { target.to_owned() } else { names.join("/") }
}

/// The scripts that a command calls, and the arguments that it hands on.
fn calls(words: &[String], scripts: &Scripts) -> (Vec<String>, Vec<String>) {
    let Some((program, rest)) = words.split_first() else { return Default::default() };
    let is_script = |word: &&String| scripts.contains_key(word.as_str());
    if ["run-s", "run-p", "npm-run-all", "npm-run-all2"].contains(&program.as_str()) {
        return (scripts_matching(rest, scripts).unwrap_or_default(), Vec::new());
    }
    if let [verb, pattern] = rest
        && program == "pnpm"
        && verb == "run"
        && let Some(called) = scripts_matching_regex(pattern, scripts)
    {
        return (called, Vec::new());
    }
    // Unlike `bun run test`, this starts Bun's own runner.
    if program == "bun" && rest.first().is_some_and(|word| word == "test") {
        return Default::default();
    }
    let is_caller =
        PACKAGE_MANAGERS.contains(&program.as_str()) || (program == "node" && words.contains(&"--run".into()));
    let (own, after_dashes) = match rest.iter().position(|word| word == "--") {
        Some(dashes) => (&rest[..dashes], &rest[dashes + 1..]),
        None => (rest, &[][..]),
    };
    let changes_package = |word: &String| FOLDER_OPTIONS.contains(&word.split('=').next().unwrap_or_default());
    // Yarn and pnpm hand the options after a script's name on to it, and npm keeps them.
    let is_npms_option = |word: &String| program == "npm" && word.starts_with('-');
    let is_verb = |word: &&String| ["run", "run-script", "--run", "-s", "--silent"].contains(&word.as_str());
    let mut arguments = own.iter().filter(|word| !is_npms_option(word)).skip_while(is_verb);
    let is_elsewhere = fans_out(words) || (program == "npm" && own.iter().any(changes_package));
    match arguments.next().filter(is_script) {
        Some(called) if is_caller && !is_elsewhere => {
            (vec![called.clone()], arguments.chain(after_dashes).cloned().collect())
        }
        _ => Default::default(),
    }
}

/// How many words stand before the package manager that a command starts: variables, and wrappers with their options.
fn prefix_length(words: &[String]) -> usize {
    let assignments = words.iter().take_while(|word| is_assignment(word) || *word == "cross-env").count();
    let is_wrapped = words.get(assignments).is_some_and(|word| WRAPPERS.contains(&word.as_str()));
    let manager = words.iter().position(|word| PACKAGE_MANAGERS.contains(&word.as_str()));
    manager.filter(|_| is_wrapped).unwrap_or(assignments)
}

/// The scripts that npm-run-all's patterns, such as `test:*`, name. `None` if one is not understood: the command
/// then stays a step of its own.
fn scripts_matching(patterns: &[String], scripts: &Scripts) -> Option<Vec<String>> {
    let mut called = Vec::new();
    for pattern in patterns.iter().filter(|word| !word.starts_with('-')) {
        let pattern = pattern.trim_matches(['"', '\'']).replace(':', "/");
        let glob = globset::GlobBuilder::new(&pattern).literal_separator(true).build().ok()?.compile_matcher();
        let known = called.len();
        called.extend(scripts.keys().filter(|name| glob.is_match(name.replace(':', "/"))).map(|name| name.to_string()));
        if called.len() == known {
            return None;
        }
    }
    Some(called)
}

/// The scripts that pnpm runs for a pattern such as `/^test:/`.
fn scripts_matching_regex(word: &str, scripts: &Scripts) -> Option<Vec<String>> {
    let pattern = word.trim_matches(['"', '\'']).strip_prefix('/')?.strip_suffix('/')?;
    let pattern = regex::Regex::new(pattern).ok()?;
    Some(scripts.keys().filter(|name| pattern.is_match(name)).map(|name| name.to_string()).collect())
}

/// Whether a command runs a script in each package of a workspace.
pub(super) fn fans_out(words: &[String]) -> bool {
    let has = |names: &[&str]| words.iter().any(|word| names.contains(&word.split('=').next().unwrap_or_default()));
    let across = ["-r", "--recursive", "--filter", "--workspaces", "-ws", "--workspace", "workspaces", "workspace"];
    has(&["turbo", "lerna", "nx", "wsrun"]) || (has(&PACKAGE_MANAGERS) && has(&across))
}

pub(super) fn is_assignment(word: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    word.split_once('=').is_some_and(|(name, _)| is_name(name))
}

/// Splits at `&&`, `||`, `;`, `|`, `&` and line breaks, and then into words.
fn split(line: &str) -> Vec<(Vec<String>, Operator)> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let (mut quote, mut is_escaped, mut brackets) = (None, false, 0usize);
    let mut letters = line.chars().chain(['\n']).peekable();
    while let Some(letter) = letters.next() {
        let is_bare = quote.is_none() && !is_escaped && brackets == 0;
        let ends_command = is_bare && "&|;\n".contains(letter) && !word.ends_with('>');
        if ends_command || (is_bare && letter.is_whitespace()) {
            if !word.is_empty() {
                words.push(std::mem::take(&mut word));
            }
            if ends_command && !words.is_empty() {
                let operator = match (letter, letters.next_if_eq(&letter).is_some()) {
                    ('|', true) => Operator::Or,
                    ('|', false) => Operator::Pipe,
                    ('&', false) => Operator::Background,
                    _ => Operator::Sequence,
                };
                commands.push((std::mem::take(&mut words), operator));
            }
            continue;
        }
        word.push(letter);
        match letter {
            _ if is_escaped => is_escaped = false,
            '\\' if quote != Some('\'') => is_escaped = true,
            _ if quote == Some(letter) => quote = None,
            '"' | '\'' | '`' if quote.is_none() => quote = Some(letter),
            '(' if quote.is_none() => brackets += 1,
            ')' if quote.is_none() => brackets = brackets.saturating_sub(1),
            _ => {}
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::tools::package::shell_words;

    fn lines(scripts: &[(&str, &'static str)]) -> Vec<String> {
        expand("test", &scripts.iter().copied().collect(), &|folder| folder == "lib").iter().map(Step::line).collect()
    }

    #[test]
    fn a_step_keeps_its_folder() {
        let scripts = [("pretest", "cd docs"), ("test", "cd ./lib/ && npm test && cd ../web && tsc && cd .. && mocha")];
        assert_eq!(lines(&scripts), ["(cd lib && npm test)", "(cd web && tsc)", "mocha"]);
        let scripts = [("unit", "mocha"), ("test", "cd test && npm run unit && cd - && jest")];
        assert_eq!(lines(&scripts), ["mocha", "jest"]);
    }

    #[test]
    fn calls_of_other_scripts_are_followed() {
        let scripts = [
            ("pretest", "yarn build"),
            ("build", "tsc"),
            ("test", "npm run lint && TZ=UTC npm run unit -- --ci 2>&1 || true"),
            ("lint", "eslint ."),
            ("unit", r#"mocha "a && b/*.js" $(ls x | head)"#),
        ];
        assert_eq!(
            lines(&scripts),
            ["tsc", "eslint .", r#"TZ=UTC mocha "a && b/*.js" $(ls x | head) --ci 2>&1"#, "true"]
        );
    }

    #[test]
    fn patterns_of_scripts_and_post_scripts_are_followed() {
        let scripts = [("test", "run-s lint test:*"), ("lint", "xo"), ("test:a", "jest"), ("test:a:b", "ava")];
        assert_eq!(lines(&[&scripts[..], &[("posttest", "tsd")]].concat()), ["xo", "jest", "tsd"]);
        assert_eq!(lines(&[&scripts[..], &[("test", r#"pnpm run "/^test:.*/""#)]].concat()), ["jest", "ava"]);
        assert_eq!(lines(&[("test", r#"run-s lint "unit -- -x""#), ("lint", "xo")]), [r#"run-s lint "unit -- -x""#]);
    }

    #[test]
    fn npm_keeps_its_own_options_and_a_wrapper_goes_before_the_script_that_it_calls() {
        let with = |test| lines(&[("test", test), ("unit", "jest")]);
        assert_eq!(with("npm run --if-present unit --silent src -- --ci"), ["jest src --ci"]);
        assert_eq!(with("yarn unit --ci"), ["jest --ci"]);
        assert_eq!(with("npm run unit --prefix client"), ["npm run unit --prefix client"]);
        assert_eq!(with("nyc --all npm run unit && env A=1 pnpm unit"), ["nyc --all jest", "env A=1 jest"]);
    }

    #[test]
    fn a_script_that_calls_itself_ends() {
        assert!(!lines(&[("test", "npm test && npm test && npm test"), ("pretest", "npm test")]).is_empty());
        assert_eq!(lines(&[("test", "npm test --workspaces")]), ["npm test --workspaces"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn quoted_words_stay_whole(commands in prop::collection::vec(prop::collection::vec("[a&|;'\" (\\\\]{0,5}", 1..4), 1..4)) {
            let line = commands.iter().map(|words| shell_words(words)).collect::<Vec<_>>().join(" && ");
            let read: Vec<_> = split(&line).iter().filter_map(|(words, _)| shlex::split(&words.join(" "))).collect();
            prop_assert_eq!(read, commands);
        }
    }
}
