//! Which symbols differ between two versions of a file. Comments, layout and the order of definitions do not count.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::languages::facts::{Facts, SymbolKind};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct SymbolDiff {
    /// New symbols that are added, edited or, if they are statements, reordered.
    pub changed: Vec<u32>,
    /// Old symbols that are edited or gone.
    pub replaced: Vec<u32>,
    /// Those of `replaced` that have no successor.
    pub removed: Vec<u32>,
}

/// What each symbol is known by: its name and its parents'. A statement has no name, and is known by its tokens.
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

/// The places in `these` of the items that `those` lacks, counting repeats.
fn surplus<T: Copy + Eq + std::hash::Hash>(these: &[T], those: &[T]) -> Vec<u32> {
    let mut available: FxHashMap<T, usize> = FxHashMap::default();
    those.iter().for_each(|&item| *available.entry(item).or_default() += 1);
    let mut take = |item| available.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1);
    (0..).zip(these).filter(|(_, item)| take(*item).is_none()).map(|(at, _)| at).collect()
}

pub(super) fn diff(old: &Facts, new: &Facts) -> SymbolDiff {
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
    changed.sort_unstable();

    // Of several symbols with one name, those that were replaced are the ones that may be gone.
    let ids_of = |places: &[u32], ids: &[u64]| -> Vec<u64> { places.iter().map(|&at| ids[at as usize]).collect() };
    let gone = surplus(&ids_of(&replaced, &old_ids), &ids_of(&changed, &new_ids));
    SymbolDiff { removed: gone.into_iter().map(|at| replaced[at as usize]).collect(), changed, replaced }
}
