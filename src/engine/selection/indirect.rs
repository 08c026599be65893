//! Selects tests that can detect a change even though the graph has no path from them to it.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::builder::SelectionBuilder;
use super::narrowing::edits_only_bodies;
use crate::engine::index::{FileImpact, FileRole, Impact, Index, SymbolId, Test};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::repo::RepoError;
use crate::engine::syntax::facts::{SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;
use crate::engine::syntax::lists::{contains_any, starts_with_any};
use crate::engine::wording::{SelectionReason, WideningReason};

/// Tests that depend on changed files in a way that the graph does not show.
#[derive(Clone, Debug)]
pub(super) struct IndirectLink {
    pub reason: String,
    pub files: BTreeSet<RepoPath>,
    /// The tests' indices among the head's tests.
    pub tests: Vec<usize>,
}

/// An edit outside function bodies can stop its file from loading or compiling. If no test reaches the edit, this
/// selects the tests that use anything else in the file. The `narrowed` files were already handled with the coverage
/// map.
pub(super) fn loaders(
    builder: &SelectionBuilder,
    impact: &Impact,
    narrowed: &[&RepoPath],
) -> Result<Vec<IndirectLink>, RepoError> {
    let head = impact.head();
    let mut links = Vec::new();
    if builder.has_all() {
        return Ok(links);
    }
    for file in impact.files().iter().filter(|file| file.role == FileRole::Source && file.unknown_users.is_none()) {
        let Some(id) = head.file(file.path().as_str()).filter(|_| edits_code(impact, file)) else { continue };
        if !narrowed.contains(&file.path()) && !impact.reaches_a_test(file) && !edits_only_bodies(impact, file)? {
            links.push(IndirectLink {
                reason: SelectionReason::Loads { path: file.path() }.to_string(),
                files: BTreeSet::from([file.path().clone()]),
                tests: head.tests_reaching(head.symbols_of(id)).iter().map(|(test, _)| builder.place(test)).collect(),
            });
        }
    }
    Ok(links)
}

/// Whether existing code was edited. Additions do not count, nor do plain constants, which refer to nothing and are not
/// special names such as `__all__`.
fn edits_code(impact: &Impact, file: &FileImpact) -> bool {
    let head = impact.head();
    let is_constant = |&id: &SymbolId| {
        let symbol = head.symbol(id);
        symbol.kind == SymbolKind::Value
            && symbol.uses.is_empty()
            && !starts_with_any(&head.name(id), CONVENTIONS.reserved_name_prefixes)
    };
    file.replaced.len() > file.removed.len() && !file.changed.iter().all(is_constant)
}

/// Selects doctests by file, since the graph does not cover them. A file counts if it changed, depends on the change,
/// or mentions the name of something that does.
pub(super) fn pick_doctests(builder: &mut SelectionBuilder, impact: &Impact) {
    let head = impact.head();
    let has_doctests = |file: &FileId| head.layout(*file).is_some_and(|layout| layout.doctests().is_some());
    let changed = impact.files().iter().filter_map(|file| Some((file, head.file(file.path().as_str())?)));
    let changed: Vec<(&FileImpact, FileId)> = changed.filter(|(_, id)| has_doctests(id)).collect();
    if changed.is_empty() {
        return;
    }
    let dependents = head.dependents(changed.iter().flat_map(|(file, _)| file.changed.iter().copied()));
    let affected: BTreeSet<FileId> = dependents.iter().map(|symbol| symbol.file).collect();
    for file in changed.iter().map(|(_, id)| *id).chain(affected.iter().copied()).collect::<BTreeSet<_>>() {
        let reason = if affected.contains(&file) {
            SelectionReason::ExampleInReachedFile
        } else {
            SelectionReason::ExampleInEditedComments
        };
        for (id, line) in head.doctests_in(file) {
            builder.add_unparsed(&id, line, reason);
        }
    }
    let is_definition = |id: &&SymbolId| {
        matches!(head.symbol(**id).kind, SymbolKind::Function | SymbolKind::Type | SymbolKind::Value)
            && !head.serves_tests(**id)
    };
    let names: FxHashSet<&str> =
        dependents.iter().filter(is_definition).map(|id| head.facts(id.file).label(id.symbol)).collect();
    if names.is_empty() {
        return;
    }
    let others: Vec<FileId> = head
        .sources()
        .filter(|file| has_doctests(file) && !affected.contains(file) && !head.is_test_code(*file))
        .collect();
    let examples: Vec<(TestId, u32)> =
        others.par_iter().flat_map_iter(|&file| doctests_naming(head, file, &names)).collect();
    for (id, line) in examples {
        builder.add_unparsed(&id, line, SelectionReason::ExampleNamesChange);
    }
}

/// Returns the file's doctests if its text contains one of these names.
fn doctests_naming(head: &Index, file: FileId, names: &FxHashSet<&str>) -> Vec<(TestId, u32)> {
    let text = head.source_text(file).unwrap_or_default();
    let mut words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    if words.any(|word| names.contains(word)) { head.doctests_in(file) } else { Vec::new() }
}

pub(super) fn changed_code(impact: &Impact) -> impl Iterator<Item = &FileImpact> {
    impact.files().iter().filter(|file| file.role == FileRole::Source && !file.is_cosmetic() && !file.is_ancillary)
}

/// Selects tests that only send requests to an external server. Their URLs show which endpoints they need, but a change
/// to start-up code can affect any of them.
pub(super) fn clients(builder: &SelectionBuilder, impact: &Impact) -> Option<IndirectLink> {
    let head = impact.head();
    let senders: Vec<SymbolId> = head.symbols_with(Traits::CALLS_SERVER).filter(|&id| head.serves_tests(id)).collect();
    let changed =
        || changed_code(impact).chain(impact.files().iter().filter(|file| file.role == FileRole::Dependencies));
    if senders.is_empty() || changed().all(|file| file.role == FileRole::Dependencies && file.readers.is_empty()) {
        return None;
    }
    let mut clients = head.tests_calling(senders.into_iter());
    clients.retain(|test| !builder.has(test));
    if clients.is_empty() {
        return None;
    }
    let known: FxHashSet<usize> = head.tests_with_known_requests().iter().map(|test| builder.place(test)).collect();
    let starts_otherwise = changed_code(impact).any(|file| changes_start_up(impact, file));
    clients
        .retain(|test| (starts_otherwise || !known.contains(&builder.place(test))) && !head.runs_production_code(test));
    if clients.is_empty() {
        return None;
    }
    Some(IndirectLink {
        reason: SelectionReason::CallsServer.to_string(),
        files: changed().map(|file| file.path().clone()).collect(),
        tests: clients.iter().map(|test| builder.place(test)).collect(),
    })
}

/// Whether the change affects start-up: no endpoint reaches it, but code that registers routes does.
fn changes_start_up(impact: &Impact, file: &FileImpact) -> bool {
    let head = impact.head();
    let mut causes = impact.endpoints().iter().flat_map(|endpoint| &endpoint.causes);
    let registering: FxHashSet<FileId> = head.routes().registrations.iter().map(|position| position.file).collect();
    !registering.is_empty()
        && !causes.any(|cause| cause.file == *file.path())
        && head.dependents(file.changed.iter().copied()).iter().any(|id| registering.contains(&id.file))
}

/// If a selected test leaves shared state behind, also selects the other tests in its file. The selected test could
/// pass and still make them fail.
pub(super) fn pick_tests_sharing_state(builder: &mut SelectionBuilder, impact: &Impact) {
    let head = impact.head();
    let sharing = files_sharing_state(head, |position| builder.has(&head.tests()[position]));
    for (first, positions) in sharing {
        builder.add_positions(SelectionReason::SharesState { test: &first.id.name }, positions);
    }
}

/// For each file in which a selected test leaves state behind: that test, and the positions of all the file's tests.
pub(super) fn files_sharing_state(head: &Index, is_selected: impl Fn(usize) -> bool) -> Vec<(&Test, Range<usize>)> {
    let shares =
        |test: &Test| [test.symbol, test.suite].iter().any(|&id| head.symbol(id).traits.contains(Traits::SHARES_STATE));
    let mut files: Vec<FileId> = head.symbols_with(Traits::SHARES_STATE).map(|id| id.file).collect();
    files.dedup();
    let mut found = Vec::new();
    for file in files {
        let tests = head.tests_in(head.path(file));
        let Some(start) = tests.first().and_then(|test| head.tests().element_offset(test)) else { continue };
        let first = tests.iter().enumerate().find(|&(at, test)| is_selected(start + at) && shares(test));
        if let Some((_, test)) = first {
            found.push((test, start..start + tests.len()));
        }
    }
    found
}

/// Returns a reason to run the whole suite if the change can affect tests that Sprag cannot list.
pub(super) fn unlisted_tests(impact: &Impact) -> Option<String> {
    let head = impact.head();
    if let Some(test) = unread_test(impact) {
        return Some(WideningReason::UnreadLanguage { example: test }.to_string());
    }
    let by_place = head.sources().filter(|&file| contains_any(head.path(file).as_str(), CONVENTIONS.step_folders));
    let steps: FxHashSet<FileId> = head.symbols_with(Traits::BINDS_STEPS).map(|id| id.file).chain(by_place).collect();
    let changed = impact.files().iter().flat_map(|file| file.changed.iter().copied());
    let reached = (!steps.is_empty()).then(|| head.dependents(changed))?;
    let senders = head.symbols_with(Traits::CALLS_SERVER).filter(|_| changed_code(impact).next().is_some());
    let file = reached.into_iter().chain(senders).map(|id| id.file).find(|file| steps.contains(file))?;
    Some(WideningReason::UnlistedScenarios { steps: head.path(file) }.to_string())
}

/// Finds a test in a language that Sprag does not parse, in the same build as the changed code.
fn unread_test(impact: &Impact) -> Option<&RepoPath> {
    let (head, mut searched) = (impact.head(), FxHashSet::default());
    changed_code(impact).find_map(|file| {
        let siblings = head.language(head.file(file.path().as_str())?)?.unparsed_sibling_languages()?;
        let holds =
            |folder, name| RepoPath::new(folder).join(name).is_some_and(|at| head.snapshot().contains(at.as_str()));
        let builds =
            file.path().ancestors().filter(|folder| siblings.build_files.iter().any(|name| holds(*folder, name)));
        let build = Some(builds.last().unwrap_or_default()).filter(|build| searched.insert(*build))?;
        head.snapshot().under(build).iter().map(|entry| &entry.path).find(|path| {
            siblings.extensions.contains(&path.extension())
                && FileRole::of(path) == FileRole::Test
                && !(siblings.is_test_data)(path)
        })
    })
}
