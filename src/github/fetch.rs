//! Bare copies of repositories, fetched over HTTP with gix. The token is never written to disk.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use gix::progress::Discard;
use gix::protocol::transport::client::blocking_io::http;
use gix::remote::Direction;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use super::auth::{Grant, Identity};
use super::error::root_cause;
use super::transport::Call;
use super::{GitHubError, RepoApi};
use crate::engine::model::{Cancellation, CommitId};

/// GitHub may take minutes to prepare a large pack.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(300);
/// Each fetch adds a pack, and gix cannot repack. With more than this many, the copy is recreated.
const MAX_PACKS: usize = 300;

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("could not fetch from GitHub: {0}")]
    Failed(String),
    #[error("the repository is larger than {0} MB. The operator can raise SPRAG_MAX_REPOSITORY_MB")]
    TooLarge(u64),
    #[error(
        "could not write to the data folder: {0}. The operator should check the free space and the permissions of SPRAG_DATA_DIR"
    )]
    Disk(#[from] std::io::Error),
}

/// Where to fetch a repository from, with a read-only token for that one repository.
#[derive(Clone)]
pub struct Remote {
    pub(super) url: String,
    token: Option<SecretString>,
}

impl Remote {
    pub(super) fn authorization(&self) -> Option<String> {
        let encode = |token: &SecretString| BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose_secret()));
        Some(format!("Basic {}", encode(self.token.as_ref()?)))
    }
}

impl RepoApi<'_> {
    pub async fn remote(&self) -> Result<Remote, GitHubError> {
        let token = self.github.token(&self.reader(), &self.repo.full_name()).await?;
        let repo = token.repo.as_ref().unwrap_or(self.repo);
        Ok(Remote { token: Some(token.secret), ..self.public_remote(&repo.owner, &repo.name) })
    }

    /// Drops the cached token after a failed fetch. It may have expired, or the repository may have been renamed.
    pub fn discard_remote(&self) {
        self.github.auth.discard(&self.reader());
    }

    /// Another repository of the same owner, if it has installed the App too.
    pub async fn sibling_remote(&self, name: &str) -> Result<Remote, GitHubError> {
        let installed = format!("/repos/{}/{name}/installation", self.repo.owner);
        self.github.send(Call::new(Identity::App, ::http::Method::GET, installed)).await?;
        let identity = Identity::Installation(self.repo.installation, Grant::FetchNamed(name.to_owned()));
        let token = self.github.token(&identity, name).await?.secret;
        self.github.auth.discard(&identity);
        Ok(Remote { token: Some(token), ..self.public_remote(&self.repo.owner, name) })
    }

    /// Any public repository on this GitHub.
    pub fn public_remote(&self, owner: &str, name: &str) -> Remote {
        Remote { url: format!("{}{owner}/{name}.git", self.github.web()), token: None }
    }

    fn reader(&self) -> Identity {
        Identity::Installation(self.repo.installation, Grant::Fetch(self.repo.id))
    }
}

/// A bare repository in `folder/git`. While any process has it open, it is neither rebuilt nor deleted.
pub struct Mirror {
    folder: PathBuf,
    _in_use: File,
}

impl Mirror {
    pub fn open(folder: &Path) -> Result<Self, FetchError> {
        fs::create_dir_all(folder)?;
        let _alone = Self::lock(folder, "fetch")?;
        let in_use = File::create(folder.join("use.lock"))?;
        in_use.set_modified(SystemTime::now())?;
        let git_dir = folder.join("git");
        let damaged = folder.join("damaged");
        let is_worn = damaged.exists() || packs(&git_dir).count() > 2 * MAX_PACKS || open_git(&git_dir).is_err();
        if is_worn && in_use.try_lock().is_ok() {
            let _ = (fs::remove_dir_all(&git_dir), fs::remove_file(damaged));
            let bare = gix::create::Kind::Bare;
            let isolated = gix::open::Options::isolated();
            gix::ThreadSafeRepository::init_opts(&git_dir, bare, Default::default(), isolated).map_err(failed)?;
        }
        in_use.lock_shared()?;
        Ok(Self { folder: folder.to_owned(), _in_use: in_use })
    }

