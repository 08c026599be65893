//! The job that runs the analyst for a slash command, and the limits that the analyst works within.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::watch::Watch;
use super::{CommandComment, Dashboard, Identity, Job, JobError, Run};
use crate::app::analysis::{Analysis, Notice, Revisions, Task};
use crate::app::local::{Access, LocalCopy, Revision};
use crate::config::server::Limits;
use crate::engine::model::CommitId;
use crate::report::document::Document;
use crate::report::publication::answers;
use crate::store::{Lane, Urgency};
use crate::workflow::WorkflowError;
use crate::workflow::analyst::{BisectTarget, Register, Trigger};
use crate::{report, workflow};

/// How long to wait for the hunks once the culprit commit is known. After that, the reply is posted with only the
/// culprit, and is edited when the hunks are found.
const LONGEST_WAIT_FOR_HUNKS: Duration = Duration::from_secs(20);

/// After this time the analyst starts no further run.
pub(super) fn analyst_time(run: &Run) -> Duration {
    Duration::from_mins(run.app.settings.limits.max_analysis_minutes.get().into())
}

/// The last test run may start just as the analyst's time ends, and then take as long as a guard.
pub(super) fn time_limit(limits: &Limits) -> (NonZeroU32, &'static str) {
    (limits.max_guard_minutes.saturating_add(limits.max_analysis_minutes.get()), "SPRAG_MAX_GUARD_MINUTES")
}

#[derive(Serialize, Deserialize)]
pub enum InvestigatedRange {
    Range {
        base: Revision,
        head: Revision,
    },
    /// Starts at the merge base, and uses the base's settings.
    Pull {
        base: Revision,
        head: CommitId,
    },
}

/// Answers `/sprag bisect` if `test` is set, and `/sprag analyze` otherwise.
#[derive(Serialize, Deserialize)]
pub struct Investigate {
    pub origin: CommandComment,
    /// The unique id of the command.
    pub request: String,
    pub test: Option<String>,
    pub span: InvestigatedRange,
}

impl Job for Investigate {
    const KIND: &'static str = "investigate";
    const LANE: Lane = Lane::Execution;
    const URGENCY: Urgency = Urgency::Background;

    fn identity(&self) -> Identity {
        Identity::within(&self.origin.repo, &self.request)
    }

    fn time_limit(limits: &Limits) -> (NonZeroU32, &'static str) {
        time_limit(limits)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        self.origin.answer_or_edit(run, &self.request, &self.investigate(run).await?).await?;
        if self.test.is_none() {
            Dashboard::refresh(run, &self.origin.repo).await?;
        }
        if self.test.is_none() && matches!(self.span, InvestigatedRange::Range { .. }) {
            run.enqueue(&Watch { repo: self.origin.repo.clone() }).await?;
        }
        Ok(())
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.origin.answer_or_edit(run, &self.request, &answers::failed(cause)).await
    }
}

impl Investigate {
    async fn investigate(&self, run: &Run) -> Result<Document, JobError> {
        let repo = &self.origin.repo;
        let (InvestigatedRange::Range { base, .. } | InvestigatedRange::Pull { base, .. }) = &self.span;
        let copy = LocalCopy::open(run, repo).await?;
        let name = base.to_string();
        let Some(base) = copy.resolve(base).await? else { return Ok(answers::unknown_revision(&name)) };
        let revisions = match &self.span {
            InvestigatedRange::Pull { head, .. } => {
                copy.fetch(vec![format!("refs/pull/{}/head", self.origin.thread)]).await?;
                copy.ensure(&[*head]).await?;
                Revisions::change(&name, base, *head)
            }
            InvestigatedRange::Range { head, .. } => match copy.resolve(head).await? {
                Some(head) => Revisions::range(&name, base, head),
                None => return Ok(answers::unknown_revision(&head.to_string())),
            },
        };
        let job = format!("request-{}", self.request);
        let project = format!("{}/{}", repo.owner, repo.name);
        let (notices, mut received) = mpsc::channel(1);
        let access = Access { change: Some(job.clone()), notices: Some(notices), file: None };
        let task = InvestigateTask { revisions, test: self.test.clone(), project, job, time: analyst_time(run) };
        let give_culprit = async {
            let Some(Notice::Culprit(culprit)) = received.recv().await.filter(|_| self.test.is_some()) else { return };
            let until_it_ends = async { while received.recv().await.is_some() {} };
            if timeout(LONGEST_WAIT_FOR_HUNKS, until_it_ends).await.is_err()
                && let Err(error) = self.origin.answer(run, &self.request, &culprit).await
            {
                tracing::warn!(%error, "could not give the culprit before the whole answer");
            }
        };
        tokio::join!(copy.analyze_with(task, access), give_culprit).0
    }
}

#[derive(Serialize, Deserialize)]
pub struct InvestigateTask {
    revisions: Revisions,
    test: Option<String>,
    project: String,
    job: String,
    time: Duration,
}

impl Task for InvestigateTask {
    const KIND: &'static str = "investigate";
    type Output = Document;

    fn run(self, analysis: &Analysis) -> Result<Document, WorkflowError> {
        let Self { revisions, test, project, job, time } = self;
        let (context, executor) = (&analysis.context, analysis.executor());
        let comparison = analysis.compare(&revisions)?;
        let settings = &comparison.settings;
        let effort = analysis.effort(job, time);
        if let Some(id) = test {
            let good = if revisions.is_range { revisions.base } else { comparison.change.base };
            let target = BisectTarget::Test { id, needs_suite: false, from: None };
            let found =
                workflow::analyst::bisect(context, (good, revisions.head), &target, settings, executor, effort)?;
            return Ok(report::analyst::bisection(&found));
        }
        // Read the register of explained regressions from the base, since a pull request could forge entries.
        let register = Register::load(context, &context.repository.snapshot(revisions.base)?, settings)?;
        let mut found = workflow::analyst::analyze(&comparison, executor, register, Trigger::Range, effort)?;
        found.project = project;
        Ok(report::analyst::analysis(&found))
    }
}
