//! What a `package.json` says about entry points and tests.

use globset::{Glob, GlobSet};
use regex::Regex;
use serde_json::Value;

use super::suites::unescape;
use super::tsconfig::{read_json, starred};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::syntax::extract::unquote;

const BUILD_FOLDERS: [&str; 7] = ["dist", "lib", "build", "out", "esm", "cjs", "types"];
const BUILDER_SETTINGS: [&str; 4] = ["nuxt.config", "nitro.config", "vite.config", "wxt.config"];
const RUNNER_SETTINGS: [&str; 6] =
    ["jest.config", "vitest.config", "vite.config", ".mocharc", "ava.config", "mocha.opts"];

pub struct Package {
    pub folder: RepoPath,
    manifest: Value,
    /// All string literals in the test runner's settings. Settings files are programs, so nothing else in them can be
    /// read statically.
    pub runner_strings: Vec<String>,
    /// The names of the extra auto-import folders in its settings, without their parent paths.
    pub import_folders: Vec<String>,
    /// Whether Vitest looks for tests inside source files.
    pub has_in_source_tests: bool,
    test_patterns: GlobSet,
    /// The `!` patterns at the end of its list of test files, if it has exactly one such list.
    excluded: GlobSet,
    /// Patterns that may also match files that are not tests, as the `include` of a coverage report does.
    searched: GlobSet,
    searched_by_regex: Vec<Regex>,
}

