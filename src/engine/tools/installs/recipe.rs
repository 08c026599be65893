//! When an install can be reused.

use std::path::{Path, PathBuf};

use super::{Folder, InstallError, toolchain};
use crate::engine::model::{BlobId, CacheKey, RepoPath};

/// Raise this when the install procedure changes.
const VERSION: u32 = 5;
/// The name of a file that lists the cache keys of the installs that a checkout has accumulated while moving between
/// commits.
const CARRIED: &str = "carried";

#[derive(Default)]
pub struct Recipe {
    /// The files that decide what is installed.
    pub inputs: Vec<(RepoPath, BlobId)>,
    /// Anything else that decides what is installed.
    pub key_parts: Vec<String>,
    /// Where the install writes the versions that it chose, if the repository has no lock file.
    ///
    /// The next install starts from that file, so that two commits differ only where their manifests do.
    pub resolution: Option<PathBuf>,
    /// The install only adds to content-addressed caches, so it can start from an earlier install with different
    /// manifests.
    pub is_additive: bool,
    /// Tests whether a file is code that the build generated. Such code may depend on any source file, so an install
    /// that contains it is reused only if the whole folder is identical.
    pub is_generated: Option<fn(&Path) -> bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstallSource {
    Fresh,
    Restored,
    /// Another package of the same workspace has already installed it.
    Present,
}

impl Folder<'_> {
    /// Restores the install, or else makes it. `install` returns the paths to keep, or `None` if it is incomplete.
    pub fn cached(
        &self,
        recipe: Recipe,
        install: impl FnOnce() -> Result<Option<Vec<PathBuf>>, InstallError>,
    ) -> Result<InstallSource, InstallError> {
        let (workspace, marker) = (self.workspace(), self.tool_path("installed"));
        if workspace.exists(&marker) {
            return Ok(InstallSource::Present);
        }
        let tools = toolchain(self.installer.executor, self.ecosystem);
        let place = (VERSION, self.ecosystem, &self.path, tools, &self.installer.environment.variables);
        let key = CacheKey::new("install", &(&place, &recipe.inputs, &recipe.key_parts));
        let exact_key = || CacheKey::new("install", &(key.digest, self.files(|_| true)));
        let carried = self.tool_path(CARRIED);
        let origin = if let Some(earlier) = workspace.text(&carried) {
            let own = hex::encode(key.digest);
            let is_included = recipe.resolution.is_none() && earlier.lines().any(|other| other == own);
            if !is_included && !earlier.ends_with(&own) && install()?.is_some() {
                workspace.write(&carried, format!("{earlier}\n{own}").as_bytes())?;
            }
            InstallSource::Restored
        } else if workspace.restore(&key) || recipe.is_generated.is_some() && workspace.restore(&exact_key()) {
            self.carry_over(recipe.is_additive, &key)?;
            InstallSource::Restored
        } else {
            let resolution_key = CacheKey::new("resolution", &place);
            if recipe.resolution.is_some() {
                workspace.restore(&resolution_key);
            }
            // Refer to the first install, not the latest, so that unused dependencies do not accumulate.
            let (first_key, first) = (CacheKey::new("first-install", &place), self.tool_path("first-install"));
            let restore_first = || {
                let digest = hex::decode(workspace.text(&first)?).ok()?.try_into().ok()?;
                workspace.restore(&CacheKey { digest, ..key }).then_some(())
            };
            let is_first = recipe.is_additive && !(workspace.restore(&first_key) && restore_first().is_some());
            if let Some(mut kept) = install()? {
                if is_first {
                    workspace.write(&first, hex::encode(key.digest).as_bytes())?;
                    workspace.keep(&first_key, &[first]);
                }
                if let Some(resolution) = recipe.resolution {
                    workspace.keep(&resolution_key, std::slice::from_ref(&resolution));
                    kept.push(resolution);
                }
                let generates = recipe.is_generated.is_some_and(|is_it| kept.iter().any(|file| is_it(file)));
                workspace.keep(&if generates { exact_key() } else { key.clone() }, &kept);
                self.carry_over(recipe.is_additive, &key)?;
            }
            InstallSource::Fresh
        };
        workspace.write(&marker, b"")?;
        Ok(origin)
    }

    /// Marks an additive install to be kept when the checkout moves to another commit. That commit then installs only
    /// what is missing.
    fn carry_over(&self, is_additive: bool, key: &CacheKey) -> Result<(), InstallError> {
        if is_additive {
            let carried = self.tool_path(CARRIED);
            self.workspace().write(&carried, hex::encode(key.digest).as_bytes())?;
            self.workspace().carry_over(key, &[carried]);
        }
        Ok(())
    }

    /// Whether the install adds to that of an earlier commit. It is then not cached, so it need not compile anything.
    pub fn adds_to_earlier_install(&self) -> bool {
        self.workspace().exists(&self.tool_path(CARRIED))
    }

    /// The path of a lock file that the repository does not have.
    pub fn unless_tracked(&self, lock_file: &str) -> Option<PathBuf> {
        (!self.has(lock_file)).then(|| self.inside(lock_file))
    }
}
