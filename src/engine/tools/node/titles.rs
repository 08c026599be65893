//! JavaScript's runners choose tests by a pattern for their titles.

use std::collections::BTreeMap;

use crate::engine::model::RepoPath;
use crate::engine::tools::adapter::files_of;
use crate::engine::tools::{Chosen, Package, open_title};

/// Well below the system's limit on the length of one argument.
const LONGEST_PATTERN: usize = 60_000;

/// Builds the argument `option=^(title|title)$`. Returns `None` if it would be too long, in which case the whole files
/// run.
pub(super) fn option(option: &str, titles: impl Iterator<Item = String>) -> Option<String> {
    let mut titles: Vec<String> = titles.collect();
    titles.sort();
    titles.dedup();
    let pattern = match titles.as_slice() {
        [] => return None,
        [title] => title.clone(),
        _ => format!("({})", titles.join("|")),
    };
    (pattern.len() < LONGEST_PATTERN).then(|| format!("{option}=^{pattern}$"))
}

/// The pattern for a test's own title after those of its groups.
pub(super) fn full(test: &Chosen) -> String {
    joined(test, " ")
}

/// The same pattern, for a runner that joins titles with `separator`.
pub(super) fn joined(test: &Chosen, separator: &str) -> String {
    if !test.native_name.is_empty() {
        return open_title::escape(test.native_name);
    }
    test.id
        .groups
        .iter()
        .chain([&test.id.name])
        .map(|title| open_title::pattern(title))
        .collect::<Vec<_>>()
        .join(separator)
}

/// One pattern applies to all files of a command. A file gets its own command if another file's titles might match
/// extra tests in it.
pub(super) fn batches<'a>(package: &Package, chosen: &[Chosen<'a>]) -> Vec<Vec<Chosen<'a>>> {
    let mut by_file: BTreeMap<&RepoPath, Vec<Chosen>> = BTreeMap::new();
    chosen.iter().for_each(|test| by_file.entry(&test.id.file).or_default().push(*test));
    let mut batches = vec![Vec::new()];
    for (file, own) in by_file {
        let text = package.snapshot.text(file.as_str()).unwrap_or_default();
        let is_own = |test: &Chosen| own.iter().any(|at| at.id.name == test.id.name && at.id.groups == test.id.groups);
        let is_here = |test: &Chosen| test.id.groups.iter().chain([&test.id.name]).all(|title| text.contains(title));
        if chosen.iter().any(|test| is_here(test) && !is_own(test)) {
            batches.push(own)
        } else {
            batches[0].extend(own)
        }
    }
    batches.retain(|batch| !batch.is_empty() || chosen.is_empty());
    batches
}

fn files(package: &Package, chosen: &[Chosen]) -> Vec<String> {
    let as_argument = |file: &str| if file.starts_with('-') { format!("./{file}") } else { file.to_owned() };
    files_of(package, chosen).into_iter().map(as_argument).collect()
}

/// The files to run again, unless the tests were built into files that the repository does not hold.
pub(super) fn targets(package: &Package, chosen: Option<&[Chosen]>) -> Option<Vec<String>> {
    chosen.map(|chosen| files(package, chosen)).filter(|files| !files.is_empty())
}
