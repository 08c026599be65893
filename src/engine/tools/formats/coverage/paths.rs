//! Maps each path in a coverage report to a file in the repository.
//!
//! A report's paths may be absolute, import paths, or relative to an unnamed folder. In each case, they differ from the
//! repository's paths by the same prefixes. So when several files match a path, the one whose prefixes explain the most
//! paths in the report is chosen.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::engine::model::RepoPath;

/// A file that may match a reported path, with the prefix to remove from that path and the prefix to add to it.
type Candidate<'a, 'b> = (&'a RepoPath, (&'b str, &'a str));

pub(super) fn resolve<'a, 'b>(
    reported: &[&'b str],
    roots: &[String],
    files: impl Iterator<Item = &'a RepoPath>,
) -> Vec<Option<&'a RepoPath>> {
    let mut by_suffix: FxHashMap<&str, Vec<(&RepoPath, &str)>> = FxHashMap::default();
    for file in files {
        splits(file.as_str()).for_each(|(prefix, suffix)| by_suffix.entry(suffix).or_default().push((file, prefix)));
    }
    let candidates_of = |path| -> Vec<Candidate> {
        let fitting = splits(path).flat_map(|(lost, suffix)| {
            by_suffix.get(suffix).into_iter().flatten().map(move |&(file, gained)| (file, (lost, gained)))
        });
        // Go's paths start with a module's name, so there both prefixes may differ.
        let is_plausible =
            |(file, (lost, gained)): &Candidate| lost.is_empty() || gained.is_empty() || file.extension() == "go";
        fitting.filter(is_plausible).collect()
    };
    let candidates: Vec<Vec<Candidate>> =
        reported.iter().map(|path| candidates_of(path.trim_start_matches("./"))).collect();
    let mut votes: FxHashMap<(&str, &str), usize> = FxHashMap::default();
    candidates.iter().flatten().for_each(|(_, prefixes)| *votes.entry(*prefixes).or_default() += 1);

    let is_root = |gained: &str| {
        !gained.is_empty()
            && roots.iter().any(|root| format!("/{}/", root.trim_end_matches('/')).ends_with(&format!("/{gained}")))
    };
    let rank = |(_, (lost, gained)): &Candidate| {
        (is_root(gained), votes[&(*lost, *gained)], Reverse(lost.len()), gained.is_empty())
    };
    let best = |candidates: &Vec<Candidate<'a, 'b>>| {
        let best = candidates.iter().max_by_key(|candidate| rank(candidate))?;
        let is_shared = candidates.iter().any(|other| other.0 != best.0 && rank(other) == rank(best));
        (!is_shared).then_some((best.0, best.1.0, votes[&best.1]))
    };
    let chosen: Vec<_> = candidates.iter().map(best).collect();

    // Discard weaker matches, since the path of a build output or a dependency may have the same suffix as a file in
    // the repository.
    let (mut most_by_file, mut most_by_prefix) = (FxHashMap::default(), FxHashMap::default());
    for &(file, lost, count) in chosen.iter().flatten() {
        most_by_file.entry(file).and_modify(|most: &mut usize| *most = count.max(*most)).or_insert(count);
        most_by_prefix.entry(lost).and_modify(|most: &mut usize| *most = count.max(*most)).or_insert(count);
    }
    let is_own = |&(file, lost, count): &(&RepoPath, &str, usize)| {
        let is_below_root = splits(lost).any(|(root, _)| most_by_prefix.get(root).is_some_and(|&most| most > count));
        most_by_file[file] == count && (!is_below_root || file.extension() == "go")
    };
    chosen.iter().map(|choice| choice.filter(is_own).map(|(file, ..)| file)).collect()
}

/// The path cut after each of its slashes, and before its start.
fn splits(path: &str) -> impl Iterator<Item = (&str, &str)> {
    [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1)).map(|at| path.split_at(at))
}
