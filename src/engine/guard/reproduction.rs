//! Reruns, on both sides, the tests whose results differ.

use rustc_hash::FxHashMap;

use super::Sides;
use super::causes;
use super::classes::Class;
use super::package_pair::PackagePair;
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::Outcome;
use crate::engine::runs::{
    self, Candidate, Comparison, Instance, Pair, RerunPlan, Rerunner, RunError, Stability, StoppedTest,
};

/// If a file fails to load, only this many of its tests are rerun. Their results apply to the rest.
const REPRESENTATIVES: usize = 5;

pub(super) struct Reproduced<'a> {
    pub pair: &'a Pair,
    pub comparison: Comparison,
}

/// `stopped` are the tests that hung or crashed on the head. Returns `None` if the base's cached results are stale.
pub(super) fn reproduce<'a>(
    sides: &Sides,
    package: &PackagePair,
    pairs: &[&'a Pair],
    stopped: &[StoppedTest],
    is_cached: bool,
) -> Result<Option<Vec<Reproduced<'a>>>, RunError> {
    let base = Rerunner { checkout: &sides.base, unit: package.base.as_ref(), stopped, isolates: false };
    let head = Rerunner { checkout: &sides.head, unit: package.head.as_ref(), stopped, isolates: true };
    if is_cached {
        // If a cached failure is out of date and the base would pass now, it hides a regression. Recheck the tests
        // whose failure message differs between the base and the head, since that is a sign of it.
        let doubtful: Vec<_> =
            pairs.iter().filter(|pair| causes::has_changed(pair)).filter_map(|pair| pair.base.as_ref()).collect();
        // Likewise, a test that was skipped in the cached run may now run and fail.
        let was_skipped =
            |pair: &&Pair| matches!(pair.outcomes(), (Some(Outcome::Skipped), Some(now)) if now.is_failure());
        if pairs.iter().any(was_skipped) || runs::stability(&base, &doubtful, 1)?.contains(&Stability::Reversed) {
            return Ok(None);
        }
    }
    let differing: Vec<&Pair> = pairs.iter().copied().filter(|pair| Class::of(pair).is_difference()).collect();
    let (representatives, representative_of) = representatives(&differing);
    let candidate = |pair: &&'a Pair| {
        let head: &Instance = pair.latest();
        let stop = stopped.iter().find(|stop| stop.id == head.id.definition());
        Candidate { base: ran(&pair.base), head, has_hung_twice: stop.is_some_and(|stop| stop.has_hung_twice) }
    };
    let candidates: Vec<Candidate> = representatives.iter().map(candidate).collect();
    let settings = sides.inputs.settings;
    let plan = RerunPlan {
        reruns: settings.reruns.get().into(),
        time_budget: settings.rerun_budget(),
        is_base_cached: is_cached,
    };
    let Some(comparisons) = runs::compare(&base, &head, &candidates, plan)? else { return Ok(None) };
    let reproduced = differing.into_iter().zip(representative_of);
    Ok(Some(
        reproduced
            .map(|(pair, representative)| Reproduced { pair, comparison: comparisons[representative].clone() })
            .collect(),
    ))
}

pub(super) fn ran(test: &Option<Instance>) -> Option<&Instance> {
    test.as_ref().filter(|test| test.outcome != Outcome::Skipped)
}

/// The pairs to rerun, and for each input pair the one that represents it.
fn representatives<'a>(pairs: &[&'a Pair]) -> (Vec<&'a Pair>, Vec<usize>) {
    let mut of_scope: FxHashMap<(&RepoPath, _), Vec<usize>> = FxHashMap::default();
    let (mut representatives, mut representative_of) = (Vec::new(), Vec::new());
    for &pair in pairs {
        let scope = pair.head.iter().chain(&pair.base).find_map(|test| test.unloaded.as_ref());
        match scope.map(|scope| of_scope.entry((scope, pair.outcomes())).or_default()) {
            Some(chosen) if chosen.len() >= REPRESENTATIVES => {
                representative_of.push(chosen[representative_of.len() % REPRESENTATIVES])
            }
            chosen => {
                chosen.into_iter().for_each(|chosen| chosen.push(representatives.len()));
                representative_of.push(representatives.len());
                representatives.push(pair);
            }
        }
    }
    (representatives, representative_of)
}
