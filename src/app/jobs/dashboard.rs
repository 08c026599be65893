//! Keeps the repository's one dashboard comment up to date.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{CommandComment, Identity, Job, JobError, Run};
use crate::app::analysis::{Analysis, Task};
use crate::app::key_of;
use crate::app::local::LocalCopy;
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::report::dashboard;
use crate::report::document::Document;
use crate::report::publication::answers;
use crate::store::{JobChange, Lane, Store, StoreError};
use crate::workflow::{self, WorkflowError};

/// Keys of stored facts. Commands write `WANTED`, the latest request. The job writes `SHOWN`, what it last published.
const WANTED: &str = "dashboard-wanted";
const SHOWN: &str = "dashboard-shown";
const LABEL: &str = "dashboard";
const BETWEEN_REFRESHES: SignedDuration = SignedDuration::from_hours(1);

#[derive(Serialize, Deserialize)]
struct Shown {
    origin: CommandComment,
    /// When the last refresh began.
    at: Timestamp,
    /// Someone has deleted the comment, which ends the refreshes.
    is_deleted: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Dashboard {
    repo: Repo,
}

impl Job for Dashboard {
    const KIND: &'static str = "dashboard";
    const LANE: Lane = Lane::Analysis;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, "default")
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let (store, key) = (&run.app.store, key_of(&self.repo));
        let Some(wanted) = store.fact::<CommandComment>(&key, WANTED).await? else { return Ok(()) };
        let mut now = Shown { origin: self.here(wanted), at: Timestamp::now(), is_deleted: false };
        let before = store.fact::<Shown>(&key, SHOWN).await?;
        if before.as_ref().is_some_and(|before| before.origin.comment == now.origin.comment) {
            now.is_deleted = standing_reply(run, &now.origin).await?.is_none();
            // Record the refresh before building the dashboard, so that a failing build is also retried only once an
            // hour.
            store.set_fact(&key, SHOWN, &now).await?;
            if now.is_deleted {
                return Ok(());
            }
        }
        now.origin.answer_or_edit(run, LABEL, &self.page(run).await?).await?;
        if let Some(former) =
            before.map(|before| self.here(before.origin)).filter(|it| it.comment != now.origin.comment)
            && let Some(reply) = standing_reply(run, &former).await?
        {
            let body = answers::markdown(&answers::marker(former.comment, LABEL), &dashboard::moved(now.origin.thread));
            run.app.github.on(&self.repo).update_comment(reply, &body).await?;
        }
        Ok(store.set_fact(&key, SHOWN, &now).await?)
    }

    /// Reports the failure only if the command has no reply yet. An existing dashboard is left unchanged.
    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        let Some(wanted) = run.app.store.fact::<CommandComment>(&key_of(&self.repo), WANTED).await? else {
            return Ok(());
        };
        self.here(wanted).answer(run, LABEL, &answers::failed(cause)).await
    }
}

impl Dashboard {
    /// Moves the dashboard to the reply to this command, unless a later command has already requested a dashboard.
    pub async fn move_to(run: &Run, origin: &CommandComment) -> Result<(), JobError> {
        let (store, key) = (&run.app.store, key_of(&origin.repo));
        LocalCopy::open(run, &origin.repo).await?;
        if store.fact::<CommandComment>(&key, WANTED).await?.is_none_or(|wanted| wanted.comment < origin.comment) {
            store.set_fact(&key, WANTED, origin).await?;
        }
        Self::refresh(run, &origin.repo).await
    }

    /// Refreshes the dashboard now, if the repository has one.
    pub async fn refresh(run: &Run, repo: &Repo) -> Result<(), JobError> {
        if run.app.store.fact::<CommandComment>(&key_of(repo), WANTED).await?.is_none() {
            return Ok(());
        }
        run.enqueue(&Self { repo: repo.clone() }).await
    }

    /// Queues a refresh of each dashboard that is an hour old.
    pub async fn refresh_all_due(store: &Store) -> Result<(), StoreError> {
        for Shown { origin, at, is_deleted } in store.facts(SHOWN).await? {
            if !is_deleted && Timestamp::now().duration_since(at) >= BETWEEN_REFRESHES {
                let Some(installation) = store.installation_of(&key_of(&origin.repo)).await? else { continue };
                let job = Self { repo: Repo { installation, ..origin.repo } };
                store.change_job(JobChange::Enqueue(job.queued())).await?;
            }
        }
        Ok(())
    }

    /// Updates `origin` with the repository's current details, since it may have been renamed or have reinstalled the
    /// App after the command was given.
    fn here(&self, origin: CommandComment) -> CommandComment {
        CommandComment { repo: self.repo.clone(), ..origin }
    }

    async fn page(&self, run: &Run) -> Result<Document, JobError> {
        let copy = LocalCopy::open(run, &self.repo).await?;
        let branch = self.repo.default_branch.clone();
        let Some(tip) = copy.default_tip().await? else { return Ok(answers::unknown_revision(&branch)) };
        copy.analyze(DashboardTask { tip, branch }).await
    }
}

/// The id of the dashboard's comment. `None` if it or its issue has been deleted.
async fn standing_reply(run: &Run, origin: &CommandComment) -> Result<Option<u64>, JobError> {
    match origin.reply(run, LABEL).await {
        Err(error) if error.has_status(404) || error.has_status(410) => Ok(None),
        reply => Ok(reply?.map(|reply| reply.id)),
    }
}

#[derive(Serialize, Deserialize)]
pub struct DashboardTask {
    tip: CommitId,
    branch: String,
}

impl Task for DashboardTask {
    const KIND: &'static str = "dashboard";
    type Output = Document;

    fn run(self, analysis: &Analysis) -> Result<Document, WorkflowError> {
        let health = workflow::health::load(&analysis.context, self.tip, Some(&self.branch), &analysis.settings)?;
        Ok(dashboard::document(&dashboard::Health {
            overview: &health.overview,
            quarantine: &health.quarantine,
            regressions: &health.open_regressions,
            risk: &health.risk,
            proposals: &health.proposals,
        }))
    }
}