    /// Moves a mirror's whole folder away, unless a job of any process has it open.
    pub fn retire(folder: &Path, to: &Path) -> bool {
        // If the lock file is missing, or cannot be created on a full disk, no process holds it.
        let locks = ["fetch.lock", "use.lock"].map(|name| File::open(folder.join(name)));
        locks.iter().flatten().all(|file| file.try_lock().is_ok()) && fs::rename(folder, to).is_ok()
    }

    /// When a job last opened the mirror in this folder.
    pub fn last_used(folder: &Path) -> Option<SystemTime> {
        folder.join("use.lock").metadata().ok()?.modified().ok()
    }

    pub fn git_dir(&self) -> PathBuf {
        self.folder.join("git")
    }

    /// Marks the mirror to be rebuilt when it is next opened.
    pub fn mark_damaged(&self) {
        let _ = fs::write(self.folder.join("damaged"), "");
    }

    fn lock(folder: &Path, name: &str) -> std::io::Result<File> {
        let file = File::create(folder.join(format!("{name}.lock")))?;
        file.lock().map(|()| file)
    }

    /// Fetches full ref names or hashes, and returns the commit of each; `None` for a ref that does not exist.
    pub fn fetch(
        &self,
        remote: &Remote,
        sources: &[String],
        largest_mb: u64,
        cancellation: &Cancellation,
    ) -> Result<Vec<Option<CommitId>>, FetchError> {
        self.download(largest_mb, cancellation, |git, interrupt| receive_commits(git, remote, sources, interrupt))
    }

    /// Makes the tags the same as the remote's. Checkouts copy them, for `git describe` and all that builds on it.
    pub fn fetch_tags(&self, remote: &Remote, largest_mb: u64, cancellation: &Cancellation) -> Result<(), FetchError> {
        self.download(largest_mb, cancellation, |git, interrupt| receive_tags(git, remote, interrupt))
    }

    fn download<T>(
        &self,
        largest_mb: u64,
        cancellation: &Cancellation,
        receive: impl FnOnce(&gix::Repository, &AtomicBool) -> Result<T, FetchError>,
    ) -> Result<T, FetchError> {
        let _alone = Self::lock(&self.folder, "fetch")?;
        let git_dir = self.git_dir();
        let is_too_large = || {
            packs(&git_dir).filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum::<u64>()
                > largest_mb << 20
        };
        let (interrupt, (done, is_done)) = (&AtomicBool::new(false), mpsc::channel::<()>());
        let fetched = std::thread::scope(|scope| {
            scope.spawn(move || {
                while is_done.recv_timeout(Duration::from_millis(200)) == Err(mpsc::RecvTimeoutError::Timeout) {
                    interrupt.fetch_or(cancellation.is_cancelled() || is_too_large(), Ordering::Relaxed);
                }
            });
            let _done = done;
            receive(&open_git(&git_dir)?, interrupt)
        });
        let was_cut_short = fetched.is_err() && interrupt.load(Ordering::Relaxed) && !cancellation.is_cancelled();
        if was_cut_short || is_too_large() {
            self.mark_damaged();
            return Err(FetchError::TooLarge(largest_mb));
        }
        fetched
    }
}

fn packs(git_dir: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(git_dir.join("objects/pack")).into_iter().flatten().flatten()
}

fn open_git(git_dir: &Path) -> Result<gix::Repository, FetchError> {
    gix::open_opts(git_dir, gix::open::Options::isolated()).map_err(failed)
}

fn failed(error: gix::Error) -> FetchError {
    let cause = root_cause(&error);
    let full = std::io::Error::from(rustix::io::Errno::NOSPC);
    if cause.contains(&full.to_string()) { FetchError::Disk(full) } else { FetchError::Failed(cause) }
}

