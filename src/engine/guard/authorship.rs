//! Finds which of a change's commits wrote a given hunk.

use rustc_hash::FxHashMap;

use super::hunks::HunkPart;
use crate::engine::model::{RepoPath, decode_text};
use crate::engine::repo::{Change, Commit, FileChange, Repository};

/// Each commit costs a diff, so older ones are left to bisection.
const MAX_COMMITS: usize = 200;

pub(super) struct Authorship<'a> {
    repository: &'a Repository,
    /// Newest first, without merges.
    commits: Vec<(Commit, Change)>,
    found: FxHashMap<(RepoPath, String), Vec<Commit>>,
}

impl<'a> Authorship<'a> {
    /// If the history cannot be read, no commit is blamed.
    pub fn new(repository: &'a Repository, change: &Change) -> Self {
        let commits = repository.commits(Some(change.base), change.head).unwrap_or_default().into_iter();
        let with_diff = commits.take(MAX_COMMITS).filter_map(|commit| {
            let [parent] = *commit.parents else { return None };
            repository.diff(parent, commit.id).ok().map(|diff| (commit, diff))
        });
        Self { repository, commits: with_diff.collect(), found: FxHashMap::default() }
    }

    /// The newest commit that wrote or deleted the part's line, or else all commits that touched its file.
    pub fn commits_of(&mut self, part: &HunkPart) -> Vec<Commit> {
        let key = (part.file.path().clone(), part.text.clone());
        if !self.found.contains_key(&key) {
            let names = [Some(part.file.path()), part.file.change.old_path()];
            let touching = self
                .commits
                .iter()
                .filter_map(|(commit, diff)| Some((commit, names.iter().flatten().find_map(|name| diff.file(name))?)));
            let commits = match touching.clone().find(|(_, file)| self.edits(file, &part.text)) {
                Some((commit, _)) => vec![commit.clone()],
                None => touching.map(|(commit, _)| commit.clone()).collect(),
            };
            self.found.insert(key.clone(), commits);
        }
        self.found[&key].clone()
    }

    /// Whether the number of lines with this text changed. Moving or indenting a line does not count.
    fn edits(&self, file: &FileChange, text: &str) -> bool {
        let [old, new] = [&file.old, &file.new].map(|entry| {
            let bytes = entry.as_ref().and_then(|entry| self.repository.read(entry.blob).ok()).unwrap_or_default();
            decode_text(&bytes).lines().filter(|line| line.trim() == text).count()
        });
        !text.is_empty() && old != new
    }
}
