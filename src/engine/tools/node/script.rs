//! Reads a `package.json` script as the plain commands that it runs.

/// Scripts that call each other deeper than this are taken to be in a loop.
const DEEPEST_CALL: usize = 6;
const MOST_STEPS: usize = 100;
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

/// One command. Its words keep their quotes, since globs and variables are the shell's to expand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Step {
    /// The script that it stands in.
    pub script: String,
    /// Where `cd` has led, from the package's root. Empty for the root itself.
    pub folder: String,
    pub words: Vec<String>,
}

impl Step {
    pub fn line(&self) -> String {
        in_folder(&self.folder, self.words.join(" "))
    }
}

pub(super) fn in_folder(folder: &str, line: String) -> String {
    if folder.is_empty() { line } else { format!("(cd {folder} && {line})") }
}

/// The steps of a script, after those of its `pre` script, with calls of other scripts replaced by their steps.
/// `is_package` tells that a folder has scripts of its own.
pub(super) fn expand<'a>(
    name: &str,
    scripts: &impl Fn(&str) -> Option<&'a str>,
    is_package: &dyn Fn(&str) -> bool,
) -> Vec<Step> {
    let mut steps = Vec::new();
    expand_into(&mut steps, name, scripts, is_package, 0);
    steps
}

fn expand_into<'a>(
    steps: &mut Vec<Step>,
    name: &str,
    scripts: &impl Fn(&str) -> Option<&'a str>,
    is_package: &dyn Fn(&str) -> bool,
    depth: usize,
) {
    if scripts(name).is_none() || depth > DEEPEST_CALL || steps.len() > MOST_STEPS {
        return;
    }
    for script in [&format!("pre{name}"), name] {
        let [mut folder, mut former] = [String::new(), String::new()];
        for words in split(scripts(script).unwrap_or_default()) {
            if let [program, target] = &words[..]
                && program == "cd"
            {
                let next = if target == "-" { former } else { entered(&folder, target) };
                former = std::mem::replace(&mut folder, next);
                continue;
            }
            let assignments = words.iter().take_while(|word| is_assignment(word) || *word == "cross-env").count();
            // A package manager goes by the nearest manifest.
            let is_own = folder.is_empty() || !is_package(&folder);
            let (called, arguments) = if is_own { calls(&words[assignments..], scripts) } else { Default::default() };
            let first = steps.len();
            called.iter().for_each(|called| expand_into(steps, called, scripts, is_package, depth + 1));
            for step in &mut steps[first..] {
                step.words.splice(..0, words[..assignments].iter().cloned());
            }
            match steps[first..].last_mut() {
                Some(last) => last.words.extend(arguments),
                None => steps.push(Step { script: script.to_owned(), folder: folder.clone(), words }),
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
fn calls<'a>(words: &[String], scripts: &impl Fn(&str) -> Option<&'a str>) -> (Vec<String>, Vec<String>) {
    let Some((program, rest)) = words.split_first() else { return Default::default() };
    let is_script = |word: &&String| scripts(word).is_some();
    if ["run-s", "run-p", "npm-run-all"].contains(&program.as_str()) {
        return (rest.iter().filter(is_script).cloned().collect(), Vec::new());
    }
    let mut rest =
        rest.iter().filter(|word| !["run", "run-script", "--run", "-s", "--silent", "--"].contains(&word.as_str()));
    let is_caller =
        PACKAGE_MANAGERS.contains(&program.as_str()) || (program == "node" && words.contains(&"--run".into()));
    match rest.next().filter(is_script) {
        Some(called) if is_caller && !fans_out(words) => (vec![called.clone()], rest.cloned().collect()),
        _ => Default::default(),
    }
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

/// Splits at `&&`, `||`, `;`, `|` and line breaks, and then into words.
fn split(line: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let (mut quote, mut is_escaped, mut brackets) = (None, false, 0usize);
    for letter in line.chars().chain(['\n']) {
        let is_bare = quote.is_none() && !is_escaped && brackets == 0;
        let ends_command = is_bare && "&|;\n".contains(letter) && !word.ends_with('>');
        if ends_command || (is_bare && letter.is_whitespace()) {
            words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
            commands.extend((ends_command && !words.is_empty()).then(|| std::mem::take(&mut words)));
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
        let lookup = |name: &str| scripts.iter().find(|(key, _)| *key == name).map(|(_, line)| *line);
        expand("test", &lookup, &|folder| folder == "lib").iter().map(Step::line).collect()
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
    fn a_script_that_calls_itself_ends() {
        assert!(!lines(&[("test", "npm test && npm test && npm test"), ("pretest", "npm test")]).is_empty());
        assert_eq!(lines(&[("test", "npm test --workspaces")]), ["npm test --workspaces"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn quoted_words_stay_whole(commands in prop::collection::vec(prop::collection::vec("[a&|;'\" (\\\\]{0,5}", 1..4), 1..4)) {
            let line = commands.iter().map(|words| shell_words(words)).collect::<Vec<_>>().join(" && ");
            let read: Vec<_> = split(&line).iter().filter_map(|words| shlex::split(&words.join(" "))).collect();
            prop_assert_eq!(read, commands);
        }
    }
}
