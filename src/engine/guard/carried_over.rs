//! Findings that seem new, but are old ones whose code has moved to another file or whose score has improved.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::findings::without_line_numbers;
use crate::engine::model::RepoPath;
use crate::engine::repo::{Change, Snapshot};
use crate::engine::tools::Finding;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b\d+(?:\.\d+)?\b").expect("a valid pattern"));
/// Words which show that a number in a message is a metric compared with a limit.
static MEASURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\btoo\b|complexity|exceed|maximum|minimum|allowed|\blimit|(?:more|less|fewer) than|[<>] ?\d")
        .expect("a valid pattern")
});

/// Removes each such finding from `new`, and its counterpart on the base from `resolved`.
pub(super) fn remove(new: &mut Vec<Finding>, resolved: &mut Vec<Finding>, snapshots: [&Snapshot; 2], change: &Change) {
    if new.is_empty() {
        return;
    }
    let mut candidates: FxHashMap<(String, String), Vec<Finding>> = FxHashMap::default();
    for old in resolved.drain(..) {
        candidates.entry(pattern(&old)).or_default().push(old);
    }
    let [mut old_code, mut new_code] = snapshots.map(|snapshot| Code { snapshot, files: FxHashMap::default() });
    new.retain(|finding| {
        let Some(alike) = candidates.get_mut(&pattern(finding)) else { return true };
        let context = new_code.around(finding);
        let after = without_line_numbers(&finding.message);
        let counterpart = alike.iter().position(|old| {
            let before = without_line_numbers(&old.message);
            let old_context = old_code.around(old);
            let is_same_code = context.matches(&old_context);
            if before == after {
                return is_same_code;
            }
            let is_same_line = *change.path_on_head(&old.file) == finding.file && context.line == old_context.line;
            has_improved(&before, &after) && (is_same_code || is_same_line || is_in_one_hunk(old, finding, change))
        });
        counterpart.map(|place| alike.remove(place)).is_none()
    });
    resolved.extend(candidates.into_values().flatten());
    resolved.sort();
}

/// The rule, and the message without its numbers.
fn pattern(finding: &Finding) -> (String, String) {
    (finding.rule.clone(), NUMBER.replace_all(&finding.message, "#").into_owned())
}

/// Whether a finding's metric has improved. The two messages must differ only in their numbers.
fn has_improved(before: &str, after: &str) -> bool {
    // "12 > 10" and "too few (1/2)" both improve by coming nearer to their limits.
    let excess = |message: &str| {
        let numbers: Vec<f64> = NUMBER.find_iter(message).filter_map(|number| number.as_str().parse().ok()).collect();
        match numbers[..] {
            [] => 0.0,
            [value] if message.contains("few") => -value,
            [value] => value,
            [value, .., limit] => (value - limit).abs(),
        }
    };
    MEASURE.is_match(after) && excess(after) < excess(before)
}

fn is_in_one_hunk(old: &Finding, new: &Finding, change: &Change) -> bool {
    let file = change.file(&new.file).filter(|file| file.old_path() == Some(&old.file));
    file.is_some_and(|file| file.hunks.iter().any(|hunk| hunk.old.contains(&old.line) && hunk.new.contains(&new.line)))
}

/// A finding's line and the nearest non-blank lines around it, with whitespace removed.
#[derive(Default)]
struct Context {
    line: String,
    before: Option<String>,
    after: Option<String>,
}

impl Context {
    /// One equal line could be a coincidence, so a neighbouring line must match too.
    fn matches(&self, other: &Self) -> bool {
        let is_shared = |own: &Option<String>, other: &Option<String>| own.is_some() && own == other;
        self.line == other.line && (is_shared(&self.before, &other.before) || is_shared(&self.after, &other.after))
    }
}

struct Code<'a> {
    snapshot: &'a Snapshot,
    files: FxHashMap<RepoPath, Vec<String>>,
}

impl Code<'_> {
    fn around(&mut self, finding: &Finding) -> Context {
        let lines = self.files.entry(finding.file.clone()).or_insert_with(|| {
            let text = self.snapshot.text(finding.file.as_str()).unwrap_or_default();
            text.lines().map(|line| line.split_whitespace().collect()).collect()
        });
        let Some((before, [line, after @ ..])) = lines.split_at_checked(finding.line.saturating_sub(1) as usize) else {
            return Context::default();
        };
        Context {
            line: line.clone(),
            before: before.iter().rfind(|line| !line.is_empty()).cloned(),
            after: after.iter().find(|line| !line.is_empty()).cloned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_measure_can_improve() {
        assert!(has_improved("Too few public methods (0/2)", "Too few public methods (1/2)"));
        assert!(!has_improved("Argument 2 has the wrong type", "Argument 1 has the wrong type"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_score_improves_exactly_when_it_falls(before in 11..99u32, after in 11..99u32) {
            for wording in ["`step2` is too complex (# > 10)", "Function 'f' has a complexity of #. Maximum allowed is 10."] {
                let message = |score: u32| wording.replace('#', &score.to_string());
                prop_assert_eq!(has_improved(&message(before), &message(after)), after < before);
            }
        }
    }
}
