//! Solves set cover: finds the fewest sets that cover all elements, breaking ties by cost.
//!
//! The problem is NP-hard, but after the obvious choices are made, real suites split into small independent pieces, and
//! each is searched exhaustively. The search is limited by steps, not time, so its result is deterministic.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

const STEPS_FOR_A_PIECE: usize = 2_000_000;
const STEPS_IN_ALL: usize = 20_000_000;

#[derive(Clone, Debug)]
pub struct Candidate {
    /// The caller's identifier for the set. Ties go to the lower key.
    pub key: usize,
    /// Sorted.
    pub elements: Vec<usize>,
    pub cost: usize,
}

pub struct Cover {
    pub keys: Vec<usize>,
    /// False if the search ran out of steps. All elements are still covered, but a smaller cover may exist.
    pub is_fewest: bool,
}

pub fn fewest(mut candidates: Vec<Candidate>) -> Cover {
    let mut cover = Cover { keys: take_obvious(&mut candidates), is_fewest: true };
    let mut steps_left = STEPS_IN_ALL;
    for piece in pieces(candidates) {
        let allowed = steps_left.min(STEPS_FOR_A_PIECE);
        let mut search = Search::new(&piece, allowed);
        search.extend();
        steps_left -= allowed - search.steps_left;
        cover.is_fewest &= search.steps_left > 0;
        cover.keys.extend(search.best.iter().map(|&at| piece[at].key));
    }
    cover.keys.sort_unstable();
    cover
}

/// For each element, the indices of the candidates that contain it.
fn holders(candidates: &[Candidate]) -> Vec<Vec<usize>> {
    let count = candidates.iter().filter_map(|candidate| candidate.elements.last()).max().map_or(0, |last| last + 1);
    let mut holders = vec![Vec::new(); count];
    for (at, candidate) in candidates.iter().enumerate() {
        candidate.elements.iter().for_each(|&element| holders[element].push(at));
    }
    holders
}

/// Repeatedly drops each set that is contained in a set that costs no more, and takes each set that is the only one to
/// cover some element. Returns the keys taken.
fn take_obvious(candidates: &mut Vec<Candidate>) -> Vec<usize> {
    let mut taken = Vec::new();
    loop {
        candidates.retain(|candidate| !candidate.elements.is_empty());
        candidates.sort_by_key(|candidate| (candidate.cost, Reverse(candidate.elements.len()), candidate.key));
        let mut holders = vec![Vec::new(); holders(candidates).len()];
        let mut kept: Vec<Candidate> = Vec::new();
        for candidate in candidates.drain(..) {
            let holds_all =
                |&at: &usize| candidate.elements.iter().all(|one| kept[at].elements.binary_search(one).is_ok());
            let rivals = candidate.elements.iter().map(|&element| &holders[element]).min_by_key(|rivals| rivals.len());
            if !rivals.is_some_and(|rivals: &Vec<usize>| rivals.iter().any(holds_all)) {
                candidate.elements.iter().for_each(|&element| holders[element].push(kept.len()));
                kept.push(candidate);
            }
        }
        let mut is_covered = vec![false; holders.len()];
        for (element, holders) in holders.iter().enumerate() {
            if let ([only], false) = (&holders[..], is_covered[element]) {
                taken.push(kept[*only].key);
                kept[*only].elements.iter().for_each(|&element| is_covered[element] = true);
            }
        }
        *candidates = kept;
        if !is_covered.contains(&true) {
            return taken;
        }
        candidates.iter_mut().for_each(|candidate| candidate.elements.retain(|&element| !is_covered[element]));
    }
}

/// Splits the candidates into independent groups that share no element. Each group's elements are renumbered from 0.
fn pieces(candidates: Vec<Candidate>) -> Vec<Vec<Candidate>> {
    let mut holders = holders(&candidates);
    let mut left: Vec<Option<Candidate>> = candidates.into_iter().map(Some).collect();
    let mut pieces = Vec::new();
    for first in 0..left.len() {
        let (mut piece, mut waiting, mut numbers) = (Vec::new(), vec![first], BTreeMap::new());
        while let Some(at) = waiting.pop() {
            let Some(mut candidate) = left[at].take() else { continue };
            for element in &mut candidate.elements {
                waiting.append(&mut holders[*element]);
                let next = numbers.len();
                *element = *numbers.entry(*element).or_insert(next);
            }
            candidate.elements.sort_unstable();
            piece.push(candidate);
        }
        piece.sort_by_key(|candidate| (candidate.cost, candidate.key));
        pieces.extend((!piece.is_empty()).then_some(piece));
    }
    pieces
}

/// Branch and bound over candidates sorted by cost, starting from the greedy answer.
struct Search<'a> {
    candidates: &'a [Candidate],
    holders: Vec<Vec<usize>>,
    /// The elements, starting with those that the fewest candidates contain.
    elements: Vec<usize>,
    /// For each element, how many of the chosen candidates contain it.
    times_covered: Vec<usize>,
    chosen: Vec<usize>,
    best: Vec<usize>,
    steps_left: usize,
}

