//! A guard that takes its results from the repository's own CI.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{FollowUp, Review};
use crate::engine::model::CommitId;
use crate::report::publication::{Check, CheckResult, Progress};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CiGuard {
    pub attempt: String,
    pub base_tip: CommitId,
    /// When the wait for this head began.
    pub since: Timestamp,
    /// The workflow runs that its verdict rests on, each with its attempt.
    pub judged: Vec<(u64, u64)>,
}

impl Review {
    /// The CI state, if the guard's current attempt uses CI results, whether it is waiting or has ended.
    pub fn ci_guard(&self) -> Option<&CiGuard> {
        let round = self.open_round()?;
        round.ci.as_ref().filter(|guard| round.attempts.get(&Check::Guard).is_some_and(|now| now.id == guard.attempt))
    }

    pub fn await_ci(&mut self, attempt: &str, base_tip: CommitId, now: Timestamp) {
        if self.advance(Check::Guard, attempt, Progress::AwaitingCi)
            && let Some(round) = &mut self.round
        {
            let since = round.ci.as_ref().map_or(now, |earlier| earlier.since);
            round.ci = Some(CiGuard { attempt: attempt.to_owned(), base_tip, since, judged: Vec::new() });
            self.follow(FollowUp::WatchCi { attempt: attempt.to_owned() });
        }
    }

    pub fn conclude_from_ci(&mut self, guard: &CiGuard, result: CheckResult) {
        if self.conclude_guard(&guard.attempt, result)
            && let Some(round) = &mut self.round
        {
            round.ci = Some(guard.clone());
        }
    }

    /// Restarts the guard, because more results have arrived since this attempt ended.
    pub fn judge_ci_again(&mut self, attempt: &str) {
        let Some(round) = self.round.as_ref().filter(|_| self.ci_guard().is_some_and(|at| at.attempt == attempt))
        else {
            return;
        };
        self.judge_again(round.checks_on_results());
    }
}
