//! Delta debugging (ddmin): shrinks a set, such as the hunks of a commit, to the items that a result depends on.

use std::collections::HashSet;

/// Returns a subset of `all` for which `suffices` is true, and from which no single item can be removed. It must be
/// true for `all` itself.
pub(super) fn minimise<E>(
    all: Vec<usize>,
    mut suffices: impl FnMut(&[usize]) -> Result<bool, E>,
) -> Result<Vec<usize>, E> {
    let mut kept = all;
    let mut pieces = 2;
    let mut tried = HashSet::new();
    'smaller: while kept.len() > 1 {
        let bound = |piece: usize| piece * kept.len() / pieces;
        let subsets = (0..pieces).map(|piece| (kept[bound(piece)..bound(piece + 1)].to_vec(), 2));
        let complements =
            (0..pieces).map(|piece| ([&kept[..bound(piece)], &kept[bound(piece + 1)..]].concat(), pieces - 1));
        for (trial, next_pieces) in subsets.chain(complements).collect::<Vec<_>>() {
            if tried.insert(trial.clone()) && suffices(&trial)? {
                (pieces, kept) = (next_pieces.max(2).min(trial.len()), trial);
                continue 'smaller;
            }
        }
        if pieces == kept.len() {
            break;
        }
        pieces = (pieces * 2).min(kept.len());
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn exactly_the_guilty_are_left(guilty in prop::collection::btree_set(0..20usize, 1..5), more in 0..20usize) {
            let suffices = |trial: &[usize]| Ok::<_, ()>(guilty.iter().all(|part| trial.contains(part)));
            prop_assert_eq!(minimise((0..20 + more).collect(), suffices), Ok(Vec::from_iter(guilty.clone())));
        }
    }
}
