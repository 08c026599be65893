use super::analyst::refusal_to_run;
use super::{Command, CommandError, Invocation, Revision};
use crate::app::jobs::MutateOnRequest;
use crate::app::run::JobError;
use crate::report::document::Document;

pub(super) const MUTANTS: Command = Command {
    name: "mutants",
    arguments: "",
    summary: "List the small mistakes in the changed lines that no test would notice",
    needs_write_access: true,
    needs_pull_request: true,
    run: |call| Box::pin(mutants(call)),
};

async fn mutants(call: Invocation<'_>) -> Result<Document, CommandError> {
    call.arguments.end()?;
    let Invocation { run, origin, .. } = call;
    let pull = run.app.github.on(&origin.repo).pull(origin.thread).await.map_err(JobError::from)?;
    if let Some(refusal) = refusal_to_run(&call, &pull).await? {
        return Ok(refusal);
    }
    let base = Revision::named(&pull.base_branch);
    run.enqueue(&MutateOnRequest { origin: origin.clone(), request: call.id, base, head: pull.head }).await?;
    Ok(Document::new())
}
