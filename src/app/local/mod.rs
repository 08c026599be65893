//! A repository's copy on this machine, through which jobs run their tasks.

mod address;
mod fetcher;
mod revision;

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::OptionFuture;
use tokio::sync::mpsc;

use self::fetcher::GitHubFetcher;
pub use self::revision::Revision;
use super::analysis::{Ended, Notice, Server, Start, Task};
use super::key_of;
use super::run::{JobError, Run};
use crate::engine::model::{Cancellation, CommitId};
use crate::engine::repo::{RepoError, Repository};
use crate::engine::tools::executor::{ExecError, Executor};
use crate::github::{FetchError, Mirror, Remote, Repo};
use crate::sandbox::{self, Grant, JobExecutor, OwnProcess};
use crate::store::BlockingStore;
use crate::workflow::{Context, Storage, WorkflowError};

/// What a task may use besides the repository's git objects, cache and records.
#[derive(Default)]
pub struct Access {
    /// If set, the task may run the repository's code. Dependencies that it installs are cached under this name, and
    /// are reused only by tasks with the same name.
    pub change: Option<String>,
    /// A downloaded file that it may read.
    pub file: Option<PathBuf>,
    pub notices: Option<mpsc::Sender<Notice>>,
}

pub struct LocalCopy<'a> {
    run: &'a Run,
    repo: &'a Repo,
    folder: PathBuf,
    mirror: Arc<Mirror>,
}

impl<'a> LocalCopy<'a> {
    pub async fn open(run: &'a Run, repo: &'a Repo) -> Result<Self, JobError> {
        // A webhook that arrives after the App was removed must not add the repository back. In that case, requesting a
        // token fails.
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
            // A refused git fetch gives no reason, so call the API, which reports causes such as a suspended
            // installation.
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
        self.read_git(move |repository| Ok(repository.resolve(&format!("{start}{steps}")).ok())).await
    }

    async fn has(&self, commit: CommitId) -> Result<bool, JobError> {
        self.read_git(move |repository| Ok(repository.commit(commit).is_ok())).await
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

    /// Reads commits and trees on a thread of its own. Files are parsed only by [`Self::analyze`].
    pub async fn read_git<T: Send + 'static>(
        &self,
        work: impl FnOnce(Repository) -> Result<T, RepoError> + Send + 'static,
    ) -> Result<T, JobError> {
        let mirror = self.mirror.clone();
        let read = move || {
            let result = Repository::open(&mirror.git_dir()).and_then(work);
            if let Err(RepoError::Git { .. }) = result {
                mirror.mark_damaged();
            }
            result
        };
        Ok(self.run.blocking(read).await?.map_err(WorkflowError::from)?)
    }

    /// Runs a task that executes none of the repository's code.
    pub async fn analyze<T: Task>(&self, task: T) -> Result<T::Output, JobError> {
        self.analyze_with(task, Access::default()).await
    }

    /// Runs a task that may execute the repository's code. Its installs are reused only under the same `change`.
    pub async fn execute<T: Task>(&self, task: T, change: String) -> Result<T::Output, JobError> {
        self.analyze_with(task, Access { change: Some(change), ..Access::default() }).await
    }

    /// Runs a task in an analysis process.
    pub async fn analyze_with<T: Task>(&self, task: T, access: Access) -> Result<T::Output, JobError> {
        let app = self.run.app.clone();
        let executor = OptionFuture::from(access.change.map(|change| self.executor(change))).await.transpose()?;
        let limits = &app.settings.limits;
        let memory = u64::from(limits.max_analysis_mb.get()) << 20;
        let store = BlockingStore::of(&app.store);
        let server = Server {
            start: Start {
                kind: T::KIND.into(),
                git_dir: self.mirror.git_dir(),
                state_dir: self.folder.clone(),
                parse_limits: limits.parsing(),
                largest_settings_bytes: limits.settings_bytes(),
                is_isolated: executor.as_ref().is_some_and(Executor::is_isolated),
            },
            task: serde_json::to_vec(&task).expect("a task is plain data"),
            storage: Storage::shared(store.clone(), key_of(self.repo)),
            store,
            executor,
            // If the channel is full, the notice is dropped. The task's final result contains the same information.
            on_notice: Box::new(move |notice| _ = access.notices.as_ref().map(|notices| notices.try_send(notice))),
        };
        let (mirror, cancellation) = (self.mirror.clone(), self.run.cancellation.clone());
        let analyze = move || {
            let cache = Context::cache_in(&server.start.state_dir);
            std::fs::create_dir_all(cache.folder())?;
            let mut process = OwnProcess::new(app.sandbox.as_ref().ok())?;
            process.readable.extend(access.file.into_iter().chain([mirror.git_dir()]));
            process.writable.push(cache.folder().to_owned());
            let Ended { output, is_copy_damaged } = server.run(&process, memory, &cancellation)?;
            if is_copy_damaged {
                mirror.mark_damaged();
            }
            Ok(output)
        };
        let unavailable = |cause: std::io::Error| WorkflowError::Unavailable(ExecError::Scratch(cause).into());
        let output = self.run.blocking(analyze).await?.map_err(unavailable)??;
        Ok(serde_json::from_slice(&output).map_err(|cause| WorkflowError::Unavailable(cause.into()))?)
    }

    async fn executor(&self, change: String) -> Result<JobExecutor, JobError> {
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
