use super::{Command, CommandError, Invocation, say};
use crate::app::review::{Commenting, Review};
use crate::app::run::JobError;
use crate::report::document::{Document, Text, code};
use crate::report::publication::Check;

pub(super) const REVIEW: Command = Command {
    name: "review",
    arguments: "",
    summary: "Run all three checks again; on a fork, also allow its code to run",
    needs_write_access: true,
    needs_pull_request: true,
    run: |call| Box::pin(run_again(call, &Check::ALL)),
};

pub(super) const GUARD: Command = Command {
    name: "guard",
    summary: "Run the tests again; on a fork, also allow its code to run",
    run: |call| Box::pin(run_again(call, &[Check::Guard])),
    ..REVIEW
};

async fn run_again(call: Invocation<'_>, checks: &[Check]) -> Result<Document, CommandError> {
    call.arguments.end()?;
    let Invocation { run, origin, .. } = call;
    let api = run.app.github.on(&origin.repo);
    let pull = api.pull(origin.thread).await.map_err(JobError::from)?;
    if !pull.is_open {
        return Ok(say("This pull request is closed. Reopen it to have it checked."));
    }
    let is_untrusted = !run.trusts_head(&origin.repo, &pull).await?;
    let ask = |review: &mut Review| {
        // The author may push while a maintainer types, so approve only a head that the maintainer could have seen.
        let mut round = review.round.as_mut().filter(|round| round.target.head == pull.head);
        if let Some(round) =
            round.as_mut().filter(|round| round.needs_approval() && round.was_reported_before(origin.comment))
        {
            round.allowed_by = Some(origin.user.clone());
        }
        let must_wait = is_untrusted && round.is_none_or(|round| round.allowed_by.is_none());
        review.request(call.subject(), &call.id, checks);
        review.is_asked_for = true;
        (must_wait, review.wants_comments() && review.commenting != Commenting::OnFailure)
    };
    let head = code(pull.head.short());
    Ok(match run.update(&origin.repo, call.subject(), ask).await? {
        (true, _) => say(Text::from("The tests have not been run: ")
            + head
            + " comes from a fork, and Sprag had not reported on it when you wrote. Look at that commit, then comment "
            + code("/sprag guard")
            + " again."),
        // The updated summary comment serves as the reply.
        (false, true) => Document::new(),
        (false, false) => say(Text::from("Checking ") + head + " again. The results will be in the checks."),
    })
}
