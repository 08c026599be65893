//! Mutates the changed lines that tests run, and reports the mutants that no test notices.
//!
//! A survivor is reported only if every test that may run it passed with it, and the tests are proved to load its file.

mod baseline;
mod candidates;
mod result;
mod search;
mod trials;

use std::time::Duration;

pub use result::{MutantReport, Survivor};

use self::search::Search;
use self::trials::Trials;
use crate::engine::index::Impact;
use crate::engine::runs::{Checkout, Overlay, PatchedCheckout, RunContext, RunError, Schedule};
use crate::engine::tools::executor::Trust;

const SUITE_RUNS: u32 = 3;
const SHORTEST_BUDGET: Duration = Duration::from_mins(1);

/// The time for all runs, without installs, given that of one run of the suite.
pub fn default_budget(suite: Duration) -> Duration {
    suite.saturating_mul(SUITE_RUNS).max(SHORTEST_BUDGET)
}

/// Without a budget, the default one follows from the first run of the suite.
pub fn run(
    run_context: &RunContext,
    impact: &Impact,
    schedule: &Schedule,
    budget: Option<Duration>,
) -> Result<MutantReport, RunError> {
    let mut gaps = Vec::new();
    let candidates = candidates::find(impact, &mut gaps);
    if candidates.is_empty() {
        return Ok(MutantReport { gaps, ..MutantReport::empty(impact) });
    }
    run_context.choose_recipe(impact.base())?;
    let checkout = Checkout::new(run_context, impact.head(), Trust::Change, "the head");
    let patched = PatchedCheckout::new(checkout, schedule, Overlay::default());
    let trials = Trials::new(&patched, schedule, &candidates, budget);
    let baselines = baseline::record(&trials, impact, &candidates, &mut gaps)?;
    let verdicts = Search::new(&trials, &candidates, &baselines).run()?;
    gaps.extend_from_slice(patched.checkout.gaps());
    Ok(MutantReport::new(impact, &candidates, &verdicts, trials.budget(), gaps))
}
