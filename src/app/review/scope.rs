//! The scope is posted before any test has run, and is brought up to date when results or a new description arrive.

use super::{Attempt, FollowUp, Review};
use crate::report::publication::{Check, CheckResult, Conclusion, Progress};

impl Review {
    /// Requests that the scope be recomputed. Its check stays unchanged until then.
    pub fn revisit_scope(&mut self) {
        let Some(round) = self.round.as_mut().filter(|_| !self.is_closed) else { return };
        let Some(scope) = round.attempts.get(&Check::Scope) else { return };
        if scope.result().is_none_or(|result| result.conclusion != Conclusion::Skipped) {
            round.is_scope_stale = scope.result().is_some();
            self.analyze();
        }
    }

    /// Applies a recomputed scope. It reuses the same check run, unless one of that run's annotations no longer holds.
    pub fn update_scope(&mut self, result: CheckResult) {
        let Some(round) = &mut self.round else { return };
        round.is_scope_stale = false;
        if let Some(scope) = round.attempts.get_mut(&Check::Scope) {
            *scope = match scope.result().and_then(|known| known.amended_to(&result)) {
                Some(amended) => Attempt { progress: Progress::Done(amended.into()), ..scope.clone() },
                None => Attempt { progress: Progress::Done(result.into()), ..Attempt::new(scope.is_requested) },
            };
        }
        self.follow(FollowUp::Publish);
    }
}
