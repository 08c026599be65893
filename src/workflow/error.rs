use crate::config::repository::SettingsError;
use crate::engine::repo::RepoError;

/// Why an analysis could not be made. A regression is no error, but a result with a failing verdict.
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
