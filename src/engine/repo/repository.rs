use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::ObjectId;

use super::error::During;
use super::partial::PartialClone;
use super::{ObjectFetcher, RepoError, format};
use crate::engine::model::{BlobId, CommitId};

const USUAL_BASES: [&str; 7] =
    ["origin/HEAD", "main", "origin/main", "master", "origin/master", "develop", "origin/develop"];

/// A checkout or a bare clone. Cheap to clone, and shared between threads.
#[derive(Clone)]
pub struct Repository {
    git: Arc<gix::ThreadSafeRepository>,
    partial: Option<Arc<PartialClone>>,
}

impl Repository {
    /// Opens the repository that contains `folder`. Ignores the host's git configuration, since its filters can run
    /// programs.
    pub fn open(folder: &Path) -> Result<Self, RepoError> {
        let absent = || RepoError::NotARepository(folder.to_owned());
        let start = folder.canonicalize().map_err(|_| absent())?;
        let (found, _) = gix::discover::upwards(&start).map_err(|_| absent())?;
        let (git_dir, _) = found.into_repository_and_work_tree_directories();
        let repository = gix::ThreadSafeRepository::open_opts(git_dir, gix::open::Options::isolated());
        if repository.as_ref().is_err_and(|cause| format!("{cause:#}").contains("objectFormat")) {
            return Err(RepoError::NotSha1);
        }
        let repository = Self { git: Arc::new(repository.during("open the repository")?), partial: None };
        format::check(&repository.local())?;
        Ok(repository)
    }

    /// Lets a partial clone get the objects that it lacks. A full clone never uses the fetcher.
    pub fn with_fetcher(mut self, fetcher: Box<dyn ObjectFetcher>) -> Self {
        self.partial = PartialClone::of(&self.local(), fetcher).map(Arc::new);
        self
    }

    pub(super) fn partial(&self) -> Option<&PartialClone> {
        self.partial.as_deref()
    }

    pub(super) fn local(&self) -> gix::Repository {
        self.git.to_thread_local()
    }

    /// The git folder that all worktrees of this repository share.
    pub fn git_dir(&self) -> PathBuf {
        let folder = self.local().common_dir().to_owned();
        folder.canonicalize().unwrap_or(folder)
    }

    pub fn work_dir(&self) -> Option<&Path> {
        self.git.work_dir()
    }

    pub fn resolve(&self, revision: &str) -> Result<CommitId, RepoError> {
        let git = self.local();
        let commit = git.rev_parse_single(revision).ok().and_then(|id| id.object().ok()?.peel_to_commit().ok());
        match commit {
            Some(commit) => Ok(commit_id(&commit.id)),
            None if revision == "HEAD" => Err(RepoError::Empty),
            None if self.is_shallow() => Err(RepoError::BeyondShallow(revision.to_owned())),
            None => Err(RepoError::UnknownRevision(revision.to_owned())),
        }
    }

    /// The first of the usual base branches that exists.
    pub fn default_base(&self) -> Result<(&'static str, CommitId), RepoError> {
        USUAL_BASES.into_iter().find_map(|name| Some((name, self.resolve(name).ok()?))).ok_or(RepoError::NoBase)
    }

    pub fn merge_base(&self, base: CommitId, head: CommitId) -> Result<CommitId, RepoError> {
        let git = self.local();
        let found = git.merge_base(ObjectId::from(base.0), ObjectId::from(head.0)).during("find the merge base")?;
        let (base, head) = (base.short(), head.short());
        match found {
            Some(id) => Ok(commit_id(&id)),
            None if self.is_shallow() => Err(RepoError::TooShallow { base, head }),
            None => Err(RepoError::NoMergeBase { base, head }),
        }
    }

    pub fn is_shallow(&self) -> bool {
        self.local().shallow_file().is_ok_and(|file| file.metadata().is_ok_and(|file| file.len() > 0))
    }

    pub fn read(&self, blob: BlobId) -> Result<Vec<u8>, RepoError> {
        self.reader().read(blob).map(<[u8]>::to_vec)
    }

    /// A blob's length, without inflating it.
    pub fn size(&self, blob: BlobId) -> Result<u64, RepoError> {
        self.reader().size(blob)
    }

    pub fn reader(&self) -> BlobReader {
        BlobReader { git: self.local(), buffer: Vec::new() }
    }
}

/// Reads many blobs on one thread, keeping its buffer and git's caches between them.
pub struct BlobReader {
    git: gix::Repository,
    buffer: Vec<u8>,
}

impl BlobReader {
    pub fn read(&mut self, blob: BlobId) -> Result<&[u8], RepoError> {
        use gix::objs::FindExt;
        Ok(self.git.objects.find(&ObjectId::from(blob.0), &mut self.buffer).during("read a file")?.data)
    }

    pub fn size(&self, blob: BlobId) -> Result<u64, RepoError> {
        Ok(self.git.find_header(ObjectId::from(blob.0)).during("read a file")?.size())
    }
}

pub(super) fn hash_bytes(id: &gix::oid) -> [u8; 20] {
    id.as_bytes().try_into().expect("only SHA-1 support is built in")
}

pub(super) fn commit_id(id: &gix::oid) -> CommitId {
    CommitId(hash_bytes(id))
}
