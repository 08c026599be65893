//! The flags that all analyses share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::git_fetcher::GitFetcher;
use super::progress::TerminalProgress;
use crate::engine::model::ParseLimits;
use crate::engine::repo::Repository;
use crate::workflow::{Comparison, Context, SettingsSource, WorkflowError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(clap::Args)]
pub struct RepoArgs {
    /// The repository, or any folder inside it
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// Settings to use instead of .github/sprag.yml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Do not read or write the cache
    #[arg(long)]
    no_cache: bool,
    /// Where state is kept [default: the platform's data folder]
    #[arg(long, value_name = "DIR", env = "SPRAG_DATA_DIR")]
    data_dir: Option<PathBuf>,
    /// The largest source file to parse
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_SOURCE_MB", default_value_t = 2, help_heading = "Limits")]
    max_source_mb: u16,
    /// The time limit for parsing one file. Parsing Python's symbols is limited by size only
    #[arg(long, value_name = "SECONDS", env = "SPRAG_MAX_PARSE_SECONDS", default_value_t = 5, help_heading = "Limits")]
    max_parse_seconds: u32,
    /// The largest settings file to read
    #[arg(long, value_name = "KB", env = "SPRAG_MAX_SETTINGS_KB", default_value_t = 256, help_heading = "Limits")]
    max_settings_kb: u16,
}

#[derive(clap::Args)]
pub struct ChangeArgs {
    #[command(flatten)]
    pub repo: RepoArgs,
    /// What to compare with [default: origin/HEAD, main, master or develop]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The commit to check
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    head: String,
}

#[derive(clap::Args)]
pub struct CommitArgs {
    #[command(flatten)]
    pub repo: RepoArgs,
    /// The commit to read
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    pub head: String,
}

impl RepoArgs {
    pub fn data_dir(&self) -> Result<PathBuf, WorkflowError> {
        let folder = self.data_dir.clone().or_else(|| Some(dirs::data_dir()?.join("sprag")));
        let folder = folder.and_then(|folder| std::path::absolute(folder).ok());
        folder.ok_or_else(|| WorkflowError::Refused("there is no data folder. Set SPRAG_DATA_DIR".into()))
    }

    pub fn folder(&self) -> &Path {
        &self.repo
    }

    pub fn context(&self) -> Result<Context, WorkflowError> {
        self.context_with(Vec::new())
    }

    /// `git_variables` are for fetching what a partial clone lacks.
    pub fn context_with(&self, git_variables: Vec<(String, String)>) -> Result<Context, WorkflowError> {
        let repository = Repository::open(&self.repo)?;
        let fetcher = GitFetcher::new(&repository, git_variables);
        let repository = repository.with_fetcher(Box::new(fetcher));
        let identity = Sha256::digest(repository.git_dir().as_os_str().as_encoded_bytes());
        let state_dir = self.data_dir()?.join("checkouts").join(hex::encode(&identity[..8]));
        let context = Context {
            progress: Arc::new(TerminalProgress),
            parse_limits: ParseLimits {
                bytes: u64::from(self.max_source_mb) << 20,
                time: Duration::from_secs(self.max_parse_seconds.into()),
            },
            ..Context::new(repository, state_dir)
        };
        Ok(if self.no_cache { context.without_cache() } else { context })
    }

    pub fn settings(&self) -> SettingsSource {
        SettingsSource {
            file: self.config.clone(),
            largest_bytes: usize::from(self.max_settings_kb) << 10,
            is_lenient: false,
        }
    }
}

impl ChangeArgs {
    pub fn comparison(&self) -> Result<Comparison, WorkflowError> {
        Comparison::of_revisions(self.repo.context()?, self.base.as_deref(), &self.head, &self.repo.settings())
    }
}
