//! Chooses one row of a job's matrix.

use serde_json::{Map, Value};

use super::expression::{Contexts, as_text};
use crate::engine::tools::provision::Version;

type Row = Map<String, Value>;

/// GitHub's own limit.
const MAX_ROWS: usize = 256;

/// Chooses a Linux row of the matrix. Prefers one with a version that a version file pins, and otherwise the one with
/// the newest stable versions.
pub(super) fn choose_row(matrix: &Value, contexts: &Contexts, pinned: &[String]) -> Value {
    let Some(Value::Object(matrix)) = contexts.resolve(matrix) else { return Value::Null };
    let rank = |row: &Row| {
        let mut values = Vec::new();
        row.values().for_each(|value| collect_texts(value, &mut values));
        let is_linux = !values.iter().any(|value| is_other_system(value));
        let is_experiment = row.get("experimental") == Some(&Value::Bool(true));
        let is_stable = !is_experiment && !values.iter().any(|value| is_unstable(value));
        let is_pinned = values.iter().any(|value| pinned.iter().any(|version| is_same_series(value, version)));
        (is_linux, is_pinned, is_stable, values.iter().filter_map(|value| version_of(value)).collect::<Vec<_>>())
    };
    // Reversed, so that the first of equal rows wins.
    rows(&matrix, contexts).into_iter().rev().max_by_key(rank).map_or(Value::Null, Value::Object)
}

fn rows(matrix: &Row, contexts: &Contexts) -> Vec<Row> {
    let mut rows = vec![Row::new()];
    for (name, values) in matrix.iter().filter(|(name, _)| !["include", "exclude"].contains(&name.as_str())) {
        let values = match contexts.resolve(values) {
            Some(Value::Array(values)) => values,
            _ => vec![values.clone()],
        };
        let mut longer = Vec::new();
        for row in &rows {
            for value in values.iter().take(MAX_ROWS) {
                let mut row = row.clone();
                row.insert(name.clone(), value.clone());
                longer.push(row);
            }
        }
        longer.truncate(MAX_ROWS);
        rows = longer;
    }
    let entries = |key: &str| matrix.get(key).and_then(Value::as_array).into_iter().flatten();
    for excluded in entries("exclude").filter_map(Value::as_object) {
        rows.retain(|row| !excluded.iter().all(|(name, value)| row.get(name) == Some(value)));
    }
    rows.retain(|row| !row.is_empty());
    let mut added = Vec::new();
    for included in entries("include").filter_map(Value::as_object) {
        let mut has_matched = false;
        for row in &mut rows {
            if included.iter().all(|(name, value)| !matrix.contains_key(name) || row.get(name) == Some(value)) {
                row.extend(included.clone());
                has_matched = true;
            }
        }
        if !has_matched {
            added.push(included.clone());
        }
    }
    rows.extend(added);
    rows
}

fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.values().for_each(|value| collect_texts(value, texts)),
        other => texts.push(as_text(other).to_lowercase()),
    }
}

pub(super) fn is_other_system(label: &str) -> bool {
    ["windows", "macos"].iter().any(|system| label.to_lowercase().contains(system))
}

fn is_unstable(value: &str) -> bool {
    let has_suffix = value.starts_with(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic() && c != 'x');
    has_suffix || ["nightly", "beta", "pypy", "graalpy", "canary"].iter().any(|word| value.contains(word))
}

fn is_same_series(value: &str, version: &str) -> bool {
    format!("{}.", version.trim_start_matches(['>', '='])).starts_with(&format!("{}.", value.trim_end_matches(".x")))
}

fn version_of(value: &str) -> Option<Version> {
    if ["stable", "lts/*"].contains(&value) {
        return Some(Version([u64::MAX; 3]));
    }
    Version::find_in(value).filter(|_| value.starts_with(|c: char| c.is_ascii_digit()))
}
