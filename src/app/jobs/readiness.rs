//! Tracks whether the guard has ever worked on a repository. Until it has, a base commit whose tests cannot run
//! does not block a merge.

use super::{JobError, Run};
use crate::app::key_of;
use crate::app::review::Review;
use crate::github::Repo;
use crate::report::publication::Check;

const HAS_WORKED: &str = "guard-has-worked";

pub async fn has_worked(run: &Run, repo: &Repo) -> Result<bool, JobError> {
    Ok(run.app.store.fact(&key_of(repo), HAS_WORKED).await? == Some(true))
}

/// On the first success, reruns the guard of the pull requests that passed as "not set up".
pub async fn note_success(run: &Run, repo: &Repo) -> Result<(), JobError> {
    if has_worked(run, repo).await? {
        return Ok(());
    }
    run.app.store.set_fact(&key_of(repo), HAS_WORKED, &true).await?;
    let try_again = |review: &mut Review| {
        if review.open_round().and_then(|round| round.result(Check::Guard)).is_some_and(|guard| guard.is_not_set_up) {
            review.judge_again(&[Check::Guard]);
        }
    };
    run.update_open_pulls(repo, try_again).await
}
