//! The GitHub App.
//!
//! A webhook is stored as a job (`http`, `events`). Jobs update the desired state of a pull request (`review`), and the
//! `publish` job writes that state to GitHub. Any job may run twice, or die halfway.

pub mod action;
mod analysis;
mod checks;
mod commands;
mod disk;
pub mod doctor;
mod events;
mod http;
mod jobs;
mod local;
mod manifest;
mod metrics;
mod publish;
mod review;
mod run;
mod serve;
mod shares;
mod tasks;
mod upkeep;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::analysis::VERB as ANALYSIS_VERB;
pub use self::serve::{Role, serve};
pub use self::tasks::serve_task;
use crate::config::server::{Credentials, Grants, ServerSettings, ServerSettingsError};
use crate::github::{GitHub, GitHubError, Repo};
use crate::sandbox::{self, Sandbox};
use crate::store::{Database, RepoKey, Store};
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
    /// The sandbox, or the reason why no code can be executed.
    sandbox: Result<Sandbox, String>,
    metrics: Arc<metrics::Metrics>,
    event_shares: shares::Shares,
}

fn key_of(repo: &Repo) -> RepoKey {
    RepoKey::new(repo.id)
}

fn connect(settings: &ServerSettings, app: &Credentials) -> Result<GitHub, GitHubError> {
    GitHub::new(settings.github_api_url.clone(), app.app_id, &app.private_key, settings.limits.max_writes_per_minute)
}

fn database(settings: &ServerSettings) -> Result<Database, ServerSettingsError> {
    settings
        .database_url()?
        .map_or_else(|| settings.data_dir().map(Database::Sqlite), |url| Ok(Database::Postgres(url)))
}

/// The sandbox's settings, with the server's own files hidden and its secrets masked.
fn isolated_sandbox_settings(
    mut sandbox: sandbox::Settings,
    settings: &ServerSettings,
    app: Option<&Credentials>,
) -> Result<sandbox::Settings, ServerSettingsError> {
    sandbox.hidden.extend(settings.secret_files().chain([&settings.data_dir()?]).flat_map(std::path::absolute));
    sandbox.toolchains.default_to(&settings.data_dir()?);
    sandbox.secrets.extend(app.iter().flat_map(|app| [app.private_key.clone(), app.webhook_secret.clone()]));
    sandbox.secrets.extend(settings.database_url()?);
    Ok(sandbox)
}

impl App {
    /// Where this repository's code may run, or why it may not.
    fn sandbox_for(&self, repo: &Repo) -> Result<&Sandbox, String> {
        if !self.settings.may_execute(&repo.owner) {
            return Err(format!(
                "this server may not run code owned by `{}`. Its operator can add it to `SPRAG_ALLOWED_OWNERS`",
                repo.owner
            ));
        }
        self.sandbox.as_ref().map_err(String::clone)
    }
}
