//! Distinguishes new findings from old ones that have moved.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::carried_over;
use crate::engine::model::RepoPath;
use crate::engine::repo::{Change, Snapshot};
use crate::engine::tools::Finding;

/// `line 12`, `lines 3-4`, `a.py:12:5`, `:[3:9]` and `(12,5)`.
static LINE_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(?:lines?|row|column) \d+(?:(?:-|, | and | to )\d+)*|:\[?\d+(?::\d+)?|\(\d+,\d+\)")
        .expect("a valid pattern")
});

/// The file as the head calls it, the rule, the message and the line's text.
type Key<'a> = (&'a RepoPath, &'a str, String, String);

/// The new findings and the resolved ones, sorted.
pub(super) fn difference(
    base: &[Finding],
    head: &[Finding],
    snapshots: [&Snapshot; 2],
    change: &Change,
) -> (Vec<Finding>, Vec<Finding>) {
    let by_old_path: FxHashMap<_, _> = change.files.iter().filter_map(|file| Some((file.old_path()?, file))).collect();
    let [mut old_lines, mut new_lines] = snapshots.map(|snapshot| Lines { snapshot, files: FxHashMap::default() });
    let base = base.iter().map(|at| {
        let file = by_old_path.get(&at.file);
        let is_touched = file.is_some_and(|file| file.hunks.iter().any(|hunk| hunk.old.contains(&at.line)));
        let renamed = |message: String| match file.filter(|file| file.is_renamed()) {
            Some(file) => message.replace(at.file.as_str(), file.path().as_str()),
            None => message,
        };
        let path = file.map_or(&at.file, |file| file.path());
        (
            (path, at.rule.as_str(), renamed(without_line_numbers(&at.message)), old_lines.text(at, file.is_some())),
            is_touched,
            at,
        )
    });
    let head = head.iter().map(|at| {
        let file = change.file(&at.file);
        let is_touched = file.is_some_and(|file| file.adds_line(at.line));
        (
            (&at.file, at.rule.as_str(), without_line_numbers(&at.message), new_lines.text(at, file.is_some())),
            is_touched,
            at,
        )
    });
    let (mut new, mut resolved) = surplus(base, head);
    carried_over::remove(&mut new, &mut resolved, snapshots, change);
    (new, resolved)
}

/// Among identical findings, those on changed lines are the ones that count as added or resolved.
fn surplus<'a>(
    base: impl Iterator<Item = (Key<'a>, bool, &'a Finding)>,
    head: impl Iterator<Item = (Key<'a>, bool, &'a Finding)>,
) -> (Vec<Finding>, Vec<Finding>) {
    let mut alike: FxHashMap<Key, [Vec<(bool, &Finding)>; 2]> = FxHashMap::default();
    for (side, (key, is_touched, finding)) in base.map(|at| (0, at)).chain(head.map(|at| (1, at))) {
        alike.entry(key).or_default()[side].push((is_touched, finding));
    }
    let (mut new, mut resolved) = (Vec::new(), Vec::new());
    for [base, head] in alike.into_values() {
        let matched = base.len().min(head.len());
        for (mut side, surplus) in [(head, &mut new), (base, &mut resolved)] {
            side.sort();
            surplus.extend(side[matched..].iter().map(|(_, finding)| (*finding).clone()));
        }
    }
    new.sort();
    resolved.sort();
    (new, resolved)
}

pub(super) fn without_line_numbers(message: &str) -> String {
    LINE_NUMBER.replace_all(message, "").into_owned()
}

struct Lines<'a> {
    snapshot: &'a Snapshot,
    files: FxHashMap<RepoPath, Vec<String>>,
}

impl Lines<'_> {
    /// The finding's line without whitespace. For an unchanged file the line number is used instead, to avoid reading
    /// it.
    fn text(&mut self, finding: &Finding, is_changed: bool) -> String {
        if !is_changed {
            return finding.line.to_string();
        }
        let lines = self.files.entry(finding.file.clone()).or_insert_with(|| {
            let text = self.snapshot.text(finding.file.as_str()).unwrap_or_default();
            text.lines().map(|line| line.split_whitespace().collect()).collect()
        });
        lines.get(finding.line.saturating_sub(1) as usize).cloned().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::tools::Severity;

    fn findings(rules: &[String]) -> Vec<Finding> {
        let finding = |(line, rule): (u32, &String)| Finding {
            file: "a.py".into(),
            line,
            rule: rule.clone(),
            severity: Severity::Error,
            message: format!("Redefinition of `x` from line {line}, see a.py:{line}:3"),
        };
        (1..).zip(rules).map(finding).collect()
    }

    fn keyed(at: &Finding) -> (Key<'_>, bool, &Finding) {
        ((&at.file, &at.rule, without_line_numbers(&at.message), String::new()), false, at)
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_the_count_of_each_kind_matters(base in prop::collection::vec("[ab]", 0..6), head in prop::collection::vec("[ab]", 0..6)) {
            let (base, head) = (findings(&base), findings(&head));
            let (new, resolved) = surplus(base.iter().map(keyed), head.iter().map(keyed));
            for rule in ["a", "b"] {
                let count = |findings: &[Finding]| findings.iter().filter(|at| at.rule == rule).count();
                prop_assert_eq!(count(&new), count(&head).saturating_sub(count(&base)));
                prop_assert_eq!(count(&resolved), count(&base).saturating_sub(count(&head)));
            }
        }
    }
}
