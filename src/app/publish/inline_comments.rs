//! Inline review comments. Each is identified by the findings that it reports, since its line can move.

use crate::app::review::{Review, Round};
use crate::engine::model::CommitId;
use crate::github::{FirstLine, GitHubError, NewReviewComment, RepoApi, ReviewComment};
use crate::report::publication::{Check, InlineComment};

const MAX_PER_PUSH: usize = 10;

#[derive(Debug, Default)]
struct Plan<'a> {
    create: Vec<&'a InlineComment>,
    update: Vec<(u64, String)>,
    delete: Vec<u64>,
    /// Comments to delete once their replacements are posted. GitHub cannot move a comment.
    replace: Vec<u64>,
}

pub async fn publish(api: RepoApi<'_>, number: u64, review: &Review, round: &Round) -> Result<(), GitHubError> {
    // A guard without a verdict leaves the existing comments unchanged.
    let guard = round.attempts.get(&Check::Guard).and_then(|attempt| attempt.progress.findings());
    let Some(wanted) = guard.and_then(|result| result.inline_comments.as_ref()) else { return Ok(()) };
    let head = round.target.head;
    let mut plan = plan(wanted, &api.own_review_comments(number).await?, head, review.wants_comments());
    // While tests are still running, only create comments. Do not update or delete existing ones, since the remaining
    // tests may report their findings again.
    if round.result(Check::Guard).is_none() {
        plan = Plan { create: plan.create, ..Plan::default() };
    }
    for id in plan.delete {
        api.delete_review_comment(id).await?;
    }
    for (id, body) in plan.update {
        api.update_review_comment(id, &body).await?;
    }
    if create(api, number, head, &plan.create).await? {
        for id in plan.replace {
            api.delete_review_comment(id).await?;
        }
    }
    Ok(())
}

/// Returns false if GitHub rejected any of the comments.
async fn create(
    api: RepoApi<'_>,
    number: u64,
    head: CommitId,
    inline_comments: &[&InlineComment],
) -> Result<bool, GitHubError> {
    if inline_comments.is_empty() {
        return Ok(true);
    }
    let comments = inline_comments.iter().map(|inline| NewReviewComment {
        path: inline.file.as_str(),
        line: inline.line,
        start: inline.start_line.map(|start_line| FirstLine { start_line }),
        body: inline.body(true),
    });
    let comments: Vec<_> = comments.collect();
    match api.comment_on_lines(number, head, &InlineComment::introduction(comments.len()), &comments).await {
        Err(error) if error.has_status(422) => {}
        posted => return posted.map(|()| true),
    }
    // GitHub refuses a whole review for one line that its diff does not show, and does not say which.
    let mut are_all_posted = true;
    for comment in &comments {
        match api.comment_on_line(number, head, comment).await {
            Err(error) if error.has_status(422) => {
                tracing::warn!(%error, "left out the comment on {}:{}", comment.path, comment.line);
                are_all_posted = false;
            }
            posted => posted?,
        }
    }
    Ok(are_all_posted)
}

fn is_in_place(inline: &InlineComment, comment: &ReviewComment) -> bool {
    let wanted = (inline.file.as_str(), inline.start_line.unwrap_or(inline.line), inline.line);
    comment.place.as_ref().is_some_and(|(file, first, last)| (file.as_str(), *first, *last) == wanted)
}

