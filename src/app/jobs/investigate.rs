//! The job that runs the analyst for a slash command, and the limits that the analyst works within.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::preemption::yield_to_guards;
use super::watch::Watch;
use super::{CommandComment, Identity, Job, JobError, Run};
use crate::app::local::{LocalCopy, Revision};
use crate::config::server::Limits;
use crate::engine::model::CommitId;
use crate::report::document::Document;
use crate::report::publication::answers;
use crate::store::{Lane, Urgency};
use crate::workflow::analyst::{BisectTarget, Effort, Register, Trigger};
use crate::{report, workflow};

/// The analyst's budget. After the analysis time limit it starts no further run, and reports what it has. Between runs
/// it yields to a waiting guard; the job is then queued again, and finds its saved results under the name `job`.
pub(super) fn effort(run: &Run, job: String) -> Effort {
    Effort {
        time: Some(Duration::from_mins(run.app.settings.limits.max_analysis_minutes.get().into())),
        preemption: yield_to_guards(run).resuming(job),
        ..Effort::default()
    }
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
        self.origin.answer(run, &self.request, &self.investigate(run).await?).await?;
        if self.test.is_none() && matches!(self.span, InvestigatedRange::Range { .. }) {
            run.enqueue(&Watch { repo: self.origin.repo.clone() }).await?;
        }
        Ok(())
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.origin.answer(run, &self.request, &answers::failed(cause)).await
    }
}

impl Investigate {
    async fn investigate(&self, run: &Run) -> Result<Document, JobError> {
        let repo = &self.origin.repo;
        let (InvestigatedRange::Range { base, .. } | InvestigatedRange::Pull { base, .. }) = &self.span;
        let copy = LocalCopy::open(run, repo).await?;
        let name = base.to_string();
        let Some(base) = copy.resolve(base).await? else { return Ok(answers::unknown_revision(&name)) };
        let comparison = match &self.span {
            InvestigatedRange::Pull { head, .. } => {
                copy.fetch(vec![format!("refs/pull/{}/head", self.origin.thread)]).await?;
                copy.ensure(&[*head]).await?;
                copy.compare(&name, base, *head).await?
            }
            InvestigatedRange::Range { head, .. } => match copy.resolve(head).await? {
                Some(head) => copy.compare_range(&name, base, head).await?,
                None => return Ok(answers::unknown_revision(&head.to_string())),
            },
        };
        let good = if matches!(self.span, InvestigatedRange::Pull { .. }) { comparison.change.base } else { base };
        let job = format!("request-{}", self.request);
        let executor = copy.executor(job.clone()).await?;
        let effort = effort(run, job);
        let test = self.test.clone();
        let project = format!("{}/{}", repo.owner, repo.name);
        let investigate = move |context| {
            let settings = &comparison.settings;
            let bad = comparison.change.head;
            if let Some(id) = test {
                let target = BisectTarget::Test { id, needs_suite: false, from: None };
                let found = workflow::analyst::bisect(&context, (good, bad), &target, settings, &executor, effort)?;
                return Ok(report::analyst::bisection(&found));
            }
            // Read the register of explained regressions from the base, since a pull request could forge entries.
            let register = Register::load(&context, &context.repository.snapshot(base)?, settings)?;
            let mut analysis = workflow::analyst::analyze(&comparison, &executor, register, Trigger::Range, effort)?;
            analysis.project = project;
            Ok(report::analyst::analysis(&analysis))
        };
        copy.analyze(investigate).await
    }
}
