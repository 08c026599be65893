//! A change set as a pull request, and the answer to the command that asked for it.

use super::ledger;
use crate::engine::curator::{ChangeSet, Class, Curation};
use crate::report::document::{Document, Item, Text, code, message, strong};

/// What became of one change set, or of an earlier pull request.
pub enum Fate<'a> {
    Standing { set: &'a ChangeSet, number: u64 },
    Declined { set: &'a ChangeSet, number: u64 },
    Refused { set: &'a ChangeSet, cause: String },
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
    let opening =
        strong(format!("{}.", ledger::title(set))) + " Each row was proven on " + code(curation.commit.short());
    document.paragraph(opening + ". Tick it once you agree; " + code("/sprag keep TEST") + " takes it out for good.");
    document.heading("Ledger").append(ledger::rows(curation, set)).append(ledger::summary(curation, set.after));
    let is_own = |class: Option<Class>| class.unwrap_or(Class::Redundant) == set.class;
    document.append(ledger::left_over(curation, is_own));
    let others = curation.change_sets.iter().filter(|other| other.name != set.name);
    document.section("Proposed apart", |section| _ = section.list(others.map(ledger::title))).gaps(&curation.gaps);
    document
}

pub fn answer(curation: &Curation, fates: &[Fate]) -> Document {
    let item = |fate: &Fate| match fate {
        Fate::Standing { set, number } => Item::from(format!("#{number}: {}", ledger::title(set))),
        Fate::Declined { set, number } => {
            Item::from(format!("{}: not proposed again, since #{number} was closed unmerged", ledger::title(set)))
        }
        Fate::Withdrawn { number } => Item::from(format!("#{number} is closed: none of its rows holds any more")),
        Fate::Refused { set, cause } => {
            let text =
                Text::from(ledger::title(set)) + ": " + strong("nothing was written") + ", since " + message(cause);
            Item::from(text + ". Its patch is below.")
        }
    };
    let mut document = Document::new();
    document.paragraph(ledger::headline(curation)).list(fates.iter().map(item));
    for fate in fates {
        if let Fate::Refused { set, .. } = fate {
            document
                .heading(ledger::title(set))
                .code_block("diff", &set.patch_alone)
                .append(ledger::rows(curation, set));
        }
    }
    // A pull request already says the rest.
    if !fates.iter().any(|fate| matches!(fate, Fate::Standing { .. })) {
        document.append(ledger::left_over(curation, |_| true)).gaps(&curation.gaps);
    }
    document
}
