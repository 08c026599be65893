use std::ops::Range;

use gix::diff::blob::{Algorithm, InternedInput, diff_with_slider_heuristics};
use gix::object::tree::diff::ChangeDetached;
use rayon::prelude::*;

use super::error::During;
use super::repository::hash_bytes;
use super::snapshot::{entry_kind, push_name};
use super::{Entry, RepoError, Repository};
use crate::engine::model::{BlobId, CommitId, RepoPath};

/// Larger files get no line diff, like binary ones.
const LARGEST_DIFFED: u64 = 16 << 20;

/// The difference between two commits, sorted by path.
#[derive(Clone, Debug)]
pub struct Change {
    pub base: CommitId,
    pub head: CommitId,
    pub files: Vec<FileChange>,
}

/// One file that was added (no `old`), deleted (no `new`), edited or renamed.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub old: Option<Entry>,
    pub new: Option<Entry>,
    /// Empty for binary files, submodules and pure renames.
    pub hunks: Vec<Hunk>,
}

/// Replaced lines, without context. Ranges are half-open and start at 1. An empty range marks an insertion or deletion
/// point.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Hunk {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

impl Change {
    /// The change to the file that has this path on the head, or had it before being deleted.
    pub fn file(&self, path: &RepoPath) -> Option<&FileChange> {
        self.files.binary_search_by(|file| file.path().cmp(path)).ok().map(|at| &self.files[at])
    }

    /// What a path of the base is called on the head. A deleted file keeps its name.
    pub fn path_on_head<'a>(&'a self, old: &'a RepoPath) -> &'a RepoPath {
        self.files.iter().find(|file| file.old_path() == Some(old)).map_or(old, FileChange::path)
    }
}

impl FileChange {
    /// The path on the head, or on the base for a deleted file.
    pub fn path(&self) -> &RepoPath {
        self.new_path().or(self.old_path()).expect("a changed file exists on one side")
    }

    pub fn old_path(&self) -> Option<&RepoPath> {
        self.old.as_ref().map(|entry| &entry.path)
    }

    pub fn new_path(&self) -> Option<&RepoPath> {
        self.new.as_ref().map(|entry| &entry.path)
    }

    pub fn is_renamed(&self) -> bool {
        self.old_path().zip(self.new_path()).is_some_and(|(old, new)| old != new)
    }

    pub fn lines_changed(&self) -> usize {
        self.hunks.iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum()
    }

    /// Whether this line of the head's file was written by the change.
    pub fn adds_line(&self, line: u32) -> bool {
        self.hunks.iter().any(|hunk| hunk.new.contains(&line))
    }
}

impl Repository {
    /// What changed from `base` to `head`, with renames followed as git follows them.
    pub fn diff(&self, base: CommitId, head: CommitId) -> Result<Change, RepoError> {
        self.fetch_commits(&[base, head])?;
        let mut changes = self.changed_entries(base, head)?;
        // Detect renames only if files were both added and deleted. Rename detection loads git's index, which costs
        // more than the comparison itself.
        if changes.iter().any(|(old, new)| old.is_none() && new.is_some())
            && changes.iter().any(|(old, new)| old.is_some() && new.is_none())
        {
            changes = self.changed_entries_with_renames(base, head)?;
        }
        let mut files = changes
            .into_par_iter()
            .filter(|(old, new)| old.is_some() || new.is_some())
            .map(|(old, new)| Ok(FileChange { hunks: self.hunks(old.as_ref(), new.as_ref())?, old, new }))
            .collect::<Result<Vec<_>, RepoError>>()?;
        files.sort_by(|a, b| a.path().cmp(b.path()));
        Ok(Change { base, head, files })
    }