/// Compares the wanted comments with the existing ones. A comment is moved to the lines of a proof only if it was
/// written on this head and has no replies.
fn plan<'a>(wanted: &'a [InlineComment], standing: &[ReviewComment], head: CommitId, may_create: bool) -> Plan<'a> {
    let mut plan = Plan { create: wanted.iter().collect(), ..Plan::default() };
    let mut made_on_head = 0;
    for comment in standing.iter().filter(|comment| InlineComment::is_open(&comment.body)) {
        let is_told = |inline: &InlineComment| inline.is_told_by(&comment.body);
        let is_movable = may_create && comment.commit == head && !comment.has_replies;
        let mut told: Vec<&InlineComment> = plan.create.extract_if(.., |inline| is_told(inline)).collect();
        if wanted.iter().any(|inline| inline.is_proved && is_told(inline)) {
            let kept = told.iter().position(|inline| is_in_place(inline, comment));
            let kept = kept.or_else(|| told.iter().position(|inline| !inline.is_proved || !is_movable));
            let kept = kept.map(|at| told.remove(at));
            plan.create.splice(..0, std::mem::replace(&mut told, Vec::from_iter(kept)));
            if told.is_empty() && is_movable {
                plan.replace.push(comment.id);
                continue;
            }
        }
        match told[..] {
            // Its findings still exist, but another comment now reports them.
            [] if wanted.iter().any(is_told) => {}
            [] if comment.has_replies => plan.update.push((comment.id, InlineComment::resolved(&comment.body, head))),
            [] => {
                plan.delete.push(comment.id);
                continue;
            }
            [only] => {
                let body = only.body(is_in_place(only, comment));
                if body.trim_end() != comment.body.trim_end() {
                    plan.update.push((comment.id, body));
                }
            }
            _ => {}
        }
        made_on_head += usize::from(comment.commit == head);
    }
    plan.create.truncate(if may_create { MAX_PER_PUSH.saturating_sub(made_on_head) } else { 0 });
    plan
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;
    use crate::report::document::Document;

    fn carry_out(plan: &Plan, standing: &mut Vec<ReviewComment>, head: CommitId, has_replies: bool) {
        let mut ids = standing.last().map_or(0, |last| last.id + 1)..;
        standing.retain(|comment| !plan.delete.contains(&comment.id) && !plan.replace.contains(&comment.id));
        for (id, body) in &plan.update {
            standing.iter_mut().find(|comment| comment.id == *id).unwrap().body.clone_from(body);
        }
        for inline in &plan.create {
            let place = Some((inline.file.to_string(), inline.start_line.unwrap_or(inline.line), inline.line));
            standing.push(ReviewComment {
                id: ids.next().unwrap(),
                body: inline.body(true),
                commit: head,
                has_replies,
                place,
            });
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
                let inline = |finding: &u8| InlineComment::new("a.py".into(), line, [finding.to_string()], &Document::new());
                let wanted: Vec<InlineComment> = findings.iter().map(inline).collect();
                let first = plan(&wanted, &standing, head, true);
                prop_assert!(first.create.len() <= MAX_PER_PUSH);
                carry_out(&first, &mut standing, head, has_replies);

                let second = plan(&wanted, &standing, head, true);
                prop_assert!(second.create.is_empty() && second.update.is_empty() && second.delete.is_empty());
                let open: Vec<&String> = standing.iter().map(|comment| &comment.body).filter(|body| InlineComment::is_open(body)).collect();
                prop_assert_eq!(open.iter().collect::<BTreeSet<_>>().len(), open.len());
                prop_assert!(open.iter().all(|body| wanted.iter().any(|inline| inline.is_told_by(body))));
            }
        }

        #[test]
        fn a_proof_ends_in_one_comment_and_suggests_only_on_its_own_lines(
            lines in prop::collection::vec((1..4u32, 1..4u32), 1..6),
            has_replies: bool,
        ) {
            let inline_comments = |line_of: fn(&(u32, u32)) -> u32| -> Vec<InlineComment> {
                let tests = |line| (0..lines.len()).filter(|&test| line_of(&lines[test]) == line).map(|at| at.to_string()).collect::<Vec<_>>();
                let blamed = (1..4).filter(|&line| !tests(line).is_empty());
                blamed.map(|line| InlineComment::new("a.py".into(), line, tests(line), &Document::new())).collect()
            };
            let suggest = |inline: InlineComment| {
                let line = inline.line;
                inline.proved().suggesting(line..line + 1, &Document::suggestion(&format!("for line {line}\n")).unwrap())
            };
            let (head, mut standing) = (CommitId([1; 20]), Vec::new());
            let proved: Vec<InlineComment> = inline_comments(|lines| lines.1).into_iter().map(suggest).collect();
            for wanted in [&inline_comments(|lines| lines.0), &proved] {
                carry_out(&plan(wanted, &standing, head, true), &mut standing, head, has_replies);
            }

            let again = plan(&proved, &standing, head, true);
            prop_assert!(again.create.is_empty() && again.update.is_empty() && again.delete.is_empty() && again.replace.is_empty());
            prop_assert!(proved.iter().all(|inline| standing.iter().any(|comment| inline.is_told_by(&comment.body))));
            prop_assert!(has_replies || standing.len() == proved.len());
            for comment in &standing {
                let own = format!("for line {}", comment.place.as_ref().unwrap().2);
                prop_assert!(comment.body.contains(&own) || has_replies && !comment.body.contains("suggestion"));
            }
        }
    }
}
