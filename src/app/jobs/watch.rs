use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::investigate::{analyst_time, time_limit};
use super::{Identity, Job, JobError, Run, register};
use crate::app::analysis::{Analysis, Revisions, Task};
use crate::app::key_of;
use crate::app::local::LocalCopy;
use crate::app::review::ReviewSubject;
use crate::config::repository::{CommentPolicy, Stage};
use crate::config::server::Limits;
use crate::engine::analyst::BisectOutcome;
use crate::engine::guard::Source;
use crate::engine::model::CommitId;
use crate::engine::repo::Repository;
use crate::github::Repo;
use crate::report::analyst::{Filing, NoticeSection};
use crate::report::publication::answers;
use crate::store::{Lane, Urgency};
use crate::workflow::WorkflowError;
use crate::{report, workflow};

const WATCHED_TIP: &str = "watched-tip";
/// Each candidate commit costs one API call.
const MAX_CANDIDATES: usize = 20;

/// Bisects new failures on the default branch, comments on the pull request that caused each, and updates the register.
#[derive(Serialize, Deserialize)]
pub struct Watch {
    pub repo: Repo,
}

impl Job for Watch {
    const KIND: &'static str = "watch";
    const LANE: Lane = Lane::Execution;
    const URGENCY: Urgency = Urgency::Background;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, "default")
    }

    fn time_limit(limits: &Limits) -> (NonZeroU32, &'static str) {
        time_limit(limits)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let copy = LocalCopy::open(run, &self.repo).await?;
        let key = key_of(&self.repo);
        let Some(tip) = copy.default_tip().await? else {
            return Ok(());
        };
        let last = run.app.store.fact::<Option<CommitId>>(&key, WATCHED_TIP).await?.flatten();
        // After a forced push there is no range to search.
        let follows = move |repository: Repository| {
            Ok(last.filter(|&last| last != tip && repository.merge_base(last, tip).is_ok_and(|base| base == last)))
        };
        let by_pull = match copy.read_git(follows).await? {
            Some(last) => self.examine(run, &copy, last, tip).await?,
            None => ByPull::new(),
        };
        let filing = register::propose(run, &self.repo, &copy).await?;
        for (number, regressions) in by_pull {
            self.tell(run, number, &regressions, filing.as_ref()).await?;
        }
        Ok(run.app.store.set_fact(&key, WATCHED_TIP, &tip).await?)
    }

    /// Forgets the last checked tip. Otherwise each later push would retry with an even longer range of commits.
    async fn give_up(&self, run: &Run, _: &str) -> Result<(), JobError> {
        Ok(run.app.store.set_fact(&key_of(&self.repo), WATCHED_TIP, &None::<CommitId>).await?)
    }
}

/// The regressions to report on each pull request, by its number.
type ByPull = BTreeMap<u64, Vec<NoticeSection>>;

impl Watch {
    async fn examine(
        &self,
        run: &Run,
        copy: &LocalCopy<'_>,
        last: CommitId,
        tip: CommitId,
    ) -> Result<ByPull, JobError> {
        if run.app.sandbox_for(&self.repo).is_err() {
            return Ok(ByPull::new());
        }
        let task = WatchTask { revisions: Revisions::range(&last.short(), last, tip), time: analyst_time(run) };
        let Watched { regressions, may_comment } = copy.execute(task, "default-branch".into()).await?;
        let mut by_pull = ByPull::new();
        for (commits, section) in regressions {
            let Some(number) = self.pull_to_blame(run, &commits).await? else { continue };
            run.app.store.note_pull(&key_of(&self.repo), &section.id, number).await?;
            by_pull.entry(number).or_default().push(section);
        }
        if !may_comment {
            by_pull.clear();
        }
        Ok(by_pull)
    }

    /// The pull request that introduced all of these commits.
    async fn pull_to_blame(&self, run: &Run, commits: &[CommitId]) -> Result<Option<u64>, JobError> {
        let mut pulls = BTreeSet::new();
        for commit in commits {
            pulls.insert(run.app.github.on(&self.repo).pull_that_brought(*commit).await?);
        }
        if pulls.len() > 1 {
            return Ok(None);
        }
        Ok(pulls.pop_first().flatten())
    }

    async fn tell(
        &self,
        run: &Run,
        pull: u64,
        regressions: &[NoticeSection],
        filing: Option<&Filing>,
    ) -> Result<(), JobError> {
        let api = run.app.github.on(&self.repo);
        let marker = format!("<!-- sprag:regression {} -->", regressions[0].id);
        let is_told =
            api.comments(pull).await?.iter().any(|comment| comment.is_own && comment.body.starts_with(&marker));
        if is_told || run.review(&self.repo, ReviewSubject::Pull(pull)).await?.is_muted {
            return Ok(());
        }
        let notice = report::analyst::notice(&self.repo.default_branch, regressions, filing);
        match api.create_comment(pull, &answers::markdown(&marker, &notice)).await {
            // Merged pull requests are often locked.
            Err(error) if error.is_refusal() && !error.may_be_lag() => {
                tracing::warn!(%error, "could not comment on the pull request that caused a regression")
            }
            other => other?,
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
pub struct WatchTask {
    revisions: Revisions,
    time: Duration,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Watched {
    /// Each regression's report, with the commit that caused it or, if that is ambiguous, the candidate commits.
    regressions: Vec<(Vec<CommitId>, NoticeSection)>,
    may_comment: bool,
}

impl Task for WatchTask {
    const KIND: &'static str = "watch";
    type Output = Watched;

    fn run(self, analysis: &Analysis) -> Result<Watched, WorkflowError> {
        let comparison = analysis.compare(&self.revisions)?;
        let settings = &comparison.settings;
        if !settings.runs(Stage::Guard) || settings.guard.source == Source::Ci {
            return Ok(Watched::default());
        }
        let effort = analysis.effort(format!("watch {} {}", self.revisions.base, self.revisions.head), self.time);
        let mut regressions = Vec::new();
        for regression in workflow::analyst::watch(&comparison, analysis.executor(), effort)? {
            let commits = match &regression.bisection.finding {
                BisectOutcome::Found { culprit, .. } => std::slice::from_ref(culprit),
                BisectOutcome::Ambiguous(candidates) if candidates.len() <= MAX_CANDIDATES => candidates,
                _ => &[],
            };
            regressions.push((commits.iter().map(|commit| commit.id).collect(), NoticeSection::of(&regression)));
        }
        Ok(Watched { regressions, may_comment: settings.comment != CommentPolicy::Never })
    }
}
