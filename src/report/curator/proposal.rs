//! A change set as a pull request, and the answer to the command that asked for it.

use serde::{Deserialize, Serialize};

use super::ledger;
use crate::engine::curator::{ChangeSet, Class, Curation, Pass};
use crate::engine::model::CommitId;
use crate::report::document::{Document, Item, Text, code, message, strong};

const MAX_KEPT: usize = 30;

/// A pass's results, worded and ready to be proposed.
#[derive(Serialize, Deserialize)]
pub struct Proposals {
    pub pass: Pass,
    pub commit: CommitId,
    pub drafts: Vec<Draft>,
    /// The ids of the candidates that could not be proven.
    pub unproven: Vec<String>,
    headline: Text,
    /// Details that the pull requests also contain. The reply includes them only if the pass has no open pull request.
    details: Document,
}

/// The pull request for one change set.
#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub set: ChangeSet,
    pub tests: Vec<String>,
    pub body: Document,
    rows: Document,
}

impl Proposals {
    pub fn of(curation: &Curation) -> Self {
        let draft = |set: &ChangeSet| Draft {
            set: set.clone(),
            tests: set.rows.iter().map(|&row| curation.decisions[row].id.to_string()).collect(),
            body: body(curation, set),
            rows: ledger::rows(curation, set),
        };
        let mut details = Document::new();
        details.gaps(&curation.gaps).append(ledger::to_decide(curation));
        details.append(ledger::kept(curation, |_| true, MAX_KEPT));
        Self {
            pass: curation.pass,
            commit: curation.commit,
            drafts: curation.change_sets.iter().map(draft).collect(),
            unproven: curation.unproven.iter().map(ToString::to_string).collect(),
            headline: ledger::headline(curation),
            details,
        }
    }
}

/// The outcome of proposing one change set, or of withdrawing an earlier pull request.
pub enum ProposalOutcome<'a> {
    Standing { set: &'a ChangeSet, number: u64 },
    Declined { set: &'a ChangeSet, number: u64 },
    Refused { draft: &'a Draft, cause: String },
    Withdrawn { number: u64 },
}

pub fn title(set: &ChangeSet) -> String {
    let folder = set.edits.first().map(|edit| edit.path.folder()).filter(|_| set.name != set.class.name());
    let folder = folder
        .filter(|folder| folder.len() < 100 && !folder.contains(['@', '#', '`']) && !folder.contains(char::is_control));
    ledger::title(set) + &folder.map(|folder| format!(" in {folder}")).unwrap_or_default()
}

pub fn body(curation: &Curation, set: &ChangeSet) -> Document {
    let mut document = Document::new();
    let opening = strong(format!("{}.", ledger::title(set))) + " " + what_to_look_for(set.class);
    let proven = Text::from("Each row was proven on ") + code(curation.commit.short()) + ". Tick it once you agree; ";
    document.paragraph(opening).paragraph(proven + code("/sprag keep TEST") + " keeps the test permanently.");
    document.heading("Ledger").append(ledger::rows(curation, set)).append(ledger::summary(curation, set.after));
    let others = curation.change_sets.iter().filter(|other| other.name != set.name);
    document.section("Proposed separately", |section| _ = section.list(others.map(title))).gaps(&curation.gaps);
    document.append(ledger::to_decide(curation)).append(ledger::kept(curation, |class| class == set.class, MAX_KEPT));
    document
}

/// What the reviewer should check, since no proof can.
fn what_to_look_for(class: Class) -> &'static str {
    match class {
        Class::Fold => {
            "No case is lost: each test becomes a row under its old name. Keep those that read better apart."
        }
        Class::Duplicate => {
            "A copy may have been meant to differ. If a name promises more than the test checks, fix the test instead."
        }
        Class::Trivial | Class::Tautology => {
            "If a name says what should have been asserted, add that assertion instead."
        }
        Class::Orphan => "If the code was deleted by mistake, restore it instead.",
        Class::Redundant | Class::DeadSignal => {
            "The proof covers only today's code. Keep a test that documents behaviour that future changes could break."
        }
    }
}

pub fn answer(proposals: &Proposals, outcomes: &[ProposalOutcome]) -> Document {
    let item = |outcome: &ProposalOutcome| match outcome {
        ProposalOutcome::Standing { set, number } => Item::from(format!("#{number}: {}", ledger::title(set))),
        ProposalOutcome::Declined { set, number } => {
            Item::from(format!("{}: not proposed again, since #{number} was closed unmerged", ledger::title(set)))
        }
        ProposalOutcome::Withdrawn { number } => {
            Item::from(format!("#{number} is closed: this pass no longer proposes it"))
        }
        ProposalOutcome::Refused { draft: Draft { set, .. }, cause } => {
            let text =
                Text::from(ledger::title(set)) + ": " + strong("nothing was written") + ", since " + message(cause);
            Item::from(text + ". Its patch is below.")
        }
    };
    let mut document = Document::new();
    document.paragraph(proposals.headline.clone()).list(outcomes.iter().map(item));
    for outcome in outcomes {
        if let ProposalOutcome::Refused { draft: Draft { set, rows, .. }, .. } = outcome {
            document.heading(ledger::title(set)).code_block("diff", &set.patch_alone).append(rows.clone());
        }
    }
    if !outcomes.iter().any(|outcome| matches!(outcome, ProposalOutcome::Standing { .. })) {
        document.append(proposals.details.clone());
    }
    document
}
