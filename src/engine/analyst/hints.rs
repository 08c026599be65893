//! Estimates how likely each commit is to be the culprit, from how close its changes are to the code that the test
//! runs.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::index::{FileRole, Index, Test};
use crate::engine::languages::recognise;
use crate::engine::model::{BlobId, CommitId, ParseLimits, RepoPath, decode_text};
use crate::engine::repo::{Change, Commit, Entry, FileChange, RepoError, Repository};
use crate::engine::syntax::extract;

/// The weight of an unlikely commit. One that edits one symbol that the test reaches weighs 1.
pub(super) const UNLIKELY: f64 = 0.001;
const MAX_UNPARSED_VERSIONS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    /// Documents, comments and layout.
    Idle,
    /// Code that the test does not use.
    Remote,
    /// Another part of a file that the test uses, or a file whose users are unknown.
    Possible,
    /// The number of changed symbols that the test reaches.
    Reached(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// The names of the symbols that the test reaches on the bad commit, by file. If empty, all commits weigh the same.
    reached: FxHashMap<RepoPath, FxHashSet<String>>,
    /// The test's file, and the test code that it uses without going through production code.
    helpers: FxHashSet<RepoPath>,
}

impl Hints {
    pub(super) fn of_test(index: &Index, test: &Test) -> Self {
        let mut hints = Self::default();
        let reached = index.reached_from_test(test);
        for id in reached.symbols() {
            if index.is_test_code(id.file) && reached.chain(*id).iter().all(|link| index.is_test_code(link.file)) {
                hints.helpers.insert(index.path(id.file).clone());
            }
            let name = index.facts(id.file).qualified_name(id.symbol);
            let names = hints.reached.entry(index.path(id.file).clone()).or_default();
            names.extend((!name.is_empty()).then_some(name));
        }
        hints
    }

    pub(super) fn reaches(&self, file: &RepoPath) -> bool {
        self.reached.contains_key(file)
    }

    /// Whether the file is test code. A production file may have a test-like name such as `tests.py`, so a file that
    /// the test reaches only through production code does not count.
    pub(super) fn is_test_code(&self, file: &RepoPath) -> bool {
        FileRole::of(file) == FileRole::Test && (self.helpers.contains(file) || !self.reaches(file))
    }

    /// Adds the old names of the files that this change renames.
    pub(super) fn follow_renames(&mut self, change: &Change) {
        for file in change.files.iter().filter(|file| file.is_renamed()) {
            let names = self.reached.get(file.path()).cloned();
            self.reached.extend(file.old_path().cloned().zip(names));
        }
    }

    /// One weight for each commit. `is_pinned` means that all commits run the same version of the test's files.
    pub(super) fn suspicions(
        &self,
        repository: &Repository,
        commits: &[Commit],
        limits: ParseLimits,
        is_pinned: bool,
    ) -> Result<Vec<f64>, RepoError> {
        if self.reached.is_empty() {
            return Ok(vec![1.0; commits.len()]);
        }
        let reader = Reader { hints: self, repository, limits, is_pinned, outlines: Mutex::default() };
        Ok(weights(&commits.par_iter().map(|commit| reader.of_commit(commit)).collect::<Result<Vec<_>, _>>()?))
    }
}

/// Converts each commit's closeness to a weight. However many commits do not touch the test's code, their total weight
/// is only a fraction of the total of the commits that do.
fn weights(commits: &[Closeness]) -> Vec<f64> {
    let of_reach = |closeness: &Closeness| match closeness {
        Closeness::Reached(symbols) => (*symbols as f64).sqrt(),
        _ => 0.0,
    };
    let reached: f64 = commits.iter().map(of_reach).sum();
    let of_class = |class: Closeness, most: f64, share: f64| {
        let members = commits.iter().filter(|closeness| **closeness == class).count();
        if reached > 0.0 { most.min(share * reached / members as f64) } else { most }
    };
    let possible = of_class(Closeness::Possible, 0.05, 0.1);
    let remote = of_class(Closeness::Remote, 0.004, 0.04).min(possible);
    let idle = of_class(Closeness::Idle, UNLIKELY, 0.01).min(remote);
    let weight = |closeness: &Closeness| match closeness {
        Closeness::Idle => idle,
        Closeness::Remote => remote,
        Closeness::Possible => possible,
        Closeness::Reached(_) => of_reach(closeness),
    };
    commits.iter().map(weight).collect()
}

/// The name and the digest of each symbol of a file.
type Outline = FxHashSet<(String, u64)>;

