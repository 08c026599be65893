//! Which files recent commits touched: far cheaper than their diffs.

use gix::ObjectId;
use gix::object::tree::diff::ChangeDetached;
use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use gix::revision::walk::Sorting;
use rayon::prelude::*;

use super::error::During;
use super::repository::{commit_id, hash_bytes};
use super::snapshot::push_name;
use super::{RepoError, Repository};
use crate::engine::model::{BlobId, CommitId, RepoPath};

/// A folder is stored as the difference from its next version, so each thread takes one run of commits and keeps this much.
const UNPACKED_BYTES: usize = 16 << 20;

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
    /// Of the newest `most` commits, newest first, those that are neither merges nor roots.
    pub fn recent_changes(&self, head: CommitId, most: usize) -> Result<Vec<Touched>, RepoError> {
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
        let run = commits.len().div_ceil(rayon::current_num_threads()).max(64);
        commits.par_chunks_mut(run).try_for_each(|batch| self.list_files(batch))?;
        Ok(commits)
    }

    fn list_files(&self, commits: &mut [Touched]) -> Result<(), RepoError> {
        let mut git = self.local();
        git.object_cache_size_if_unset(8 << 20);
        git.objects.set_pack_cache(|| Box::new(MemoryCappedHashmap::new(UNPACKED_BYTES)));
        let tree = |commit| git.find_tree(self.tree_of(commit)?).during("read a folder");
        let mut buffers = git.diff_resource_cache_for_tree_diff().during("compare two commits")?;
        for touched in commits {
            let (old, new) = (tree(touched.parent)?, tree(touched.commit)?);
            let mut changes = old.changes().during("compare two commits")?;
            let listed = changes.options(|options| _ = options.track_path().track_rewrites(None));
            let list = |change: gix::object::tree::diff::Change| {
                touched.files.extend(touched_file(change.detach()));
                Ok(std::ops::ControlFlow::Continue(()))
            };
            listed.for_each_to_obtain_tree_with_cache(&new, &mut buffers, list).during("compare two commits")?;
        }
        Ok(())
    }
}

fn touched_file(change: ChangeDetached) -> Option<TouchedFile> {
    let (location, mode, old, new) = match change {
        ChangeDetached::Addition { location, entry_mode, id, .. } => (location, entry_mode, None, Some(id)),
        ChangeDetached::Deletion { location, entry_mode, id, .. } => (location, entry_mode, Some(id), None),
        ChangeDetached::Modification { location, entry_mode, previous_id, id, .. } => {
            (location, entry_mode, Some(previous_id), Some(id))
        }
        ChangeDetached::Rewrite { .. } => return None,
    };
    let (mut path, blob) = (String::new(), |id: ObjectId| BlobId(hash_bytes(&id)));
    push_name(&mut path, &location);
    mode.is_blob().then(|| TouchedFile { path: RepoPath::new(path), old: old.map(blob), new: new.map(blob) })
}
