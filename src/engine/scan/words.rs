//! Whole words of identifiers and paths, so that `authors` has nothing to do with `auth`.

/// Splits at punctuation and where `camelCase` or `HTTPServer` change case. The words are in lower case.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty()) {
        let (bytes, mut start) = (part.as_bytes(), 0);
        for at in 1..bytes.len() {
            let ends_capitals = at - start > 1 && bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if bytes[at].is_ascii_uppercase() && (!bytes[at - 1].is_ascii_uppercase() || ends_capitals) {
                words.push(part[start..at].to_ascii_lowercase());
                start = at;
            }
        }
        words.push(part[start..].to_ascii_lowercase());
    }
    words
}

/// Whether a word of the text, or its singular, is in the list. Two words count as one too: `signIn` as `signin`.
pub(super) fn has_word(text: &str, wanted: &[&str]) -> bool {
    let words = words(text);
    let is_wanted =
        |word: &str| wanted.contains(&word) || word.strip_suffix('s').is_some_and(|one| wanted.contains(&one));
    // `log_in_file` is about a log.
    words.iter().any(|word| is_wanted(word))
        || words.windows(2).any(|pair| pair[0] != "log" && is_wanted(&pair.concat()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_naming_style_gives_the_same_words(parts in prop::collection::vec("[a-z]{2,6}", 1..5)) {
            let pascal: String = parts.iter().map(|part| part[..1].to_uppercase() + &part[1..]).collect();
            for name in [parts.join("_"), parts.join("/"), parts.join("_").to_uppercase(), pascal] {
                prop_assert_eq!(&words(&name), &parts);
            }
        }
    }
}
