//! Titles that are filled in at run time, such as `adds %i to $total` and `reads ${name}`.

use std::sync::LazyLock;

use regex::Regex;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"%[sdifjoOp#$]|\$\{[^}]*\}+|\$[\w#][\w.]*").expect("a valid pattern"));

/// A regular expression, in the syntax that Rust and JavaScript share, for the titles that this one may become.
pub fn pattern(title: &str) -> String {
    PLACEHOLDER.split(title).map(|words| escape(&words.replace("%%", "%"))).collect::<Vec<_>>().join(r"[\s\S]*")
}

/// Likewise, for a runner whose patterns know only `*`.
pub(super) fn wildcard(title: &str) -> String {
    PLACEHOLDER.replace_all(title, "*").into_owned()
}

/// How much of the title is known before it is filled in.
pub fn fixed_length(title: &str) -> usize {
    PLACEHOLDER.split(title).map(str::len).sum()
}

pub(super) fn escape(words: &str) -> String {
    let mut escaped = String::with_capacity(words.len());
    for letter in words.chars() {
        match letter {
            '\n' => escaped.push_str(r"\n"),
            _ if r"\^$.|?*+()[]{}".contains(letter) => escaped.extend(['\\', letter]),
            _ => escaped.push(letter),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_filled_title_matches_its_pattern(words in r"[a(\[.*\\ é]{0,6}", value in r"[a-z0-9\n(]{0,6}") {
            let pattern = Regex::new(&format!("^{}$", pattern(&format!("{words}%s of ${{kind}}")))).unwrap();
            let filled = format!("{words}{value} of {value}");
            prop_assert!(pattern.is_match(&filled));
            prop_assert!(!pattern.is_match(&words));
        }
    }
}
