//! Parts that many sentences share.

use std::fmt::Display;

use crate::engine::model::RepoPath;

const NAMES_SHOWN: usize = 5;
const LONGEST_QUOTE: usize = 200;

/// What follows the first of `count` things.
pub(super) fn and_more(count: usize) -> String {
    if count > 1 { format!(" and {} more", count - 1) } else { String::new() }
}

/// The first few names in backticks, and how many others there are.
pub(super) fn listed(names: impl IntoIterator<Item = impl Display>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(NAMES_SHOWN).map(|name| format!("`{name}`")).collect();
    shown.join(", ") + &and_more(names.count() + 1)
}

/// Nothing for the repository's root.
pub(super) fn in_folder(folder: &RepoPath) -> String {
    if folder.is_root() { String::new() } else { format!(" in `{folder}`") }
}

/// The start of a message, made safe to put in backticks.
pub(super) fn first_line(message: &str) -> String {
    message.lines().next().unwrap_or_default().trim().replace('`', "'").chars().take(LONGEST_QUOTE).collect()
}

/// A sentence that quotes the end of a tool's output, if there is any.
pub(super) fn last_line_of(output: &str) -> String {
    output.lines().last().map(|line| format!(" It ended with: {line}")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_cut_and_counted() {
        assert_eq!(listed(1..=5), "`1`, `2`, `3`, `4`, `5`");
        assert_eq!(listed(1..=6), "`1`, `2`, `3`, `4`, `5` and 1 more");
    }
}
