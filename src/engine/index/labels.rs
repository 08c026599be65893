//! Labels that protect a test from being removed or skipped.

use super::Index;
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::TestId;
use crate::engine::syntax::facts::NoteKind;

pub const BUILT_IN_LABELS: [&str; 2] = ["@critical", "@regression-guard"];
/// The decorators and annotations whose arguments are labels.
const TAGGERS: [&str; 7] = ["tag", "tags", "category", "group", "groups", "label", "test"];

/// Returns the first protective label on the test, or on any other test with the same id.
pub fn protective_label(index: &Index, id: &TestId, configured: &[String]) -> Option<String> {
    let found = labels_of(index, id);
    let mut labels = BUILT_IN_LABELS.into_iter().chain(configured.iter().map(String::as_str));
    labels.find(|label| found.contains(&plain(label))).map(String::from)
}

pub fn has_label(index: &Index, id: &TestId, label: &str) -> bool {
    labels_of(index, id).contains(&plain(label))
}

fn labels_of(index: &Index, id: &TestId) -> Vec<String> {
    let titles = id.groups.iter().chain([&id.name]).flat_map(|title| labels_in_prose(title));
    let mut found: Vec<String> = titles.collect();
    let namesakes =
        index.tests_in(&id.file).iter().filter(|test| test.id.name == id.name && test.id.groups == id.groups);
    for (file, note) in namesakes.flat_map(|test| index.notes_of_test(test)) {
        let text = index.facts(file).text(note.text);
        found.extend(labels_in_prose(text));
        if note.kind == NoteKind::Mark {
            found.extend(labels_in_mark(text));
        }
    }
    found
}

/// Normalises a label, so that `@regression-guard`, `regression_guard` and `RegressionGuard` are equal.
fn plain(label: &str) -> String {
    label.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '-' || letter == '_'
}

fn word_after<'a>(text: &'a str, sign: &'a str) -> impl Iterator<Item = String> + 'a {
    let signs = text.match_indices(sign).filter(move |(at, _)| !text[..*at].ends_with(is_in_word));
    signs.filter_map(move |(at, _)| text[at + sign.len()..].split(|letter| !is_in_word(letter)).next().map(plain))
}

fn labels_in_prose(text: &str) -> impl Iterator<Item = String> {
    word_after(text, "@")
}

/// Returns the labels in a decorator or annotation: its name, and its arguments only if it is one that takes labels.
/// Other arguments may contain any word.
fn labels_in_mark(mark: &str) -> Vec<String> {
    let words = |text: &str| -> Vec<String> {
        text.split(|letter| !is_in_word(letter)).map(plain).filter(|word| !word.is_empty()).collect()
    };
    let (name, arguments) = mark.split_once('(').unwrap_or((mark, ""));
    let mut labels = words(name);
    if labels.last().is_some_and(|name| TAGGERS.contains(&name.as_str())) {
        labels.extend(words(arguments));
    }
    for prefix in CONVENTIONS.tag_prefixes {
        labels.extend(word_after(arguments, prefix));
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_a_marks_name_or_a_tag_but_no_parameter() {
        let has = |mark: &str, label: &str| labels_in_mark(mark).contains(&plain(label));
        assert!(
            has("@pytest.mark.regression_guard", "@regression-guard") && has("@RegressionGuard", "@regression-guard")
        );
        assert!(has(r#"@Tag("critical")"#, "@critical") && has("[mark.slow(1), pytest.mark.critical]", "@critical"));
        assert!(!has(r#"@pytest.mark.parametrize("level", ["critical"])"#, "@critical"));
        assert!(!has("@pytest.mark.not_critical", "@critical"));
    }

    #[test]
    fn prose_needs_the_at_sign() {
        let found: Vec<_> =
            labels_in_prose("critical: mail ops@critical.example (@critical-path) @contract.").collect();
        assert_eq!(found, ["criticalpath", "contract"]);
    }
}
