//! Classifies streaks of failures as catches (real regressions) or flakes.

use rustc_hash::FxHashMap;

/// One result of one case. Commits, branches and jobs are numbers here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Observation {
    pub commit: u32,
    pub branch: u32,
    pub job: (u32, u32),
    /// A commit merged with its base is different code from the commit alone.
    pub is_merge: bool,
    pub has_passed: bool,
    pub job_run: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Catch,
    Flake,
    Unknown,
}

/// A streak of failures on one branch and job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Episode {
    pub first: Observation,
    pub last: Observation,
    pub kind: Kind,
    /// For a flake, the job run with its first failure on a commit where it also passed.
    pub mixed: Option<usize>,
}

#[derive(Default)]
struct Track {
    has_passed: bool,
    open: Option<Episode>,
}

/// `observations` are in commit order. If a branch begins with a failure, `passed_before` says whether the test passed
/// at the branch point.
pub(super) fn episodes(observations: &[Observation], passed_before: impl Fn(&Observation) -> bool) -> Vec<Episode> {
    let mut tracks: FxHashMap<(u32, (u32, u32)), Track> = FxHashMap::default();
    let mut ended = Vec::new();
    for on_commit in observations.chunk_by(|a, b| a.commit == b.commit) {
        for &seen in on_commit {
            let track = tracks.entry((seen.branch, seen.job)).or_default();
            if seen.has_passed {
                ended.extend(track.open.take().map(|episode| {
                    let is_mended = episode.kind == Kind::Unknown && episode.last.commit != seen.commit;
                    let is_catch = is_mended && (track.has_passed || passed_before(&episode.first));
                    if is_catch { Episode { kind: Kind::Catch, ..episode } } else { episode }
                }));
                track.has_passed = true;
            } else {
                let episode =
                    track.open.get_or_insert(Episode { first: seen, last: seen, kind: Kind::Unknown, mixed: None });
                episode.last = seen;
                if on_commit.iter().any(|at| at.has_passed && (at.job, at.is_merge) == (seen.job, seen.is_merge)) {
                    episode.kind = Kind::Flake;
                    episode.mixed.get_or_insert(seen.job_run);
                }
            }
        }
    }
    ended.extend(tracks.into_values().filter_map(|track| track.open));
    ended.sort_by_key(|episode| episode.first.job_run);
    ended
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// `story` has one word for each commit. Upper-case letters are one job's results, and lower-case letters
    /// another's.
    fn kinds(story: &str) -> String {
        let letters = story.split(' ').zip(0..).flat_map(|(word, commit)| word.chars().map(move |at| (commit, at)));
        let observe = |(job_run, (commit, letter)): (usize, (u32, char))| Observation {
            commit,
            branch: 0,
            job: (0, letter.is_lowercase().into()),
            is_merge: false,
            has_passed: "Pp".contains(letter),
            job_run,
        };
        let found = episodes(&letters.enumerate().map(observe).collect::<Vec<_>>(), |_| false);
        found.iter().map(|episode| format!("{:.1}", format!("{:?}", episode.kind))).collect()
    }

    #[test]
    fn an_episode_is_judged_by_what_surrounds_it() {
        for (story, expected) in [
            ("P F F F P", "C"),
            ("P FF P F P", "CC"),
            ("P FP P", "F"),
            ("PF F P", "F"),
            ("FP FP", "FF"),
            ("F P", "U"),
            ("P F", "U"),
            ("Pp Fp Fp", "U"),
            ("Pp Ff Pp", "CC"),
        ] {
            assert_eq!(kinds(story), expected, "{story}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_a_commit_with_both_results_makes_a_flake(story in "[PF]{1,2}( [PF]{1,2}){0,6}") {
            let is_mixed = story.contains("PF") || story.contains("FP");
            prop_assert_eq!(kinds(&story).contains('F'), is_mixed);
            prop_assert_eq!(kinds(&story).len(), format!("P{}", story.replace(' ', "")).matches("PF").count());
        }

        #[test]
        fn another_job_that_passes_changes_nothing(story in "[PF]{1,2}( [PF]{1,2}){0,6}") {
            prop_assert_eq!(kinds(&story.replace(' ', "p ")), kinds(&story));
        }
    }
}
