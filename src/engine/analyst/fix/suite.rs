//! Whether a fix breaks anything else.

use std::collections::BTreeSet;

use super::{Fix, Proof};
use crate::engine::analyst::workshop::{Halt, Overlay, Rig};
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{CommitId, TestId};
use crate::engine::tools::Tool;

struct Results {
    passing: BTreeSet<TestId>,
    has_failures: bool,
}

/// Fills in what the suite says of the fix. Gives the cause if it says nothing.
pub(super) fn verify(proof: &Proof, bad: CommitId, overlay: Overlay, fix: &mut Fix) -> Result<Option<String>, Halt> {
    let workshop = proof.workshop;
    let edits_tests = {
        let index = workshop.index(bad)?;
        overlay.written.keys().any(|file| !index.tests_in(file).is_empty())
    };
    workshop.with_rig(bad, overlay, |rig| {
        let mut after = match run(proof, rig)? {
            Ok(after) => after,
            Err(cause) => return Ok(Some(cause)),
        };
        if after.has_failures || edits_tests {
            let before = match workshop.with_rig(bad, Overlay::default(), |rig| run(proof, rig))? {
                Ok(before) => before,
                Err(cause) => return Ok(Some(cause)),
            };
            // A test that fails now and then is not the fix's doing.
            if !before.passing.is_subset(&after.passing) {
                after.passing.extend(run(proof, rig)?.into_iter().flat_map(|again| again.passing));
            }
            fix.breaks = before.passing.difference(&after.passing).cloned().collect();
        }
        (fix.is_verified, fix.passing) = (fix.breaks.is_empty(), after.passing.into_iter().collect());
        Ok(None)
    })
}

fn run(proof: &Proof, rig: &Rig) -> Result<Result<Results, String>, Halt> {
    let units: Vec<_> = rig.units.iter().filter_map(|unit| Some((unit, unit.runner?))).collect();
    rig.prepare(units.iter().map(|&(unit, runner)| (unit, runner as &dyn Tool)))?;
    let mut results = Results { passing: BTreeSet::new(), has_failures: false };
    for (unit, runner) in units {
        proof.workshop.check_time()?;
        proof.runs.set(proof.runs.get() + 1);
        let run = match rig.checkout.run_tests(unit, runner, None)? {
            Ok(suite) => suite.run,
            Err(obstacle) => return Ok(Err(obstacle.cause)),
        };
        if let Some(cause) = run.cut_short {
            return Ok(Err(format!("the tests stopped early: {cause}")));
        }
        results.has_failures |= run.has_failures();
        results.passing.extend(run.results.into_iter().filter(|at| at.outcome == Outcome::Passed).map(|at| at.id));
    }
    let has_run = results.has_failures || !results.passing.is_empty();
    Ok(if has_run { Ok(results) } else { Err("no test ran".into()) })
}
