//! Fetches submodules and LFS objects for the sandbox, only from the App's own GitHub.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::runtime::Handle;

use super::address::Address;
use crate::app::App;
use crate::app::run::Run;
use crate::engine::model::Cancellation;
use crate::engine::repo::Repository;
use crate::github::{LfsDownload, Mirror, Remote, Repo};
use crate::sandbox::{Fetcher, LfsObject, Submodule};

pub struct GitHubFetcher {
    app: Arc<App>,
    repo: Repo,
    own: Arc<Mirror>,
    /// Below the repository's own folder, so that they are deleted with it and shared with no other.
    modules_dir: PathBuf,
    /// The submodules fetched so far, by their git folder.
    modules: Mutex<HashMap<PathBuf, (Address, Mirror)>>,
    cancellation: Cancellation,
    runtime: Handle,
}

impl GitHubFetcher {
    pub fn new(run: &Run, repo: &Repo, folder: &Path, own: Arc<Mirror>) -> Self {
        Self {
            app: run.app.clone(),
            repo: repo.clone(),
            own,
            modules_dir: folder.join("modules"),
            modules: Mutex::default(),
            cancellation: run.cancellation.clone(),
            runtime: Handle::current(),
        }
    }

    fn own_address(&self) -> Address {
        Address::new(&self.repo.owner, &self.repo.name)
    }

    fn address_of(&self, repository: &Repository) -> Address {
        let modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        modules.get(&repository.git_dir()).map_or_else(|| self.own_address(), |(address, _)| address.clone())
    }

    fn largest_mb(&self) -> u64 {
        self.app.settings.limits.max_repository_mb.get().into()
    }

    fn remote(&self, address: &Address) -> Result<Remote, String> {
        let api = self.app.github.on(&self.repo);
        let remote = if *address == self.own_address() {
            // The job may have outlived its cached token.
            api.discard_remote();
            self.runtime.block_on(api.remote())
        } else if self.may_read_private(address)? {
            self.runtime.block_on(api.sibling_remote(&address.name))
        } else {
            Ok(api.public_remote(&address.owner, &address.name))
        };
        match remote {
            Err(error) if error.is_refusal() => Ok(api.public_remote(&address.owner, &address.name)),
            remote => remote.map_err(|error| error.to_string()),
        }
    }

    /// A test can print whatever it reads. So a private submodule is fetched only for a private repository of the same
    /// owner whose default branch declares it. A pull request cannot add one.
    fn may_read_private(&self, address: &Address) -> Result<bool, String> {
        let own = self.own_address();
        if !self.repo.is_private || address.owner != own.owner {
            return Ok(false);
        }
        let branch = [format!("refs/heads/{}", self.repo.default_branch)];
        let tips = self.own.fetch(&self.remote(&own)?, &branch, self.largest_mb(), &self.cancellation).map_err(text)?;
        let Some(tip) = tips[0] else { return Ok(false) };
        let snapshot = Repository::open(&self.own.git_dir()).and_then(|git| git.snapshot(tip)).map_err(text)?;
        let declared = snapshot.text(".gitmodules").unwrap_or_default();
        let mut urls = declared
            .lines()
            .filter_map(|line| line.split_once('='))
            .filter(|(key, _)| key.trim().eq_ignore_ascii_case("url"));
        Ok(urls.any(|(_, url)| {
            own.resolve(url.trim().trim_matches('"'), &self.app.github.web()).as_ref() == Some(address)
        }))
    }
}

impl Fetcher for GitHubFetcher {
    fn submodule(&self, submodule: &Submodule) -> Result<Repository, String> {
        let address = self.address_of(&submodule.parent).resolve(&submodule.url, &self.app.github.web());
        let address = address.ok_or("Sprag fetches only from the GitHub that it is installed on")?;
        let mirror = Mirror::open(&self.modules_dir.join(&address.owner).join(&address.name)).map_err(text)?;
        let open = || Repository::open(&mirror.git_dir()).map_err(text);
        if open()?.commit(submodule.commit).is_err() {
            let commit = [submodule.commit.to_string()];
            let remote = self.remote(&address)?;
            mirror.fetch(&remote, &commit, self.largest_mb(), &self.cancellation).map_err(|error| {
                format!(
                    "{error}. A private submodule must have installed the App under the same owner, and be named on \
                     the default branch of a private repository"
                )
            })?;
            mirror.fetch_tags(&remote, self.largest_mb(), &self.cancellation).map_err(text)?;
        }
        let repository = open()?;
        self.modules.lock().unwrap_or_else(PoisonError::into_inner).insert(repository.git_dir(), (address, mirror));
        Ok(repository)
    }

    fn lfs_objects(&self, repository: &Repository, objects: &[LfsObject]) -> Result<(), String> {
        if objects.iter().fold(0, |sum, object| object.size().saturating_add(sum)) > self.largest_mb() << 20 {
            return Err(format!(
                "they are over {} MB. The operator can raise `SPRAG_MAX_REPOSITORY_MB`",
                self.largest_mb()
            ));
        }
        let wanted = |object: &LfsObject| LfsDownload {
            oid: object.sha256().into(),
            size: object.size(),
            to: object.path(repository),
        };
        let wanted: Vec<LfsDownload> = objects.iter().map(wanted).collect();
        self.remote(&self.address_of(repository))?.download_lfs(&wanted, &self.cancellation).map_err(text)
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}
