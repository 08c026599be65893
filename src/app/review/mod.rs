//! The state machine that decides what GitHub should show for a pull request, a merge group or a release. It does no
//! I/O.

mod ci;
mod round;
mod scope;
mod shared_head;
mod subject;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::ci::CiGuard;
pub use self::round::{Attempt, Base, Basis, PullFacts, ReviewTarget, Round, Waiver};
pub use self::shared_head::{decisive, is_more_severe};
pub use self::subject::{ReviewSubject, RunId};
use crate::engine::model::CommitId;
use crate::report::publication::{self, Check, CheckResult, Progress};

const REMEMBERED_REQUESTS: usize = 30;

/// A job to queue or cancel after a review has changed.
#[derive(Clone, Debug, PartialEq)]
pub enum FollowUp {
    Refresh,
    AnalyzeChange { serial: u64 },
    Guard { attempt: String, base_tip: CommitId },
    WatchCi { attempt: String },
    Publish,
    StopAnalysis,
    StopGuard,
    StopProof,
    StopMutants,
}

/// When the repository's settings want a comment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Commenting {
    #[default]
    Always,
    Auto,
    OnFailure,
    Never,
}

/// Unknown fields are rejected, since saving a review that a newer version wrote would silently drop them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Review {
    /// The work on the current head.
    pub round: Option<Round>,
    pub is_closed: bool,
    pub commenting: Commenting,
    pub is_muted: bool,
    /// Whether someone requested a review with a slash command. If so, `Commenting::Auto` always posts a comment.
    pub is_asked_for: bool,
    /// Earlier heads whose check runs may still be open.
    pub retired_heads: Vec<CommitId>,
    /// Incremented whenever an analysis is requested, so that the result of an older analysis can be discarded.
    serial: u64,
    /// The checks to rerun once the pull request has been refreshed.
    requested: BTreeSet<Check>,
    /// The ids of recent requests, so that a job that runs twice does not request a rerun twice.
    past_requests: Vec<String>,
    #[serde(skip)]
    follow_ups: Vec<FollowUp>,
}

impl Review {
    pub fn follow_ups(&self) -> &[FollowUp] {
        &self.follow_ups
    }

    pub fn keep_for(&self, subject: ReviewSubject) -> Duration {
        if self.is_closed || subject.pull().is_none() { Duration::from_hours(30 * 24) } else { Duration::MAX }
    }

    pub fn wants_comments(&self) -> bool {
        !self.is_muted && self.commenting != Commenting::Never
    }

    pub fn set_muted(&mut self, is_muted: bool) {
        self.is_muted = is_muted;
        self.follow(FollowUp::Publish);
    }

    pub fn publish_again(&mut self) {
        self.follow(FollowUp::Publish);
    }

    pub fn show_waiting_checks(&mut self) {
        if let Some(round) = self.round.as_mut().filter(|round| !round.shows_waiting_checks) {
            round.shows_waiting_checks = true;
            self.follow(FollowUp::Publish);
        }
    }

    /// The current round, unless the review is closed.
    pub fn open_round(&self) -> Option<&Round> {
        self.round.as_ref().filter(|_| !self.is_closed)
    }

    /// The current round, unless the review is closed or an analysis newer than `serial` has been requested.
    pub fn round_at(&mut self, serial: u64) -> Option<&mut Round> {
        self.round.as_mut().filter(|_| self.serial == serial && !self.is_closed)
    }

    /// Applies GitHub's current state of an open subject, and starts the checks that it requires.
    pub fn observe(&mut self, target: ReviewTarget, proposal: Option<PullFacts>, checks: &[Check]) {
        let requested = std::mem::take(&mut self.requested);
        let was_closed = std::mem::take(&mut self.is_closed);
        let mut again = checks.to_vec();
        match &mut self.round {
            Some(round) if round.target.head == target.head => {
                let is_skipping_in_doubt = round.is_skipping_in_doubt(proposal.as_ref());
                if !was_closed && round.target == target && !round.is_outdated_by(proposal.as_ref()) {
                    again.retain(|check| requested.contains(check));
                }
                let has_new_text =
                    round.proposal.as_ref().zip(proposal.as_ref()).is_some_and(|(before, now)| before.text != now.text);
                (round.target, round.proposal) = (target, proposal);
                if has_new_text {
                    self.revisit_scope();
                }
                if again.is_empty() && is_skipping_in_doubt {
                    self.analyze();
                }
            }
            _ => {
                self.retired_heads.extend(self.round.as_ref().map(|round| round.target.head));
                self.round = Some(Round::new(target, proposal));
            }
        }
        self.restart(&again, !requested.is_empty());
    }