impl Package {
    pub fn read(snapshot: &Snapshot, manifest_path: &RepoPath) -> Self {
        let (manifest, folder) = (read_json(snapshot, manifest_path).unwrap_or_default(), manifest_path.parent());
        let text_of = |names: &[&str]| -> String {
            let own = snapshot.under(folder.as_str()).iter().filter(|entry| entry.path.folder() == folder.as_str());
            let named = own.filter(|entry| names.iter().any(|name| entry.path.file_name().starts_with(name)));
            named.filter_map(|entry| snapshot.text(entry.path.as_str())).collect()
        };
        let settings = format!("{} {}\n{}", manifest["jest"], manifest["mocha"], text_of(&RUNNER_SETTINGS));
        let last_folder = |pattern: &String| Some(pattern.rsplit('/').find(|part| !part.contains('*'))?.to_owned());
        let import_folders =
            lists_after("dirs", &text_of(&BUILDER_SETTINGS)).iter().flatten().filter_map(last_folder).collect();
        let mut runner_strings = strings_in(&settings);
        // In YAML, strings may be unquoted.
        let required =
            settings.lines().filter_map(|line| line.trim().strip_prefix("require:").or(line.trim().strip_prefix("- ")));
        runner_strings.extend(required.map(|path| path.trim().to_owned()));
        let script = manifest["scripts"]["test"].as_str().unwrap_or_default();
        runner_strings.extend(script.split([' ', '=']).map(|word| unquote(word).to_owned()));

        let mut lists = lists_after("testMatch", &settings);
        lists.extend(lists_after("spec", &settings));
        let patterns = lists.concat();
        let test_patterns = glob_set(patterns.iter().map(String::as_str).filter(|pattern| !pattern.starts_with('!')));
        // Use only the trailing exclusions of a single list. Another project's list, or a later pattern, could include
        // the file again.
        let last_patterns = patterns.iter().rev().take_while(|_| lists.len() == 1);
        let excluded = glob_set(last_patterns.map_while(|pattern| pattern.strip_prefix('!')));
        let mut searched = lists_after("include", &settings).concat();
        searched.extend(paths_given_to_runner(script));
        let regexes = lists_after("testRegex", &settings).concat();
        Self {
            has_in_source_tests: settings.contains("includeSource"),
            searched: glob_set(searched.iter().map(String::as_str)),
            searched_by_regex: regexes.iter().filter_map(|regex| Regex::new(&unescape(regex)).ok()).collect(),
            folder,
            manifest,
            runner_strings,
            import_folders,
            test_patterns,
            excluded,
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.manifest["name"].as_str()
    }

    pub fn depends_on(&self, package: &str) -> bool {
        ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"]
            .iter()
            .any(|list| self.manifest[list].get(package).is_some())
    }

    pub fn names_as_test(&self, path: &RepoPath) -> bool {
        path.relative_to(self.folder.as_str()).is_some_and(|relative| self.test_patterns.is_match(relative))
    }

    pub fn excludes(&self, path: &RepoPath) -> bool {
        path.relative_to(self.folder.as_str()).is_some_and(|relative| self.excluded.is_match(relative))
    }

    /// Whether the runner would find tests in this file, if it has any.
    pub fn searches(&self, path: &RepoPath) -> bool {
        let Some(relative) = path.relative_to(self.folder.as_str()) else { return false };
        self.searched.is_match(relative)
            || self.searched_by_regex.iter().any(|regex| regex.is_match(&format!("/{relative}")))
    }

    /// The paths that `subpath` (`.`, `./x` or `#x`) may refer to. Build output is seldom committed, so its sources
    /// come first.
    pub fn candidates(&self, subpath: &str) -> Vec<RepoPath> {
        let mut targets = Vec::new();
        let table = &self.manifest[if subpath.starts_with('#') { "imports" } else { "exports" }];
        for (pattern, target) in table.as_object().into_iter().flatten() {
            if let Some(star) =
                starred(pattern, subpath).or((subpath == "." && !pattern.starts_with('.')).then_some(""))
            {
                targets.extend(leaves(target).into_iter().map(|leaf| leaf.replace('*', star)));
            }
        }
        if subpath == "." {
            let fields = ["source", "exports", "module", "main"].map(|field| self.manifest[field].as_str());
            targets.extend(fields.into_iter().flatten().map(str::to_owned));
        }
        targets.extend([subpath.to_owned(), format!("src/{subpath}")]);
        let sources = targets.iter().map(|target| {
            let parts = target.split('/').skip_while(|part| *part == "." || BUILD_FOLDERS.contains(part));
            format!("src/{}", parts.collect::<Vec<_>>().join("/").replace(".d.ts", ""))
        });
        sources
            .zip(&targets)
            .flat_map(|(source, target)| [self.folder.join(&source), self.folder.join(target)])
            .flatten()
            .collect()
    }
}

/// The paths under all conditions of an `exports` entry, with type declaration files last.
fn leaves(target: &Value) -> Vec<&str> {
    let mut paths: Vec<&str> = match target {
        Value::String(path) => vec![path],
        Value::Array(choices) => choices.iter().flat_map(leaves).collect(),
        Value::Object(conditions) => conditions.values().flat_map(leaves).collect(),
        _ => Vec::new(),
    };
    paths.sort_by_key(|path| path.contains(".d."));
    paths
}

fn strings_in(text: &str) -> Vec<String> {
    static STRING: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new(r#""[^"\n]*"|'[^'\n]*'"#).expect("a valid pattern"));
    STRING.find_iter(text).map(|string| unquote(string.as_str()).to_owned()).collect()
}

/// The strings of each `key: [...]` or `key: "..."`.
fn lists_after(key: &str, text: &str) -> Vec<Vec<String>> {
    let strings_after = |rest: &str| -> Option<Vec<String>> {
        let value = rest.trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?.trim_start();
        if value.starts_with(['"', '\'']) {
            return Some(strings_in(value.lines().next()?).into_iter().take(1).collect());
        }
        let list = value.strip_prefix('[')?;
        let ends_list = |&at: &usize| at == 0 || list[..at].trim_end().ends_with(['"', '\'', ',']);
        let end = list.match_indices(']').map(|(at, _)| at).find(ends_list)?;
        Some(strings_in(&list[..end]))
    };
    text.match_indices(key).filter_map(|(at, _)| strings_after(&text[at + key.len()..])).collect()
}

/// Globs for the files and folders in a script such as `mocha --recursive checks`.
fn paths_given_to_runner(script: &str) -> Vec<String> {
    let mut globs = Vec::new();
    for command in script.split(['&', ';', '|']) {
        let words = command.split_whitespace().skip_while(|word| !["mocha", "_mocha", "--test"].contains(word));
        for word in words.skip(1).filter(|word| !word.starts_with('-')) {
            let path = word.trim_matches(['"', '\'']).trim_end_matches('/');
            globs.extend([path.to_owned(), format!("{path}/**")]);
        }
    }
    globs
}

fn glob_set<'a>(patterns: impl Iterator<Item = &'a str>) -> GlobSet {
    let globs = patterns
        .filter_map(|pattern| Glob::new(pattern.trim_start_matches("<rootDir>").trim_start_matches(['.', '/'])).ok());
    GlobSet::new(globs.collect::<Vec<_>>()).unwrap_or_default()
}
