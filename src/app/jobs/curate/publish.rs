//! Opens, updates and withdraws the curator's pull requests to match the results of a pass.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::app::analysis::{Analysis, Task};
use crate::app::jobs::{JobError, Run};
use crate::app::key_of;
use crate::app::local::LocalCopy;
use crate::engine::curator::{ChangeSet, Class, Ruling, RulingKind};
use crate::engine::model::{CommitId, RepoPath};
use crate::engine::repo::{EntryKind, Snapshot};
use crate::github::{Proposal, ProposalState, Proposed, ProposedFile, Repo};
use crate::report::curator::proposal::{self, Draft, ProposalOutcome, Proposals};
use crate::report::document::Document;
use crate::store::OpenProposal;
use crate::workflow::WorkflowError;

const LARGEST_BODY: usize = 65_000;

pub struct Publisher<'a> {
    pub run: &'a Run,
    pub copy: &'a LocalCopy<'a>,
    pub repo: &'a Repo,
}

impl Publisher<'_> {
    pub async fn tip(&self) -> Result<CommitId, JobError> {
        let branch = &self.repo.default_branch;
        let tip = self.copy.default_tip().await?;
        tip.ok_or_else(|| JobError::Permanent(format!("there is no branch `{branch}`")))
    }

    /// Records which earlier proposals were merged or closed, and returns those that are still open.
    pub async fn reconcile(&self) -> Result<Vec<OpenProposal>, JobError> {
        let store = &self.run.app.store;
        let key = key_of(self.repo);
        let mut open = Vec::new();
        for proposal in store.open_proposals(&key).await? {
            match self.run.app.github.on(self.repo).proposal_state(proposal.number).await? {
                ProposalState::Open => {
                    open.push(proposal);
                    continue;
                }
                ProposalState::Declined => {
                    for test in proposal.tests {
                        let ruling = Ruling { test, word: RulingKind::Declined, by: proposal.number.to_string() };
                        store.save_ruling(&key, &ruling).await?;
                    }
                }
                ProposalState::Merged | ProposalState::Withdrawn => {}
            }
            store.forget_proposal(&key, proposal.number).await?;
        }
        Ok(open)
    }

    pub async fn publish(&self, curation: &Proposals, mut earlier: Vec<OpenProposal>) -> Result<Document, JobError> {
        let store = &self.run.app.store;
        let api = self.run.app.github.on(self.repo);
        let key = key_of(self.repo);
        let tip = self.tip().await?;
        let changed = self.changed_since(curation.commit, tip).await?;
        let commit = curation.commit;
        let snapshot = self.copy.read_git(move |repository| repository.snapshot(commit)).await?;
        let rulings = store.rulings(&key).await?;
        let mut outcomes = Vec::new();
        let is_kept =
            |test: &&String| rulings.iter().any(|ruling| ruling.test == **test && ruling.word == RulingKind::Keep);
        for draft @ Draft { set, .. } in &curation.drafts {
            let branch = format!("sprag/curate-{}", set.name);
            earlier.retain(|proposal| proposal.branch != branch);
            let tests = draft.tests.clone();
            let proposal = Proposal {
                branch: &branch,
                base: tip,
                title: &proposal::title(set),
                body: &draft.body.markdown_within(LARGEST_BODY),
                key: &hex::encode(&Sha256::digest(tests.join("\n"))[..8]),
                files: &files(set, &snapshot),
            };
            let kept = tests.iter().find(is_kept).map(|test| format!("`{test}` was marked to keep while the pass ran"));
            let proposed = match kept.or_else(|| outdated(set, changed.as_deref())) {
                Some(cause) => Proposed::Refused { cause },
                None => api.propose(&proposal).await?,
            };
            outcomes.push(match proposed {
                Proposed::Standing { number } => {
                    let open =
                        OpenProposal { number, branch, pass: curation.pass, removes: set.class != Class::Fold, tests };
                    store.save_proposal(&key, &open).await?;
                    ProposalOutcome::Standing { set, number }
                }
                Proposed::Declined { number } => ProposalOutcome::Declined { set, number },
                Proposed::Refused { cause } => ProposalOutcome::Refused { draft, cause },
            });
        }
        // Withdraw an earlier proposal only if it came from the same kind of pass and this pass reached a decision on
        // at least one of its tests, or if someone has since asked to keep one of its tests.
        let is_disproven = |test: &String| !curation.unproven.contains(test);
        earlier.retain(|at| {
            at.pass == curation.pass && at.tests.iter().any(is_disproven) || at.tests.iter().any(|test| is_kept(&test))
        });
        for OpenProposal { number, branch, .. } in earlier {
            let reason = format!("Withdrawn: a pass on {} no longer supports these changes.", curation.commit.short());
            if api.withdraw(number, &branch, &reason).await? {
                store.forget_proposal(&key, number).await?;
                outcomes.push(ProposalOutcome::Withdrawn { number });
            }
        }
        Ok(proposal::answer(curation, &outcomes))
    }

    /// The files that the default branch changed during the pass, each with whether it holds tests. `None` if the
    /// branch was rewritten.
    async fn changed_since(&self, proven: CommitId, tip: CommitId) -> Result<Option<Vec<(RepoPath, bool)>>, JobError> {
        if tip == proven {
            return Ok(Some(Vec::new()));
        }
        self.copy.analyze(ChangedFilesTask { proven, tip }).await
    }
}

#[derive(Serialize, Deserialize)]
pub struct ChangedFilesTask {
    proven: CommitId,
    tip: CommitId,
}

impl Task for ChangedFilesTask {
    const KIND: &'static str = "changed-files";
    type Output = Option<Vec<(RepoPath, bool)>>;

    fn run(self, Analysis { context, .. }: &Analysis) -> Result<Self::Output, WorkflowError> {
        let Self { proven, tip } = self;
        if context.repository.merge_base(proven, tip).ok() != Some(proven) {
            return Ok(None);
        }
        let change = context.repository.diff(proven, tip)?;
        let snapshots = [context.repository.snapshot(proven)?, context.repository.snapshot(tip)?];
        let indexes = context.indexer().index_all(snapshots.each_ref())?;
        let paths = change.files.iter().flat_map(|file| file.old_path().into_iter().chain([file.path()]));
        let has_tests = |path| indexes.iter().any(|index| !index.tests_in(path).is_empty());
        Ok(Some(paths.map(|path| (path.clone(), has_tests(path))).collect()))
    }
}

/// The reason, if any, why a proposal's proofs may no longer hold on the default branch.
fn outdated(set: &ChangeSet, changed: Option<&[(RepoPath, bool)]>) -> Option<String> {
    let Some(changed) = changed else {
        return Some("the default branch was rewritten while the pass ran; ask again".into());
    };
    let (path, _) = changed.iter().find(|(path, has_tests)| set.depends_on(path, *has_tests))?;
    Some(format!("the default branch moved while the pass ran, and `{path}` changed; ask again"))
}

fn files(set: &ChangeSet, snapshot: &Snapshot) -> Vec<ProposedFile> {
    let is_executable = |path: &str| snapshot.entry(path).is_some_and(|entry| entry.kind == EntryKind::Executable);
    let edits = set.edits.iter().cloned();
    edits
        .map(|edit| ProposedFile {
            is_executable: is_executable(edit.path.as_str()),
            path: edit.path,
            content: edit.content,
        })
        .collect()
}
