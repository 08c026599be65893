//! The time that a pass may take if the user sets no budget.

use std::time::Duration;

use super::initial_runs::InitialRuns;

const SUITE_RUNS: f64 = 300.0;
/// A small suite's time is mostly its runner's start-up, so without a minimum it would get too few runs.
const MIN_SECONDS: f64 = 4.0 * 60.0;
const MAX_SECONDS: f64 = 3.0 * 3600.0;

pub fn default_time(initial_runs: &InitialRuns) -> Duration {
    Duration::from_secs_f64((initial_runs.plain_seconds() * SUITE_RUNS).clamp(MIN_SECONDS, MAX_SECONDS))
}
