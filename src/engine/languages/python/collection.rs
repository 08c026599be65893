//! Which files, classes and functions pytest or unittest would collect.

use globset::{Glob, GlobSet};
use rustc_hash::FxHashMap;

use super::ignored::Ignored;
use crate::engine::model::{Globs, RepoPath};
use crate::engine::repo::Snapshot;

/// In the order in which pytest prefers them, with their sections.
const SETTINGS_FILES: [(&str, &str); 7] = [
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
];
const NEVER_ENTERED: [&str; 6] = ["build", "dist", "venv", "node_modules", "site-packages", "__pycache__"];

type Options = FxHashMap<String, Vec<String>>;

/// One folder's pytest settings.
pub struct PytestSettings {
    pub folder: RepoPath,
    pub python_path: Vec<RepoPath>,
    pub classes: Option<GlobSet>,
    pub functions: Option<GlobSet>,
    pub fixtures_for_all: Vec<String>,
    pub runs_doctests: bool,
    files: Option<GlobSet>,
    test_paths: Globs,
    /// The `norecursedirs` patterns, which replace the folders that pytest skips by default.
    left_out: Option<GlobSet>,
    ignored: Ignored,
}

impl PytestSettings {
    /// Finds all pytest settings in a commit, deepest folder first.
    pub fn find(snapshot: &Snapshot) -> Vec<Self> {
        let mut found: Vec<(usize, Self)> = Vec::new();
        for entry in snapshot.files() {
            let name = entry.path.file_name();
            let Some(rank) = SETTINGS_FILES.iter().position(|(known, _)| *known == name) else { continue };
            let text = snapshot.text(entry.path.as_str()).unwrap_or_default();
            let options = match SETTINGS_FILES[rank] {
                (name, table) if name.ends_with(".toml") => {
                    toml_options(&text, table).or(name.ends_with("pytest.toml").then(Options::default))
                }
                (name, section) => ini_options(&text, section).or(name.ends_with("pytest.ini").then(Options::default)),
            };
            found.extend(options.map(|options| (rank, Self::new(snapshot, entry.path.parent(), &options))));
        }
        found.sort_by_key(|(rank, settings)| (std::cmp::Reverse(settings.folder.as_str().len()), *rank));
        found.into_iter().map(|(_, settings)| settings).collect()
    }

    fn new(snapshot: &Snapshot, folder: RepoPath, options: &Options) -> Self {
        let paths = |key: &str| -> Vec<RepoPath> {
            options.get(key).into_iter().flatten().filter_map(|path| folder.join(path)).collect()
        };
        // A pattern without a wildcard is a prefix.
        let names = |key: &str| Some(glob_set(options.get(key)?.iter().map(|name| as_prefix(name))));
        let mut test_paths = paths("testpaths");
        test_paths.retain(|path| {
            path.as_str().contains('*') || snapshot.contains(path.as_str()) || !snapshot.under(path.as_str()).is_empty()
        });
        if test_paths.contains(&folder) {
            test_paths.clear();
        }
        Self {
            python_path: paths("pythonpath"),
            classes: names("python_classes"),
            functions: names("python_functions"),
            files: options
                .get("python_files")
                .map(|patterns| glob_set(patterns.iter().map(|name| format!("**/{name}")))),
            test_paths: Globs::new(test_paths.iter().map(RepoPath::as_str)).unwrap_or_default(),
            left_out: options
                .get("norecursedirs")
                .map(|names| glob_set(names.iter().map(|name| format!("**/{name}/**")))),
            fixtures_for_all: options.get("usefixtures").cloned().unwrap_or_default(),
            runs_doctests: options.get("addopts").into_iter().flatten().any(|word| word.contains("--doctest-modules")),
            ignored: Ignored::by_options(&folder, options.get("addopts").map_or(&[][..], Vec::as_slice)),
            folder,
        }
    }

    fn enters(&self, path: &RepoPath) -> bool {
        (self.test_paths.is_empty() || self.test_paths.matches(path))
            && !self.ignored.matches(path)
            && self.left_out.as_ref().map_or_else(|| is_entered(path), |left_out| !left_out.is_match(path.as_str()))
    }

    /// Whether the pattern for test files matches every module, as `*.py` does.
    pub fn collects_every_module(&self) -> bool {
        self.files.as_ref().is_some_and(|files| files.is_match("module.py"))
    }

    pub fn runs_doctests_of(&self, path: &RepoPath) -> bool {
        self.runs_doctests && self.enters(path)
    }
}

/// Whether the runner collects a file. Without pytest settings, unittest's `test*.py` pattern counts too.
pub fn is_collected(path: &RepoPath, settings: Option<&PytestSettings>) -> bool {
    let stem = path.stem();
    let has_usual_name = stem.starts_with("test_") || stem.ends_with("_test");
    match settings {
        None => (has_usual_name || stem.starts_with("test") && !stem.starts_with("testing")) && is_entered(path),
        Some(settings) => {
            settings.files.as_ref().map_or(has_usual_name, |files| files.is_match(path.as_str()))
                && settings.enters(path)
        }
    }
}

fn is_entered(path: &RepoPath) -> bool {
    !path.folder_names().any(|name| name.starts_with('.') || NEVER_ENTERED.contains(&name))
}

fn as_prefix(pattern: &str) -> String {
    if pattern.contains(['*', '?', '[']) { pattern.to_owned() } else { format!("{pattern}*") }
}

pub(super) fn glob_set(patterns: impl Iterator<Item = String>) -> GlobSet {
    GlobSet::new(patterns.filter_map(|pattern| Glob::new(&pattern).ok()).collect::<Vec<_>>()).unwrap_or_default()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned())
}

fn toml_options(text: &str, table: &str) -> Option<Options> {
    let document = toml::Value::Table(text.parse().ok()?);
    let pytest = table.split('.').try_fold(&document, |value, key| value.get(key))?;
    let values = |value: &toml::Value| match value.as_array() {
        Some(items) => items.iter().filter_map(|item| item.as_str().map(str::to_owned)).collect(),
        None => words(value.as_str().unwrap_or_default()).collect(),
    };
    let table = pytest.get("ini_options").unwrap_or(pytest).as_table()?;
    Some(table.iter().map(|(key, value)| (key.clone(), values(value))).collect())
}

fn ini_options(text: &str, section: &str) -> Option<Options> {
    let header = format!("[{section}]");
    let is_header = |line: &str| line.split(['#', ';']).next().unwrap_or_default().trim() == header;
    let mut lines = text.split(['\r', '\n']).skip_while(|line| !is_header(line));
    lines.next()?;
    let (mut options, mut key) = (Options::default(), "");
    for line in
        lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.trim_start().starts_with(['#', ';']))
    {
        let mut value = line;
        if let Some((name, rest)) = line.split_once(['=', ':']).filter(|_| !line.starts_with(char::is_whitespace)) {
            (key, value) = (name.trim(), rest);
        }
        options.entry(key.to_owned()).or_default().extend(words(value));
    }
    Some(options)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn ini_and_toml_say_the_same(names in prop::collection::vec("[a-z_*]{1,8}", 1..4), between in "( |\n  |\r\n\t|\r )") {
            let ini = format!("[other]\npython_files = no\n[pytest]  ; ours\n# note\npython_files = {}\n[next]\n", names.join(&between));
            let toml = format!("[tool.pytest.ini_options]\npython_files = {names:?}\n");
            prop_assert_eq!(ini_options(&ini, "pytest"), toml_options(&toml, "tool.pytest"));
            prop_assert_eq!(&toml_options(&toml, "tool.pytest").unwrap()["python_files"], &names);
        }
    }
}
