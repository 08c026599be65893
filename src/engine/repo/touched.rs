//! Which files recent commits touched: far cheaper than their diffs.

use std::collections::BTreeMap;

use gix::ObjectId;
use gix::objs::FindExt;
use gix::objs::tree::EntryRef;
use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use gix::revision::walk::Sorting;
use rayon::prelude::*;

use super::error::During;
use super::repository::{commit_id, hash_bytes};
use super::snapshot::push_name;
use super::{RepoError, Repository};
use crate::engine::model::{BlobId, CommitId, RepoPath};

/// The size of each thread's pack cache. Git stores a tree as a delta against its next version, so each thread
/// processes consecutive commits to benefit from the cache.
const UNPACKED_BYTES: usize = 16 << 20;

type Wanted<'a> = &'a (dyn Fn(&str) -> bool + Sync);
/// An object's id before and after a commit.
type Versions = [Option<ObjectId>; 2];

/// A commit with one parent. A rename shows as a deletion and an addition.
#[derive(Clone, Debug)]
pub struct Touched {
    pub commit: CommitId,
    pub parent: CommitId,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    pub files: Vec<TouchedFile>,
}

#[derive(Clone, Debug)]
pub struct TouchedFile {
    pub path: RepoPath,
    pub old: Option<BlobId>,
    pub new: Option<BlobId>,
}

impl Repository {
    /// Of the newest `most` commits, those that are neither merges nor root commits, newest first.
    pub fn recent_changes(&self, head: CommitId, most: usize) -> Result<Vec<Touched>, RepoError> {
        self.recent_changes_in(head, most, &|_| true)
    }

    /// Like [`Self::recent_changes`], but looks only in the folders that `is_wanted` accepts. The folder paths passed
    /// to it end in a slash.
    pub fn recent_changes_in(&self, head: CommitId, most: usize, is_wanted: Wanted) -> Result<Vec<Touched>, RepoError> {
        let git = self.local();
        let walk = git.rev_walk([ObjectId::from(head.0)]).sorting(Sorting::ByCommitTime(Default::default()));
        let mut commits = Vec::new();
        for step in walk.all().during("read the log")?.take(most) {
            let step = step.during("read the log")?;
            if let [parent] = step.parent_ids[..]
                && git.has_object(parent)
            {
                let (commit, parent) = (commit_id(&step.id), commit_id(&parent));
                commits.push(Touched { commit, parent, time: step.commit_time(), files: Vec::new() });
            }
        }
        let ends: Vec<CommitId> = commits.iter().flat_map(|touched| [touched.commit, touched.parent]).collect();
        self.fetch_folders(&ends)?;
        let run = commits.len().div_ceil(rayon::current_num_threads()).max(64);
        commits.par_chunks_mut(run).try_for_each(|batch| self.list_files(batch, is_wanted))?;
        Ok(commits)
    }

    fn list_files(&self, commits: &mut [Touched], is_wanted: Wanted) -> Result<(), RepoError> {
        let (mut git, mut buffers) = (self.local(), [Vec::new(), Vec::new()]);
        git.objects.set_pack_cache(|| Box::new(MemoryCappedHashmap::new(UNPACKED_BYTES)));
        let root = |commit: CommitId| {
            git.find_commit(ObjectId::from(commit.0))
                .during("read a commit")?
                .tree_id()
                .during("read a commit")
                .map(|id| Some(id.detach()))
        };
        for touched in commits {
            let mut folders = vec![(String::new(), [root(touched.parent)?, root(touched.commit)?])];
            while let Some((folder, versions)) = folders.pop() {
                for ((name, is_folder), versions) in differences(&git, versions, &mut buffers)? {
                    let mut path = folder.clone();
                    push_name(&mut path, name);
                    if is_folder {
                        path.push('/');
                        folders.extend(is_wanted(&path).then_some((path, versions)));
                    } else {
                        let [old, new] = versions.map(|id| Some(BlobId(hash_bytes(&id?))));
                        touched.files.push(TouchedFile { path: RepoPath::new(path), old, new });
                    }
                }
            }
        }
        Ok(())
    }
}

/// The entries that differ between two versions of a folder. Entries are matched by name and by whether they are
/// folders.
fn differences<'b>(
    git: &gix::Repository,
    [old, new]: Versions,
    [for_old, for_new]: &'b mut [Vec<u8>; 2],
) -> Result<BTreeMap<(&'b [u8], bool), Versions>, RepoError> {
    let entries = |tree: Option<ObjectId>, buffer: &'b mut Vec<u8>| -> Result<Vec<EntryRef<'b>>, RepoError> {
        let Some(tree) = tree else { return Ok(Vec::new()) };
        git.objects.find_tree_iter(&tree, buffer).during("read a folder")?.entries().during("read a folder")
    };
    let sides = [entries(old, for_old)?, entries(new, for_new)?];
    let mut found: BTreeMap<_, Versions> = BTreeMap::new();
    let [mut old, mut new] = sides.each_ref().map(|entries| entries.iter().peekable());
    loop {
        let side = match (old.peek(), new.peek()) {
            (None, None) => return Ok(found),
            (Some(before), Some(after)) if before == after => {
                _ = (old.next(), new.next());
                continue;
            }
            // Entries are sorted in git's order, so the lesser one has no match on the other side.
            (Some(before), after) if after.is_none_or(|after| before <= after) => 0,
            _ => 1,
        };
        if let Some(entry) = [&mut old, &mut new][side].next().filter(|it| it.mode.is_blob() || it.mode.is_tree()) {
            found.entry((&**entry.filename, entry.mode.is_tree())).or_default()[side] = Some(entry.oid.to_owned());
        }
    }
}
