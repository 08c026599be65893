//! A repository's copy on this machine, through which jobs run workflows.

mod address;
mod fetcher;
mod revision;

use std::path::PathBuf;
use std::sync::Arc;

use self::fetcher::GitHubFetcher;
pub use self::revision::Revision;
use super::key_of;
use super::run::{JobError, Run};
use crate::engine::model::{Cancellation, CommitId};
use crate::engine::repo::{RepoError, Repository};
use crate::github::{FetchError, Mirror, Remote, Repo};
use crate::sandbox::{self, Grant, JobExecutor};
use crate::store::BlockingStore;
use crate::workflow::{Comparison, Context, SettingsSource, Storage, WorkflowError};

pub struct LocalCopy<'a> {
    run: &'a Run,
    repo: &'a Repo,
    folder: PathBuf,
    mirror: Arc<Mirror>,
}

impl<'a> LocalCopy<'a> {
    pub async fn open(run: &'a Run, repo: &'a Repo) -> Result<Self, JobError> {
        // A webhook may arrive after the App was removed, and must not restore the repository. Asking for a token fails
        // then.
        if run.app.store.installation_of(&key_of(repo)).await? != Some(repo.installation) {
            let api = run.app.github.on(repo);
            api.discard_remote();
            api.remote().await?;
        }
        // Store the row first, since upkeep deletes any folder that has none.
        run.app.store.remember_repository(&key_of(repo), repo.installation).await?;
        let folder = run.app.repositories_dir.join(key_of(repo).as_str());
        let place = folder.clone();
        let mirror = Arc::new(run.blocking(move || Mirror::open(&place)).await??);
        Ok(Self { run, repo, folder, mirror })
    }

    /// Fetches full ref names or hashes, and returns the commit of each; `None` for a ref that does not exist.
    pub async fn fetch(&self, sources: Vec<String>) -> Result<Vec<Option<CommitId>>, JobError> {
        self.download(move |mirror, remote, largest_mb, cancellation| {
            mirror.fetch(remote, &sources, largest_mb, cancellation)
        })
        .await
    }

    async fn download<T: Send + 'static>(
        &self,
        fetch: impl FnOnce(&Mirror, &Remote, u64, &Cancellation) -> Result<T, FetchError> + Send + 'static,
    ) -> Result<T, JobError> {
        let api = self.run.app.github.on(self.repo);
        let largest_mb = self.run.app.settings.limits.max_repository_mb.get().into();
        let remote = api.remote().await?;
        let mirror = self.mirror.clone();
        let cancellation = self.run.cancellation.clone();
        let fetched = self.run.blocking(move || fetch(&mirror, &remote, largest_mb, &cancellation)).await?;
        if let Err(FetchError::Failed(_)) = fetched {
            api.discard_remote();
            // Git gives no reason for a refusal. The API does, such as a suspension.
            api.remote().await?;
            // gix cannot distinguish a network failure from a damaged copy, so the last retries start with a new copy.
            if self.run.failures == 4 {
                self.mirror.mark_damaged();
            }
        }
        Ok(fetched?)
    }

    /// `None` if the default branch has no commit.
    pub async fn default_tip(&self) -> Result<Option<CommitId>, JobError> {
        Ok(self.fetch(vec![format!("refs/heads/{}", self.repo.default_branch)]).await?[0])
    }

    /// The commit that a person means: a tag, a branch, `HEAD` for the default branch, or a hash in its history.
    pub async fn resolve(&self, revision: &Revision) -> Result<Option<CommitId>, JobError> {
        let name = revision.name.clone();
        let steps = revision.steps.clone();
        let default = format!("refs/heads/{}", self.repo.default_branch);
        let found = self.fetch(vec![format!("refs/tags/{name}"), format!("refs/heads/{name}"), default]).await?;
        let start = match found[0].or(found[1]).or(found[2].filter(|_| name == "HEAD")) {
            Some(commit) => commit.to_string(),
            None if name.bytes().all(|byte| byte.is_ascii_hexdigit()) => name,
            None => return Ok(None),
        };
        self.analyze(move |context| Ok(context.repository.resolve(&format!("{start}{steps}")).ok())).await
    }

    async fn has(&self, commit: CommitId) -> Result<bool, JobError> {
        self.analyze(move |context| Ok(context.repository.commit(commit).is_ok())).await
    }

    /// Fetches any of these commits that are missing, even if no branch points to them any more.
    pub async fn ensure(&self, commits: &[CommitId]) -> Result<(), JobError> {
        for &commit in commits {
            if !self.has(commit).await? {
                self.fetch(vec![commit.to_string()]).await?;
            }
        }
        Ok(())
    }

    /// Runs a workflow on a thread of its own.
    pub async fn analyze<T: Send + 'static>(
        &self,
        work: impl FnOnce(Context) -> Result<T, WorkflowError> + Send + 'static,
    ) -> Result<T, JobError> {
        let mirror = self.mirror.clone();
        let folder = self.folder.clone();
        let cancellation = self.run.cancellation.clone();
        let parse_limits = self.run.app.settings.limits.parsing();
        let storage = Storage::shared(BlockingStore::of(&self.run.app.store), key_of(self.repo));
        let analyze = move || {
            let context = |git| Context { cancellation, parse_limits, storage, ..Context::new(git, folder) };
            let result = Repository::open(&mirror.git_dir()).map_err(WorkflowError::from).map(context).and_then(work);
            if let Err(WorkflowError::Repo(RepoError::Git { .. })) = result {
                mirror.mark_damaged();
            }
            result
        };
        Ok(self.run.blocking(analyze).await??)
    }

    pub fn settings_source(&self) -> SettingsSource {
        SettingsSource { file: None, is_lenient: true, largest_bytes: self.run.app.settings.limits.settings_bytes() }
    }

    /// Compares a proposed change, using its base's settings.
    pub async fn compare(&self, base_name: &str, base: CommitId, head: CommitId) -> Result<Comparison, JobError> {
        let base_name = base_name.to_owned();
        let source = self.settings_source();
        self.analyze(move |context| Comparison::of_commits(context, &base_name, base, head, &source)).await
    }

    /// Compares a range of the repository's history, using the settings at its end, since an old release's are stale.
    pub async fn compare_range(&self, base_name: &str, base: CommitId, head: CommitId) -> Result<Comparison, JobError> {
        let mut comparison = self.compare(base_name, base, head).await?;
        let source = self.settings_source();
        let settle = move |_| {
            (comparison.settings, comparison.gaps) = source.load(&comparison.head)?;
            Ok(comparison)
        };
        self.analyze(settle).await
    }

    /// An executor for this repository's code. Its installs are reused only by jobs with the same `change`.
    pub async fn executor(&self, change: String) -> Result<JobExecutor, JobError> {
        let grant = self.run.app.grants.of(&self.repo.owner, &self.repo.name);
        let variables = grant.variables.into_iter().map(|(name, value)| (name, value.into())).collect();
        let fetcher = GitHubFetcher::new(self.run, self.repo, &self.folder, self.mirror.clone());
        let sandbox = self.run.app.sandbox_for(self.repo).map_err(JobError::Permanent)?;
        self.download(Mirror::fetch_tags).await?;
        Ok(sandbox.executor(sandbox::Job {
            state_dir: self.folder.clone(),
            change,
            uses_cache: true,
            grant: Grant { hosts: grant.hosts, variables },
            fetcher: Some(Arc::new(fetcher)),
        }))
    }
}
