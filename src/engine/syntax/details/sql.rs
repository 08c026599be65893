//! Tells SQL from other strings.

use std::sync::LazyLock;

use regex::bytes::Regex;

const FIRST_WORDS: [&str; 8] = ["select", "insert", "update", "delete", "create", "alter", "drop", "truncate"];

static SQL: LazyLock<Regex> = LazyLock::new(|| {
    let statements = r"(?xs) (?:^|[(;]) \s* (?:
        select \s+ (?:distinct\s+)? (?: [^\s,]+ (?:\s+as\s+\S+)? \s*,\s* )* [^\s,]+ (?:\s+as\s+\S+)? \s+ from \s+ \S+
            (?: \s* ;? \s* $ | \s* [,)] | (?:\s+\w+)? \s+ (?:where|join|left|inner|order|group|limit)\b )
      | insert \s+ into \s+ \S+ \s* (?:\(|values|select)
      | update \s+ \S+ \s+ set \s+ \S+ \s* =
      | delete \s+ from \s+ \S+ (?: \s* ;? \s* $ | \s+ where\b )
      | (?:create|alter|drop|truncate) \s+ (?:table|index) \s+ \S+ (?: \s* ;? \s* $ | \s* \( | \s+ (?:add|drop|on|rename|alter|not|exists)\b ) )";
    // Upper-case keywords are enough to identify SQL. Lower-case text needs a stricter match, since it could be prose.
    Regex::new(&format!(
        r"(?s-u)\bSELECT\s.*\sFROM\b|\bINSERT\s+INTO\b|\bUPDATE\s.*\sSET\b|\bDELETE\s+FROM\b|(?i:{statements})"
    ))
    .expect("a valid pattern")
});

pub(super) fn is_sql(text: &str) -> bool {
    // Most files have no string with such a word, and then the pattern need not be compiled.
    let mut words = text.split(|letter: char| !letter.is_ascii_alphabetic());
    text.len() > 10
        && words.any(|word| FIRST_WORDS.iter().any(|first| first.eq_ignore_ascii_case(word)))
        && SQL.is_match(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::is_sql;

    #[test]
    fn sql_is_told_from_sentences() {
        let statements =
            ["SELECT id FROM t WHERE a = {b}", "select a, b from t", "\n  update t set a = ?", "drop table t"];
        let sentences =
            ["Select a file from the list", "Delete from your cart now", "Update your set of keys", "Create table"];
        assert_eq!(statements.map(is_sql), [true; 4]);
        assert_eq!(sentences.map(is_sql), [false; 4]);
    }
}