/// Flat names, so that a deleted branch `a` is never in the way of a new `a/b`.
fn local_name(source: &str) -> String {
    format!("refs/sprag/{}", hex::encode(&Sha256::digest(source)[..12]))
}

fn receive_commits(
    git: &gix::Repository,
    remote: &Remote,
    sources: &[String],
    interrupt: &AtomicBool,
) -> Result<Vec<Option<CommitId>>, FetchError> {
    let specs = sources.iter().map(|source| format!("+{source}:{}", local_name(source))).collect();
    let offered = receive(git, remote, &specs, interrupt, |_| Ok(()))?;
    let commit = |source: &String| {
        let name = Some(local_name(source)).filter(|name| offered.contains(name))?;
        let id = git.find_reference(name.as_str()).ok()?.peel_to_commit().ok()?.id;
        Some(CommitId(id.as_bytes().try_into().ok()?))
    };
    Ok(sources.iter().map(commit).collect())
}

fn receive_tags(git: &gix::Repository, remote: &Remote, interrupt: &AtomicBool) -> Result<(), FetchError> {
    // Delete first, since a deleted tag `a` would block a new tag `a/b`.
    let delete_others = |offered: &BTreeSet<String>| {
        let references = git.references().map_err(failed)?;
        let tags: Vec<_> = references.tags().map_err(failed)?.flatten().collect();
        for tag in tags.iter().filter(|tag| !offered.contains(&tag.name().as_bstr().to_string())) {
            remove_stale_lock(git, &tag.name().as_bstr().to_string());
            tag.delete().map_err(failed)?;
        }
        Ok(())
    };
    receive(git, remote, &["+refs/tags/*:refs/tags/*".to_owned()].into(), interrupt, delete_others).map(drop)
}

/// Only the holder of the fetch lock writes refs, so any lock file on a ref was left by a crash.
fn remove_stale_lock(git: &gix::Repository, name: &str) {
    let _ = fs::remove_file(git.git_dir().join(format!("{name}.lock")));
}

/// Returns the local names of the refs that the remote has. `prepare` gets them before any is written.
fn receive(
    git: &gix::Repository,
    remote: &Remote,
    specs: &BTreeSet<String>,
    interrupt: &AtomicBool,
    prepare: impl FnOnce(&BTreeSet<String>) -> Result<(), FetchError>,
) -> Result<BTreeSet<String>, FetchError> {
    let origin = git.remote_at(remote.url.as_str()).map_err(failed)?.with_fetch_tags(gix::remote::fetch::Tags::None);
    let origin = origin.with_refspecs(specs.iter().map(String::as_str), Direction::Fetch).map_err(failed)?;
    let backend = http::reqwest::Options {
        configure_client: Some(Box::new(|client| Ok(client.timeout(LONGEST_SILENCE)))),
        configure_request: None,
    };
    // gix follows no redirect once a header is set, so the token goes to this address alone.
    let transport = http::Options {
        extra_headers: remote.authorization().map(|value| format!("Authorization: {value}")).into_iter().collect(),
        backend: Some(Arc::new(Mutex::new(backend))),
        ..Default::default()
    };
    let connection = origin.connect(Direction::Fetch).map_err(failed)?;
    let connection = connection.with_credentials(|_| Ok(None)).with_transport_options(Box::new(transport));
    let prepared = connection.prepare_fetch(Discard, Default::default()).map_err(failed)?;
    let mappings = &prepared.ref_map().mappings;
    let offered: BTreeSet<String> =
        mappings.iter().filter_map(|mapping| Some(mapping.local.as_ref()?.to_string())).collect();
    offered.iter().for_each(|name| remove_stale_lock(git, name));
    prepare(&offered)?;
    if !offered.is_empty() {
        prepared.receive(Discard, interrupt).map_err(failed)?;
    }
    Ok(offered)
}
