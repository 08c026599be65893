use std::time::Duration;

use crate::engine::repo::RepoError;
use crate::github::{FetchError, GitHubError};
use crate::store::StoreError;
use crate::workflow::WorkflowError;

/// `Resume` ends the wait at once. This is for when its webhook is lost.
const WHILE_SUSPENDED: Duration = Duration::from_mins(30);

/// Why a job did not end, by what is to be done about it. A cause may be shown on a pull request.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error("{0}")]
    Transient(String),
    #[error("{0}")]
    Permanent(String),
    /// Nothing is wrong, but it is too early.
    #[error("it has to wait for {} s", .0.as_secs())]
    Wait(Duration),
    #[error("it was stopped")]
    Stopped,
}

impl JobError {
    pub fn panicked() -> Self {
        Self::Permanent("Sprag met a bug of its own. The operator finds it in the log".into())
    }

    /// The cause may name hosts and paths, which are not for a pull request.
    fn logged(part: &str, error: &dyn std::error::Error) -> Self {
        tracing::warn!(%error);
        Self::Transient(format!("Sprag's {part} failed. The operator finds the cause in the log"))
    }
}

impl From<GitHubError> for JobError {
    fn from(error: GitHubError) -> Self {
        match error {
            GitHubError::RateLimited(wait) => Self::Wait(wait),
            GitHubError::Suspended => Self::Wait(WHILE_SUSPENDED),
            GitHubError::Unavailable { .. } | GitHubError::NoToken(_) => Self::Transient(error.to_string()),
            _ => Self::Permanent(error.to_string()),
        }
    }
}

impl From<FetchError> for JobError {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::TooLarge(_) => Self::Permanent(error.to_string()),
            FetchError::Failed(_) | FetchError::Disk(_) => Self::Transient(error.to_string()),
        }
    }
}

impl From<StoreError> for JobError {
    fn from(error: StoreError) -> Self {
        Self::logged("database", &error)
    }
}

impl From<WorkflowError> for JobError {
    fn from(error: WorkflowError) -> Self {
        match error {
            WorkflowError::Cancelled => Self::Stopped,
            // The command line's remedies do not apply here.
            WorkflowError::Repo(RepoError::NoMergeBase { base, head }) => {
                Self::Permanent(format!("`{base}` and `{head}` share no history, so there is nothing to compare"))
            }
            WorkflowError::Repo(RepoError::Git { action, cause }) => {
                Self::Transient(format!("could not {action}: {cause}"))
            }
            WorkflowError::Io { .. } => Self::Transient(error.to_string()),
            WorkflowError::Unavailable(_) => Self::logged("database or disk", &error),
            _ => Self::Permanent(error.to_string()),
        }
    }
}
