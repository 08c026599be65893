//! Fills a folder with a commit as `git clone --recurse-submodules` would.

mod git_folder;
mod lfs;
mod previous;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use lfs::LfsObject;
use rustix::io::Errno;

use super::bwrap;
use super::folder::{Folder, remove_tree};
use crate::engine::model::{CommitId, Gap, RepoPath};
use crate::engine::repo::{Entry, EntryKind, RepoError, Repository, Snapshot};
use crate::engine::tools::executor::{ExecError, Limit};
use crate::engine::wording::SourceGap;

const DEEPEST_SUBMODULE: usize = 5;
const MAX_SUBMODULES: usize = 200;

/// Fetches the submodules and LFS objects that are missing locally. It runs outside the sandbox. An error is a message
/// with the cause, which is reported as a gap.
pub trait Fetcher: Send + Sync {
    /// A local repository that holds the submodule's commit.
    fn submodule(&self, submodule: &Submodule) -> Result<Repository, String>;

    /// Writes each object to its [`LfsObject::path`] in `repository`: the job's own, or one from [`Self::submodule`].
    fn lfs_objects(&self, repository: &Repository, objects: &[LfsObject]) -> Result<(), String>;
}

pub struct Submodule {
    /// The repository whose `.gitmodules` names it.
    pub parent: Repository,
    /// As written there: untrusted, and perhaps relative to the parent's address.
    pub url: String,
    pub commit: CommitId,
}

#[derive(Default)]
pub struct Filled {
    pub gaps: Vec<Gap>,
    /// The folders of git objects that the checkout borrows.
    pub object_folders: Vec<PathBuf>,
}

/// `previous` is an earlier checkout whose builds this one takes over.
pub fn fill(
    snapshot: &Snapshot,
    root: &Path,
    previous: Option<&Folder>,
    fetcher: Option<&dyn Fetcher>,
    is_isolated: bool,
    disk: u64,
) -> Result<Filled, ExecError> {
    let mut filling = Filling {
        root: Folder(root.to_owned()),
        previous,
        fetcher,
        is_isolated,
        room: Room { limit: disk, used: 0 },
        filled: Filled::default(),
    };
    filling.add(snapshot, &RepoPath::root(), 0)?;
    Ok(filling.filled)
}

/// The disk budget of a checkout. A small repository can reference one large file a million times, so sizes are added
/// up before anything is written.
struct Room {
    limit: u64,
    used: u64,
}

impl Room {
    fn take(&mut self, bytes: u64) -> io::Result<()> {
        self.used = self.used.saturating_add(bytes);
        if self.used > self.limit {
            return Err(io::Error::other(format!("the checkout would pass {}", Limit::Disk { bytes: self.limit })));
        }
        Ok(())
    }
}

struct Filling<'a> {
    room: Room,
    root: Folder,
    previous: Option<&'a Folder>,
    fetcher: Option<&'a dyn Fetcher>,
    is_isolated: bool,
    filled: Filled,
}

impl Filling<'_> {
    fn add(&mut self, snapshot: &Snapshot, at: &RepoPath, depth: usize) -> Result<(), ExecError> {
        let folder = self.root.0.join(at.as_str());
        for file in snapshot.files() {
            self.room.take(snapshot.repository().size(file.blob)?)?;
        }
        fs::create_dir_all(&folder)?;
        snapshot.check_out(&folder).map_err(classify_disk_full_error)?;
        self.filled.gaps.extend(lfs::fill(snapshot, &Folder(folder.clone()), at, self.fetcher, &mut self.room)?);
        if let Some(previous) = self.previous {
            previous::take_over(previous, &self.root, snapshot, at);
        }

        let objects = snapshot.repository().git_dir().join("objects");
        let mut seen_objects = Vec::new();
        for objects in git_folder::with_alternates(objects) {
            let walled = Path::new(bwrap::OBJECTS).join(self.filled.object_folders.len().to_string());
            seen_objects.push(if self.is_isolated { walled } else { objects.clone() });
            self.filled.object_folders.push(objects);
        }
        git_folder::write(snapshot, &folder, &seen_objects)?;

        for entry in snapshot.entries().iter().filter(|entry| entry.kind == EntryKind::Submodule) {
            let Some(path) = at.join(entry.path.as_str()) else { continue };
            let added = self.find(snapshot, entry, depth).and_then(|submodule| {
                // Delete anything already at this path first, so that nothing is written through a symlink.
                let cleared = self.root.checked(path.as_str().as_ref(), true).and_then(|folder| remove_tree(&folder));
                cleared
                    .map_err(ExecError::from)
                    .and_then(|()| self.add(&submodule, &path, depth + 1))
                    .map_err(|e| e.to_string())
            });
            if let Err(cause) = added {
                self.filled.gaps.push(SourceGap::MissingSubmodule { path: &path, cause: &cause }.into());
            }
        }
        Ok(())
    }

    fn find(&self, parent: &Snapshot, entry: &Entry, depth: usize) -> Result<Snapshot, String> {
        if depth >= DEEPEST_SUBMODULE || self.filled.object_folders.len() > MAX_SUBMODULES {
            return Err(format!(
                "Sprag fills in {MAX_SUBMODULES} submodules, nested {DEEPEST_SUBMODULE} deep, at most"
            ));
        }
        let (commit, repository) = (CommitId(entry.blob.0), parent.repository());
        let (name, url) = declaration(parent, &entry.path).unzip();
        let stored = name.and_then(|name| RepoPath::root().join(&name));
        let stored = stored.map(|name| repository.git_dir().join("modules").join(name.as_str()));
        let checked_out = repository.work_dir().map(|folder| folder.join(entry.path.as_str()));
        let mut local = stored.into_iter().chain(checked_out).filter_map(|folder| Repository::open(&folder).ok());
        if let Some(snapshot) = local.find_map(|local| local.snapshot(commit).ok()) {
            return Ok(snapshot);
        }
        let url = url.ok_or("`.gitmodules` does not name it")?;
        let fetcher = self.fetcher.ok_or("its commit is not here. Run `git submodule update --init --recursive`")?;
        let fetched = fetcher.submodule(&Submodule { parent: repository.clone(), url, commit })?;
        fetched.snapshot(commit).map_err(|error| error.to_string())
    }
}

/// Converts the error to a scratch folder error if the disk is full. gix's errors arrive as text, so only the system's
/// message distinguishes a full disk from a damaged repository.
fn classify_disk_full_error(error: RepoError) -> ExecError {
    let mut causes = [Errno::NOSPC, Errno::DQUOT].into_iter().map(io::Error::from);
    causes.find(|cause| error.to_string().contains(&cause.to_string())).map_or(error.into(), ExecError::Scratch)
}

/// The name and address under which `.gitmodules` lists a path.
fn declaration(parent: &Snapshot, path: &RepoPath) -> Option<(String, String)> {
    let modules: gix::config::File = parent.text(".gitmodules")?.parse().ok()?;
    let mut sections = modules.sections_by_name("submodule")?;
    let section = sections.find(|section| {
        section.value("path").is_some_and(|listed| RepoPath::root().join(&listed.to_string()).as_ref() == Some(path))
    })?;
    Some((section.header().subsection_name()?.to_string(), section.value("url")?.to_string()))
}
