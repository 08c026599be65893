use super::{Command, CommandError, Invocation, say};
use crate::app::jobs::Dashboard;
use crate::report::document::{Document, Text, code};

pub(super) const DASHBOARD: Command = Command {
    name: "dashboard",
    arguments: "",
    summary: "On an issue: answer with a page of test health, and keep it up to date",
    needs_write_access: true,
    needs_pull_request: false,
    run: |call| Box::pin(dashboard(call)),
};

async fn dashboard(call: Invocation<'_>) -> Result<Document, CommandError> {
    call.arguments.end()?;
    if call.origin.is_pull {
        return Ok(say(Text::from("Comment ") + code("/sprag dashboard") + " on an issue, where it can stay."));
    }
    Dashboard::move_to(call.run, call.origin).await?;
    Ok(Document::new())
}
