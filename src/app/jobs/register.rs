//! Keeps one pull request open that adds the entries missing from the default branch's regression register.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{JobError, Run};
use crate::app::analysis::{Analysis, Task};
use crate::app::key_of;
use crate::app::local::LocalCopy;
use crate::engine::analyst::register::EntryFile;
use crate::engine::model::CommitId;
use crate::github::{Proposal, ProposalState, Proposed, ProposedFile, Repo};
use crate::report::analyst::{self, Filing};
use crate::workflow::{self, WorkflowError};

const BRANCH: &str = "sprag/register";
const FACT: &str = "register-proposal";
const LARGEST_BODY: usize = 65_000;

#[derive(Default, Serialize, Deserialize)]
struct Record {
    open: Option<Open>,
    /// The rows of proposals that were closed unmerged.
    declined: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Open {
    number: u64,
    /// A digest of the files as they were proposed.
    key: String,
    rows: BTreeSet<String>,
}

/// The key under which a proposed entry is recorded as declined. For a new entry it is just the id, so a declined entry
/// stays declined even if its contents change.
fn row(edition: &EntryFile) -> String {
    if edition.is_new { edition.entry.id.clone() } else { format!("{} updated", edition.entry.id) }
}

/// `None` if nothing is to be proposed.
pub(super) async fn propose(run: &Run, repo: &Repo, copy: &LocalCopy<'_>) -> Result<Option<Filing>, JobError> {
    // The branch may have moved during a long search.
    let Some(tip) = copy.default_tip().await? else { return Ok(None) };
    let api = run.app.github.on(repo);
    let key = key_of(repo);
    let Some(mut editions) = copy.analyze(UnfiledTask(tip)).await? else { return Ok(None) };
    let mut record: Record = run.app.store.fact(&key, FACT).await?.unwrap_or_default();
    if let Some(open) = record.open.take() {
        match api.proposal_state(open.number).await? {
            ProposalState::Open => record.open = Some(open),
            ProposalState::Declined => record.declined.extend(open.rows),
            ProposalState::Merged | ProposalState::Withdrawn => {}
        }
    }
    editions.retain(|edition| !record.declined.contains(&row(edition)));
    let filing = if editions.is_empty() {
        if let Some(Open { number, .. }) = record.open.take() {
            api.withdraw(number, BRANCH, "Withdrawn: the default branch has these entries now.").await?;
        }
        None
    } else {
        submit(run, repo, tip, editions, &mut record).await?
    };
    run.app.store.set_fact(&key, FACT, &record).await?;
    Ok(filing)
}

async fn submit(
    run: &Run,
    repo: &Repo,
    tip: CommitId,
    editions: Vec<EntryFile>,
    record: &mut Record,
) -> Result<Option<Filing>, JobError> {
    let key = hex::encode(&Sha256::digest(String::from_iter(editions.iter().map(|at| at.text.as_str())))[..8]);
    // Do not rebase on every push: each would start the repository's CI, and the files cannot conflict.
    if let Some(open) = record.open.as_ref().filter(|open| open.key == key) {
        return Ok(Some(Filing::Proposed { number: open.number }));
    }
    let file =
        |at: &EntryFile| ProposedFile { path: at.path.clone(), content: Some(at.text.clone()), is_executable: false };
    let proposal = Proposal {
        branch: BRANCH,
        base: tip,
        title: &analyst::proposal_title(&editions),
        body: &analyst::proposal(&editions).markdown_within(LARGEST_BODY),
        key: &key,
        files: &editions.iter().map(file).collect::<Vec<_>>(),
    };
    let rows = editions.iter().map(row).collect();
    Ok(match run.app.github.on(repo).propose(&proposal).await? {
        Proposed::Standing { number } => {
            record.open = Some(Open { number, key, rows });
            Some(Filing::Proposed { number })
        }
        Proposed::Declined { .. } => {
            record.declined.extend(rows);
            None
        }
        Proposed::Refused { cause } => {
            tracing::warn!(cause, "the register's entries were not proposed");
            Some(Filing::Refused { cause, entry_files: editions })
        }
    })
}

/// Finds the entry files that are missing or outdated on the default branch's tip.
#[derive(Serialize, Deserialize)]
pub struct UnfiledTask(CommitId);

impl Task for UnfiledTask {
    const KIND: &'static str = "unfiled";
    type Output = Option<Vec<EntryFile>>;

    fn run(self, analysis: &Analysis) -> Result<Self::Output, WorkflowError> {
        workflow::analyst::to_propose(&analysis.context, self.0, &analysis.settings)
    }
}
