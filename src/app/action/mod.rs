//! The GitHub Action: runs one review inside a workflow job, with no server. It uses the same `Review` state and
//! publishing code as the GitHub App, but keeps the state in memory.

mod event;

use std::collections::BTreeMap;

use secrecy::SecretString;
use url::Url;

pub use self::event::Event;
use super::checks;
use super::publish::checks::Published;
use super::publish::{inline_comments, summary};
use super::review::{Base, Review, ReviewTarget, Round};
use crate::engine::guard::{GuardReport, Mode, Source};
use crate::engine::model::history::RunOrigin;
use crate::engine::plan::WorkflowSetting;
use crate::engine::tools::executor::{Executor, Trust};
use crate::github::{GitHub, GitHubError, Repo};
use crate::report::action::Reviewed;
use crate::report::publication::{self, Check};
use crate::workflow::guard::Request;
use crate::workflow::{self, Comparison, WorkflowError};

/// What the job needs to access its pull request through GitHub's API.
pub struct Api {
    pub url: Url,
    pub token: SecretString,
    /// `OWNER/NAME`.
    pub repository: String,
    /// Distinguishes this job's comments from those of other jobs that review the same pull request.
    pub job: String,
    /// The URL of the workflow run's page.
    pub run_page: Option<String>,
}

pub struct ActionReview {
    review: Review,
    pull: Option<u64>,
    guard: Option<GuardReport>,
}

pub struct Options<'a> {
    pub max_settings_bytes: usize,
    /// The job is being run again, so no earlier verdict is reused.
    pub is_rerun: bool,
    pub on_first_failure: &'a (dyn Fn(&GuardReport) + Sync),
}

impl ActionReview {
    pub fn run(
        event: Event,
        mut comparison: Comparison,
        executor: &dyn Executor,
        options: &Options,
    ) -> Result<Self, WorkflowError> {
        let (pull, facts) = event.pull.unzip();
        let branch = pull.map(|number| format!("pull/{number}"));
        comparison.origin = RunOrigin {
            branch: branch.or_else(|| event.is_on_default_branch.then(|| event.base_branch.clone())),
            is_fork: facts.as_ref().is_some_and(|facts| facts.is_from_fork),
        };
        // The Action is itself part of the repository's CI, so it runs the tests instead of waiting for CI's results.
        comparison.settings.guard.source = Source::Sandbox;
        if !executor.is_isolated() {
            // The workflow that runs this job has already done its set-up steps and started its services, so Sprag must
            // not repeat them.
            comparison.settings.guard.workflow = Some(WorkflowSetting::Enabled(false));
            comparison.settings.guard.services = Some(Vec::new());
        }
        let base = Base { full_ref: format!("refs/heads/{}", event.base_branch), commit: Some(comparison.base_tip) };
        let mut review = Review::default();
        review.observe(
            ReviewTarget { head: event.head, head_ref: String::new(), base: Some(base) },
            facts,
            &Check::ALL,
        );

        let findings = checks::analyze(round_of(&review), &comparison, None, options.max_settings_bytes)?;
        review.commenting = findings.commenting;
        let mut guard_attempt = None;
        for (check, attempt, result) in findings.results {
            match result {
                Some(result) => review.conclude(check, &attempt, result),
                None => guard_attempt = Some(attempt),
            }
        }
        let Some(attempt) = guard_attempt else { return Ok(Self { review, pull, guard: None }) };

        let head_trust = if event.is_on_default_branch { Trust::Base } else { Trust::Change };
        let mode = Mode { shares_services: true, head_trust, is_rerun: options.is_rerun, ..Mode::default() };
        let request = Request { waivers: &[], mode, on_first_failure: Some(options.on_first_failure) };
        let mut report = workflow::guard::run(&comparison, executor, request)?;
        report.takes_no_commands = true;
        review.conclude_guard(&attempt, publication::guard(&report, &comparison.change));
        if round_of(&review).is_scope_stale {
            review.update_scope(checks::scope(round_of(&review), &comparison)?);
        }
        Ok(Self { review, pull, guard: Some(report) })
    }

    pub fn results(&self) -> Reviewed<'_> {
        let round = round_of(&self.review);
        Reviewed {
            comment: summary::of(round, &Published::default()).markdown(),
            checks: Check::ALL.into_iter().filter_map(|check| Some((check, round.result(check)?))).collect(),
            guard: self.guard.as_ref(),
        }
    }

    /// Creates or updates the pull request's summary comment and inline comments. Returns false if the token lacks
    /// write access, as it does for a pull request from a fork.
    pub async fn publish(&self, access: Api) -> Result<bool, GitHubError> {
        let Some(number) = self.pull else { return Ok(true) };
        let (owner, name) = access.repository.split_once('/').unwrap_or_default();
        if !Repo::is_name(owner) || !Repo::is_name(name) {
            return Err(GitHubError::Client("GITHUB_REPOSITORY is not OWNER/NAME".into()));
        }
        let (owner, name, default_branch) = (owner.to_owned(), name.to_owned(), String::new());
        let repo = Repo { id: 0, installation: 0, owner, name, default_branch, is_private: false };
        let github = GitHub::with_token(access.url, access.token, &access.job)?;
        let (api, round) = (github.on(&repo), round_of(&self.review));
        let links: BTreeMap<_, _> = access.run_page.into_iter().map(|page| (Check::Guard, page)).collect();
        let publish = async {
            // A later push starts its own workflow run. If the head has moved, do not overwrite that run's comment.
            if api.pull(number).await?.head == round.target.head {
                summary::publish(api, number, &self.review, round, &Published { links, ..Published::default() })
                    .await?;
                inline_comments::publish(api, number, &self.review, round).await?;
            }
            Ok::<_, GitHubError>(())
        };
        match publish.await {
            Err(error) if error.has_status(403) || error.has_status(404) => Ok(false),
            published => published.map(|()| true),
        }
    }
}

fn round_of(review: &Review) -> &Round {
    review.round.as_ref().expect("the review has observed its head")
}
