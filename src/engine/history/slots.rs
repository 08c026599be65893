//! A compact set of mostly consecutive numbers.

use serde::{Deserialize, Serialize};

/// Serialised with run-length encoding: alternating lengths of gaps and ranges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<u32>", into = "Vec<u32>")]
pub(super) struct Slots {
    /// The start and end of each range, in ascending order.
    bounds: Vec<u32>,
}

impl Slots {
    pub fn is_empty(&self) -> bool {
        self.bounds.is_empty()
    }

    pub fn len(&self) -> usize {
        self.bounds.as_chunks().0.iter().map(|&[start, end]| (end - start) as usize).sum()
    }

    pub fn contains(&self, slot: u32) -> bool {
        self.bounds.partition_point(|&bound| bound <= slot) % 2 == 1
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.bounds.as_chunks().0.iter().flat_map(|&[start, end]| start..end)
    }
}

impl FromIterator<u32> for Slots {
    fn from_iter<I: IntoIterator<Item = u32>>(slots: I) -> Self {
        let mut slots: Vec<u32> = slots.into_iter().collect();
        slots.sort_unstable();
        let stretches = slots.chunk_by(|a, b| b - a <= 1);
        Self { bounds: stretches.flat_map(|stretch| [stretch[0], stretch[stretch.len() - 1] + 1]).collect() }
    }
}

impl From<Vec<u32>> for Slots {
    fn from(mut lengths: Vec<u32>) -> Self {
        for at in 1..lengths.len() {
            lengths[at] = lengths[at].saturating_add(lengths[at - 1]);
        }
        Self { bounds: lengths }
    }
}

impl From<Slots> for Vec<u32> {
    fn from(Slots { mut bounds }: Slots) -> Self {
        for at in (1..bounds.len()).rev() {
            bounds[at] -= bounds[at - 1];
        }
        bounds
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_green_suite_takes_two_numbers() {
        assert_eq!(serde_json::to_string(&Slots::from_iter(0..4000)).unwrap(), "[0,4000]");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn it_holds_what_was_put_in_also_when_stored(numbers in prop::collection::vec(0..40u32, 0..40)) {
            let stored = serde_json::to_string(&Slots::from_iter(numbers.clone())).unwrap();
            let (slots, set): (Slots, _) = (serde_json::from_str(&stored).unwrap(), BTreeSet::from_iter(numbers));
            prop_assert!(slots.iter().eq(set.iter().copied()));
            prop_assert!((0..42).all(|slot| slots.contains(slot) == set.contains(&slot)));
        }
    }
}
