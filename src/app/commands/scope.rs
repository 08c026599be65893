use super::{Command, CommandError, Invocation, Revision, say};
use crate::app::jobs::RangeScope;
use crate::app::run::JobError;
use crate::report::document::{Document, Text, code};

pub(super) const SCOPE: Command = Command {
    name: "scope",
    arguments: "[BASE..HEAD]",
    summary: "Show which requirements a range touches and which tests must pass; by default since the last release",
    needs_write_access: true,
    needs_pull_request: false,
    run: |call| Box::pin(scope(call)),
};

async fn scope(mut call: Invocation<'_>) -> Result<Document, CommandError> {
    let range = call.arguments.range()?;
    call.arguments.end()?;
    let Invocation { run, origin, id, .. } = call;
    let (base, head) = match range {
        Some(range) => range,
        None => {
            let releases = run.app.github.on(&origin.repo).releases().await.map_err(JobError::from)?;
            let Some(last) = releases.iter().min_by_key(|release| release.is_prerelease) else {
                return Ok(say(Text::from("This repository has no release to start from. Pass a range, as in ")
                    + code(format!("/sprag scope v1.0..{}", origin.repo.default_branch))
                    + "."));
            };
            (Revision::named(&last.tag), None)
        }
    };
    let head = head.unwrap_or_else(|| Revision::named(&origin.repo.default_branch));
    run.enqueue(&RangeScope { origin: origin.clone(), request: id, base, head }).await?;
    Ok(Document::new())
}
