//! The paths that pytest is told not to collect, by its options or by a `conftest.py`.

use globset::GlobSet;

use super::collection::glob_set;
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::Facts;

pub struct Ignored {
    folder: RepoPath,
    paths: Vec<RepoPath>,
    /// Relative to `folder`. As in `fnmatch`, `*` also matches slashes.
    globs: GlobSet,
}

impl Ignored {
    fn new(folder: &RepoPath, paths: &[String], globs: &[String]) -> Self {
        let globs = globs.iter().map(|glob| glob.trim_start_matches("./").trim_end_matches('/'));
        Self {
            folder: folder.clone(),
            paths: paths.iter().filter(|path| !path.is_empty()).filter_map(|path| folder.join(path)).collect(),
            globs: glob_set(globs.flat_map(|glob| [glob.to_owned(), format!("{glob}/*")])),
        }
    }

    /// `--ignore` and `--ignore-glob`, and `--deselect` where it names a whole file or folder.
    pub fn by_options(folder: &RepoPath, words: &[String]) -> Self {
        let mut paths = values_of("--ignore", words);
        paths.extend(values_of("--deselect", words).into_iter().filter(|id| !id.contains("::")));
        Self::new(folder, &paths, &values_of("--ignore-glob", words))
    }

    /// Reads `collect_ignore` and `collect_ignore_glob`. A computed or conditional list is not applied, so its files
    /// count as collected.
    pub fn by_conftest(snapshot: &Snapshot, path: &RepoPath, facts: &Facts) -> Option<Self> {
        let list = |name: &str| -> Option<Vec<String>> {
            let at = facts.children(0).filter(|&at| facts.label(at) == name).last()?;
            let bytes = &facts.symbol(at).bytes;
            let text = snapshot.text(path.as_str())?;
            let (_, value) = text.get(bytes.start as usize..bytes.end as usize)?.split_once('=')?;
            // A Python list of plain strings is also valid TOML, so use that parser.
            let table: toml::Table = format!("list = {}", value.trim()).parse().ok()?;
            table.get("list")?.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
        };
        let paths = list("collect_ignore").unwrap_or_default();
        let globs = list("collect_ignore_glob").unwrap_or_default();
        if paths.is_empty() && globs.is_empty() {
            return None;
        }
        Some(Self::new(&path.parent(), &paths, &globs))
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        self.paths.iter().any(|ignored| path.is_under(ignored.as_str()))
            || path.relative_to(self.folder.as_str()).is_some_and(|relative| self.globs.is_match(relative))
    }
}

/// The values of an option, written as `--name=value` or as `--name value`.
fn values_of(option: &str, words: &[String]) -> Vec<String> {
    let mut values = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let value = match word.strip_prefix(option) {
            Some("") => words.get(at + 1).map(String::as_str),
            Some(rest) => rest.strip_prefix('='),
            None => None,
        };
        values.extend(value.map(|value| value.trim_matches(['"', '\'']).to_owned()));
    }
    values
}
