//! Mutates literals by replacing them with other values.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Edit, Mutation, executable_nodes};
use crate::engine::syntax::suites::{Node, NodeKind, Replacement, SuiteFile, Value, replace};

const TRUTHS: [(&str, &str); 4] = [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];
const LARGEST_ALPHABET: usize = 32;
const MAX_COPIES: usize = 16;

pub fn others(kind: Value, literal: Node) -> Vec<Edit> {
    let (text, digits) = (literal.text(), literal.text().replace('_', ""));
    let number = digits.trim_end_matches(['L', 'n']);
    let texts: Vec<String> = match (kind, number.parse::<i64>(), digits.parse::<f64>()) {
        (Value::Int, Ok(value), _) => {
            let neighbours = [1, -1].into_iter().filter_map(|step| value.checked_add(step));
            neighbours.map(|other| format!("({other}{})", &digits[number.len()..])).collect()
        }
        (Value::Float, _, Ok(value)) => vec![format!("({:?})", value + 1.0), format!("({:?})", value * 0.99)],
        (Value::Int | Value::Float | Value::Char, ..) => vec![format!("({text} + 1)"), format!("({text} - 1)")],
        (Value::Bool, ..) => TRUTHS.iter().filter(|(own, _)| *own == text).map(|(_, at)| (*at).to_owned()).collect(),
        (Value::Text, ..) => return between_quotes(text).map(|inner| of_text(literal, inner)).unwrap_or_default(),
        (Value::Null, ..) => Vec::new(),
    };
    texts.into_iter().map(|text| Edit::new(literal.bytes(), text)).collect()
}

/// Empties all copies of a repeated, concatenated string at once. If a key prefix is used both to store and to read,
/// changing only one copy would fail every test.
pub fn emptied_everywhere(file: &SuiteFile) -> Vec<Mutation> {
    let mut copies: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (node, at) in executable_nodes(file) {
        let is_joined = node.parent().and_then(Node::operation).is_some_and(|(_, sign, _)| sign == "+");
        if node.node_kind() == NodeKind::Literal(Value::Text) && is_joined && !node.unquoted().1.is_empty() {
            copies.entry(node.text()).or_default().push((node.bytes(), at));
        }
    }
    let mut mutations = Vec::new();
    for copies in copies.into_values().filter(|copies| (2..=MAX_COPIES).contains(&copies.len())) {
        let all = copies[0].0.start..copies[copies.len() - 1].0.end;
        let emptied = |bytes: &Range<usize>| Replacement {
            bytes: bytes.start - all.start..bytes.end - all.start,
            text: "\"\"".into(),
        };
        let text = replace(&file.tree.text[all.clone()], copies.iter().map(|(bytes, _)| emptied(bytes)).collect());
        let edit = Edit::new(all, text).meaning("losing every copy of its first text");
        mutations.extend(copies.into_iter().map(|(_, at)| Mutation { edit: edit.clone(), at }));
    }
    mutations
}

fn between_quotes(text: &str) -> Option<Range<usize>> {
    let is_quote = |letter: char| "\"'`".contains(letter);
    let opening = text.find(is_quote)?;
    let is_long = text.len() >= opening + 6 && ["\"\"\"", "'''"].iter().any(|quotes| text.ends_with(quotes));
    let width = if is_long { 3 } else { 1 };
    let inner = opening + width..(text.rfind(is_quote)? + 1).checked_sub(width)?;
    text.get(inner.clone()).map(|_| inner)
}

/// Mutates a string's start, its end and each of its words separately, since different tests may check different parts.
pub fn of_text(node: Node, inner: Range<usize>) -> Vec<Edit> {
    let (whole, text) = (node.text(), &node.text()[inner.clone()]);
    let with = |other: &str| Edit::new(node.bytes(), [&whole[..inner.start], other, &whole[inner.end..]].concat());
    let mut edits = vec![with(&format!("Z{text}")), with(&format!("{text}Z")), with("")];
    let letters = letters_of(text);
    if is_alphabet(&letters) {
        edits.extend(
            letters.iter().map(|letter| with(&letters.iter().filter(|at| *at != letter).copied().collect::<String>())),
        );
    }
    let mut start = node.bytes().start + inner.start;
    for part in text.split_inclusive(|letter: char| !letter.is_ascii_alphanumeric()) {
        let word = part.trim_end_matches(|letter: char| !letter.is_ascii_alphanumeric());
        let is_escaped = whole[..start - node.bytes().start].ends_with(['\\', '%']);
        if word.len() > 1 && word != text && !is_escaped {
            edits.push(Edit { is_of_word: true, ..Edit::new(start..start + word.len(), "Z") });
        }
        start += part.len();
    }
    edits
}

/// Splits text into characters, counting a backslash escape as one.
fn letters_of(text: &str) -> Vec<&str> {
    let (mut letters, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let length = rest.chars().take(if rest.starts_with('\\') { 2 } else { 1 }).map(char::len_utf8).sum();
        letters.push(&rest[..length]);
        rest = &rest[length..];
    }
    letters
}

/// Whether a string is used as a set of characters, such as `"aeiou"` or `" \t\n"`. Each member then gets its own
/// mutant.
fn is_alphabet(letters: &[&str]) -> bool {
    let is_distinct = letters.iter().enumerate().all(|(at, letter)| !letters[..at].contains(letter));
    let has_no_word = !letters.iter().any(|letter| letter.starts_with(char::is_alphanumeric));
    (2..=LARGEST_ALPHABET).contains(&letters.len())
        && is_distinct
        && (has_no_word || letters.len() > 3 && letters.is_sorted())
}
