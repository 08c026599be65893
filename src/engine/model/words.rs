//! Splits names, titles and code into words.

/// Splits `assertRaises`, `assert_raises` and `assert raises` alike. `HTTPServer` is one word.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    split(text, |letter| letter.is_alphanumeric(), false)
}

/// The ASCII words of an identifier or a path, in lower case. `HTTPServer` is two words.
pub fn lowercase_words(text: &str) -> Vec<String> {
    split(text, |letter| letter.is_ascii_alphanumeric(), true).map(str::to_ascii_lowercase).collect()
}

/// The whole identifiers, keywords and numbers in some code.
pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

fn split(text: &str, is_in_word: fn(char) -> bool, splits_acronyms: bool) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| !is_in_word(letter));
        let (word, after) = rest.split_at(first_word_length(rest, is_in_word, splits_acronyms));
        rest = after;
        (!word.is_empty()).then_some(word)
    })
}

fn first_word_length(text: &str, is_in_word: fn(char) -> bool, splits_acronyms: bool) -> usize {
    let mut follows_capital = true;
    for (at, letter) in text.char_indices() {
        let after = &text[at + letter.len_utf8()..];
        let ends_acronym = splits_acronyms && at > 1 && after.starts_with(|next: char| next.is_ascii_lowercase());
        let begins_word = letter.is_uppercase() && (!follows_capital || ends_acronym);
        if begins_word || !is_in_word(letter) {
            return at;
        }
        follows_capital = letter.is_uppercase();
    }
    text.len()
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

    #[test]
    fn only_lowercase_words_split_after_an_acronym() {
        assert_eq!(words("HTTPServer OAuth2Token").collect::<Vec<_>>(), ["HTTPServer", "OAuth2", "Token"]);
        assert_eq!(lowercase_words("HTTPServer OAuth2Token"), ["http", "server", "oauth2", "token"]);
        assert_eq!(identifiers("a_b.cD(1)").collect::<Vec<_>>(), ["a_b", "cD", "1"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_spelling_has_the_same_words(parts in prop::collection::vec("[A-ZÉ][a-zé]{1,6}", 0..5)) {
            for separator in ["", "_", " ", "::"] {
                let joined = parts.join(separator);
                prop_assert_eq!(words(&joined).collect::<Vec<_>>(), parts.clone());
            }
        }

        #[test]
        fn every_naming_style_gives_the_same_words(parts in prop::collection::vec("[a-z]{2,6}", 1..5)) {
            let pascal: String = parts.iter().map(|part| part[..1].to_uppercase() + &part[1..]).collect();
            for name in [parts.join("_"), parts.join("/"), parts.join("_").to_uppercase(), pascal] {
                prop_assert_eq!(&lowercase_words(&name), &parts);
            }
        }
    }
}
