//! Recognises a renamed or moved test by its body.

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::engine::index::Index;
use crate::engine::model::{RepoPath, TestId};

/// Short tests resemble each other, so a test with a different name must be very similar to match.
const ALIKE_WHEN_RENAMED: f64 = 0.8;
const ALIKE_WHEN_MOVED: f64 = 0.5;
/// Past this many candidates, only tests with the same name or the same body are compared.
const MAX_COMPARISONS: usize = 250_000;

/// The sorted hashes of all adjacent token pairs, leaving out the test's own name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Body(Vec<u64>);

impl Body {
    fn new(source: &str, name: &str) -> Self {
        let source = source.replacen(name, "", 1).replace('\'', "\"");
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let mut tokens = Vec::new();
        for piece in source.split_inclusive(|letter| !is_word(letter)) {
            let word = piece.trim_end_matches(|letter| !is_word(letter));
            let parts = [word, piece[word.len()..].trim()].into_iter().filter(|part| !part.is_empty());
            tokens.extend(parts.map(|part| xxh3_64(part.as_bytes())));
        }
        let mut pairs: Vec<u64> = tokens.windows(2).map(|pair| pair[0].rotate_left(1) ^ pair[1]).collect();
        pairs.sort_unstable();
        Self(pairs)
    }

    /// Dice's coefficient, from 0 to 1.
    fn likeness(&self, other: &Self) -> f64 {
        let (mut own, mut others, mut shared) = (0, 0, 0);
        while let (Some(a), Some(b)) = (self.0.get(own), other.0.get(others)) {
            shared += usize::from(a == b);
            own += usize::from(a <= b);
            others += usize::from(b <= a);
        }
        (2 * shared) as f64 / (self.0.len() + other.0.len()).max(1) as f64
    }
}

/// The bodies of one commit's tests.
pub(crate) struct Bodies<'a> {
    index: &'a Index,
    sources: FxHashMap<RepoPath, String>,
}

impl<'a> Bodies<'a> {
    pub fn new(index: &'a Index) -> Self {
        Self { index, sources: FxHashMap::default() }
    }

    pub fn of(&mut self, id: &TestId) -> Option<Body> {
        let symbol = self.index.test(id)?.symbol;
        let (file, bytes) = (self.index.path(symbol.file), &self.index.symbol(symbol).bytes);
        let source = self
            .sources
            .entry(file.clone())
            .or_insert_with(|| self.index.snapshot().text(file.as_str()).unwrap_or_default());
        Some(Body::new(source.get(bytes.start as usize..bytes.end as usize)?, &id.name))
    }

    /// Matches the tests that exist only in this commit (`gone`) to those that exist only in the other (`come`),
    /// starting with the most similar pairs.
    pub fn renamed(&mut self, gone: Vec<&TestId>, other: &mut Self, come: Vec<&TestId>) -> Vec<(TestId, TestId)> {
        if gone.is_empty() || come.is_empty() {
            return Vec::new();
        }
        let gone: Vec<_> = gone.into_iter().map(|id| (id, self.of(id))).collect();
        let come: Vec<_> = come.into_iter().map(|id| (id, other.of(id))).collect();
        let is_thorough = gone.len() * come.len() <= MAX_COMPARISONS;
        let mut candidates = Vec::new();
        for (old, old_body) in &gone {
            for (new, new_body) in &come {
                let has_same_name = old.name == new.name;
                let likeness = match (old_body, new_body) {
                    (Some(a), Some(b)) if is_thorough || has_same_name || a == b => a.likeness(b),
                    (None, None) if has_same_name && old.groups == new.groups => ALIKE_WHEN_MOVED,
                    _ => continue,
                };
                if likeness >= if has_same_name { ALIKE_WHEN_MOVED } else { ALIKE_WHEN_RENAMED } {
                    let kinship =
                        (has_same_name, (likeness * 1000.0) as u32, old.groups == new.groups, old.file == new.file);
                    candidates.push((std::cmp::Reverse(kinship), *old, *new));
                }
            }
        }
        candidates.sort();
        let (mut old_taken, mut new_taken) = (FxHashSet::default(), FxHashSet::default());
        candidates.retain(|(_, old, new)| !old_taken.contains(old) && new_taken.insert(*new) && old_taken.insert(*old));
        candidates.into_iter().map(|(_, old, new)| (old.clone(), new.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn two_short_tests_of_one_function_are_not_one_test() {
        let empty = Body::new("def test_empty():\n    assert total([]) == 0", "test_empty");
        let refund = Body::new("def test_refund():\n    assert total([5, -5]) == 0", "test_refund");
        assert!(empty.likeness(&refund) < ALIKE_WHEN_RENAMED);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn name_quotes_and_layout_do_not_count(body in r"[aé1_ ('=\n]{0,30}") {
            let old = Body::new(&format!("def test_old(): {body}"), "test_old");
            let new = Body::new(&format!("def test_new( ):\n\t{}", body.replace(' ', "  ").replace('\'', "\"")), "test_new");
            prop_assert_eq!(old.likeness(&new), 1.0);
        }
    }
}
