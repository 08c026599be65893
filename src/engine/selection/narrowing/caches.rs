//! Detects caches in the code under test. Cached code runs only for the first test that needs it, so coverage misses
//! the later tests that use its result.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::Body;
use super::{Measured, own_objects};
use crate::engine::index::{Index, SymbolId};
use crate::engine::languages::caching::{Store, names_a_cache};
use crate::engine::model::coverage::Footprint;
use crate::engine::repo::RepoError;
use crate::engine::selection::builder::SelectionBuilder;
use crate::engine::syntax::facts::{Name, NoteKind, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;
use crate::engine::wording::SelectionReason;

/// A symbol of the base that caches a result.
#[derive(Clone, Copy)]
pub(super) enum Cache {
    /// A decorator or wrapper returns the cached result without running the function, so coverage misses its callers.
    Wrapped(SymbolId),
    /// The function looks up its own earlier result, so every caller covers some of its lines.
    Memoizing(SymbolId),
}

/// Returns the caches that some test went through on its way to one of these functions.
pub(super) fn in_front_of(measured: &Measured, bodies: &[Body]) -> Result<Vec<Cache>, RepoError> {
    let base = measured.impact.base();
    let ran_a_body = |ran: &&Footprint| bodies.iter().any(|body| ran.ran(base.path(body.symbol.file), &body.lines));
    let mut along = Footprint::default();
    measured.map.tests.values().filter(ran_a_body).for_each(|footprint| along.add(footprint));
    if along.files.is_empty() {
        return Ok(Vec::new());
    }
    let mut candidates = base.dependents(bodies.iter().map(|body| body.symbol));
    candidates.retain(|&id| base.symbol(id).kind == SymbolKind::Value || has_run(base, id, &along));
    among(measured, callers(base, bodies, candidates))
}

/// Returns the caches that were run by the tests whose combined coverage is `along`.
pub(super) fn run_by(measured: &Measured, along: &Footprint) -> Result<Vec<Cache>, RepoError> {
    let base = measured.impact.base();
    let files = along.files.keys().filter_map(|path| base.file(path.as_str()));
    let symbols =
        files.flat_map(|file| (0..base.facts(file).symbols.len() as u32).map(move |symbol| SymbolId { file, symbol }));
    among(measured, symbols.filter(|&id| has_run(base, id, along)).collect())
}

pub(super) fn pick_users(builder: &mut SelectionBuilder, measured: &Measured, cache: Cache) -> Result<(), RepoError> {
    let base = measured.impact.base();
    let (Cache::Wrapped(id) | Cache::Memoizing(id)) = cache;
    let name = base.name(id);
    let reason = SelectionReason::UsesCache { name: &name };
    match cache {
        Cache::Wrapped(_) => {
            let independent = own_objects::tests_without_shared_instances(measured, id)?;
            let users = base.tests_reaching([id]);
            builder
                .add_named(reason, users.iter().map(|(test, _)| &test.id).filter(|test| !independent.contains(test)));
        }
        Cache::Memoizing(_) => measured.pick_where(builder, reason, |footprint| has_run(base, id, footprint)),
    }
    Ok(())
}

/// Whether a symbol is a property. A cached one keeps its value only as long as its object lives.
pub(super) fn is_property(base: &Index, id: SymbolId) -> bool {
    marks(base, id).any(|mark| mark.contains("property"))
}

pub(super) fn has_run(base: &Index, id: SymbolId, footprint: &Footprint) -> bool {
    base.symbol(id).is_function() && footprint.ran(base.path(id.file), &base.symbol(id).lines)
}

fn marks(base: &Index, id: SymbolId) -> impl Iterator<Item = &str> {
    let facts = base.facts(id.file);
    facts.notes_of(id.symbol).iter().filter(|note| note.kind == NoteKind::Mark).map(|note| facts.text(note.text))
}

/// Returns the functions, and the candidates that refer to or contain one of them, directly or transitively.
pub(super) fn callers(base: &Index, bodies: &[Body], candidates: Vec<SymbolId>) -> Vec<SymbolId> {
    let mut naming: FxHashMap<Name, Vec<SymbolId>> = FxHashMap::default();
    for &id in &candidates {
        let facts = base.facts(id.file);
        for step in facts.uses_of(id.symbol).iter().flat_map(|used| facts.steps_back(used.path)) {
            naming.entry(step.name).or_default().push(id);
        }
    }
    let mut pending: Vec<SymbolId> = bodies.iter().map(|body| body.symbol).collect();
    let mut found = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if !found.insert(id) {
            continue;
        }
        let symbol = base.symbol(id);
        let parent = SymbolId { symbol: symbol.parent, ..id };
        pending.extend(naming.remove(&symbol.name).unwrap_or_default());
        match base.symbol(parent).kind {
            SymbolKind::Module | SymbolKind::Namespace => {}
            // A constructor is called by its type's name.
            SymbolKind::Type => pending.extend(symbol.traits.contains(Traits::IMPLICIT).then_some(parent)),
            _ => pending.push(parent),
        }
    }
    found.into_iter().collect()
}

