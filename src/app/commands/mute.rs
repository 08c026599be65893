use super::{Command, CommandError, Invocation, say};
use crate::report::document::{Document, Text, code};

pub(super) const MUTE: Command = Command {
    name: "mute",
    arguments: "",
    summary: "Stop commenting on this pull request; the checks still run",
    needs_write_access: true,
    needs_pull_request: true,
    run: |call| Box::pin(set(call, true)),
};

pub(super) const UNMUTE: Command = Command {
    name: "unmute",
    summary: "Comment on this pull request again",
    run: |call| Box::pin(set(call, false)),
    ..MUTE
};

async fn set(call: Invocation<'_>, is_muted: bool) -> Result<Document, CommandError> {
    call.arguments.end()?;
    call.run.update(&call.origin.repo, call.subject(), |review| review.set_muted(is_muted)).await?;
    Ok(say(if is_muted {
        Text::from("Muted on this pull request. The checks still run; ") + code("/sprag unmute") + " undoes it."
    } else {
        "Unmuted.".into()
    }))
}
