//! Locates recorded commits in the git history.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::engine::model::CommitId;
use crate::engine::repo::{Commit, RepoError, Repository};

/// How many commits back to search for a recorded one.
const FURTHEST: usize = 1000;
/// How much further back to search for each job, beyond the latest commit that any job ran on.
const LONGEST_ABSENCE: usize = 100;

/// Says that a job has results for a commit.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Visit {
    pub commit: CommitId,
    pub job: String,
}

/// A commit and its first-parent ancestors, up to the search limit or the end of the clone.
pub fn line(repository: &Repository, commit: CommitId) -> impl Iterator<Item = Commit> {
    let parent = |child: &Commit| repository.commit(*child.parents.first()?).ok();
    std::iter::successors(repository.commit(commit).ok(), parent).take(FURTHEST)
}

/// The commit's time, adjusted to be later than its parents' if theirs is the same or later.
pub fn position(repository: &Repository, commit: CommitId) -> Result<i64, RepoError> {
    let time = repository.commit(commit)?.time;
    let no_older: Vec<i64> = line(repository, commit).map(|at| at.time).take_while(|other| *other >= time).collect();
    let latest = no_older.iter().copied().max().unwrap_or(time);
    Ok(latest.saturating_mul(FURTHEST as i64 + 1).saturating_add(no_older.len() as i64))
}

/// For each job, the nearest commit with its results, this one included, and how many commits back that is.
pub fn nearest(repository: &Repository, commit: CommitId, visits: &[Visit]) -> BTreeMap<String, (CommitId, usize)> {
    let mut jobs_at: FxHashMap<CommitId, Vec<&String>> = FxHashMap::default();
    visits.iter().for_each(|visit| jobs_at.entry(visit.commit).or_default().push(&visit.job));
    let (mut found, mut end) = (BTreeMap::new(), FURTHEST);
    let mut commits = line(repository, commit).enumerate();
    let mut is_missing_any = !visits.is_empty();
    while is_missing_any && let Some((distance, Commit { id, .. })) = commits.next().filter(|(at, _)| *at <= end) {
        let before = found.len();
        for &job in jobs_at.get(&id).into_iter().flatten() {
            found.entry(job.clone()).or_insert((id, distance));
            end = end.min(distance + LONGEST_ABSENCE);
        }
        is_missing_any = found.len() == before || visits.iter().any(|visit| !found.contains_key(&visit.job));
    }
    found
}
