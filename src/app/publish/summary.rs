use super::checks::Published;
use crate::app::review::{Commenting, Review, ReviewSubject, Round};
use crate::github::{GitHubError, RepoApi};
use crate::report::publication::Summary;

/// Writes the summary comment. It is not created before there is a verdict, since GitHub emails only the first version.
pub async fn publish(
    api: RepoApi<'_>,
    number: u64,
    review: &Review,
    round: &Round,
    published: &Published,
) -> Result<(), GitHubError> {
    // A stale scope is recomputed within moments, which calls this function again, so do not publish it now.
    if !review.wants_comments() || round.is_scope_stale {
        return Ok(());
    }
    let outranked: Vec<_> = published.outranked.iter().map(|&(check, other)| (check, describe(other))).collect();
    let summary = Summary { outranked: &outranked, takes_commands: api.is_app(), ..of(round, published) };
    let is_wanted = match review.commenting {
        Commenting::Always => true,
        Commenting::Auto => !summary.reaches_no_code() || review.is_asked_for || !outranked.is_empty(),
        Commenting::OnFailure | Commenting::Never => false,
    };
    let is_due = summary.has_verdict() && (is_wanted || summary.needs_attention());
    let comments = api.comments(number).await?;
    let body = summary.markdown();
    match comments.iter().find(|comment| comment.is_own && comment.body.starts_with(Summary::MARKER)) {
        Some(standing) if standing.body.trim_end() == body.trim_end() => Ok(()),
        Some(standing) => api.update_comment(standing.id, &body).await,
        None if is_due => api.create_comment(number, &body).await,
        None => Ok(()),
    }
}

pub fn of<'a>(round: &'a Round, published: &'a Published) -> Summary<'a> {
    Summary {
        head: round.target.head,
        checks: round.attempts.iter().map(|(check, attempt)| (*check, &attempt.progress)).collect(),
        links: &published.links,
        allowed_by: round.allowed_by.as_deref(),
        takes_commands: false,
        outranked: &[],
    }
}

fn describe(subject: ReviewSubject) -> String {
    match subject {
        ReviewSubject::Pull(number) => format!("pull request {number}"),
        ReviewSubject::MergeGroup(_) => "an entry of the merge queue".into(),
        ReviewSubject::Release(_) => "a release".into(),
    }
}
