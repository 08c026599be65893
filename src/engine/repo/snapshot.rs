use std::fmt::Write;
use std::sync::Arc;

use gix::ObjectId;
use gix::objs::tree::EntryKind as GitKind;
use rayon::prelude::*;

use super::error::During;
use super::repository::hash_bytes;
use super::{Change, RepoError, Repository};
use crate::engine::model::{BlobId, CommitId, RepoPath, decode_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Executable,
    Symlink,
    /// The entry's `blob` is the commit that the submodule is pinned to.
    Submodule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Bytes of a name that are not UTF-8 are written `\xNN`.
    pub path: RepoPath,
    pub blob: BlobId,
    pub kind: EntryKind,
}

impl Entry {
    pub fn is_file(&self) -> bool {
        matches!(self.kind, EntryKind::File | EntryKind::Executable)
    }
}

/// The files of one commit, sorted by path. Cheap to clone.
#[derive(Clone)]
pub struct Snapshot {
    repository: Repository,
    commit: CommitId,
    entries: Arc<[Entry]>,
}

impl Repository {
    pub fn snapshot(&self, commit: CommitId) -> Result<Snapshot, RepoError> {
        self.fetch_commits(&[commit])?;
        let (mut entries, mut folders) = (Vec::new(), vec![(String::new(), self.tree_of(commit)?)]);
        // Read the trees level by level, in parallel.
        while !folders.is_empty() {
            let listings = folders
                .into_par_iter()
                .with_min_len(64)
                .map_init(|| self.local(), |git, (path, tree)| list(git, path, tree));
            folders = Vec::new();
            for listing in listings.collect::<Result<Vec<_>, _>>()? {
                entries.extend(listing.entries);
                folders.extend(listing.folders);
            }
        }
        entries.par_sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Snapshot { repository: self.clone(), commit, entries: entries.into() })
    }

    /// The id of a commit's tree, which is the same for all commits with the same files.
    pub fn tree_id(&self, commit: CommitId) -> Result<String, RepoError> {
        Ok(self.tree_of(commit)?.to_string())
    }

    pub(super) fn tree_of(&self, commit: CommitId) -> Result<ObjectId, RepoError> {
        let git = self.local();
        let commit = git.find_commit(ObjectId::from(commit.0)).during("read a commit")?;
        Ok(commit.tree_id().during("read a commit")?.detach())
    }
}

#[derive(Default)]
struct Listing {
    entries: Vec<Entry>,
    /// Each with its path, which ends in a slash.
    folders: Vec<(String, ObjectId)>,
}

fn list(git: &gix::Repository, mut path: String, tree: ObjectId) -> Result<Listing, RepoError> {
    let (mut listing, folder_length) = (Listing::default(), path.len());
    for entry in git.find_tree(tree).during("read a folder")?.iter() {
        let entry = entry.during("read a folder")?;
        path.truncate(folder_length);
        push_name(&mut path, entry.filename());
        match entry_kind(entry.kind()) {
            None => listing.folders.push((format!("{path}/"), entry.object_id())),
            Some(kind) => {
                listing.entries.push(Entry { path: RepoPath::new(&path), blob: BlobId(hash_bytes(entry.oid())), kind })
            }
        }
    }
    Ok(listing)
}

pub(super) fn entry_kind(kind: GitKind) -> Option<EntryKind> {
    match kind {
        GitKind::Tree => None,
        GitKind::Blob => Some(EntryKind::File),
        GitKind::BlobExecutable => Some(EntryKind::Executable),
        GitKind::Link => Some(EntryKind::Symlink),
        GitKind::Commit => Some(EntryKind::Submodule),
    }
}

pub(super) fn push_name(path: &mut String, name: &[u8]) {
    for chunk in name.utf8_chunks() {
        path.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(path, "\\x{byte:02x}");
        }
    }
}

impl Snapshot {
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    pub fn commit(&self) -> CommitId {
        self.commit
    }

    /// Derives the base's snapshot from this head and the change, without reading the base's trees.
    pub fn before(&self, change: &Change) -> Self {
        let is_kept = |entry: &&Entry| change.file(&entry.path).is_none();
        let replaced = change.files.iter().filter_map(|file| file.old.as_ref());
        let mut entries: Vec<Entry> = self.entries.iter().filter(is_kept).chain(replaced).cloned().collect();
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Self { repository: self.repository.clone(), commit: change.base, entries: entries.into() }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The regular files, without links and submodules.
    pub fn files(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_file())
    }

    /// Everything below a folder, at any depth.
    pub fn under(&self, folder: &str) -> &[Entry] {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let rest = &self.entries[self.entries.partition_point(|entry| entry.path.as_str() < prefix.as_str())..];
        &rest[..rest.partition_point(|entry| entry.path.as_str().starts_with(&prefix))]
    }

    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok().map(|at| &self.entries[at])
    }

    pub fn contains(&self, path: &str) -> bool {
        self.entry(path).is_some()
    }

    /// A regular file's content; `None` if there is no such file. Links are not followed.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>, RepoError> {
        self.entry(path).filter(|entry| entry.is_file()).map(|entry| self.repository.read(entry.blob)).transpose()
    }

    /// A file's text, for manifests and the like, where an unreadable file means the same as an absent one.
    pub fn text(&self, path: &str) -> Option<String> {
        Some(decode_text(&self.read(path).ok()??).into_owned())
    }
}
