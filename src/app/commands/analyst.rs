//! The slash commands that run the analyst: `bisect`, `analyze` and `risk`.

use super::{Command, CommandError, Invocation, Revision, say};
use crate::app::jobs::{Investigate, InvestigatedRange, Risk};
use crate::app::run::JobError;
use crate::github::Pull;
use crate::report::document::{Document, Text, code};

pub(super) const BISECT: Command = Command {
    name: "bisect",
    arguments: "TEST [GOOD..BAD]",
    summary: "Find the commit and the lines that broke a test; by default in this pull request, or since the last release",
    needs_write_access: true,
    needs_pull_request: false,
    run: |call| Box::pin(bisect(call)),
};

pub(super) const ANALYZE: Command = Command {
    name: "analyze",
    arguments: "[BASE..HEAD]",
    summary: "Explain every regression in a range, with the same default",
    run: |call| Box::pin(investigate(call, None)),
    ..BISECT
};

pub(super) const RISK: Command = Command {
    name: "risk",
    arguments: "",
    summary: "List the modules of the default branch that are most likely to regress",
    run: |call| Box::pin(risk(call)),
    ..BISECT
};

async fn bisect(mut call: Invocation<'_>) -> Result<Document, CommandError> {
    let test = call.arguments.word().ok_or(CommandError::Usage)?.to_owned();
    investigate(call, Some(test)).await
}

async fn investigate(mut call: Invocation<'_>, test: Option<String>) -> Result<Document, CommandError> {
    let range = call.arguments.range()?;
    call.arguments.end()?;
    let run = call.run;
    let origin = call.origin;
    let default = Revision::named(&call.origin.repo.default_branch);
    let api = run.app.github.on(&origin.repo);
    let span = match range {
        Some((base, head)) => InvestigatedRange::Range { base, head: head.unwrap_or(default) },
        None if origin.is_pull => {
            let pull = api.pull(origin.thread).await.map_err(JobError::from)?;
            if let Some(refusal) = refusal_to_run(&call, &pull).await? {
                return Ok(refusal);
            }
            InvestigatedRange::Pull { base: Revision::named(&pull.base_branch), head: pull.head }
        }
        None => {
            let releases = api.releases().await.map_err(JobError::from)?;
            let Some(last) = releases.iter().min_by_key(|release| release.is_prerelease) else {
                let advice = Text::from("This repository has no release to start from. Add a range, such as ");
                return Ok(say(advice + code(format!("{default}~20..{default}")) + "."));
            };
            InvestigatedRange::Range { base: Revision::named(&last.tag), head: default }
        }
    };
    run.enqueue(&Investigate { origin: origin.clone(), request: call.id, test, span }).await?;
    Ok(Document::new())
}

/// Returns the reply to post if the pull request comes from a fork whose code needs approval, or `None` if it may run.
pub(super) async fn refusal_to_run(call: &Invocation<'_>, pull: &Pull) -> Result<Option<Document>, JobError> {
    let repo = &call.origin.repo;
    let round = call.run.review(repo, call.subject()).await?.round;
    let is_approved = round.is_some_and(|round| round.target.head == pull.head && round.allowed_by.is_some());
    if is_approved || call.run.trusts_head(repo, pull).await? {
        return Ok(None);
    }
    let advice = " comes from a fork. Look at that commit, and let it run with ";
    Ok(Some(say(code(pull.head.short()) + advice + code("/sprag guard") + " first.")))
}

async fn risk(call: Invocation<'_>) -> Result<Document, CommandError> {
    call.arguments.end()?;
    call.run.enqueue(&Risk { origin: call.origin.clone(), request: call.id }).await?;
    Ok(Document::new())
}