struct Reader<'a> {
    hints: &'a Hints,
    repository: &'a Repository,
    limits: ParseLimits,
    is_pinned: bool,
    /// A cache by blob: one commit's new version of a file is the next commit's old version.
    outlines: Mutex<FxHashMap<BlobId, Option<Arc<Outline>>>>,
}

impl Reader<'_> {
    fn of_commit(&self, commit: &Commit) -> Result<Closeness, RepoError> {
        // Give a merge commit a low weight: its changes are already counted in the commits that it merges.
        let [parent] = commit.parents[..] else { return Ok(Closeness::Remote) };
        self.repository.diff(parent, commit.id)?.files.iter().try_fold(Closeness::Idle, |so_far, file| {
            Ok(match (so_far, self.of_file(file, parent)?) {
                (Closeness::Reached(some), Closeness::Reached(more)) => Closeness::Reached(some + more),
                (so_far, own) => so_far.max(own),
            })
        })
    }

    fn of_file(&self, file: &FileChange, parent: CommitId) -> Result<Closeness, RepoError> {
        let names = match (FileRole::of(file.path()), self.hints.reached.get(file.path())) {
            _ if self.is_pinned && self.hints.is_test_code(file.path()) => return Ok(Closeness::Remote),
            (_, Some(names)) => names,
            (FileRole::Docs, None) => return Ok(Closeness::Idle),
            (FileRole::Source | FileRole::Test, None) if recognise(file.path()).is_some() => {
                return Ok(Closeness::Remote);
            }
            (_, None) => return Ok(Closeness::Possible),
        };
        let (old, new) = match (self.last_outline(&file.old, parent)?, self.outline(&file.new)?) {
            (Some(old), Some(new)) => (old, new),
            // The file no longer parses, so this commit's effect first shows in the commit that repairs it.
            (Some(_), None) => return Ok(Closeness::Possible),
            (None, _) => return Ok(Closeness::Reached(1)),
        };
        let changed: FxHashSet<&String> = old.symmetric_difference(&new).map(|(name, _)| name).collect();
        Ok(match changed.iter().filter(|name| names.contains(**name)).count() {
            0 if changed.is_empty() => Closeness::Idle,
            0 => Closeness::Possible,
            symbols => Closeness::Reached(symbols),
        })
    }

    /// The file's outline at this commit. If it does not parse there, a few earlier commits are tried.
    fn last_outline(&self, entry: &Option<Entry>, mut commit: CommitId) -> Result<Option<Arc<Outline>>, RepoError> {
        let mut outline = self.outline(entry)?;
        for path in std::iter::repeat_n(entry.iter().map(|entry| &entry.path), MAX_UNPARSED_VERSIONS).flatten() {
            let should_continue = outline.is_none() && recognise(path).is_some();
            let parents =
                should_continue.then(|| self.repository.commit(commit).ok()).flatten().map(|commit| commit.parents);
            let Some(&parent) = parents.as_ref().and_then(|parents| parents.first()) else { break };
            // A shallow clone may end here.
            let Ok(earlier) = self.repository.snapshot(parent) else { break };
            (outline, commit) = (self.outline(&earlier.entry(path.as_str()).cloned())?, parent);
        }
        Ok(outline)
    }

    /// `None` for a file that cannot be read.
    fn outline(&self, entry: &Option<Entry>) -> Result<Option<Arc<Outline>>, RepoError> {
        let Some(entry) = entry.as_ref().filter(|entry| entry.is_file()) else { return Ok(Some(Arc::default())) };
        let outlines = || self.outlines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = outlines().get(&entry.blob) {
            return Ok(known.clone());
        }
        let bytes = self.repository.read(entry.blob)?;
        let facts =
            recognise(&entry.path).and_then(|(_, grammar)| extract(grammar, &decode_text(&bytes), self.limits).ok());
        let outline = facts.filter(|facts| facts.syntax_error.is_none()).map(|facts| {
            Arc::new((0..).zip(&facts.symbols).map(|(at, symbol)| (facts.qualified_name(at), symbol.digest)).collect())
        });
        outlines().insert(entry.blob, outline.clone());
        Ok(outline)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_commit_is_ruled_out_and_a_closer_one_never_weighs_less(kinds in prop::collection::vec(0..9usize, 1..200)) {
            let clear = [Closeness::Idle, Closeness::Remote, Closeness::Possible];
            let mut commits: Vec<_> = kinds.iter().map(|&at| *clear.get(at).unwrap_or(&Closeness::Reached(at))).collect();
            commits.sort();
            let weights = weights(&commits);
            prop_assert!(weights[0] > 0.0 && weights.is_sorted());
        }
    }
}
