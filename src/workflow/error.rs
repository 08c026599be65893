use crate::config::repository::SettingsError;
use crate::engine::repo::RepoError;
use crate::engine::runs::RunError;
use crate::engine::tools::executor::ExecError;

/// Why an analysis could not run. A regression is not an error: it is a result with a failing verdict.
#[derive(Debug, thiserror::Error)]
pub enum WorkflowError {
    #[error(transparent)]
    Repo(#[from] RepoError),
    #[error("{file}, {error}")]
    Settings { file: String, error: SettingsError },
    #[error("could not {action}: {cause}")]
    Io { action: String, cause: std::io::Error },
    /// Sprag will not do what was asked. The text gives the cause and the remedy.
    #[error("{0}")]
    Refused(String),
    /// A part that Sprag depends on failed, such as its database. Trying again may help.
    #[error(transparent)]
    Unavailable(Box<dyn std::error::Error + Send + Sync>),
    #[error("the work was cancelled")]
    Cancelled,
}

impl From<RunError> for WorkflowError {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Cancelled => Self::Cancelled,
            RunError::Executor(ExecError::Checkout(error)) => Self::Repo(error),
            RunError::Executor(error @ ExecError::Unavailable(_)) => Self::Refused(error.to_string()),
            RunError::Executor(error @ ExecError::Scratch(_)) => Self::Unavailable(Box::new(error)),
        }
    }
}