    /// Handles a person's request to rerun checks.
    pub fn request(&mut self, subject: ReviewSubject, request_id: &str, checks: &[Check]) {
        if self.past_requests.iter().any(|past| past == request_id) {
            return;
        }
        self.past_requests.insert(0, request_id.to_owned());
        self.past_requests.truncate(REMEMBERED_REQUESTS);
        if subject.pull().is_some() {
            self.requested.extend(checks);
            self.follow(FollowUp::Refresh);
        } else if let Some(round) = self.round.as_ref().filter(|_| !self.is_closed) {
            let checks: Vec<Check> =
                checks.iter().copied().filter(|check| round.attempts.contains_key(check)).collect();
            self.restart(&checks, true);
        }
    }

    pub fn close(&mut self) {
        self.requested.clear();
        let Some(round) = self.round.as_mut().filter(|_| !self.is_closed) else { return };
        self.is_closed = true;
        round.is_scope_stale = false;
        for attempt in round.attempts.values_mut().filter(|attempt| attempt.result().is_none()) {
            attempt.progress = Progress::Done(publication::closed().into());
        }
        self.follow_ups.extend([FollowUp::StopAnalysis, FollowUp::StopGuard, FollowUp::StopProof]);
        self.follow_ups.extend([FollowUp::StopMutants, FollowUp::Publish]);
    }

    /// Reruns these checks automatically. A check that a person had requested still overrides `skip`.
    pub fn judge_again(&mut self, checks: &[Check]) {
        let Some(round) = self.open_round() else { return };
        let attempts = round.attempts.iter().filter(|(check, _)| checks.contains(check));
        let attempts: Vec<(Check, bool)> = attempts.map(|(check, attempt)| (*check, attempt.is_requested)).collect();
        for (check, was_requested) in attempts {
            self.restart(&[check], was_requested);
        }
    }

    /// Reruns all checks, because the merge base or the base branch's settings have changed.
    pub fn rerun_on_new_base(&mut self) {
        self.judge_again(&Check::ALL);
        if let Some(round) = &mut self.round {
            round.basis = None;
        }
    }

    /// Starts new attempts. GitHub cannot remove a check run's annotations, so each rerun needs a new check run.
    fn restart(&mut self, checks: &[Check], on_request: bool) {
        let Some(round) = self.round.as_mut().filter(|_| !checks.is_empty()) else { return };
        round.attempts.extend(checks.iter().map(|&check| (check, Attempt::new(on_request))));
        if checks.contains(&Check::Guard) {
            self.follow(FollowUp::StopGuard);
            self.follow(FollowUp::StopProof);
            self.follow(FollowUp::StopMutants);
        }
        self.analyze();
        self.follow(FollowUp::Publish);
    }

    fn analyze(&mut self) {
        self.serial += 1;
        self.follow_ups.retain(|follow_up| !matches!(follow_up, FollowUp::AnalyzeChange { .. }));
        self.follow(FollowUp::AnalyzeChange { serial: self.serial });
    }

    pub fn queue_guard(&mut self, attempt: &str, base_tip: CommitId) {
        if self.advance(Check::Guard, attempt, Progress::Queued) {
            self.follow(FollowUp::Guard { attempt: attempt.to_owned(), base_tip });
        }
    }

    pub fn conclude(&mut self, check: Check, attempt: &str, result: CheckResult) {
        self.advance(check, attempt, Progress::Done(result.into()));
    }

    /// Ends a guard that ran tests, and has the scope recomputed from their results.
    pub fn conclude_guard(&mut self, attempt: &str, result: CheckResult) -> bool {
        let has_ended = self.advance(Check::Guard, attempt, Progress::Done(result.into()));
        if has_ended {
            self.revisit_scope();
        }
        has_ended
    }

    /// Replaces a finished guard's result with a more detailed one, unless the attempt is superseded or the verdict
    /// differs.
    pub fn amend_guard(&mut self, attempt: &str, result: CheckResult) {
        let guard = self.round.as_mut().and_then(|round| round.attempts.get_mut(&Check::Guard));
        let is_same = |guard: &&mut Attempt| {
            guard.id == attempt && guard.result().is_some_and(|known| known.conclusion == result.conclusion)
        };
        if let Some(guard) = guard.filter(is_same) {
            guard.progress = Progress::Done(result.into());
            self.follow(FollowUp::Publish);
        }
    }

    /// Sets an attempt's progress. Returns false, and changes nothing, if the attempt has ended or has been superseded.
    pub fn advance(&mut self, check: Check, attempt: &str, progress: Progress) -> bool {
        let Some(round) = &mut self.round else { return false };
        let open = round.attempts.get_mut(&check).filter(|open| open.id == attempt && open.result().is_none());
        let Some(open) = open else { return false };
        open.progress = progress;
        if let Some(result) = open.result().filter(|_| check == Check::Guard) {
            round.acceptable.clone_from(&result.acceptable);
        }
        self.follow(FollowUp::Publish);
        true
    }

    fn follow(&mut self, follow_up: FollowUp) {
        if !self.follow_ups.contains(&follow_up) {
            self.follow_ups.push(follow_up);
        }
    }
}
