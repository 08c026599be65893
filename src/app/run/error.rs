use std::io::ErrorKind;
use std::time::Duration;

use crate::app::review::ReviewSubject;
use crate::engine::repo::RepoError;
use crate::engine::tools::executor::ExecError;
use crate::github::{FetchError, GitHubError};
use crate::store::StoreError;
use crate::workflow::WorkflowError;

/// How long a job waits while its installation is suspended. The `Resume` job ends the wait early, so this matters only
/// if the webhook that ends the suspension is lost.
const WHILE_SUSPENDED: Duration = Duration::from_mins(30);
pub const LONGEST_BACKOFF: Duration = Duration::from_mins(5);
/// At the longest backoff, this many tries take about a day.
pub const A_DAY_OF_TRIES: u32 = 300;
/// Together these give GitHub about five minutes to catch up with its webhook.
const LONGEST_BACKOFF_FOR_LAG: Duration = Duration::from_secs(10);
pub const TRIES_FOR_LAG: u32 = 32;

/// Why a job did not finish, classified by how to retry it. The message may be shown on a pull request.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error("{0}")]
    Transient(String),
    /// GitHub does not show what its webhook announced. It usually does a few seconds later.
    #[error("{0}")]
    Lagging(String),
    /// GitHub refused a write as too fast, without saying how long to wait.
    #[error("{0}")]
    Throttled(String),
    /// The stored row is left as it is, since it holds waivers and mutes. A newer Sprag may be able to read it.
    #[error(
        "Sprag cannot read its stored review of `{0}`, and has left it unchanged. The operator can find the cause in the log"
    )]
    UnreadableReview(ReviewSubject),
    #[error("{0}")]
    Permanent(String),
    /// Nothing is wrong, but the job must wait this long.
    #[error("it has to wait for {} s", .0.as_secs())]
    Wait(Duration),
    #[error("it was stopped")]
    Stopped,
}

impl JobError {
    /// The wait before the next try of a job that has failed `failures` times before and normally gets `tries`.
    /// `None` if the job is to be given up.
    pub fn backoff(&self, failures: u32, tries: u32) -> Option<Duration> {
        let (tries, longest) = match self {
            Self::Transient(_) | Self::UnreadableReview(_) => (tries, LONGEST_BACKOFF),
            Self::Lagging(_) => (TRIES_FOR_LAG, LONGEST_BACKOFF_FOR_LAG),
            Self::Throttled(_) => (tries.max(A_DAY_OF_TRIES), LONGEST_BACKOFF),
            Self::Permanent(_) | Self::Wait(_) | Self::Stopped => return None,
        };
        (failures + 1 < tries).then(|| Duration::from_secs(1 << failures.min(16)).min(longest))
    }

    pub fn panicked() -> Self {
        Self::Permanent("Sprag hit an internal error. The operator can find it in the log".into())
    }

    /// Logs the cause and returns a generic message, since the cause may reveal hosts and paths.
    fn logged(part: &str, error: &dyn std::error::Error) -> Self {
        tracing::warn!(%error);
        Self::Transient(format!("Sprag's {part} failed. The operator can find the cause in the log"))
    }
}

impl From<GitHubError> for JobError {
    fn from(error: GitHubError) -> Self {
        match error {
            GitHubError::RateLimited(wait) => Self::Wait(wait),
            GitHubError::Suspended => Self::Wait(WHILE_SUSPENDED),
            GitHubError::Unavailable { .. } | GitHubError::NoToken(_) => Self::Transient(error.to_string()),
            GitHubError::TooQuickly { .. } => Self::Throttled(error.to_string()),
            _ if error.may_be_lag() => Self::Lagging(error.to_string()),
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
            // Use a different message from the command line's, whose advice does not apply to the App.
            WorkflowError::Repo(RepoError::NoMergeBase { base, head }) => {
                Self::Permanent(format!("`{base}` and `{head}` share no history, so there is nothing to compare"))
            }
            WorkflowError::Repo(RepoError::Git { action, cause }) => {
                Self::Transient(format!("could not {action}: {cause}"))
            }
            WorkflowError::Io { .. } => Self::Transient(error.to_string()),
            WorkflowError::Unavailable(cause) if is_disk_full(&*cause) => {
                Self::Transient("Sprag's disk has no space left. The operator can free some in `SPRAG_DATA_DIR`".into())
            }
            WorkflowError::Unavailable(_) => Self::logged("database or disk", &error),
            _ => Self::Permanent(error.to_string()),
        }
    }
}

fn is_disk_full(error: &(dyn std::error::Error + 'static)) -> bool {
    let is_scratch_full =
        matches!(error.downcast_ref(), Some(ExecError::Scratch(cause)) if cause.kind() == ErrorKind::StorageFull);
    is_scratch_full || matches!(error.downcast_ref(), Some(StoreError::Full))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_of_retries(error: GitHubError) -> u64 {
        let error = JobError::from(error);
        (0..).map_while(|failures| error.backoff(failures, 7)).sum::<Duration>().as_secs()
    }

    #[test]
    fn lag_is_waited_out_for_minutes_and_throttling_for_a_day() {
        let refused =
            |status, message: &str| GitHubError::Refused { call: "GET /".into(), status, message: message.into() };
        assert_eq!(seconds_of_retries(refused(404, "Not Found")), 285);
        assert_eq!(seconds_of_retries(refused(422, "No commit found for SHA: 1a2b")), 285);
        assert_eq!(seconds_of_retries(refused(422, "Validation Failed")), 0);
        assert!(seconds_of_retries(GitHubError::TooQuickly { call: "POST /".into() }) > 24 * 3600);
    }
}