impl<'a> Search<'a> {
    fn new(candidates: &'a [Candidate], steps_left: usize) -> Self {
        let holders = holders(candidates);
        let mut elements: Vec<usize> = (0..holders.len()).collect();
        elements.sort_by_key(|&element| holders[element].len());
        let times_covered = vec![0; holders.len()];
        let mut search =
            Self { candidates, holders, elements, times_covered, chosen: Vec::new(), best: Vec::new(), steps_left };
        search.best = search.greedy();
        search
    }

    fn greedy(&mut self) -> Vec<usize> {
        let mut queue: BinaryHeap<_> = (0..self.candidates.len()).map(|at| (self.gain(at), Reverse(at))).collect();
        let mut chosen = Vec::new();
        while let Some((promised, Reverse(at))) = queue.pop() {
            match self.gain(at) {
                0 => {}
                gain if gain < promised => queue.push((gain, Reverse(at))),
                _ => {
                    self.count(at, 1);
                    chosen.push(at);
                }
            }
        }
        self.without_spares(chosen)
    }

    /// Removes redundant sets from a cover. `times_covered` must reflect the cover on entry, and is reset to zero.
    fn without_spares(&mut self, mut cover: Vec<usize>) -> Vec<usize> {
        cover.sort_unstable_by_key(|&at| Reverse(at));
        cover.retain(|&at| {
            let is_spare = self.candidates[at].elements.iter().all(|&element| self.times_covered[element] > 1);
            if is_spare {
                self.count(at, -1);
            }
            !is_spare
        });
        self.times_covered.fill(0);
        cover
    }

    fn extend(&mut self) {
        let Some(&element) = self.elements.iter().find(|&&element| self.times_covered[element] == 0) else {
            if self.price(&self.chosen) < self.price(&self.best) {
                self.best = self.chosen.clone();
            }
            return;
        };
        if self.lowest_price() >= self.price(&self.best) {
            return;
        }
        let mut options = self.holders[element].clone();
        options.sort_by_cached_key(|&at| Reverse(self.gain(at)));
        for at in options {
            if self.steps_left == 0 {
                return;
            }
            self.chosen.push(at);
            self.count(at, 1);
            self.extend();
            self.count(at, -1);
            self.chosen.pop();
        }
    }

    /// A lower bound on the final count and cost: uncovered elements that share no candidate each need a set of their
    /// own.
    fn lowest_price(&mut self) -> (usize, usize) {
        let (mut count, mut cost) = self.price(&self.chosen);
        let mut is_used = vec![false; self.candidates.len()];
        let mut steps = self.elements.len();
        for holders in
            self.elements.iter().filter(|&&open| self.times_covered[open] == 0).map(|&open| &self.holders[open])
        {
            steps += holders.len();
            if !holders.iter().any(|&at| is_used[at]) {
                holders.iter().for_each(|&at| is_used[at] = true);
                (count, cost) = (count + 1, cost + self.candidates[holders[0]].cost);
            }
        }
        self.steps_left = self.steps_left.saturating_sub(steps);
        (count, cost)
    }

    fn price(&self, cover: &[usize]) -> (usize, usize) {
        (cover.len(), cover.iter().map(|&at| self.candidates[at].cost).sum())
    }

    fn gain(&self, at: usize) -> usize {
        self.candidates[at].elements.iter().filter(|&&element| self.times_covered[element] == 0).count()
    }

    fn count(&mut self, at: usize, change: isize) {
        for &element in &self.candidates[at].elements {
            self.times_covered[element] = self.times_covered[element].saturating_add_signed(change);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn candidates(sets: impl IntoIterator<Item = (BTreeSet<usize>, usize)>) -> Vec<Candidate> {
        let numbered = sets.into_iter().enumerate();
        numbered
            .map(|(key, (elements, cost))| Candidate { key, elements: elements.into_iter().collect(), cost })
            .collect()
    }

    fn covered(all: &[Candidate], keys: &[usize]) -> BTreeSet<usize> {
        keys.iter().flat_map(|&key| all[key].elements.clone()).collect()
    }

    #[test]
    fn a_tangle_too_large_to_search_is_still_covered() {
        let mut random = fastrand::Rng::with_seed(1);
        let all = candidates((0..900).map(|_| ((0..3).map(|_| random.usize(0..300)).collect(), 0)));
        let cover = fewest(all.clone());
        assert!(!cover.is_fewest && cover.keys.len() < 130, "{}", cover.keys.len());
        assert_eq!(covered(&all, &cover.keys), covered(&all, &Vec::from_iter(0..900)));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_other_choice_is_smaller_or_cheaper(
            sets in prop::collection::vec((prop::collection::btree_set(0..8usize, 0..5), 0..3usize), 0..10),
        ) {
            let all = candidates(sets);
            let everything = covered(&all, &Vec::from_iter(0..all.len()));
            let price = |keys: &[usize]| (keys.len(), keys.iter().map(|&key| all[key].cost).sum::<usize>());
            let choices = (0..1 << all.len()).map(|bits| (0..all.len()).filter(|key| bits >> key & 1 == 1).collect::<Vec<_>>());
            let best = choices.filter(|keys| covered(&all, keys) == everything).map(|keys| price(&keys)).min();
            let cover = fewest(all.clone());
            prop_assert_eq!((covered(&all, &cover.keys), Some(price(&cover.keys)), cover.is_fewest), (everything, best, true));
            prop_assert_eq!(fewest(all.into_iter().rev().collect()).keys, cover.keys);
        }
    }
}
