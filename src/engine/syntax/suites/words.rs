//! The words of a name or title.

/// Splits `assertRaises`, `assert_raises` and `assert raises` alike.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| !letter.is_alphanumeric());
        let mut after_capital = true;
        let ends_word = |letter: char| {
            let begins_another = letter.is_uppercase() && !after_capital;
            after_capital = letter.is_uppercase();
            begins_another || !letter.is_alphanumeric()
        };
        let (word, after) = rest.split_at(rest.find(ends_word).unwrap_or(rest.len()));
        rest = after;
        (!word.is_empty()).then_some(word)
    })
}

/// Whether any word begins with one of these lower-case stems.
pub fn has_word(text: &str, stems: &[&str]) -> bool {
    let begins = |word: &str, stem: &str| word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem));
    words(text).any(|word| stems.iter().any(|stem| begins(word, stem)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_spelling_has_the_same_words(parts in prop::collection::vec("[A-ZÉ][a-zé]{1,6}", 0..5)) {
            for separator in ["", "_", " ", "::"] {
                let joined = parts.join(separator);
                prop_assert_eq!(words(&joined).collect::<Vec<_>>(), parts.clone());
            }
        }
    }
}
