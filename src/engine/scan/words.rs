//! Matches whole words in identifiers and paths, so that `auth` does not match `authors`.

use crate::engine::model::words::lowercase_words;

/// Whether a word of the text, or its singular, is in the list. Adjacent words are also tried joined, so `signIn`
/// matches `signin`.
pub(super) fn has_word(text: &str, wanted: &[&str]) -> bool {
    is_among(&lowercase_words(text), wanted)
}

/// Like [`has_word`], for a text that is already split.
pub(super) fn is_among(words: &[String], wanted: &[&str]) -> bool {
    let is_wanted =
        |word: &str| wanted.contains(&word) || word.strip_suffix('s').is_some_and(|one| wanted.contains(&one));
    // Do not join `log` with the next word, or `log_in_file` would match `login`.
    words.iter().any(|word| is_wanted(word))
        || words.windows(2).any(|pair| pair[0] != "log" && is_wanted(&pair.concat()))
}