    fn changed_entries(&self, base: CommitId, head: CommitId) -> Result<Vec<Sides>, RepoError> {
        use gix::diff::tree::recorder::Change::{Addition, Deletion, Modification};
        let git = self.local();
        let tree = |commit| git.find_tree(self.tree_of(commit)?).during("read a folder");
        let (old, new, mut recorder) = (tree(base)?, tree(head)?, gix::diff::tree::Recorder::default());
        let [old, new] = [&old, &new].map(|tree| gix::objs::TreeRefIter::from_bytes(&tree.data, git.object_hash()));
        gix::diff::tree(old, new, gix::diff::tree::State::default(), &git.objects, &mut recorder)
            .during("compare two commits")?;
        let changes = recorder.records.into_iter().map(|change| match change {
            Addition { path, entry_mode, oid, .. } => (None, entry(&path, entry_mode, oid)),
            Deletion { path, entry_mode, oid, .. } => (entry(&path, entry_mode, oid), None),
            Modification { path, previous_entry_mode, previous_oid, entry_mode, oid } => {
                (entry(&path, previous_entry_mode, previous_oid), entry(&path, entry_mode, oid))
            }
        });
        Ok(changes.collect())
    }

    fn changed_entries_with_renames(&self, base: CommitId, head: CommitId) -> Result<Vec<Sides>, RepoError> {
        let git = self.local();
        let tree = |commit| git.find_tree(self.tree_of(commit)?).during("read a folder");
        let options = gix::diff::Options::default().with_rewrites(Some(gix::diff::Rewrites::default()));
        let changes = git.diff_tree_to_tree(&tree(base)?, &tree(head)?, options).during("compare two commits")?;
        Ok(changes.into_iter().map(sides).collect())
    }

    fn hunks(&self, old: Option<&Entry>, new: Option<&Entry>) -> Result<Vec<Hunk>, RepoError> {
        let text = |entry: Option<&Entry>| match entry {
            None => Ok(Some(Vec::new())),
            Some(entry) if !entry.is_file() || self.size(entry.blob)? > LARGEST_DIFFED => Ok(None),
            Some(entry) => self.read(entry.blob).map(|bytes| (!is_binary(&bytes)).then_some(bytes)),
        };
        Ok(text(old)?.zip(text(new)?).map(|(old, new)| hunks_between(&old, &new)).unwrap_or_default())
    }
}

/// Git's rule: a NUL among the first 8,000 bytes.
fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// The line differences between two texts, by the algorithm that GitHub's diffs use.
pub fn hunks_between(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let from_one = |lines: Range<u32>| lines.start + 1..lines.end + 1;
    let diff = diff_with_slider_heuristics(Algorithm::Myers, &InternedInput::new(old, new));
    diff.hunks().map(|hunk| Hunk { old: from_one(hunk.before), new: from_one(hunk.after) }).collect()
}

/// A file's entries on the base and on the head. A folder counts as no entry.
type Sides = (Option<Entry>, Option<Entry>);

fn entry(name: &[u8], mode: gix::objs::tree::EntryMode, id: gix::ObjectId) -> Option<Entry> {
    let mut path = String::new();
    push_name(&mut path, name);
    Some(Entry { path: RepoPath::new(path), blob: BlobId(hash_bytes(&id)), kind: entry_kind(mode.kind())? })
}

fn sides(change: ChangeDetached) -> Sides {
    match change {
        ChangeDetached::Addition { location, entry_mode, id, .. } => (None, entry(&location, entry_mode, id)),
        ChangeDetached::Deletion { location, entry_mode, id, .. } => (entry(&location, entry_mode, id), None),
        ChangeDetached::Modification { location, previous_entry_mode, previous_id, entry_mode, id } => {
            (entry(&location, previous_entry_mode, previous_id), entry(&location, entry_mode, id))
        }
        ChangeDetached::Rewrite { source_location, source_entry_mode, source_id, location, entry_mode, id, .. } => {
            (entry(&source_location, source_entry_mode, source_id), entry(&location, entry_mode, id))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn hunks_turn_the_old_text_into_the_new(old in "([abc]\n){0,12}", new in "([abc]\n){0,12}") {
            let mut lines: Vec<&str> = old.lines().collect();
            let wanted: Vec<&str> = new.lines().collect();
            let from_zero = |lines: &Range<u32>| lines.start as usize - 1..lines.end as usize - 1;
            for hunk in hunks_between(old.as_bytes(), new.as_bytes()).iter().rev() {
                lines.splice(from_zero(&hunk.old), wanted[from_zero(&hunk.new)].iter().copied());
            }
            prop_assert_eq!(lines, wanted);
        }
    }
}
