//! The time that a pass may take, from its first run to its last.

use std::time::{Duration, Instant};

use super::survey::Survey;

const RUNS: f64 = 300.0;
/// A small suite takes no longer than starting its runner, and so would get too few runs.
const SHORTEST: f64 = 4.0 * 60.0;
const LONGEST: f64 = 3.0 * 3600.0;

#[derive(Clone, Copy)]
pub struct Budget {
    started: Instant,
    allowed: Duration,
}

impl Budget {
    /// `spent` is what earlier parts of an interrupted pass took.
    pub fn new(started: Instant, wanted: Option<Duration>, spent: Duration, survey: &Survey) -> Self {
        let usual = || Duration::from_secs_f64((survey.plain_seconds() * RUNS).clamp(SHORTEST, LONGEST));
        Self { started, allowed: wanted.unwrap_or_else(usual).saturating_sub(spent) }
    }

    /// With so much set aside for what comes afterwards.
    pub fn less(self, seconds: f64) -> Self {
        Self { allowed: self.allowed.saturating_sub(Duration::from_secs_f64(seconds)), ..self }
    }

    pub fn left(self) -> Duration {
        self.allowed.saturating_sub(self.started.elapsed())
    }
}
