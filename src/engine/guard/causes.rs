//! Compares failure messages to decide whether failures share a cause.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::model::TestId;
use crate::engine::runs::{Instance, Pair};
use crate::engine::tools::{is_missing_module, is_unknown_host};

/// If one cause fails at least this many tests, and they are a third of the suite, the results are unusable.
const MIN_FOR_BROKEN_SUITE: usize = 10;
/// If at least this many tests fail in the same way on the base, something is missing from the environment.
const MIN_FOR_MISSING_SERVICE: usize = 3;
/// Runners begin every failed assertion with the same words, and give the values on the next lines.
const ASSERTION_LINES: usize = 4;

/// Go's `cart_test.go:12: `.
static PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\S+:\d+: ").expect("a valid pattern"));
/// Numbers, addresses and temporary paths.
static WORD_WITH_DIGIT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\S*\d\S*").expect("a valid pattern"));

/// Normalises a message, so that failures with the same cause have the same signature.
fn signature(message: &str) -> String {
    let mut lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = PLACE.replace(lines.next().unwrap_or_default(), "");
    let lowercase = first.to_lowercase();
    if !["assert", "expect", "want", "error trace"].iter().any(|word| lowercase.contains(word)) {
        return WORD_WITH_DIGIT.replace_all(&first, "#").into_owned();
    }
    // pytest goes on to say where the values came from, which differs from test to test.
    let values = lines.take(ASSERTION_LINES - 1).take_while(|line| !line.starts_with("+  "));
    [&*first].into_iter().chain(values).collect::<Vec<_>>().join("\n")
}

fn message(test: Option<&Instance>) -> Option<&str> {
    Some(&test?.failure.as_ref()?.message)
}

pub(super) fn is_lookup_failure(test: &Instance) -> bool {
    message(Some(test)).is_some_and(is_unknown_host)
}

pub(super) fn lacks_module(test: &Instance) -> bool {
    message(Some(test)).is_some_and(is_missing_module)
}

/// Whether a test fails on both sides for different reasons. A change in numbers alone does not count.
pub(super) fn has_changed(pair: &Pair) -> bool {
    let gist = |test: &Option<Instance>| {
        let first_line = message(test.as_ref())?.lines().next()?;
        Some(WORD_WITH_DIGIT.replace_all(first_line, "#").into_owned())
    };
    gist(&pair.base).zip(gist(&pair.head)).is_some_and(|(old, new)| old != new)
}

/// The tests that fail on both sides for the same reason, grouped by that reason.
pub(super) struct OldCauses<'a>(FxHashMap<String, Vec<&'a Instance>>);

impl<'a> OldCauses<'a> {
    pub fn of(pairs: &[&'a Pair]) -> Self {
        let mut causes: FxHashMap<String, Vec<&Instance>> = FxHashMap::default();
        for pair in pairs.iter().filter(|pair| !pair.latest().id.is_step()) {
            if let (Some(old), Some(new)) = (message(pair.base.as_ref()), message(pair.head.as_ref()))
                && signature(old) == signature(new)
            {
                causes.entry(signature(new)).or_default().push(pair.latest());
            }
        }
        Self(causes)
    }

    /// The tests that fail from one common cause, if they are so large a share of the `ran` tests that a passing
    /// verdict would mean little.
    pub fn breaking_the_suite(&self, ran: usize) -> Option<&[&'a Instance]> {
        let largest = self.0.values().max_by_key(|tests| (tests.len(), &tests[0].id))?;
        (largest.len() >= MIN_FOR_BROKEN_SUITE && 3 * largest.len() >= ran).then_some(largest)
    }

    /// Whether a test fails in the same way as several others already did on the base.
    pub fn explain(&self, test: &Instance) -> bool {
        let alike = message(Some(test)).and_then(|message| self.0.get(&signature(message)));
        let definitions: FxHashSet<TestId> = alike.into_iter().flatten().map(|test| test.id.definition()).collect();
        definitions.len() >= MIN_FOR_MISSING_SERVICE
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn assertions_differ_by_their_values() {
        assert_ne!(signature("assert 3 == 4"), signature("assert 1 == 2"));
        assert_ne!(signature("expect(a).toBe(b)\n\nExpected: 1"), signature("expect(a).toBe(b)\n\nExpected: 2"));
        assert_eq!(
            signature("assert 500 == 200\n +  where 500 = a()"),
            signature("assert 500 == 200\n +  where 500 = b()")
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn places_ports_and_temporary_paths_make_no_other_cause(numbers: [u16; 2]) {
            let [one, other] = numbers.map(|n| signature(&format!("a_test.go:{n}: dial 127.0.0.1:{n} for /tmp/run{n}/x: refused")));
            prop_assert_eq!(one, other);
        }
    }
}
