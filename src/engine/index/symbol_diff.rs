//! Which symbols differ between two versions of a file. Comments and layout do not count.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::syntax::facts::{Binding, Facts, Name, Receiver, Role, SymbolKind, Traits};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct SymbolDiff {
    /// Symbols of the new version that were added or edited, and statements that were reordered.
    pub changed: Vec<u32>,
    /// Symbols of the old version that were edited or removed.
    pub replaced: Vec<u32>,
    /// The symbols in `replaced` that do not exist in the new version.
    pub removed: Vec<u32>,
    /// The symbols in `replaced` whose new version is no longer registered with something, or no longer runs
    /// automatically.
    pub detached: Vec<u32>,
}

/// Hashes each symbol's identity: its name and its ancestors' names. A statement has no name, so its tokens are used.
fn identities(facts: &Facts) -> Vec<u64> {
    let mut identities: Vec<u64> = Vec::with_capacity(facts.symbols.len());
    for symbol in &facts.symbols {
        let parent = identities.get(symbol.parent as usize);
        identities.push(match symbol.kind {
            SymbolKind::Statement => FxBuildHasher.hash_one((parent, symbol.digest)),
            _ => FxBuildHasher.hash_one((parent, facts.text(symbol.label))),
        });
    }
    identities
}

/// Returns the indices of the items in `these` that are missing from `those`, treating both as multisets.
fn surplus<T: Copy + Eq + std::hash::Hash>(these: &[T], those: &[T]) -> Vec<u32> {
    let mut available: FxHashMap<T, usize> = FxHashMap::default();
    those.iter().for_each(|&item| *available.entry(item).or_default() += 1);
    let mut take = |item| available.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1);
    (0..).zip(these).filter(|(_, item)| take(*item).is_none()).map(|(at, _)| at).collect()
}

/// Compares two versions of a file. If the file `runs_top_down`, a reordering that affects loading marks the whole
/// module as changed.
pub(super) fn diff(old: &Facts, new: &Facts, runs_top_down: bool) -> SymbolDiff {
    let [old_ids, new_ids] = [old, new].map(identities);
    let versions = |facts: &Facts, ids: &[u64]| -> Vec<(u64, u64)> {
        ids.iter().copied().zip(facts.symbols.iter().map(|symbol| symbol.digest)).collect()
    };
    let (old_versions, new_versions) = (versions(old, &old_ids), versions(new, &new_ids));
    let (replaced, mut changed) = (surplus(&old_versions, &new_versions), surplus(&new_versions, &old_versions));

    let kept_statements = |facts: &Facts, ids: &[u64], others: &[u32]| -> Vec<(u32, u64)> {
        let is_kept = |at: &u32| facts.symbol(*at).kind == SymbolKind::Statement && others.binary_search(at).is_err();
        (0..ids.len() as u32).filter(is_kept).map(|at| (at, ids[at as usize])).collect()
    };
    let (before, after) = (kept_statements(old, &old_ids, &replaced), kept_statements(new, &new_ids, &changed));
    changed.extend(before.iter().zip(&after).filter(|(before, after)| before.1 != after.1).map(|(_, after)| after.0));
    let new_places: FxHashMap<u64, u32> = new_ids.iter().copied().zip(0..).collect();
    let successor = |at: u32| new_places.get(&old_ids[at as usize]).copied();
    if runs_top_down && reordering_affects_loading(old, new, &successor) {
        changed.push(0);
    }
    changed.sort_unstable();

    // If several symbols share a name, only those that were replaced can have been removed.
    let ids_of = |places: &[u32], ids: &[u64]| -> Vec<u64> { places.iter().map(|&at| ids[at as usize]).collect() };
    let gone = surplus(&ids_of(&replaced, &old_ids), &ids_of(&changed, &new_ids));
    let is_detached =
        |at: &u32| successor(*at).is_some_and(|now| !surplus(&ties(old, *at), &ties(new, now)).is_empty());
    let detached = replaced.iter().copied().filter(is_detached).collect();
    SymbolDiff { removed: gone.into_iter().map(|at| replaced[at as usize]).collect(), changed, replaced, detached }
}

/// Lists the ways in which other code can depend on a symbol without naming it, such as registration or inheritance.
fn ties(facts: &Facts, at: u32) -> Vec<(Option<Name>, u32)> {
    let uses = facts.uses_of(at).iter().filter(|used| matches!(used.role, Role::Extends | Role::Inherits));
    let unasked = facts.symbol(at).traits & (Traits::RUNS_AUTOMATICALLY | Traits::FIXTURE);
    let names =
        uses.map(|used| facts.paths[used.path as usize].name).chain(facts.reverse_relations(at).map(|(_, name)| name));
    names.map(|name| (Some(name), 0)).chain(unasked.iter().map(|one| (None, one.bits()))).collect()
}

/// Whether a definition moved below code that needs it at load time, or an import moved past code with side effects.
fn reordering_affects_loading(old: &Facts, new: &Facts, successor: &impl Fn(u32) -> Option<u32>) -> bool {
    let top: Vec<u32> = old.children(0).collect();
    // Ignore symbols that share a name, since their old and new positions cannot be matched.
    let mut namesakes: FxHashMap<u32, u32> = FxHashMap::default();
    top.iter().filter_map(|&at| successor(at)).for_each(|now| *namesakes.entry(now).or_default() += 1);
    let kept = top.iter().filter_map(|&at| Some((at, successor(at).filter(|now| namesakes[now] == 1)?)));
    let kept: Vec<(u32, u32)> = kept.collect();
    if kept.is_sorted_by_key(|&(_, now)| now) {
        return false;
    }
    let is_import = |at: u32| new.symbol(at).kind == SymbolKind::Import;
    let is_crossed = |first: u32, second: u32| match (is_import(first), is_import(second)) {
        (true, _) if has_effects(new, second) => true,
        (_, true) if has_effects(new, first) => true,
        _ => needs_on_load(new, second, new.symbol(first).name),
    };
    kept.iter().enumerate().any(|(place, &(_, first))| {
        kept[place + 1..].iter().any(|&(_, second)| second < first && is_crossed(first, second))
    })
}

/// Whether a symbol has side effects at load time: a statement that runs, a wildcard import, or an import that binds
/// nothing.
fn has_effects(facts: &Facts, at: u32) -> bool {
    let (symbol, mut imports) = (facts.symbol(at), facts.imports.iter());
    let binds_a_name = || {
        let mut named = facts.imports.iter().filter(|import| import.binding == Binding::Name);
        named.any(|import| facts.symbol(import.symbol).lines == symbol.lines)
    };
    match symbol.kind {
        SymbolKind::Statement => symbol.traits.contains(Traits::RUNS_ON_LOAD),
        SymbolKind::Import => {
            imports.any(|import| import.symbol == at && import.binding != Binding::Name) && !binds_a_name()
        }
        _ => false,
    }
}

fn needs_on_load(facts: &Facts, at: u32, name: Name) -> bool {
    let is_deferred = facts.symbol(at).kind == SymbolKind::Function;
    facts.uses_of(at).iter().filter(|used| !is_deferred || used.role == Role::Extends).any(|used| {
        facts.steps_back(used.path).last().is_some_and(|first| (first.on, first.name) == (Receiver::Scope, name))
    })
}
