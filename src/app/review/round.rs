use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::CiGuard;
use crate::engine::guard;
use crate::engine::model::{CommitId, TestId};
use crate::report::publication::{Check, CheckResult, Progress};

/// The commit to judge, and where to fetch it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewTarget {
    pub head: CommitId,
    pub head_ref: String,
    /// The base to compare with. `None` for a repository's first release.
    pub base: Option<Base>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Base {
    pub full_ref: String,
    /// The commit, if the event names one. Otherwise the ref's tip at the time of the fetch is used.
    pub commit: Option<CommitId>,
}

impl Base {
    pub fn name(&self) -> &str {
        self.full_ref.splitn(3, '/').last().unwrap_or_default()
    }
}

/// The merge base and settings that a head was checked against. A push to the base branch can change either.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub merge_base: CommitId,
    /// The blob id of the settings file on the base's tip.
    pub settings: Option<String>,
}

/// The details that a pull request has, and a merge group or a release does not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PullFacts {
    pub author: String,
    pub is_draft: bool,
    pub labels: Vec<String>,
    pub text: String,
    /// The code is in a fork whose owner has no write access.
    pub is_untrusted: bool,
    pub is_from_fork: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    pub test: TestId,
    pub user: String,
    pub reason: String,
}

/// One run of one check, and so one check run on GitHub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub id: String,
    /// A person requested it, which overrides the `skip` settings.
    pub is_requested: bool,
    pub progress: Progress,
}

impl Attempt {
    pub(super) fn new(is_requested: bool) -> Self {
        Self { id: uuid::Uuid::new_v4().simple().to_string(), is_requested, progress: Progress::Starting }
    }

    pub fn result(&self) -> Option<&CheckResult> {
        self.progress.result()
    }
}

/// The state of a review for one head commit. A fork's approval and all waivers expire with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub target: ReviewTarget,
    pub proposal: Option<PullFacts>,
    pub attempts: BTreeMap<Check, Attempt>,
    /// The user who approved running a fork's code.
    pub allowed_by: Option<String>,
    pub waivers: Vec<Waiver>,
    /// The tests that made the last guard fail, which `/sprag accept` can waive.
    pub acceptable: Vec<TestId>,
    /// The id of the newest comment when Sprag first reported on this head. Ids are ordered, so no clock is needed.
    pub reported_after_comment: Option<u64>,
    /// The settings' `skip.labels`, in lower case, once an analysis has read them.
    pub skip_labels: Option<Vec<String>>,
    pub ci: Option<CiGuard>,
    /// `None` until an analysis has ended.
    pub basis: Option<Basis>,
    /// Test results or the description have changed since the scope was worked out.
    #[serde(default)]
    pub is_scope_stale: bool,
    /// Set if the analysis is slow, so that its checks are shown as queued before they have results.
    #[serde(default)]
    pub shows_waiting_checks: bool,
}

impl Round {
    pub(super) fn new(target: ReviewTarget, proposal: Option<PullFacts>) -> Self {
        Self {
            target,
            proposal,
            attempts: BTreeMap::new(),
            allowed_by: None,
            waivers: Vec::new(),
            acceptable: Vec::new(),
            reported_after_comment: None,
            skip_labels: None,
            ci: None,
            basis: None,
            is_scope_stale: false,
            shows_waiting_checks: false,
        }
    }

    pub fn guard_waivers(&self) -> Vec<guard::Waiver> {
        let waivers = self.waivers.iter().cloned();
        waivers.map(|own| guard::Waiver { test: own.test.to_string(), user: own.user, reason: own.reason }).collect()
    }

    /// The checks to rerun after a waiver: the guard, and the scope if it is blocked, since the waived test may block
    /// it.
    pub fn checks_on_results(&self) -> &'static [Check] {
        let scope = self.result(Check::Scope);
        if scope.is_some_and(|scope| scope.is_blocked) { &[Check::Guard, Check::Scope] } else { &[Check::Guard] }
    }

    pub fn result(&self, check: Check) -> Option<&CheckResult> {
        self.attempts.get(&check)?.result()
    }

    pub fn needs_approval(&self) -> bool {
        self.allowed_by.is_none() && self.proposal.as_ref().is_some_and(|proposal| proposal.is_untrusted)
    }

    /// Whether the author of this comment can have seen a report on this head.
    pub fn was_reported_before(&self, comment: u64) -> bool {
        self.reported_after_comment.is_some_and(|newest| newest < comment)
    }

    /// The attempts that wait for an analysis.
    pub fn starting(&self) -> impl Iterator<Item = (Check, &Attempt)> {
        let attempts = self.attempts.iter().map(|(check, attempt)| (*check, attempt));
        attempts.filter(|(_, attempt)| attempt.progress == Progress::Starting)
    }

    /// Whether the pull request has become ready for review, or has gained or lost a label that skips it.
    pub(super) fn is_outdated_by(&self, now: Option<&PullFacts>) -> bool {
        let Some((before, now)) = self.proposal.as_ref().zip(now) else { return false };
        let skipping = self.skip_labels.as_deref().unwrap_or_default();
        let is_skipped =
            |proposal: &PullFacts| proposal.labels.iter().any(|label| skipping.contains(&label.to_lowercase()));
        (before.is_draft && !now.is_draft) || is_skipped(before) != is_skipped(now)
    }

    /// Whether the labels have changed while `skip.labels` is still unknown, so that it is unclear whether the review
    /// should be skipped.
    pub(super) fn is_skipping_in_doubt(&self, now: Option<&PullFacts>) -> bool {
        self.skip_labels.is_none()
            && self.proposal.as_ref().zip(now).is_some_and(|(before, now)| before.labels != now.labels)
    }
}
