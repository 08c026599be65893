//! Finds the extra hunks that must be reverted together with those that caused a regression, even if the tests would
//! pass without reverting them.

use crate::engine::analyst::narrow::Part;
use crate::engine::index::Index;
use crate::engine::repo::RepoError;
use crate::engine::syntax::facts::Symbol;

/// Returns the `guilty` hunks, plus each hunk that removed an import or definition that the lines restored by the
/// revert use. `culprit` indexes the commit that caused the regression, `parent` indexes its parent, and `all` lists
/// its changes. The result is in the order of `all`.
pub(super) fn with_required_hunks<'p>(
    guilty: &[Part<'p>],
    all: &[Part<'p>],
    parent: &Index,
    culprit: &Index,
) -> Result<Vec<Part<'p>>, RepoError> {
    let is_among =
        |parts: &[Part], part: &Part| parts.iter().any(|at| at.file.path() == part.file.path() && at.hunk == part.hunk);
    let mut chosen = guilty.to_vec();
    let mut next = 0;
    while let Some(&Part { file, hunk }) = chosen.get(next) {
        next += 1;
        let old = file.old_path().and_then(|path| parent.file(path.as_str()));
        let new = file.new_path().and_then(|path| culprit.file(path.as_str()));
        let (Some(hunk), Some(old), Some(new)) = (hunk, old, new) else { continue };
        let text = parent.source_text(old)?;
        let facts = parent.facts(old);
        let restored = text.lines().skip(hunk.old.start as usize - 1).take(hunk.old.len());
        let words: Vec<&str> =
            restored.flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_')).collect();
        let is_removed_but_used = |symbol: &&Symbol| {
            let name = facts.text(symbol.label);
            !name.is_empty()
                && words.contains(&name)
                && culprit.facts(new).symbols.iter().all(|at| at.name != symbol.name)
        };
        for missed in facts.symbols.iter().filter(is_removed_but_used) {
            let removed_the_symbol = |part: &&Part| {
                part.file.path() == file.path() && part.hunk.is_some_and(|hunk| hunk.old.contains(&missed.lines.start))
            };
            chosen.extend(all.iter().find(removed_the_symbol).filter(|part| !is_among(&chosen, part)).copied());
        }
    }
    Ok(all.iter().filter(|part| is_among(&chosen, part)).copied().collect())
}
