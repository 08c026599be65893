//! Handles tests that a runner reported but the index does not list, because they are declared in a way that Sprag does
//! not recognise.

use rustc_hash::FxHashSet;

use super::Evidence;
use super::builder::SelectionBuilder;
use super::indirect::changed_code;
use crate::engine::index::{Impact, Index};
use crate::engine::model::test_run::DOCTESTS;
use crate::engine::model::{Gap, TestId};
use crate::engine::syntax::layout::FileId;
use crate::engine::wording::{SelectionReason, SourceGap};

/// Selects each such test whose file the change may reach. Returns a gap for those whose file is unknown.
pub(super) fn pick(builder: &mut SelectionBuilder, impact: &Impact, evidence: Evidence) -> Option<Gap> {
    let head = impact.head();
    let mut located: Vec<(&TestId, FileId)> = Vec::new();
    let mut unlocated: Vec<&TestId> = Vec::new();
    for id in evidence.unlisted {
        match head.file(id.file.as_str()) {
            Some(file) if !is_accounted_for(head, id, file, evidence) => located.push((id, file)),
            None if !impact.base().snapshot().contains(id.file.as_str()) => unlocated.push(id),
            _ => {}
        }
    }
    let changes_code = changed_code(impact).next().is_some();
    if !located.is_empty() {
        let changed = impact.files().iter().flat_map(|file| file.changed.iter().chain(&file.readers)).copied();
        let reached: FxHashSet<FileId> = head.dependents(changed).iter().map(|symbol| symbol.file).collect();
        for (id, file) in located {
            // The graph has no dependencies for a file in an unsupported language, so any code change counts.
            if reached.contains(&file) || (changes_code && head.language(file).is_none()) {
                builder.add_unparsed(id, 1, SelectionReason::Reported);
            }
        }
    }
    let first = unlocated.first().filter(|_| changes_code)?;
    Some(SourceGap::UnlistedTests { first, count: unlocated.len() }.into())
}

/// Whether another selection rule already handles the test. That is so if it is in the coverage map, if it is a
/// doctest, or if its file lists it under a computed title or in another group.
fn is_accounted_for(head: &Index, id: &TestId, file: FileId, evidence: Evidence) -> bool {
    evidence.map.is_some_and(|map| map.of(id).is_some())
        || head.test(id).is_some()
        || id.groups == [DOCTESTS]
        || head.tests_in(&id.file).iter().any(|test| test.open_title || test.id.name == id.name)
        || head.doctests_in(file).iter().any(|(doctest, _)| doctest.name == id.name)
}
