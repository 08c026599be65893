//! Who may give commands, and whose code runs without approval.

use super::{JobError, Run};
use crate::github::{HeadOwner, Pull, Repo};

/// How often to retry a permission check that returns 404, which takes about half a minute. The user's access existed
/// before the webhook was sent, so the 404 is unlikely to be API lag.
const RETRIES_AFTER_404: u32 = 6;

impl Run {
    /// Whether the user has write access now. If GitHub refuses to answer, the user has none.
    pub async fn may_write(&self, repo: &Repo, user: &str) -> Result<bool, JobError> {
        match self.app.github.on(repo).may_write(user).await {
            Err(error) if error.may_be_lag() && self.failures < RETRIES_AFTER_404 => Err(error.into()),
            Err(error) if error.is_refusal() => Ok(false),
            answer => Ok(answer?),
        }
    }

    /// Whether the head belongs to someone with write access. Who opened the pull request does not matter: anyone
    /// can open one from another person's fork, and that person decides what is pushed next.
    pub async fn trusts_head(&self, repo: &Repo, pull: &Pull) -> Result<bool, JobError> {
        match &pull.head_owner {
            HeadOwner::SameRepository => Ok(true),
            HeadOwner::User(login) => self.may_write(repo, login).await,
            HeadOwner::Other => Ok(false),
        }
    }
}
