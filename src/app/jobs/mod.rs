//! The kinds of job. To add one, write a file here and add a line to the worker's `KINDS`.

mod access;
mod analyze_change;
mod base;
mod baseline;
mod ci;
mod command_comment;
mod curate;
mod dashboard;
mod forget;
mod guard;
mod investigate;
mod map;
mod merge_group;
mod mutate;
mod prove;
mod publish;
mod range_scope;
mod readiness;
mod refresh;
mod register;
mod release;
mod rerun;
mod resume;
mod reviews;
mod risk;
mod watch;

use std::num::NonZeroU32;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub use self::analyze_change::{AnalyzeChange, AnalyzeTask};
pub use self::base::{CheckBase, Pushed};
pub use self::baseline::{Baseline, BaselineTask};
pub use self::ci::{
    Backfill, CiBaseTask, CiVerdict, CiVerdictTask, CloseEntriesTask, ImportTask, RunFinished, WatchCi,
};
pub use self::command_comment::CommandComment;
pub use self::curate::{ChangedFilesTask, Curate, CurateTask, Request as CurationRequest};
pub use self::dashboard::{Dashboard, DashboardTask};
pub use self::forget::{CheckInstallation, Forget};
pub use self::guard::{Guard, GuardTask};
pub use self::investigate::{Investigate, InvestigateTask, InvestigatedRange};
pub use self::map::{Map, MapTask};
pub use self::merge_group::{Group, MergeGroup};
pub use self::mutate::{Mutate, MutateOnRequest, MutateTask};
pub use self::prove::{Prove, ProveTask};
pub use self::publish::Publish;
pub use self::range_scope::{RangeScope, ScopeTask};
pub use self::refresh::{CatchUp, Refresh};
pub use self::register::UnfiledTask;
pub use self::release::Release;
pub use self::rerun::Rerun;
pub use self::resume::{Resume, ResumeRepository, Suspend};
pub use self::risk::{Risk, RiskTask};
pub use self::watch::{Watch, WatchTask};
use super::key_of;
use super::run::{A_DAY_OF_TRIES, JobError, Run, TRIES_FOR_LAG};
use crate::config::server::Limits;
use crate::github::Repo;
use crate::store::{Lane, NewJob, Overlap, RepoKey, Urgency};

/// A job's owner and its key among the jobs of its kind. Jobs with the same kind and identity are merged.
pub struct Identity {
    pub installation: i64,
    repository: Option<RepoKey>,
    key: String,
}

impl Identity {
    pub fn within(repo: &Repo, key: impl std::fmt::Display) -> Self {
        Self { installation: repo.installation, repository: Some(key_of(repo)), key: format!("{}/{key}", repo.id) }
    }

    fn of_installation(installation: i64) -> Self {
        Self { installation, repository: None, key: installation.to_string() }
    }

    /// The identity of a job that works on a subset of an installation's repositories.
    fn of_some(installation: i64, ids: &impl std::fmt::Debug) -> Self {
        let which = hex::encode(&Sha256::digest(format!("{ids:?}"))[..8]);
        Self { installation, repository: None, key: format!("{installation}/{which}") }
    }

    fn name<J: Job>(&self) -> String {
        format!("{} {}", J::KIND, self.key)
    }
}

/// Work that is stored as JSON, and runs at least once.
pub trait Job: Serialize + DeserializeOwned + Send + Sync + 'static {
    const KIND: &'static str;
    const LANE: Lane;
    const URGENCY: Urgency = Urgency::Awaited;
    const OVERLAP: Overlap = Overlap::Finish;
    /// A job that only calls GitHub is retried through a day-long outage. Other jobs report failure within a minute.
    const TRIES: u32 = if matches!(Self::LANE, Lane::Events) { A_DAY_OF_TRIES } else { 7 };

    fn identity(&self) -> Identity;

    /// The future is dropped when the job is cancelled.
    fn run(&self, run: &Run) -> impl Future<Output = Result<(), JobError>> + Send;

    /// Reports the failure to whoever is waiting for this job, once no retry is left.
    fn give_up(&self, _: &Run, _cause: &str) -> impl Future<Output = Result<(), JobError>> + Send {
        async { Ok(()) }
    }

    /// The limit in minutes, and the name of the setting that raises it.
    fn time_limit(limits: &Limits) -> (NonZeroU32, &'static str) {
        match Self::LANE {
            Lane::Execution => (limits.max_guard_minutes, "SPRAG_MAX_GUARD_MINUTES"),
            Lane::Events | Lane::Analysis => (limits.max_analysis_minutes, "SPRAG_MAX_ANALYSIS_MINUTES"),
        }
    }

    fn queued(&self) -> NewJob {
        let identity = self.identity();
        NewJob {
            name: identity.name::<Self>(),
            kind: Self::KIND,
            payload: serde_json::to_string(self).expect("jobs are plain data"),
            lane: Self::LANE,
            urgency: Self::URGENCY,
            overlap: Self::OVERLAP,
            installation: identity.installation,
            repository: identity.repository,
            delivery: String::new(),
        }
    }
}
