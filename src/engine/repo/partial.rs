//! Partial clones (`git clone --filter`). What an analysis is about to read is fetched first, in few requests.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use gix::ObjectId;
use rustc_hash::FxHashSet;

use super::error::During;
use super::{RepoError, Repository};
use crate::engine::model::{BlobId, CommitId};

/// Brings objects into a partial clone. The engine starts no process, so a layer above provides this.
pub trait ObjectFetcher: Send + Sync {
    /// `ids` are hexadecimal. Fetching a tree should also fetch its subtrees. An error is a message that gives the
    /// cause.
    fn fetch(&self, remote: &str, ids: &[String]) -> Result<(), String>;
}

pub(super) struct PartialClone {
    /// The promisor remotes, which can supply missing objects.
    remotes: BTreeSet<String>,
    fetcher: Box<dyn ObjectFetcher>,
    /// The trees below which nothing is missing.
    complete: Mutex<FxHashSet<ObjectId>>,
}

impl PartialClone {
    /// `None` for a full clone.
    pub fn of(git: &gix::Repository, fetcher: Box<dyn ObjectFetcher>) -> Option<Self> {
        let config = git.config_snapshot();
        let mut remotes: BTreeSet<String> = git.remote_names().iter().map(ToString::to_string).collect();
        remotes.retain(|name| config.boolean(format!("remote.{name}.promisor").as_str()) == Some(true));
        remotes.extend(config.string("extensions.partialClone").map(|name| name.to_string()));
        if remotes.is_empty() {
            return None;
        }
        Some(Self { remotes, fetcher, complete: Mutex::default() })
    }

    /// Asks each remote in turn for those of the objects that are still missing.
    fn fetch_missing(&self, git: &gix::Repository, ids: &[ObjectId]) -> Result<(), RepoError> {
        let mut failure = None;
        for remote in &self.remotes {
            let missing: Vec<String> = ids.iter().filter(|&&id| !git.has_object(id)).map(ToString::to_string).collect();
            if missing.is_empty() {
                return Ok(());
            }
            match self.fetcher.fetch(remote, &missing) {
                Ok(()) => return Ok(()),
                Err(cause) => failure = Some(RepoError::NotFetched { remote: remote.clone(), cause }),
            }
        }
        failure.map_or(Ok(()), Err)
    }

    /// Fetches the trees and their subtrees, except those in `seen`, and returns the blobs that they list.
    fn fetch_trees(
        &self,
        git: &gix::Repository,
        mut level: Vec<ObjectId>,
        seen: &mut FxHashSet<ObjectId>,
    ) -> Result<Vec<ObjectId>, RepoError> {
        let mut blobs: FxHashSet<ObjectId> = FxHashSet::default();
        while !level.is_empty() {
            level.retain(|&tree| seen.insert(tree));
            self.fetch_missing(git, &level)?;
            for id in std::mem::take(&mut level) {
                let tree = git.find_tree(id).during("read a folder")?;
                for entry in tree.iter() {
                    let entry = entry.during("read a folder")?;
                    match entry.kind() {
                        gix::objs::tree::EntryKind::Tree => level.push(entry.object_id()),
                        // A submodule's commit is in another repository.
                        gix::objs::tree::EntryKind::Commit => {}
                        _ => {
                            blobs.insert(entry.object_id());
                        }
                    }
                }
            }
        }
        Ok(blobs.into_iter().collect())
    }
}

/// Each of these does nothing in a full clone.
impl Repository {
    /// Fetches what is missing of the commits that `head` has and `base` lacks, all at once.
    pub fn fetch_range(&self, base: CommitId, head: CommitId) -> Result<(), RepoError> {
        if self.partial().is_none() {
            return Ok(());
        }
        let mut commits: Vec<CommitId> = self.commits(Some(base), head)?.iter().map(|commit| commit.id).collect();
        commits.push(base);
        self.fetch_commits(&commits)
    }

    /// Fetches those of the blobs that are missing.
    pub fn fetch_blobs(&self, blobs: impl IntoIterator<Item = BlobId>) -> Result<(), RepoError> {
        let Some(partial) = self.partial() else { return Ok(()) };
        let ids: BTreeSet<ObjectId> = blobs.into_iter().map(|blob| ObjectId::from(blob.0)).collect();
        partial.fetch_missing(&self.local(), &Vec::from_iter(ids))
    }

    /// Fetches what is missing of the commits' folders and files.
    pub(super) fn fetch_commits(&self, commits: &[CommitId]) -> Result<(), RepoError> {
        let Some(partial) = self.partial() else { return Ok(()) };
        let git = self.local();
        let mut complete = partial.complete.lock().unwrap_or_else(PoisonError::into_inner);
        // After a failure, no tree is known to be complete.
        let mut seen = std::mem::take(&mut *complete);
        let blobs = partial.fetch_trees(&git, self.root_trees(commits)?, &mut seen)?;
        partial.fetch_missing(&git, &blobs)?;
        *complete = seen;
        Ok(())
    }

    /// Fetches what is missing of the commits' folders, without their files.
    pub(super) fn fetch_folders(&self, commits: &[CommitId]) -> Result<(), RepoError> {
        let Some(partial) = self.partial() else { return Ok(()) };
        partial.fetch_trees(&self.local(), self.root_trees(commits)?, &mut FxHashSet::default())?;
        Ok(())
    }

    fn root_trees(&self, commits: &[CommitId]) -> Result<Vec<ObjectId>, RepoError> {
        commits.iter().map(|&commit| self.tree_of(commit)).collect()
    }
}
