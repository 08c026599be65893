//! Review comments. They are known by the findings that they tell of, never by their line, which moves.

use crate::app::review::{Review, Round};
use crate::engine::model::CommitId;
use crate::github::{GitHubError, NewReviewComment, RepoApi, ReviewComment};
use crate::report::publication::{Check, Remark};

const MOST_A_PUSH: usize = 10;

#[derive(Debug, Default)]
struct Plan<'a> {
    create: Vec<&'a Remark>,
    update: Vec<(u64, String)>,
    delete: Vec<u64>,
}

pub async fn publish(api: RepoApi<'_>, number: u64, review: &Review, round: &Round) -> Result<(), GitHubError> {
    // A guard that came to no verdict says nothing about what stands.
    let guard = round.attempts.get(&Check::Guard).and_then(|attempt| attempt.result());
    let Some(wanted) = guard.and_then(|result| result.remarks.as_ref()) else { return Ok(()) };
    let head = round.target.head;
    let plan = plan(wanted, &api.own_review_comments(number).await?, head);
    for id in plan.delete {
        api.delete_review_comment(id).await?;
    }
    for (id, body) in plan.update {
        api.update_review_comment(id, &body).await?;
    }
    if plan.create.is_empty() || !review.wants_comments() {
        return Ok(());
    }
    let comments = plan.create.iter().map(|remark| NewReviewComment {
        path: remark.file.as_str(),
        line: remark.line,
        body: remark.body(),
    });
    api.comment_on_lines(number, head, &Remark::introduction(plan.create.len()), &comments.collect::<Vec<_>>()).await
}

fn plan<'a>(wanted: &'a [Remark], standing: &[ReviewComment], head: CommitId) -> Plan<'a> {
    let mut plan = Plan { create: wanted.iter().collect(), ..Plan::default() };
    let mut made_on_head = 0;
    for comment in standing.iter().filter(|comment| Remark::is_open(&comment.body)) {
        let told: Vec<&Remark> = plan.create.extract_if(.., |remark| remark.is_told_by(&comment.body)).collect();
        match told[..] {
            // Another comment has taken its findings, but they are not gone.
            [] if wanted.iter().any(|remark| remark.is_told_by(&comment.body)) => {}
            [] if comment.has_replies => plan.update.push((comment.id, Remark::resolved(&comment.body, head))),
            [] => {
                plan.delete.push(comment.id);
                continue;
            }
            [only] if only.body().trim_end() != comment.body.trim_end() => plan.update.push((comment.id, only.body())),
            _ => {}
        }
        made_on_head += usize::from(comment.commit == head);
    }
    plan.create.truncate(MOST_A_PUSH.saturating_sub(made_on_head));
    plan
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;
    use crate::report::document::Document;

    fn carry_out(plan: &Plan, standing: &mut Vec<ReviewComment>, head: CommitId, has_replies: bool) {
        standing.retain(|comment| !plan.delete.contains(&comment.id));
        for (id, body) in &plan.update {
            standing.iter_mut().find(|comment| comment.id == *id).unwrap().body.clone_from(body);
        }
        for remark in &plan.create {
            let id = standing.last().map_or(0, |last| last.id + 1);
            standing.push(ReviewComment { id, body: remark.body(), commit: head, has_replies });
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn publishing_twice_changes_nothing_and_moved_findings_are_not_told_again(
            pushes in prop::collection::vec((prop::collection::btree_set(0..15u8, 0..15), any::<bool>()), 1..5),
        ) {
            let mut standing = Vec::new();
            for (push, (findings, has_replies)) in (0u8..).zip(pushes) {
                let (head, line) = (CommitId([push; 20]), u32::from(push) + 1);
                let remark = |finding: &u8| Remark::new("a.py".into(), line, [finding.to_string()], &Document::new());
                let wanted: Vec<Remark> = findings.iter().map(remark).collect();
                let first = plan(&wanted, &standing, head);
                prop_assert!(first.create.len() <= MOST_A_PUSH);
                carry_out(&first, &mut standing, head, has_replies);

                let second = plan(&wanted, &standing, head);
                prop_assert!(second.create.is_empty() && second.update.is_empty() && second.delete.is_empty());
                let open: Vec<&String> = standing.iter().map(|comment| &comment.body).filter(|body| Remark::is_open(body)).collect();
                prop_assert_eq!(open.iter().collect::<BTreeSet<_>>().len(), open.len());
                prop_assert!(open.iter().all(|body| wanted.iter().any(|remark| remark.is_told_by(body))));
            }
        }
    }
}
