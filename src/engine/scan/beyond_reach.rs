//! Tests that can notice a change though no chain of uses leads from them to it.

use std::collections::BTreeSet;

use super::narrowing::edits_only_bodies;
use super::picks::Picks;
use crate::engine::index::{FileImpact, FileRole, Impact, SymbolId};
use crate::engine::languages::facts::SymbolKind;
use crate::engine::languages::layout::FileId;
use crate::engine::repo::RepoError;

/// An edit outside the bodies of functions can keep its file from loading or compiling. A test that reaches the edit
/// would show that; where there is none, the file's other users stand in.
pub(super) fn pick_loaders(picks: &mut Picks, impact: &Impact) -> Result<(), RepoError> {
    let head = impact.head();
    for file in impact.files().iter().filter(|file| file.role == FileRole::Source && file.unknown_users.is_none()) {
        let Some(id) = head.file(file.path().as_str()).filter(|_| edits_code(impact, file)) else { continue };
        if !picks.has_all() && impact.tests_reaching([file]).is_empty() && !edits_only_bodies(impact, file)? {
            let reason = format!("it loads `{}`, which the edit may keep from loading", file.path());
            picks.add_named(&reason, head.tests_reaching(head.symbols_of(id)).iter().map(|(test, _)| &test.id));
        }
    }
    Ok(())
}

/// Leaves out additions, and plain constants: those that name nothing and are not the language's own, as `__all__` is.
fn edits_code(impact: &Impact, file: &FileImpact) -> bool {
    let head = impact.head();
    let is_constant = |&id: &SymbolId| {
        let symbol = head.symbol(id);
        symbol.kind == SymbolKind::Value && symbol.uses.is_empty() && !head.name(id).starts_with("__")
    };
    file.replaced.len() > file.removed.len() && !file.changed.iter().all(is_constant)
}

/// The graph does not look into examples, so all those count that stand in a changed file or in one that depends on it.
pub(super) fn pick_doctests(picks: &mut Picks, impact: &Impact) {
    let head = impact.head();
    let has_doctests = |file: &FileId| head.layout(*file).is_some_and(|layout| layout.has_doctests());
    let changed = impact.files().iter().filter_map(|file| Some((file, head.file(file.path().as_str())?)));
    let changed: Vec<(&FileImpact, FileId)> = changed.filter(|(_, id)| has_doctests(id)).collect();
    if changed.is_empty() {
        return;
    }
    let dependents = head.dependents(changed.iter().flat_map(|(file, _)| file.changed.iter().copied()));
    let affected: BTreeSet<FileId> = dependents.iter().map(|symbol| symbol.file).collect();
    for file in changed.iter().map(|(_, id)| *id).chain(affected.iter().copied()).collect::<BTreeSet<_>>() {
        let reason = match affected.contains(&file) {
            true => "it is an example in a file that the change reaches",
            false => "it is an example in a file whose comments changed",
        };
        for (id, line) in head.doctests_in(file) {
            picks.add_unparsed(&id, line, reason);
        }
    }
}
