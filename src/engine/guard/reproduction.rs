//! Runs the tests whose results differ again, on both sides.

use rustc_hash::FxHashMap;

use super::Trial;
use super::counterparts::Counterparts;
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::Outcome;
use crate::engine::runs::{self, Checkout, Instance, Pair, RunError, Steadiness, Unit};

/// Of the tests in a file that does not load, so many are run again for all.
const WITNESSES: usize = 5;

pub(super) struct Reproduced<'a> {
    pub pair: &'a Pair,
    /// Steady too where the test did not run there.
    pub on_base: Steadiness,
    pub on_head: Steadiness,
}

/// `None` if the base's results came from the cache and no longer hold.
pub(super) fn reproduce<'a>(
    trial: &Trial,
    package: &Counterparts,
    pairs: &[&'a Pair],
    is_cached: bool,
) -> Result<Option<Vec<Reproduced<'a>>>, RunError> {
    let reruns = trial.inputs.settings.reruns.get().into();
    let base = Rerunner { checkout: &trial.base, unit: package.base.as_ref() };
    let head = Rerunner { checkout: &trial.head, unit: package.head.as_ref() };
    if is_cached {
        // A cached failure hides a regression if the base would pass today. Another message is the sign of that.
        let doubtful: Vec<_> =
            pairs.iter().filter(|pair| fails_otherwise(pair)).filter_map(|pair| pair.base.as_ref()).collect();
        // And a test that was skipped then may run, and fail, today.
        let was_skipped =
            |pair: &&Pair| matches!(pair.outcomes(), (Some(Outcome::Skipped), Some(now)) if now.is_failure());
        if pairs.iter().any(was_skipped) || base.steadiness(&doubtful, 1)?.contains(&Steadiness::Reversed) {
            return Ok(None);
        }
    }
    let differing: Vec<&Pair> = pairs.iter().copied().filter(|pair| differs(pair)).collect();
    let (witnesses, witness_of) = witnesses(&differing);

    let tests: Vec<&Instance> = witnesses.iter().filter_map(|pair| ran(&pair.base)).collect();
    let mut on_base = base.steadiness(&tests, reruns)?;
    if is_cached && on_base.contains(&Steadiness::Reversed) {
        return Ok(None);
    }
    // With cached results, the first rerun is the one that finds the checkout clean.
    base.rule_out_litter(&tests, &mut on_base, if is_cached { Steadiness::Mixed } else { Steadiness::Reversed })?;
    let mut on_base = on_base.into_iter();
    let on_base: Vec<_> = witnesses.iter().map(|pair| ran(&pair.base).and_then(|_| on_base.next())).collect();

    let tests: Vec<&Instance> = witnesses.iter().map(|pair| pair.latest()).collect();
    let mut on_head = head.steadiness(&tests, reruns)?;
    head.rule_out_litter(&tests, &mut on_head, Steadiness::Reversed)?;

    let reproduced = differing.into_iter().zip(witness_of).map(|(pair, witness)| Reproduced {
        pair,
        on_base: on_base[witness].clone().unwrap_or(Steadiness::Steady),
        on_head: on_head[witness].clone(),
    });
    Ok(Some(reproduced.collect()))
}

struct Rerunner<'a> {
    checkout: &'a Checkout<'a>,
    unit: Option<&'a Unit<'a>>,
}

impl Rerunner<'_> {
    fn steadiness(&self, tests: &[&Instance], reruns: u32) -> Result<Vec<Steadiness>, RunError> {
        let Some((unit, runner)) = self.unit.and_then(|unit| Some((unit, unit.runner?))) else { return Ok(Vec::new()) };
        runs::steadiness(self.checkout, unit, runner, tests, reruns)
    }

    /// Calls steady the results that only files left by an earlier run made look like `sign`.
    fn rule_out_litter(&self, tests: &[&Instance], found: &mut [Steadiness], sign: Steadiness) -> Result<(), RunError> {
        let Some((unit, runner)) = self.unit.and_then(|unit| Some((unit, unit.runner?))) else { return Ok(()) };
        let (tests, found): (Vec<&Instance>, Vec<_>) =
            tests.iter().copied().zip(found).filter(|(_, found)| **found == sign).unzip();
        let holds = runs::holds_afresh(self.checkout, unit, runner, &tests)?;
        found.into_iter().zip(holds).filter(|(_, holds)| *holds).for_each(|(found, _)| *found = Steadiness::Steady);
        Ok(())
    }
}

pub(super) fn ran(test: &Option<Instance>) -> Option<&Instance> {
    test.as_ref().filter(|test| test.outcome != Outcome::Skipped)
}

pub(super) fn differs(pair: &Pair) -> bool {
    let has_failed = |test| ran(test).is_some_and(|test| test.outcome.is_failure());
    ran(&pair.head).is_some() && has_failed(&pair.base) != has_failed(&pair.head)
}

fn fails_otherwise(pair: &Pair) -> bool {
    let gist = |test: &Option<Instance>| {
        let first_line = test.as_ref()?.failure.as_ref()?.message.lines().next()?;
        Some(first_line.split_whitespace().filter(|word| !word.contains(char::is_numeric)).collect::<String>())
    };
    gist(&pair.base).zip(gist(&pair.head)).is_some_and(|(old, new)| old != new)
}

/// The pairs to run again, and for each of all the pairs the one that answers for it.
fn witnesses<'a>(pairs: &[&'a Pair]) -> (Vec<&'a Pair>, Vec<usize>) {
    let mut of_scope: FxHashMap<(&RepoPath, _), Vec<usize>> = FxHashMap::default();
    let (mut witnesses, mut witness_of) = (Vec::new(), Vec::new());
    for &pair in pairs {
        let scope = pair.head.iter().chain(&pair.base).find_map(|test| test.unloaded.as_ref());
        match scope.map(|scope| of_scope.entry((scope, pair.outcomes())).or_default()) {
            Some(chosen) if chosen.len() >= WITNESSES => witness_of.push(chosen[witness_of.len() % WITNESSES]),
            chosen => {
                chosen.into_iter().for_each(|chosen| chosen.push(witnesses.len()));
                witness_of.push(witnesses.len());
                witnesses.push(pair);
            }
        }
    }
    (witnesses, witness_of)
}
