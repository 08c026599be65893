use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Identity, Job, JobError, Run};
use crate::app::commands::Origin;
use crate::app::key_of;
use crate::app::local::LocalCopy;
use crate::config::server::Limits;
use crate::engine::curator::{ChangeSet, Class, Curation, Pass, Ruling, Word};
use crate::engine::index::FileRole;
use crate::engine::model::CommitId;
use crate::engine::repo::{EntryKind, Snapshot};
use crate::github::{Proposal, ProposalState, Proposed, ProposedFile};
use crate::report::curator::proposal::{self, Fate};
use crate::report::document::{Document, code, message};
use crate::report::publication::answers;
use crate::store::{BlockingStore, Lane, OpenProposal, Urgency};
use crate::workflow::curator::Request;
use crate::workflow::{self, WorkflowError};

const LARGEST_BODY: usize = 65_000;
const PAUSE: Duration = Duration::from_secs(5);

/// Runs a pass on the default branch, and makes its pull requests stand as it found.
#[derive(Serialize, Deserialize)]
pub struct Curate {
    pub origin: Origin,
    pub request: String,
    pub pass: Pass,
}

impl Job for Curate {
    const KIND: &'static str = "curate";
    const LANE: Lane = Lane::Execution;
    const URGENCY: Urgency = Urgency::Background;

    /// One at a time, since each pass must know what the one before has proposed.
    fn identity(&self) -> Identity {
        Identity::within(&self.origin.repo, "default")
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let copy = LocalCopy::open(run, &self.origin.repo).await?;
        let (commit, open) = (self.tip(&copy).await?, self.reconcile(run).await?);
        let answer = match self.curate(run, &copy, commit).await? {
            Ok((curation, snapshot)) => self.publish(run, &copy, &curation, &snapshot, open).await?,
            Err(refusal) => {
                let mut text = message(format!("Nothing was proposed: {}.", refusal.trim_end_matches('.')));
                if self.pass == Pass::Quarterly {
                    text = text + " " + code("/sprag curate") + " runs the sprint pass.";
                }
                Document::of(|answer| _ = answer.paragraph(text))
            }
        };
        self.origin.answer(run, &self.request, &answer).await
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.origin.answer(run, &self.request, &answers::failed(cause)).await
    }

    fn time_limit(limits: &Limits) -> (NonZeroU32, &'static str) {
        (limits.max_curation_minutes, "SPRAG_MAX_CURATION_MINUTES")
    }
}

impl Curate {
    async fn tip(&self, copy: &LocalCopy<'_>) -> Result<CommitId, JobError> {
        let branch = &self.origin.repo.default_branch;
        let tip = copy.fetch(vec![format!("refs/heads/{branch}")]).await?[0];
        tip.ok_or_else(|| JobError::Permanent(format!("there is no branch `{branch}`")))
    }

    /// Notes what people have done with earlier proposals, and returns those that are still open.
    async fn reconcile(&self, run: &Run) -> Result<Vec<OpenProposal>, JobError> {
        let (store, key, mut open) = (&run.app.store, key_of(&self.origin.repo), Vec::new());
        for proposal in store.open_proposals(&key).await? {
            match run.app.github.on(&self.origin.repo).proposal_state(proposal.number).await? {
                ProposalState::Open => {
                    open.push(proposal);
                    continue;
                }
                ProposalState::Declined => {
                    for test in proposal.tests {
                        let ruling = Ruling { test, word: Word::Declined, by: proposal.number.to_string() };
                        store.save_ruling(&key, &ruling).await?;
                    }
                }
                ProposalState::Merged | ProposalState::Withdrawn => {}
            }
            store.forget_proposal(&key, proposal.number).await?;
        }
        Ok(open)
    }

    /// The inner error is a refusal. A pass that makes way for a guard goes on later from its cached runs.
    async fn curate(
        &self,
        run: &Run,
        copy: &LocalCopy<'_>,
        commit: CommitId,
    ) -> Result<Result<(Curation, Snapshot), String>, JobError> {
        let (pass, executor, settings) = (self.pass, copy.executor(String::new())?, copy.settings_source());
        let store = BlockingStore::of(&run.app.store);
        let outcome = copy.analyse(move |context| {
            let has_yielded = std::cell::Cell::new(false);
            let make_way = || {
                if store.run(async |store| store.is_awaited_work_waiting().await).unwrap_or(false) {
                    has_yielded.set(true);
                    context.cancellation.cancel();
                }
            };
            let request =
                Request { pass, commit, settings: &settings, executor: &executor, budget: None, make_way: &make_way };
            match workflow::curator::pass(&context, &request) {
                _ if has_yielded.get() => Ok(None),
                Ok(curation) => Ok(Some(Ok((curation, context.repository.snapshot(commit)?)))),
                Err(WorkflowError::Refused(refusal)) => Ok(Some(Err(refusal))),
                Err(error) => Err(error),
            }
        });
        outcome.await?.ok_or(JobError::Wait(PAUSE))
    }

