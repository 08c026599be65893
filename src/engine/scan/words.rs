//! Whole words of identifiers and paths, so that `authors` has nothing to do with `auth`.

use crate::engine::model::words::lowercase_words;

/// Whether a word of the text, or its singular, is in the list. Two words count as one too: `signIn` as `signin`.
pub(super) fn has_word(text: &str, wanted: &[&str]) -> bool {
    let words = lowercase_words(text);
    let is_wanted =
        |word: &str| wanted.contains(&word) || word.strip_suffix('s').is_some_and(|one| wanted.contains(&one));
    // `log_in_file` is about a log.
    words.iter().any(|word| is_wanted(word))
        || words.windows(2).any(|pair| pair[0] != "log" && is_wanted(&pair.concat()))
}
