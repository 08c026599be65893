//! Runs a curation pass on the default branch, and replies to everyone who asked for it.

mod publish;
mod requests;

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use self::publish::ChangedFilesTask;
use self::publish::Publisher;
use self::requests::PausedPass;
pub use self::requests::{Curate, Request};
use super::{Dashboard, Identity, Job, JobError, Run};
use crate::app::analysis::{Analysis, Task};
use crate::app::local::LocalCopy;
use crate::config::server::Limits;
use crate::engine::curator::Pass;
use crate::report::curator::proposal::Proposals;
use crate::report::document::{Document, code, message};
use crate::report::publication::answers;
use crate::store::{Lane, Urgency};
use crate::workflow::{self, WorkflowError};

const PAUSE: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
pub enum Ending {
    Done(Box<Proposals>),
    Refused(String),
    Yielded,
}

impl Job for Curate {
    const KIND: &'static str = "curate";
    const LANE: Lane = Lane::Execution;
    const URGENCY: Urgency = Urgency::Background;

    /// Passes run one at a time, since each must know what the previous one proposed.
    fn identity(&self) -> Identity {
        Identity::within(&self.repo, "default")
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let Some(&Request { pass, .. }) = self.requests.first() else { return Ok(()) };
        let copy = LocalCopy::open(run, &self.repo).await?;
        let started = Instant::now();
        let publisher = Publisher { run, copy: &copy, repo: &self.repo };
        let tip = publisher.tip().await?;
        let open = publisher.reconcile().await?;
        let begun = self.begun.unwrap_or(PausedPass { commit: tip, seconds: 0 });
        let answer = match copy.execute(CurateTask { pass, begun }, String::new()).await? {
            Ending::Done(proposals) => publisher.publish(&proposals, open).await?,
            Ending::Refused(refusal) => {
                let mut text = message(format!("Nothing was proposed: {}.", refusal.trim_end_matches('.')));
                if pass == Pass::Quarterly {
                    text = text + " " + code("/sprag curate") + " runs the sprint pass.";
                }
                Document::saying(text)
            }
            Ending::Yielded => {
                let begun = PausedPass { seconds: begun.seconds + started.elapsed().as_secs(), ..begun };
                Self::amend(run, &self.repo, |job| job.begun = Some(begun)).await?;
                return Err(JobError::Wait(PAUSE));
            }
        };
        Dashboard::refresh(run, &self.repo).await?;
        self.answer(run, &answer).await
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.answer(run, &answers::failed(cause)).await
    }

    fn time_limit(limits: &Limits) -> (NonZeroU32, &'static str) {
        (limits.max_curation_minutes, "SPRAG_MAX_CURATION_MINUTES")
    }
}

impl Curate {
    /// Replies once per thread to the requests for the same pass as the oldest request, and removes them from the job.
    async fn answer(&self, run: &Run, answer: &Document) -> Result<(), JobError> {
        let served: Vec<&Request> =
            self.requests.iter().filter(|request| request.pass == self.requests[0].pass).collect();
        for (at, request) in served.iter().enumerate() {
            if served[..at].iter().all(|earlier| earlier.origin.thread != request.origin.thread) {
                request.origin.answer(run, &request.id, answer).await?;
            }
        }
        let is_served = |request: &Request| {
            served.iter().any(|at| (at.origin.comment, &at.id) == (request.origin.comment, &request.id))
        };
        Self::amend(run, &self.repo, |job| {
            job.requests.retain(|request| !is_served(request));
            job.begun = None;
        })
        .await
    }
}

#[derive(Serialize, Deserialize)]
pub struct CurateTask {
    pass: Pass,
    begun: PausedPass,
}

impl Task for CurateTask {
    const KIND: &'static str = "curate";
    type Output = Ending;

    fn run(self, analysis: &Analysis) -> Result<Ending, WorkflowError> {
        let request = workflow::curator::Request {
            pass: self.pass,
            commit: self.begun.commit,
            settings: &analysis.settings,
            executor: analysis.executor(),
            budget: None,
            spent: Duration::from_secs(self.begun.seconds),
            preemption: analysis.yield_to_guards(),
        };
        match workflow::curator::pass(&analysis.context, &request) {
            _ if request.preemption.has_yielded() => Ok(Ending::Yielded),
            Ok(curation) => Ok(Ending::Done(Proposals::of(&curation).into())),
            Err(WorkflowError::Refused(refusal)) => Ok(Ending::Refused(refusal)),
            Err(error) => Err(error),
        }
    }
}
