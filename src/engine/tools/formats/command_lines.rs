use crate::engine::tools::package::shell_words;
use crate::engine::tools::{Chosen, Package};

/// A line that runs one command for each group of tests, or a single one for the whole suite if none is chosen.
pub fn line_for_each<'a>(
    package: &Package,
    chosen: &[Chosen<'a>],
    group_of: impl Fn(&Chosen<'a>) -> &'a str,
    words: impl Fn(&[Chosen<'a>]) -> Vec<String>,
) -> String {
    if chosen.is_empty() {
        return package.shell_line(&words(chosen));
    }
    let mut sorted = chosen.to_vec();
    sorted.sort_by_key(&group_of);
    let commands = sorted.chunk_by(|a, b| group_of(a) == group_of(b)).map(|tests| shell_words(&words(tests)));
    package.in_root(&commands.collect::<Vec<_>>().join(" && "))
}
