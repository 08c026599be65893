//! Matches the cases of one test between two runs.

use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::join::CHECKOUT;
use super::{Instance, Pair};

/// Addresses, hashes, times and counters.
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"0x[0-9a-fA-F]+|[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\d[\dT :.+Z-]*|\d{6,}").expect("a valid pattern")
});

/// `is_rewritten` means that the test's source changed, so a different name means a different case. `is_written` says
/// whether the change added a word, for example to a table of cases outside the test.
pub(super) fn pair_cases(
    base: Vec<Instance>,
    head: Vec<Instance>,
    is_rewritten: impl FnOnce() -> bool,
    is_written: impl Fn(&str) -> bool,
) -> Vec<Pair> {
    let mut matching = Matching { pairs: Vec::new(), base, head };
    if matching.base.len() != matching.head.len() {
        if is_numbered(&matching.base) && is_numbered(&matching.head) {
            // A case was inserted or removed, which renumbered those after it.
            matching.by(|test| test.outcome, false);
            matching.by(|_| (), false);
        }
        // Among several cases with the same name, it is unknown which was added or removed.
        matching.by(|test| (test.id.case.clone(), test.outcome), true);
    }
    matching.by(|test| test.id.case.clone(), true);
    if !matching.base.is_empty() && !matching.head.is_empty() {
        matching.by(|test| test.id.case.as_ref().map(|case| VOLATILE.replace_all(case, "#").into_owned()), false);
        // A test that gains or loses its parameters stays the same test.
        let is_whole = |side: &[Instance]| side.iter().all(|test| test.id.case.is_none());
        let changes_form = matching.pairs.is_empty() && is_whole(&matching.base) != is_whole(&matching.head);
        if changes_form || !is_rewritten() {
            // A case that the change added must not inherit an old failure. A changed version number in a name is still
            // the same case.
            let old_words: FxHashSet<&str> = matching.base.iter().flat_map(words_in_name).collect();
            let is_new =
                |word: &str| !old_words.contains(word) && word.starts_with(char::is_alphabetic) && is_written(word);
            let is_own = |test: &mut Instance| test.outcome.is_failure() && words_in_name(test).any(is_new);
            let own: Vec<Instance> = matching.head.extract_if(.., is_own).collect();
            matching.pairs.extend(own.into_iter().map(|test| Pair { base: None, head: Some(test) }));
            matching.by(|test| test.outcome, false);
            matching.by(|_| (), false);
        }
    }
    let Matching { mut pairs, base, head } = matching;
    pairs.extend(base.into_iter().map(|test| Pair { base: Some(test), head: None }));
    pairs.extend(head.into_iter().map(|test| Pair { base: None, head: Some(test) }));
    pairs
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn words_in_name(test: &Instance) -> impl Iterator<Item = &str> {
    test.id.case.iter().flat_map(|case| words(case))
}

/// Whether the cases are named only by their index, as in `order0`, `order1` or `#0`, `#1`.
fn is_numbered(cases: &[Instance]) -> bool {
    let from = |first: usize| {
        cases.iter().enumerate().all(|(place, test)| {
            let prefix = test.id.case.as_ref().and_then(|case| case.strip_suffix(&(first + place).to_string()));
            prefix.is_some_and(|prefix| prefix.ends_with(|last: char| last.is_alphabetic() || last == '#'))
        })
    };
    from(0) || from(1)
}

struct Matching {
    pairs: Vec<Pair>,
    base: Vec<Instance>,
    head: Vec<Instance>,
}

impl Matching {
    /// Pairs the still unpaired cases that have the same key, in order.
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&Instance) -> K, is_by_id: bool) {
        let mut waiting: FxHashMap<K, VecDeque<usize>> = FxHashMap::default();
        for (place, test) in self.base.iter().enumerate() {
            waiting.entry(key(test)).or_default().push_back(place);
        }
        let mut base: Vec<Option<Instance>> = self.base.drain(..).map(Some).collect();
        for head in std::mem::take(&mut self.head) {
            match waiting.get_mut(&key(&head)).and_then(VecDeque::pop_front).and_then(|place| base[place].take()) {
                None => self.head.push(head),
                Some(base) => {
                    let has_stable_id = is_by_id && !head.id.case.as_ref().is_some_and(|case| case.contains(CHECKOUT));
                    let [base, head] = [base, head].map(|mut test| {
                        test.has_stable_id = has_stable_id;
                        Some(test)
                    });
                    self.pairs.push(Pair { base, head });
                }
            }
        }
        self.base = base.into_iter().flatten().collect();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::model::TestId;
    use crate::engine::model::test_run::Outcome::{self, Failed, Passed};

    fn cases(cases: &[(&str, Outcome)]) -> Vec<Instance> {
        let id = TestId::new("t.py", Vec::new(), "test");
        cases.iter().map(|(case, outcome)| Instance::unreported(id.clone().with_case(*case), 1, *outcome)).collect()
    }

    fn outcomes(pairs: &[Pair]) -> Vec<(Option<Outcome>, Option<Outcome>)> {
        pairs.iter().map(Pair::outcomes).collect()
    }

    #[test]
    fn a_case_put_in_front_does_not_turn_an_old_failure_into_a_new_one() {
        let base = cases(&[("order0", Passed), ("order1", Failed)]);
        let head = cases(&[("order0", Passed), ("order1", Passed), ("order2", Failed)]);
        let expected = [(Some(Passed), Some(Passed)), (Some(Failed), Some(Failed)), (None, Some(Passed))];
        assert_eq!(outcomes(&pair_cases(base, head, || true, |_| false)), expected);
    }

    #[test]
    fn a_rewritten_case_does_not_inherit_an_old_failure() {
        let pairs = pair_cases(cases(&[("euro", Failed)]), cases(&[("yen", Failed)]), || true, |_| false);
        assert_eq!(outcomes(&pairs), [(Some(Failed), None), (None, Some(Failed))]);
    }

    fn side() -> impl Strategy<Value = Vec<Instance>> {
        prop::collection::vec(("a|b|c[0-2]|0x[12]", prop::sample::select(vec![Passed, Failed])), 0..6)
            .prop_map(|side| cases(&side.iter().map(|(case, outcome)| (case.as_str(), *outcome)).collect::<Vec<_>>()))
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_case_stands_in_one_pair(base in side(), head in side(), is_rewritten: bool) {
            let pairs = pair_cases(base.clone(), head.clone(), || is_rewritten, |_| true);
            prop_assert_eq!(pairs.iter().filter(|pair| pair.base.is_some()).count(), base.len());
            prop_assert_eq!(pairs.iter().filter(|pair| pair.head.is_some()).count(), head.len());
        }

        #[test]
        fn a_run_does_not_differ_from_itself(side in side()) {
            prop_assert!(pair_cases(side.clone(), side, || false, |_| true).iter().all(|pair| pair.base == pair.head));
        }
    }
}
