//! How suspect a change is, by how close it comes to what a test runs.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::index::{FileRole, Index, Test};
use crate::engine::languages::{extract, recognise};
use crate::engine::model::{ParseLimits, RepoPath, decode_text};
use crate::engine::repo::{Commit, FileChange, RepoError, Repository};

const REACHED: f64 = 1.0;
/// Another part of a file that the test uses, or a file whose users nobody knows.
const POSSIBLE: f64 = 0.05;
const REMOTE: f64 = 0.004;
pub(super) const UNLIKELY: f64 = 0.001;

#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// The names of the symbols that the test reaches on the bad commit, by file. With none, all is equally suspect.
    reached: FxHashMap<RepoPath, FxHashSet<String>>,
}

impl Hints {
    pub(super) fn of_test(index: &Index, test: &Test) -> Self {
        let mut hints = Self::default();
        for id in index.reached_from_test(test).symbols() {
            let name = index.facts(id.file).qualified_name(id.symbol);
            hints.reached.entry(index.path(id.file).clone()).or_default().insert(name);
        }
        hints
    }

    pub(super) fn reaches(&self, file: &RepoPath) -> bool {
        self.reached.contains_key(file)
    }

    pub(super) fn suspicion(
        &self,
        repository: &Repository,
        commit: &Commit,
        limits: ParseLimits,
    ) -> Result<f64, RepoError> {
        match commit.parents[..] {
            _ if self.reached.is_empty() => Ok(REACHED),
            [parent] => {
                let change = repository.diff(parent, commit.id)?;
                change
                    .files
                    .iter()
                    .try_fold(UNLIKELY, |most, file| Ok(self.of_file(repository, file, limits)?.max(most)))
            }
            // What a merge brings has been judged in its own commits.
            _ => Ok(REMOTE),
        }
    }

    fn of_file(&self, repository: &Repository, file: &FileChange, limits: ParseLimits) -> Result<f64, RepoError> {
        let (names, entry) = match (FileRole::of(file.path()), self.reached.get(file.path()).zip(file.new.as_ref())) {
            (FileRole::Docs, _) => return Ok(UNLIKELY),
            (_, Some(reached)) => reached,
            (FileRole::Source | FileRole::Test, None) => return Ok(REMOTE),
            (_, None) => return Ok(POSSIBLE),
        };
        let bytes = repository.read(entry.blob)?;
        let facts = recognise(&entry.path).and_then(|(_, grammar)| extract(grammar, &decode_text(&bytes), limits).ok());
        let Some(facts) = facts else { return Ok(REACHED) };
        let is_reached = |line: u32| {
            let symbol = facts.symbol_at_line(line);
            symbol != 0 && names.contains(&facts.qualified_name(symbol))
        };
        let mut lines =
            file.hunks.iter().flat_map(|hunk| hunk.new.start - u32::from(hunk.new.is_empty())..hunk.new.end);
        Ok(if lines.any(is_reached) { REACHED } else { POSSIBLE })
    }
}