pub(super) fn among(measured: &Measured, mut symbols: Vec<SymbolId>) -> Result<Vec<Cache>, RepoError> {
    let base = measured.impact.base();
    symbols.sort_unstable();
    let files: Vec<FileId> = symbols.chunk_by(|a, b| a.file == b.file).map(|of_file| of_file[0].file).collect();
    // Load the files' facts in parallel before they are needed one by one.
    files.par_iter().try_for_each(|&file| base.caching(file).map(drop))?;
    let mut caches = Vec::new();
    for id in symbols {
        let caching = base.caching(id.file)?;
        let mut wrappers: Vec<&str> = Vec::new();
        if base.symbol(id).kind == SymbolKind::Value {
            wrappers.extend(caching.wrapper_of(id.symbol));
        } else {
            wrappers.extend(marks(base, id).filter_map(|mark| mark.split('(').next()));
        }
        let mut is_wrapped = false;
        for wrapper in wrappers {
            is_wrapped = is_wrapped || is_cache(base, id.file, wrapper)?;
        }
        if is_wrapped {
            caches.push(Cache::Wrapped(id));
        } else if caching.stores_of(id.symbol).any(|store| outlives_a_test(measured, id, store)) {
            caches.push(Cache::Memoizing(id));
        }
    }
    Ok(caches)
}

/// Whether a decorator or wrapper caches results. Checks its name (the end of `written`), then its original name if it
/// is imported under an alias, then its code.
fn is_cache(base: &Index, file: FileId, written: &str) -> Result<bool, RepoError> {
    if names_a_cache(written) {
        return Ok(true);
    }
    let path = written.trim_end().rsplit([' ', '=', '@']).next().unwrap_or_default();
    let names: Vec<&str> = path.split('.').collect();
    let meaning = base.look_up(file, &names);
    if let Some(import) = meaning.import
        && names.len() == 1
        && base.caching(file)?.renames_a_cache(import)
    {
        return Ok(true);
    }
    for id in meaning.symbols {
        let may_wrap = written.starts_with('@') || base.symbol(id).kind == SymbolKind::Function;
        if may_wrap && base.keeps_a_result(id)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the stored value is shared between tests. A per-object cache is not, if every test fills it again.
fn outlives_a_test(measured: &Measured, id: SymbolId, store: Store) -> bool {
    let base = measured.impact.base();
    let (path, line) = (base.path(id.file), base.symbol(id).lines.start + store.line);
    let users = || measured.map.tests.values().filter(|footprint| has_run(base, id, footprint));
    let has_stored = |footprint: &Footprint| footprint.ran(path, &(line..line + 1));
    !store.runs_once || (users().any(has_stored) && !users().all(has_stored))
}
