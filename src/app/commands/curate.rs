use super::{Command, CommandError, Invocation, named_test, say};
use crate::app::jobs::{Curate, CurationRequest};
use crate::app::key_of;
use crate::app::run::JobError;
use crate::engine::curator::{Pass, Ruling, RulingKind};
use crate::report::document::{Document, Text, code};

pub(super) const CURATE: Command = Command {
    name: "curate",
    arguments: "[quarterly]",
    summary: "Prove which tests can be removed or folded, and open one pull request for each class of change",
    needs_write_access: true,
    needs_pull_request: false,
    run: |call| Box::pin(curate(call)),
};

pub(super) const CONFIRM: Command = Command {
    name: "confirm",
    arguments: "TEST",
    summary: "Agree to the removal of a test that the curator asks about; it must still meet the conditions",
    needs_write_access: true,
    needs_pull_request: false,
    run: |call| Box::pin(rule(call, RulingKind::Confirm)),
};

pub(super) const KEEP: Command = Command {
    name: "keep",
    arguments: "TEST",
    summary: "Never propose to remove or fold this test",
    needs_write_access: true,
    needs_pull_request: false,
    run: |call| Box::pin(rule(call, RulingKind::Keep)),
};

async fn curate(mut call: Invocation<'_>) -> Result<Document, CommandError> {
    let pass = match call.arguments.word().map(str::to_lowercase).as_deref() {
        None | Some("sprint") => Pass::Sprint,
        Some("quarterly") => Pass::Quarterly,
        Some(_) => return Err(CommandError::Usage),
    };
    call.arguments.end()?;
    start(&call, pass).await?;
    Ok(Document::new())
}

async fn start(call: &Invocation<'_>, pass: Pass) -> Result<(), JobError> {
    Curate::ask(call.run, CurationRequest { origin: call.origin.clone(), id: call.id.clone(), pass }).await
}

async fn rule(mut call: Invocation<'_>, word: RulingKind) -> Result<Document, CommandError> {
    let name = call.arguments.last_name()?;
    let store = &call.run.app.store;
    let key = key_of(&call.origin.repo);
    let origin = call.origin;
    let test = match named_test::find(&call, name).await? {
        Ok(test) => test.id.to_string(),
        Err(answer) => return Ok(answer),
    };
    let ruling = Ruling { test: test.clone(), word, by: origin.user.clone() };
    store.save_ruling(&key, &ruling).await.map_err(JobError::from)?;
    let open = store.open_proposals(&key).await.map_err(JobError::from)?;
    match open.iter().find(|proposal| proposal.tests.contains(&test)) {
        Some(proposal) => start(&call, proposal.pass).await?,
        None if word == RulingKind::Confirm => start(&call, Pass::Sprint).await?,
        None => return Ok(say(Text::from("Sprag will never propose to fold or remove ") + code(test) + ".")),
    }
    Ok(Document::new())
}
