//! Ranks the test files by how likely the change is to have broken them, and groups the most likely into short batches.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::index::{Impact, SymbolId};
use crate::engine::model::history::History;
use crate::engine::model::{RepoPath, TestId};

/// Tests that are more calls away from the change than this all count alike.
const FARTHEST: u32 = 4;
/// The share of the suite's time that the first batch, and both batches together, may take.
const SHARES: [f64; 2] = [0.02, 0.08];
/// The most likely file goes into the first batch even if it takes up to this share of the suite's time, provided that
/// running it does not delay the whole run.
const LARGEST_FIRST_FILE: f64 = 0.5;

/// Information from earlier runs that helps to predict which tests a change breaks.
#[derive(Default)]
pub struct Suspicion {
    /// The tests that the change needs, by the coverage map if there is one. `None` means all.
    pub selected: Option<FxHashSet<TestId>>,
    pub history: History,
}

/// How likely the change is to have broken a test file.
#[derive(Clone, Copy, Default)]
pub(super) struct Likelihood {
    /// One of the file's tests reaches the changed code within a few calls. Tests that are further away may be linked
    /// to it only by starting a process or reading a file.
    is_near: bool,
    score: f64,
}

/// The files with a test that the change edits or reaches, likeliest first.
pub(super) fn rank<'a>(impact: &'a Impact, suspicion: &Suspicion) -> Vec<(&'a RepoPath, Likelihood)> {
    let distances = distances(impact);
    let changed: Vec<String> = impact.files().iter().map(|file| file.path().stem().to_lowercase()).collect();
    let mut scores: BTreeMap<&RepoPath, Likelihood> = BTreeMap::new();
    for (test, _) in impact.tests_reaching(impact.files()) {
        if suspicion.selected.as_ref().is_some_and(|selected| !selected.contains(&test.id)) {
            continue;
        }
        let distance = distances.get(&test.symbol).copied().unwrap_or(FARTHEST + 1);
        let catches = suspicion.history.of(&test.id).map_or(0, |record| record.catches.min(3));
        let score = f64::from(1 + catches) / f64::from(1 << distance);
        let best = scores.entry(&test.id.file).or_default();
        *best = Likelihood { is_near: best.is_near || distance <= FARTHEST, score: best.score.max(score) };
    }
    for (file, Likelihood { score, .. }) in &mut scores {
        let name = file.stem().to_lowercase();
        if changed.iter().any(|stem| stem.len() > 2 && name.contains(stem.trim_start_matches('_'))) {
            *score *= 6.0;
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().collect();
    ranked.sort_by(|one, other| other.1.score.total_cmp(&one.1.score));
    ranked
}

/// How many calls lie between each nearby function and the change.
fn distances(impact: &Impact) -> FxHashMap<SymbolId, u32> {
    let mut ring: Vec<SymbolId> = impact.files().iter().flat_map(|file| &file.changed).copied().collect();
    let mut distances: FxHashMap<SymbolId, u32> = ring.iter().map(|&symbol| (symbol, 0)).collect();
    for distance in 1..=FARTHEST {
        ring = impact.head().nearest_users(&ring);
        ring.retain(|symbol| !distances.contains_key(symbol));
        distances.extend(ring.iter().map(|&symbol| (symbol, distance)));
        // `ring` holds the symbols at the current distance. Each step costs its size times the graph's size, and a
        // large set no longer helps to rank the files.
        if ring.is_empty() || ring.len() > 500 {
            break;
        }
    }
    distances
}

/// Groups the ranked files into batches. `costs` gives the duration of every test file in seconds. The batches may
/// always take `free` seconds, even if that exceeds their share of the suite's time. A batch that would contain the
/// whole suite is dropped.
pub(super) fn batches(
    ranked: &[(&RepoPath, Likelihood)],
    costs: &BTreeMap<&RepoPath, f64>,
    free: f64,
    may_be_long: bool,
) -> Vec<BTreeSet<RepoPath>> {
    let total: f64 = costs.values().sum();
    // A new file has no cost on record.
    let cost_of = |file: &RepoPath| costs.get(file).copied().unwrap_or_default();
    let mut left = ranked.to_vec();
    let mut spent = 0.0;
    let mut batches = Vec::new();
    for share in SHARES {
        let mut batch = BTreeSet::new();
        // A distant test that turns out to be slow must not hold up the near ones.
        let takes_only_near = share == SHARES[0] && left.iter().any(|(_, likelihood)| likelihood.is_near);
        left.retain(|&(file, likelihood)| {
            let is_first = may_be_long && file == ranked[0].0 && cost_of(file) <= LARGEST_FIRST_FILE * total;
            let is_cheap = spent + cost_of(file) <= (share * total).max(free);
            let fits = is_first || is_cheap && (likelihood.is_near || !takes_only_near);
            if fits {
                spent += cost_of(file);
                batch.insert(file.clone());
            }
            !fits
        });
        if !batch.is_empty() && costs.keys().any(|file| !batch.contains(*file)) {
            batches.push(batch);
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn batches_stay_within_their_share_and_repeat_no_file(seconds in prop::collection::vec(0.01..50f64, 1..40)) {
            let files: Vec<RepoPath> = (0..seconds.len()).map(|number| RepoPath::new(format!("{number}"))).collect();
            let costs: BTreeMap<&RepoPath, f64> = files.iter().zip(seconds.iter().copied()).collect();
            let total: f64 = seconds.iter().sum();
            let ranked: Vec<_> = files.iter().map(|file| (file, Likelihood::default())).collect();

            let batched: Vec<RepoPath> = batches(&ranked, &costs, 0.0, false).into_iter().flatten().collect();

            prop_assert!(batched.iter().map(|file| costs[file]).sum::<f64>() <= SHARES[1] * total + 1e-9);
            prop_assert_eq!(BTreeSet::from_iter(&batched).len(), batched.len());
            prop_assert!(seconds[0] > SHARES[0] * total || batched.contains(&files[0]));
        }
    }
}
