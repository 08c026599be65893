//! The examples in documentation comments that `cargo test` runs.

use crate::engine::model::test_run::DOCTESTS;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::syntax::facts::{Facts, SymbolKind};

/// The code fence flags of a doctest. A block with any other word after its fence is not run.
const FLAGS: [&str; 5] = ["rust", "should_panic", "no_run", "compile_fail", "edition"];

/// Returns the id and first line of each doctest in a file. `module` is the file's module path with slashes, such as
/// `a/b` for `crate::a::b`.
pub(super) fn find(path: &RepoPath, module: &str, text: &str, facts: &Facts) -> Vec<(TestId, u32)> {
    let named = |(line, is_inner): (u32, bool)| {
        let next = facts.symbols.iter().position(|it| it.lines.start > line && it.kind != SymbolKind::Import);
        let mut items: Vec<&str> = Vec::from_iter(next.filter(|_| !is_inner))
            .into_iter()
            .flat_map(|item| facts.lineage(item as u32).map(|at| facts.label(at)))
            .collect();
        items.extend(module.rsplit('/').filter(|name| !name.is_empty()));
        items.reverse();
        let name = if items.is_empty() { path.file_name().to_owned() } else { items.join("::") };
        (TestId::new(path.clone(), vec![DOCTESTS.into()], name), line)
    };
    examples(text).map(named).collect()
}

/// Returns each example's first line, and whether it is in a `//!` comment.
fn examples(text: &str) -> impl Iterator<Item = (u32, bool)> {
    let mut is_open = false;
    text.lines().map(str::trim_start).zip(1..).filter_map(move |(line, number)| {
        let words = line.strip_prefix("///").or(line.strip_prefix("//!"))?.trim_start().strip_prefix("```")?;
        is_open = !is_open;
        let is_flag = |word: &str| word.is_empty() || FLAGS.iter().any(|flag| word.starts_with(flag));
        (is_open && words.split([',', ' ', '`']).all(is_flag)).then(|| (number, line.starts_with("//!")))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_blocks_of_rust_are_examples(kinds in prop::collection::vec("(|rust|no_run|text|rust,ignore)", 0..6)) {
            let text: String = kinds.iter().map(|kind| format!("  /// ```{kind}\n/// go();\n/// ```\n")).collect();
            let is_run = |kind: &&String| !kind.ends_with("text") && !kind.ends_with("ignore");
            prop_assert_eq!(examples(&text).count(), kinds.iter().filter(is_run).count());
        }
    }
}
