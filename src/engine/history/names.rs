//! Every name under which a test has been recorded. The list is append-only, so its numbers are permanent.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::engine::model::{RepoPath, TestId};

/// All names, or those that one import adds to them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Names {
    pub(super) definitions: Vec<Definition>,
    pub(super) slots: Vec<Slot>,
    pub(super) renames: Vec<Rename>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "StoredDefinition", into = "StoredDefinition")]
pub(super) struct Definition {
    pub id: TestId,
    /// False if the test was not found in the repository, so that `id` is only the report's name for it.
    pub is_joined: bool,
}

/// The stored form of a [`TestId`]. It is a separate type because it must never change.
type StoredDefinition = (RepoPath, Vec<String>, String, bool);

/// A definition's number, its case, and its index among the results in one report that have the same definition and
/// case.
pub(super) type Slot = (u32, Option<Box<str>>, u32);

/// The test `from` became, or was folded into, the test `to`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Rename {
    pub from: u32,
    pub to: u32,
    /// The position of the first commit known to have the new name.
    pub position: i64,
}

impl Names {
    pub fn is_empty(&self) -> bool {
        self.definitions.is_empty() && self.slots.is_empty() && self.renames.is_empty()
    }

    /// Grows with every addition.
    pub fn count(&self) -> usize {
        self.definitions.len() + self.slots.len() + self.renames.len()
    }

    pub fn append(&mut self, more: Self) {
        self.definitions.extend(more.definitions);
        self.slots.extend(more.slots);
        self.renames.extend(more.renames);
    }

    pub(super) fn is_joined(&self, slot: u32) -> bool {
        let definition = self.slots.get(slot as usize).and_then(|(number, ..)| self.definitions.get(*number as usize));
        definition.is_some_and(|definition| definition.is_joined)
    }

    pub(super) fn id(&self, slot: u32) -> Option<TestId> {
        let (definition, case, _) = self.slots.get(slot as usize)?;
        let definition = &self.definitions.get(*definition as usize)?.id;
        Some(TestId { case: case.as_deref().map(str::to_owned), ..definition.clone() })
    }
}

/// Assigns numbers to names, and collects the new ones.
pub struct Registrar<'a> {
    definitions: FxHashMap<(&'a TestId, bool), u32>,
    slots: FxHashMap<(u32, Option<&'a str>, u32), u32>,
    renames: FxHashSet<(u32, u32)>,
    added: Names,
}

impl<'a> Registrar<'a> {
    pub fn new(known: &'a Names) -> Self {
        let slots = known.slots.iter().map(|(definition, case, nth)| (*definition, case.as_deref(), *nth));
        Self {
            definitions: known.definitions.iter().map(|known| (&known.id, known.is_joined)).zip(0..).collect(),
            slots: slots.zip(0..).collect(),
            renames: known.renames.iter().map(|rename| (rename.from, rename.to)).collect(),
            added: Names::default(),
        }
    }

    pub(super) fn definition(&mut self, id: &'a TestId, is_joined: bool) -> u32 {
        let next = self.definitions.len() as u32;
        *self.definitions.entry((id, is_joined)).or_insert_with(|| {
            self.added.definitions.push(Definition { id: id.clone(), is_joined });
            next
        })
    }

    pub(super) fn slot(&mut self, definition: u32, case: Option<&'a str>, nth: u32) -> u32 {
        let next = self.slots.len() as u32;
        *self.slots.entry((definition, case, nth)).or_insert_with(|| {
            self.added.slots.push((definition, case.map(Box::from), nth));
            next
        })
    }

    /// Records that in each pair the first test was renamed to the second by the commit at `position`.
    pub fn rename(&mut self, pairs: &'a [(TestId, TestId)], position: i64) {
        for (from, to) in pairs {
            let (from, to) = (self.definition(from, true), self.definition(to, true));
            if self.renames.insert((from, to)) {
                self.added.renames.push(Rename { from, to, position });
            }
        }
    }

    pub fn into_added(self) -> Names {
        self.added
    }
}

impl From<StoredDefinition> for Definition {
    fn from((file, groups, name, is_joined): StoredDefinition) -> Self {
        Self { id: TestId::new(file, groups, name), is_joined }
    }
}

impl From<Definition> for StoredDefinition {
    fn from(Definition { id, is_joined }: Definition) -> Self {
        (id.file, id.groups, id.name, is_joined)
    }
}
