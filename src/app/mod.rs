//! The GitHub App.
//!
//! A webhook is stored as a job (`http`, `events`). Jobs change what should stand on a pull request (`review`), and
//! one job, `publish`, makes GitHub agree with that. Any job may run twice, or die halfway.

mod commands;
mod events;
mod http;
mod jobs;
mod local;
mod metrics;
mod publish;
mod review;
mod serve;
mod upkeep;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::serve::{ServeError, serve};
use crate::config::server::{Grants, ServerSettings};
use crate::github::{GitHub, Repo};
use crate::sandbox::Sandbox;
use crate::store::{RepoKey, Store};
use crate::workflow::history;

/// What all jobs share.
struct App {
    settings: ServerSettings,
    /// Holds one folder for each repository.
    repositories_dir: PathBuf,
    report_limits: history::Limits,
    grants: Grants,
    store: Store,
    github: GitHub,
    /// Or why nothing can be executed.
    sandbox: Result<Sandbox, String>,
    metrics: Arc<metrics::Metrics>,
}

fn key_of(repo: &Repo) -> RepoKey {
    RepoKey::new(repo.id)
}

impl App {
    /// Where this repository's code may run, or why it may not.
    fn sandbox_for(&self, repo: &Repo) -> Result<&Sandbox, String> {
        if !self.settings.may_execute(&repo.owner) {
            return Err(format!(
                "this server runs no code of `{}`. Its operator can add it to `SPRAG_ALLOWED_OWNERS`",
                repo.owner
            ));
        }
        self.sandbox.as_ref().map_err(String::clone)
    }
}