    async fn publish(
        &self,
        run: &Run,
        copy: &LocalCopy<'_>,
        curation: &Curation,
        snapshot: &Snapshot,
        mut earlier: Vec<OpenProposal>,
    ) -> Result<Document, JobError> {
        let (api, key) = (run.app.github.on(&self.origin.repo), key_of(&self.origin.repo));
        let (outdated, mut fates) = (self.outdated(run, copy, curation).await?, Vec::new());
        for set in &curation.change_sets {
            let branch = format!("sprag/curate-{}", set.name);
            earlier.retain(|proposal| proposal.branch != branch);
            let tests: Vec<String> = set.rows.iter().map(|&row| curation.decisions[row].id.to_string()).collect();
            let proposal = Proposal {
                branch: &branch,
                base: curation.commit,
                title: &proposal::title(set),
                body: &proposal::body(curation, set).markdown_within(LARGEST_BODY),
                key: &hex::encode(&Sha256::digest(tests.join("\n"))[..8]),
                files: &files(set, snapshot),
            };
            let proposed = match outdated.clone() {
                Some(cause) => Proposed::Refused { cause },
                None => api.propose(&proposal).await?,
            };
            fates.push(match proposed {
                Proposed::Standing { number } => {
                    let open =
                        OpenProposal { number, branch, pass: self.pass, removes: set.class != Class::Fold, tests };
                    run.app.store.save_proposal(&key, &open).await?;
                    Fate::Standing { set, number }
                }
                Proposed::Declined { number } => Fate::Declined { set, number },
                Proposed::Refused { cause } => Fate::Refused { set, cause },
            });
        }
        // A pass can only take back what it would have proposed itself, and had the means to prove.
        let rulings = run.app.store.rulings(&key).await?;
        let is_kept = |test: &String| rulings.iter().any(|ruling| ruling.test == *test && ruling.word == Word::Keep);
        earlier.retain(|at| {
            at.pass == self.pass && !curation.is_incomplete && outdated.is_none() || at.tests.iter().any(is_kept)
        });
        for OpenProposal { number, branch, .. } in earlier {
            let reason = format!("Withdrawn: a pass on {} did not uphold its rows.", curation.commit.short());
            if api.withdraw(number, &branch, &reason).await? {
                run.app.store.forget_proposal(&key, number).await?;
                fates.push(Fate::Withdrawn { number });
            }
        }
        Ok(proposal::answer(curation, &fates))
    }

    /// Why the proofs no longer hold: while the pass ran, tests changed on the default branch, or someone kept one.
    async fn outdated(&self, run: &Run, copy: &LocalCopy<'_>, curation: &Curation) -> Result<Option<String>, JobError> {
        let rulings = run.app.store.rulings(&key_of(&self.origin.repo)).await?;
        let mut proposed =
            curation.change_sets.iter().flat_map(|set| &set.rows).map(|&row| curation.decisions[row].id.to_string());
        if let Some(test) = proposed.find(|test| rulings.iter().any(|at| at.test == *test && at.word == Word::Keep)) {
            return Ok(Some(format!("`{test}` was marked to keep while the pass ran; ask again")));
        }
        let (proven, tip) = (curation.commit, self.tip(copy).await?);
        let edited: Vec<_> =
            curation.change_sets.iter().flat_map(|set| &set.edits).map(|edit| edit.path.clone()).collect();
        copy.analyse(move |context| {
            if context.repository.merge_base(proven, tip).ok() != Some(proven) {
                return Ok(Some("the default branch was rewritten while the pass ran; ask again".into()));
            }
            let change = context.repository.diff(proven, tip)?;
            let mut paths = change.files.iter().filter_map(|file| file.old_path());
            let changed = paths.find(|path| FileRole::of(path) == FileRole::Test || edited.contains(path));
            Ok(changed
                .map(|path| format!("the default branch moved while the pass ran, and `{path}` changed; ask again")))
        })
        .await
    }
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
